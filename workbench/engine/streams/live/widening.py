"""The types of fields, which widen as events are seen: from null, and from integer to float."""

import pyarrow as pa

from workbench.engine.expressions.conversions import common_type
from workbench.engine.tables import types
from workbench.engine.tables.storage import normalise_array


def widen(known: types.Type, new: types.Type) -> types.Type:
    """Raises TypeError with the two kinds that clash."""
    type = common_type(known, new)
    return pa.decimal128(types.MOST_DECIMAL_DIGITS, 0) if type == types.WIDE_INTEGER else type


def as_type(array: pa.Array, type: types.Type) -> pa.Array:
    """An array in a type that is as wide as its own, or wider."""
    if array.type == type:
        return array
    if array.null_count == len(array):
        return pa.nulls(len(array), type)
    return normalise_array(array, types.normalise(array.type)).cast(type, safe=False)


def conform(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """A batch with these columns. Those that it lacks are null."""
    if batch.schema == schema:
        return batch
    names = set(batch.schema.names)
    columns = [
        as_type(
            batch.column(field.name) if field.name in names else pa.nulls(len(batch)), field.type
        )
        for field in schema
    ]
    return pa.RecordBatch.from_arrays(columns, schema=schema)
