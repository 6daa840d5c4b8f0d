"""Every cell of a pivot, against the rows beneath it."""

import itertools
import random

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.engine.cubes import grid
from workbench.engine.cubes.cube import Cube
from workbench.engine.cubes.hierarchy import Hierarchy

ACCOUNTS = {
    "profit": {"revenue": 1, "cost": -1},
    "cost": {"rent": 1, "wages": 1, "shared": 0.5},
    "revenue": {"goods": 1, "shared": 1},
    "memo": {"rent": 0},
}
MEASURES = {
    "amount": "SUM(amount)",
    "mean": "AVG(r.amount)",
    "per unit": "SUM(amount) / SUM(`unit count`)",
    "most": "MAX(amount)",
    "median": "MEDIAN(amount)",
    "cities": "COUNT_DISTINCT(city)",
}
BY_PANDAS = {
    "amount": lambda rows: (rows.amount * rows.weight).sum(),
    "mean": lambda rows: rows.amount.mean(),
    "per unit": lambda rows: (
        (rows.amount * rows.weight).sum() / ((rows["unit count"] * rows.weight).sum() or np.nan)
    ),
    "most": lambda rows: rows.amount.max(),
    "median": lambda rows: rows.amount.median(),
    "cities": lambda rows: rows.city.nunique(),
}


def make_frame(rows=3000):
    rng = np.random.default_rng(3)
    city = rng.integers(9, size=rows)
    return pd.DataFrame(
        {
            "region": [("north", "south", None)[at % 3] for at in city],
            "city": [f'<b>"{at}\\' for at in city],
            "size": rng.integers(3, size=rows),
            "account": rng.choice(["goods", "shared", "rent", "wages", "cost"], rows),
            "date": pd.Timestamp("2024-10-01") + pd.to_timedelta(rng.integers(200, size=rows), "D"),
            "amount": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(100, size=rows)),
            "unit count": rng.integers(1, 5, rows),
        }
    )


def make_cube(frame):
    dimensions = {
        "place": ["region", "city"],
        "size": "size",
        "date": "date",
        "account": Hierarchy(ACCOUNTS),
    }
    return Cube(frame, dimensions=dimensions, measures=MEASURES)


FRAME = make_frame()
LABELLED = FRAME.assign(
    **{"date.year": FRAME.date.dt.strftime("%Y"), "date.month": FRAME.date.dt.strftime("%Y-%m")}
)


@pytest.fixture(scope="module")
def cube():
    return make_cube(FRAME)


def paths_down(element, weight=1):
    yield element, weight
    for child, share in ACCOUNTS.get(element, {}).items():
        yield from paths_down(child, weight * share)


def rows_beneath(filters, exclude=()):
    rows = LABELLED.assign(weight=1.0)
    for name, members in filters.items():
        if name == "account":
            paths = pd.DataFrame(path for top in members for path in paths_down(top))
            rows = rows.assign(weight=rows.account.map(paths.groupby(0)[1].sum())).dropna(
                subset="weight"
            )
        else:
            rows = rows[rows[name].isin(members) | (rows[name].isna() & (None in members))]
    for name in exclude:
        rows = rows[
            ~(rows[name].isin(exclude[name]) | (rows[name].isna() & (None in exclude[name])))
        ]
    return rows


@pytest.mark.parametrize("seed", range(24))
def test_random_views(cube, seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(grid, "MOST_GROUPS_AT_ONCE", rng.choice([0, 5000]))
    names = rng.sample(["region", "city", "size", "account", "date.year", "date.month"], 6)
    view = {
        "rows": names[: rng.randint(0, 3)],
        "columns": names[3 : rng.randint(3, 5)],
        "measures": rng.sample(list(MEASURES)[: rng.choice([4, 6])], 2),
        "filters": {
            name: rng.sample(cube.members(name), 2) for name in rng.sample(names, rng.randint(0, 2))
        },
        "exclude": rng.choice([{}, {"size": [1]}]),
        "expand_rows": [],
        "expand_columns": [],
    }
    if view["rows"][:1] in (["city"], ["size"], ["region"]):
        view["top"] = rng.choice([None, 2])
    for _ in range(3):
        pivot = cube.pivot(**view)
        for axis, headings in (("expand_rows", pivot.rows), ("expand_columns", pivot.columns)):
            closed = [h.path for h in headings if h.expandable and not h.expanded]
            view[axis] = view[axis] + rng.sample(closed, min(len(closed), 1))
    assert all(
        len(h.path) == 1 or h.is_total or h.path[:-1] in view["expand_rows"] for h in pivot.rows
    )
    cells = list(itertools.product(pivot.rows, pivot.columns))
    for row, column in rng.sample(cells, min(len(cells), 25)):
        cell = pivot.cell(row, column)
        rows = rows_beneath(cell.filters, cell.exclude)
        for measure in pivot.measures:
            expected = BY_PANDAS[measure](rows) if len(rows) else None
            expected = None if pd.isna(expected) else pytest.approx(expected)
            assert pivot.value(row, column, measure) == expected, (view, row, column, measure)
    assert len(cube.rows(cell)) == len(rows)
    again = eval(pivot.python("cube"), {"cube": cube})
    pd.testing.assert_frame_equal(again.to_pandas(), pivot.to_pandas())
    from_aql = wb.aql(pivot.aql, {"source": FRAME}).to_pandas()[pivot.measures[0]].astype(float)
    shown = [pivot.value(row, column, pivot.measures[0]) for row, column in cells]
    assert all(np.isclose(from_aql, value).any() for value in shown if value is not None)


def test_headings_have_subtotals_first_and_the_total_last(cube):
    table = cube.pivot(rows="place", expand_rows=[["north"]], measures=["cities"]).to_arrow()
    assert table.to_pydict() == {
        "region": ["(blank)", *["north"] * 4, "south", "Total"],
        "city": [None, None, '<b>"0\\', '<b>"3\\', '<b>"6\\', None, None],
        "cities": [3, 3, 1, 1, 1, 3, 9],
    }


def test_a_hierarchy_opens_to_its_children(cube):
    pivot = cube.pivot(rows="account", expand_rows=[["profit"], ["profit", "revenue"]])
    assert [row.label for row in pivot.rows] == [
        "profit",
        "revenue",
        "goods",
        "shared",
        "cost",
        "memo",
    ]


def test_top_members_and_the_others(cube):
    sums = FRAME.groupby("city")["amount"].sum().sort_values(ascending=False)
    result = cube.pivot(rows="city", top=2, measures=["amount", "median"]).to_pandas()
    assert result["city"].tolist() == [*sums.index[:2], "Other", "Total"]
    assert result["median"][2] == FRAME[FRAME.city.isin(sums.index[2:])].amount.median()


def test_sorting_by_a_column(cube):
    pivot = cube.pivot(
        rows="city", columns="size", sort_by="amount", sort_column=[1], descending=True
    )
    expected = (
        FRAME[FRAME["size"] == 1].groupby("city")["amount"].sum().sort_values(ascending=False)
    )
    assert [row.label for row in pivot.rows[:-1]] == expected.index.tolist()


def test_share_of_parent(cube):
    result = cube.pivot(rows="place", expand_rows="all", show="share").to_pandas()
    cities = result.dropna(subset="city")
    assert cities.groupby("region")["amount"].sum().tolist() == pytest.approx([1, 1, 1])
    assert result["amount"].iloc[-1] == 1


def test_change_follows_the_calendar_across_years_and_gaps():
    frame = FRAME[LABELLED["date.month"] != "2025-02"]
    pivot = make_cube(frame).pivot(
        rows=["date.year", "date.month"], expand_rows=[["2025"]], show="change"
    )
    change = {row.label: pivot.value(row, pivot.columns[0], "amount") for row in pivot.rows}
    months = LABELLED.groupby("date.month")["amount"].sum()
    assert change["2025-01"] == months["2025-01"] - months["2024-12"]
    assert (change["2024"], change["2025-03"], change["Total"]) == (None, None, None)


def test_coarser_views_and_new_filters_read_no_rows():
    cube = make_cube(FRAME)
    cube.pivot(rows="place", columns="size", expand_rows="all", filters={"date.year": "2024"})
    scans = cube.snapshot.scans
    assert cube.value("amount", {"date.year": "2025", "size": [0, 2]}) == pytest.approx(
        rows_beneath({"date.year": ["2025"], "size": [0, 2]}).amount.sum()
    )
    assert cube.snapshot.scans == scans


def test_a_cube_is_a_snapshot_until_refreshed():
    frame = FRAME.copy()
    cube = make_cube(frame)
    frame["amount"].array[:] = 1
    assert cube.value("amount") == FRAME.amount.sum()
    cube.refresh()
    assert cube.value("amount") == len(frame)


@pytest.mark.parametrize("measure", ["amount", "mean"])
def test_a_planted_change_is_explained(measure):
    frame = make_frame(20_000)
    is_planted = (frame.date.dt.month == 3) & (frame.city == '<b>"4\\')
    frame.loc[is_planted, "amount"] += 200
    explanation = make_cube(frame).explain(
        measure, {"date.month": "2025-01"}, {"date.month": "2025-03"}
    )
    assert explanation.steps[0][0] == 'city = <b>"4\\'
    assert sum(size for _, size in explanation.steps) == pytest.approx(
        explanation.after - explanation.before
    )


def test_an_element_beneath_another_in_a_filter_counts_once(cube):
    assert cube.value("amount", {"account": ["rent", "cost"]}) == cube.value(
        "amount", {"account": "cost"}
    )


def test_weighted_shares_add_up(cube):
    pivot = cube.pivot(rows="account", expand_rows=["profit"], show="share")
    shares = [pivot.value(["profit", child], None, "amount") for child in ACCOUNTS["profit"]]
    assert sum(shares) == pytest.approx(1)
    assert pivot.to_arrow()["under"].to_pylist() == [None, "profit", "profit", None]


@pytest.mark.parametrize(
    "view", [{"filters": {"date.year": 2025}}, {"top": 3}, {"exclude": {"date.month": "2024-12"}}]
)
def test_change_reaches_periods_that_do_not_show(cube, view):
    pivot = cube.pivot(rows="date.month", show="change", **view)
    changes = LABELLED.groupby("date.month")["amount"].sum().diff().dropna()
    shown = {
        row.label: pivot.value(row, None, "amount") for row in pivot.rows if row.label in changes
    }
    assert len(shown) >= 2
    assert shown == changes[list(shown)].to_dict()


def test_members_may_be_given_by_label_or_date(cube):
    loosely = {"region": "(blank)", "size": "1", "date.month": pd.Timestamp("2025-01-09")}
    exactly = {"region": None, "size": 1, "date.month": "2025-01"}
    assert cube.value("amount", loosely) == cube.value("amount", exactly) > 0


def test_odd_members_and_measures():
    frame = pd.DataFrame({"x": [1.5, np.inf], "day": pd.to_datetime(["2026-01-01", "2026-01-02"])})
    cube = Cube(frame, dimensions="x", measures={"n": "COUNT()", "last": "MAX(day)"})
    assert wb.aql(cube.pivot(filters={"x": np.inf}).aql, {"source": frame}).to_list()[0]["n"] == 1
    with pytest.raises(wb.CubeError, match="not a number"):
        cube.pivot(rows="x", measures="last", show="share").to_pandas()


def test_dimensions_and_measures_are_inferred():
    cube = Cube(wb.datasets.sales(2000))
    assert cube.dimensions["sold_at"][2] == "sold_at.month"
    assert "store_id" in cube.fields
    assert "store_id" not in cube.measures
    view = cube.default_view()
    assert (view["rows"], view["columns"][0], view["measures"]) == (
        ["region"],
        "sold_at.year",
        ["revenue"],
    )


def test_an_empty_table_has_an_empty_total():
    cube = make_cube(FRAME[:0])
    assert cube.pivot(rows="place", columns="account").to_arrow().to_pylist() == [
        {"region": "Total", "city": None, "Total": None}
    ]


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ({"dimensions": ["regoin"]}, "Did you mean `region`"),
        ({"measures": {"m": "SUM(amont)"}}, "Did you mean `amount`"),
        ({"measures": {"m": "SUM(city)"}}, "measure `m` is wrong: SUM needs a number"),
        ({"measures": {"m": "amount + 1"}}, "aggregate"),
        ({"measures": {"m": "SUM("}}, "not AQL"),
        ({"dimensions": {"account": Hierarchy({"all": ["goods"]})}}, "`cost` is in the column"),
    ],
)
def test_a_wrong_definition_is_named(definition, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        Cube(FRAME, **definition)


@pytest.mark.parametrize(
    ("view", "message"),
    [
        ({"rows": ["citty"]}, "Did you mean `city`"),
        ({"filters": {"region": "nort"}}, "Did you mean `north`"),
        ({"rows": ["size"], "columns": ["size"]}, "twice"),
        ({"rows": "place", "expand_rows": [["nort"]]}, "Did you mean `north`"),
        ({"rows": "place", "expand_rows": True}, "list of paths"),
        ({"columns": "date.year", "sort_column": [1999]}, "no member 1999"),
        ({"filters": {"place": "north"}}, "They are: region, city"),
        ({"show": "shares"}, "Did you mean `share`"),
        ({"row": ["size"]}, "Did you mean `rows`"),
        ({"rows": ["account"], "top": 3}, "top"),
    ],
)
def test_a_wrong_view_is_named(cube, view, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        cube.pivot(**view)


def test_a_field_that_only_restates_the_cells_explains_nothing():
    cube = Cube(FRAME, dimensions=["region", "city", "size"], measures=["amount"])
    steps = cube.explain("amount", {"region": "north"}, {"region": "south"}).steps
    assert not any(label.startswith("city") for label, _ in steps)
