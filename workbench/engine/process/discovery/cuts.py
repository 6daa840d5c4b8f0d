"""The cuts of the Inductive Miner (Leemans, Fahland and van der Aalst, 2013), on bitsets."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from workbench.engine.process.models.bitsets import (
    components,
    finishing_order,
    lowest,
    members,
    neighbours_of,
    reachable,
    rows_of,
)
from workbench.engine.process.models.tree import Operator


@dataclass(frozen=True)
class Graph:
    """A directly-follows graph. `linked` holds the neighbours in either direction."""

    nodes: int
    starts: int
    ends: int
    successors: list[int]
    predecessors: list[int]
    linked: list[int]

    @classmethod
    def of(cls, follows: np.ndarray, nodes: int) -> Self:
        """From a Boolean matrix whose last row has the starts, and last column the ends."""
        *successors, starts = (row & nodes for row in rows_of(follows))
        *predecessors, ends = (row & nodes for row in rows_of(np.ascontiguousarray(follows.T)))
        linked = [after | before for after, before in zip(successors, predecessors, strict=True)]
        return cls(nodes, starts, ends, successors, predecessors, linked)


class Cut(NamedTuple):
    operator: Operator
    groups: list[int]


def find_cut(graph: Graph) -> Cut | None:
    for operator, find in _FINDERS.items():
        if len(groups := find(graph)) > 1:
            return Cut(operator, groups)
    return None


def _choice(graph: Graph) -> list[int]:
    return components(graph.linked, graph.nodes)


def _sequence(graph: Graph) -> list[int]:
    """Every activity of a group reaches all those of later groups, and none of earlier ones."""
    strong = _strong_components(graph)
    if len(strong) == 1:
        return strong
    reach: dict[int, int] = {}
    for component in reversed(strong):
        reached = component
        following = neighbours_of(graph.successors, component)
        while following := following & ~reached:
            reached |= reach[lowest(following)]
        reach.update(dict.fromkeys(members(component), reached))

    groups = []
    group, rest, reached_by_all = 0, graph.nodes, graph.nodes
    for component in strong:
        group |= component
        rest ^= component
        reached_by_all &= reach[lowest(component)]
        if not rest & ~reached_by_all:
            groups.append(group)
            group = 0
    strict = _join_skipped_together(graph, groups)
    return strict if len(strict) > 1 else groups


def _strong_components(graph: Graph) -> list[int]:
    """In topological order, by Kosaraju's algorithm."""
    found = []
    rest = graph.nodes
    for node in reversed(finishing_order(graph.successors, graph.nodes)):
        if rest >> node & 1:
            found.append(reachable(graph.predecessors, 1 << node, rest))
            rest ^= found[-1]
    return found


def _join_skipped_together(graph: Graph, groups: list[int]) -> list[int]:
    """The strict sequence cut: a group that can be skipped takes in those that depend on it."""
    count = len(groups)
    position = {node: at for at, group in enumerate(groups) for node in members(group)}
    earliest, latest = [], []  # the first group with an edge to each, and the last with one from it
    for at, group in enumerate(groups):
        sources = map(position.__getitem__, members(neighbours_of(graph.predecessors, group)))
        targets = map(position.__getitem__, members(neighbours_of(graph.successors, group)))
        earliest.append(-1 if group & graph.starts else min(sources, default=at))
        latest.append(count if group & graph.ends else max(targets, default=at))

    borders = set(range(count + 1))
    furthest = max((at for at in range(count) if earliest[at] < 0), default=0)
    for pivot in range(count):
        if furthest > pivot:  # something jumps over it
            first = last = pivot
            while first > 0 and latest[first - 1] <= pivot:
                first -= 1
            while last + 1 < count and earliest[last + 1] >= pivot:
                last += 1
            borders -= set(range(first + 1, last + 1))
        furthest = max(furthest, latest[pivot])
    return [sum(groups[start:stop]) for start, stop in pairwise(sorted(borders))]


def _parallel(graph: Graph) -> list[int]:
    """Activities of different groups follow each other both ways. Each group starts and ends."""
    pairs = zip(graph.successors, graph.predecessors, strict=True)
    parts = components([~(after & before) for after, before in pairs], graph.nodes)
    groups = [part for part in parts if part & graph.starts and part & graph.ends]
    only_start = [part for part in parts if part & graph.starts and not part & graph.ends]
    only_end = [part for part in parts if part & graph.ends and not part & graph.starts]
    groups += [start | end for start, end in zip(only_start, only_end, strict=False)]
    if groups:
        groups[0] |= graph.nodes - sum(groups)
    return groups


def _loop(graph: Graph) -> list[int]:
    """The way back is entered from all the ends and nowhere else, and left for all the starts."""
    body = graph.starts | graph.ends
    way_back = 0
    for part in components(graph.linked, graph.nodes & ~body):
        if all(
            graph.predecessors[node] & body in (0, graph.ends)
            and graph.successors[node] & body in (0, graph.starts)
            for node in members(part)
        ):
            way_back |= part
    return [graph.nodes ^ way_back, way_back] if way_back and body else []


_FINDERS: dict[Operator, Callable[[Graph], list[int]]] = {
    "choice": _choice,
    "sequence": _sequence,
    "parallel": _parallel,
    "loop": _loop,
}
