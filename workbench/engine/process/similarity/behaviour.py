"""The outline of a model, from the runs that it can complete.

A set of activities is an integer with a bit for each, and one more for the end of a run.
"""

import functools
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from workbench.engine.process.conformance import blocks
from workbench.engine.process.conformance.reachability import explore
from workbench.engine.process.models.model import ProcessModel
from workbench.engine.process.models.net import PetriNet, marked
from workbench.engine.process.models.tree import SILENT, Block, Leaf, Operator, Tree, fold_tree
from workbench.engine.process.similarity.outline import Outline, check_size

MOST_MARKINGS = 20_000

_OPERATORS: dict[int, Operator] = {
    blocks.SEQUENCE: "sequence",
    blocks.CHOICE: "choice",
    blocks.PARALLEL: "parallel",
    blocks.LOOP: "loop",
}


def outline_of_model(model: ProcessModel) -> Outline:
    net = model.net
    check_size(model.activities)
    tree = _tree_of(net) if model.tree is None else model.tree
    if tree is not None:
        return _TreeRelations(model.activities).outline(tree)

    graph = explore(net, limit=MOST_MARKINGS)
    if graph.complete and graph.final is not None:
        can_finish = graph.can_finish()
        moves = [
            (source, net.transitions[transition].label, target)
            for source, edges in enumerate(graph.edges)
            for transition, target in edges
            if target in can_finish
        ]
        occurring = sorted({label for _, label, _ in moves if label is not None})
        return _outline_of_paths(occurring, moves, [0], [graph.final])

    # Without runs to go by, follow the arcs as one token would.
    moves = [
        (taken.place, each.label, given.place)
        for each in net.transitions
        for taken in each.takes
        for given in each.gives
    ]
    starts, ends = ([arc.place for arc in marked(tokens)] for tokens in (net.initial, net.final))
    return _outline_of_paths(model.activities, moves, starts, ends)._replace(exact=False)


def _tree_of(net: PetriNet) -> Tree | None:
    trees: list[Tree] = []
    for operator, left, right in blocks.tree_of(net) or ():
        if operator in _OPERATORS:
            trees.append(Block(_OPERATORS[operator], (trees[left], trees[right])))
        else:
            trees.append(Leaf(net.transitions[left].label) if operator == blocks.LEAF else SILENT)
    return trees[-1] if trees else None


def _flags(members: int, size: int) -> np.ndarray:
    packed = np.frombuffer(members.to_bytes(size // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=size, bitorder="little").view(bool)


class _Part(NamedTuple):
    """The activities that can occur in a subtree, open it and close it."""

    activities: int
    first: int
    last: int
    can_be_empty: bool


class _TreeRelations:
    """Takes time by the size of the tree, however many markings its parallel branches have."""

    def __init__(self, activities: Sequence[str]) -> None:
        self._activities = activities
        self._bit_of = {name: 1 << code for code, name in enumerate(activities)}
        self._size = len(activities) + 1
        self._direct, self._eventual = np.zeros((2, self._size, self._size), bool)

    def outline(self, tree: Tree) -> Outline:
        whole = fold_tree(tree, self._leaf, self._block)
        bit = 1 << len(self._activities)
        boundary = _Part(bit, bit, bit, can_be_empty=False)
        self._block("sequence", [boundary, whole, boundary])
        return Outline(self._activities, self._direct, self._eventual)

    def _leaf(self, label: str | None) -> _Part:
        bit = 0 if label is None else self._bit_of[label]
        return _Part(bit, bit, bit, can_be_empty=label is None)

    def _block(self, operator: Operator, parts: list[_Part]) -> _Part:
        return functools.reduce(getattr(self, f"_{operator}"), parts)

    def _relate(self, relation: np.ndarray, earlier: int, later: int) -> None:
        relation[np.ix_(_flags(earlier, self._size), _flags(later, self._size))] = True

    def _choice(self, left: _Part, right: _Part) -> _Part:
        return _Part(
            left.activities | right.activities,
            left.first | right.first,
            left.last | right.last,
            left.can_be_empty or right.can_be_empty,
        )

    def _sequence(self, left: _Part, right: _Part) -> _Part:
        self._relate(self._direct, left.last, right.first)
        self._relate(self._eventual, left.activities, right.activities)
        return _Part(
            left.activities | right.activities,
            left.first | (right.first if left.can_be_empty else 0),
            right.last | (left.last if right.can_be_empty else 0),
            left.can_be_empty and right.can_be_empty,
        )

    def _parallel(self, left: _Part, right: _Part) -> _Part:
        for relation in (self._direct, self._eventual):
            self._relate(relation, left.activities, right.activities)
            self._relate(relation, right.activities, left.activities)
        can_be_empty = left.can_be_empty and right.can_be_empty
        return self._choice(left, right)._replace(can_be_empty=can_be_empty)

    def _loop(self, body: _Part, redo: _Part) -> _Part:
        # Further rounds add no pair that two do not have.
        twice = self._block("sequence", [body, redo, body, redo, body])
        return self._choice(body, twice)


type _Move = tuple[int, str | None, int]


def _spread(known: dict[int, int], links: Iterable[tuple[int, int]]) -> defaultdict[int, int]:
    """Each state's set, joined with those of all states that links lead from to it."""
    targets = defaultdict(list)
    for source, target in links:
        targets[source].append(target)
    sets = defaultdict(int, known)
    pending = deque(sorted(known, reverse=True))
    while pending:
        source = pending.popleft()
        for target in targets[source]:
            if sets[source] & ~sets[target]:
                sets[target] |= sets[source]
                pending.append(target)
    return sets


def _outline_of_paths(
    activities: Sequence[str], moves: list[_Move], starts: list[int], ends: list[int]
) -> Outline:
    """From moves between numbered states, taking each to be part of some run."""
    code_of = {name: code for code, name in enumerate(activities)}
    boundary = len(activities)

    offered = defaultdict(int, dict.fromkeys(ends, 1 << boundary))
    arrivals = [(boundary, start) for start in starts]
    for source, label, target in moves:
        if label is not None:
            offered[source] |= 1 << code_of[label]
            arrivals.append((code_of[label], target))

    def relation(passed: Iterable[_Move]) -> np.ndarray:
        ahead = _spread(offered, ((target, source) for source, _, target in passed))
        rows = [0] * (boundary + 1)
        for code, state in arrivals:
            rows[code] |= ahead[state]
        return np.array([_flags(row, boundary + 1) for row in rows])

    silent = (move for move in moves if move[1] is None)
    return Outline(activities, relation(silent), relation(moves))
