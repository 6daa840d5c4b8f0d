import numpy as np
import pandas as pd
import pytest

import workbench as wb


def naive(times, horizon=4, **options):
    frame = pd.DataFrame({"when": times, "units": np.arange(len(times)) + 1.0})
    return wb.forecast(frame.sample(frac=1, random_state=0), horizon, model="naive", **options)


@pytest.mark.parametrize("zone", [None, "Europe/Berlin", "Asia/Kolkata"])
@pytest.mark.parametrize(
    "freq", ["15min", "h", "D", "B", "W-SUN", "2W-WED", "28D", "MS", "ME", "QS-FEB", "QE", "YE-JUN"]
)
def test_times_continue_as_pandas_continues_them(freq, zone):
    start = "2023-03-25" if freq in ("15min", "h") else "2023-02-20"
    times = pd.date_range(start, periods=42, freq=freq, tz=zone)
    assert naive(times[:22], 20).to_pandas()["when"].tolist() == times[22:].tolist()


@pytest.mark.parametrize("freq", ["BME", "BMS", "BQE", "BQS", "BYE"])
def test_months_dated_on_working_days_stay_on_them(freq):
    times = pd.date_range("2020-01-01", periods=42, freq=freq)
    found = wb.Forecast.from_json(naive(times[:22], 20).to_json())
    assert found.to_pandas()["when"].tolist() == times[22:].tolist()


@pytest.mark.parametrize(
    ("freq", "spelling"),
    [("M", it) for it in ("%b %Y", "%B %Y", "%b-%Y", "%Y/%m", "%m/%Y", "%YM%m", "%Y %b", "%Y%m")]
    + [("Q", "%YQ%q"), ("Q", "%Y-Q%q"), ("Q", "Q%q %Y")],
)
def test_periods_in_text(freq, spelling):
    periods = pd.period_range("2020-01-06", periods=15, freq=freq)
    found = naive([*periods[:-1].strftime(spelling), None], 1, time="when")
    assert found.to_list()[0]["when"] == periods[-1].start_time


def test_years_and_iso_weeks_in_text():
    assert naive(["2021", "2022", "2023"], 1, time="when").to_list()[0]["when"] == 2024
    found = naive(["2020-W52", "2020-W53", "2021-W01"], 1, time="when")
    assert found.to_list()[0]["when"] == pd.Timestamp("2021-01-11")


def test_the_thirtieth_survives_february():
    times = [pd.Timestamp("2022-01-30") + pd.DateOffset(months=at) for at in range(18)]
    assert naive(times[:14]).to_pandas()["when"].tolist() == times[14:]


def test_each_series_keeps_its_own_weekday_and_end():
    a = pd.date_range("2024-01-01", periods=11, freq="W-MON")
    b = pd.date_range("2024-01-01", periods=7, freq="W-THU")
    frame = pd.DataFrame({"t": [*a[:-1], *b[:-1]], "k": ["a"] * 10 + ["b"] * 6, "v": 1})
    assert wb.forecast(frame, 1, by="k").to_pandas()["t"].tolist() == [a[-1], b[-1]]


def test_other_spellings_of_time():
    assert naive([1990, 1995, 2000], 1, time="when").to_list()[0]["when"] == 2005
    for months in (["2023-11", "2023-12", "2024-01"], [202311, 202312, 202401]):
        assert naive(months, 1, time="when").to_list()[0]["when"] == pd.Timestamp("2024-02-01")
    series = pd.Series([1.0, 2, 3], pd.period_range("2024-01", periods=3, freq="M"))
    assert wb.forecast(series, 1).to_list()[0]["time"] == pd.Timestamp("2024-04-01")


def test_readings_that_come_a_little_late():
    late = pd.to_timedelta(np.random.default_rng(0).integers(-900, 900, 50), "ms")
    found = naive(pd.date_range("2024-01-01", periods=50, freq="5min") + late, 1)
    assert found.freq == "5 minutes"
    assert found.to_list()[0]["when"] == pd.Timestamp("2024-01-01 04:10")


def test_repeated_and_uneven_times_suggest_a_roll_up():
    with pytest.raises(wb.ForecastError, match=r'(?s)several rows.*2024-01-02.*freq="day", agg='):
        naive(pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-02", "2024-01-03"]))
    seconds = np.random.default_rng(0).choice(10**7, 300, replace=False)
    with pytest.raises(wb.ForecastError, match=r"(?s)not evenly spaced.*freq="):
        naive(pd.to_datetime(seconds, unit="s"))
