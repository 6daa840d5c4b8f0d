import io
import json
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

import workbench as wb

ORDERS = pd.DataFrame(
    [
        ("North", "Oslo", "2025-01-05", 10),
        ("North", "Oslo", "2026-02-05", 30),
        ("North", "Turku", "2026-03-05", 5),
        ("South", "Milan", "2025-01-05", 50),
        ("West", "Lyon", "2026-07-05", -20),
    ],
    columns=["region", "city", "day", "units"],
).astype({"day": "M8[us]"})
BOOKS = [("revenue", "a", 9), ("rent", "a", 2), ("wages", "b", 3)]


class User:
    """Works an explorer through the requests that the browser sends."""

    def __init__(self, explorer, click):
        self.explorer, self._click = explorer, click

    def __call__(self, action, **arguments):
        reply = self._click(self.explorer, action, **arguments)
        assert "error" not in reply
        return reply["value"]

    @property
    def grid(self):
        return self.explorer._screen["grid"]

    def labels(self, axis="rows"):
        return [heading["label"] for heading in self.grid[axis]]

    def id(self, axis, label):
        return self.grid[axis][self.labels(axis).index(label)]["id"]

    def toggle(self, label):
        self("_toggle", axis="rows", heading=self.id("rows", label))

    def choose(self, row, column, compare=False):
        ids = {"row": self.id("rows", row), "column": self.id("columns", column)}
        self("_choose", **ids, measure="units", compare=compare)

    def tick(self, field, label, ticked):
        (member,) = self("_find_members", field=field, search=label, page=0)["found"]
        self("_tick", field=field, member=member["id"], ticked=ticked)


@pytest.fixture
def explore(click):
    return lambda source=ORDERS, **state: User(wb.explore(source, **state), click)


def bytes_sent(explorer):
    return len(json.dumps(explorer.get_state()))


def test_it_starts_with_a_small_dimension_down_and_time_across(explore):
    user = explore()
    assert user.labels() == ["North", "South", "West", "Total"]
    assert user.labels("columns") == ["2025", "2026", "Total"]
    assert user.grid["texts"][1] == ["50", "", "50"]


def test_a_field_dropped_behind_another_shows_at_once(explore):
    user = explore(rows=["region"])
    user("_place", names=["city"], shelf="rows")
    assert user.labels()[:3] == ["North", "Oslo", "Turku"]
    user("_place", names=["city"], shelf="rows", before="region")
    assert user.labels() == ["Lyon", "Milan", "Oslo", "Turku", "Total"]
    user("_place", names=["city"], shelf="columns")
    assert (user.explorer.rows, user.explorer.columns) == (["region"], ["city"])


def test_one_heading_closes_when_all_are_open(explore):
    user = explore(rows=["region", "city"], expand_rows="all")
    user.toggle("North")
    assert user.explorer.expand_rows == [["South"], ["West"]]


def test_expanding_a_level_takes_the_rows_and_then_the_columns(explore):
    user = explore(rows=["region", "city"], columns="day")
    user("_expand_level")
    assert (len(user.labels()), len(user.labels("columns"))) == (8, 3)
    user("_expand_level")
    assert user.labels("columns")[:2] == ["2025", "2025-Q1"]


def test_sorting_goes_round(explore):
    user = explore()
    firsts = []
    for _ in range(3):
        user("_sort", column=user.id("columns", "2026"), measure="units")
        firsts.append(user.labels()[:3])
    assert firsts == [["North", "West", "South"], ["West", "North", "South"], sorted(firsts[0])]


def test_what_hung_on_a_field_goes_with_it(explore):
    user = explore(top=1, sort_by="units", sort_column=["2026"], measures=["units", "rows"])
    user.choose("Other", "Total")
    assert len(user.explorer.detail) == 2
    user("_remove", name="units", shelf="measures")
    user("_swap")
    user("_remove", name="day.year", shelf="rows")
    explorer = user.explorer
    assert (explorer.top, explorer.sort_by, explorer.cells) == (None, None, [])


def test_undo_and_redo_cover_clicks_and_code_but_not_paging(explore):
    user = explore(rows=["city"], page_size=2)
    explorer = user.explorer
    explorer.filters = {"region": "North"}
    user("_swap")
    explorer.page_size = 3
    explorer.undo()
    assert user.labels() == ["Oslo", "Turku", "Total"]
    explorer.undo()
    assert (explorer.filters, explorer._screen["history"]) == ({}, {"undo": False, "redo": True})
    explorer.redo()
    assert explorer.filters == {"region": ["North"]}


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"rows": ["regoin"]}, "Did you mean `region`"),
        ({"filters": {"city": ["Olso"]}}, "Did you mean `Oslo`"),
        ({"formats": {"units": "money"}}, "not a number format"),
        ({"formats": {"unit": ",.0f"}}, "no measure named `unit`"),
        ({"cells": [{"row": "East"}]}, "does not show the cell"),
        ({"cells": [{"rows": "North"}]}, "no `rows`"),
        ({"colour": True}, "no option `colour`"),
    ],
)
def test_a_wrong_state_is_refused_and_changes_nothing(state, message):
    explorer = wb.explore(ORDERS)
    before = explorer._state(), explorer._screen
    with pytest.raises(wb.WorkbenchError, match=message):
        explorer.update(**state)
    assert (explorer._state(), explorer._screen) == before


def test_unticking_excludes_and_ticking_includes(explore):
    user = explore()
    user("_place", names=["city"], shelf="filters")
    user.tick("city", "Oslo", False)
    assert (user.explorer.filters, user.explorer.exclude) == ({}, {"city": ["Oslo"]})
    user("_keep_found", field="city", search="", keep=False)
    assert user.grid["texts"] == [[""]]
    user.tick("city", "Lyon", True)
    assert (user.explorer.filters, user.explorer.exclude) == ({"city": ["Lyon"]}, {})
    user("_remove", name="city", shelf="filters")
    assert user.explorer._screen["shelves"]["filters"] == []


def test_100_000_members_stay_in_the_kernel(explore):
    names = [f"customer {n:06}" for n in range(100_000)]
    user = explore(pa.table({"name": names, "units": [1] * len(names)}), rows=["name"], page=7)
    reply = user("_find_members", field="name", search="CUSTOMER 0", page=999)
    assert (reply["pages"]["total"], reply["found"][-1]["label"]) == (100_000, names[-1])
    user("_keep_found", field="name", search="1", keep=False)
    assert user.grid["texts"][-1] == [f"{9**5:,}"]
    assert len(json.dumps(reply)) + bytes_sent(user.explorer) < 30_000


def test_the_largest_page_is_under_200_kb():
    cells = [(f"{a:é<200}", f"{b:é<200}", 1e9 * a - b) for a in range(120) for b in range(50)]
    table = pd.DataFrame(cells, columns=["a", "b", "units"])
    state = {"page_size": 100, "heat": True, "chart": "line", "cells": [{}]}
    explorer = wb.explore(table, rows="a", columns="b", **state)
    assert len(json.dumps(explorer.get_state(), ensure_ascii=False).encode()) < 200_000


def test_a_page_keeps_its_parents_and_the_total(explore):
    user = explore(rows=["region", "city"], expand_rows="all", page_size=2, page=1)
    assert user.labels() == ["North", "Turku", "South", "Total"]
    assert repr(user.explorer).endswith("Rows 3 to 4 of 7")
    user.explorer.page = 99
    assert (user.explorer.page, user.labels()) == (3, ["West", "Lyon", "Total"])


def test_heat_leaves_out_totals_and_shows_signs(explore):
    assert explore(rows="region", heat=True).grid["heat"] == [[90], [100], [-40], [0]]


@pytest.mark.parametrize(
    ("value", "state", "text"),
    [
        (0.00123, {}, "0.00123"),
        (Decimal("12.50"), {}, "12.50"),
        (float("inf"), {}, "inf"),
        (1234.5, {"formats": {"units": "€{:,.2f}"}}, "€1,234.50"),
        (1234, {"formats": {"units": "compact"}, "show": "share"}, "100.0%"),
    ],
)
def test_numbers(explore, value, state, text):
    user = explore([{"shop": "a", "units": value}], rows="shop", heat=True, chart="bar", **state)
    assert user.grid["texts"][0] == [text]


def test_one_cell_gives_its_rows_and_two_their_change(explore):
    user = explore()
    user.choose("North", "2026")
    assert user.explorer.detail.to_pandas()["city"].tolist() == ["Oslo", "Turku"]
    user.choose("North", "2025", compare=True)
    assert (user.explorer.detail.before, user.explorer.detail.after) == (35, 10)
    assert user.explorer._screen["detail"]["subtitle"] == "From 35 to 10: -25 (-71.4%)"
    user.explorer.exclude = {"region": ["North"]}
    assert (user.explorer.cells, user.explorer.detail) == ([], None)


def test_an_infinite_change_is_refused():
    rows = [{"shop": "a", "units": 1.0}, {"shop": "b", "units": float("inf")}]
    with pytest.raises(wb.CubeError, match="finite"):
        wb.explore(rows, rows="shop", cells=[{"row": "a"}, {"row": "b"}])


def test_the_chart_puts_time_across_and_keeps_markup_as_text():
    explorer = wb.explore(ORDERS.replace("West", "<b>$x$"), rows="day.year", columns="region")
    assert [(trace.name, trace.x, trace.y) for trace in explorer.figure.data[:2]] == [
        ("&lt;b&gt;&#36;x&#36;", ("2025", "2026"), (None, -20)),
        ("North", ("2025", "2026"), (10, 35)),
    ]
    assert "<b>" not in explorer.static_html()


def test_the_download_is_the_whole_table(explore):
    user = explore(rows="city", page_size=1)
    file = user("_read_download", ticket=user("_offer_export", format="xlsx"))
    saved = pd.read_excel(io.BytesIO(file), engine="openpyxl")
    assert saved["units"].tolist() == [-20, 50, 40, 5, 75]


def test_a_refreshed_cube_shows_at_the_next_step():
    orders = ORDERS.copy()
    explorer = wb.explore(orders, rows=[])
    orders["units"] = 1
    explorer.cube.refresh()
    explorer.update()
    assert explorer._screen["grid"]["texts"] == [["5"]]


@pytest.fixture
def books():
    accounts = wb.Hierarchy({"cost": ["rent", "wages"], "profit": {"revenue": 1, "cost": -1}})
    rows = pd.DataFrame(BOOKS, columns=["account", "shop", "units"])
    return wb.Cube(rows, {"account": accounts, "shop": "shop"})


def test_ticking_an_element_never_counts_it_twice(explore, books):
    user = explore(books, rows="shop")
    found = user("_find_members", field="account", search="", page=0)["found"]
    assert [(it["label"], it["depth"], it["ticked"]) for it in found[:4]] == [
        ("profit", 0, True),
        ("revenue", 1, False),
        ("cost", 1, False),
        ("rent", 2, False),
    ]
    for element in ("rent", "revenue", "cost"):
        user.tick("account", element, True)
    assert user.explorer.filters == {"account": ["revenue", "cost"]}


def test_a_hierarchy_off_the_axes_stands_at_its_root(explore, books):
    user = explore(books, rows="account")
    user.toggle("profit")
    assert user.grid["texts"] == [["4"], ["9"], ["5"]]
    user("_remove", name="account", shelf="rows")
    assert (user.explorer.filters, user.grid["texts"]) == ({"account": ["profit"]}, [["4"]])
    user("_place", names=["account"], shelf="columns")
    assert user.explorer.filters == {}


def test_an_empty_table_opens(explore):
    assert explore(ORDERS[:0], chart="auto", heat=True).labels() == ["Total"]


def test_cubes_pivots_and_explanations_display_themselves(shell):
    cube = shell.user_ns["orders"] = wb.Cube(ORDERS)
    explanation = cube.explain("units", {"day.year": "2025"}, {"day.year": "2026"})
    for shown, text in ((cube, "North"), (cube.pivot(rows="city"), "Oslo"), (explanation, "After")):
        data, _ = shell.display_formatter.format(shown)
        assert text in data["text/html"]
        assert text in data["text/plain"]
    assert wb.explore(cube).python.startswith("orders.pivot(")


def test_setting_an_axis_from_code_closes_its_old_headings():
    explorer = wb.explore(wb.datasets.sales(500), rows=["region", "store_id"], columns=["channel"])
    explorer.update(expand_rows=[["East"]], sort_by="revenue", sort_column=["web"])
    explorer.rows = ["category"]
    explorer.columns = ["rating"]
    assert (explorer.expand_rows, explorer.sort_column) == ([], [])
