"""Avro's object container files.

What Avro has no word for goes in attributes that other readers pass over: `column` for a name that
is not an identifier, `arrowType` for a narrower or unsigned type, and `zone`.
"""

import itertools
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa

from workbench.engine.errors import FileError
from workbench.engine.extras import import_extra
from workbench.engine.tables import types
from workbench.engine.tables.files.names import identifier
from workbench.engine.tables.files.writing import batches
from workbench.engine.tables.source import normalise_field

CODECS = {None: "null", "zstd": "zstandard", "bz2": "bzip2"}
METADATA_PREFIX = "workbench."
BLOCK_BYTES = 1 << 18
UNSIGNED_LONG = pa.decimal128(20, 0)
PRIMITIVES = {
    "boolean": types.BOOL,
    "int": pa.int32(),
    "long": types.INTEGER,
    "float": pa.float32(),
    "double": types.FLOAT,
    "string": types.STRING,
    "bytes": types.BINARY,
}
_NAME_OF = {type: name for name, type in PRIMITIVES.items()}


def fastavro() -> Any:
    return import_extra("fastavro", extra="avro", purpose="Avro")


def write_avro(table: pa.Table, stream: IO[bytes], compression: str | None) -> None:
    fields = [normalise_field(field).with_nullable(field.nullable) for field in table.schema]
    schema = _record(fields, itertools.count())
    names = [field["name"] for field in schema["fields"]]

    def rows() -> Iterator[dict[str, Any]]:
        for part in batches.slices(table, size=BLOCK_BYTES):
            columns = list(map(_plain, batches.normalised(part)))
            yield from pa.record_batch(columns, names=names).to_pylist()

    metadata = {
        key.decode(): value.decode()
        for key, value in (table.schema.metadata or {}).items()
        if key.startswith(METADATA_PREFIX.encode())
    }
    codec = CODECS.get(compression, compression)
    fastavro().writer(stream, schema, rows(), codec, BLOCK_BYTES, metadata)


def _field_names(columns: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    for column in columns:
        taken[identifier(column, taken)] = None
    return list(taken)


def _record(fields: list[pa.Field], numbers: Iterator[int]) -> dict[str, Any]:
    record: dict[str, Any] = {
        "type": "record",
        "name": f"Record{next(numbers) or ''}",
        "fields": [],
    }
    for field, name in zip(fields, _field_names([it.name for it in fields]), strict=True):
        entry = {"name": name, "type": _type(field.type, numbers)}
        if field.nullable:
            entry |= {"type": ["null", entry["type"]], "default": None}
        if name != field.name:
            entry["column"] = field.name
        record["fields"].append(entry)
    return record


def _type(type: pa.DataType, numbers: Iterator[int]) -> Any:
    if type in _NAME_OF:
        return _NAME_OF[type]
    if types.is_object(type):
        return _record(list(type), numbers)
    if types.is_array(type):
        return {"type": "array", "items": ["null", _type(type.value_type, numbers)]}
    if types.is_decimal(type):
        size = {"precision": type.precision, "scale": type.scale}
        return {"type": "bytes", "logicalType": "decimal", **size}
    if types.is_timestamp(type):
        name = "timestamp-nanos" if type.unit == "ns" else "timestamp-micros"
        if type.tz is None:
            return {"type": "long", "logicalType": f"local-{name}"}
        return {"type": "long", "logicalType": name, "zone": type.tz}
    if type == types.DATE:
        return {"type": "int", "logicalType": "date"}
    if type == types.TIME:
        return {"type": "long", "logicalType": "time-micros"}
    if type == pa.uint64():
        return _type(UNSIGNED_LONG, numbers) | {"arrowType": str(type)}
    is_short = type == types.NULL or type.bit_width < 32
    return {"type": "int" if is_short else "long", "arrowType": str(type)}


def _plain(values: pa.Array) -> pa.Array:
    """Times as counts, which unlike Python's have nanoseconds and any year, and Avro's names."""
    type = values.type
    if types.is_object(type):
        if not type.num_fields:
            raise FileError("An object without attributes cannot be exported to Avro.")
        members = list(map(_plain, values.flatten()))
        return pa.StructArray.from_arrays(members, _field_names(type.names), mask=values.is_null())
    if types.is_array(type):
        first, last = values.offsets[0].as_py(), values.offsets[-1].as_py()
        offsets = values.offsets.to_numpy() - first
        items = _plain(values.values[first:last])
        return pa.LargeListArray.from_arrays(offsets, items, mask=values.is_null())
    if pa.types.is_temporal(type):
        return values.view(pa.int32() if type == types.DATE else types.INTEGER)
    return values.cast(UNSIGNED_LONG) if type == pa.uint64() else values
