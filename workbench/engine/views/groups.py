"""The groups of one grouping set, with their measures as they were last read."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pyarrow as pa

from workbench.engine.aggregates.functions import Measure
from workbench.engine.columns.hashing import Numbering
from workbench.engine.expressions.tree import Expr
from workbench.engine.views.changes import Changes, Dictionaries
from workbench.engine.views.measures import reader_for
from workbench.engine.views.states import States
from workbench.engine.views.totals import with_room

# The positions of rows in the order of their keys.
type Sorter = Callable[[Sequence[Expr], Sequence[pa.Array]], np.ndarray]


class Groups:
    """A group keeps its slot when its last row goes, and is then left out of the result."""

    def __init__(
        self,
        keys: Sequence[Expr],
        measures: Iterable[Measure],
        dictionaries: Dictionaries,
        *,
        retracts: bool,
    ) -> None:
        self._keys, self._dictionaries = keys, dictionaries
        self._states = States(dictionaries, retracts=retracts)
        self._readers = [reader_for(self._states, measure) for measure in measures]
        self._pairs = [Numbering() for _ in keys[1:]]
        self._count = 1
        self._key_numbers = np.zeros((1, len(keys)), np.int32)
        self._is_stale = np.ones(1, np.bool_)
        self._measures: list[pa.Array] = []
        self._order = np.zeros(1, np.int64)
        self._sorted_keys = [dictionaries[key].values(self._order) for key in keys]

    @property
    def needs(self) -> list[Expr]:
        identities = (self._dictionaries[key].identity for key in self._keys)
        return [*self._keys, *identities, *self._states.needs]

    def change(self, changes: Changes) -> None:
        numbers = list(map(changes.numbers, self._keys))
        slots = numbers[0] if numbers else np.zeros(len(changes.signs), np.int32)
        for other, pairs in zip(numbers[1:], self._pairs, strict=True):
            slots = pairs.number_integers(slots.astype(np.int64) << 32 | other)
        new = np.flatnonzero(slots >= self._count)
        if len(new):
            self._count = int(slots.max()) + 1
            self._key_numbers = with_room(self._key_numbers, self._count)
            self._key_numbers[slots[new]] = np.stack([column[new] for column in numbers], axis=1)
        self._is_stale = with_room(self._is_stale, self._count)
        self._is_stale[slots] = True
        self._states.change(self._count, slots, changes)

    def read(self, sort: Sorter) -> tuple[int, list[pa.Array], list[pa.Array]]:
        """How many groups have rows, and their keys and measures in the order of the keys."""
        self._refresh_measures()
        if len(self._order) < self._count:
            numbers = zip(self._keys, self._key_numbers[: self._count].T, strict=True)
            keys = [self._dictionaries[key].values(column) for key, column in numbers]
            self._order = sort(self._keys, keys)
            self._sorted_keys = [column.take(self._order) for column in keys]
        # Without keys there is one group, even of no rows.
        has_rows = (self._states.rows.counts[self._order] > 0) | (not self._keys)
        slots = self._order[has_rows]
        keys = [column.filter(has_rows) for column in self._sorted_keys]
        return len(slots), keys, [column.take(slots) for column in self._measures]

    def _refresh_measures(self) -> None:
        stale = np.flatnonzero(self._is_stale)
        if not len(stale):
            return
        with np.errstate(all="ignore"):  # what has no value becomes NaN, and then null
            fresh = [read(stale) for read in self._readers]
        if self._measures:
            places = np.arange(len(stale), len(stale) + self._count)
            places[stale] = np.arange(len(stale))
            pairs = zip(fresh, self._measures, strict=True)
            fresh = [pa.concat_arrays(pair).take(places) for pair in pairs]
        self._measures = fresh
        self._is_stale[stale] = False
