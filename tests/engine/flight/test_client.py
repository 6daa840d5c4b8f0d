import datetime
import decimal
import random
import socket

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import workbench as wb
from tests.engine.flight.plain import SALES, TOTAL, Plain, command
from workbench.engine.flight.commands import Put


@pytest.fixture(params=["grpc", "in process"])
def connect(request, serve):
    def start(*arguments, **options):
        server = serve(*arguments, **options)
        if request.param == "grpc":
            return wb.connect(server.address, token=server.token)
        return wb.connect(server)

    return start


def fetches_of(remote):
    """Notes each table that comes from the server."""
    fetched, fetch = [], remote.transport.fetch

    def noting(command):
        table, bare = fetch(command)
        fetched.append(table)
        return table, bare

    remote.transport.fetch = noting
    return fetched


def test_tables_queries_and_uploads(connect):
    with connect() as remote:
        listed = {"name": "sales", "rows": 5, "columns": ["shop", "units", "price"]}
        assert remote.tables().to_list() == [listed]
        assert remote.table("sales").to_arrow() == SALES
        assert remote.aql(TOTAL).to_list() == [14]
        assert remote.aql("RETURN { value: 1 }").to_list() == [{"value": 1}]
        assert remote.aql("FOR s IN sales FILTER false RETURN s").names == SALES.column_names

        frame = pd.DataFrame({"shop": ["Bern", "Oslo"], "rent": [1.5, np.nan]})
        shops = remote.put("shops", frame)
        frame.loc[0, "rent"] = 9
        assert shops.to_arrow()["rent"].to_pylist() == [1.5, None]
        joined = "FOR s IN sales FOR r IN shops FILTER s.shop == r.shop RETURN s.units * r.rent"
        assert remote.aql(joined).to_list() == [3.0, None, 6.0]
        remote.drop("shops")
        with pytest.raises(wb.RemoteError, match="no table named `shops`"):
            remote.table("shops")
        with pytest.raises(wb.RemoteError, match="published table"):
            remote.put("sales", pa.table({"n": np.arange(10**6)}))


def test_errors_are_those_of_a_local_query(connect):
    remote = connect()
    for query in ("FOR s IN sales\nRETURN s.unit", "FOR s IN sails RETURN s", "FOR s RETURN"):
        with pytest.raises(wb.QueryError) as local:
            wb.Workspace().aql(query, {"sales": SALES})
        with pytest.raises(wb.QueryError) as raised:
            remote.aql(query)
        assert str(raised.value) == str(local.value)
    with pytest.raises(wb.LimitError):
        connect(upload_limit=10).put("t", SALES)


def test_bound_values_mean_what_they_do_locally(connect):
    remote = connect()
    for value in (
        None,
        2**70,
        float("inf"),
        "é",
        [1, None],
        {"a": [1.5]},
        {"day": datetime.date(2026, 1, 2), "n": 1},
        (datetime.date(2026, 1, 2), None),
        pd.Timestamp("2026-01-02 03:04:05.000000006", tz="Europe/Oslo"),
        datetime.timedelta(hours=2),
        decimal.Decimal("1.25"),
        b"\xff",
        np.int64(3),
        np.float64("nan"),
        np.arange(4).reshape(2, 2),
        range(3),
        {7},
        pd.Series(["a", None]),
        pa.array([1, 2]),
    ):
        expected = wb.aql("RETURN @v", bind={"v": value}).to_list()
        assert remote.aql("RETURN @v", {"v": value}).to_list() == expected, value
    for rows in (SALES, SALES.to_pandas(), SALES.to_pylist(), wb.Result(SALES)):
        assert remote.aql(TOTAL.replace("sales", "@rows"), {"rows": rows}).to_list() == [14]


def test_only_the_needed_columns_and_rows_travel(connect):
    remote = connect()
    tables, fetched = {"sales": remote.table("sales")}, fetches_of(remote)
    assert wb.aql("FOR s IN sales FILTER s.units > 3 RETURN s.shop", tables).to_list() == [
        "Bern",
        None,
    ]
    assert wb.aql("FOR s IN sales LIMIT 1 RETURN s.price", tables).to_list() == [1.5]
    assert wb.aql("FOR s IN sales COLLECT WITH COUNT INTO n RETURN n", tables).to_list() == [5]
    shapes = [(table.column_names, len(table)) for table in fetched]
    assert shapes == [(["shop", "units"], 2), (["price"], 1), ([], 5)]


@pytest.mark.parametrize("kept_as", ["memory", "parquet", "store"])
def test_filters_on_the_server_change_no_answer(serve, kept_as, tmp_path):
    chance = random.Random(0)
    day = datetime.datetime(2026, 1, 1, tzinfo=datetime.UTC)
    choices = {
        "whole": ([-3, 0, 7, 100], pa.int8()),
        "real": ([-0.0, 0.0, 1.5, float("nan"), float("inf")], pa.float32()),
        "text": (["", "a", "Z", "é", "😀"], pa.dictionary(pa.int32(), pa.string())),
        "flag": ([True, False], pa.bool_()),
        "cost": ([decimal.Decimal("1.50"), decimal.Decimal("-2.00")], pa.decimal128(5, 2)),
        "when": ([day, day.replace(hour=5)], pa.timestamp("ms", "Europe/Oslo")),
        "day": ([day.date(), day.date().replace(month=5)], pa.date32()),
    }
    columns = {
        name: pa.array(chance.choices([*values, None], k=60), type)
        for name, (values, type) in choices.items()
    }
    table = published = pa.table({"row": range(60), **columns})
    if kept_as == "parquet":
        pq.write_table(table, published := tmp_path / "t.parquet", row_group_size=7)
    elif kept_as == "store":
        wb.Store(tmp_path).write("t", table)
        published = wb.Store(tmp_path).table("t")
    server = serve({"t": published})
    remote = wb.connect(server.address, token=server.token).table("t")
    for _ in range(40):
        tests, bind = [], {}
        for at, name in enumerate(chance.sample(list(choices), chance.choice([1, 1, 2]))):
            operator = chance.choice(["<", "<=", ">", ">=", "==", "!=", "IN", "NOT IN"])
            values = chance.choices([*choices[name][0], None], k=2)
            bind[f"v{at}"] = values if "IN" in operator else values[0]
            tests.append(f"r.{name} {operator} @v{at}")
        query = f"FOR r IN t FILTER {' AND '.join(tests)} RETURN r.row"
        expected = wb.aql(query, {"t": table}, bind).to_list()
        assert wb.aql(query, {"t": remote}, bind).to_list() == expected, (query, bind)


def test_in_process_nothing_is_copied(serve):
    table = pa.table({"n": np.arange(10**6), "text": pa.repeat("x", 10**6)})
    remote = wb.connect(serve({"t": table}))

    def addresses(rows):
        return [column.chunk(0).buffers()[-1].address for column in rows.columns]

    assert addresses(remote.table("t").to_arrow()) == addresses(table)
    assert addresses(remote.table("t").scan(["n", "text"]).read()) == addresses(table)
    assert addresses(remote.put("again", table).scan(["n", "text"]).read()) == addresses(table)


def test_an_upload_that_stops_short_is_not_kept(serve):
    plain = Plain(serve())
    writer, _ = plain.client.do_put(command(Put("t", 10).encode()), SALES.schema, plain.options)
    writer.write_table(SALES)
    with pytest.raises(pa.ArrowException, match="after 5 of 10 rows"):
        writer.close()
    assert plain.names() == ["sales"]


def test_a_failure_after_the_first_rows_is_not_a_shorter_table(serve, tmp_path):
    for number in range(8):
        pq.write_table(pa.table({"n": np.arange(5_000)}), last := tmp_path / f"{number}.parquet")
    last.write_bytes(b"PAR1" + bytes(2_000) + last.read_bytes()[2_004:])
    server = serve({"t": tmp_path})
    reader = Plain(server).open("t")
    assert len(reader.read_chunk().data) > 0
    with pytest.raises(pa.ArrowException, match="cannot read a table") as raised:
        reader.read_all()
    assert tmp_path.name not in str(raised.value)
    for remote in (wb.connect(server), wb.connect(server.address, token=server.token)):
        with pytest.raises(wb.RemoteError, match="cannot read a table"):
            remote.table("t").to_arrow()


def test_a_table_that_changes_its_types_under_a_query(serve):
    server = serve()
    scan = wb.connect(server).table("sales").scan(["units"])
    server.publish("sales", [{"units": "many"}])
    with pytest.raises(wb.RemoteError, match="changed while"):
        scan.read()


def test_a_server_that_is_down_or_silent_is_named(serve):
    server = serve()
    remotes = [wb.connect(server), wb.connect(server.address, token=server.token)]
    tables = [remote.table("sales") for remote in remotes]
    server.close()
    for table in tables:
        with pytest.raises(wb.RemoteError, match=server.address):
            wb.aql(TOTAL, {"sales": table})
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"grpc://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(wb.RemoteError, match=f"{address} cannot be reached"):
            wb.connect(address, token=server.token, patience=0.1).aql(TOTAL)
