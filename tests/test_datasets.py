import pandas as pd
import pytest

import workbench as wb


def test_the_seed_decides_the_rows():
    pd.testing.assert_frame_equal(wb.datasets.sales(500), wb.datasets.sales(500))
    assert not wb.datasets.sales(500).equals(wb.datasets.sales(500, seed=1))


@pytest.mark.parametrize("rows", [0, 1, 1234])
def test_any_size_has_the_same_columns(rows):
    sales = wb.datasets.sales(rows)
    assert len(sales) == rows
    assert sales.dtypes.equals(wb.datasets.sales(10).dtypes)
    assert sales["sold_at"].is_monotonic_increasing


@pytest.mark.parametrize("rows", [-1, 1.5, "many"])
def test_a_size_must_be_a_count(rows):
    with pytest.raises(wb.WorkbenchError, match="whole number"):
        wb.datasets.sales(rows)


@pytest.mark.parametrize(
    ("table", "keys"),
    [
        (wb.datasets.stores, ["store_id", "region"]),
        (wb.datasets.products, ["product_id", "category"]),
    ],
)
def test_every_sale_joins_and_one_row_is_left_for_an_outer_join(table, keys):
    joined = wb.datasets.sales(5000).merge(table(), on=keys, how="outer", indicator=True)
    assert joined["_merge"].value_counts().to_dict() == {
        "both": 5000,
        "right_only": 1,
        "left_only": 0,
    }
