"""The types that Delta Lake has, and lossless conversions to and from them."""

import uuid

import pyarrow as pa

from workbench.engine.schemas.conforming import null_mask
from workbench.engine.schemas.inference import is_list, item_type
from workbench.engine.tables import types
from workbench.engine.tables.storage import list_offsets

_STAND_INS = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    types.NULL: types.STRING,
}


def delta_type(type: pa.DataType) -> pa.DataType:
    """The type in Delta's files for a normalised type.

    >>> [str(delta_type(type)) for type in (pa.uint8(), pa.timestamp("ns"))]
    ['int16', 'int64']
    """
    if types.is_array(type):
        return types.array_of(delta_type(type.value_type))
    if types.is_object(type):
        return types.object_of((field.name, delta_type(field.type)) for field in type)
    if types.is_timestamp(type) and type.unit == "us":
        return types.TIMESTAMP if type.tz else type
    if types.is_timestamp(type) or types.is_duration(type) or pa.types.is_time(type):
        return types.INTEGER
    return _STAND_INS.get(type, type)


def convert(array: pa.Array, target: pa.DataType) -> pa.Array:
    """The same values in another type. Raises ArrowInvalid if one would change."""
    if array.type == target:
        return array
    if isinstance(target, pa.UuidType):
        return pa.array([text and uuid.UUID(text).bytes for text in array.to_pylist()], target)
    if isinstance(target, pa.BaseExtensionType):
        return target.wrap_array(convert(array, target.storage_type))
    if pa.types.is_null(target) or pa.types.is_null(array.type):
        return pa.nulls(len(array), target)
    if pa.types.is_dictionary(target):
        return convert(array, target.value_type).dictionary_encode().cast(target)
    if is_list(target):
        return _convert_lists(array, target)
    if types.is_object(target):
        members = dict(zip(array.type.names, array.flatten(), strict=True))
        absent = pa.nulls(len(array))
        arrays = [convert(members.get(field.name, absent), field.type) for field in target]
        return pa.StructArray.from_arrays(arrays, fields=list(target), mask=null_mask(array))
    return array.cast(target)


def _convert_lists(array: pa.Array, target: pa.DataType) -> pa.Array:
    offsets, mask = list_offsets(array), null_mask(array)
    items = convert(array.flatten(), item_type(target))
    if pa.types.is_map(target):
        return pa.MapArray.from_arrays(offsets, *items.flatten(), type=target, mask=mask)
    return pa.LargeListArray.from_arrays(offsets, items, mask=mask).cast(target)


def convert_column(column: pa.ChunkedArray, target: pa.DataType) -> pa.ChunkedArray:
    if column.type == target:
        return column
    return pa.chunked_array([convert(chunk, target) for chunk in column.chunks], target)


def convert_table(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The columns that `schema` names, in its types."""
    if not schema.names:
        return table.select([])
    columns = [convert_column(table[field.name], field.type) for field in schema]
    return pa.table(columns, names=schema.names)
