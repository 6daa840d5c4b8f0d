"""Each vertex's neighbours, end to end."""

from typing import NamedTuple

import numpy as np

from workbench.engine.columns.grouping import group_by_owner
from workbench.engine.columns.kernels import kernel, prefetch, signed

# Kernels take an empty array for edges that all count 1.
NO_AMOUNTS = np.empty(0)
ADJACENCY = "int64[::1], uint32[::1], float64[::1]"
EDGES_AHEAD = 16


class Adjacency(NamedTuple):
    offsets: np.ndarray
    neighbours: np.ndarray
    amounts: np.ndarray

    @property
    def vertex_count(self) -> int:
        return len(self.offsets) - 1

    def owners(self) -> np.ndarray:
        """The vertex that each entry belongs to."""
        return np.repeat(np.arange(self.vertex_count, dtype=np.uint32), np.diff(self.offsets))


@kernel("void(uint32[::1], float64[::1], float64[::1])")
def _tally(vertices: np.ndarray, amounts: np.ndarray, totals: np.ndarray) -> None:
    for at in range(len(vertices)):
        totals[vertices[at]] += amounts[at] if len(amounts) else 1.0


def tally(vertices: np.ndarray, amounts: np.ndarray, count: int) -> np.ndarray:
    """`np.bincount`, without its checks and its copy to wider integers."""
    totals = np.zeros(count)
    _tally(vertices, amounts, totals)
    return totals


def group(count: int, owners: np.ndarray, others: np.ndarray, amounts: np.ndarray) -> Adjacency:
    """Edges by their `owners`, which are below `count`."""
    offsets, neighbours, words = group_by_owner(count, owners, others, amounts.view(np.int64))
    return Adjacency(offsets, neighbours, words.view(np.float64))


@kernel(f"int64({ADJACENCY}, boolean, int64[::1])")
def _simplify(
    offsets: np.ndarray,
    neighbours: np.ndarray,
    amounts: np.ndarray,
    adding: bool,
    places: np.ndarray,
) -> int:
    kept = start = 0
    last = len(neighbours) - 1
    for vertex in range(len(offsets) - 1):
        first, stop = kept, offsets[vertex + 1]
        for edge in range(start, stop):
            prefetch(signed(places.ctypes.data) + 8 * neighbours[min(edge + EDGES_AHEAD, last)])
            other = neighbours[edge]
            place = places[other]
            if place < first and other != vertex:
                places[other], neighbours[kept] = kept, other
                if len(amounts):
                    amounts[kept] = amounts[edge]
                kept += 1
            elif place >= first and len(amounts):
                both = amounts[place], amounts[edge]
                amounts[place] = both[0] + both[1] if adding else min(both)
        start, offsets[vertex + 1] = stop, kept
    return kept


def simplify(adjacency: Adjacency, *, adding: bool) -> Adjacency:
    """Drop loops and merge parallel edges, in place, into their sum or else their least."""
    kept = _simplify(*adjacency, adding, np.full(adjacency.vertex_count, -1, np.int64))
    return Adjacency(adjacency.offsets, adjacency.neighbours[:kept], adjacency.amounts[:kept])
