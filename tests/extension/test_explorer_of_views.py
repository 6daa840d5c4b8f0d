import pytest

import workbench as wb

QUERY = """FOR s IN sales COLLECT shop = s.shop, item = s.item AGGREGATE units = SUM(s.units * 1.5)
RETURN { shop, item, units }"""


@pytest.fixture
def store(tmp_path):
    store = wb.Store(tmp_path)
    rows = [{"id": at, "shop": shop, "item": "pen", "units": 2} for at, shop in enumerate("abc")]
    store.write("sales", rows, key="id")
    return store


@pytest.fixture
def explore(store):
    view, opened = wb.Workspace().view("totals", QUERY, {"sales": store.table("sales")}), []

    def explore(**state):
        opened.append(wb.explore(view, **state))
        return opened[-1]

    yield explore
    for explorer in opened:
        explorer.close()


def units(explorer):
    return explorer.to_pandas()["units"].tolist()


def test_a_filter_outlasts_the_rows_of_its_member(store, explore):
    explorer = explore(rows=["shop", "item"], expand_rows=[["a"]], filters={"shop": ["a", "b"]})
    assert units(explorer) == [3, 3, 3, 6]
    store.delete("sales", [{"id": 0}])
    assert units(explorer) == [3, 3]
    store.write("sales", [{"id": 0, "shop": "a", "item": "pen", "units": 4}])
    assert units(explorer) == [6, 6, 3, 9]


def test_a_view_may_become_empty_and_fill_again(store, explore):
    explorer = explore(rows=["shop"])
    store.delete("sales", where="true")
    assert not explorer.to_pandas()["units"].any()
    store.write("sales", [{"id": 0, "shop": "z", "item": "pen", "units": 4}])
    assert units(explorer) == [6, 6]
