"""What goes wrong on a cluster: workers that die, bad files, interrupts and errors in queries."""

import _thread
import functools
import os
import threading
import time

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import workbench as wb
from tests.engine.remote.clusters import client, local_client, write_parts  # noqa: F401
from workbench.cli import main
from workbench.engine.remote import limits, shuffle
from workbench.engine.tables.sources import as_source

TOTAL = "FOR r IN t COLLECT AGGREGATE n = SUM(r.x) RETURN n"
NO_ROWS = pd.DataFrame({"x": pd.Series(dtype="int64")})


@pytest.fixture(scope="module")
def cluster(client):  # noqa: F811
    return wb.Workspace(client=client)


def slowly(number):
    time.sleep(0.2)
    return pd.DataFrame({"x": [number]})


def fatally(mark, number):
    """Ends the first worker that reads partition 5."""
    if number == 5 and not mark.exists():
        mark.touch()
        os._exit(1)
    return pd.DataFrame({"x": range(10 * number, 10 * number + 10)})


def wait_until_idle(cluster):
    def tasks(dask_scheduler):
        return len(dask_scheduler.tasks)

    deadline = time.monotonic() + 20
    while cluster.cluster.client.run_on_scheduler(tasks):
        assert time.monotonic() < deadline, "tasks were left on the cluster"
        time.sleep(0.05)


def test_an_error_on_a_worker_is_the_local_one(cluster, tmp_path):
    files = write_parts(pa.table({"x": [1, 2, 2**62]}), tmp_path)
    query = "FOR r IN t\n  FILTER r.x * r.x > 0\n  RETURN r.x"
    errors = []
    for workspace in (cluster, wb.Workspace()):
        with pytest.raises(wb.QueryError) as caught:
            workspace.aql(query, {"t": files})
        errors.append(caught.value)
    assert str(errors[0]) == str(errors[1])
    assert errors[0].line == 2


def test_a_damaged_file_is_named(cluster, tmp_path):
    files = write_parts(pa.table({"x": range(3000)}), tmp_path)
    with (files / "part-001.parquet").open("r+b") as file:
        file.write(b"\xff" * 200)
    with pytest.raises(wb.FileError, match=r"part-001\.parquet` is damaged"):
        cluster.aql(TOTAL, {"t": files})


def test_a_file_that_changes_is_named(cluster, tmp_path):
    files = write_parts(pa.table({"x": range(30)}), tmp_path)

    def rewrite(stage, fraction):
        if stage == "Choosing the row groups" and fraction > 0.5:
            pq.write_table(pa.table({"x": range(500)}), files / "part-000.parquet")

    with pytest.raises(wb.FileError, match=r"part-000\.parquet` changed"):
        cluster.aql(TOTAL, {"t": files}, on_progress=rewrite)


def test_a_frame_that_fails(cluster):
    broken = dd.from_map(functools.partial(divmod, 1), [0], meta=NO_ROWS)
    for workspace in (cluster, wb.Workspace()):
        with pytest.raises(wb.WorkbenchError, match="ZeroDivisionError") as raised:
            workspace.aql(TOTAL, {"t": broken})
        assert "release" not in str(raised.value)


def test_progress_time_out_and_interrupt(cluster):
    tables = {"t": dd.from_map(slowly, range(4), meta=NO_ROWS)}
    heard = []
    result = cluster.aql(TOTAL, tables, on_progress=lambda *report: heard.append(report))
    assert result.to_list() == [6]
    assert any(stage == "Reading partitions" and 0 < done < 1 for stage, done in heard)

    tables = {"t": dd.from_map(slowly, range(1000), meta=NO_ROWS)}
    with pytest.raises(wb.TimedOut):
        cluster.aql(TOTAL, tables, timeout=0.5)
    threading.Timer(1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        cluster.aql(TOTAL, tables)
    wait_until_idle(cluster)


def test_one_huge_key_is_refused(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(shuffle, "MEMORY_SHARE", 1e-6)
    files = write_parts(pa.table({"x": [1] * 3000}), tmp_path)
    with pytest.raises(wb.LimitError, match="Rows with the same key"):
        cluster.aql("FOR r IN t RETURN ROW_NUMBER() OVER (PARTITION BY r.x)", {"t": files})


def test_functions_over_partitions(cluster, tmp_path):
    table = pa.table({"key": [None, "a", "b"] * 20, "x": range(60)})
    spread = cluster.cluster.partitioned(as_source(write_parts(table, tmp_path, 10)))
    assert spread.map_reduce(["key", "x"], pa.table, pa.concat_tables)["x"] == table["x"]
    shares = spread.shuffle_map(["key", "x"], ["key"], pa.Table.to_pydict, position="at")
    assert sum(len(set(share["key"])) for share in shares) == 3
    assert all(share["x"] == sorted(share["x"]) for share in shares)
    assert spread.shuffle_map(["key"], ["key"], len, merge=sum, position="at") == 60


def test_statistics_leave_the_rows_on_the_workers(cluster, tmp_path, monkeypatch):
    files = write_parts(pa.table({"odd `name\\": [1, None, 4] * 500}), tmp_path)
    expected = wb.Workspace().statistics(files).to_list()
    monkeypatch.setattr(limits, "MOST_GATHERED_BYTES", 1000)
    assert cluster.statistics(files).to_list() == expected


def test_the_command_line(cluster, tmp_path, capsys):
    files = write_parts(pa.table({"x": range(5)}), tmp_path)
    address = cluster.cluster.client.scheduler.address
    main(["aql", "--cluster", address, "--table", f"t={files}", "--explain", TOTAL])
    assert "Planned for cluster" in capsys.readouterr().out


def test_a_wrong_client():
    with pytest.raises(wb.RemoteError, match="must be a Dask client"):
        wb.Workspace(client="tcp://127.0.0.1:8786")


def test_workers_die_and_then_the_client_closes(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TREE_BYTES", 0)
    frame = dd.from_map(functools.partial(fatally, tmp_path / "died"), range(8), meta=NO_ROWS)
    query = """FOR r IN t COLLECT odd = r.x % 2 AGGREGATE n = SUM(r.x), m = MEDIAN(r.x)
        RETURN [n, m]"""
    with local_client() as own:
        killed = []

        def kill_in_the_shuffle(stage, _):
            if stage == "Shuffling" and not killed:
                killed.append(next(iter(own.cluster.workers.values())).pid)
                os.kill(killed[0], 9)

        workspace = wb.Workspace(client=own)
        result = workspace.aql(query, {"t": frame}, on_progress=kill_in_the_shuffle, timeout=120)
    assert result.to_list() == [[1560, 39], [1600, 40]]
    assert killed
    assert (tmp_path / "died").exists()
    with pytest.raises(wb.RemoteError, match="client is closed"):
        workspace.aql(query, {"t": frame})
