"""From the kernels' rows of words to the rule's result: HAVING, then SELECT."""

import functools
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.expressions import tree
from workbench.engine.expressions.tree import Variable
from workbench.engine.streams.epl.plan import Plan
from workbench.engine.streams.running.columns import Rows
from workbench.engine.streams.running.shelf import Shelf, as_rows
from workbench.engine.streams.running.vocabulary import Vocabulary
from workbench.engine.streams.running.words import ROW_NUMBER, Feeds, Words, formula, from_words
from workbench.engine.tables import types


class Origin(NamedTuple):
    """Which word of a row has a reading: as a "word", as an "event" to read, or as a "list"."""

    form: str
    word: int


class Emitted(NamedTuple):
    """Rows of words. A list's word counts its `items`, each an event and its copies, and the same
    word of `starts` says where they begin.
    """

    rows: np.ndarray
    items: np.ndarray | None = None
    starts: np.ndarray | None = None

    def take(self, places: np.ndarray) -> Emitted:
        starts = None if self.starts is None else self.starts.take(places, axis=0)
        return Emitted(self.rows.take(places, axis=0), self.items, starts)

    def lists(self, word: int) -> tuple[np.ndarray, np.ndarray]:
        """The offsets of each row's list, and the events in them."""
        assert self.items is not None
        assert self.starts is not None
        counts = self.rows[:, word]
        ends = np.cumsum(counts)
        places = np.repeat(self.starts[:, word] - (ends - counts), counts)
        events, copies = self.items[places + np.arange(len(places))].T
        totals = np.concatenate([[0], np.cumsum(copies)])
        return totals[np.concatenate([[0], ends])], np.repeat(events, copies)


class Output:
    def __init__(self, plan: Plan, origins: Mapping[Variable, Origin]) -> None:
        self._plan, self._origins = plan, origins
        self._formulas = [formula(value) for value in plan.columns.values()]
        self._names = list(plan.columns)
        self._values = {
            variable: formula(plan.readings[variable].value)
            for variable, origin in origins.items()
            if origin.form != "word"
        }
        feeds = Feeds(Vocabulary())
        has_condition = plan.having != tree.TRUE
        self._having = (
            Words(feeds, feeds.lower(plan.having), [ROW_NUMBER]) if has_condition else None
        )

    def passing(self, emitted: Emitted, shelf: Shelf) -> Emitted:
        if self._having is None:
            return emitted
        return emitted.take(self._having(self._readings(emitted, shelf))[:, 0])

    def table(self, emitted: Emitted, shelf: Shelf) -> pa.RecordBatch:
        rows = self._readings(emitted, shelf)
        return pa.RecordBatch.from_arrays([column(rows) for column in self._formulas], self._names)

    def _readings(self, emitted: Emitted, shelf: Shelf) -> Rows:
        @functools.cache
        def events_at(word: int) -> Rows:
            return as_rows(self._plan, len(emitted.rows), shelf.take(emitted.rows[:, word]))

        return Rows(len(emitted.rows), functools.partial(self._read, emitted, shelf, events_at))

    def _read(
        self, emitted: Emitted, shelf: Shelf, events_at: Callable[[int], Rows], variable: Variable
    ) -> pa.Array:
        form, word = self._origins[variable]
        if form == "word":
            return from_words(emitted.rows[:, word], variable.type)
        if form == "list":
            offsets, events = emitted.lists(word)
            values = self._values[variable](as_rows(self._plan, len(events), shelf.take(events)))
            return pa.LargeListArray.from_arrays(offsets, values)
        values = self._values[variable](events_at(word))
        if isinstance(self._plan.readings[variable].value, Variable) or values.type == types.NULL:
            return values
        # An expression may have a value even where there is no event.
        return values.take(pa.array(np.arange(len(values)), mask=emitted.rows[:, word] == 0))


class Finished(NamedTuple):
    """A batch of a rule's result, with the words that it was made from."""

    table: pa.RecordBatch
    emitted: Emitted
