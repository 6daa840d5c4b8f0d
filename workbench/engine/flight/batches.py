"""Tables on their way onto the wire, and off it."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.tables import types
from workbench.engine.tables.storage import normalise_column, to_buffer

# Clients in other languages refuse a message of more than 4 MB.
BATCH_BYTES = 3_000_000
# What an array costs in memory before it has any values.
ARRAY_BYTES = 256


def for_wire(table: pa.Table) -> pa.Table:
    """The same rows, in chunks that each make a message of a good size."""
    table = without_views(table)
    if table.get_total_buffer_size() <= BATCH_BYTES:
        return table
    pieces = [piece for batch in table.to_batches() for piece in _pieces(batch, batch.nbytes)]
    return pa.Table.from_batches(pieces, table.schema)


def _pieces(batch: pa.RecordBatch, size: int) -> Iterator[pa.RecordBatch]:
    if size <= BATCH_BYTES or len(batch) < 2:
        yield batch
        return
    halves = batch[: len(batch) // 2], batch[len(batch) // 2 :]
    sizes = [half.nbytes for half in halves]
    if min(sizes) > 0.75 * size:  # mostly a dictionary, which each half would need whole
        yield batch
        return
    for half, own_size in zip(halves, sizes, strict=True):
        yield from _pieces(half, own_size)


def without_views(table: pa.Table) -> pa.Table:
    """Each slice of a view would take all of its text along, and few clients know the type."""
    for at, type in enumerate(table.schema.types):
        if _has_views(type):
            table = table.set_column(at, table.field(at).name, normalise_column(table[at]))
    return table


def wire_schema(schema: pa.Schema) -> pa.Schema:
    """The schema of what `for_wire` gives."""
    for at, field in enumerate(schema):
        if _has_views(field.type):
            schema = schema.set(at, pa.field(field.name, types.normalise(field.type)))
    return schema


def _has_views(type: pa.DataType) -> bool:
    if type.num_fields:
        return any(_has_views(type.field(at).type) for at in range(type.num_fields))
    if isinstance(type, pa.DictionaryType):
        return _has_views(type.value_type)
    return type.has_variadic_buffers


def with_nulls(table: pa.Table) -> pa.Table:
    """NaN as null, which is what it means in a DataFrame."""
    for at, type in enumerate(table.schema.types):
        if pa.types.is_floating(type) and any(map(_may_have_nan, table[at].chunks)):
            column = pc.if_else(pc.is_nan(table[at]), None, table[at])
            table = table.set_column(at, table.field(at), column)
    return table


def _may_have_nan(floats: pa.Array) -> bool:
    return floats.null_count > 0 or np.isnan(floats.to_numpy().min(initial=0))


def weight(batch: pa.RecordBatch) -> int:
    """The bytes that a batch counts for. No row is free, although nulls and runs take no room."""
    columns = batch.num_columns
    return max(batch.get_total_buffer_size(), len(batch) * max(columns, 1)) + columns * ARRAY_BYTES


def aligned(table: pa.Table) -> pa.Table:
    """A copy whose numbers start at whole words. gRPC leaves them wherever its header ends."""
    copies = [
        pa.ipc.open_stream(to_buffer(pa.table(batch))).read_next_batch()
        for batch in table.to_batches()
    ]
    return pa.Table.from_batches(copies, table.schema)


def only_rows(count: int) -> pa.Table:
    """A table with no columns."""
    return pa.table({"rows": pa.nulls(count)}).select([])
