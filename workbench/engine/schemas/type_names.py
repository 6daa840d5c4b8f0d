"""The IDL's primitive types, their Arrow types, and the values of their defaults."""

import functools
import re
from decimal import Decimal
from typing import Any

import pyarrow as pa

from workbench.engine.tables import types

LIST = "List:"
NULL = "Null"
LARGEST_FLOAT_DEFAULT = 1e20

DATAMINE_TYPES = {
    "Boolean": types.BOOL,
    "Byte": pa.int8(),
    "Short": pa.int16(),
    "Integer": pa.int32(),
    "Long": types.INTEGER,
    "Float": pa.float32(),
    "Double": types.FLOAT,
    "String": types.STRING,
    "Binary": types.BINARY,
}
PLAIN_TYPES = DATAMINE_TYPES | {
    "UnsignedByte": pa.uint8(),
    "UnsignedShort": pa.uint16(),
    "UnsignedInteger": pa.uint32(),
    "UnsignedLong": pa.uint64(),
    "Date": types.DATE,
    "Time": types.TIME,
    "Time(ns)": pa.time64("ns"),
    "Duration": types.DURATION,
    "Duration(ns)": pa.duration("ns"),
    "Timestamp": types.NAIVE_TIMESTAMP,
    "Timestamp(ns)": pa.timestamp("ns"),
    NULL: types.NULL,
}
_NAME_OF = {type: name for name, type in PLAIN_TYPES.items()}
_ZONED = re.compile(r"Timestamp\((us|ns), ?([\w+:/-]{1,64})\)", re.ASCII)
_DECIMAL = re.compile(r"Decimal\(([0-9]{1,2}), ?([0-9]{1,2})\)")
_WHOLE = re.compile(r"[+-]?[0-9]{1,40}")
# Java lets a float end in `f` or `d`.
_REAL = re.compile(r"([+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,4})?)[fFdD]?")


def split_lists(name: str) -> tuple[int, str]:
    """How many lists are around a type, and that type.

    >>> split_lists("List:List:Long")
    (2, 'Long')
    """
    depth = 0
    while name.startswith(LIST, depth * len(LIST)):
        depth += 1
    return depth, name[depth * len(LIST) :]


@functools.lru_cache(maxsize=1024)
def primitive(name: str) -> pa.DataType | None:
    """The Arrow type of a primitive, or None if there is no primitive of this name."""
    if match := _DECIMAL.fullmatch(name):
        digits, scale = map(int, match.groups())
        fits = 1 <= digits <= types.MOST_DECIMAL_DIGITS and scale <= digits
        return pa.decimal128(digits, scale) if fits else None
    if match := _ZONED.fullmatch(name):
        zoned = pa.timestamp(*match.groups())
        try:
            pa.scalar(0, zoned).as_py()
        except ValueError, KeyError, OSError:  # no such zone
            return None
        return zoned
    return PLAIN_TYPES.get(name)


def name_of(type: pa.DataType) -> str:
    """The IDL's name for a normalised Arrow type that holds no other."""
    if types.is_decimal(type):
        return f"Decimal({type.precision}, {type.scale})"
    if types.is_timestamp(type) and type.tz:
        return f"Timestamp({type.unit}, {type.tz})"
    return _NAME_OF[type]


def parse_default(text: str, type: pa.DataType) -> pa.Scalar:
    """A default's value. Raises ValueError if it does not parse or does not fit.

    >>> parse_default("-1", pa.int8()).as_py(), parse_default("TRUE", pa.bool_()).as_py()
    (-1, True)
    """
    try:
        return pa.scalar(_parse(text, type)).cast(type)
    except (pa.ArrowException, ArithmeticError) as error:
        raise ValueError(str(error)) from None


def _parse(text: str, type: pa.DataType) -> Any:
    if type == types.STRING:
        return text
    if type == types.BOOL:
        return text.lower() == "true"
    text = text.strip()
    if types.is_integer(type) or types.is_duration(type):
        if not _WHOLE.fullmatch(text):
            raise ValueError(text)
        return pa.scalar(int(text), type)
    if types.is_number(type):
        match = _REAL.fullmatch(text)
        if match is None or (types.is_float(type) and abs(float(match[1])) > LARGEST_FLOAT_DEFAULT):
            raise ValueError(text)
        return float(match[1]) if types.is_float(type) else pa.scalar(Decimal(match[1]), type)
    if pa.types.is_time(type):
        return pa.scalar(f"1970-01-01T{text}").cast(pa.timestamp(type.unit))
    return text
