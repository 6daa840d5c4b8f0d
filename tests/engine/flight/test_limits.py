"""What uploads and queries may do, and clients that stall or go away."""

import contextlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pyarrow as pa
import pytest
from pyarrow import flight

import workbench as wb
from tests.engine.flight.plain import ENDLESS, SALES, Plain, calls_in_progress, wait_until
from workbench.engine.flight import calls, published

MEGABYTE = pa.table({"n": np.arange(125_000)})
OTHER_PROCESS = """
import sys, pyarrow as pa, pyarrow.flight as flight
address, token, work = (sys.stdin.readline().strip() for _ in range(3))
client = flight.connect(address)
options = flight.FlightCallOptions(headers=[("authorization", f"Bearer {token}")])
if work == "put":
    rows = pa.table({"n": [1, 2]})
    writer, _ = client.do_put(flight.FlightDescriptor.for_path("half"), rows.schema, options)
    writer.write_table(rows)
else:
    client.do_get(flight.Ticket(work), options)
sys.stdin.read()
"""


def refused(words):
    return pytest.raises(flight.FlightServerError, match=words)


def test_uploads_replace_published_tables_only_if_allowed(serve):
    plain = Plain(serve())
    with refused("published table"):
        plain.put("sales", MEGABYTE)
    with refused("published table"):
        plain.drop("sales")
    assert plain.is_served()

    with refused("read-only"):
        Plain(serve(uploads="none")).put("new", SALES)

    plain = Plain(serve(uploads="replace"))
    plain.put("sales", MEGABYTE)
    assert plain.get("sales") == MEGABYTE


def test_a_table_published_during_an_upload_stays(serve):
    server = serve()
    writer = Plain(server).start_put("late", MEGABYTE.schema)
    writer.write_table(MEGABYTE)
    wait_until(lambda: calls_in_progress(server))
    server.publish("late", SALES)
    with refused("published table"):
        writer.close()
    assert Plain(server).get("late") == SALES


def test_the_size_of_uploads(serve):
    plain = Plain(serve(upload_limit="1.5MB", storage_limit="2.5MB"))
    plain.put("one", MEGABYTE)
    for large in (pa.concat_tables([MEGABYTE] * 2), pa.table({"n": pa.nulls(10**9)})):
        with refused("at most 1.5 MB"):
            plain.put("one", large)
    assert plain.get("one") == MEGABYTE
    for _ in range(3):  # what is replaced or refused gives its room back
        plain.put("one", MEGABYTE)
    plain.put("two", MEGABYTE)
    with refused("Together"):
        plain.put("three", MEGABYTE)
    plain.drop("one")
    plain.put("three", MEGABYTE)


def test_the_number_of_uploads(serve, monkeypatch):
    monkeypatch.setattr(published, "MOST_UPLOADS", 2)
    plain = Plain(serve())
    for name in ("a", "b", "a"):
        plain.put(name, SALES)
    with refused("at most 2 uploads"):
        plain.put("c", SALES)


def text_with(rows, offset, content):
    """Text that turns invalid once Arrow has checked it."""
    offsets, data = np.arange(rows + 1, dtype=np.int32), np.full(rows, ord("a"), np.uint8)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    table = pa.table({"text": pa.Array.from_buffers(pa.string(), rows, buffers)})
    offsets[1], data[1] = offset, content
    return table


@pytest.mark.parametrize("rows", [3, 200_000])
@pytest.mark.parametrize(("offset", "content"), [(10**9, 97), (-5, 97), (1, 0xFF)])
def test_invalid_text_is_refused(serve, rows, offset, content):
    plain = Plain(serve())
    with refused("not valid Arrow"):
        plain.put("bad", text_with(rows, offset, content))
    assert plain.names() == ["sales"]


def test_other_invalid_uploads_are_refused(serve):
    plain = Plain(serve())
    codes = pa.DictionaryArray.from_arrays(pa.array([0, 99]), pa.array(["a"]), safe=False)
    for name, table, words in (
        ("bad", pa.table({"code": codes}), "not valid Arrow"),
        ("bad", pa.table([[1], [2]], names=["a", "a"]), "two columns named `a`"),
        ("bad", pa.table({"a": pa.array([(1, 2, 3)], pa.month_day_nano_interval())}), "`a`"),
        ("line\nbreak", SALES, "printable"),
        ("", SALES, "printable"),
    ):
        with refused(words):
            plain.put(name, table)
    assert plain.names() == ["sales"]


def test_the_time_and_the_result_of_a_query(serve):
    with pytest.raises(flight.FlightTimedOutError, match=r"0\.2 s"):
        Plain(serve(timeout=0.2)).get(ENDLESS)
    plain = Plain(serve(result_limit="1MB", timeout=10))
    with refused("limit of 1 MB"):
        plain.get("FOR i IN 1..9000000000 RETURN i")
    assert plain.is_served()


def test_the_memory_of_a_query(serve):
    plain = Plain(serve(workspace=wb.Workspace(memory_limit="64MiB")))
    with refused("more memory"):
        plain.get("FOR i IN 1..1000000000 COLLECT k = i % 2 INTO g = i RETURN g")
    assert plain.is_served()


def test_queries_take_turns_and_closing_cancels_them(serve):
    server = serve(queries=1)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(Plain(server).get, ENDLESS)
        wait_until(lambda: not server.service._turns._value)
        with pytest.raises(wb.TimedOut):
            wb.connect(server).aql("RETURN 1", timeout=0.2)
        assert Plain(server).get("sales") == SALES
        server.close()
        assert isinstance(first.exception(), pa.ArrowException)


def test_the_number_of_calls(serve, monkeypatch):
    monkeypatch.setattr(calls, "MOST_CALLS", 1)
    server = serve()
    plain = Plain(server)
    with plain.start_put("open", SALES.schema) as writer:
        writer.write_table(SALES)
        wait_until(lambda: calls_in_progress(server))
        with refused("busy"):
            plain.get("sales")
    wait_until(lambda: not calls_in_progress(server))
    assert plain.is_served()


@pytest.mark.parametrize("work", ["put", ENDLESS], ids=["upload", "query"])
def test_a_client_that_dies_leaves_nothing_behind(serve, work):
    server = serve()
    with subprocess.Popen([sys.executable, "-c", OTHER_PROCESS], stdin=subprocess.PIPE) as client:
        try:
            client.stdin.write(f"{server.address}\n{server.token}\n{work}\n".encode())
            client.stdin.flush()
            wait_until(lambda: calls_in_progress(server))
        finally:
            client.kill()
    wait_until(lambda: not calls_in_progress(server))
    assert list(server.tables) == ["sales"]
    assert server.service._storage._used == 0
    assert Plain(server).is_served()


def test_a_program_can_end_while_a_client_waits():
    program = (
        "import workbench as wb; s = wb.Workspace().serve(); print(s.address, s.token); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-uc", program], **pipes) as process:
        try:
            address, token = process.stdout.readline().split()
            with ThreadPoolExecutor() as pool:
                asking = pool.submit(wb.connect(address, token=token).aql, ENDLESS, timeout=30)
                wait_until(lambda: psutil.Process(process.pid).cpu_percent(0.5) > 20)
                process.communicate("\n", timeout=20)
                assert isinstance(asking.exception(), (wb.Cancelled, wb.RemoteError))
        finally:
            process.kill()
    assert process.returncode == 0


def test_a_client_that_gives_up_cancels_its_query(serve):
    server = serve()
    with pytest.raises(wb.TimedOut):
        wb.connect(server.address, token=server.token).aql(ENDLESS, timeout=0.2)
    wait_until(lambda: not calls_in_progress(server))


@pytest.mark.parametrize("ending", ["time-out", "close"])
def test_clients_that_stall_are_cut_off(serve, ending):
    tables = {"large": pa.concat_tables([MEGABYTE] * 200)}
    server = serve(tables, transfer_timeout=0.2 if ending == "time-out" else 600)
    plain = Plain(server)
    reader, writer = plain.open("large"), plain.start_put("half", SALES.schema)
    writer.write_table(SALES)
    wait_until(lambda: calls_in_progress(server) == 2)
    if ending == "close":
        server.close()
    wait_until(lambda: not calls_in_progress(server))
    assert list(server.tables) == ["large"]
    with pytest.raises(pa.ArrowException):
        reader.read_all()
    with contextlib.suppress(pa.ArrowException):
        writer.close()
