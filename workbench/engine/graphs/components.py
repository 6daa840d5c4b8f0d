"""Which vertices hang together."""

import numpy as np

from workbench.engine.columns.disjoint_sets import root_of
from workbench.engine.columns.kernels import kernel
from workbench.engine.graphs.adjacency import Adjacency


@kernel("void(uint32[::1], uint32[::1], uint32[::1])")
def _unite(sources: np.ndarray, targets: np.ndarray, parents: np.ndarray) -> None:
    for edge in range(len(sources)):
        one, other = root_of(parents, sources[edge]), root_of(parents, targets[edge])
        if one != other:
            parents[max(one, other)] = min(one, other)
    for vertex in range(len(parents)):
        parents[vertex] = parents[parents[vertex]]


def weak_components(count: int, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each vertex, the least one that edges in any direction join it to."""
    parents = np.arange(count, dtype=np.uint32)
    _unite(sources, targets, parents)
    return parents


def strong_components(routes: Adjacency) -> np.ndarray:
    """A label that vertices share if each can reach the other."""
    from scipy import sparse

    size = routes.vertex_count
    entries = np.ones(len(routes.neighbours)), routes.neighbours, routes.offsets
    matrix = sparse.csr_matrix(entries, shape=(size, size))
    return sparse.csgraph.connected_components(matrix, connection="strong")[1]


def largest_first(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Groups numbered from 0 by size and then by first member, and their sizes.

    >>> [part.tolist() for part in largest_first(np.array([3, 1, 1, 0]))]
    [[1, 0, 0, 2], [2, 1, 1]]
    """
    sizes = np.bincount(labels)
    firsts = np.full(len(sizes), len(labels))
    np.minimum.at(firsts, labels, np.arange(len(labels)))
    used = np.flatnonzero(sizes)
    ranked = used[np.lexsort((firsts[used], -sizes[used]))]
    numbers = np.empty(len(sizes), np.int64)
    numbers[ranked] = np.arange(len(ranked))
    return numbers[labels], sizes[ranked]
