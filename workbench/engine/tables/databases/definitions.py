"""The SQL types of Arrow's, for the tables that Workbench makes."""

from collections.abc import Mapping

import pyarrow as pa

from workbench.engine.databases import quoted
from workbench.engine.tables import types

_POSTGRESQL_TYPES = {types.BOOL: "boolean", types.BINARY: "bytea", types.DATE: "date"}
_POSTGRESQL_TYPES |= {pa.uint64(): "numeric", types.NULL: ""}
# SQLite goes by parts of a type's name, and would turn exact digits or "007" into other numbers.
_SQLITE_TYPES = {"boolean": "INTEGER", "bigint": "INTEGER", "double precision": "REAL"}
_SQLITE_TYPES |= {"bytea": "BLOB", "": ""}


def postgresql_type(type: pa.DataType) -> str:
    """Nothing for a column that is only ever null."""
    type = types.normalise(type)
    if type in _POSTGRESQL_TYPES:
        return _POSTGRESQL_TYPES[type]
    if types.is_timestamp(type):
        return "timestamptz" if type.tz else "timestamp"
    kinds = {
        "bigint": types.is_integer,
        "double precision": types.is_float,
        "numeric": types.is_decimal,
        "interval": types.is_duration,
        "time": pa.types.is_time,
        "jsonb": pa.types.is_nested,
    }
    return next((name for name, matches in kinds.items() if matches(type)), "text")


def sqlite_type(postgresql_type: str) -> str:
    return _SQLITE_TYPES.get(postgresql_type, "TEXT")


def postgresql_name(table: str) -> str:
    """A table's name in SQL. A dot comes after the name of its schema."""
    return ".".join(map(quoted, table.split(".", 1)))


def column_list(columns: Mapping[str, str]) -> str:
    """What CREATE TABLE has in brackets, for these names and SQL types."""
    return ", ".join(f"{quoted(name)} {type}" for name, type in columns.items())
