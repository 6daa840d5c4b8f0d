"""What a view keeps for each group. Measures that need the same state share it."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.expressions.tree import Expr
from workbench.engine.views import multisets, totals, words
from workbench.engine.views.changes import Changes, Dictionaries
from workbench.engine.views.totals import with_room


class State(ABC):
    @abstractmethod
    def change(self, groups: int, slots: np.ndarray, changes: Changes) -> None:
        """`slots` has the group of each row, and there are `groups` in all."""


class Tally(State):
    """Counts the rows, or those that `choose` picks."""

    def __init__(self, choose: Callable[[Changes], np.ndarray | slice]) -> None:
        self._choose = choose
        self.counts = np.zeros(1, np.int64)

    def change(self, groups: int, slots: np.ndarray, changes: Changes) -> None:
        chosen = self._choose(changes)
        self.counts = with_room(self.counts, groups)
        np.add.at(self.counts, slots[chosen], changes.signs[chosen].astype(np.int64))


class Sum(State):
    """Of one value, or of the product of two."""

    def __init__(self, factors: tuple[Expr, ...]) -> None:
        self._factors = factors
        self.totals = totals.Totals()

    def change(self, groups: int, slots: np.ndarray, changes: Changes) -> None:
        digits = list(map(changes.digits, self._factors))
        values = digits[0] if len(digits) == 1 else totals.multiply(*digits)
        self.totals.add(groups, slots, changes.signs, values)


class Values(State):
    def __init__(self, value: Expr) -> None:
        self._value = value
        self.multisets = multisets.Multisets()

    def change(self, groups: int, slots: np.ndarray, changes: Changes) -> None:
        known = changes.known(self._value)
        self.multisets.change(
            groups, slots[known], changes.signs[known], changes.words(self._value)
        )


class Extreme(State):
    """Where rows can go, `kept` has the values from which the next extreme is found."""

    def __init__(
        self, value: Expr, direction: int, kept: Values | None, dictionaries: Dictionaries
    ) -> None:
        self._value, self._direction, self._kept = value, direction, kept
        self._dictionary = None if words.fits_a_word(value.type) else dictionaries[value]
        self._extremes = np.zeros((1, 2), np.int64)

    @property
    def _texts(self) -> int:
        return 0 if self._dictionary is None else self._dictionary.address

    def change(self, groups: int, slots: np.ndarray, changes: Changes) -> None:
        known, found = changes.known(self._value), changes.words(self._value)
        self._extremes = with_room(self._extremes, groups)
        signs = changes.signs[known]
        multisets.improve(self._extremes, slots[known], signs, found, self._direction, self._texts)

    def read(self, slots: np.ndarray, known: np.ndarray) -> pa.Array:
        if self._kept is not None:
            self._kept.multisets.recover(self._extremes, slots, self._direction, self._texts)
        best = self._extremes[slots, multisets.BEST]
        if self._dictionary is None:
            return words.from_words(best, known, self._value.type)
        return self._dictionary.values(best * known)


class States:
    """The states of one grouping set. `needs` has what they read of each row."""

    def __init__(self, dictionaries: Dictionaries, *, retracts: bool) -> None:
        self._dictionaries, self._retracts = dictionaries, retracts
        self._states: dict[tuple[object, ...], State] = {}
        self.needs: dict[Expr, None] = {}
        self.rows = self._shared(("rows",), lambda: Tally(lambda changes: slice(None)))

    def _shared[S: State](self, key: tuple[object, ...], make: Callable[[], S]) -> S:
        if key not in self._states:
            self._states[key] = make()
            self.needs |= {part: None for part in key if isinstance(part, Expr)}
        return self._states[key]  # type: ignore[return-value]

    def known(self, value: Expr) -> Tally:
        return self._shared(("known", value), lambda: Tally(lambda changes: changes.known(value)))

    def equal(self, value: Expr, real: float) -> Tally:
        def choose(changes: Changes) -> np.ndarray:
            return pc.indices_nonzero(pc.equal(changes.columns[value], real)).to_numpy()

        return self._shared(("equal", value, real), lambda: Tally(choose))

    def sum(self, *factors: Expr) -> totals.Totals:
        return self._shared(("sum", *factors), lambda: Sum(factors)).totals

    def values(self, value: Expr) -> Values:
        key = "values", value, self._dictionaries[value].identity
        return self._shared(key, lambda: Values(value))

    def extreme(self, value: Expr, direction: int) -> Extreme:
        kept = self.values(value) if self._retracts else None
        key = "extreme", value, self._dictionaries[value].identity, direction
        return self._shared(key, lambda: Extreme(value, direction, kept, self._dictionaries))

    def change(self, groups: int, slots: np.ndarray, changes: Changes) -> None:
        for state in self._states.values():
            state.change(groups, slots, changes)
