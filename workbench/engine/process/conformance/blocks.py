"""Finding the process tree of a block-structured net, with the net's transitions as its leaves.

Places and transitions both stand for parts of the tree. Murata's reduction rules fuse them until
one transition is left. The rules keep a net live and safe, so a net that has a tree is sound.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from workbench.engine.process.models.net import PetriNet

LEAF, NOTHING, SEQUENCE, CHOICE, PARALLEL, LOOP = range(6)


class Node(NamedTuple):
    """`left` and `right` are earlier nodes, except that a leaf's `left` is its transition."""

    operator: int
    left: int = 0
    right: int = 0


@dataclass(eq=False)
class _Part:
    operator: int
    children: list[_Part] = field(default_factory=list)
    transition: int = 0


def _combined(operator: int, *parts: _Part) -> _Part:
    children = []
    for part in parts:
        if part.operator == operator != LOOP:
            children += part.children
        elif part.operator != NOTHING or operator in (CHOICE, LOOP):
            children.append(part)
    if len(children) < 2:
        return children[0] if children else _Part(NOTHING)
    return _Part(operator, children)


class _Reduction:
    """Vertices are numbered, with the transitions first."""

    def __init__(self, net: PetriNet) -> None:
        self.first_place = len(net.transitions) + 2
        self.source = self.first_place + len(net.places)
        self.sink = self.source + 1
        self.before: list[set[int]] = [set() for _ in range(self.sink + 1)]
        self.after: list[set[int]] = [set() for _ in range(self.sink + 1)]
        start, end = self.first_place - 2, self.first_place - 1
        self._link(self.source, start)
        self._link(end, self.sink)
        for place, (initial, final) in enumerate(zip(net.initial, net.final, strict=True)):
            if initial:
                self._link(start, self.first_place + place)
            if final:
                self._link(self.first_place + place, end)
        for number, transition in enumerate(net.transitions):
            for arc in transition.takes:
                self._link(self.first_place + arc.place, number)
            for arc in transition.gives:
                self._link(number, self.first_place + arc.place)
        self.parts = {
            vertex: _Part(LEAF, transition=vertex) if vertex < start else _Part(NOTHING)
            for vertex in range(self.source)
            if vertex < self.first_place or self.before[vertex] or self.after[vertex]
        }

    def _link(self, source: int, target: int) -> None:
        self.after[source].add(target)
        self.before[target].add(source)

    def _remove(self, vertex: int) -> _Part:
        for other in self.before[vertex]:
            self.after[other].discard(vertex)
        for other in self.after[vertex]:
            self.before[other].discard(vertex)
        return self.parts.pop(vertex)

    def _fuse_series(self, middle: int) -> int | None:
        if len(self.before[middle]) != 1 or len(self.after[middle]) != 1:
            return None
        (first,), (last,) = self.before[middle], self.after[middle]
        if first == last and middle < self.first_place:
            self.parts[first] = _combined(LOOP, self.parts[first], self._remove(middle))
            return first
        if first in (last, self.source) or last == self.sink:
            return None
        if len(self.after[first]) != 1 or len(self.before[last]) != 1:
            return None
        parts = self.parts[first], self._remove(middle), self._remove(last)
        self.parts[first] = _combined(SEQUENCE, *parts)
        for other in self.after[last]:
            self._link(first, other)
        return first

    def _fuse_twins(self, vertex: int) -> int | None:
        before, after = self.before[vertex], self.after[vertex]
        if not before or not after:
            return None
        twins = [
            other
            for other in sorted(self.after[min(before)])
            if other != vertex and self.before[other] == before and self.after[other] == after
        ]
        if not twins:
            return None
        operator = CHOICE if vertex < self.first_place else PARALLEL
        self.parts[vertex] = _combined(operator, self.parts[vertex], *map(self._remove, twins))
        return vertex

    def reduced(self) -> _Part | None:
        pending = deque(self.parts)
        while pending:
            vertex = pending.popleft()
            if vertex not in self.parts:
                continue
            fused = self._fuse_series(vertex)
            if fused is None:
                fused = self._fuse_twins(vertex)
            if fused is not None:
                pending += [fused, *sorted(self.before[fused] | self.after[fused])]
        return next(iter(self.parts.values())) if len(self.parts) == 1 else None


def _binary(root: _Part) -> list[Node]:
    parts = [root]
    for part in parts:
        parts += part.children
    nodes: list[Node] = []
    number: dict[_Part, int] = {}

    def balanced(operator: int, children: list[_Part]) -> int:
        if len(children) == 1:
            return number[children[0]]
        halves = children[: len(children) // 2], children[len(children) // 2 :]
        nodes.append(Node(operator, *[balanced(operator, half) for half in halves]))
        return len(nodes) - 1

    for part in reversed(parts):
        if part.children:
            balanced(part.operator, part.children)
        else:
            nodes.append(Node(part.operator, part.transition))
        number[part] = len(nodes) - 1
    return nodes


def tree_of(net: PetriNet) -> list[Node] | None:
    """A binary tree with the net's firing sequences, whose root is last, or None."""
    sides = [side for each in net.transitions for side in (each.takes, each.gives)]
    weighted = any(sum(arc.tokens for arc in side) != len(dict(side)) for side in sides)
    if weighted or max(net.initial + net.final, default=0) > 1:
        return None
    root = _Reduction(net).reduced()
    return None if root is None else _binary(root)
