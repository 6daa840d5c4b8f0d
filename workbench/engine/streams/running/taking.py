"""Values of a column by their places. For plain text and numbers this beats Arrow's `take`."""

import numpy as np
import pyarrow as pa

from workbench.engine.columns.kernels import (
    kernel,
    load_word,
    pointer,
    prefetch,
    store_word,
)
from workbench.engine.tables import types
from workbench.engine.tables.storage import normalise_array

LOOK_AHEAD = 16
# Short text is copied as this many bytes, whatever its length.
AT_ONCE = 16


@kernel("void(int64, int64[::1], int64)")
def _take_words(source: int, places: np.ndarray, out: int) -> None:
    for row in range(len(places)):
        pointer(out, np.int64)[row] = pointer(source, np.int64)[places[row]]


@kernel("int64(int64, int64[::1], int64)")
def _measure_text(offsets: int, places: np.ndarray, out: int) -> int:
    starts, total = pointer(offsets, np.int64), 0
    for row in range(len(places)):
        pointer(out, np.int64)[row] = total
        total += starts[places[row] + 1] - starts[places[row]]
    pointer(out, np.int64)[len(places)] = total
    return total


@kernel("void(int64, int64, int64, int64[::1], int64)")
def _copy_text(offsets: int, text: int, size: int, places: np.ndarray, out: int) -> None:
    starts = pointer(offsets, np.int64)
    for row in range(len(places)):
        prefetch(text + starts[places[min(row + LOOK_AHEAD, len(places) - 1)]])
        start, stop = starts[places[row]], starts[places[row] + 1]
        if stop + AT_ONCE <= size:
            for at in range(0, stop - start, AT_ONCE):
                store_word(out + at, load_word(text + start + at))
                store_word(out + at + 8, load_word(text + start + at + 8))
        else:
            for at in range(stop - start):
                pointer(out, np.uint8)[at] = pointer(text + start, np.uint8)[at]
        out += stop - start


def takeable(column: pa.Array) -> pa.Array:
    """Arrow cannot take from views, which Polars gives, or from runs."""
    spelling = str(column.type)
    if "_view" in spelling or "run_end" in spelling:
        return normalise_array(column, types.normalise(column.type))
    return column


def takeable_chunks(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.chunked_array(list(map(takeable, column.chunks)))


def take(column: pa.Array, places: np.ndarray) -> pa.Array:
    """The places must lie in the column."""
    type, count = column.type, len(places)
    is_wide = pa.types.is_primitive(type) and type.bit_width == 64
    if column.null_count or not (is_wide or type == types.STRING):
        return column.take(places)
    _, words, *rest = column.buffers()
    source, out = words.address + 8 * column.offset, pa.allocate_buffer(8 * (count + 1))
    if is_wide:
        _take_words(source, places, out.address)
        return pa.Array.from_buffers(type, count, [None, out], 0)
    text = pa.allocate_buffer(_measure_text(source, places, out.address) + AT_ONCE)
    if rest[0] is not None:
        _copy_text(source, rest[0].address, rest[0].size, places, text.address)
    return pa.Array.from_buffers(type, count, [None, out, text], 0)


@kernel("UniTuple(int64, 3)(int64[:], int64[::1])")
def survey(numbers: np.ndarray, out: np.ndarray) -> tuple[int, int, int]:
    """Copy numbers, and give the least, the greatest, and how many do not follow the one before."""
    low = high = numbers[0]
    jumps = 0
    for row in range(len(numbers)):
        out[row] = number = numbers[row]
        low, high, jumps = min(low, number), max(high, number), jumps + (number != out[0] + row)
    return low, high, jumps
