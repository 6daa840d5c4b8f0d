import datetime
import decimal
import json
import logging
from concurrent.futures import ThreadPoolExecutor

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import flight

import workbench as wb
from tests.engine.flight.plain import SALES, TOTAL, Plain, command, path
from workbench.engine.flight import batches

KINDS = pa.table(
    {
        "code": pa.array(["a", None, "a"]).dictionary_encode(),
        "when": pa.array([0, 1, None], pa.timestamp("ns", "Europe/Oslo")),
        "day": [datetime.date(2026, 1, 2), None, datetime.date(1999, 1, 1)],
        "cost": [decimal.Decimal("1.50"), None, decimal.Decimal("-2.25")],
        "parts": [[{"n": 1}], [], None],
        "raw": [b"\xff", b"", None],
        "none": pa.nulls(3),
    },
    metadata={"owner": "sales"},
)


def test_list_schema_info_and_get(serve):
    plain = Plain(serve({"sales": SALES, "kinds": KINDS, "{odd} name": SALES[:0]}))
    assert plain.names() == ["kinds", "sales", "{odd} name"]
    for info, table in zip(
        plain.client.list_flights(options=plain.options), (KINDS, SALES, SALES[:0]), strict=True
    ):
        assert info.total_records == len(table)
        assert info.schema == plain.schema(info.descriptor) == table.schema
        assert plain.info(info.descriptor).endpoints == info.endpoints
        assert plain.get(info.endpoints[0].ticket.ticket).equals(table, check_metadata=True)
    assert plain.get("sales") == SALES
    assert plain.get({"table": "sales", "columns": ["units"], "limit": 2}) == SALES[:2].select([1])


def test_aql_as_a_ticket_or_a_command(serve):
    plain = Plain(serve())
    text = "FOR s IN @@table FILTER s.units IN @wanted RETURN { shop: s.shop }"
    bound = json.dumps({"query": text, "bind": {"@table": "sales", "wanted": [3, 4]}})
    for query, expected in ((TOTAL, {"value": [14]}), (bound, {"shop": ["Oslo", "Bern"]})):
        info, table = plain.info(command(query)), plain.get(query)
        assert table.to_pydict() == expected
        assert info.schema == plain.schema(command(query)) == table.schema
        assert info.total_records == len(table)
        assert plain.get(info.endpoints[0].ticket.ticket) == table


def test_a_described_query_runs_once_and_its_ticket_stays_good(serve):
    server = serve()
    plain = Plain(server)
    ticket = plain.info(command(TOTAL)).endpoints[0].ticket.ticket
    server.publish("sales", SALES[:1])
    assert [plain.get(ticket)[0][0].as_py() for _ in range(2)] == [14, 2]


def test_an_upload_can_be_read_queried_replaced_and_dropped(serve):
    server = serve()
    plain = Plain(server)
    plain.put("mine", KINDS)
    assert plain.get("mine").equals(KINDS, check_metadata=True)
    assert (
        plain.get("FOR r IN mine RETURN r")
        == wb.aql("FOR r IN t RETURN r", {"t": KINDS}).to_arrow()
    )
    assert server.tables["mine"].to_arrow() == KINDS
    plain.put("mine", SALES[:0])
    assert plain.get("mine") == SALES[:0]
    plain.drop("mine")
    assert plain.names() == ["sales"]


def test_the_kernels_take_an_upload(serve):
    plain = Plain(serve(workspace=wb.Workspace(executor="kernels")))
    numbers = np.arange(60_000)
    table = pa.table({"k": pa.array(numbers % 3).cast(pa.string()), "n": numbers})
    plain.put("t", pa.Table.from_batches(table.to_batches(25_000)))
    sums = plain.get("FOR r IN t COLLECT k = r.k AGGREGATE n = SUM(r.n) RETURN n")
    assert sums[0].to_pylist() == [numbers[at::3].sum() for at in range(3)]


def test_every_kind_of_source(serve, tmp_path):
    pq.write_table(SALES, tmp_path / "sales.parquet")
    store, url = wb.Store(tmp_path / "store"), f"sqlite:///{tmp_path}/shop.db"
    store.write("sales", SALES)
    result = wb.Result(SALES)
    result.export(tmp_path / "sales.csv")
    result.export(url, table="sales")
    sources = {
        "pandas": SALES.to_pandas(),
        "polars": pl.from_arrow(SALES),
        "lazy": pl.from_arrow(SALES).lazy(),
        "dask": dd.from_pandas(SALES.to_pandas(), npartitions=2),
        "records": SALES.to_pylist(),
        "reader": SALES.to_reader(),
        "result": result,
        "parquet": tmp_path / "sales.parquet",
        "csv": str(tmp_path / "sales.csv"),
        "stored": store.table("sales"),
        "database": wb.read(url, table="sales"),
    }
    plain = Plain(serve(sources))
    for name in sources:
        table = plain.get(name)
        assert table.to_pylist() == SALES.to_pylist(), name
        assert table.schema == plain.schema(path(name)), name
        assert plain.get(TOTAL.replace("sales", name))[0].to_pylist() == [14], name
    store.write("sales", SALES)
    assert len(plain.get("stored")) == 10


def test_a_frame_is_published_as_it_was(serve):
    frame = pd.DataFrame({"units": [1, 2], "shop": ["a", "b"]})
    server = serve({"sales": frame})
    frame.loc[0, ["units", "shop"]] = 9, "z"
    frame["salary"] = 1
    assert Plain(server).get("sales").to_pydict() == {"units": [1, 2], "shop": ["a", "b"]}
    server.publish("sales", frame)
    assert Plain(server).get(TOTAL)[0].to_pylist() == [11]


def test_large_tables_come_in_batches_that_any_client_takes(serve):
    rows = 400_000
    text = pa.array(np.arange(rows) * 10**12).cast(pa.string())
    skewed = pa.array(["x"] * (rows - 40) + ["y" * 300_000] * 40)
    table = pa.table({"n": np.arange(rows), "view": text.cast(pa.string_view()), "skewed": skewed})
    small_messages = [("grpc.max_receive_message_length", 4 * 2**20)]
    plain = Plain(serve({"t": table}), generic_options=small_messages)
    for ticket in ("t", "FOR r IN t RETURN r"):
        received = plain.get(ticket)
        assert received.cast(table.schema) == table
        assert max(batch.nbytes for batch in received.to_batches()) <= batches.BATCH_BYTES


def test_a_large_file_is_streamed_and_not_loaded(serve, tmp_path):
    part = pa.table({"n": np.arange(500_000)})
    with pq.ParquetWriter(tmp_path / "t.parquet", part.schema, use_dictionary=False) as writer:
        for _ in range(80):
            writer.write_table(part)
    before, most, total = pa.total_allocated_bytes(), 0, 0
    for batch, _ in Plain(serve({"t": tmp_path / "t.parquet"})).open("t"):
        most = max(most, pa.total_allocated_bytes() - before)
        total += batch["n"].to_numpy().sum()
    assert total == 80 * part["n"].to_numpy().sum()
    assert most < 80 * part.nbytes / 3


def test_one_broken_table_hides_no_other(serve, tmp_path, caplog):
    gone = tmp_path / "gone.csv"
    gone.touch()
    plain = Plain(serve({"sales": SALES, "gone": gone}))
    gone.unlink()
    with caplog.at_level(logging.ERROR):
        assert plain.names() == ["gone", "sales"]
    assert "gone.csv" in caplog.text


@pytest.mark.parametrize(
    "ticket",
    [
        b"",
        b"\xff\xfe\x00",
        b"\x80\x04\x95 not a pickle",
        b"{",
        b"{}",
        b'{"query": 7}',
        b'{"query": "RETURN 1", "bind": [1]}',
        b'{"query": "RETURN @a", "arrow": {"a": ["value", "AAAA"]}}',
        b'{"query": "RETURN \'\\ud800\'"}',
        b'{"table": "sales", "columns": "shop"}',
        b'{"table": "sales", "columns": ["nope"]}',
        b'{"table": "sales", "limit": -1}',
        b'{"table": "sales", "where": [["units", "<", "?"]]}',
        b'{"table": "sales", "colour": 1}',
        b'{"put": "sales"}',
        pytest.param(b'{"query": ' + b"[" * 200_000, id="deep"),
        pytest.param(b"RETURN " + b"(" * 5_000, id="deep query"),
        pytest.param("RETURN " + "é" * 50_000, id="long error"),
    ],
)
def test_a_malformed_ticket_is_an_error_and_no_more(serve, ticket, caplog):
    plain = Plain(serve())
    with pytest.raises(flight.FlightServerError) as raised:
        plain.get(ticket)
    assert "Traceback" not in str(raised.value)
    assert not caplog.records
    assert plain.is_served()


def test_malformed_descriptors_and_actions(serve):
    plain = Plain(serve())
    for descriptor in (path(), path("a", "b"), path("../sales"), command(b"")):
        with pytest.raises(flight.FlightServerError):
            plain.info(descriptor)
    with pytest.raises(flight.FlightServerError, match="only action"):
        list(plain.client.do_action(flight.Action("shutdown", b""), plain.options))
    assert plain.is_served()


def test_twenty_clients_at_once_get_right_answers(serve):
    numbers = np.arange(30_000)
    server = serve({"t": pa.table({"k": numbers % 20, "n": numbers})}, queries=3)
    query = "FOR r IN t FOR o IN @@own FILTER r.k == o.k COLLECT AGGREGATE n = SUM(r.n) RETURN n"

    def work(number):
        plain, own = Plain(server), f"own{number}"
        for key in (number, 19 - number):
            plain.put(own, pa.table({"k": [key]}))
            answer = plain.get({"query": query, "bind": {"@own": own}})
            assert answer[0].to_pylist() == [numbers[key::20].sum()]
            assert np.array_equal(plain.get("t")["n"], numbers)

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(work, range(20)))
    assert len(server.tables) == 21


def test_a_misspelt_name_is_not_taken_for_a_query(serve):
    with pytest.raises(flight.FlightServerError, match=r"(?s)no table named `sails`.*`sales`"):
        Plain(serve()).get("sails")
