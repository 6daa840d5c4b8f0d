"""A stable counting sort, which puts the entries of each owner side by side.

It sorts in two rounds, into blocks of owners and then within each block, so that all writes go to
memory that is in the cache.
"""

import functools
from typing import NamedTuple

import numpy as np

from workbench.engine.columns import threads
from workbench.engine.columns.kernels import kernel, unsigned
from workbench.engine.columns.offsets import offsets_of
from workbench.engine.jobs import current_job

NO_HALVES, NO_WORDS = np.empty(0, np.uint32), np.empty(0, np.int64)
BLOCK_BITS = 12
BLOCK_OWNERS = 1 << BLOCK_BITS
BLOCKS_A_TASK = 32

_VALUES = "uint32[::1], int64[::1]"


class Grouped(NamedTuple):
    """An owner's entries are `offsets[owner]:offsets[owner + 1]` of `halves` and of `words`."""

    offsets: np.ndarray
    halves: np.ndarray
    words: np.ndarray


@kernel("void(uint32[::1], int64[::1])")
def _count_blocks(owners: np.ndarray, sizes: np.ndarray) -> None:
    for owner in owners:
        sizes[unsigned(owner >> BLOCK_BITS)] += 1


@kernel(f"void(uint32[::1], {_VALUES}, int64[::1], uint16[::1], {_VALUES})")
def _into_blocks(
    owners: np.ndarray,
    given_halves: np.ndarray,
    given_words: np.ndarray,
    free: np.ndarray,
    seats: np.ndarray,
    halves: np.ndarray,
    words: np.ndarray,
) -> None:
    """`seats` gets each entry's owner, counted from the first of its block."""
    for at in range(len(owners)):
        block = unsigned(owners[at] >> BLOCK_BITS)
        place = unsigned(free[block])
        free[block] += 1
        seats[place] = owners[at] & (BLOCK_OWNERS - 1)
        if len(halves):
            halves[place] = given_halves[at]
        if len(words):
            words[place] = given_words[at]


@kernel(f"void(int64[::1], uint16[::1], int64[::1], {_VALUES}, int64, int64)")
def _within_blocks(
    bounds: np.ndarray,
    seats: np.ndarray,
    offsets: np.ndarray,
    halves: np.ndarray,
    words: np.ndarray,
    first: int,
    last: int,
) -> None:
    for block in range(first, last):
        start, stop = bounds[block], bounds[block + 1]
        own = seats[start:stop]
        # These hold each owner's count, then its next free place, which ends up as its end.
        ends = offsets[1 + block * BLOCK_OWNERS : 1 + (block + 1) * BLOCK_OWNERS]
        for seat in own:
            ends[seat] += 1
        free = start
        for seat in range(len(ends)):
            ends[seat], free = free, free + ends[seat]
        old_halves, old_words = halves[start:stop].copy(), words[start:stop].copy()
        for at in range(len(own)):
            place = unsigned(ends[own[at]])
            ends[own[at]] += 1
            if len(halves):
                halves[place] = old_halves[at]
            if len(words):
                words[place] = old_words[at]


def group_by_owner(
    count: int, owners: np.ndarray, halves: np.ndarray = NO_HALVES, words: np.ndarray = NO_WORDS
) -> Grouped:
    """`owners` are below `count`. An entry has a value of 32 bits, one of 64 bits, or both.

    >>> owners, halves = np.array([[2, 0, 2], [7, 8, 9]], np.uint32)
    >>> grouped = group_by_owner(3, owners, halves)
    >>> grouped.offsets.tolist(), grouped.halves.tolist()
    ([0, 1, 1, 3], [8, 7, 9])
    """
    blocks = -(-count // BLOCK_OWNERS)
    sizes = np.zeros(blocks, np.int64)
    _count_blocks(owners, sizes)
    bounds = offsets_of(sizes)
    free, seats = bounds.copy(), np.empty(len(owners), np.uint16)
    grouped = Grouped(np.zeros(count + 1, np.int64), np.empty_like(halves), np.empty_like(words))
    for start in range(0, len(owners), threads.MORSEL_ROWS):
        current_job().check()
        part = slice(start, start + threads.MORSEL_ROWS)
        _into_blocks(owners[part], halves[part], words[part], free, seats, *grouped[1:])
    tasks = [
        functools.partial(
            _within_blocks, bounds, seats, *grouped, at, min(at + BLOCKS_A_TASK, blocks)
        )
        for at in range(0, blocks, BLOCKS_A_TASK)
    ]
    if tasks:
        threads.run_all("Indexing the edges", tasks, len(owners))
    return grouped
