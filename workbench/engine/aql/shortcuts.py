"""Results that need no executor, because they only name columns that already exist."""

from collections.abc import Mapping
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.aql import plan
from workbench.engine.aql.plan import Order, SortKey
from workbench.engine.columns import threads
from workbench.engine.expressions.tree import Column, Expr
from workbench.engine.jobs import current_job
from workbench.engine.tables import spill, types
from workbench.engine.tables.source import MemoryScan
from workbench.engine.tables.storage import normalise_array


def _named(rows: plan.Scan, values: Mapping[str, Expr]) -> pa.Table | None:
    names = [rows.names.get(value) for value in values.values() if isinstance(value, Column)]
    if not values or len(names) < len(values) or None in names:
        return None
    return rows.scan.read().select(names).rename_columns(list(values))


def groups_as_they_are(
    groups: plan.Scan, order: Order, values: Mapping[str, Expr]
) -> pa.Table | None:
    return _named(groups, values) if order == groups.sorted_by[: len(order)] else None


def copy_of_table(rows: plan.Scan, order: Order, values: Mapping[str, Expr]) -> pa.Table | None:
    if not isinstance(rows.scan, MemoryScan) or order != (SortKey(rows.position),):
        return None
    table = _named(rows, values)
    if table is None or table.nbytes > current_job().memory_limit * spill.MEMORY_SHARE:
        return None
    if any(pa.types.is_nested(value.type) for value in values.values()):
        return None
    pairs = zip(table.columns, values.values(), strict=True)
    copies = [partial(_snapshot, column, value.type) for column, value in pairs]
    return pa.table(threads.run_all("Copying the rows", copies, len(table)), names=list(values))


def _snapshot(column: pa.ChunkedArray, type: types.Type) -> pa.ChunkedArray:
    """A column that no later edit can change. Text is never edited in place."""
    chunks = [normalise_array(chunk, type) for chunk in column.chunks]
    if types.is_float(type):
        chunks = [pc.if_else(pc.is_nan(chunk), None, chunk) for chunk in chunks]
    if type == types.STRING or not chunks:
        return pa.chunked_array(chunks, type)
    return pa.chunked_array([pa.concat_arrays(chunks)])
