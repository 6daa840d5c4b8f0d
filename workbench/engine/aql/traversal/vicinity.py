"""The rows near one vertex, found by a pass over the edges for each step.

That is many times faster than indexing a large table for a traversal that sees little of it.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.aql.traversal.arcs import BACKWARD, FORWARD
from workbench.engine.aql.traversal.tables import Table
from workbench.engine.columns import threads
from workbench.engine.columns.kernels import (
    checked_multiply,
    kernel,
    load_word,
    part_of_loop,
    pointer,
    signed,
)
from workbench.engine.tables import types
from workbench.engine.tables.coding import plain

FEWEST_EDGES = 100_000
MOST_PASSES = 10
# The vicinity may hold this share of the edges.
LARGEST_SHARE = 0.03
# Text is so slow to index that a larger vicinity still pays, once no further pass is needed.
LARGEST_LAST_SHARE_OF_TEXT = 0.2
SIEVE_BITS = 22
_MIXER = -0x61C8864680B583EB


@part_of_loop
def _word_of_text(text: int, start: int, stop: int) -> int:
    """From the length and both ends, which is enough to tell most ids apart."""
    length, word = stop - start, 0
    if length >= 8:
        word = checked_multiply(load_word(text + start) + length, _MIXER)[0]
        return word ^ load_word(text + stop - 8)
    for at in range(start, stop):
        word = word << 8 | signed(pointer(text, np.uint8)[at])
    return word


@kernel("int64(int64, int64, uint8[::1], boolean, int64[::1])")
def _sift(source: int, text: int, sieve: np.ndarray, is_marking: bool, passed: np.ndarray) -> int:
    """Mark integers in the sieve, or list the rows that it has marks for. Or offsets of `text`."""
    words, count = pointer(source, np.int64), 0
    for row in range(len(passed)):
        word = _word_of_text(text, words[row], words[row + 1]) if text else words[row]
        mixed = checked_multiply(word ^ (word >> 32), _MIXER)[0]
        bit = mixed >> (64 - SIEVE_BITS) & ((1 << SIEVE_BITS) - 1)
        if is_marking:
            sieve[bit >> 3] |= 1 << (bit & 7)
        elif sieve[bit >> 3] >> (bit & 7) & 1:
            passed[count] = row
            count += 1
    return count


def _sifted(values: pa.Array, sieve: np.ndarray, *, is_marking: bool) -> np.ndarray:
    _, words, *text = values.buffers()
    # Text that is all empty may have no buffer, and is never read.
    address = (getattr(text[0], "address", 0) or 1) if text else 0
    passed = np.empty(len(values), np.int64)
    count = _sift(words.address + 8 * values.offset, address, sieve, is_marking, passed)
    return passed[:count].copy()


def rows_among(column: pa.ChunkedArray, wanted: pa.Array) -> np.ndarray:
    """Both are text, or both 64-bit integers."""
    sieve = np.zeros((1 << SIEVE_BITS) // 8, np.uint8)
    if len(wanted):
        _sifted(wanted, sieve, is_marking=True)

    def candidates(values: pa.Array, first: int) -> tuple[np.ndarray, pa.Array]:
        rows = _sifted(values, sieve, is_marking=False)
        return first + rows, values.take(rows)

    tasks, first = [], 0
    for chunk in column.chunks:
        for start in range(0, len(chunk), threads.MORSEL_ROWS):
            tasks.append(
                partial(candidates, chunk.slice(start, threads.MORSEL_ROWS), first + start)
            )
        first += len(chunk)
    if not tasks:
        return np.empty(0, np.int64)
    rows, values = zip(*threads.run_all("Following paths", tasks, len(column)), strict=True)
    is_wanted = pc.is_in(pa.concat_arrays(values), wanted)
    return np.concatenate(rows)[is_wanted.to_numpy(zero_copy_only=False)]


def is_searchable(edges: Sequence[Table], start: pa.Array) -> bool:
    kinds = {table.types.get(name) for table in edges for name in table.keys}
    is_large = sum(map(len, edges)) >= FEWEST_EDGES
    return is_large and kinds == {start.type} and start.type in (types.STRING, types.INTEGER)


def edges_near(
    edges: Sequence[Table], ways: Sequence[int], start: pa.Array, depth: int
) -> tuple[list[Table], pa.Array] | None:
    """The edges within a depth, and their vertices with repeats. None if they are many or far."""
    ends = [[plain(table.column(name)) for name in table.keys] for table in edges]
    rows: list[list[np.ndarray]] = [[np.empty(0, np.int64)] for _ in edges]
    total, taken = sum(map(len, edges)), 0
    seen = frontier = start
    for passes in range(depth):
        if not len(frontier):
            break
        if passes == MOST_PASSES:
            return None
        is_last = passes == depth - 1
        share = (
            LARGEST_LAST_SHARE_OF_TEXT if is_last and start.type == types.STRING else LARGEST_SHARE
        )
        reached = []
        for (tails, heads), way, found in zip(ends, ways, rows, strict=True):
            for one_way, near, far in ((FORWARD, tails, heads), (BACKWARD, heads, tails)):
                if way & one_way:
                    found.append(rows_among(near, frontier))
                    if (taken := taken + len(found[-1])) > share * total:
                        return None
                    reached += far.take(found[-1]).chunks
        frontier = pa.chunked_array(reached, start.type).combine_chunks().drop_null()
        if not is_last:
            distinct = frontier.unique()
            frontier = distinct.filter(pc.invert(pc.is_in(distinct, seen)))
        seen = pa.concat_arrays([seen, frontier])
    return [table.only(_each_once(found)) for table, found in zip(edges, rows, strict=True)], seen


def _each_once(parts: Sequence[np.ndarray]) -> np.ndarray:
    """The parts are sorted, so merging them is much faster than `np.unique`."""
    rows = np.sort(np.concatenate(parts), kind="stable")
    return rows[np.diff(rows, prepend=-1) > 0]
