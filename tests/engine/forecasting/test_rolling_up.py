import numpy as np
import pandas as pd
import pytest

import workbench as wb


@pytest.fixture(scope="module")
def sales():
    return wb.datasets.sales(20_000)


def monthly(frame, **options):
    return wb.forecast(frame, 2, **{"freq": "month", "agg": "sum", "model": "naive", **options})


@pytest.mark.parametrize("agg", ["sum", "count", "mean", "median", "min", "max", "first", "last"])
def test_roll_up_matches_pandas(sales, agg):
    found = monthly(sales, value="revenue", by=["region", "channel"], agg=agg)
    months = pd.Grouper(key="sold_at", freq="MS")
    expected = sales.groupby(["region", "channel", months]).revenue.agg(agg)
    history = found.history.to_pandas().set_index(["region", "channel", "sold_at"])
    assert history.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(history.actual, expected)
    assert (found.freq, found.agg) == ("month", agg)


@pytest.mark.parametrize(
    ("step", "first", "last", "freq", "kept"),
    [
        ("D", "2023-01-01", "2024-05-31", "month", ("2023-01-01", "2024-05-01")),
        ("D", "2023-01-09", "2024-05-30", "month", ("2023-02-01", "2024-04-01")),
        ("B", "2023-01-02", "2024-03-29", "month", ("2023-01-01", "2024-03-01")),
        ("B", "2023-01-02", "2024-05-30", "month", ("2023-01-01", "2024-04-01")),
        ("W-MON", "2023-01-02", "2024-04-22", "month", ("2023-01-01", "2024-03-01")),
        ("D", "2024-01-03", "2024-03-09", "week", ("2024-01-08", "2024-02-26")),
        ("h", "2024-01-01", "2024-01-20 21:00", "day", ("2024-01-01", "2024-01-19")),
        ("MS", "2020-01-01", "2024-02-01", "quarter", ("2020-01-01", "2023-10-01")),
        ("MS", "2020-01-01", "2024-03-01", "quarter", ("2020-01-01", "2024-01-01")),
        ("ME", "2015-01-31", "2024-11-30", "year", ("2015-01-01", "2023-01-01")),
        ("MS", "2020-01-01", "2024-02-01", "month", ("2020-01-01", "2024-02-01")),
    ],
)
def test_only_whole_periods_are_fitted(step, first, last, freq, kept):
    frame = pd.DataFrame({"t": pd.date_range(first, last, freq=step), "v": 1})
    times = monthly(frame, freq=freq).history.to_pandas().t
    assert (times.iloc[0], times.iloc[-1]) == tuple(map(pd.Timestamp, kept))


def test_an_unfinished_month_is_forecast(sales):
    found = monthly(sales[sales.sold_at < "2026-11-10"], value="revenue")
    assert found.to_list()[0]["sold_at"] == pd.Timestamp("2026-11-01")
    assert "unfinished" in found.notes[0]


def test_series_that_start_late_lag_or_fall_silent():
    spans = {
        "whole": ("2023-01-01", "2023-12-31"),
        "new": ("2023-03-20", "2023-12-31"),
        "lagging": ("2023-01-01", "2023-12-12"),
        "silent": ("2023-01-01", "2023-08-31"),
    }
    parts = [pd.DataFrame({"k": k, "t": pd.date_range(*it), "v": 1}) for k, it in spans.items()]
    history = monthly(pd.concat(parts), by="k").history.to_pandas().groupby("k").actual
    assert history.min().to_dict() == {"whole": 28, "new": 30, "lagging": 28, "silent": 0}


def test_gaps_are_zero_in_sums_and_else_interpolated():
    frame = pd.DataFrame({"t": [1, 2, 4, 5, 6, 7], "v": [1, 2, 4, None, 6, 7]})
    summed, plain = (wb.forecast(frame, 1, agg=agg) for agg in ("sum", None))
    assert summed.history.to_pandas().actual.tolist() == [1, 2, 0, 4, 5, 6, 7]
    assert plain.history.to_pandas().actual.tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert plain.series.to_list()[0]["filled"] == 2
    assert "Interpolated: 2 periods" in plain.series.to_list()[0]["note"]


def test_a_stray_time_is_refused_quickly():
    frame = pd.DataFrame({"t": [1, 2, 3, 4, 10**12], "v": 1})
    with pytest.raises(wb.LimitError, match="stray"):
        wb.forecast(frame, 1)


@pytest.mark.parametrize("stray", ["1970-01-01", "2026-11-30", "2027-01-20", "2099-01-01"])
def test_a_mistyped_date_is_no_collapse(sales, stray):
    clean = sales.loc[sales.sold_at < "2026-11-10", ["sold_at", "revenue"]]
    mistyped = pd.concat([clean, clean[:2].assign(sold_at=pd.Timestamp(stray))])
    found, expected = monthly(mistyped), monthly(clean)
    assert found.to_list() == expected.to_list()
    assert f"2 rows, such as that of {stray}" in found.notes[0]
    assert not any("far from" in note for note in expected.notes)


def test_rows_that_go_on_after_a_closure_are_kept(sales):
    reopened = sales[~sales.sold_at.between("2026-06-01", "2026-10-01")]
    history = monthly(reopened, value="revenue").history.to_pandas()
    assert history.actual.sum() == pytest.approx(reopened.revenue.sum())


def test_a_series_of_another_era_is_kept():
    months = pd.date_range("2020-01-01", periods=24, freq="MS")
    panel = pd.DataFrame({"k": np.repeat(range(600), 24), "t": np.tile(months, 600), "v": 1})
    panel.loc[panel.k == 0, "t"] = months - pd.DateOffset(years=30)
    assert monthly(panel, by="k").to_list()[0]["t"] == pd.Timestamp("1992-01-01")
