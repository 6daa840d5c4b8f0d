"""A source that drops every row that it may must give the answers of one that drops none."""

import datetime
import operator

import pyarrow as pa
import pytest

import workbench as wb
from workbench.engine.tables.pushdown import DeferredScan
from workbench.engine.tables.source import Source

DAYS = [datetime.datetime(2026, 1, day) for day in (1, 2, 3)]
TABLE = pa.table(
    {
        "n": pa.array([1, 2, None, 3], pa.int8()),
        "x": pa.array([0.1, float("nan"), None, 2.5], pa.float32()),
        "s": pa.array(["a", "B", None, "é"], pa.large_string()),
        "flag": [True, False, None, True],
        "day": [*(day.date() for day in DAYS), None],
        "naive": [*DAYS, None],
        "zoned": pa.array([*DAYS, None], pa.timestamp("us", "Asia/Tokyo")),
        "fine": pa.array([*DAYS, None], pa.timestamp("ns")),
    }
)
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def meets(value, condition):
    values = condition.values.to_pylist()
    if value is None or value != value:
        return condition.operator in ("is null", "not in")
    if condition.operator in ORDERS:
        return ORDERS[condition.operator](value, *values)
    tests = {"in": value in values, "not in": value not in values, "is not null": True}
    return tests.get(condition.operator, False)


class Eager(Source):
    names = TABLE.column_names

    def __init__(self):
        self.requests = []

    def scan(self, columns):
        def fetch(request):
            self.requests.append(request)
            kept = [
                all(meets(row[each.column], each) for each in request.conditions)
                for row in TABLE.to_pylist()
            ]
            return TABLE.filter(kept)[: request.most_rows].select(columns)

        return DeferredScan(TABLE.select(columns).schema, fetch)


def requests_of(query):
    source, bind = Eager(), {"some": [1, 3], "day": DAYS[1]}
    assert (
        wb.aql(query, {"t": source}, bind).to_list() == wb.aql(query, {"t": TABLE}, bind).to_list()
    )
    return source.requests


@pytest.mark.parametrize(
    ("condition", "pushed"),
    [
        ("r.n == 2", ["in"]),
        ("r.n != 2", ["not in"]),
        ("2 < r.n AND r.s >= 'a'", [">", ">="]),
        ("r.n > -1", [">"]),
        ("r.n IN [1, 3]", ["in"]),
        ("r.n NOT IN @some", ["not in"]),
        ("r.n == 1 OR r.n == 3", ["in"]),
        ("r.x == null", ["is null"]),
        ("r.x != null", ["is not null"]),
        ("r.x <= 0.1", ["<="]),
        ("r.flag", ["in"]),
        ("NOT r.flag", ["not in"]),
        ("r.day >= '2026-01-02'", [">="]),
        ("r.naive >= '2026-01-02'", [">="]),
        ("r.naive == @day", ["in"]),
        ("r.zoned < '2026-01-02T09:00:01'", ["<"]),
        ("r.fine > '2026-01-02'", [">"]),
        ("r.n < 1000", []),
        ("r.n < 1.5", []),
        ("r.n < null", []),
        ("r.n IN [1, null]", []),
        ("NOT (r.n < 2)", []),
        ("r.n == 1 OR r.s == 'B'", []),
        ("r.day > '2026-01-01T12:00:00'", []),
    ],
)
def test_conditions(condition, pushed):
    (request,) = requests_of(f"FOR r IN t FILTER {condition} RETURN r.s")
    assert [each.operator for each in request.conditions] == pushed


@pytest.mark.parametrize(
    "query",
    [
        "FOR r IN t LIMIT 2 FILTER r.n > 1 RETURN r.n",
        "FOR r IN t LET at = ROW_NUMBER() OVER (ORDER BY r.s) FILTER r.n > 1 RETURN at",
        "LET u = (FOR r IN t RETURN r) FOR a IN u FOR b IN u FILTER a.n == 1 RETURN b.n",
        "FOR r IN t RETURN LENGTH(FOR i IN 1..2 FILTER r.n == 1 RETURN i)",
        "FOR r IN t COLLECT f = r.flag AGGREGATE n = SUM(r.n) FILTER n > 3 RETURN f",
    ],
)
def test_a_filter_stays_above_steps_that_see_other_rows(query):
    assert [request.conditions for request in requests_of(query)] == [()]


def test_each_side_of_a_join_gets_its_own_conditions():
    query = "FOR a IN t FOR b IN t FILTER a.n > 1 AND b.s == 'a' AND a.n > b.n RETURN [a.n, b.n]"
    assert [[each.column for each in it.conditions] for it in requests_of(query)] == [["n"], ["s"]]


@pytest.mark.parametrize(
    ("clauses", "most_rows"),
    [("LIMIT 1, 2", 3), ("SORT r.s LIMIT 2", None), ("FILTER r.n * 2 > 2 LIMIT 1", None)],
)
def test_limits(clauses, most_rows):
    (request,) = requests_of(f"FOR r IN t {clauses} RETURN r.n")
    assert request.most_rows == most_rows


def test_the_kernels_take_fetched_rows_and_explain_fetches_none():
    source, workspace = Eager(), wb.Workspace(executor="kernels")
    query = "FOR r IN t FILTER r.n > 1 COLLECT AGGREGATE n = SUM(r.n) RETURN n"
    assert "given the filter on n" in str(workspace.explain(query, {"t": source}))
    assert not source.requests
    result = workspace.aql(query, {"t": source})
    assert (result.to_list(), result.profile.executor) == ([5], "kernels")
