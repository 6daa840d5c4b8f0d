import json

import numpy as np
import pandas as pd
import pytest

import workbench as wb

OPTIONS = {"time": "sold_at", "value": "revenue", "by": "region", "freq": "week", "agg": "sum"}


@pytest.fixture(scope="module")
def sales():
    return wb.datasets.sales(20_000)


@pytest.fixture
def chart(sales):
    return wb.explore(wb.forecast(sales, 6, **OPTIONS))


def trace(screen, name):
    return next(it for it in screen["figure"]["data"] if it["name"] == name)


def listed(chart):
    return [entry["label"] for entry in chart._screen["list"]["entries"]]


@pytest.mark.parametrize("model", ["auto", "theta"])
def test_the_screen_the_table_and_the_code_agree(chart, sales, model):
    chart.update(series="South", horizon=9, level=80, model=model)
    expected = wb.forecast(sales, 9, **OPTIONS, level=80, model=model).to_pandas()
    south = expected[expected.region == "South"]
    line = trace(chart._screen, "forecast")
    assert line["x"][1:] == south.sold_at.astype(str).tolist()
    np.testing.assert_allclose(line["y"][1:], south.forecast)
    np.testing.assert_allclose(trace(chart._screen, "80% interval")["y"][1:10], south.upper)
    pd.testing.assert_frame_equal(chart.to_pandas(), expected)
    again = eval(chart.python, {"wb": wb, "source": sales})
    pd.testing.assert_frame_equal(again.to_pandas(), expected)
    assert len(chart.figure.data) >= 3


def test_the_code_of_a_loaded_forecast(chart):
    loaded = wb.Forecast.from_json(chart.forecast.to_json())
    chart = wb.explore(loaded, horizon=2, model="naive")
    assert eval(chart.python, {"forecast": loaded}).to_arrow() == chart.forecast.to_arrow()


def test_search_and_ranking(chart):
    chart.order = "error"
    errors = chart.forecast.backtest().to_pandas().sort_values("smape", ascending=False)
    assert listed(chart) == errors.region.tolist()
    chart.update(search="TH", order="name")
    assert listed(chart) == ["North", "South"]


def test_backtest_and_components(chart):
    chart.tab = "backtest"
    errors = chart.forecast.backtest().to_list()[0]
    assert f"{errors['smape']:.1f}%" in chart.static_text()
    assert [it["name"] for it in chart._screen["figure"]["data"]].count("forecast") == 3
    chart.tab = "components"
    whole, *parts = (it["y"] for it in chart._screen["figure"]["data"])
    np.testing.assert_allclose(np.sum(parts, axis=0), whole)


@pytest.mark.parametrize("change", [{"series": "Nort"}, {"horizon": 0}, {"span": ["a", "b"]}])
def test_a_wrong_change_is_undone(chart, change):
    before = chart.static_html()
    with pytest.raises(wb.ForecastError):
        chart.update(**change)
    chart.update()
    assert chart.static_html() == before


@pytest.mark.parametrize("tab", ["forecast", "backtest", "components"])
@pytest.mark.parametrize("series", ["<b>$", "one", "empty", "flat"])
def test_awkward_series(tab, series):
    values = {"<b>$": np.arange(30.0) % 7, "one": [1], "empty": [np.nan], "flat": [0] * 30}
    parts = [pd.DataFrame({"k": k, "t": range(len(v)), "<i>": v}) for k, v in values.items()]
    chart = wb.explore(wb.forecast(pd.concat(parts), 3, by="k"), tab=tab, series=series)
    chart.order = "error"
    json.dumps(chart._screen, allow_nan=False)
    assert "<b>" not in chart.static_html()
    assert "<i>" not in json.dumps(chart._screen["figure"])


def test_a_million_points_are_thinned_and_keep_their_anomaly():
    values = np.random.default_rng(0).normal(50, 1, 10**6)
    values[123_456] = 90
    times = pd.date_range("2020-01-01", periods=len(values), freq="min", tz="America/New_York")
    chart = wb.explore(wb.forecast(pd.DataFrame({"t": times, "v": values}), 60))
    assert not chart._screen["whole"]
    chart._show_all()
    assert len(json.dumps(chart._screen)) < 100_000
    assert max(trace(chart._screen, "v")["y"]) == trace(chart._screen, "anomaly")["y"][0] == 90
    chart.span = [str(times[at].tz_localize(None)) for at in (1000, 1100)]
    assert trace(chart._screen, "v")["y"] == values[999:1103].tolist()


def test_the_parts_of_a_cube_still_add_up_under_another_model(sales):
    found = wb.Cube(sales, ["region", "sold_at"], ["revenue"]).forecast("revenue", 2, by="region")
    chart, shown = wb.explore(found, model="theta"), []
    for label in found.labels:
        chart.series = label
        shown.append(trace(chart._screen, "forecast")["y"])
    assert found.labels == ["Total", "East", "North", "South", "West"]
    np.testing.assert_allclose(shown[0], np.sum(shown[1:], axis=0))


def test_forecast_this_row(sales):
    explorer = wb.explore(
        sales,
        rows=["region", "sold_at.year"],
        measures=["revenue"],
        exclude={"channel": "app"},
        expand_rows="all",
    )
    explorer.update(forecast_row=["North", "2025"], horizon=4)
    own = sales.query("region == 'North' and channel != 'app'")
    expected = wb.forecast(own, 4, time="sold_at", value="revenue", freq="month").to_pandas()
    np.testing.assert_allclose(explorer.forecast.to_pandas().forecast, expected.forecast, 1e-4)
    assert explorer._screen["forecast"]["title"] == "Forecast for North"
    with pytest.raises(wb.CubeError, match="does not show"):
        explorer.forecast_row = "Nowhere"
    explorer.rows = ["channel"]
    assert explorer.forecast is None


def test_forecast_the_rest_of_a_ranking(sales):
    explorer = wb.explore(sales, rows=["region"], measures=["revenue"], top=2)
    other = explorer.pivot.rows[-2]
    explorer.forecast_row = other.path
    total = explorer.pivot.value(other, None, "revenue")
    assert explorer.forecast.history.to_pandas().actual.sum() == pytest.approx(total)


def test_a_backtest_is_drawn_around_a_missing_regressor():
    price = np.random.default_rng(0).uniform(1, 2, 64)
    days = pd.date_range("2026-01-01", periods=len(price))
    table = pd.DataFrame({"day": days, "price": price, "sold": 100 - 20 * price})
    table.loc[60:, "sold"] = np.nan
    table.loc[57, "price"] = np.nan
    chart = wb.explore(wb.forecast(table, 4, time="day", value="sold", regressors="price"))
    chart.tab = "backtest"
    lines = [it["x"] for it in chart._screen["figure"]["data"] if it["name"] == "forecast"]
    assert [list(pd.to_datetime(line)) for line in lines] == [
        list(days[47:52]),
        list(days[51:56]),
        list(days[[55, 56, 58, 59]]),
    ]
    assert "<img" in chart.static_html()
