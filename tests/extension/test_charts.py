import pandas as pd
import pytest

import workbench as wb
from workbench.extension.table import charts, figures

SALES = wb.datasets.sales(20_000)


def chart(rows, **wishes):
    return wb.ResultTable(rows, chart=wishes)._screen["chart"]


def totals(*keys):
    return SALES.groupby(list(keys), as_index=False)["revenue"].sum()


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (SALES, ("line", "sold_at", "revenue", None)),
        (totals("region"), ("bar", "region", "revenue", None)),
        (totals("region", "channel"), ("bar", "region", "revenue", "channel")),
        (totals("quantity"), ("bar", "quantity", "revenue", None)),
        (SALES[["region", "store_id"]], ("bar", "region", None, None)),
        (SALES[["revenue"]], ("histogram", "revenue", None, None)),
        (SALES[["revenue", "quantity"]], ("scatter", "revenue", "quantity", None)),
    ],
)
def test_the_default_suits_the_columns(rows, expected):
    chosen = chart(rows)
    assert tuple(chosen[setting] for setting in ("kind", "x", "y", "color")) == expected


def test_a_grouped_result_is_drawn_as_it_is():
    rows = totals("region").sort_values("revenue")
    drawn = chart(rows)
    assert drawn["figure"]["data"][0]["x"] == rows["region"].tolist()
    assert drawn["note"] == ""


def test_many_rows_are_aggregated_and_the_note_says_how():
    drawn = chart(SALES, aggregate="average")
    expected = SALES.groupby(SALES["sold_at"].dt.to_period("W"))["revenue"].mean()
    assert drawn["figure"]["data"][0]["y"] == pytest.approx(expected.tolist())
    assert drawn["note"] == "Average of revenue per week of sold_at, over 20,000 rows."


def test_a_scatter_is_sampled_and_counts_what_is_missing():
    drawn = chart(SALES, kind="scatter", x="rating")
    assert len(drawn["figure"]["data"][0]["x"]) == figures.MOST_DOTS
    assert f"{SALES['rating'].isna().sum():,} of 20,000 rows have no value" in drawn["note"]
    assert "A random sample of 4,000" in drawn["note"]


def test_a_histogram_counts_every_row():
    assert sum(chart(SALES, kind="histogram")["figure"]["data"][0]["y"]) == len(SALES)


def test_only_the_largest_bars_are_kept():
    drawn = chart([{"key": f"k{n}", "size": n} for n in range(200)])
    assert drawn["figure"]["data"][0]["y"] == list(range(199, 199 - charts.MOST_BARS, -1))
    assert "out of 200" in drawn["note"]


def test_times_are_on_the_clock_of_their_zone():
    rows = pd.DataFrame({"at": pd.to_datetime(["2025-06-01 12:00"]).tz_localize("Asia/Tokyo")})
    assert chart(rows)["figure"]["data"][0]["x"][0].startswith("2025-06-01 12:00")


def test_labels_are_not_markup():
    figure = wb.ResultTable([{"<a>": "<b>$1</b>", "n": 1}]).figure
    assert figure.data[0].x == ("&lt;b&gt;&#36;1&lt;/b&gt;",)
    assert figure.layout.xaxis.title.text == "&lt;a&gt;"


@pytest.mark.parametrize(
    "rows", [SALES[:0], SALES[:1], SALES, SALES[["channel"]], SALES[["rating"]]]
)
def test_every_choice_on_offer_can_be_drawn(rows):
    for kind in chart(rows)["options"]["kind"]:
        for setting, values in chart(rows, kind=kind)["options"].items():
            for value in values:
                chart(rows, **{"kind": kind, setting: value})


@pytest.mark.parametrize(
    ("rows", "wishes", "message"),
    [
        (SALES, {"y": "revenu"}, "Did you mean `revenue`"),
        (SALES, {"colour": "region"}, "Did you mean `color`"),
        (SALES, {"kind": "histogram", "x": "region"}, "cannot be `region`"),
        ([{"tags": ["a"]}], {}, "needs a column"),
    ],
)
def test_an_impossible_chart_says_why(rows, wishes, message):
    with pytest.raises(wb.TableError, match=message):
        chart(rows, **wishes)
