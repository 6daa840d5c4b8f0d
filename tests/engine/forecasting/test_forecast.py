import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.seasonal import MSTL

import workbench as wb


def months(count=60):
    steps = np.arange(count)
    noise = np.random.default_rng(0).normal(size=count)
    values = 100 + steps + 10 * np.sin(steps * np.pi / 6) + noise
    return pd.DataFrame({"t": pd.date_range("2015-01-01", periods=count, freq="MS"), "v": values})


def test_one_bad_series_does_not_fail_the_others():
    series = {
        "short": [1, 2],
        "constant": [5] * 20,
        "spike": [0] * 30 + [9],
        "negative": -np.arange(20.0),
        "empty": [np.nan] * 5,
        None: [1, np.inf, 3, 4, 5],
    }
    parts = [pd.DataFrame({"k": k, "t": range(len(v)), "v": v}) for k, v in series.items()]
    found = wb.forecast(pd.concat(parts), 3, by="k")
    table, notes = found.to_pandas(), found.series.to_pandas().set_index("k").note
    assert list(table) == ["k", "t", "forecast", "lower", "upper"]
    assert len(table) == 15
    assert ((table.lower <= table.forecast) & (table.forecast <= table.upper)).all()
    assert "no values" in notes["empty"]
    assert "2 points" in notes["short"]
    assert "1 series could not be forecast" in repr(found)
    assert wb.aql("FOR r IN f COLLECT WITH COUNT INTO n RETURN n", {"f": found}).to_list() == [15]
    assert len(found.decompose()) == len(found.history)
    assert found.backtest().to_pandas().set_index("k").points["short"] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 0}, "horizon"),
        ({"level": 0.95}, "level=95"),
        ({"model": "arma"}, "arima"),
        ({"freq": "fortnight"}, "freq"),
        ({"agg": "total"}, "agg"),
        ({"value": "w"}, "no column"),
        ({"value": "t", "time": "v"}, "whole numbers"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(wb.ForecastError, match=message):
        wb.forecast(months(), **{"horizon": 3, **options})


def test_hours_have_two_seasons_as_in_mstl():
    times = pd.date_range("2024-01-01", periods=168 * 6, freq="h")
    shape = 50 + 10 * np.sin(times.hour * np.pi / 12) - 15 * (times.day_of_week > 4)
    frame = pd.DataFrame(
        {"t": times, "v": shape + np.random.default_rng(0).normal(size=len(times))}
    )
    found = wb.forecast(frame[:-168], 168)
    assert found.seasons == (24, 168)
    assert np.abs(found.to_pandas().forecast - np.array(shape[-168:])).mean() < 1
    parts, expected = found.decompose().to_pandas(), MSTL(frame.v[:-168], periods=(24, 168)).fit()
    np.testing.assert_allclose(parts[["season_24", "season_168"]], expected.seasonal, atol=0.1)
    np.testing.assert_allclose(parts.trend, expected.trend, atol=0.1)


def test_days_have_a_week_and_a_year():
    steps = np.arange(365 * 3 + 120)
    shape = (100 + 40 * np.sin(steps * 2 * np.pi / 365)) * (1 + 0.2 * (steps % 7 == 0))
    values = shape + np.random.default_rng(0).normal(0, 3, len(steps))
    frame = pd.DataFrame({"t": pd.date_range("2021-01-01", periods=len(steps)), "v": values})
    found = wb.forecast(frame[:-120], 120)
    assert found.seasons == (7, 365)
    assert np.abs(found.to_pandas().forecast - shape[-120:]).mean() < 4


@pytest.mark.parametrize("season", [1, 4, 7, 12, 52])
def test_the_season_of_plain_steps_is_found(season):
    steps, noise = np.arange(260), np.random.default_rng(season).normal(size=260)
    values = 5 * np.sin(2 * np.pi * steps / season) + noise + steps / 20
    found = wb.forecast(pd.DataFrame({"step": steps, "v": values}), 1, model="naive")
    assert found.seasons == (season,) * (season > 1)


def test_backtests_never_see_the_future():
    frame = months().drop([46, 47])  # a gap at the cut-off
    changed = frame.assign(v=frame.v.where(frame.index < 48, 1e6))
    before, after = (
        wb.forecast(it, 12).backtest(2).forecasts.to_pandas() for it in (frame, changed)
    )
    columns = ["t", "cutoff", "forecast", "lower", "upper"]
    pd.testing.assert_frame_equal(before[columns], after[columns])
    alone = wb.forecast(frame[:36], 12).to_pandas()
    np.testing.assert_allclose(before.forecast[:12], alone.forecast)


def test_backtest_errors():
    values = months().v.to_numpy()
    [errors] = wb.forecast(months(), 6, model="naive").backtest(1).to_list()
    misses = np.abs(values[-6:] - values[-7])
    assert errors["mae"] == pytest.approx(misses.mean())
    assert errors["rmse"] == pytest.approx(np.sqrt((misses**2).mean()))
    assert errors["mape"] == pytest.approx(100 * (misses / values[-6:]).mean())
    assert errors["smape"] == pytest.approx(200 * (misses / (values[-6:] + values[-7])).mean())
    assert errors["mase"] == pytest.approx(
        misses.mean() / np.abs(values[12:54] - values[:42]).mean()
    )
    assert errors["coverage"] == 100


def test_regressors():
    frame = months(66).assign(price=np.random.default_rng(1).uniform(5, 15, 66))
    truth = frame.v - 4 * frame.price
    frame["v"] = truth[:60]
    found = wb.forecast(frame, 6, regressors="price")
    assert found.coefficients.to_list()[0]["coefficient"] == pytest.approx(-4, abs=0.2)
    np.testing.assert_allclose(found.to_pandas().forecast, truth[60:], atol=3)
    assert wb.Forecast.from_json(found.to_json()).to_arrow() == found.to_arrow()
    with pytest.raises(wb.ForecastError, match="`price` is not known"):
        found.predict(7)


def test_save_and_load(tmp_path):
    frame = months().assign(k=pd.Timestamp("2020-01-01").date())
    found = wb.forecast(
        frame.assign(t=frame.t.dt.tz_localize("Europe/Berlin")), 3, time="t", by="k"
    )
    found.save(tmp_path / "f.json")
    loaded = wb.Forecast.load(tmp_path / "f.json")
    assert loaded.predict(9, level=80).to_arrow() == found.predict(9, level=80).to_arrow()
    assert loaded.series.to_list() == found.series.to_list()
    saved = json.loads(found.to_json())
    for change, message in [({"version": 2}, "version 2"), ({"starts": []}, "damaged")]:
        with pytest.raises(wb.ForecastError, match=message):
            wb.Forecast.from_json(json.dumps(saved | change))


def test_version_1_still_opens():
    table = wb.Forecast.load(Path(__file__).with_name("version_1.json")).to_pandas()
    assert table.t.astype(str).tolist() == ["2024-07-31", "2024-08-31"]
    assert table.forecast.tolist() == pytest.approx([70, 80])


def test_in_a_query():
    rows = [{"v": [1, None, 3, 4]}, {"v": None}, {"v": []}, {"v": [8, 6, 4]}]
    query = 'FOR r IN rows RETURN FORECAST(r.v, 2, "linear")[*].forecast'
    first, *blanks, last = wb.aql(query, {"rows": rows}).to_list()
    assert (first, last) == (pytest.approx([5, 6]), pytest.approx([2, 0]))
    assert not any(blanks)
    [steps] = wb.aql("RETURN FORECAST(@v, 6)", bind={"v": months().v.tolist()}).to_list()
    expected = wb.forecast(months(), 6).to_pandas().upper
    np.testing.assert_allclose([step["upper"] for step in steps], expected)
    with pytest.raises(wb.QueryError, match="no model named"):
        wb.aql('RETURN FORECAST([1, 2], 2, "x")')


def test_rounding_does_not_move_a_forecast_from_two_years():
    frame, random = months(24), np.random.default_rng(0)
    noisy = frame.v + random.normal(0, 5, 24)
    copies = [frame.assign(k=k, v=noisy * (1 + 1e-15 * random.normal(size=24))) for k in range(20)]
    found = wb.forecast(pd.concat(copies), 1, by="k", model="ces").to_pandas().forecast
    np.testing.assert_allclose(found, found[0], rtol=1e-6)
