"""How the leaves of one dimension count in the elements that an area asks for."""

from typing import NamedTuple

import numpy as np

from workbench.engine.columns.kernels import kernel
from workbench.engine.cubes.cells.graph import Graph
from workbench.engine.errors import LimitError
from workbench.engine.jobs import current_job

BYTES_PER_LINK = 100  # at the peak, while they are sorted


class FanOut(NamedTuple):
    """Bin `b` counts in `targets[starts[b] : starts[b + 1]]`, with these `weights`."""

    starts: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


class Route(NamedTuple):
    """A scan adds a cell under the leaf `code` to `bins[code]`, times `weights[code]`.

    The bin is -1 for a leaf outside the area. Without a `fan_out`, the bins are the targets.
    """

    bins: np.ndarray
    weights: np.ndarray
    bin_count: int
    target_count: int
    fan_out: FanOut | None


@kernel("void(int64[::1], int32[::1], float64[::1], int64[::1], int64[::1])")
def _label_alike(
    targets: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    successors: np.ndarray,
) -> None:
    """Leaves that end with one label have the same weights in the same targets.

    Each target in turn splits the labels. A label is the number of the link that began it.
    """
    for link in range(len(codes)):
        before = labels[codes[link]]
        twin = successors[before]
        if twin < 0 or targets[twin] != targets[link] or weights[twin] != weights[link]:
            twin = successors[before] = link
        labels[codes[link]] = twin


def route(graph: Graph, tops: np.ndarray) -> Route:
    """The route to the members at the places `tops`, of which there is at least one."""
    targets, codes, weights = _links(graph, tops)
    leaves = len(graph.leaves)
    bins, factors = np.full(leaves, -1, np.int64), np.ones(leaves)
    if np.bincount(codes).max() == 1:
        bins[codes], factors[codes] = targets, weights
        return Route(bins, factors, len(tops), len(tops), None)

    # Sending each cell to its many targets is what makes a scan slow. Leaves that count alike
    # share a bin, and only the bins' sums are sent on.
    labels = np.full(leaves, len(codes))
    _label_alike(targets, codes, weights, labels, np.full(len(codes) + 1, -1))
    inside = np.flatnonzero(labels < len(codes))
    _, firsts, bins[inside] = np.unique(labels[inside], return_index=True, return_inverse=True)
    links = np.flatnonzero(codes == inside[firsts][bins[codes]])
    links = links[np.argsort(bins[codes[links]], kind="stable")]
    starts = np.searchsorted(bins[codes[links]], np.arange(len(firsts) + 1))
    fan_out = FanOut(starts, targets[links], weights[links])
    return Route(bins, factors, len(firsts), len(tops), fan_out)


def _links(graph: Graph, tops: np.ndarray) -> list[np.ndarray]:
    """The target, the leaf's code and the weight of each pair of a target and a leaf below it."""
    batches, room = [], current_job().memory_limit // BYTES_PER_LINK
    for targets, places, weights in graph.reach(tops):
        codes = graph.codes[places]
        links = np.flatnonzero(codes >= 0)
        batches.append((targets[links], codes[links], weights[links]))
        room -= len(links)
        if room < 0:
            raise LimitError(
                f"The {len(tops):,} elements have more below them than fits in memory.",
                hint="Ask for fewer consolidated elements at a time.",
            )
    return [np.concatenate(column) for column in zip(*batches, strict=True)]
