"""Clauses and subqueries (queries.txt), and what a wrong query is told (mistakes.txt)."""

import json

import pytest

import workbench as wb
from tests.engine.aql.written import cases
from tests.support import assert_same

TABLES = {
    "orders": [
        {"id": 1, "who": "a", "n": 10, "tags": ["x", "y"]},
        {"id": 2, "who": "b", "n": 20, "tags": []},
        {"id": 3, "who": "a", "n": None, "tags": None},
        {"id": 4, "who": None, "n": 5, "tags": ["y"]},
    ],
    "people": [
        {"id": "a", "age": 30},
        {"id": "b", "age": 40},
        {"id": "c", "age": 50},
        {"id": None, "age": 9},
    ],
}


@pytest.mark.parametrize(("query", "expected"), cases(__file__, "queries.txt"))
def test_query(workspace, query, expected):
    assert_same(workspace.aql(query, TABLES).to_list(), json.loads(expected))


@pytest.mark.parametrize(("query", "words"), cases(__file__, "mistakes.txt"))
def test_mistake(query, words):
    with pytest.raises(wb.QueryError) as caught:
        wb.aql(query, TABLES)
    error = caught.value
    assert words in f"{error.message} {error.hint}"
    assert "^" in str(error)
    assert len(str(error).splitlines()) <= 6
