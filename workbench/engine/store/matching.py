"""Which rows are equal, for columns of any normalised type. Null equals null, and NaN is null."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.jobs import current_job
from workbench.engine.tables import types
from workbench.engine.tables.storage import list_offsets

# Codes may leave gaps while they index an array of at most this many entries a row.
MOST_CODES_PER_ROW = 4


class Codes(NamedTuple):
    """A number below `size` for each row, which is the same exactly for equal rows."""

    numbers: np.ndarray
    size: int


def row_codes(columns: Sequence[pa.ChunkedArray], *, keep_nan: bool = False) -> Codes:
    """With `keep_nan`, NaN is a value of its own, as it is to Delta.

    >>> row_codes([pa.chunked_array([[[1], None, [], [1]]], pa.large_list(pa.int8()))])[0].tolist()
    [0, 1, 2, 0]
    """
    numbers, count = _column_codes(columns[0], keep_nan)
    for column in columns[1:]:
        more = _column_codes(column, keep_nan)
        numbers, count = _column_codes(pa.chunked_array([numbers * more.size + more.numbers]))
    return Codes(numbers, count)


def shared_codes(first: pa.Table, second: pa.Table) -> tuple[Codes, Codes]:
    """Codes for the rows of two tables with the same columns."""
    numbers, count = row_codes(pa.concat_tables([first, second]).columns)
    return Codes(numbers[: len(first)], count), Codes(numbers[len(first) :], count)


def _column_codes(column: pa.ChunkedArray, keep_nan: bool = False) -> Codes:
    current_job().check()
    type = column.type
    if column.null_count == len(column):
        return Codes(np.zeros(len(column), np.int64), 1)
    if types.is_object(type):
        return row_codes([column.is_null(), *column.flatten()], keep_nan=keep_nan)
    if types.is_array(type):
        column = _lists_as_bytes(column.combine_chunks(), keep_nan)
    elif types.is_float(type):
        column = pc.add(column, 0.0)  # which turns -0.0 into 0.0
        if keep_nan:
            column = pa.chunked_array([chunk.view(types.INTEGER) for chunk in column.chunks])
        else:
            column = pc.if_else(pc.is_nan(column), None, column)
    elif pa.types.is_signed_integer(type) and not column.null_count:
        least, most = (value.as_py() for value in pc.min_max(column).values())
        if most - least < MOST_CODES_PER_ROW * len(column):
            return Codes(np.subtract(column.to_numpy(), least, dtype=np.int64), most - least + 1)
    chunks = column.dictionary_encode(null_encoding="encode").chunks
    numbers = np.concatenate([chunk.indices.to_numpy() for chunk in chunks], dtype=np.int64)
    return Codes(numbers, len(chunks[-1].dictionary))


def _lists_as_bytes(lists: pa.Array, keep_nan: bool) -> pa.ChunkedArray:
    items = _column_codes(pa.chunked_array([lists.flatten()]), keep_nan).numbers
    buffers = [None, pa.py_buffer(list_offsets(lists) * items.itemsize), pa.py_buffer(items)]
    packed = pa.Array.from_buffers(types.BINARY, len(lists), buffers)
    return pa.chunked_array([pc.if_else(lists.is_null(), None, packed)])


def differs(first: pa.ChunkedArray, second: pa.ChunkedArray) -> np.ndarray:
    """For each row, whether two columns of one type hold different values."""
    if pa.types.is_nested(first.type) or first.type == types.NULL:
        one, other = shared_codes(pa.table({"value": first}), pa.table({"value": second}))
        return one.numbers != other.numbers
    unequal = pc.not_equal(first, second)
    if unequal.null_count or types.is_float(first.type):
        both_null = pc.and_(first.is_null(nan_is_null=True), second.is_null(nan_is_null=True))
        unequal = pc.and_not(unequal.fill_null(True), both_null)
    return unequal.to_numpy()


def unmatched(codes: Codes, others: Codes) -> np.ndarray:
    """Which rows are left when each of the `others` cancels one row that equals it."""
    order = np.argsort(codes.numbers, kind="stable")
    ordered = codes.numbers[order]
    earlier_equals = np.empty(len(order), np.int64)
    earlier_equals[order] = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    return earlier_equals >= np.bincount(others.numbers, minlength=codes.size)[codes.numbers]
