"""The Alpha algorithm (van der Aalst, Weijters and Maruster, 2004)."""

from collections.abc import Iterator

import numpy as np

from workbench.engine.errors import LimitError
from workbench.engine.jobs import current_job
from workbench.engine.process.discovery.sublogs import Sublog, count, significant
from workbench.engine.process.models.bitsets import members, rows_of
from workbench.engine.process.models.building import SINK, SOURCE, NetBuilder
from workbench.engine.process.models.net import PetriNet
from workbench.engine.process.traces import Traces

# The number of places can grow exponentially with that of the activities.
MOST_ARCS = 1_000_000
MOST_STEPS = 10_000_000


def mine_alpha(traces: Traces, noise: float) -> PetriNet:
    size = len(traces.activities)
    follows = significant(count(Sublog.of(traces)).follows, noise)
    net = NetBuilder()
    takes = [[SOURCE] if starts else [] for starts in follows[-1, :-1]]
    gives = [[SINK] if ends else [] for ends in follows[:-1, -1]]
    arcs = 0
    for pair in _maximal_pairs(follows[:-1, :-1]):
        place = net.place()
        for node in members(pair):
            (gives[node] if node < size else takes[node - size]).append(place)
        arcs += pair.bit_count()
        if arcs > MOST_ARCS:
            raise _too_tangled(f"its net would have more than {MOST_ARCS:,} arcs")
    for activity, before, after in zip(traces.activities, takes, gives, strict=True):
        net.transition(activity, before, after)
    if follows[-1, -1] or not size:
        net.transition(None, [SOURCE], [SINK])
    return net.build()


def _maximal_pairs(follows: np.ndarray) -> Iterator[int]:
    """Each place, as a set of its causes and, shifted past all activities, its effects.

    Take each activity once as a cause and once as an effect. Join two on the same side if they are
    unrelated, and two on opposite sides if they are causal. The places are the maximal cliques with
    both sides, which Bron and Kerbosch's search finds from their first cause and first effect.
    """
    size = len(follows)
    if not size:
        return
    no_loop = ~follows.diagonal()
    usable = np.outer(no_loop, no_loop)
    causal = follows & ~follows.T & usable
    unrelated = ~follows & ~follows.T & usable & ~np.eye(size, dtype=bool)
    adjacent = rows_of(np.block([[unrelated, causal], [causal.T, unrelated]]))

    job = current_job()
    steps = 0
    for cause in range(size):
        job.report("Finding places", cause / size)
        for effect in members(adjacent[cause] >> size << size):
            common = adjacent[cause] & adjacent[effect]
            earlier = ((1 << cause) - 1) | ((1 << effect) - (1 << size))
            pending = [(1 << cause | 1 << effect, common & ~earlier, common & earlier)]
            while pending:
                clique, candidates, tried = pending.pop()
                if not candidates | tried:
                    yield clique
                steps += 1 + (candidates | tried).bit_count()
                if steps > MOST_STEPS:
                    raise _too_tangled(f"the search for places took over {MOST_STEPS:,} steps")
                pending += _branches(adjacent, clique, candidates, tried)


def _branches(
    adjacent: list[int], clique: int, candidates: int, tried: int
) -> Iterator[tuple[int, int, int]]:
    if not candidates:
        return
    fewest = candidates  # those not adjacent to the best pivot
    for node in members(tried):
        missed = candidates & ~adjacent[node]
        if not missed:
            return
        fewest = min(fewest, missed, key=int.bit_count)
    certain = 0
    for node in members(candidates):
        missed = candidates & ~adjacent[node]
        if missed == 1 << node:
            certain |= missed
            tried &= adjacent[node]
        fewest = min(fewest, missed, key=int.bit_count)
    if certain:  # adjacent to all other candidates, so in every clique from here
        yield clique | certain, candidates ^ certain, tried
        return
    for node in members(fewest):
        yield clique | 1 << node, candidates & adjacent[node], tried & adjacent[node]
        candidates ^= 1 << node
        tried |= 1 << node


def _too_tangled(reason: str) -> LimitError:
    return LimitError(
        f"The log is too tangled for the Alpha algorithm: {reason}.",
        hint='Raise `noise=`, filter out rare activities, or discover with "inductive".',
    )
