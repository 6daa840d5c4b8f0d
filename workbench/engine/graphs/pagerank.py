"""PageRank by power iteration, until its error is sure to be small enough.

Edges are laid out in tiles: by a block of targets, whose sums stay in the cache, and within that
by a stretch of sources. One flat loop over them is over twice as fast as a loop for each vertex.
"""

import functools
from typing import NamedTuple

import numpy as np

from workbench.engine.columns import threads
from workbench.engine.columns.kernels import kernel, unsigned
from workbench.engine.graphs.adjacency import tally
from workbench.engine.graphs.network import Network
from workbench.engine.jobs import current_job

STAGE = "Computing PageRank"
FEWEST_BLOCK_BITS, MOST_BLOCK_BITS = 14, 16
STRETCH_BITS = 7
TILES = "Tuple((uint32[::1], uint16[::1], float64[::1]))"
FLOATS = "float64[::1]"


class Tiles(NamedTuple):
    """Each edge's source, its target's place in the block, and its weight if there are any."""

    sources: np.ndarray
    places: np.ndarray
    weights: np.ndarray


@kernel(f"void(uint32[::1], uint32[::1], {FLOATS}, int64, int64, int64[::1], {TILES})")
def _lay_out(
    sources: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    source_shift: int,
    block_bits: int,
    ends: np.ndarray,
    tiles: tuple,
) -> None:
    for edge in range(len(sources)):
        ends[(targets[edge] >> block_bits << STRETCH_BITS) + (sources[edge] >> source_shift)] += 1
    start = 0
    for tile in range(len(ends)):
        ends[tile], start = start, start + ends[tile]
    for edge in range(len(sources)):
        tile = (targets[edge] >> block_bits << STRETCH_BITS) + (sources[edge] >> source_shift)
        at = ends[tile]
        ends[tile] = at + 1
        tiles[0][at], tiles[1][at] = sources[edge], targets[edge] & ((1 << block_bits) - 1)
        if len(weights):
            tiles[2][at] = weights[edge]


@kernel(f"UniTuple(float64, 2)({TILES}, {', '.join([FLOATS] * 5)}, float64)")
def _step(
    tiles: tuple,
    shares: np.ndarray,
    passed_on: np.ndarray,
    jumps: np.ndarray,
    ranks: np.ndarray,
    next_shares: np.ndarray,
    jumping: float,
) -> tuple[float, float]:
    """Renew a block's ranks. Gives how much they moved, and how much of them can follow edges."""
    sources, places, chances = tiles
    sums = next_shares
    for vertex in range(len(sums)):
        sums[vertex] = jumping * jumps[vertex]
    if len(chances):
        for edge in range(unsigned(len(sources))):
            sums[places[edge]] += shares[sources[edge]] * chances[edge]
    else:
        for edge in range(unsigned(len(sources))):
            sums[places[edge]] += shares[sources[edge]]
    change = following = 0.0
    for vertex in range(len(sums)):
        rank = sums[vertex]
        change += abs(rank - ranks[vertex])
        following += rank * (passed_on[vertex] > 0)
        ranks[vertex], next_shares[vertex] = rank, rank * passed_on[vertex]
    return change, following


def _tile(network: Network, weights: np.ndarray | None) -> tuple[Tiles, list[tuple[slice, Tiles]]]:
    """All tiles, and each block's vertices with its part of them."""
    sources, targets, amounts = network.arcs("out", weights)
    size, bits = len(network), len(network).bit_length()
    block_bits = min(max(bits - 4, FEWEST_BLOCK_BITS), MOST_BLOCK_BITS)
    firsts = range(0, size, 1 << block_bits)
    tiles = Tiles(np.empty_like(sources), np.empty_like(sources, np.uint16), np.empty_like(amounts))
    ends = np.zeros((len(firsts), 1 << STRETCH_BITS), np.int64)
    shifts = max(bits - STRETCH_BITS, 0), block_bits
    _lay_out(sources, targets, amounts, *shifts, ends.ravel(), tuple(tiles))
    blocks = []
    for first, start, stop in zip(firsts, [0, *ends[:-1, -1]], ends[:, -1], strict=True):
        edges = Tiles._make(array[start:stop] for array in tiles)
        blocks.append((slice(first, first + firsts.step), edges))
    return tiles, blocks


def pagerank(
    network: Network,
    weights: np.ndarray | None,
    jumps: np.ndarray,
    damping: float,
    tolerance: float,
) -> np.ndarray:
    """`jumps` sums to 1. The errors of the ranks sum to less than `tolerance`."""
    tiles, blocks = _tile(network, weights)
    leaving = tally(tiles.sources, tiles.weights, len(network))
    is_dangling = leaving == 0
    leaving[is_dangling] = 1
    if weights is None:
        passed_on = damping / leaving
    else:
        # Chances, as the reciprocal of a tiny total would overflow.
        np.divide(tiles.weights, leaving.take(tiles.sources), out=tiles.weights)
        passed_on = np.full(len(network), damping)
    passed_on[is_dangling] = 0

    ranks = jumps.copy()
    shares, next_shares = ranks * passed_on, np.empty_like(ranks)
    following = ranks[~is_dangling].sum()
    job, error = current_job(), 2.0
    while error >= tolerance:
        job.report(STAGE, float(np.log(error / 2) / np.log(tolerance / 2)))
        steps, jumping = [], 1 - damping * following
        for vertices, edges in blocks:
            own = passed_on[vertices], jumps[vertices], ranks[vertices], next_shares[vertices]
            steps.append(functools.partial(_step, tuple(edges), shares, *own, jumping))
        change, following = np.sum(threads.run_all(STAGE, steps, len(tiles.sources)), axis=0)
        shares, next_shares = next_shares, shares
        # A step shrinks the error by the damping at least, which gives both bounds.
        error = damping * min(error, change / (1 - damping))
    return ranks
