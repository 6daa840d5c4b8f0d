"""The one sort behind streams, ranges and `workbench sort`: stable, made for almost-sorted keys.

A key that is a little late is inserted where it belongs. One that is later than that is a
straggler: those are set aside, radix-sorted and merged back in. Shuffled keys are all stragglers.
"""

from typing import Any

import numpy as np

from workbench.engine.columns.kernels import (
    inlined,
    kernel,
    part_of_kernel,
    signed,
    unsigned,
)
from workbench.engine.sorting.layout import BUCKETS, WORK_WORDS
from workbench.engine.sorting.memory import advance, words_of

# How many places a key may move by insertion.
REACH = 32


@inlined
def _insert(keys: Any, items: Any, start: int, stop: int, key: int, item: int) -> None:
    """Add a pair to the sorted pairs in start:stop, after those with an equal key."""
    at = stop
    while at > start and keys[unsigned(at - 1)] > key:
        keys[unsigned(at)] = keys[unsigned(at - 1)]
        items[unsigned(at)] = items[unsigned(at - 1)]
        at -= 1
    keys[unsigned(at)] = key
    items[unsigned(at)] = item


@part_of_kernel
def _radix_sort(
    keys: Any, items: Any, spare_keys: Any, spare_items: Any, count: int, work: Any
) -> None:
    """Split by the highest bits that differ until the buckets are small, then insert."""
    work[BUCKETS], work[BUCKETS + 1] = 0, count
    top = BUCKETS + 2 if count > REACH else BUCKETS
    while top > BUCKETS:
        top -= 2
        start, stop = work[top], work[top + 1]
        rows = range(unsigned(start), unsigned(stop))
        least = greatest = keys[start]
        in_order = True
        for at in rows:
            in_order &= keys[at] >= greatest
            least, greatest = min(least, keys[at]), max(greatest, keys[at])
        if in_order:
            continue

        buckets = BUCKETS
        while buckets > 2 * (stop - start):
            buckets >>= 1
        base, shift = unsigned(least), unsigned(0)
        while (unsigned(greatest) - base) >> shift >= unsigned(buckets):
            shift += unsigned(1)

        for bucket in range(buckets):
            work[bucket] = 0
        for at in rows:
            work[(unsigned(keys[at]) - base) >> shift] += 1
        for bucket in range(buckets):
            size, work[bucket] = work[bucket], start
            if size > REACH:
                work[top], work[top + 1] = start, start + size
                top += 2
            start += size
        for at in rows:
            home = (unsigned(keys[at]) - base) >> shift
            place = unsigned(work[home])
            work[home] = signed(place) + 1
            spare_keys[place], spare_items[place] = keys[at], items[at]
        for at in rows:
            keys[at], items[at] = spare_keys[at], spare_items[at]

    for at in range(count):
        _insert(keys, items, 0, at, keys[at], items[at])


@part_of_kernel
def sort_pairs(
    keys: Any, items: Any, spare_keys: Any, spare_items: Any, start: int, stop: int, work: Any
) -> None:
    """Sort keys[start:stop] stably, and the items with them. All are pointers to int64.

    The spares are as long as the keys, and `work` has WORK_WORDS.
    """
    kept, aside = start, 0
    for at in range(start, stop):
        key, item = keys[at], items[at]
        if kept - start >= REACH and key < keys[kept - REACH]:
            spare_keys[aside], spare_items[aside] = key, item
            aside += 1
        else:
            _insert(keys, items, start, kept, key, item)
            kept += 1
    if aside == 0:
        return

    # The gap that the stragglers left is just the room that sorting them needs.
    _radix_sort(spare_keys, spare_items, advance(keys, kept), advance(items, kept), aside, work)

    # Once a key is a straggler, every later equal one is too, so ties go to the stragglers.
    while aside > 0:
        stop -= 1
        if kept > start and keys[kept - 1] > spare_keys[aside - 1]:
            kept -= 1
            keys[stop], items[stop] = keys[kept], items[kept]
        else:
            aside -= 1
            keys[stop], items[stop] = spare_keys[aside], spare_items[aside]


@kernel("boolean(Array(int64, 1, 'C', readonly=True))")
def _is_ascending(keys: np.ndarray) -> bool:
    at = 1
    while at < len(keys) and keys[at - 1] <= keys[at]:
        at += 1
    return at >= len(keys)


@kernel("void(int64[::1], int64[::1], int64[::1])")
def _sort(keys: np.ndarray, order: np.ndarray, spare: np.ndarray) -> None:
    count = len(keys)
    spare_keys = words_of(spare)
    spare_items, work = advance(spare_keys, count), advance(spare_keys, 2 * count)
    sort_pairs(words_of(keys), words_of(order), spare_keys, spare_items, 0, count, work)


def stable_order(keys: np.ndarray) -> np.ndarray | None:
    """The positions of int64 keys in ascending order, or None if they are in order already.

    Equal keys keep their order.

    >>> stable_order(np.array([20, 10, 30, 20])).tolist()
    [1, 0, 3, 2]
    >>> stable_order(np.array([10, 20, 20])) is None
    True
    """
    if keys.dtype != np.int64 or keys.ndim != 1:
        raise TypeError(f"Keys must be a vector of int64, not {keys.ndim}-d {keys.dtype}.")
    if _is_ascending(np.ascontiguousarray(keys)):
        return None
    order = np.arange(len(keys), dtype=np.int64)
    _sort(keys.copy(), order, np.empty(2 * len(keys) + WORK_WORDS, np.int64))
    return order
