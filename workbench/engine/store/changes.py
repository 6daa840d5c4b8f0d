"""The rows that went and came between two versions, from Delta's change data feed."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.store import matching, parquet
from workbench.engine.store.layout import Layout
from workbench.engine.store.log import DataFile, Log

CHANGE_TYPE = "_change_type"
_CHANGE_FIELD = pa.field(CHANGE_TYPE, pa.string())
_REMOVALS = pa.array(["delete", "update_preimage"])


class RowChanges(NamedTuple):
    """Take `removed` out of the earlier version and put `added` in, and you have the later."""

    removed: pa.Table
    added: pa.Table


def between(log: Log, start: int, end: int, columns: Sequence[str]) -> RowChanges:
    """The changes of the versions after `start`, up to `end`, in the schema types of `end`."""
    layout = log.layout(end)
    with log.errors(f"The changes from version {start} to {end} of"):
        steps = [_of_version(log, at, layout, columns) for at in range(start + 1, end + 1)]
    none = layout.columns.empty_table().select(columns)
    removed = pa.concat_tables([none, *(step.removed for step in steps)])
    added = pa.concat_tables([none, *(step.added for step in steps)])
    if len(steps) == 1 or not (len(removed) and len(added)):
        return RowChanges(removed, added)
    # A row that came and went again is in neither version.
    gone, come = matching.shared_codes(removed, added)
    return RowChanges(
        removed.filter(matching.unmatched(gone, come)), added.filter(matching.unmatched(come, gone))
    )


def _of_version(log: Log, version: int, layout: Layout, columns: Sequence[str]) -> RowChanges:
    commit = log.commit(version)

    def rows_of(files: list[DataFile], at: int, where: pc.Expression | None = None) -> pa.Table:
        written = log.layout(at) if files else layout
        is_current = layout.reads_files_of(written)
        reader = layout if is_current else written
        opened = parquet.open_files(files, reader.delta_columns.append(_CHANGE_FIELD))
        rows = reader.decode(
            parquet.read(opened, columns if is_current else written.columns.names, where)
        )
        return rows if is_current else layout.adapt(rows, written).select(columns)

    if not commit.change_files:
        return RowChanges(rows_of(commit.removed, version - 1), rows_of(commit.added, version))
    is_removal = pc.field(CHANGE_TYPE).isin(_REMOVALS)
    return RowChanges(
        rows_of(commit.change_files, version, is_removal),
        rows_of(commit.change_files, version, ~is_removal),
    )
