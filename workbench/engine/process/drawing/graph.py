"""The directly-follows graph of a log's commonest activities, and which of its paths to show."""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from workbench.engine.process import samples
from workbench.engine.process.events import Events
from workbench.engine.tables.files.writing.spelling import as_text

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
    cases, events = events.case_count, events.keep_activities(among)
    paths: dict[Path, Figures] = {}
    if passing := cases - events.case_count:
        paths[None, None] = Figures(passing, passing)
    if not len(events):
        return Graph(cases, {}, paths)

    labels, follows = events.labels, events.measure(samples.paths)
    activities = _figures(events.measure(samples.activities, events.has_starts))
    # An activity that is only ever logged as complete has no service time, rather than 0.
    activities = [it if it.total else Figures(it.events, it.cases) for it in activities]
    sources, targets = (as_text(it.combine_chunks()).to_pylist() for it in follows.names.columns)
    for source, target, figures in zip(sources, targets, _figures(follows), strict=True):
        paths[source, target] = figures if events.clock.timed else Figures(*figures[:2])
    for label, count in zip(labels, events.measure(samples.firsts).counts.events, strict=True):
        if count:
            paths[None, label] = Figures(int(count), int(count))
    for label, count in zip(labels, events.measure(samples.lasts).counts.events, strict=True):
        if count:
            paths[label, None] = Figures(int(count), int(count))
    return Graph(cases, dict(zip(labels, activities, strict=True)), paths)


def _figures(measured: samples.Measured) -> list[Figures]:
    times = measured.times
    columns = [*measured.counts, times.percentile(50), times.mean, times.total]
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
