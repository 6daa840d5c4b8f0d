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


@pytest.mark.parametrize("rows", [0, 1, 4001, 16_003])
@pytest.mark.parametrize("table", [wb.datasets.logins, wb.datasets.sensors])
def test_events_are_seeded_and_in_order_at_any_size(table, rows):
    events = table(rows)
    assert len(events) == rows
    assert events.dtypes.equals(table(10).dtypes)
    assert events["timestamp"].is_monotonic_increasing
    pd.testing.assert_frame_equal(events, table(rows))
    assert rows == 0 or not events.equals(table(rows, seed=1))


def test_a_rule_finds_the_takeovers_and_nothing_else():
    logins = wb.datasets.logins()
    attacks = logins[logins["ip"].str.startswith("203.0.113.") & (logins["type"] == "login_ok")]
    rule = "SELECT b.ip PATTERN SEQ(login_failed{5,}, b: login_ok) WITHIN 5m GROUP BY user"
    found = wb.epl(rule, {"events": logins}).to_pandas()
    assert len(attacks) == 25
    assert found[["user", "b_ip"]].values.tolist() == attacks[["user", "ip"]].values.tolist()


def test_sensors_follow_the_day_and_their_faults_are_as_named():
    sensors = wb.datasets.sensors()
    sound = sensors[sensors["fault"].isna()]
    for _, readings in sound.groupby("sensor"):
        assert (
            readings["temperature"].autocorr(288)
            > 0.8
            > -0.6
            > readings["temperature"].autocorr(144)
        )
    assert sensors["fault"].value_counts().to_dict() == {
        "stuck": 144,
        "overheating": 96,
        "spike": 4,
    }
    step = sensors.groupby("sensor")["temperature"].diff()
    assert step[sensors["fault"] == "spike"].min() > 6
    assert (step[sensors["fault"] == "stuck"] == 0).sum() >= 140
