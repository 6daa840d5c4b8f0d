"""Triangles, each found once from its corner with the fewest edges."""

import numpy as np

from workbench.engine.columns.kernels import kernel, prefetch, signed, unsigned
from workbench.engine.graphs.adjacency import NO_AMOUNTS, group, simplify
from workbench.engine.graphs.lanes import STEPS_A_CALL, run_lanes
from workbench.engine.graphs.network import Network

VERTICES_A_BLOCK = 64
EDGES_AHEAD = 8


@kernel("int64(int64[::1], uint32[::1], uint8[::1], int64[::1], int64, int64)")
def _count(
    offsets: np.ndarray,
    neighbours: np.ndarray,
    marks: np.ndarray,
    counts: np.ndarray,
    block: int,
    stride: int,
) -> int:
    steps, last = 0, len(neighbours) - 1
    while block * VERTICES_A_BLOCK < len(counts) and steps < STEPS_A_CALL:
        first = block * VERTICES_A_BLOCK
        for vertex in range(first, min(first + VERTICES_A_BLOCK, len(counts))):
            start, stop = offsets[vertex], offsets[vertex + 1]
            for edge in range(start, stop):
                marks[neighbours[edge]] = 1
            for edge in range(start, stop):
                later = neighbours[min(edge + 2 * EDGES_AHEAD, last)]
                prefetch(signed(offsets.ctypes.data) + 8 * later)
                sooner = neighbours[min(edge + EDGES_AHEAD, last)]
                prefetch(signed(neighbours.ctypes.data) + 4 * offsets[sooner])
                second = neighbours[edge]
                for onward in range(unsigned(offsets[second]), unsigned(offsets[second + 1])):
                    if marks[neighbours[onward]]:
                        counts[vertex] += 1
                        counts[second] += 1
                        counts[neighbours[onward]] += 1
                steps += 1 + offsets[second + 1] - offsets[second]
            for edge in range(start, stop):
                marks[neighbours[edge]] = 0
        block += stride
    return block


@kernel("void(uint32[::1], uint32[::1], uint32[::1], uint32[::1], uint32[::1])")
def _point_upwards(
    sources: np.ndarray,
    targets: np.ndarray,
    degrees: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
) -> None:
    for edge in range(len(sources)):
        one, other = min(sources[edge], targets[edge]), max(sources[edge], targets[edge])
        rises = degrees[one] <= degrees[other]
        lows[edge], highs[edge] = (one, other) if rises else (other, one)


def triangles(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """Each vertex's triangles and clustering, without direction, loops or parallel edges."""
    size = len(network)
    degrees = np.add(*network.totals(None)).astype(np.uint32)
    lows, highs = np.empty((2, len(network.sources)), np.uint32)
    _point_upwards(network.sources, network.targets, degrees, lows, highs)
    offsets, neighbours, _ = simplify(group(size, lows, highs, NO_AMOUNTS), adding=False)
    lanes = run_lanes(
        "Counting triangles",
        -(-size // VERTICES_A_BLOCK),
        8 * len(neighbours),
        lambda: (np.zeros(size, np.uint8), np.zeros(size, np.int64)),
        lambda state, *blocks: _count(offsets, neighbours, *state, *blocks),
    )
    counts = np.sum([counts for _, counts in lanes], axis=0)
    around = np.diff(offsets) + np.bincount(neighbours, minlength=size)
    return counts, 2 * counts / np.maximum(around * (around - 1), 1)
