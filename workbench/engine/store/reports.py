"""Tables about a stored table: its history and its partitions."""

from typing import Any

import pyarrow as pa

from workbench.engine.store.log import Log
from workbench.engine.store.snapshot import Snapshot
from workbench.engine.tables import types
from workbench.engine.tables.names import free_names

_HISTORY = pa.schema(
    {
        "version": types.INTEGER,
        "timestamp": types.TIMESTAMP,
        "operation": types.STRING,
        "rows_added": types.INTEGER,
        "rows_updated": types.INTEGER,
        "rows_deleted": types.INTEGER,
    }
)


def history(log: Log, last: int) -> pa.Table:
    return pa.Table.from_pylist([_entry(log, at) for at in log.versions(last)], _HISTORY)


def _entry(log: Log, version: int) -> dict[str, Any]:
    commit = log.commit(version)
    entry = {
        "version": version,
        "timestamp": log.milliseconds(version) * 1000,
        "operation": commit.note.get("mode") or str(commit.info.get("operation", "")).lower(),
    }
    if not commit.note:
        return entry
    metrics = commit.info.get("operationMetrics", {})
    if commit.info.get("operation") == "MERGE":
        added, updated, deleted = (
            metrics[f"num_target_rows_{verb}"] for verb in ("inserted", "updated", "deleted")
        )
    elif commit.note["mode"] in ("compact", "vacuum"):
        added = updated = deleted = 0
    else:
        added, updated = metrics["num_added_rows"], 0
        deleted = Snapshot(log, version - 1).row_count if commit.removed else 0
    return entry | {"rows_added": added, "rows_updated": updated, "rows_deleted": deleted}


def partitions(snapshot: Snapshot) -> pa.Table:
    """One row a partition: its values, and its `files`, `rows` and `bytes`."""
    names, layout = snapshot.partition_by, snapshot.layout
    totals: dict[tuple[Any, ...], list[int]] = {}
    for file in snapshot.files:
        total = totals.setdefault(tuple(file["partition"][name] for name in names), [0, 0, 0])
        for at, amount in enumerate((1, file["num_records"] or 0, file["size_bytes"])):
            total[at] += amount
    order = sorted(totals, key=lambda values: [(value is None, value) for value in values])
    values = {
        name: pa.array([each[at] for each in order], layout.delta_columns.field(name).type)
        for at, name in enumerate(names)
    }
    sums = {
        name: pa.array([totals[each][at] for each in order], types.INTEGER)
        for at, name in enumerate(("files", "rows", "bytes"))
    }
    columns = [*layout.decode(pa.table(values)).columns, *sums.values()]
    return pa.table(columns, names=[*free_names(names, list(sums)), *sums])
