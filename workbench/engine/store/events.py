"""A table's changes as events: one for each row that a version added, modified or deleted."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.store import changes, comparing
from workbench.engine.store.diff import kind_names
from workbench.engine.store.log import Log
from workbench.engine.tables import types
from workbench.engine.tables.names import free_names


def of_version(log: Log, version: int, *, schema_of: int) -> pa.Table:
    """`timestamp`, `version`, `change`, the row, and the earlier values as `x_before`.

    The columns are those of version `schema_of`. A DELETED row has the values that it had.
    Without a key that tells rows apart, an update is a DELETED and an ADDED.
    """
    layout = log.layout(schema_of)
    names = layout.columns.names
    removed, added = changes.of_version(log, version, layout, names)
    key = log.commit(version).note.get("key")
    if key and log.is_unique(version, key) and log.is_unique(version - 1, key):
        renamed = layout.renamed_from(log.layout(version))
        kinds, rows, earlier = _paired(removed, added, [renamed[name] for name in key])
    else:
        kinds, rows, earlier = _unpaired(removed, added)
    return _events(version, log.milliseconds(version), kinds, rows, earlier)


def none(log: Log, schema_of: int) -> pa.Table:
    empty = log.layout(schema_of).columns.empty_table()
    return _events(0, 0, *_unpaired(empty, empty))


def _events(
    version: int, milliseconds: int, kinds: np.ndarray, rows: pa.Table, earlier: pa.Table
) -> pa.Table:
    own = {
        "timestamp": pa.repeat(pa.scalar(milliseconds * 1000, types.TIMESTAMP), len(rows)),
        "version": pa.repeat(version, len(rows)),
        "change": kind_names(kinds),
    }
    earlier_names = [f"{name}_before" for name in rows.column_names]
    row_names = free_names(rows.column_names, [*own, *earlier_names])
    columns = [*own.values(), *rows.columns, *earlier.columns]
    return pa.table(columns, names=[*own, *row_names, *earlier_names])


def _unpaired(removed: pa.Table, added: pa.Table) -> tuple[np.ndarray, pa.Table, pa.Table]:
    kinds = np.repeat([comparing.DELETED, comparing.ADDED], [len(removed), len(added)])
    nulls = pa.table({field.name: pa.nulls(len(added), field.type) for field in added.schema})
    return kinds, pa.concat_tables([removed, added]), pa.concat_tables([removed, nulls])


def _paired(
    removed: pa.Table, added: pa.Table, key: list[str]
) -> tuple[np.ndarray, pa.Table, pa.Table]:
    found = comparing.compare(removed, added, key)
    is_deleted = pa.array(found.kinds == comparing.DELETED)
    is_added = pa.array(found.kinds == comparing.ADDED)
    rows, earlier = {}, {}
    for name in added.column_names:
        if name in key:
            rows[name] = found.keys[name]
            earlier[name] = pc.if_else(is_added, None, found.keys[name])
        else:
            rows[name] = pc.if_else(is_deleted, found.before[name], found.after[name])
            earlier[name] = found.before[name]
    return found.kinds, pa.table(rows), pa.table(earlier)
