"""Small files joined into larger ones. Delta's own `optimize` would not keep the rows in order."""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from deltalake import write_deltalake
from deltalake.transaction import AddAction, RemoveAction

from workbench.engine.jobs import current_job
from workbench.engine.store import parquet
from workbench.engine.store.log import data_file
from workbench.engine.store.snapshot import Snapshot

type File = dict[str, Any]


def actions(snapshot: Snapshot, file_bytes: int) -> list[AddAction | RemoveAction]:
    """Write the joined files, and give the commit that puts them in place of their parts."""
    runs = [run for run in _runs(snapshot.files, file_bytes) if len(run) > 1]
    found: list[AddAction | RemoveAction] = []
    for done, run in enumerate(runs):
        current_job().report("Joining small files", done / len(runs))
        joined = _join(snapshot, run)
        found.append(joined)
        found += [
            RemoveAction(
                path=unquote(file["path"]),
                data_change=False,
                deletion_timestamp=time.time_ns() // 10**6,
                size=file["size_bytes"],
                partition_values=dict(joined.partition_values),
            )
            for file in run
        ]
    return found


def _runs(files: list[File], file_bytes: int) -> Iterator[list[File]]:
    """Files that follow each other in a partition, and fit in one."""
    open_runs: dict[str, tuple[list[File], int]] = {}
    for file in files:
        partition = repr(file.get("partition"))
        run, size = open_runs.get(partition, ([], 0))
        if size + file["size_bytes"] > file_bytes:
            yield run
            run, size = [], 0
        run.append(file)
        open_runs[partition] = run, size + file["size_bytes"]
    yield from (run for run, _ in open_runs.values())


def _join(snapshot: Snapshot, run: list[File]) -> AddAction:
    folder, columns = snapshot.log.folder, snapshot.layout.delta_columns
    files = [data_file(folder, file["path"], file.get("partition")) for file in run]
    rows = parquet.read(parquet.open_files(files, columns), columns.names)
    # As a table of its own, the file gets Delta's statistics and spelling of partition values.
    with tempfile.TemporaryDirectory(prefix=".joining-", dir=folder.parent) as scratch:
        write_deltalake(
            scratch,
            rows,
            partition_by=snapshot.partition_by,
            target_file_size=1 << 40,
            session_config=parquet.IN_ORDER,
        )
        (entry,) = Path(scratch, "_delta_log").glob("*.json")
        lines = map(json.loads, entry.read_bytes().splitlines())
        (added,) = (line["add"] for line in lines if "add" in line)
        path = unquote(added["path"])
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        Path(scratch, path).rename(folder / path)
    # The time of the first part gives the file that part's place in the table's order.
    written = run[0]["modification_time"]
    return AddAction(path, added["size"], added["partitionValues"], written, False, added["stats"])
