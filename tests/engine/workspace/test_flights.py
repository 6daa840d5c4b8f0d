"""Ten questions about New York's flights of 2013, answered as pandas answers them."""

import pandas as pd
import pytest

from tests.support import TABLES, needs_tables

pytestmark = needs_tables


def busiest_airlines(flights, airlines, airports):
    """FOR f IN flights FOR a IN airlines FILTER f.carrier == a.carrier
    COLLECT name = a.name WITH COUNT INTO n SORT n DESC RETURN { name, n }"""
    return flights.merge(airlines, on="carrier")["name"].value_counts().reset_index()


def delays_by_local_month(flights, airlines, airports):
    """FOR f IN flights COLLECT month = DATE_MONTH(f.time_hour)
    AGGREGATE mean = AVG(f.dep_delay), median = MEDIAN(f.dep_delay), sd = STDDEV(f.dep_delay)
    RETURN { month, mean, median, sd }"""
    by_month = flights.groupby(flights["time_hour"].dt.month)["dep_delay"]
    return by_month.agg(["mean", "median", "std"]).reset_index()


def distance_cube(flights, airlines, airports):
    """FOR f IN flights COLLECT CUBE(origin, carrier)
    AGGREGATE miles = SUM(f.distance), planes = COUNT_DISTINCT(f.tailnum)
    SORT GROUPING_ID(), origin, carrier RETURN { origin, carrier, miles, planes }"""
    measures = {"miles": ("distance", "sum"), "planes": ("tailnum", "nunique")}
    sets = (["origin", "carrier"], ["origin"], ["carrier"], [])
    parts = [flights.assign(all=1).groupby(["all", *keys]).agg(**measures) for keys in sets]
    return pd.concat(part.reset_index() for part in parts).drop(columns="all")


def weekly_moving_average(flights, airlines, airports):
    """FOR f IN flights COLLECT day = DATE_TRUNC(f.time_hour, "day") WITH COUNT INTO n
    RETURN { day, mean: AVG(n) OVER (ORDER BY day ROWS BETWEEN 6 PRECEDING AND CURRENT ROW) }"""
    daily = flights.groupby(flights["time_hour"].dt.normalize()).size()
    return daily.rolling(7, min_periods=1).mean().reset_index()


def worst_three_of_each_carrier(flights, airlines, airports):
    """FOR f IN flights LET n = ROW_NUMBER() OVER (PARTITION BY f.carrier ORDER BY f.arr_delay DESC)
    FILTER n <= 3 RETURN { carrier: f.carrier, flight: f.flight, delay: f.arr_delay }"""
    worst = flights.sort_values("arr_delay", ascending=False, kind="stable").groupby("carrier")
    return worst.head(3).sort_index()[["carrier", "flight", "arr_delay"]]


def share_cancelled(flights, airlines, airports):
    """FOR f IN flights COLLECT origin AGGREGATE share = AVG(f.dep_time == null)
    RETURN { origin, share }"""
    return flights["dep_time"].isna().groupby(flights["origin"]).mean().reset_index()


def destinations_with_names(flights, airlines, airports):
    """FOR f IN flights COLLECT dest WITH COUNT INTO n
    RETURN { dest, n, name: FIRST(FOR a IN airports FILTER a.faa == dest RETURN a.name) }"""
    counts = flights.groupby("dest").size().reset_index(name="n")
    named = counts.merge(airports, how="left", left_on="dest", right_on="faa")
    return named[["dest", "n", "name"]]


def summer_delays_by_hour(flights, airlines, airports):
    """FOR f IN flights FILTER f.time_hour >= "2013-06-01" AND f.time_hour < "2013-09-01"
    COLLECT hour = DATE_HOUR(f.time_hour) AGGREGATE p90 = PERCENTILE(f.dep_delay, 90)
    RETURN { hour, p90 }"""
    summer = flights[flights["time_hour"].between("2013-06-01", "2013-09-01", inclusive="left")]
    return summer.groupby(summer["time_hour"].dt.hour)["dep_delay"].quantile(0.9).reset_index()


def time_made_up_in_the_air(flights, airlines, airports):
    """FOR f IN flights FILTER f.dep_delay > 30 AND f.carrier IN ["AA", "DL", "UA"]
    COLLECT carrier
    AGGREGATE gain = AVG(f.dep_delay - f.arr_delay), r = CORR(f.dep_delay, f.arr_delay)
    RETURN { carrier, gain, r }"""
    late = flights[(flights["dep_delay"] > 30) & flights["carrier"].isin(["AA", "DL", "UA"])]
    return pd.DataFrame(
        (carrier, (rows.dep_delay - rows.arr_delay).mean(), rows.dep_delay.corr(rows.arr_delay))
        for carrier, rows in late.groupby("carrier")
    )


def longer_than_average_routes(flights, airlines, airports):
    """LET mean = AVG(flights[*].distance)
    FOR f IN flights FILTER f.distance > 2 * mean RETURN DISTINCT { a: f.origin, b: f.dest }"""
    far = flights[flights["distance"] > 2 * flights["distance"].mean()]
    return far[["origin", "dest"]].drop_duplicates()


QUESTIONS = [
    *(busiest_airlines, delays_by_local_month, distance_cube, weekly_moving_average),
    *(worst_three_of_each_carrier, share_cancelled, destinations_with_names),
    *(summer_delays_by_hour, time_made_up_in_the_air, longer_than_average_routes),
]


@pytest.fixture(scope="module")
def files():
    return {name: TABLES / f"{name}.parquet" for name in ("flights", "airlines", "airports")}


@pytest.fixture(scope="module")
def frames(files):
    return {name: pd.read_parquet(path) for name, path in files.items()}


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize("form", ["frames", "files"])
def test_agrees_with_pandas(workspace, request, frames, question, form):
    result = workspace.aql(question.__doc__, request.getfixturevalue(form)).to_pandas()
    expected = question(**frames).reset_index(drop=True).set_axis(result.columns, axis=1)
    pd.testing.assert_frame_equal(result, expected, check_dtype=False, rtol=1e-9)
