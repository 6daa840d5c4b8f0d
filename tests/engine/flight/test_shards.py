import dataclasses
import re
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import flight

import workbench as wb
from tests.engine.flight.plain import SALES, TOTAL, Plain
from tests.support import assert_same
from workbench.engine.flight.commands import Part
from workbench.engine.flight.shards import ShardedTable

TOKEN = "one-token-for-all-shards"
QUERIES = [
    "FOR s IN sales COLLECT WITH COUNT INTO n RETURN n",
    """FOR s IN sales COLLECT shop = s.shop
       AGGREGATE n = SUM(s.units), mean = AVG(s.price), spread = STDDEV_SAMPLE(s.price),
         middle = MEDIAN(s.price), kinds = COUNT_DISTINCT(s.units), least = MIN(s.price)
       RETURN { shop, n, mean, spread, middle, kinds, least }""",
    """FOR s IN sales COLLECT CUBE(shop = s.shop, large = s.units > 5)
       AGGREGATE middle = MEDIAN(s.price) RETURN { shop, large, middle }""",
    "FOR s IN sales FILTER s.units == @units SORT s.price DESC LIMIT 3 RETURN s",
    "FOR s IN sales FILTER s.price > 0.99 RETURN s.price",
    "LET top = MAX(FOR s IN sales RETURN s.units) FOR s IN sales FILTER s.units == top RETURN s",
]


@pytest.fixture
def shards(serve):
    def start(*tables):
        servers = [serve({"sales": table}, token=TOKEN) for table in tables]
        return servers, wb.connect([server.address for server in servers], token=TOKEN)

    return start


def made_sales(rows=3_000):
    random = np.random.default_rng(0)
    return pa.table(
        {
            "shop": pa.array(random.choice(["Bern", "Oslo", "Köln", None], rows), pa.string()),
            "units": random.integers(0, 10, rows),
            "price": pa.array(random.random(rows), mask=random.random(rows) < 0.1),
        }
    )


def test_shards_give_the_answer_of_one_table(shards, tmp_path):
    sales = made_sales()
    pq.write_table(sales[1000:2900], tmp_path / "part.parquet")
    coded = sales[:1000].to_pandas().astype({"shop": "category"})
    _, remote = shards(coded, tmp_path / "part.parquet", sales[:0], sales[2900:])
    for query in QUERIES:
        result = remote.aql(query, {"units": 3})
        assert_same(result.to_list(), wb.aql(query, {"sales": sales}, {"units": 3}).to_list())
        assert result.profile.executor == "shards"
    assert remote.table("sales").to_arrow().to_pylist() == sales.to_pylist()


def test_a_join_to_a_local_table_moves_only_partial_results(serve):
    sales = made_sales()
    servers = [serve({"sales": part}) for part in (sales[:1500], sales[1500:])]
    remote = wb.connect([servers[0], wb.connect(servers[1].address, token=servers[1].token)])
    query = """FOR s IN sales FOR c IN countries FILTER s.shop == c.shop
               COLLECT country = c.country AGGREGATE n = SUM(s.units) RETURN { country, n }"""
    countries = [{"shop": "Bern", "country": "CH"}, {"shop": "Oslo", "country": "NO"}]
    result = wb.aql(query, {"sales": remote.table("sales"), "countries": countries})
    assert result.to_list() == wb.aql(query, {"sales": sales, "countries": countries}).to_list()
    assert sum(step.bytes_made or 0 for step in result.profile.steps) < sales.nbytes / 20


def test_schemas_are_unified_or_the_shards_are_named(shards):
    narrow = pa.table({"units": pa.array([1], pa.int8()), "extra": ["x"]})
    servers, remote = shards(SALES, narrow)
    assert remote.aql(TOTAL).to_list() == [15]
    assert remote.aql("FOR s IN sales RETURN s.extra").to_list() == [None] * 5 + ["x"]

    servers[1].publish("sales", [{"units": "many"}])
    with pytest.raises(wb.WorkbenchError, match=f"{servers[0].address} and .*{servers[1].address}"):
        remote.aql(TOTAL)
    servers[1].withdraw("sales")
    with pytest.raises(wb.RemoteError, match=f"{servers[1].address}.*no table named `sales`"):
        remote.aql(TOTAL)


@pytest.mark.parametrize("moment", ["before the query", "during the query"])
def test_a_shard_that_is_down_is_named(shards, moment, monkeypatch):
    servers, remote = shards(SALES, SALES, SALES)
    tables = {"sales": remote.table("sales")}
    assert wb.aql(TOTAL, tables).to_list() == [42]
    run = ShardedTable.run

    def close_and_run(table, shard, task):
        if shard == 1:
            servers[1].close()
        return run(table, shard, task)

    if moment == "before the query":
        servers[1].close()
    monkeypatch.setattr(ShardedTable, "run", close_and_run)
    for ask in (lambda: wb.aql(TOTAL, tables), lambda: remote.aql(TOTAL)):
        with pytest.raises(wb.RemoteError, match=re.escape(servers[1].address)):
            ask()


def test_a_shard_cannot_be_listed_twice(serve):
    server = serve()
    for again in (server, server.address.replace("127.0.0.1", "localhost")):
        with pytest.raises(wb.RemoteError, match="twice"):
            wb.connect([server.address, again], token=server.token)


def test_a_task_reads_only_the_published_table(shards, tmp_path, monkeypatch):
    (server,), remote = shards(SALES)
    tasks, run = [], ShardedTable.run
    monkeypatch.setattr(ShardedTable, "run", lambda *given: tasks.append(given[2]) or run(*given))
    remote.aql("FOR s IN sales RETURN s.units")
    pq.write_table(pa.table({"units": [777]}), tmp_path / "private.parquet")
    text = f"FOR s IN '{tmp_path}/private.parquet' RETURN s.units"
    task = dataclasses.replace(tasks[0], binding=tasks[0].binding._replace(text=text))
    plain = Plain(server)
    assert plain.get(Part("sales", task.to_bytes()).encode()) == plain.get(
        Part("sales", tasks[0].to_bytes()).encode()
    )
    for part in (Part("sales", task.to_bytes()[:-9]), Part(f"{tmp_path}/private.parquet", b"")):
        with pytest.raises(flight.FlightServerError, match=r"cannot follow|no table named"):
            plain.get(part.encode())
    assert plain.is_served()


def test_listing(shards):
    servers, remote = shards(SALES, pa.table({"units": [1], "till": [7]}))
    servers[0].publish("only", pa.table({"x": [1]}))
    assert remote.tables().to_list() == [
        {"name": "only", "rows": None, "columns": ["x"]},
        {"name": "sales", "rows": 6, "columns": ["shop", "units", "price", "till"]},
    ]


def test_whole_numbers_beside_decimals(shards):
    _, remote = shards(pa.table({"units": [Decimal("1.25")]}), pa.table({"units": [3]}))
    assert remote.aql(TOTAL, cache=False).to_list() == [Decimal("4.25")]


def test_values_that_fit_no_common_type_name_the_shard_but_no_file(shards, tmp_path):
    pq.write_table(pa.table({"units": [2**60 + 1]}), tmp_path / "confidential.parquet")
    servers, remote = shards(pa.table({"units": [0.5]}), tmp_path / "confidential.parquet")
    with pytest.raises(wb.RemoteError, match="`units` is int64") as raised:
        remote.aql(TOTAL)
    assert servers[1].address in str(raised.value)
    assert "confidential" not in str(raised.value)
