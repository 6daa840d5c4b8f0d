"""The directly-follows graph of a log's commonest activities, and which of its paths to show."""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.engine.process.events import Events
from workbench.engine.process.groups import Summary, tally

# From one activity to another. None is the start as a source, and the end as a target.
type Path = tuple[str | None, str | None]


class Figures(NamedTuple):
    """The times are in ticks: waiting for a path, service for an activity. NaN if unknown."""

    events: int = 0
    cases: int = 0
    median: float = math.nan
    mean: float = math.nan
    total: float = math.nan


@dataclass(frozen=True)
class Graph:
    cases: int
    activities: dict[str, Figures]
    paths: dict[Path, Figures]


def graph_of(events: Events, among: Collection[str]) -> Graph:
    """The graph of the log as if it had only these activities.

    Leaving out their events, and not just their boxes, means that as many paths enter and leave
    each activity as it has events. A case with none of them goes straight from start to end.
    """
    cases = len(events.cases)
    kept = np.array([label in among for label in events.labels], bool)
    if not kept.all():
        events = events.keep_events(kept[events.codes])
    paths: dict[Path, Figures] = {}
    if passing := cases - len(events.cases):
        paths[None, None] = Figures(passing, passing)
    if not len(events):
        return Graph(cases, {}, paths)

    labels, steps, timed = events.labels, events.steps, events.clock.timed
    services = events.services if events.has_starts else None
    activities = _figures(events.codes, len(labels), events.offsets, services)
    # An activity that is only ever logged as complete has no service time, rather than 0.
    activities = [it if it.total else Figures(it.events, it.cases) for it in activities]
    waits = events.waits if timed else None
    follows = _figures(steps.of_event, len(steps.source), events.offsets, waits)
    for source, target, figures in zip(
        steps.source.tolist(), steps.target.tolist(), follows, strict=True
    ):
        paths[labels[source], labels[target]] = figures
    for code, count in enumerate(np.bincount(events.codes[events.firsts]).tolist()):
        if count:
            paths[None, labels[code]] = Figures(count, count)
    for code, count in enumerate(np.bincount(events.codes[events.lasts]).tolist()):
        if count:
            paths[labels[code], None] = Figures(count, count)
    return Graph(cases, dict(zip(labels, activities, strict=True)), paths)


def _figures(
    keys: np.ndarray, groups: int, offsets: np.ndarray, ticks: np.ndarray | None
) -> list[Figures]:
    columns = list(tally(keys, groups, offsets))
    if ticks is not None and groups:
        times = Summary(keys, groups, ticks)
        columns += [times.percentile(50), times.mean, times.total]
    return [Figures(*row) for row in zip(*(it.tolist() for it in columns), strict=True)]


def spanning_paths(weights: Mapping[Path, float], *, backwards: bool = False) -> list[Path]:
    """One way from the start to each activity, or from each to the end, by heavy paths.

    >>> spanning_paths({(None, "a"): 9, (None, "b"): 1, ("a", "b"): 8, ("b", None): 9})
    [(None, 'a'), ('a', 'b')]
    """
    near, far = (1, 0) if backwards else (0, 1)
    onward = defaultdict(list)
    for order, (path, weight) in enumerate(weights.items()):
        onward[path[near]].append((-weight, order, path))
    reached: set[str | None] = {None}
    frontier, chosen = sorted(onward[None]), []
    while frontier and len(reached) < len(onward):
        *_, path = heapq.heappop(frontier)
        if path[far] not in reached:
            reached.add(path[far])
            chosen.append(path)
            for entry in onward[path[far]]:
                if entry[2][far] not in reached:
                    heapq.heappush(frontier, entry)
    return chosen


def rank_paths(graphs: Collection[Graph]) -> tuple[list[Path], list[Path], dict[Path, float]]:
    """The paths that keep every activity between start and end, the rest in order, and weights.

    A path ranks by its share of all steps or of all waiting, whichever is larger, so that a rare
    bottleneck shows early.
    """
    weights: dict[Path, float] = defaultdict(float)
    interest: dict[Path, float] = defaultdict(float)
    for graph in graphs:
        steps = sum(figures.events for figures in graph.paths.values())
        waiting = sum(figures.total for figures in graph.paths.values() if figures.total > 0)
        for path, figures in graph.paths.items():
            weights[path] += figures.events / steps
            lost = figures.total / waiting if figures.total > 0 else 0
            interest[path] = max(interest[path], figures.events / steps, lost)
    needed = dict.fromkeys(spanning_paths(weights) + spanning_paths(weights, backwards=True))
    others = sorted((path for path in weights if path not in needed), key=lambda it: -interest[it])
    return list(needed), others, weights
