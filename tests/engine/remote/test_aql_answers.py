"""Queries on worker processes give the answers that they give in one process."""

import datetime
import decimal
import re

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import workbench as wb
from tests.engine.aggregates.test_against_duckdb import random_query, random_table
from tests.engine.aql import test_order
from tests.engine.aql.test_cases import CASES, load
from tests.engine.remote.clusters import client, shuffling, write_parts  # noqa: F401
from tests.support import assert_same
from workbench.engine.remote import limits

LOCAL = wb.Workspace()
RANDOM = np.random.default_rng(3)
ROWS = pa.table(
    {
        "id": range(3000),
        "shop": RANDOM.choice(["north", "south", "east"], 3000, p=[0.9, 0.095, 0.005]),
        "item": RANDOM.integers(400, size=3000),
        "price": pa.array(RANDOM.lognormal(size=3000), mask=RANDOM.random(3000) < 0.1),
    }
)


@pytest.fixture(scope="module")
def cluster(client):  # noqa: F811
    return wb.Workspace(client=client)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_parts(ROWS, tmp_path_factory.mktemp("rows"), 4)


def compare(cluster, query, source, **others):
    tables = {"t": source, **others}
    ours, theirs = (each.aql(query, tables, cache=False) for each in (cluster, LOCAL))
    assert_same(ours.to_list(), theirs.to_list())
    assert ours.to_arrow().schema == theirs.to_arrow().schema, query
    assert ours.profile.executor == "cluster"
    return repr(ours.profile)


@pytest.mark.parametrize(
    "case", [case for case in CASES if case.get("tables")], ids=lambda case: case["id"]
)
def test_case(cluster, case, tmp_path):
    tables = {name: load(rows) for name, rows in case["tables"].items()}
    for name, table in tables.items():
        tables[name] = write_parts(table, tmp_path / name) if table.num_columns else table
    if "error" in case:
        with pytest.raises(wb.WorkbenchError, match=f"(?i){re.escape(case['error'])}"):
            cluster.aql(case["query"], tables, case.get("bind"))
        return
    result = cluster.aql(case["query"], tables, case.get("bind"))
    rows = result.to_list()
    if case["id"].startswith("process-") and isinstance(case["expect"][0], dict):
        rows = [{name: row[name] for name in case["expect"][0]} for row in rows]
    assert_same(rows, case["expect"], ordered=case["ordered"])
    if any(f"IN {files.name} " in case["query"] for files in tmp_path.iterdir()):
        assert result.profile.executor == "cluster"


@pytest.mark.parametrize("query", test_order.EXPECTED)
def test_row_order(cluster, query, tmp_path):
    tables = {"t": write_parts(pa.table(test_order.ROWS), tmp_path), "u": test_order.KEYS}
    assert_same(cluster.aql(query, tables).to_list(), test_order.EXPECTED[query].tolist())


@pytest.mark.parametrize("rows", [0, 1, 300, 5000])
def test_random_queries(cluster, rows, tmp_path):
    files = write_parts(random_table(rows, rows), tmp_path)
    for at in range(8):
        compare(cluster, random_query(f"{rows} {at}"), files)


@pytest.mark.usefixtures("shuffling")
@pytest.mark.parametrize("rows", [0, 2000])
def test_random_queries_through_the_shuffle(cluster, rows, tmp_path):
    files = write_parts(random_table(rows, rows), tmp_path)
    for at in range(4):
        compare(cluster, random_query(f"shuffled {rows} {at}"), files)


@pytest.mark.usefixtures("shuffling")
def test_large_groups_are_narrowed_before_their_values_meet(cluster, folder):
    query = """FOR r IN t COLLECT ROLLUP(shop = r.shop)
        AGGREGATE m = MEDIAN(r.price), p = PERCENTILE(r.id, 99.9), n = COUNT_DISTINCT(r.item),
          low = PERCENTILE(r.price, 0, "rank")
        RETURN { shop, m, p, n, low }"""
    profile = compare(cluster, query, folder)
    assert "narrow the values" in profile
    assert "shuffle by value" in profile


@pytest.mark.usefixtures("shuffling")
def test_small_groups_are_not_narrowed(cluster, folder):
    query = "FOR r IN t COLLECT pair = FLOOR(r.id / 2) AGGREGATE m = MEDIAN(r.price) RETURN m"
    profile = compare(cluster, query, folder)
    assert "shuffle and finish" in profile
    assert "outline the values" not in profile


@pytest.mark.parametrize(
    "query",
    [
        "FOR r IN t FILTER r.price > 1 SORT r.price DESC LIMIT 2, 5 RETURN r",
        "FOR r IN t SORT r.price RETURN DISTINCT r.shop",
        "FOR r IN t FILTER r.price > 9 * AVG(FOR s IN t RETURN s.price) RETURN r.id",
        "FOR r IN t LET share = r.price / SUM(r.price) OVER () FILTER r.id < 5 RETURN share",
        "RETURN FIRST(FOR r IN t FILTER r.id > 2000 SORT r.price DESC RETURN r.id)",
        "FOR s IN u FOR r IN t FILTER r.shop == s.shop COLLECT a = s.area WITH COUNT INTO n"
        " RETURN { a, n }",
        "FOR r IN t FILTER r.id % 999 == 0 RETURN (FOR s IN u FILTER s.shop == r.shop RETURN s)",
        "FOR s IN u FOR r IN (FOR r IN t FILTER r.id == s.area RETURN r) RETURN [s.area, r.item]",
        "FOR r IN t COLLECT item = r.item INTO g = r.id SORT LENGTH(g) DESC LIMIT 3 RETURN g",
        "FOR r IN t COLLECT GROUPING SETS ((s = r.shop), (s), ()) WITH COUNT INTO n RETURN {s, n}",
        "FOR r IN t LET n = ROW_NUMBER() OVER (PARTITION BY r.item ORDER BY r.price)"
        " LET top = MAX(r.price) OVER (PARTITION BY r.item) FILTER n == 14 RETURN [r.id, top]",
        "FOR r IN t FOR g IN (FOR s IN t COLLECT shop = s.shop AGGREGATE top = MAX(s.price)"
        " RETURN { shop, top }) FILTER r.price == g.top RETURN r.id",
    ],
)
def test_the_rows_stay_on_the_workers(cluster, folder, query):
    areas = [{"shop": "south", "area": 7}, {"shop": "north", "area": 2}]
    assert "to finish here" not in compare(cluster, query, folder, u=areas)


def test_what_cannot_be_distributed_says_why(cluster, folder, monkeypatch):
    query = "FOR r IN t RETURN LAG(r.id) OVER (ORDER BY r.price)"
    reason = "a window without PARTITION BY"
    assert reason in compare(cluster, query, folder)
    assert reason in repr(cluster.explain(query, {"t": folder}))
    monkeypatch.setattr(limits, "MOST_GATHERED_BYTES", 1000)
    for refused, why in {
        query: reason,
        "FOR a IN t FOR b IN t FILTER a.id == b.item RETURN 1": "one side is small",
        "FOR n IN 1..2 RETURN LENGTH(FOR r IN t FILTER r.item == n RETURN 1)": "for each row",
        "RETURN (FOR r IN t RETURN r.id)": "a value from every row",
        'FOR v IN OUTBOUND 1 t OPTIONS { from: "id", to: "item" } RETURN v': "whole table",
    }.items():
        with pytest.raises(wb.LimitError, match=f"cannot be distributed, because .*{why}"):
            cluster.aql(refused, {"t": folder}, cache=False)


def test_a_huge_result_is_refused(cluster, folder, monkeypatch):
    monkeypatch.setattr(limits, "result_bytes", lambda: 1000)
    with pytest.raises(wb.LimitError, match="The result would bring"):
        cluster.aql("FOR r IN t RETURN r", {"t": folder}, cache=False)


def test_only_the_needed_partitions_are_read(cluster, folder, tmp_path):
    assert "(1 partition)" in compare(cluster, "FOR r IN t LIMIT 3 RETURN r", folder)
    assert "(1 partition)" in compare(cluster, "FOR r IN t FILTER r.id > 2990 RETURN r", folder)
    pq.write_to_dataset(ROWS, tmp_path, ["shop"])
    query = 'FOR r IN t FILTER r.shop == "south" COLLECT s = r.shop WITH COUNT INTO n RETURN [s]'
    assert "(1 partition)" in compare(cluster, query, tmp_path / "**" / "*.parquet")
    assert "in 1 partition" in repr(cluster.explain(query, {"t": tmp_path}))
    compare(
        cluster, 'FOR r IN t FILTER r.shop == "west" COLLECT WITH COUNT INTO n RETURN n', tmp_path
    )


def test_many_partitions_are_read_several_to_a_task(cluster, tmp_path, monkeypatch):
    pq.write_table(ROWS, tmp_path / "rows.parquet", row_group_size=50)
    monkeypatch.setattr(limits, "PARTITION_BYTES", 1)
    assert "(10 partitions)" in compare(cluster, "FOR r IN t RETURN DISTINCT r.item", tmp_path)


def test_many_folders_in_one_batch(cluster, tmp_path):
    names = pa.array([f"n{at % 900}" for at in range(3000)])
    pq.write_to_dataset(ROWS.select(["id"]).append_column("name", names), tmp_path, ["name"])
    compare(
        cluster, "FOR r IN t COLLECT k = r.name AGGREGATE n = SUM(r.id) RETURN {k, n}", tmp_path
    )


def test_files_with_different_schemas(cluster, tmp_path):
    words = pa.array(["b", "a"]).dictionary_encode()
    pq.write_table(pa.table({"n": pa.array([1, 2], pa.int8()), "w": words}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"w": ["c", "b"], "a.b": [{"x": 1}, None]}), tmp_path / "2.parquet")
    indexed = pd.DataFrame({"n": [2**40, 7]}, pd.RangeIndex(5, 9, 2, name="row"))
    indexed.to_parquet(tmp_path / "3.parquet", row_group_size=1)
    compare(cluster, "FOR r IN t RETURN r", tmp_path)
    compare(cluster, "FOR r IN t COLLECT w = r.w AGGREGATE n = SUM(r.n) RETURN { w, n }", tmp_path)
    pq.write_table(pa.table({"n": ["one"]}), tmp_path / "4.parquet")
    with pytest.raises(wb.FileError, match=r"string in .*4\.parquet"):
        cluster.aql("FOR r IN t RETURN r.n", {"t": tmp_path})


def test_stored_tables(cluster, tmp_path):
    rows = ROWS[:300].append_column("small", pa.array(np.arange(300) % 256, pa.uint8()))
    rows = rows.append_column("at", pa.array(np.arange(300), pa.timestamp("ns", "Europe/Berlin")))
    store = wb.Store(tmp_path)
    store.write("sales", rows[:100], partition_by="shop")
    store.write("sales", rows[100:])
    table = store.table("sales")
    compare(cluster, "FOR r IN t RETURN r", table)
    compare(cluster, 'FOR r IN t FILTER r.shop > "p" AND r.small < 90 RETURN r.at', table)
    compare(cluster, "FOR r IN t COLLECT WITH COUNT INTO n RETURN n", table.as_of(0))


def test_dask_frames(cluster):
    frame = ROWS.to_pandas().set_index("id")
    frame["kind"] = frame.shop.astype("category")
    frame["day"] = [None] * 1500 + [datetime.date(2026, 1, 1)] * 1500
    frame["money"] = [decimal.Decimal("1.5")] * 1500 + [decimal.Decimal("100.25")] * 1500
    with dask.config.set({"dataframe.convert-string": False}):
        spread = dd.from_pandas(frame, npartitions=3)
    for query in (
        "FOR r IN t FILTER r.id % 500 == 0 RETURN r",
        "FOR r IN t COLLECT WITH COUNT INTO n RETURN n",
        "FOR r IN t COLLECT k = r.kind, d = r.day AGGREGATE m = SUM(r.money) RETURN { k, d, m }",
    ):
        compare(cluster, query, spread)
        expected = LOCAL.aql(query, {"t": frame}).to_list()
        assert_same(LOCAL.aql(query, {"t": spread}).to_list(), expected)


def test_tables_in_memory_stay_here(cluster):
    result = cluster.aql("FOR r IN t COLLECT WITH COUNT INTO n RETURN n", {"t": ROWS})
    assert result.to_list() == [3000]
    assert result.profile.executor != "cluster"
