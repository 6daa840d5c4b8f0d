"""Quantiles and distinct counts, from each group's values laid end to end."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workbench.engine.columns import threads
from workbench.engine.columns.kernels import NULL, kernel, part_of_kernel, pointer, signed, unsigned

STAGE = "Finishing the groups"
SHORT_RUN = 16


class Runs(NamedTuple):
    """The values of finest group `g` are `values[starts[g]:starts[g + 1]]`."""

    values: np.ndarray
    starts: np.ndarray


class Membership(NamedTuple):
    """Group `g` is made of the finest groups `members[starts[g]:starts[g + 1]]`."""

    members: np.ndarray
    starts: np.ndarray

    @classmethod
    def each_alone(cls, groups: int) -> Membership:
        return cls(np.arange(groups), np.arange(groups + 1))

    @classmethod
    def of(cls, parents: np.ndarray, groups: int) -> Membership:
        starts = np.concatenate([[0], np.cumsum(np.bincount(parents, minlength=groups))])
        return cls(np.argsort(parents, kind="stable"), starts)


@part_of_kernel
def _partition(address: int, start: int, stop: int, limit: int) -> int:
    """Move the values up to `limit` to the front, without a branch, and say where they end."""
    values, end = pointer(address, np.int64), start
    for at in range(start, stop):
        value = values[at]
        values[at], values[end] = values[end], value
        end += value <= limit
    return end


@part_of_kernel
def _select(address: int, count: int, place: int) -> None:
    """Put the value of a rank in its place, with none greater before it and none less after."""
    values, start, stop = pointer(address, np.int64), 0, count
    random = unsigned(count)
    while stop - start > SHORT_RUN:
        random = random * unsigned(6364136223846793005) + unsigned(1442695040888963407)
        third = (stop - start) // 3
        first = start + signed((random >> unsigned(33)) % unsigned(third))
        a, b, c = values[first], values[first + third], values[first + 2 * third]
        pivot = max(min(a, b), min(max(a, b), c))
        end = _partition(address, start, stop, pivot)
        if place >= end:
            start = end
        elif end < stop:
            stop = end
        else:  # the pivot is the greatest, so split off its copies
            stop = _partition(address, start, stop, pivot - 1)
            if place >= stop:
                return
    for at in range(start + 1, stop):
        value, hole = values[at], at
        while hole > start and values[hole - 1] > value:
            values[hole] = values[hole - 1]
            hole -= 1
        values[hole] = value


@kernel(
    "void(int64[::1], int64[::1], int64[::1], int64[::1], int64[::1], int64[::1], int64[:, ::1])"
)
def _neighbours(
    values: np.ndarray,
    runs: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
    spare: np.ndarray,
    out: np.ndarray,
) -> None:
    for group in range(len(places)):
        count = 0
        for member in members[starts[group] : starts[group + 1]]:
            for at in range(runs[member], runs[member + 1]):
                spare[count] = values[at]
                count += 1
        out[group, 0] = out[group, 1] = NULL
        if count:
            place = places[group]
            _select(signed(spare.ctypes.data), count, place)
            following = spare[min(place + 1, count - 1)]
            for at in range(place + 2, count):
                following = min(following, spare[at])
            out[group, 0], out[group, 1] = spare[place], following


@kernel("void(int64[::1], int64[::1], int64[::1], int64[::1], int64, int32[::1], int64[::1])")
def _count_distinct(
    codes: np.ndarray,
    runs: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    first_group: int,
    last_seen_in: np.ndarray,
    out: np.ndarray,
) -> None:
    for group in range(len(out)):
        count, mark = 0, first_group + group + 1
        for member in members[starts[group] : starts[group + 1]]:
            for code in codes[runs[member] : runs[member + 1]]:
                count += last_seen_in[code] != mark
                last_seen_in[code] = mark
        out[group] = count


def neighbours(
    runs: Runs, groups: Membership, counts: np.ndarray, places: np.ndarray
) -> np.ndarray:
    """For each group, its value of rank `places` and the next. NULL for a group with no values."""
    out = np.empty((len(counts), 2), np.int64)

    def work(part: int, chosen: slice) -> None:
        spare = np.empty(counts[chosen].max(), np.int64)
        starts = groups.starts[chosen.start : chosen.stop + 1]
        _neighbours(*runs, groups.members, starts, places[chosen], spare, out[chosen])

    _for_groups(counts, work)
    return out


def count_distinct(runs: Runs, groups: Membership, counts: np.ndarray, size: int) -> np.ndarray:
    """For each group, how many of the codes below `size` it has."""
    out = np.empty(len(counts), np.int64)
    marks: dict[int, np.ndarray] = {}

    def work(part: int, chosen: slice) -> None:
        if part not in marks:
            marks[part] = np.zeros(size, np.int32)
        starts = groups.starts[chosen.start : chosen.stop + 1]
        _count_distinct(*runs, groups.members, starts, chosen.start, marks[part], out[chosen])

    _for_groups(counts, work)
    return out


def _for_groups(counts: np.ndarray, work: Callable[[int, slice], None]) -> None:
    """Share the groups among the threads by how many values they have."""
    ends = np.cumsum(counts + 1)
    middles = ends - 1 - counts // 2

    def on_values(part: int, start: int, stop: int) -> None:
        first, last = np.searchsorted(middles, [start, stop]).tolist()
        if last > first:
            work(part, slice(first, last))

    threads.run_morsels(STAGE, threads.split(int(ends[-1]) if len(ends) else 0), on_values)
