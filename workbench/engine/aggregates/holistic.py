"""Quantiles and distinct counts, from each group's values laid end to end."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workbench.engine.aggregates import selection
from workbench.engine.columns import threads
from workbench.engine.columns.kernels import NULL, kernel, signed

STAGE = "Finishing the groups"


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
            address = signed(spare.ctypes.data)
            out[group, 0], out[group, 1] = selection.neighbours(address, count, places[group])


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
