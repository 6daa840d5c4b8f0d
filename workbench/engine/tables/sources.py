"""Whatever a user passes as a table, turned into a source."""

import contextlib
import os
import sys
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from workbench.engine.errors import TableError
from workbench.engine.tables import spill, types
from workbench.engine.tables.dask_frames import DaskSource, is_dask_frame
from workbench.engine.tables.files import read
from workbench.engine.tables.frames import PandasSource, to_arrow_column
from workbench.engine.tables.source import MemoryScan, Scan, Source


class ArrowSource(Source):
    def __init__(self, table: pa.Table, owner: object) -> None:
        self._table = table
        self._owner = owner

    @property
    def names(self) -> Sequence[str]:
        return self._table.column_names

    def scan(self, columns: Sequence[str]) -> Scan:
        return MemoryScan(self._table.select(columns), self._owner, self._table.num_rows)


class PolarsSource(Source):
    def __init__(self, frame: Any) -> None:
        self._frame = frame

    @property
    def names(self) -> Sequence[str]:
        with _polars_errors():
            return self._frame.collect_schema().names()

    def scan(self, columns: Sequence[str]) -> Scan:
        polars = sys.modules["polars"]
        # By position, because Polars reads some names as patterns.
        positions = [self.names.index(name) for name in columns] or range(len(self.names))[:1]
        with _polars_errors():
            frame = self._frame.select(polars.nth(*positions))
            if isinstance(frame, polars.LazyFrame):
                frame = frame.collect()
            for name, dtype in frame.schema.items():
                if dtype == polars.Object and name in columns:
                    message = f"The column `{name}` cannot be read: it holds Python objects."
                    raise TableError(message, hint="Give it a Polars type first.")
            # Arrow has no integers of 128 bits.
            wide = polars.Decimal(types.MOST_DECIMAL_DIGITS, 0)
            if not {polars.Int128, polars.UInt128}.isdisjoint(frame.dtypes):
                frame = frame.cast({polars.Int128: wide, polars.UInt128: wide})
            table = frame.to_arrow(compat_level=polars.CompatLevel.newest())
        return MemoryScan(table.select(columns), self._frame, table.num_rows)


@contextlib.contextmanager
def _polars_errors() -> Iterator[None]:
    try:
        yield
    except (sys.modules["polars"].exceptions.PolarsError, pa.ArrowException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise TableError(f"The Polars frame cannot be read: {reason}") from None


class RecordSource(Source):
    """A list of dicts. A key that a row lacks is null there."""

    def __init__(self, rows: Sequence[Mapping[Any, Any]]) -> None:
        for position, row in enumerate(rows):
            if not isinstance(row, Mapping):
                raise TableError(f"Row {position} of the list is {row!r:.40}, not a dict.")
        self._rows = rows
        self._keys = {str(key): key for row in rows for key in row}

    @property
    def names(self) -> Sequence[str]:
        return list(self._keys)

    def scan(self, columns: Sequence[str]) -> Scan:
        arrays = []
        for name in columns:
            values = [row.get(self._keys[name]) for row in self._rows]
            arrays.append(to_arrow_column(pd.Series(values, dtype=object), name))
        return MemoryScan(pa.table(arrays, names=columns), self, len(self._rows))


def _is_polars(value: object) -> bool:
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(value, (polars.DataFrame, polars.LazyFrame))


def is_table(value: object) -> bool:
    """Whether a value holds rows. Text does not, although it can be used as a path."""
    if isinstance(value, (list, tuple)):
        return bool(value) and isinstance(value[0], Mapping)
    return _is_polars(value) or is_dask_frame(value) or hasattr(type(value), "__arrow_c_stream__")


def as_source(value: Any) -> Source:
    match value:
        case Source():
            return value
        case pd.DataFrame():
            return PandasSource(value)
        case pd.Series():
            return PandasSource(value.to_frame("value" if value.name is None else value.name))
        case pa.Table() | pa.RecordBatch():
            return ArrowSource(pa.table(value), value)
        case str() | os.PathLike():
            return read(value)
        case list() | tuple():
            return RecordSource(value)
    if _is_polars(value):
        return PolarsSource(value)
    if is_dask_frame(value):
        return DaskSource(value)
    if is_table(value):
        table = _read_stream(value)
        return ArrowSource(table, table)
    raise TableError(
        f"A value of type {type(value).__name__} is not a table.",
        hint="Use a DataFrame, an Arrow table, a list of dicts, a result or a file's path.",
    )


_exhausted_streams: dict[int, pa.Table] = {}
_streams_lock = threading.Lock()


def _read_stream(stream: Any) -> pa.Table:
    """Read an Arrow stream. One that can be read only once is kept for as long as it lives."""
    with _streams_lock:
        if id(stream) in _exhausted_streams:
            return _exhausted_streams[id(stream)]
        try:
            reader = pa.RecordBatchReader.from_stream(stream)
            table = spill.collect(reader.schema, reader)
        except (pa.ArrowException, OSError, ValueError) as error:
            raise TableError(f"The Arrow stream cannot be read: {error}") from None
        if table.num_rows and _is_exhausted(stream):
            _exhausted_streams[id(stream)] = table
            weakref.finalize(stream, _exhausted_streams.pop, id(stream))
        return table


def _is_exhausted(stream: Any) -> bool:
    try:
        return not any(batch.num_rows for batch in pa.RecordBatchReader.from_stream(stream))
    except Exception:  # each library refuses a second reading in its own way
        return True
