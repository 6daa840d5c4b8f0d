"""The rank of each integer among the distinct ones, by a threaded radix sort."""

import numpy as np

from workbench.engine.columns import threads
from workbench.engine.columns.kernels import kernel, part_of_kernel, prefetch, signed, unsigned

STAGE = "Sorting the keys"
FIRST_BITS = 10
LATER_BITS = 13
SHORT_RUN = 24


@part_of_kernel
def _bucket(key: int, low: int, shift: int) -> int:
    return signed((unsigned(key) - unsigned(low)) >> unsigned(shift))


@kernel("void(int64[::1], int64, int64, int64[::1])")
def _count(keys: np.ndarray, low: int, shift: int, counts: np.ndarray) -> None:
    for key in keys:
        counts[_bucket(key, low, shift)] += 1


@kernel("void(int64[::1], int64, int64, int64, int64[::1], int64[::1], int32[::1])")
def _partition(
    keys: np.ndarray,
    first_row: int,
    low: int,
    shift: int,
    cursors: np.ndarray,
    out_keys: np.ndarray,
    out_rows: np.ndarray,
) -> None:
    for at in range(len(keys)):
        bucket = _bucket(keys[at], low, shift)
        place = cursors[bucket]
        cursors[bucket] = place + 1
        out_keys[place], out_rows[place] = keys[at], first_row + at


@kernel("int64(int64[::1], int32[::1], int64[::1], int32[::1], int64[::1], int64[::1])")
def _sort(
    keys: np.ndarray,
    rows: np.ndarray,
    spare_keys: np.ndarray,
    spare_rows: np.ndarray,
    ends: np.ndarray,
    pending: np.ndarray,
) -> int:
    """Sort both arrays by key, and count the distinct keys."""
    pending[0], pending[1] = 0, len(keys)
    depth = 2 if len(keys) > SHORT_RUN else 0
    while depth:
        depth -= 2
        start, stop = pending[depth], pending[depth + 1]
        low = high = keys[start]
        for at in range(start, stop):
            low, high = min(low, keys[at]), max(high, keys[at])
        if low == high:
            continue
        shift = 0
        while unsigned(_bucket(high, low, shift)) >= unsigned(min(stop - start, len(ends) - 1)):
            shift += 1
        buckets = _bucket(high, low, shift) + 1
        for bucket in range(buckets + 1):
            ends[bucket] = 0
        for at in range(start, stop):
            ends[_bucket(keys[at], low, shift) + 1] += 1
            spare_keys[at - start], spare_rows[at - start] = keys[at], rows[at]
        ends[0] = start
        for bucket in range(buckets):
            if ends[bucket + 1] > SHORT_RUN:
                pending[depth], pending[depth + 1] = ends[bucket], ends[bucket] + ends[bucket + 1]
                depth += 2
            ends[bucket + 1] += ends[bucket]
        for at in range(stop - start):
            bucket = _bucket(spare_keys[at], low, shift)
            keys[ends[bucket]], rows[ends[bucket]] = spare_keys[at], spare_rows[at]
            ends[bucket] += 1

    for at in range(1, len(keys)):  # only short runs are still out of order
        key, row, place = keys[at], rows[at], at
        while place and keys[place - 1] > key:
            keys[place], rows[place] = keys[place - 1], rows[place - 1]
            place -= 1
        keys[place], rows[place] = key, row
    distinct = min(len(keys), 1)
    for at in range(1, len(keys)):
        distinct += keys[at] != keys[at - 1]
    return distinct


@kernel("void(int64[::1], int32[::1], int64, int64[::1], int32[::1])")
def _assign(
    keys: np.ndarray, rows: np.ndarray, rank: int, distinct: np.ndarray, ranks: np.ndarray
) -> None:
    for at in range(len(keys)):
        prefetch(signed(ranks.ctypes.data) + 4 * rows[min(at + 16, len(rows) - 1)])
        rank += at > 0 and keys[at] != keys[at - 1]
        distinct[rank], ranks[rows[at]] = keys[at], rank


def rank(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys in order, and each key's place among them.

    >>> [part.tolist() for part in rank(np.array([7, -2, 7, 0]))]
    [[-2, 0, 7], [2, 0, 2, 1]]
    """
    keys = np.ascontiguousarray(keys, np.int64)
    sorted_keys, rows, bounds = _split_by_value(keys)
    stretches = threads.split(len(keys))
    counts = np.zeros(len(bounds) - 1, np.int64)

    def buckets_from(start: int, stop: int) -> range:
        return range(*np.searchsorted(bounds[:-1], [start, stop]))

    def sort(part: int, start: int, stop: int) -> None:
        if buckets := buckets_from(start, stop):
            longest = int(np.diff(bounds[buckets.start : buckets.stop + 1]).max())
            spare = np.empty(longest, np.int64), np.empty(longest, np.int32)
            ends = np.empty((1 << LATER_BITS) + 1, np.int64)
            pending = np.empty(2 * (longest // SHORT_RUN + 2), np.int64)
            for bucket in buckets:
                span = slice(bounds[bucket], bounds[bucket + 1])
                counts[bucket] = _sort(sorted_keys[span], rows[span], *spare, ends, pending)

    threads.run_morsels(STAGE, stretches, sort)
    first_ranks = np.cumsum(counts) - counts
    distinct, ranks = np.empty(counts.sum(), np.int64), np.empty(len(keys), np.int32)

    def assign(part: int, start: int, stop: int) -> None:
        if buckets := buckets_from(start, stop):
            span = slice(bounds[buckets.start], bounds[buckets.stop])
            _assign(sorted_keys[span], rows[span], first_ranks[buckets.start], distinct, ranks)

    threads.run_morsels(STAGE, stretches, assign)
    return distinct, ranks


def _split_by_value(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Keys and their rows in buckets of rising value, and where each bucket starts."""
    if len(keys) <= threads.MORSEL_ROWS:
        return keys.copy(), np.arange(len(keys), dtype=np.int32), np.array([0, len(keys)])
    low = int(keys.min())
    shift = max(0, (int(keys.max()) - low).bit_length() - FIRST_BITS)
    stretches = threads.split(len(keys))
    counts = np.zeros((len(stretches), 1 << FIRST_BITS), np.int64)
    threads.run_morsels(
        STAGE,
        stretches,
        lambda part, start, stop: _count(keys[start:stop], low, shift, counts[part]),
    )
    bounds = np.concatenate([[0], np.cumsum(counts.sum(axis=0))])
    cursors = bounds[:-1] + np.cumsum(counts, axis=0) - counts
    out = np.empty(len(keys), np.int64), np.empty(len(keys), np.int32)

    def partition(part: int, start: int, stop: int) -> None:
        _partition(keys[start:stop], start, low, shift, cursors[part], *out)

    threads.run_morsels(STAGE, stretches, partition)
    return *out, bounds
