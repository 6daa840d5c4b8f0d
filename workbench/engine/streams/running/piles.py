"""Values that only gather, and are read once: in chunks, so that they lie mostly side by side.

A pile is its newest chunk and its size. A chunk is the next one, then values, then their events.
"""

import numpy as np

from workbench.engine.aggregates import selection
from workbench.engine.columns.kernels import part_of_kernel, pointer
from workbench.engine.streams.running.pools import NEXT, allocate, append, record, release, reserve

NEWEST, SIZE = range(2)
ROOM = 16
CHUNK_WORDS = 1 + 2 * ROOM
VALUES, EVENTS = 1, 1 + ROOM


@part_of_kernel
def push(chunks: int, pile: int, value: int, event: int) -> None:
    words = pointer(pile, np.int64)
    place = words[SIZE] & (ROOM - 1)
    if not place:
        index = allocate(chunks)
        pointer(record(chunks, index), np.int64)[NEXT], words[NEWEST] = words[NEWEST], index
    chunk = pointer(record(chunks, words[NEWEST]), np.int64)
    chunk[VALUES + place], chunk[EVENTS + place] = value, event
    words[SIZE] += 1


@part_of_kernel
def neighbours(chunks: int, scratch: int, pile: int, rank: int) -> tuple[int, int]:
    """The value of a rank, and the next."""
    index, size = pointer(pile, np.int64)[NEWEST], pointer(pile, np.int64)[SIZE]
    reserve(scratch, size)
    values, left = pointer(record(scratch, 0), np.int64), size
    while index:
        chunk, start = pointer(record(chunks, index), np.int64), (left - 1) & -ROOM
        for at in range(left - start):
            values[start + at] = chunk[VALUES + at]
        index, left = chunk[NEXT], start
    return selection.neighbours(record(scratch, 0), size, rank)


@part_of_kernel
def list_events(chunks: int, lists: int, pile: int) -> int:
    """Add each event to the lists, as one copy. Returns how many there are."""
    index, left = pointer(pile, np.int64)[NEWEST], pointer(pile, np.int64)[SIZE]
    while index:
        chunk, start = pointer(record(chunks, index), np.int64), (left - 1) & -ROOM
        for at in range(left - start):
            item = pointer(record(lists, append(lists)), np.int64)
            item[0], item[1] = chunk[EVENTS + at], 1
        index, left = chunk[NEXT], start
    return pointer(pile, np.int64)[SIZE]


@part_of_kernel
def empty(chunks: int, pile: int) -> None:
    words = pointer(pile, np.int64)
    while words[NEWEST]:
        index = words[NEWEST]
        words[NEWEST] = pointer(record(chunks, index), np.int64)[NEXT]
        release(chunks, index)
    words[SIZE] = 0
