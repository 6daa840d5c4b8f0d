import pytest

import workbench as wb
from workbench.extension.store.listing import listing

BEFORE = [{"id": n, "price": 1.0, "<i>": "a"} for n in range(30)]
AFTER = [
    {"id": n, "price": 1 + n % 2 * 1e-12, "<i>": "<b>" if n == 2 else "a"} for n in range(1, 31)
]


def test_changed_cells_show_both_values_as_text():
    view = wb.DiffView(wb.diff(BEFORE, AFTER, key="id"))
    page = view.static_html()
    assert "<del>a</del> → <b>&lt;b&gt;</b>" in page
    assert "&lt;i&gt;" in page
    assert "1 → 1.000000000001" in view.static_text()
    assert "Rows 1 to 12 of 18. 1 added, 16 modified, 1 deleted" in view.static_text()


def test_filters_and_pages():
    view = wb.DiffView(wb.diff(BEFORE, AFTER, key="id"), page=9)
    assert view.page == 1
    view.column = "<i>"
    assert (view.page, view.to_pandas().id.tolist()) == (0, [2])
    view.update(column=None, change="ADDED")
    with pytest.raises(wb.StoreError, match="not a kind"):
        view.change = "NEW"
    assert view.to_pandas().id.tolist() == [30]


def test_a_wide_diff_shows_the_columns_that_changed():
    row = {f"c{n}": 0 for n in range(60)}
    text = wb.DiffView(wb.diff([row], [row | {"c59": 1, "new": None}], key="c0")).static_text()
    assert "0 → 1" in text
    assert "Columns: new added, 20 not shown" in text
    assert "0 rows" in wb.DiffView(wb.diff([], [], key="id")).static_text()


def test_a_store_lists_its_tables(tmp_path):
    store = wb.Store(tmp_path)
    assert "0 tables" in listing(store)["text/plain"]
    store.write("prices", BEFORE, key="id")
    assert listing(store)["text/plain"].splitlines()[2].split() == ["prices", "0", "30", "id"]
