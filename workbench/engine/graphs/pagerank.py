"""PageRank by power iteration, until its error is sure to be small enough."""

import functools
import itertools

import numpy as np

from workbench.engine.columns import threads
from workbench.engine.columns.kernels import kernel, prefetch, signed, unsigned
from workbench.engine.graphs.adjacency import ADJACENCY
from workbench.engine.graphs.network import Network
from workbench.engine.jobs import current_job

STAGE = "Computing PageRank"
EDGES_A_BLOCK = 1 << 18
EDGES_AHEAD = 48
FLOATS = "float64[::1]"


@kernel(f"UniTuple(float64, 2)({ADJACENCY}, {', '.join([FLOATS] * 5)}, float64, int64, int64)")
def _step(
    offsets: np.ndarray,
    neighbours: np.ndarray,
    chances: np.ndarray,
    passed_on: np.ndarray,
    jumps: np.ndarray,
    ranks: np.ndarray,
    shares: np.ndarray,
    next_shares: np.ndarray,
    jumping: float,
    start: int,
    stop: int,
) -> tuple[float, float]:
    """Renew some ranks. Gives how much they moved, and how much of them will follow edges."""
    change = following = 0.0
    last = len(neighbours) - 1
    for vertex in range(start, stop):
        rank = jumping * jumps[vertex]
        for edge in range(offsets[vertex], offsets[vertex + 1]):
            coming = neighbours[unsigned(min(edge + EDGES_AHEAD, last))]
            prefetch(signed(shares.ctypes.data) + 8 * coming)
            share = shares[neighbours[unsigned(edge)]]
            rank += share * chances[unsigned(edge)] if len(chances) else share
        change += abs(rank - ranks[vertex])
        following += rank if passed_on[vertex] else 0.0
        ranks[vertex], next_shares[vertex] = rank, rank * passed_on[vertex]
    return change, following


def pagerank(
    network: Network,
    weights: np.ndarray | None,
    jumps: np.ndarray,
    damping: float,
    tolerance: float,
) -> np.ndarray:
    """`jumps` sums to 1. The errors of the ranks sum to less than `tolerance`."""
    incoming = network.adjacency("in", weights)
    leaving = np.bincount(incoming.neighbours, None if weights is None else incoming.amounts)
    leaving = np.pad(leaving.astype(np.float64), (0, len(network) - len(leaving)))
    is_dangling = leaving == 0
    leaving[is_dangling] = 1
    if weights is None:
        passed_on = damping / leaving
    else:
        np.divide(incoming.amounts, leaving[incoming.neighbours], out=incoming.amounts)
        passed_on = np.full(len(network), damping)
    passed_on[is_dangling] = 0

    work = incoming.offsets + np.arange(len(network) + 1)
    cuts = [*np.searchsorted(work, range(0, work[-1], EDGES_A_BLOCK)).tolist(), len(network)]
    ranks = jumps.copy()
    shares, next_shares = ranks * passed_on, np.empty_like(ranks)
    following = ranks[~is_dangling].sum()
    job, error = current_job(), 2.0
    while error >= tolerance:
        job.report(STAGE, float(np.log(error / 2) / np.log(tolerance / 2)))
        arrays = passed_on, jumps, ranks, shares, next_shares
        step = functools.partial(_step, *incoming, *arrays, 1 - damping * following)
        blocks = [functools.partial(step, *block) for block in itertools.pairwise(cuts)]
        change, following = np.sum(threads.run_all(STAGE, blocks, work[-1]), axis=0)
        shares, next_shares = next_shares, shares
        # A step shrinks the error by the damping at least, which gives both bounds.
        error = damping * min(error, change / (1 - damping))
    return ranks
