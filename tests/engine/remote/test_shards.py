"""Scatter and gather, with shards in this process that are reached only through bytes."""

import dataclasses
import json
import math
import random

import numpy as np
import pyarrow as pa
import pytest

import workbench as wb
from tests.engine.aggregates.test_against_duckdb import random_query, random_table
from tests.engine.aql import test_order, test_queries
from tests.engine.aql.written import cases
from tests.engine.remote.clusters import write_parts
from tests.support import assert_same
from workbench.engine.remote import limits, wire
from workbench.engine.remote.shards import ShardedSource
from workbench.engine.remote.task import Task

SERVER = wb.Workspace(threads=1)
LOCAL = wb.Workspace()


class Shards(ShardedSource):
    def __init__(self, *tables):
        self.tables = tables
        self.shards = [f"shard {at}" for at in range(len(tables))]
        self.sent = []

    def shard_schemas(self):
        return [table.schema for table in self.tables]

    def run(self, shard, task):
        self.sent.append(task.to_bytes())
        answer = SERVER.run_task(Task.from_bytes(task.to_bytes()), self.tables[shard])
        return wire.unpack(wire.pack(answer))


def sharded(table, parts=3):
    edges = [len(table) * part // parts for part in range(parts + 1)]
    return Shards(*(table[edges[part] : edges[part + 1]] for part in range(parts)))


def compare(query, table, bind=None, shards=None):
    ours = LOCAL.aql(query, {"t": shards or sharded(table)}, bind)
    theirs = LOCAL.aql(query, {"t": table}, bind)
    assert_same(ours.to_list(), theirs.to_list())
    assert ours.to_arrow().schema == theirs.to_arrow().schema, query
    assert ours.profile.executor == "shards"
    return ours


WRITTEN = [
    case for case in cases(test_queries.__file__, "queries.txt") if "orders" in case.values[0]
]


@pytest.mark.parametrize(("query", "expected"), WRITTEN)
def test_written_queries(query, expected):
    orders = sharded(pa.Table.from_pylist(test_queries.TABLES["orders"]))
    result = LOCAL.aql(query, test_queries.TABLES | {"orders": orders})
    assert_same(result.to_list(), json.loads(expected))


@pytest.mark.parametrize("query", test_order.EXPECTED)
def test_row_order(query):
    tables = {"t": sharded(pa.table(test_order.ROWS)), "u": test_order.KEYS}
    assert_same(LOCAL.aql(query, tables).to_list(), test_order.EXPECTED[query].tolist())


@pytest.mark.parametrize("rows", [0, 1, 7, 2000])
@pytest.mark.parametrize("seed", range(2))
def test_random_queries(seed, rows):
    table = random_table(seed, rows)
    for at in range(10):
        compare(random_query(f"shards {seed} {rows} {at}"), table)


@pytest.mark.parametrize(
    ("values", "calls"),
    [
        ([2**62] * 6 + [-5, None], "SUM AVG MAX"),
        ([2**62, 2**62, 2**62, 1, 1, 1, -(2**62), -(2**62), -(2**62)], "SUM AVG"),
        ([math.inf, -math.inf, 1.0, 2.0, 3.0, 4.0], "SUM AVG MEDIAN MIN"),
        ([math.inf, 0.0, 1.0, 2.0, 3.0, 4.0], "PRODUCT"),
        ([0.0, 1.0, -0.0, math.nan, None, 1.0], "COUNT COUNT_DISTINCT UNIQUE"),
        ([[2, None], None, [2], [], [2, None], [1]], "MIN MAX COUNT_DISTINCT UNIQUE"),
        ([None] * 4, "SUM AVG MIN MEDIAN UNIQUE VARIANCE COUNT_DISTINCT"),
    ],
)
def test_awkward_values(values, calls):
    for call in calls.split():
        query = f"FOR r IN t COLLECT AGGREGATE x = {call}(r.x) RETURN x"
        compare(query, pa.table({"x": values}))


def test_variance_far_from_zero():
    steps = np.arange(900) % 7
    tables = {"t": sharded(pa.table({"x": 1e9 + steps}))}
    (variance,) = LOCAL.aql("RETURN VARIANCE(t[*].x)", tables).to_list()
    assert variance == pytest.approx(steps.var(ddof=1), rel=1e-7)


def test_a_constant_column_has_no_correlation():
    table = pa.table({"x": [0.1] * 100, "y": np.arange(100.0)})
    query = "FOR r IN t COLLECT AGGREGATE c = CORR(r.x, r.y), v = VARIANCE(r.x) RETURN [c, v]"
    assert compare(query, table).to_list() == [[None, 0]]


def test_binds_keep_their_types():
    table = random_table(1, 60)
    bind = {
        "big": 10**30,
        "when": table["at"].drop_null()[0].as_py(),
        "words": ["a", None],
        "nested": {"span": table["span"].drop_null()[0].as_py(), "empty": {}, "none": None},
        "@table": "t",
    }
    query = """FOR r IN @@table FILTER r.at >= @when OR r.word IN @words
        RETURN { n: r.small + @big, s: r.span + @nested.span, none: @nested.none }"""
    compare(query, table, bind)


def test_all_shards_are_told_the_same_moment():
    query = "FOR r IN t RETURN DISTINCT DATE_NOW()"
    assert len(LOCAL.aql(query, {"t": sharded(pa.table({"x": range(9)}))})) == 1


def test_random_rows_are_the_same_for_each_measure():
    query = """FOR r IN t FILTER RAND() < 0.5 COLLECT k = r.x, coin = RAND() < 0.5
        AGGREGATE m = MEDIAN(r.x), n = COUNT_DISTINCT(r.x) RETURN m == k AND n == 1"""
    assert set(LOCAL.aql(query, {"t": sharded(pa.table({"x": range(200)}))}).to_list()) == {True}


def test_shards_with_different_columns_are_unified():
    first = pa.table({"x": pa.array([1, 2], pa.int8()), "w": pa.array(["b", "a"])})
    second = pa.table({"x": [0.5], "w": pa.array(["a"]).dictionary_encode(), "new": [True]})
    whole = pa.table({"x": [1, 2, 0.5], "w": ["b", "a", "a"], "new": [None, None, True]})
    compare("FOR r IN t RETURN r", whole, shards=Shards(first, second))
    with pytest.raises(wb.TableError, match="int8 in shard 0 and large_string in shard 1"):
        LOCAL.aql("FOR r IN t RETURN r.x", {"t": Shards(first, pa.table({"x": ["one"]}))})


def test_a_shard_reads_files_in_batches(tmp_path, monkeypatch):
    table = pa.table({"x": range(300)})
    shards = Shards(write_parts(table, tmp_path))
    shards.shard_schemas = lambda: [table.schema]
    monkeypatch.setattr(limits, "BATCH_BYTES", 400)
    monkeypatch.setattr(limits, "TREE_BYTES", 10)
    query = "FOR r IN t FILTER r.x > 120 COLLECT k = r.x % 3 AGGREGATE m = MEDIAN(r.x) RETURN m"
    compare(query, table, shards=shards)
    compare("FOR r IN t FILTER r.x % 2 LIMIT 40, 5 RETURN r.x", table, shards=shards)


def test_too_many_values_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MOST_GATHERED_BYTES", 1000)
    tables = {"t": sharded(pa.table({"x": range(1000)}))}
    with pytest.raises(wb.LimitError, match="are merged"):
        LOCAL.aql("FOR r IN t COLLECT AGGREGATE m = MEDIAN(r.x) RETURN m", tables)
    with pytest.raises(wb.LimitError, match="shards cannot send each other"):
        LOCAL.aql("FOR r IN t RETURN RANK() OVER (PARTITION BY r.x ORDER BY r.x)", tables)


def test_a_shard_opens_nothing_that_the_text_names(tmp_path):
    small = write_parts(pa.table({"x": [1]}), tmp_path / "small", 1)
    shards = sharded(pa.table({"x": [1, 2, 3]}))
    query = f'FOR r IN t FOR s IN "{small}" FILTER r.x == s.x RETURN s.x'
    assert LOCAL.aql(query, {"t": shards}).to_list() == [1]
    task = dataclasses.replace(Task.from_bytes(shards.sent[0]), small={})
    with pytest.raises(wb.RemoteError, match="cannot follow"):
        SERVER.run_task(task, shards.tables[0])


def test_damaged_tasks_are_refused():
    shards = sharded(pa.table({"x": [1, 2, 3]}))
    LOCAL.aql("FOR r IN t COLLECT k = r.x WITH COUNT INTO n RETURN n + @n", {"t": shards}, {"n": 1})
    whole = shards.sent[0]
    for length in random.Random(0).sample(range(len(whole)), 30):
        with pytest.raises(wb.RemoteError):
            Task.from_bytes(whole[:length])
    task = Task.from_bytes(whole)
    stale = task.binding._replace(fingerprint="")
    for change in ({"steps": (9,)}, {"steps": ()}, {"shard": -1}, {"binding": stale}):
        with pytest.raises(wb.RemoteError, match="cannot follow"):
            SERVER.run_task(dataclasses.replace(task, **change), shards.tables[0])
