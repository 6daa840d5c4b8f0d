"""The Inductive Miner, and with noise its variant for infrequent behaviour (IMf)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from workbench.engine.jobs import current_job
from workbench.engine.process.discovery.cuts import Graph, find_cut
from workbench.engine.process.discovery.splitting import bridges, chop, split
from workbench.engine.process.discovery.sublogs import Counts, Sublog, count, frequent
from workbench.engine.process.models.bitsets import members, rows_of
from workbench.engine.process.models.tree import SILENT, Leaf, Operator, Tree, compose, fold
from workbench.engine.process.traces import Traces

STAGE = "Discovering the model"
# Looking for a concurrent activity costs a search for a cut for each one tried. This many cells of
# their matrices cover all of up to 100 activities; past that, the best connected few are tried.
CONCURRENT_CELLS = 1_000_000
LEAST_TRIED = 3

# The sublogs still to mine, and how to make a tree of theirs.
type Step = tuple[list[Sublog], Callable[[list[Tree]], Tree]]


def mine_inductive(traces: Traces, noise: float) -> Tree:
    job = current_job()
    placed = 0

    def expand(log: Sublog) -> Step:
        nonlocal placed
        job.report(STAGE, placed / max(len(traces.activities), 1))
        sublogs, combine = _step(log, noise)
        if not sublogs:
            placed += len(log.activities)
        return sublogs, combine

    return fold(Sublog.of(traces), expand)


def _finished(tree: Tree) -> Step:
    return [], lambda _: tree


def _step(log: Sublog, noise: float) -> Step:
    if not len(log.weights):
        return _finished(SILENT)
    if log.empty > noise * (log.cases + log.empty):
        return [log.with_empty(0)], lambda trees: compose("choice", [SILENT, *trees])
    if len(log.activities) == 1:
        return _finished(_single_activity(log.activities[0], log))

    counts = count(log.with_empty(0))
    (nodes,) = rows_of(counts.cases[None] > 0)
    if nodes.bit_count() == 1:
        return _finished(_single_activity(log.activities[nodes.bit_length() - 1], log))
    if cut := find_cut(Graph.of(counts.follows > 0, nodes)):
        return _divided(log, *cut)
    if noise:
        kept = frequent(counts.follows, noise)
        kept[:, -1] = counts.follows[:, -1] > 0
        if cut := find_cut(Graph.of(kept, nodes)):
            return _divided(log, *cut, noisy=True)
    return _fall_through(log, counts, nodes)


def _single_activity(activity: str, log: Sublog) -> Tree:
    """Noise never removes a repeat: on real logs that cost fitness and gained little precision."""
    repeats = len(log.codes) > len(log.weights)
    return compose("loop", [Leaf(activity), SILENT]) if repeats else Leaf(activity)


def _divided(log: Sublog, operator: Operator, groups: list[int], *, noisy: bool = False) -> Step:
    return split(log, operator, groups, noisy=noisy), partial(compose, operator)


def _fall_through(log: Sublog, counts: Counts, nodes: int) -> Step:
    """With no cut, the first of several ever less precise ways to go on. All fit the sublog."""
    follows = counts.follows > 0
    once_in_each = np.flatnonzero((counts.cases == log.cases) & (counts.events == log.cases))
    aside = int(once_in_each[0]) if len(once_in_each) else _concurrent(log, follows, nodes)
    if aside is not None:
        return _divided(log, "parallel", [1 << aside, nodes ^ 1 << aside])

    starts, ends = follows[-1, :-1], follows[:-1, -1]
    for last in (ends, np.ones_like(ends)):
        breaks = np.outer(last, starts)
        if (breaks & follows[:-1, :-1]).any():
            return [chop(log, breaks)], lambda trees: compose("loop", [*trees, SILENT])

    anything = compose("choice", [Leaf(log.activities[node]) for node in members(nodes)])
    return _finished(compose("loop", [anything, SILENT]))


def _concurrent(log: Sublog, follows: np.ndarray, nodes: int) -> int | None:
    """An activity without which the rest has a cut."""
    degree = (follows.sum(axis=0) + follows.sum(axis=1)).tolist()
    best_connected = sorted(members(nodes), key=lambda node: -degree[node])
    tried = sorted(best_connected[: max(LEAST_TRIED, CONCURRENT_CELLS // len(log.activities) ** 2)])
    for activity, pairs in zip(tried, bridges(log, tried), strict=True):
        if find_cut(Graph.of(follows | pairs, nodes ^ 1 << activity)):
            return activity
    return None
