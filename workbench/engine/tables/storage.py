"""Arrow columns on their way into DuckDB or into bytes, and out again."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns.offsets import offsets_of
from workbench.engine.tables import types
from workbench.engine.tables.types import Type

_READ_AS_THEY_ARE = (pa.string(), types.STRING, pa.string_view())


def to_buffer(table: pa.Table) -> pa.Buffer:
    """The table as an Arrow stream."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def to_stored(column: pa.ChunkedArray, type: Type) -> pa.ChunkedArray:
    """A column of normalised type `type`, as DuckDB should hold it. Seldom a copy."""
    plain = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if plain in _READ_AS_THEY_ARE:
        return column
    stored = types.stored_type(type)
    if column.type == stored:
        return column
    return pa.chunked_array([_convert(chunk, type, stored) for chunk in column.chunks], stored)


def normalise_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    type = types.normalise(column.type)
    return pa.chunked_array([normalise_array(chunk, type) for chunk in column.chunks], type)


def normalise_array(array: pa.Array, type: Type) -> pa.Array:
    """An array in the normalised spelling `type` of its own type."""
    return array if array.type == type else _convert(array, type, type)


def _convert(array: pa.Array, type: Type, target: Type) -> pa.Array:
    if isinstance(array.type, pa.UuidType):
        return pa.array([id and str(id) for id in array.to_pylist()], target)
    if isinstance(array, pa.ExtensionArray):
        return _convert(array.storage, type, target)
    if isinstance(array, pa.DictionaryArray):
        return _convert(array.dictionary, type, target).take(array.indices)
    if isinstance(array, pa.RunEndEncodedArray):
        return _convert(pc.run_end_decode(array), type, target)
    if types.is_array(type):
        offsets, elements = _split_lists(array)
        elements = _convert(elements, type.value_type, target.value_type)
        return pa.LargeListArray.from_arrays(offsets, elements, mask=array.is_null())
    if types.is_object(type):
        parts = zip(array.flatten(), type, target, strict=True)
        fields = [_convert(values, field.type, stored.type) for values, field, stored in parts]
        return pa.StructArray.from_arrays(fields, fields=list(target), mask=array.is_null())
    return array.cast(type).view(target)


def _split_lists(array: pa.Array) -> tuple[pa.Array, pa.Array]:
    if isinstance(array, pa.MapArray):
        array = array.cast(pa.list_(array.values.type))
    return pa.array(list_offsets(array)), array.flatten()


def list_offsets(lists: pa.Array) -> np.ndarray:
    """Where each list starts in `lists.flatten()`, and where the last ends."""
    return offsets_of(pc.list_value_length(lists).fill_null(0).to_numpy())


def from_stored(column: pa.ChunkedArray, type: Type) -> pa.ChunkedArray:
    """A column from DuckDB with its zones, units and field names back."""
    if column.type == type:
        return column
    try:
        chunks = [_restore(chunk, type, types.INTEGER) for chunk in column.chunks]
        return pa.chunked_array(chunks, _narrowed(type, types.INTEGER))
    except pa.ArrowInvalid:  # a sum that does not fit in 64 bits
        wide = pa.decimal128(types.MOST_DECIMAL_DIGITS, 0)
        return pa.chunked_array([_restore(chunk, type, wide) for chunk in column.chunks])


def _narrowed(type: Type, wide: Type) -> Type:
    if types.is_array(type):
        return types.array_of(_narrowed(type.value_type, wide))
    if types.is_object(type):
        return types.object_of((field.name, _narrowed(field.type, wide)) for field in type)
    return wide if type == types.WIDE_INTEGER else type


def _restore(array: pa.Array, type: Type, wide: Type) -> pa.Array:
    target = _narrowed(type, wide)
    if array.type == target:
        return array
    if array.null_count == len(array):
        return pa.nulls(len(array), target)
    if types.is_array(type):
        offsets, elements = _split_lists(array)
        elements = _restore(elements, type.value_type, wide)
        return pa.LargeListArray.from_arrays(offsets, elements, mask=array.is_null())
    if types.is_object(type):
        parts = zip(array.flatten(), type, strict=True)
        fields = [_restore(values, field.type, wide) for values, field in parts]
        return pa.StructArray.from_arrays(fields, fields=list(target), mask=array.is_null())
    return array.cast(types.stored_type(target)).view(target)
