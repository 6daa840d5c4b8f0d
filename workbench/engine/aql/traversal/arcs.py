"""The edges that leave each vertex, side by side in one array."""

from typing import NamedTuple

import numpy as np

from workbench.engine.columns.grouping import group_by_owner
from workbench.engine.columns.kernels import kernel

# The ways in which an edge may be followed, as bits.
FORWARD, BACKWARD = 1, 2
BOTH = FORWARD | BACKWARD
# The columns of `Arcs.steps`.
NEIGHBOUR, ALONG = 0, 1


class Arcs(NamedTuple):
    """The rows `offsets[v]:offsets[v + 1]` of `steps` lead away from v, in the edges' order."""

    offsets: np.ndarray
    steps: np.ndarray

    @property
    def nbytes(self) -> int:
        return self.offsets.nbytes + self.steps.nbytes


@kernel("int64(int32[::1], int32[::1], uint8[::1], uint32[::1], int32[:, ::1])")
def _list(
    tails: np.ndarray, heads: np.ndarray, ways: np.ndarray, owners: np.ndarray, steps: np.ndarray
) -> int:
    count = 0
    for edge in range(len(tails)):
        tail, head = tails[edge], heads[edge]
        if ways[edge] & FORWARD:
            owners[count], steps[count, NEIGHBOUR], steps[count, ALONG] = tail, head, edge
            count += 1
        if ways[edge] & BACKWARD and (ways[edge] != BOTH or tail != head):
            owners[count], steps[count, NEIGHBOUR], steps[count, ALONG] = head, tail, edge
            count += 1
    return count


def arcs_of(tails: np.ndarray, heads: np.ndarray, ways: np.ndarray, vertices: int) -> Arcs:
    """`tails` and `heads` are codes below `vertices`. A loop is one arc, even with both ways.

    >>> tails, heads = np.array([[0, 1], [1, 1]], np.int32)
    >>> offsets, steps = arcs_of(tails, heads, np.full(2, BOTH, np.uint8), 2)
    >>> offsets.tolist(), steps[:, NEIGHBOUR].tolist()
    ([0, 1, 3], [1, 0, 1])
    """
    room = len(ways) + np.count_nonzero(ways == BOTH)
    owners, steps = np.empty(room, np.uint32), np.empty((room, 2), np.int32)
    count = _list(tails, heads, ways, owners, steps)
    words = steps.reshape(-1).view(np.int64)
    grouped = group_by_owner(vertices, owners[:count], words=words[:count])
    return Arcs(grouped.offsets, grouped.words.view(np.int32).reshape(-1, 2))
