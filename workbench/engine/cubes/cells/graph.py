"""A hierarchy as arrays, and what lies below each of its members."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from workbench.engine.columns.kernels import kernel
from workbench.engine.columns.threads import MORSEL_ROWS
from workbench.engine.jobs import current_job


class Reach(NamedTuple):
    """The member at `places[i]` counts `weights[i]` times in the target numbered `targets[i]`."""

    targets: np.ndarray
    places: np.ndarray
    weights: np.ndarray


@kernel(
    "int64(int64[::1], int64[::1], float64[::1], int64[::1], int64,"
    " int64[::1], float64[::1], int64[::1], int64[::1], float64[::1])"
)
def _descend(
    starts: np.ndarray,
    children: np.ndarray,
    edge_weights: np.ndarray,
    tops: np.ndarray,
    first: int,
    waiting: np.ndarray,
    sums: np.ndarray,
    targets: np.ndarray,
    places: np.ndarray,
    weights: np.ndarray,
) -> int:
    """List what is below `tops[first:]` while there is room. `waiting` and `sums` stay zero."""
    size = 0
    for target in range(first, len(tops)):
        if size + len(waiting) > len(places):
            break
        places[size] = tops[target]
        at, end = size, size + 1
        while at < end:  # count each member's parents under this top
            for edge in range(starts[places[at]], starts[places[at] + 1]):
                waiting[children[edge]] += 1
                if waiting[children[edge]] == 1:
                    places[end] = children[edge]
                    end += 1
            at += 1
        # A member hands its weight down once it has heard from all of them: each edge is
        # followed once, however many paths run through it.
        sums[tops[target]] = 1.0
        end = size + 1
        while size < end:
            parent = places[size]
            targets[size], weights[size] = target, sums[parent]
            sums[parent] = 0.0
            for edge in range(starts[parent], starts[parent + 1]):
                sums[children[edge]] += weights[size] * edge_weights[edge]
                waiting[children[edge]] -= 1
                if waiting[children[edge]] == 0:
                    places[end] = children[edge]
                    end += 1
            size += 1
    return size


class Graph:
    """The edges of the member at a place run from `starts[place]` to `starts[place + 1]`.

    Cells are stored under members without children. `codes` numbers those, and is -1 elsewhere.
    """

    def __init__(self, starts: np.ndarray, children: np.ndarray, weights: np.ndarray) -> None:
        self._edges = starts, children, weights
        self.leaves = np.flatnonzero(np.diff(starts) == 0)
        self.codes = np.full(len(starts) - 1, -1, np.int32)
        self.codes[self.leaves] = np.arange(len(self.leaves))

    def reach(self, tops: np.ndarray) -> Iterator[Reach]:
        """Each of the places `tops` and all below it, in batches of whole targets."""
        tops, members = np.ascontiguousarray(tops, np.int64), len(self.codes)
        scratch = np.zeros(members, np.int64), np.zeros(members)
        room = min(len(tops) * members, 2 * members + MORSEL_ROWS)
        first = 0
        while first < len(tops):
            if first:
                current_job().check()
            batch = Reach(np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room))
            size = _descend(*self._edges, tops, first, *scratch, *batch)
            first = batch.targets[size - 1] + 1
            yield Reach(*(column[:size] for column in batch))
