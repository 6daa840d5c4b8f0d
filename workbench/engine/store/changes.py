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
    steps = [of_version(log, at, layout, columns) for at in range(start + 1, end + 1)]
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


def of_version(log: Log, version: int, layout: Layout, columns: Sequence[str]) -> RowChanges:
    """What one version changed, in the schema types of its own or a later layout."""
    commit = log.commit(version)

    def read(files: list[DataFile], written_in: int) -> tuple[pa.Table, pa.ChunkedArray]:
        if not files:
            none = pa.schema(map(layout.columns.field, columns)).empty_table()
            return none, pa.chunked_array([], pa.string())
        written = log.layout(written_in)
        is_current = layout.reads_files_of(written)
        reader, names = (layout, columns) if is_current else (written, written.columns.names)
        opened = parquet.open_files(files, reader.delta_columns.append(_CHANGE_FIELD))
        stored = parquet.read(opened, [*names, CHANGE_TYPE])
        rows = reader.decode(stored.select(names))
        rows = rows if is_current else layout.adapt(rows, written).select(columns)
        return rows, stored[CHANGE_TYPE]

    with log.errors(f"The changes in version {version} of"):
        if not commit.change_files:
            return RowChanges(read(commit.removed, version - 1)[0], read(commit.added, version)[0])
        rows, kinds = read(commit.change_files, version)
    is_removal = pc.is_in(kinds, _REMOVALS)
    return RowChanges(rows.filter(is_removal), rows.filter(pc.invert(is_removal)))
