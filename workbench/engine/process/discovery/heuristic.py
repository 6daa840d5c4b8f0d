"""The Heuristics Miner's splits and joins, and a sound Petri net of them.

The paper decides each split and join by itself, so its nets often deadlock or pile up tokens. Here
a cluster of unordered activities runs in parallel only if the net stays sound. If not, they get
arcs to each other and take turns. With no parallel cluster the net holds one token, and is sound.
"""

from collections import deque

import numpy as np

from workbench.engine.jobs import current_job
from workbench.engine.process.discovery.dependencies import Dependencies, find_dependencies
from workbench.engine.process.discovery.sublogs import Sublog
from workbench.engine.process.models.bitsets import (
    components,
    lowest,
    members,
    neighbours_of,
    rows_of,
)
from workbench.engine.process.models.building import SINK, SOURCE, NetBuilder, net_of_tree
from workbench.engine.process.models.finishing import always_finishes
from workbench.engine.process.models.net import PetriNet
from workbench.engine.process.models.tree import SILENT
from workbench.engine.process.traces import Traces

AND_THRESHOLD = 0.1  # the paper's
# An activity that takes turns gets arcs to at most this many of its partners, the commonest.
MOST_PARTNERS = 20
# Trials of clusters stop once their nets have had this many arcs between activities in all.
TRIAL_ARCS = 100_000
# A split or join that needs more places than this is taken for an accident of the log.
MOST_PLACES = 200


def mine_heuristic(traces: Traces, noise: float, threshold: float) -> PetriNet:
    if not traces.activities:
        return net_of_tree(SILENT)
    found = find_dependencies(Sublog.of(traces), noise, threshold)
    turns = _commonest_partners(found)
    clusters = _clusters(found)

    job = current_job()
    trials = TRIAL_ARCS // int((found.arcs | turns).sum())
    parallel = 0
    best = None
    pending = deque([clusters] if clusters else [])
    for trial in range(trials):
        if not pending:
            break
        job.report("Matching splits with joins", trial / trials)
        batch = pending.popleft()
        net = _net(traces.activities, found, turns, parallel | sum(batch))
        if net is not None and always_finishes(net):
            best = net
            parallel |= sum(batch)
        elif len(batch) > 1:
            pending += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
    best = best or _net(traces.activities, found, turns, 0)
    assert best is not None
    return best


def _clusters(found: Dependencies) -> list[int]:
    """The connected sets of unordered activities in which two have a cause in common."""
    partners, causes = rows_of(found.unordered), rows_of(found.arcs.T)
    return [
        cluster
        for cluster in components(partners, (1 << len(partners)) - 1)
        if any(causes[node] & neighbours_of(causes, partners[node]) for node in members(cluster))
    ]


def _commonest_partners(found: Dependencies) -> np.ndarray:
    counts = np.where(found.unordered, found.follows, 0)
    commonest = np.argsort(-counts, axis=1, kind="stable")[:, :MOST_PARTNERS]
    chosen = np.zeros_like(found.unordered)
    np.put_along_axis(chosen, commonest, True, axis=1)
    return chosen & found.unordered


def _net(
    activities: tuple[str, ...], found: Dependencies, turns: np.ndarray, parallel: int
) -> PetriNet | None:
    """Each activity takes from and gives to a place for each set of alternative neighbours.

    A silent transition for each arc carries the tokens between them.
    """
    border = len(activities)
    is_parallel = np.zeros((border + 1, 1), bool)
    is_parallel[list(members(parallel))] = True
    arcs = found.arcs | (turns & ~is_parallel)
    overlaps = (found.follows + found.follows.T) * (found.unordered & is_parallel)

    net = NetBuilder()
    outputs = _places(net, arcs, found.follows, overlaps)
    inputs = _places(net, arcs.T, found.follows.T, overlaps)
    if outputs is None or inputs is None:
        return None

    def all_of(places: dict[int, list[int]]) -> set[int]:
        return set().union(*places.values())

    net.transition(None, [SOURCE], all_of(outputs[border]))
    for code, activity in enumerate(activities):
        net.transition(activity, all_of(inputs[code]), all_of(outputs[code]))
    net.transition(None, all_of(inputs[border]), [SINK])
    for source, target in np.argwhere(arcs).tolist():
        net.transition(None, outputs[source][target], inputs[target][source])
    return net.build()


def _places(
    net: NetBuilder, arcs: np.ndarray, follows: np.ndarray, overlaps: np.ndarray
) -> list[dict[int, list[int]]] | None:
    """For each activity and each of its neighbours, the places that the arc between them uses."""
    result = []
    for activity in range(len(arcs)):
        neighbours = np.flatnonzero(arcs[activity])
        times = follows[activity, neighbours]
        measure = overlaps[np.ix_(neighbours, neighbours)] / (times[:, None] + times + 1)
        groups = _alternatives(rows_of(measure < AND_THRESHOLD))
        if groups is None:
            return None
        used: list[list[int]] = [[] for _ in neighbours]
        for group in groups:
            place = net.place()
            for at in members(group):
                used[at].append(place)
        result.append(dict(zip(neighbours.tolist(), used, strict=True)))
    return result


def _alternatives(excludes: list[int]) -> list[int] | None:
    """Maximal sets that exclude each other, such that every two that do so share a set.

    >>> [bin(group) for group in _alternatives([0b101, 0b110, 0b111])]
    ['0b101', '0b110']
    """
    groups: list[int] = []
    uncovered = list(excludes)
    for first in range(len(excludes)):
        while uncovered[first]:
            if len(groups) == MOST_PLACES:
                return None
            group = 1 << first
            candidates = excludes[first] & ~group
            while candidates:
                chosen = lowest(candidates & uncovered[first] or candidates)
                group |= 1 << chosen
                candidates &= excludes[chosen] & ~group
            groups.append(group)
            for node in members(group):
                uncovered[node] &= ~group
    return groups
