"""A column that should hold times, whether it has timestamps, dates, text or numbers."""

import contextlib
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import FileError, TableError
from workbench.engine.tables import coding, types
from workbench.engine.tables.files.cells import dates
from workbench.engine.tables.files.cells.conventions import Context
from workbench.engine.tables.files.cells.judge import judge_dates
from workbench.engine.tables.files.options import Options

NO_ROWS = np.empty(0, np.int64)
ROWS_NAMED = 5
UNITS = {"s": 10**6, "ms": 10**3, "us": 1, "ns": 1}
CELLS_A_BATCH = 1 << 16


class Times(NamedTuple):
    """The ticks of the rows in `missing` and `unreadable` mean nothing."""

    ticks: np.ndarray
    type: pa.DataType
    missing: np.ndarray
    unreadable: np.ndarray


def name_rows(rows: np.ndarray, column: pa.ChunkedArray) -> str:
    """The first of some rows, with their text, for a message."""
    first = rows[:ROWS_NAMED].tolist()
    cells = [column[row].as_py() for row in first]
    places = [
        f"{row + 1:,} (`{cell:.40}`)" if isinstance(cell, str) and cell.strip() else f"{row + 1:,}"
        for row, cell in zip(first, cells, strict=True)
    ]
    more = f" and {len(rows) - len(first):,} more" if len(rows) > len(first) else ""
    noun = "row" if len(rows) == 1 else "rows"
    return f"{noun} {', '.join(places)}{more}, counting from 1"


def read_times(
    column: pa.ChunkedArray, name: str, *, unit: str | None, dayfirst: bool | None
) -> Times:
    column, unreadable = coding.plain(column), NO_ROWS
    if column.type == types.STRING:
        column, unreadable = _parse_text(column, name, dayfirst)
    elif types.is_number(column.type) and column.null_count < len(column):
        column = _from_numbers(column, name, unit)
    if column.type == types.DATE or column.null_count == len(column):
        column = column.cast(types.NAIVE_TIMESTAMP)
    if not types.is_timestamp(column.type):
        raise TableError(f"The column `{name}` holds {types.kind_of(column.type)}s, not times.")
    ticks = column.cast(types.INTEGER)
    if not ticks.null_count:
        return Times(ticks.to_numpy(), column.type, NO_ROWS, NO_ROWS)
    missing = np.setdiff1d(np.flatnonzero(ticks.is_null().to_numpy()), unreadable)
    return Times(ticks.fill_null(0).to_numpy(), column.type, missing, unreadable)


def _from_numbers(column: pa.ChunkedArray, name: str, unit: str | None) -> pa.ChunkedArray:
    if unit not in UNITS:
        hint = 'Say what they count since 1970 with `unit="s"`, `"ms"`, `"us"` or `"ns"`.'
        raise TableError(f"The column `{name}` holds numbers, not times.", hint=hint)
    try:
        if not types.is_integer(column.type):
            column = pc.round(pc.multiply(column.cast(types.FLOAT), UNITS[unit]))
        else:
            column = pc.multiply_checked(column.cast(types.INTEGER), UNITS[unit])
        return column.cast(types.INTEGER).cast(pa.timestamp("ns" if unit == "ns" else "us", "UTC"))
    except pa.ArrowInvalid:
        message = f"The numbers in the column `{name}` are too large to be times in `{unit}`."
        raise TableError(message) from None


def _parse_text(
    column: pa.ChunkedArray, name: str, dayfirst: bool | None
) -> tuple[pa.ChunkedArray, np.ndarray]:
    """The times, with null for those that cannot be read, and the rows of those."""
    cells = pc.utf8_trim_whitespace(column)
    cells = pc.if_else(pc.equal(cells, ""), None, cells)
    with contextlib.suppress(_NotTimes):
        return _judge(cells, name, dayfirst), NO_ROWS
    fits = _fit_commonest_spelling(cells, dayfirst)
    unreadable = np.flatnonzero(cells.is_valid().to_numpy() & ~fits)
    try:
        return _judge(pc.if_else(fits, cells, None), name, dayfirst), unreadable
    except _NotTimes:
        return pa.chunked_array([pa.nulls(len(cells))]), np.flatnonzero(cells.is_valid())


class _NotTimes(Exception):
    pass


def _judge(cells: pa.ChunkedArray, name: str, dayfirst: bool | None) -> pa.ChunkedArray:
    starts = range(0, len(cells), CELLS_A_BATCH)
    batches = [cells.slice(start, CELLS_A_BATCH).combine_chunks() for start in starts]
    cells = pa.chunked_array(batches, cells.type).cast(pa.string())
    context = Context(Options(dayfirst=dayfirst), lambda row: f"row {row + 1:,}")
    try:
        times = judge_dates(name, cells, context)
    except FileError as error:
        message = error.message.replace("the file", "the column")
        raise TableError(message, hint="Say which with `dayfirst=True` or `False`.") from None
    if not types.is_instant(times.type):
        raise _NotTimes
    return times


def _fit_commonest_spelling(cells: pa.ChunkedArray, dayfirst: bool | None) -> np.ndarray:
    """Which cells fit the reading that most of a sample fits."""
    codes, texts = coding.encode(cells, "")
    texts = texts.cast(pa.string())
    orders = (True, False) if dayfirst is None else (dayfirst,)
    readings = [reading for order in orders for reading in dates.readings(order, None)]
    sample = [texts[at : at + 1] for at in np.linspace(0, len(texts) - 1, 20, dtype=int)]
    reading = max(readings, key=lambda reading: sum(map(reading.fits, sample)))
    fits = np.zeros(len(texts), bool)
    pending = [(0, len(texts))] if any(map(reading.fits, sample)) else []
    while pending:
        start, stop = pending.pop()
        if reading.fits(texts[start:stop]):
            fits[start:stop] = True
        elif stop - start > 1:
            pending += [(start, (start + stop) // 2), ((start + stop) // 2, stop)]
    return fits[codes]
