"""Awkward tables give a sensible forecast, or a message with the series and the cause."""

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.engine.forecasting.models.catalogue import MODELS

NOISE = np.random.default_rng(0).normal(size=400)


def table(values, freq="MS", start="2020-01-01", **options):
    times = pd.date_range(start, periods=len(values), freq=freq, **options)
    return pd.DataFrame({"t": times, "v": values})


def sound(found):
    rows = found.to_pandas()
    assert np.isfinite(rows[["forecast", "lower", "upper"]]).all(axis=None)
    assert ((rows.lower <= rows.forecast) & (rows.forecast <= rows.upper)).all()
    return rows


def note(found):
    return found.series.to_list()[0]["note"]


@pytest.mark.parametrize("model", MODELS)
def test_every_model_on_awkward_series(model):
    series = {
        "five": [3, 5, 4, 6, 7],
        "constant": [5] * 30,
        "spike": [0] * 30 + [100],
        "negative": -50 + NOISE[:40],
        "both signs": NOISE[:40],
        "doubling": 2.0 ** np.arange(30),
    }
    frame = pd.concat(table(values).assign(k=name) for name, values in series.items())
    rows = sound(wb.forecast(frame, 12, by="k", model=model)).groupby("k").forecast
    for name, values in series.items():
        assert rows.get_group(name).abs().max() <= 25 * np.abs(values).max()
    assert rows.get_group("constant").tolist() == pytest.approx([5] * 12)
    assert rows.get_group("spike").min() >= 0


def test_five_points_lose_their_season_and_say_so():
    found = wb.forecast(table([3, 5, 4, 6, 7]), 3)
    assert sound(found).forecast.between(4, 10).all()
    assert "needs 24 points and the series has 5" in note(found)
    assert "simpler model: 1" in repr(found)


def test_one_spike_is_not_a_new_level():
    found = wb.forecast(table([0] * 30 + [100]), 6)
    assert sound(found).forecast.between(0, 20).all()
    assert "Croston" in found.series.to_list()[0]["model"]


def test_negative_values_stay_negative():
    found = wb.forecast(table(-50 + NOISE[:48]), 6, model="holt_winters_multiplicative")
    assert sound(found).forecast.between(-54, -46).all()
    assert "additive" in note(found)


def test_gaps_keep_the_season_in_step_and_order_does_not_matter():
    truth = 100 + 20 * np.sin(np.arange(84) * np.pi / 6)
    frame = table(truth + NOISE[:84])[:72].drop([5, 30, 31, 50])
    found = wb.forecast(frame, 12)
    np.testing.assert_allclose(sound(found).forecast, truth[72:], atol=3)
    assert "4 periods" in note(found)
    assert wb.forecast(frame.sample(frac=1, random_state=0), 12).to_arrow() == found.to_arrow()


def test_repeated_times_name_the_series():
    frame = pd.concat([table([1, 2, 3]).assign(k=k) for k in "abb"])
    with pytest.raises(wb.ForecastError, match=r'(?s)`b`.*2020-01-01.*freq="month", agg="sum"'):
        wb.forecast(frame, 1, by="k")
    assert wb.forecast(frame, 1, by="k", freq="month").title == "sum of v by month"


def test_a_season_of_52_weeks():
    truth = 100 + 30 * np.sin(np.arange(260) * np.pi / 26)
    found = wb.forecast(table(truth + NOISE[:260], "W")[:208], 52)
    assert found.seasons == (52,)
    assert np.abs(sound(found).forecast - truth[208:]).mean() < 1.5


def test_business_days_with_holidays():
    frame = table(np.tile([10.0, 20, 30, 40, 50], 21) + NOISE[:105], "B", "2024-01-01")
    found = wb.forecast(frame[:100].drop([12, 62]), 5)
    assert found.freq == "business day"
    assert sound(found).t.tolist() == frame.t[100:].tolist()
    np.testing.assert_allclose(sound(found).forecast, [10, 20, 30, 40, 50], atol=3)


@pytest.mark.parametrize("start", ["2024-03-10", "2024-10-06"])
def test_days_of_23_and_25_hours(start):
    hours = table(np.ones(24 * 30), "h", start, tz="Europe/Berlin")
    found = wb.forecast(hours, 2, freq="day", agg="sum", model="naive")
    history = found.history.to_pandas()
    expected = hours.resample("D", on="t").v.sum()
    assert history.actual.tolist() == expected[history.t].tolist()
    assert set(history.actual) - {24} in ({23}, {25})
    assert (sound(found).t.dt.hour == 0).all()


@pytest.mark.parametrize(
    ("usual", "odd", "freq"),
    [
        ("MS", table(NOISE[:30], "D"), "month"),
        ("D", table(NOISE[:30], "MS"), "day"),
        ("MS", table(NOISE[:200], "D").iloc[[2, 8, 130]], "month"),
    ],
)
def test_a_series_on_another_calendar_fails_alone(usual, odd, freq):
    good = pd.concat(table(NOISE[:30], usual).assign(k=k) for k in "ab")
    found = wb.forecast(pd.concat([odd.assign(k="odd"), good]), 2, by="k")
    assert found.to_arrow() == wb.forecast(good, 2, by="k").to_arrow()
    assert f"do not go by {freq}" in found.series.to_list()[-1]["note"]
    assert "1 series could not be forecast" in repr(found)


def test_a_table_without_times_is_read_in_order():
    frame = pd.DataFrame({"k": list("abababab"), "v": [1, 8, 2, 6, 3, 4, 4, 2]})
    rows = wb.forecast(frame, 1, by="k", model="linear").to_pandas()
    assert rows.step.tolist() == [5, 5]
    assert rows.forecast.tolist() == pytest.approx([5, 0], abs=1e-9)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (table([]), "no rows"),
        (table([np.nan] * 3), "`v` holds no values"),
        (table([1]), "freq="),
        (table(["a", "b"]), "`v` holds strings"),
    ],
)
def test_nothing_to_forecast(frame, message):
    with pytest.raises(wb.ForecastError, match=message):
        wb.forecast(frame, 1, value="v")
