"""The edges that leave each vertex, side by side in one array."""

from typing import NamedTuple

import numpy as np

from workbench.engine.columns import threads
from workbench.engine.columns.kernels import address_of, kernel, prefetch, signed
from workbench.engine.jobs import current_job

# The ways in which an edge may be followed, as bits.
FORWARD, BACKWARD = 1, 2
BOTH = FORWARD | BACKWARD
# The columns of `Arcs.steps`.
NEIGHBOUR, ALONG = 0, 1
LOOK_AHEAD = 16


class Arcs(NamedTuple):
    """The rows `offsets[v]:offsets[v + 1]` of `steps` lead away from v, in the edges' order."""

    offsets: np.ndarray
    steps: np.ndarray

    @property
    def nbytes(self) -> int:
        return self.offsets.nbytes + self.steps.nbytes


@kernel("void(int32[::1], int32[::1], uint8[::1], int64[::1])")
def _count(tails: np.ndarray, heads: np.ndarray, ways: np.ndarray, degrees: np.ndarray) -> None:
    for edge in range(len(tails)):
        if ways[edge] & FORWARD:
            degrees[tails[edge]] += 1
        if ways[edge] & BACKWARD and (ways[edge] != BOTH or tails[edge] != heads[edge]):
            degrees[heads[edge]] += 1


@kernel("void(int32[::1], int32[::1], uint8[::1], int64, int64[::1], int32[:, ::1], int64)")
def _place(
    tails: np.ndarray,
    heads: np.ndarray,
    ways: np.ndarray,
    first_edge: int,
    free: np.ndarray,
    steps: np.ndarray,
    address: int,
) -> None:
    for edge in range(len(tails)):
        later = min(edge + LOOK_AHEAD, len(tails) - 1)
        latest = min(edge + 2 * LOOK_AHEAD, len(tails) - 1)
        tail, head = tails[edge], heads[edge]
        if ways[edge] & FORWARD:
            prefetch(signed(free.ctypes.data) + 8 * tails[latest])
            prefetch(address + 8 * free[tails[later]])
            steps[free[tail], NEIGHBOUR], steps[free[tail], ALONG] = head, first_edge + edge
            free[tail] += 1
        if ways[edge] & BACKWARD and (ways[edge] != BOTH or tail != head):
            prefetch(signed(free.ctypes.data) + 8 * heads[latest])
            prefetch(address + 8 * free[heads[later]])
            steps[free[head], NEIGHBOUR], steps[free[head], ALONG] = tail, first_edge + edge
            free[head] += 1


def arcs_of(tails: np.ndarray, heads: np.ndarray, ways: np.ndarray, vertices: int) -> Arcs:
    """`tails` and `heads` are codes below `vertices`. A loop is one arc, even with both ways.

    >>> tails, heads = np.array([[0, 1], [1, 1]], np.int32)
    >>> offsets, steps = arcs_of(tails, heads, np.full(2, BOTH, np.uint8), 2)
    >>> offsets.tolist(), steps[:, NEIGHBOUR].tolist()
    ([0, 1, 3], [1, 0, 1])
    """
    job = current_job()
    firsts = range(0, len(tails), threads.MORSEL_ROWS)
    morsels = [slice(first, first + threads.MORSEL_ROWS) for first in firsts]
    offsets = np.zeros(vertices + 1, np.int64)
    for part in morsels:
        job.check()
        _count(tails[part], heads[part], ways[part], offsets[1:])
    np.cumsum(offsets, out=offsets)
    free, steps = offsets.copy(), np.empty((offsets[-1], 2), np.int32)
    for part in morsels:
        job.check()
        _place(tails[part], heads[part], ways[part], part.start, free, steps, address_of(steps))
    return Arcs(offsets, steps)
