"""A model's language as a deterministic automaton, whose states are made as a log needs them.

A state stands for every marking that a prefix can reach, without listing them.
"""

from collections.abc import Hashable
from typing import Protocol

import numpy as np

from workbench.engine.process.conformance.blocks import (
    CHOICE,
    LEAF,
    LOOP,
    NOTHING,
    PARALLEL,
    SEQUENCE,
    Node,
)
from workbench.engine.process.conformance.runs import NO_LABEL

# Parts that a language may hold before it is asked to start afresh.
MOST_PARTS = 1 << 19


class Language[State: Hashable](Protocol):
    labels: int

    def start(self) -> State:
        """The state of the empty prefix. Earlier states may be forgotten."""

    def enabled(self, state: State) -> int:
        """A bit for each label that can come next."""

    def after(self, state: State, label: int) -> State:
        """`label` must be enabled."""


_DONE = 0
_STAR = LOOP + 1


class TreeLanguage:
    """States are Brzozowski derivatives of the tree: numbered terms for what is left to do.

    A parallel term keeps its branches apart, so k branches cost k terms and not 2^k markings.
    """

    def __init__(self, nodes: list[Node], labels: np.ndarray) -> None:
        self._nodes, self._label_of = nodes, labels.tolist()
        self.labels = max(self._label_of, default=NO_LABEL) + 1
        self._build()

    def _build(self) -> None:
        self._terms: list[tuple[int, ...]] = [(NOTHING,)]
        self._numbers: dict[tuple[int, ...], int] = {}
        self._derivatives: dict[tuple[int, int], int] = {}
        self._first, self._can_end = [0], [True]
        terms: list[int] = []
        for operator, left, right in self._nodes:
            if operator == LEAF and self._label_of[left] != NO_LABEL:
                label = self._label_of[left]
                terms.append(self._numbered((LEAF, label), 1 << label, False))
            elif operator <= NOTHING:
                terms.append(_DONE)
            elif operator == CHOICE:
                terms.append(self._either([terms[left], terms[right]]))
            elif operator == LOOP:
                again = self._both(SEQUENCE, terms[right], terms[left])
                star = self._numbered((_STAR, again), self._first[again], True)
                terms.append(self._both(SEQUENCE, terms[left], star))
            else:
                terms.append(self._both(operator, terms[left], terms[right]))
        self._root = terms[-1]

    def _numbered(self, term: tuple[int, ...], first: int, can_end: bool) -> int:
        number = self._numbers.setdefault(term, len(self._terms))
        if number == len(self._terms):
            self._terms.append(term)
            self._first.append(first)
            self._can_end.append(can_end)
        return number

    def _both(self, operator: int, left: int, right: int) -> int:
        if _DONE in (left, right):
            return left or right
        first = self._first[left]
        if operator == PARALLEL or self._can_end[left]:
            first |= self._first[right]
        can_end = self._can_end[left] and self._can_end[right]
        return self._numbered((operator, left, right), first, can_end)

    def _either(self, options: list[int]) -> int:
        if len(options) == 1:
            return options[0]
        flat: set[int] = set()
        first, can_end = 0, False
        for option in options:
            term = self._terms[option]
            flat.update(term[1:] if term[0] == CHOICE else (option,))
            first |= self._first[option]
            can_end |= self._can_end[option]
        if len(flat) == 1:
            return flat.pop()
        return self._numbered((CHOICE, *sorted(flat)), first, can_end)

    def start(self) -> int:
        if len(self._terms) > MOST_PARTS:
            self._build()
        return self._root

    def enabled(self, state: int) -> int:
        return self._first[state]

    def can_end(self, state: int) -> bool:
        return self._can_end[state]

    def after(self, state: int, label: int) -> int:
        known = self._derivatives
        pending = [state]  # not recursive, as trees can be hundreds of levels deep
        while (state, label) not in known:
            number = pending[-1]
            operator, *parts = self._terms[number]
            if operator == LEAF:
                known[pending.pop(), label] = _DONE
                continue
            active = parts[:1] if operator == SEQUENCE and not self._can_end[parts[0]] else parts
            taking = [at for at, part in enumerate(active) if self._first[part] >> label & 1]
            if unknown := [parts[at] for at in taking if (parts[at], label) not in known]:
                pending += unknown
                continue
            options = []
            for at in taking:
                rest = known[parts[at], label]
                if operator == _STAR:
                    rest = self._both(SEQUENCE, rest, number)
                elif operator != CHOICE and at == 0:
                    rest = self._both(operator, rest, parts[1])
                elif operator == PARALLEL:
                    rest = self._both(PARALLEL, parts[0], rest)
                options.append(rest)
            known[pending.pop(), label] = self._either(options)
        return known[state, label]
