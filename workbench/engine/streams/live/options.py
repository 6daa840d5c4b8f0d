"""The options of a stream, checked."""

import datetime
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from workbench.engine.errors import StreamError
from workbench.engine.streams.epl.parser import parse_duration
from workbench.engine.tables import types
from workbench.engine.tables.source import normalise_field

_TYPES = {
    None: types.NULL,
    bool: types.BOOL,
    int: types.INTEGER,
    float: types.FLOAT,
    str: types.STRING,
    datetime.datetime: types.TIMESTAMP,
    datetime.timedelta: types.DURATION,
}


def name_of(name: Any, thing: str) -> str:
    if not isinstance(name, str) or not name:
        hint = "A stream starts empty. Give it events with `push`." if thing == "stream" else ""
        raise StreamError(
            f"The name of a {thing} must be text, not a {type(name).__name__}.", hint=hint
        )
    return name


def count(value: Any, option: str, *, least: int) -> int:
    if not isinstance(value, int) or value < least:
        raise StreamError(f"`{option}` must be a whole number from {least} up, not {value!r}.")
    return value


def choice[T](value: T, option: str, choices: tuple[Any, ...]) -> T:
    if value not in choices:
        raise StreamError(f"`{option}` is {' or '.join(map(repr, choices))}, not {value!r}.")
    return value


def seconds(value: Any, option: str) -> float:
    """A number of seconds, a timedelta, or text like "5m"."""
    length = value.total_seconds() if isinstance(value, datetime.timedelta) else value
    if isinstance(value, str):
        length = (parse_duration(value) or 0) / 1e6
    if not isinstance(length, int | float) or not 0 < length < 1e9:
        raise StreamError(
            f'`{option}` must be a positive duration, like 30 or "5m", not {value!r}.'
        )
    return length


def declared(columns: Any) -> pa.Schema | None:
    """From an Arrow schema, a list of names, or a dict of names and their Python or Arrow types."""
    if columns is None:
        return None
    if isinstance(columns, pa.Schema):
        columns = dict(zip(columns.names, columns.types, strict=True))
    elif isinstance(columns, Iterable) and not isinstance(columns, Mapping | str):
        columns = dict.fromkeys(columns)
    try:
        fields = [pa.field(name, _TYPES.get(type, type)) for name, type in columns.items()]
    except AttributeError, TypeError, ValueError:
        hint = 'Give a list of names, or a dict like `{"user": str, "amount": float}`.'
        raise StreamError(f"`columns` cannot be {columns!r:.80}.", hint=hint) from None
    return pa.schema(map(normalise_field, fields))
