"""Parquet files scanned by DuckDB, which skips the row groups and partitions a filter excludes."""

import glob
import itertools
import re
from collections.abc import Callable, Sequence

import pyarrow as pa

from workbench.engine.tables import types
from workbench.engine.tables.database import Session
from workbench.engine.tables.files.paths import File
from workbench.engine.tables.files.reading.columnar import ParquetReader
from workbench.engine.tables.source import Scan
from workbench.engine.tables.types import Type

# Each run of files with one schema is a branch of a UNION, which is slow to plan when long.
MOST_RUNS = 64
ROW_BITS = 40

_DUCKDB_COLUMNS = {"file_index", "file_row_number", "filename"}


class ParquetScan(Scan):
    def __init__(
        self, reader: ParquetReader, schema: pa.Schema, read: Callable[[], pa.Table]
    ) -> None:
        self._reader = reader
        self._read = read
        self.schema = schema
        self.row_count = sum(reader.row_counts)

    def read(self) -> pa.Table:
        return self._read()

    def select(self, session: Session, columns: Sequence[str], *, numbered: bool) -> str:
        return " UNION ALL ".join(
            self._select_run(session, run, columns, numbered) for run in _runs(self._reader)
        )

    def _select_run(
        self, session: Session, run: list[int], columns: Sequence[str], numbered: bool
    ) -> str:
        reader = self._reader
        stored, positions = reader.schemas[run[0]], reader.positions[run[0]]
        # DuckDB puts the partition columns after the file's own, in sorted order.
        keys = sorted(_partition_keys(reader.files[run[0]], stored))
        expressions = []
        for name in columns:
            type = self.schema.field(name).type
            value = "NULL"
            if name in positions:
                value = _as_stored(f"c{positions[name]}", stored.types[positions[name]])
            elif name in keys:
                value = f"c{len(stored) + keys.index(name)}"
            # A cast would match the fields of structs by name.
            if value == "NULL" or not pa.types.is_nested(type):
                value = f"CAST({value} AS {types.sql_type(type)})"
            expressions.append(value)
        if numbered and len(reader.files) == 1:
            expressions.append("file_row_number")
        elif numbered:
            file = f"CAST(file_index AS BIGINT) + {run[0]}"
            expressions.append(f"({file}) * {1 << ROW_BITS} + file_row_number")
        paths = session.parameter([glob.escape(str(reader.files[at].path)) for at in run])
        outputs = ", ".join(f"{value} AS a{at}" for at, value in enumerate(expressions))
        aliases = ", ".join(f"c{at}" for at in range(len(stored) + len(keys)))
        options = f"hive_partitioning = {bool(keys)}, hive_types_autocast = false"
        return f"SELECT {outputs} FROM read_parquet({paths}, {options}) AS stored({aliases})"


def _as_stored(column: str, type: Type) -> str:
    if types.is_timestamp(type) and type.tz and type.unit != "ns":
        return f"make_timestamp(epoch_us({column}))"  # six times as fast as a cast
    return column


def _runs(reader: ParquetReader) -> list[list[int]]:
    def layout(at: int) -> object:
        return reader.schemas[at], [key for key, _ in reader.files[at].partition]

    return [list(run) for _, run in itertools.groupby(range(len(reader.files)), layout)]


def _partition_keys(file: File, stored: pa.Schema) -> list[str]:
    return [key for key, _ in file.partition if key not in stored.names]


def duckdb_can_scan(reader: ParquetReader, schema: pa.Schema) -> bool:
    """Whether DuckDB would give just what Arrow does for these columns."""
    runs = _runs(reader)
    if any(ranges.keys() & schema.names for ranges in reader.ranges):
        return False
    if len(runs) > 1 and any(map(pa.types.is_nested, schema.types)):
        return False
    if len(runs) > MOST_RUNS or any(reader.options.type_of(name) for name in schema.names):
        return False
    for first, *_ in runs:
        stored, positions = reader.schemas[first], reader.positions[first]
        if not stored.names or _DUCKDB_COLUMNS & {name.lower() for name in stored.names}:
            return False
        for field in schema:
            if field.name in positions:
                own = stored.types[positions[field.name]]
                is_widened = types.normalise(own) != field.type and not pa.types.is_null(own)
                if not _is_read_alike(own) or (is_widened and not pa.types.is_integer(field.type)):
                    return False
    return all(map(_is_path_read_alike, reader.files, reader.schemas, strict=True))


def _is_read_alike(type: Type, *, nested: bool = False) -> bool:
    is_type = pa.types
    if is_type.is_dictionary(type):
        return _is_read_alike(type.value_type, nested=nested)
    if is_type.is_list(type) or is_type.is_large_list(type):
        return _is_read_alike(type.value_type, nested=True)
    if is_type.is_struct(type):
        distinct = len({field.name.lower() for field in type}) == type.num_fields
        return distinct and all(_is_read_alike(field.type, nested=True) for field in type)
    if is_type.is_timestamp(type):
        return not nested or (type.tz is None and type.unit == "us")
    if is_type.is_duration(type):
        return type.unit in ("us", "ns")
    if is_type.is_null(type):
        return not nested
    if isinstance(type, pa.BaseExtensionType) or is_type.is_nested(type):
        return False
    odd = (is_type.is_float16, is_type.is_decimal256, is_type.is_time, is_type.is_date64)
    return not any(is_odd(type) for is_odd in odd)


def _is_path_read_alike(file: File, stored: pa.Schema) -> bool:
    """DuckDB takes every `key=value` in a path for a column, and `NULL` for no value."""
    if "\\" in file.path.as_posix() or not str(file.path).isprintable():
        return False
    keys = _partition_keys(file, stored)
    if not keys:
        return True
    names = {name.lower() for name in (*keys, *stored.names)} - _DUCKDB_COLUMNS
    return (
        len(names) == len(keys) + len(stored)
        and str(file.path).count("=") == len(keys)
        and not re.search(r"(?i)=(null)?[/\\]|\?", str(file.path))
    )
