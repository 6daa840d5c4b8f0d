import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench as wb

LABELLED = Path(__file__).parents[4] / "shared" / "data" / "anomaly"


def noise(size):
    return np.random.default_rng(1).normal(size=size)


def wave(size, period):
    return np.sin(np.arange(size) * 2 * np.pi / period)


def detect(values, times=None):
    times = np.arange(len(values)) if times is None else times
    return wb.anomalies(pd.DataFrame({"t": times, "v": values}), "v", time="t")


def marked(found):
    return np.flatnonzero(found.to_pandas().is_anomaly).tolist()


def test_a_busy_night_stands_out_whatever_the_order_gaps_and_clock_changes():
    times = pd.date_range("2026-02-02", periods=24 * 84, freq="h", tz="Europe/Berlin")
    usual = 30 * ((times.hour >= 8) & (times.hour < 18)) + 20 * (times.day_of_week < 5)
    frame = pd.DataFrame({"t": times, "v": usual + noise(len(times))})
    night = pd.Timestamp("2026-03-11 03:00", tz="Europe/Berlin")
    frame.loc[frame.t == night, "v"] += 15
    frame = pd.concat([frame.drop(range(200, 300)), frame[500:510]]).sample(frac=1, random_state=0)
    found = wb.anomalies(frame, "v", time="t")
    rows = found.to_pandas()
    assert rows.t.tolist() == frame.t.tolist()
    assert rows[rows.is_anomaly].t.tolist() == [night]
    assert rows[rows.is_anomaly].expected.item() == pytest.approx(20, abs=2)
    assert found.seasons().to_pandas().period.dt.days.tolist() == [1, 7]


def test_periods_that_no_calendar_has():
    values = 8 * wave(3000, 17) + 8 * wave(3000, 110) + noise(3000)
    values[1500] += 10
    found = detect(values)
    assert marked(found) == [1500]
    assert sorted(found.seasons().to_pandas().period) == pytest.approx([17, 110], rel=0.01)


@pytest.mark.parametrize(("freq", "period"), [("ME", 12), ("B", 5), ("W", 52.18), ("QS", 4)])
def test_calendar_steps(freq, period):
    size = int(period * 12)
    values = 20 * wave(size, period) + noise(size)
    values[size // 2] += 15
    assert marked(detect(values, pd.date_range("2001", periods=size, freq=freq))) == [size // 2]


def test_a_new_level_is_marked_at_the_jump_and_hides_nothing():
    values = noise(2000) + 50 * (np.arange(2000) >= 1200)
    values[1600] -= 10
    assert marked(detect(values)) == [1200, 1600]


def test_an_incident_is_marked_throughout_and_ranked_once():
    values = noise(3000)
    values[1000:1020] += 40
    values[2000] += 9
    found = detect(values)
    assert set(marked(found)) == {*range(1000, 1020), 2000}
    assert [row["t"] // 1000 for row in found.top(2).to_list()] == [1, 2]


@pytest.mark.parametrize("kind", ["normal", "walk", "counts", "rare", "bursty", "growth", "line"])
def test_ordinary_series_have_few_marks(kind):
    random, size = np.random.default_rng(2), 6000
    values = {
        "normal": noise(size),
        "walk": noise(size).cumsum(),
        "counts": random.poisson(0.3, size),
        "rare": random.poisson(0.05, size),
        "bursty": random.pareto(1.5, size),
        "growth": np.geomspace(1, 50, size) * (3 + wave(size, 24)) * (50 + noise(size)),
        "line": np.arange(size) * 0.1,
    }[kind]
    assert detect(values).count < size * 0.005


def test_five_points_and_a_missing_time():
    found = detect([10, 11, 90, 10, 12, 500], [1, 2, 3, 4, 5, None])
    assert marked(found) == [2]
    assert found.to_list()[-1]["score"] is None


@pytest.mark.parametrize("size", [60, 1000])
@pytest.mark.parametrize("slope", [0.5, -3, 100])
def test_a_trend_is_no_anomaly_and_hides_none(size, slope):
    values = slope * np.arange(size) + noise(size)
    values[[size // 2, -1]] += 15
    assert marked(detect(values)) == [size // 2, size - 1]


@pytest.mark.parametrize("goes_on", [True, False])
@pytest.mark.parametrize("slope", [1, -3])
def test_a_trend_may_go_on_or_pause_in_a_gap(goes_on, slope):
    times = np.r_[:150, 250:400]
    assert detect(slope * (times if goes_on else np.arange(300)) + noise(300), times).count == 0


def test_many_spikes_do_not_hide_each_other():
    values, places = noise(200), [9, 30, 39, 46, 74, 78, 89, 120, 161, 197]
    values[places] += 15
    assert marked(detect(values)) == places


def test_a_sentinel_hides_nothing():
    values = noise(100)
    values[[5, 50]] = 1e15, 30
    assert marked(detect(values)) == [5, 50]


def test_a_season_of_exactly_52_weeks():
    values = 30 * (np.arange(208) % 52 == 50) + 10 * wave(208, 52) + noise(208)
    values[80] += 12
    assert marked(detect(values, pd.date_range("2020", periods=208, freq="W"))) == [80]


def test_months_on_the_30th():
    times = [pd.Timestamp("2020-01-30") + pd.DateOffset(months=at) for at in range(48)]
    values = 40 * (np.arange(48) % 12 == 11) + np.arange(48) + noise(48)
    values[17] += 15
    assert marked(detect(values, times)) == [17]


def test_a_stuck_sensor_is_marked_and_an_idle_one_is_not():
    values = noise(3000)
    values[1000:1030], values[2000:2030] = 0.25, 0
    assert marked(detect(values, pd.to_timedelta(np.arange(3000), "s"))) == [*range(1001, 1030)]


def test_the_first_of_its_kind_outranks_a_repeat():
    values = noise(3000)
    values[[1000, 2000]] = 20, 22
    assert [row["t"] for row in detect(values).top(2).to_list()] == [1000, 2000]


def test_three_points_are_ranked_but_never_marked():
    found = detect([1, 100, 1])
    assert (found.count, found.top(1).to_list()[0]["v"]) == (0, 100)


def test_labelled_incidents():
    if not LABELLED.exists() and not os.environ.get("CI"):
        pytest.skip("The labelled series are not here.")
    windows = pd.read_csv(LABELLED / "nab_windows.csv", parse_dates=["start", "end"])
    rows = wb.anomalies(LABELLED / "nab.parquet", "value", time="time", by="series").to_pandas()
    top = rows.sort_values("score").groupby("series").tail(10).merge(windows)
    hits = top[top.time.between(top.start, top.end)].drop_duplicates(["series", "start"])
    assert len(hits) >= 0.9 * len(windows)
    assert rows.is_anomaly[~rows.in_window].mean() < 0.005


def test_an_index_or_text_of_periods_is_a_time():
    months = pd.period_range("2010-01", periods=120, freq="M")
    values = 10 * wave(120, 12) + noise(120) / 2
    values[45] += 12  # within the usual range, but in the trough
    sources = [
        (pd.Series(values, months), None),
        (pd.DataFrame({"time": "x", "v": values}, months.to_timestamp()), None),
        (pd.DataFrame({"t": months.strftime("%Y-%m"), "v": values}), "t"),
        (pd.DataFrame({"t": months.year * 100 + months.month, "v": values}), "t"),
    ]
    for source, time in sources:
        marks = wb.anomalies(source, time=time).to_pandas().is_anomaly
        assert np.flatnonzero(marks).tolist() == [45]


@pytest.mark.parametrize("growth", [100, 0.01])
def test_a_growing_series_is_judged_in_ratios(growth):
    usual = growth ** np.linspace(0, 1, 2000) * (1 + 0.3 * wave(2000, 24))
    values = usual * (1 + 0.05 * noise(2000))
    values[[300, 1000, 1700]] *= [1.6, 0, 1.6]
    found = wb.anomalies(pd.DataFrame({"t": range(2000), "v": values}), time="t")
    assert marked(found) == [300, 1000, 1700]
    np.testing.assert_allclose(found.to_pandas().expected[[300, 1700]], usual[[300, 1700]], 0.1)
