import numpy as np
import pytest

import workbench as wb


@pytest.fixture(scope="module")
def sales():
    return wb.datasets.sales(5000).query("sold_at < '2026-12-10'")


def test_levels_add_up(sales):
    cube = wb.Cube(sales, {"where": ["region", "channel"], "sold_at": "sold_at"}, ["revenue"])
    found = cube.forecast("revenue", 3, by="where")
    levels = dict(list(found.to_pandas().groupby("level")))
    for level, keys in [("region", ["region", "sold_at"]), ("Total", ["sold_at"])]:
        summed = levels["channel"].groupby(keys).forecast.sum()
        np.testing.assert_allclose(levels[level].forecast, summed)
    assert str(levels["Total"].sold_at.min()) == "2026-12-01 00:00:00"
    total = found.history.to_pandas().query("level == 'Total'").actual.sum()
    assert total == pytest.approx(sales.query("sold_at < '2026-12-01'").revenue.sum())
    assert wb.Forecast.from_json(found.to_json()).to_arrow() == found.to_arrow()
    assert found.backtest(1).overall["mae"] > 0


def test_weighted_hierarchies_add_up(sales):
    tree = wb.Hierarchy({"lead": {"online": 1, "shop": -1}, "online": ["web", "app"]})
    cube = wb.Cube(sales, {"channel": tree, "sold_at": "sold_at"}, ["revenue"])
    table = cube.forecast("revenue", 3, by="channel").to_pandas()
    wide = table.pivot(index="sold_at", columns="channel", values="forecast")
    np.testing.assert_allclose(wide.lead, wide.web + wide.app - wide.shop)


def test_a_measure_that_does_not_add_up(sales):
    cube = wb.Cube(sales, ["region", "sold_at"], {"mean": "AVG(revenue)"})
    found = cube.forecast("mean", 1, filters={"region": "North"})
    north = sales.query("region == 'North'").resample("MS", on="sold_at").revenue.mean()
    np.testing.assert_allclose(found.history.to_pandas().actual, north[:-1])


def test_an_unfinished_month_is_no_collapse_of_a_distinct_count(sales):
    cube = wb.Cube(sales, ["region", "sold_at"], {"orders": "COUNT_DISTINCT(order_id)"})
    found = cube.forecast("orders", 1, by="region")
    assert set(found.to_pandas().sold_at.astype(str)) == {"2026-12-01"}
    assert "unfinished" in found.notes[0]
