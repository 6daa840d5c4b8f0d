"""The dependency graph of the Heuristics Miner (Weijters, van der Aalst and de Medeiros, 2006)."""

from typing import NamedTuple

import numpy as np

from workbench.engine.columns.kernels import kernel
from workbench.engine.process.discovery.sublogs import Sublog, count, significant


class Dependencies(NamedTuple):
    """Matrices laid out like `Counts.follows`.

    `unordered` marks the pairs that come in both orders, with no arc either way.
    """

    follows: np.ndarray
    arcs: np.ndarray
    unordered: np.ndarray


@kernel("void(i2[::1], i8[::1], i8[::1], i8[:, ::1])")
def _count_returns(
    codes: np.ndarray, offsets: np.ndarray, weights: np.ndarray, returns: np.ndarray
) -> None:
    for trace in range(len(weights)):
        for at in range(offsets[trace] + 2, offsets[trace + 1]):
            if codes[at - 2] == codes[at]:
                returns[codes[at], codes[at - 1]] += weights[trace]


def dependency_measure(follows: np.ndarray) -> np.ndarray:
    """How surely each row's activity causes each column's, from -1 to 1.

    >>> dependency_measure(np.array([[0, 4, 0], [1, 0, 3], [3, 0, 0]]))[0].tolist()
    [0.0, 0.5, 0.0]
    """
    back = follows.T.copy()
    # Nothing comes before the start or after the end, and a repeat has no other direction.
    back[-1] = back[:, -1] = 0
    np.fill_diagonal(back, 0)
    return (follows - back) / (follows + back + 1)


def find_dependencies(log: Sublog, noise: float, threshold: float) -> Dependencies:
    follows = count(log).follows
    measure = dependency_measure(follows)
    kept = significant(follows, noise)
    arcs = kept & (measure >= threshold)

    both_ways = kept & kept.T
    both_ways[-1] = both_ways[:, -1] = False
    np.fill_diagonal(both_ways, False)
    either_way = follows + follows.T
    returns = np.zeros_like(follows)
    _count_returns(log.codes, log.offsets, log.weights, returns)
    returns = returns + returns.T
    # An activity that repeats beside a concurrent one also makes the pattern a, b, a.
    single = ~arcs.diagonal()
    alternating = _sure(returns, threshold) & (2 * returns > noise * either_way)
    arcs |= both_ways & alternating & np.outer(single, single)

    unordered = both_ways & _sure(either_way, threshold) & ~arcs & ~arcs.T
    strength = np.where(follows > 0, measure, -np.inf)
    np.fill_diagonal(strength, -np.inf)
    _connect(arcs, strength)
    _connect(arcs.T, strength.T)
    # A pair that was needed one way, though it is about as common the other way, is a loop.
    arcs |= unordered & arcs.T
    return Dependencies(follows, arcs, unordered & ~arcs)


def _sure(times: np.ndarray, threshold: float) -> np.ndarray:
    return times / (times + 1) >= threshold


def _connect(arcs: np.ndarray, strength: np.ndarray) -> None:
    """Add each activity's best cause, then the best arcs that let the start reach everything."""
    start = len(arcs) - 1
    if not start:
        return
    everything = np.arange(len(arcs))
    arcs[strength[:, :-1].argmax(axis=0), everything[:-1]] = True

    unreached = everything != start
    best, best_source = np.full(len(arcs), -np.inf), np.full(len(arcs), start)
    source = start
    while unreached.any():
        offered = np.where(arcs[source], np.inf, strength[source])
        best_source[offered > best] = source
        best = np.maximum(best, offered)
        source = int(np.where(unreached, best, -np.inf).argmax())
        arcs[best_source[source], source] = True
        unreached[source] = False
