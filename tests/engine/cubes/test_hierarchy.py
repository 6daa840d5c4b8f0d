import math

import pandas as pd
import pytest

from workbench.engine.cubes.hierarchy import Hierarchy
from workbench.engine.errors import CubeError


def test_members_roots_and_children():
    hierarchy = Hierarchy({"profit": {"revenue": 1, "cost": -1}, "cost": ["rent", 7], "memo": []})
    assert hierarchy.members == ["profit", "revenue", "cost", "rent", 7, "memo"]
    assert hierarchy.roots == ["profit", "memo"]
    assert (hierarchy.children("cost"), hierarchy.children(7)) == (["rent", 7], [])
    assert (7 in hierarchy, "7" in hierarchy) == (True, False)


def test_weights_multiply_along_paths_and_stay_when_they_cancel():
    hierarchy = Hierarchy({"top": {"a": 2, "b": -1}, "a": {"x": 0.5, "y": 3}, "b": ["x"]})
    assert hierarchy.weights("top") == {"top": 1, "a": 2, "b": -1, "x": 0, "y": 6}
    assert hierarchy.weights("x") == {"x": 1}


def test_a_deep_chain_of_diamonds():
    edges = {}
    for at in range(5000):
        edges |= {at: {f"l{at}": 0.5, f"r{at}": 0.5}, f"l{at}": [at + 1], f"r{at}": [at + 1]}
    assert Hierarchy(edges).weights(0)[5000] == 1


def test_from_a_table_with_gaps_and_repeats():
    table = pd.DataFrame({"id": [1, 2, 3, 3], "up": [None, 1, 1, 1], "w": [None, None, -1, -1]})
    hierarchy = Hierarchy.from_table(table, child="id", parent="up", weight="w")
    assert (hierarchy.roots, hierarchy.weights(1)) == ([1], {1: 1, 2: 1, 3: -1})
    with pytest.raises(CubeError, match="`3` has two different weights under"):
        Hierarchy.from_table(table.assign(w=range(4)), child="id", parent="up", weight="w")
    with pytest.raises(CubeError, match="no column named `parent`"):
        Hierarchy.from_table(table, child="id", parent="parent")


@pytest.mark.parametrize(
    ("children", "message"),
    [
        ({"a": ["b"], "b": ["c"], "c": ["a"]}, "cycle: `a` → `b` → `c` → `a`"),
        ({at: [(at + 1) % 5000] for at in range(5000)}, "`5` → … → `0`"),
        ({"a": "bc"}, "children of `a`"),
        ({"a": [None]}, "text or an integer, not None"),
        ({"a": {"b": math.nan}}, "weight of `b` under `a`"),
        ({"a": {"b": "1"}}, "weight of `b` under `a`"),
        (["a"], "is a dict"),
    ],
)
def test_mistakes_are_named(children, message):
    with pytest.raises(CubeError, match=message):
        Hierarchy(children)


def test_an_unknown_member():
    with pytest.raises(CubeError, match=r"(?s)no element `cots`.*`cost`"):
        Hierarchy({"cost": []}).weights("cots")
