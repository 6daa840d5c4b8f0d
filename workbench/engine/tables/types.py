"""The types of values. They are Arrow's, with one spelling for each kind."""

from collections.abc import Iterable

import pyarrow as pa
from pyarrow import types as is_type

type Type = pa.DataType

NULL = pa.null()
BOOL = pa.bool_()
INTEGER = pa.int64()
# Sums of integers, which never wrap. A result has them as 64-bit integers where they fit.
WIDE_INTEGER = pa.decimal256(39, 0)
FLOAT = pa.float64()
STRING = pa.large_string()
BINARY = pa.large_binary()
DATE = pa.date32()
TIME = pa.time64("us")
TIMESTAMP = pa.timestamp("us", "UTC")
NAIVE_TIMESTAMP = pa.timestamp("us")
DURATION = pa.duration("us")

MOST_DECIMAL_DIGITS = 38

_SQL_NAMES = {
    NULL: "INTEGER",
    BOOL: "BOOLEAN",
    pa.int8(): "TINYINT",
    pa.int16(): "SMALLINT",
    pa.int32(): "INTEGER",
    INTEGER: "BIGINT",
    pa.uint8(): "UTINYINT",
    pa.uint16(): "USMALLINT",
    pa.uint32(): "UINTEGER",
    pa.uint64(): "UBIGINT",
    WIDE_INTEGER: "HUGEINT",
    pa.float32(): "FLOAT",
    FLOAT: "DOUBLE",
    STRING: "VARCHAR",
    BINARY: "BLOB",
    DATE: "DATE",
    TIME: "TIME",
    pa.time64("ns"): "TIME_NS",
}


def array_of(element: Type) -> Type:
    return pa.large_list(element)


def object_of(fields: Iterable[tuple[str, Type]]) -> Type:
    return pa.struct(list(fields))


def is_array(type: Type) -> bool:
    return is_type.is_large_list(type)


def is_object(type: Type) -> bool:
    return is_type.is_struct(type)


def is_integer(type: Type) -> bool:
    return is_type.is_integer(type) or type == WIDE_INTEGER


def is_float(type: Type) -> bool:
    return is_type.is_floating(type)


def is_decimal(type: Type) -> bool:
    return is_type.is_decimal128(type)


def is_number(type: Type) -> bool:
    return is_integer(type) or is_float(type) or is_decimal(type)


def is_timestamp(type: Type) -> bool:
    return is_type.is_timestamp(type)


def is_instant(type: Type) -> bool:
    return is_timestamp(type) or type == DATE


def is_duration(type: Type) -> bool:
    return is_type.is_duration(type)


_KINDS = {
    "null": is_type.is_null,
    "bool": is_type.is_boolean,
    "number": is_number,
    "string": is_type.is_large_string,
    "timestamp": is_instant,
    "duration": is_duration,
    "array": is_array,
    "object": is_object,
    "time": is_type.is_time,
    "binary": is_type.is_large_binary,
}


def kind_of(type: Type) -> str:
    """The word for a type in queries and messages."""
    return next(kind for kind, matches in _KINDS.items() if matches(type))


def normalise(type: Type) -> Type:
    """The one spelling of an Arrow type. Raises TypeError for a type that has none.

    >>> str(normalise(pa.list_(pa.dictionary(pa.int8(), pa.string()))))
    'large_list<item: large_string>'
    """
    if isinstance(type, pa.UuidType):
        return STRING
    if isinstance(type, pa.Bool8Type):
        return BOOL
    if isinstance(type, pa.BaseExtensionType):
        return normalise(type.storage_type)
    if is_type.is_dictionary(type) or is_type.is_run_end_encoded(type):
        return normalise(type.value_type)
    if is_type.is_decimal(type):
        fits = type.precision <= MOST_DECIMAL_DIGITS and 0 <= type.scale <= type.precision
        return pa.decimal128(type.precision, type.scale) if fits else FLOAT
    if type in _SQL_NAMES:
        return type
    if is_type.is_string(type) or is_type.is_string_view(type):
        return STRING
    if is_type.is_timestamp(type):
        return pa.timestamp("ns" if type.unit == "ns" else "us", type.tz)
    if is_type.is_duration(type):
        return pa.duration("ns" if type.unit == "ns" else "us")
    if is_type.is_struct(type):
        return object_of((field.name, normalise(field.type)) for field in type)
    if is_type.is_map(type):
        entry = [("key", normalise(type.key_type)), ("value", normalise(type.item_type))]
        return array_of(object_of(entry))
    if hasattr(type, "value_type"):
        return array_of(normalise(type.value_type))
    if type in (pa.binary(), pa.binary_view()) or is_type.is_fixed_size_binary(type):
        return BINARY
    if is_type.is_time32(type):
        return TIME
    if type == pa.date64():
        return DATE
    if type == pa.float16():
        return pa.float32()
    raise TypeError(f"values of type {type} are not supported")


def stored_type(type: Type) -> Type:
    """How DuckDB holds a type.

    Instants are in UTC without a zone, durations are counts, and fields are named by position,
    because DuckDB would ignore the case of their names.
    """
    if is_timestamp(type):
        return pa.timestamp(type.unit)
    if is_duration(type):
        return INTEGER
    if is_array(type):
        return array_of(stored_type(type.value_type))
    if is_object(type):
        return object_of((f"f{at}", stored_type(field.type)) for at, field in enumerate(type))
    return type


def sql_type(type: Type) -> str:
    """DuckDB's name for the stored form of a type."""
    if is_timestamp(type):
        return "TIMESTAMP_NS" if type.unit == "ns" else "TIMESTAMP"
    if is_duration(type):
        return "BIGINT"
    if is_decimal(type):
        return f"DECIMAL({type.precision}, {type.scale})"
    if is_array(type):
        return f"{sql_type(type.value_type)}[]"
    if is_object(type):
        fields = ", ".join(f"f{at} {sql_type(field.type)}" for at, field in enumerate(type))
        return f"STRUCT({fields})" if fields else "STRUCT"
    return _SQL_NAMES[type]
