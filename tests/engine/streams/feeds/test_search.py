import pytest

import workbench as wb

GOOG, MSFT = ["GOOG", 1.01, 12], ["MSFT", 2.0, 12]


def storing(feed, name, function=lambda row: True, size=10):
    return feed.window(name, function, window_size=size, number_of_matches=0)


def spying(feed):
    """A window that fires with the joins of each row."""
    return feed.window(
        "spy", lambda joins: [joins], lambda it: it[0][0], window_size=1, number_of_matches=1
    )


@pytest.fixture
def held():
    feed = wb.Feed("trades")
    window = feed.window("all", lambda row: True, window_size=4, number_of_matches=2)
    feed.push([dict(zip(("symbol", "price", "volume"), it, strict=True)) for it in (GOOG, MSFT)])
    return window


def test_search_finds_rows_that_have_fired(held):
    assert held.results() == [[GOOG, MSFT]]
    held.results()[0][0].clear()
    assert held.search(["_", "_", 12]) == held.search(["_"] * 3) == held.search() == [GOOG, MSFT]
    assert held.search(["GOOG", "_", "_"]) == held.search(GOOG) == [GOOG]


def test_substitution(held):
    template = ["Obj.symbol", "_", "_"]
    assert held.search(template, row={"symbol": "MSFT"}) == [MSFT]
    assert held.search(["_", "Obj.last.price", "_"], row={"last": {"price": 2}}) == [MSFT]
    assert held.search(template) == held.search(template, row={"symbol": "_"}) == []
    with pytest.raises(wb.StreamError, match="Did you mean `symbols`"):
        held.search(template, row={"symbols": []})


def test_a_wrong_template_is_an_error(held):
    with pytest.raises(wb.StreamError, match="length of 1"):
        held.search(["GOOG"])
    with pytest.raises(wb.StreamError, match="length of 2"):
        spying(held.feed).join(held, ["_", "_"])
    with pytest.raises(wb.StreamError, match="list of values"):
        held.search("abc")


def test_values_that_have_no_hash():
    feed = wb.Feed("f")
    window = storing(feed, "w", size=2)
    for tags in (["a"], ["b"], ["a"]):
        feed.push({"tags": tags})
        assert window.search([["a"]]) == [[["a"]]]


def test_a_join_with_another_feed_follows_its_window():
    lists, trades = wb.Feed("lists"), wb.Feed("trades")
    spy = spying(trades).join(storing(lists, "watch"), ["Obj.symbol"])
    spy.join(storing(lists, "watch"), ["Obj.symbol"])
    lists.push({"symbol": "GOOG"})
    trades.push([{"symbol": "GOOG"}, {"symbol": "MSFT"}, {}])
    found, nothing = spy.results()
    assert (found, nothing) == ([["lists", "watch", [["GOOG"]]]], [])
    assert found.exists("GOOG", 0)
    assert found.exists("GOOG", 0, feed="lists", window="watch")
    assert not found.exists("GOOG", 0, window="other")
    assert [it["stage"] for it in trades.failures().to_list()] == ["join"]


def test_joins_run_before_any_window_takes_the_row():
    feed = wb.Feed("one")
    names, ids = storing(feed, "names"), storing(feed, "ids", lambda row: [row["id"]])
    spy = spying(feed).join(names, ["_", "Dan"], substitute=False).join(ids, ["Obj.id"])
    feed.push([{"id": 1, "name": "Dan"}] * 2)
    assert spy.results() == [[], [["one", "names", [[1, "Dan"]]], ["one", "ids", [[1]]]]]
