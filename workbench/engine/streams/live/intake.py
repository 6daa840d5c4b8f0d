"""Dicts and tables as batches with the stream's columns. What does not fit them is rejected."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.errors import StreamError, TableError
from workbench.engine.streams.epl.fields import Layout
from workbench.engine.streams.live.records import dicts_of
from workbench.engine.streams.live.widening import as_type, widen
from workbench.engine.streams.times import Clock, time_array
from workbench.engine.tables import types
from workbench.engine.tables.source import normalise_field

MOST_FIELDS = 2000

type Event = Mapping[str, Any]
type Reject = Callable[[Any, str], None]

_NONE = type(None)
# The Python values that Arrow converts to a type as they are.
_TRUSTED: dict[types.Type, set[type]] = {
    types.NULL: {_NONE},
    types.BOOL: {_NONE, bool},
    types.INTEGER: {_NONE, int},
    types.FLOAT: {_NONE, int, float},
    types.STRING: {_NONE, str},
}
_UNREADABLE = (pa.ArrowException, OverflowError, TypeError, ValueError)


class Batch(NamedTuple):
    """`whole` gives some of the events with all their fields, not only those that rules read."""

    ticks: np.ndarray
    table: pa.RecordBatch
    whole: Callable[[np.ndarray], Sequence[Event]]


class Intake:
    """`wanted` names the fields that rules read, or is None for all. Only those get a type."""

    def __init__(self, clock: Clock, reject: Reject, declared: pa.Schema | None = None) -> None:
        self._clock, self._reject = clock, reject
        self._types = {clock.time: types.TIMESTAMP}
        self._types |= {
            field.name: field.type for field in declared or () if field.name != clock.time
        }
        self.is_declared = self.complete = declared is not None
        self.is_fresh = True
        self.wanted: Collection[str] | None = ()
        self.misfits: Callable[[Layout], int] = lambda layout: 0
        self.has_nested = False
        self._schema: pa.Schema | None = None

    @property
    def layout(self) -> Layout:
        return Layout(pa.schema(self._types), self._clock.time, self._clock.type, self.complete)

    @property
    def time_type(self) -> types.Type:
        return self._types[self._clock.time]

    @property
    def schema(self) -> pa.Schema:
        """The columns of a batch. It is the same object until they change."""
        if self._schema is None:
            wanted = self._types if self.wanted is None else {self._clock.time, *self.wanted}
            self._schema = pa.schema(item for item in self._types.items() if item[0] in wanted)
        return self._schema

    def want(self, names: Collection[str] | None) -> None:
        self.wanted, self._schema = names, None

    def resume(self, layout: Layout) -> None:
        self._types = dict(zip(layout.schema.names, layout.schema.types, strict=True))
        self.complete, self.is_fresh, self._schema = layout.complete, False, None
        self.has_nested = any(map(pa.types.is_nested, layout.schema.types))

    def count_nanoseconds(self) -> None:
        self._set(self._clock.time, pa.timestamp("ns", "UTC"))

    def _set(self, name: str, type: types.Type) -> None:
        if self._types.get(name) != type:
            self._types[name], self._schema = type, None
            self.has_nested |= pa.types.is_nested(type)

    def check(self, schema: pa.Schema) -> dict[str, types.Type]:
        """The types that the columns of a table would give the fields."""
        widened = {}
        for name, type in zip(schema.names, schema.types, strict=True):
            is_read = name != self._clock.time and (self.wanted is None or name in self.wanted)
            known = self._types.get(name, types.NULL)
            try:
                new = normalise_field(pa.field(name, type)).type
                widened[name] = known if name == self._clock.time else widen(known, new)
            except TypeError as clash:
                if is_read:
                    raise StreamError(_clash(name, clash), hint="No event was taken.") from None
            except TableError:
                if is_read:
                    raise
        return widened

    def from_table(self, table: pa.RecordBatch, ticks: np.ndarray) -> Batch:
        if self.is_fresh:
            self.complete, self.is_fresh, self._schema = True, False, None
            self._types = dict.fromkeys(table.schema.names, types.NULL) | self._types
        for name, type in self.check(table.schema).items():
            self._set(name, type)
        names, schema = set(table.schema.names), self.schema
        columns = []
        for name, type in zip(schema.names, schema.types, strict=True):
            if name == self._clock.time:
                columns.append(time_array(ticks, type))
            else:
                columns.append(
                    as_type(table.column(name) if name in names else pa.nulls(len(table)), type)
                )
        batch = pa.RecordBatch.from_arrays(columns, schema=schema)
        return Batch(ticks, batch, lambda places: dicts_of(table.take(places)))

    def from_dicts(self, events: Sequence[Event], ticks: np.ndarray) -> Batch:
        problems: dict[int, str] = {}
        if self.is_fresh and not self.is_declared:
            first = [name for name in events[0] if isinstance(name, str)][:MOST_FIELDS]
            self._types, self._schema = dict.fromkeys(first, types.NULL) | self._types, None
        self.is_fresh = False
        if not set().union(*events) <= self._types.keys():
            self._add_fields(events, problems)
        columns = [
            time_array(ticks, self.time_type)
            if name == self._clock.time
            else self._column(name, [event.get(name) for event in events], problems)
            for name in self.schema.names
        ]
        table = pa.RecordBatch.from_arrays(columns, schema=self.schema)
        if problems:
            for place in sorted(problems):
                self._reject(events[place], problems[place])
            kept = np.setdiff1d(np.arange(len(events)), list(problems))
            events, ticks, table = (
                [events[at] for at in kept.tolist()],
                ticks[kept],
                table.take(kept),
            )
        return Batch(ticks, table, lambda places: [events[at] for at in places])

    def _add_fields(self, events: Sequence[Event], problems: dict[int, str]) -> None:
        for place, event in enumerate(events):
            for name in [name for name in event if name not in self._types]:
                has_room = len(self._types) < MOST_FIELDS or name in (self.wanted or ())
                if isinstance(name, str) and has_room:
                    self._set(name, types.NULL)
                elif self.wanted is None and isinstance(name, str):
                    problems[place] = f"With `{name}` there would be over {MOST_FIELDS:,} fields."
                elif self.wanted is None:
                    problems[place] = f"The key {name!r} is not text."

    def _column(self, name: str, values: list[Any], problems: dict[int, str]) -> pa.Array:
        if set(map(type, values)) <= _TRUSTED.get(self._types[name], {_NONE}):
            try:
                return pa.array(values, self._types[name])
            except _UNREADABLE:
                pass
        places_by_class: dict[type, list[int]] = {}
        for place, value in enumerate(values):
            places_by_class.setdefault(type(value), []).append(place)
        groups = list(places_by_class.values())
        if self._types[name] == types.NULL and len(places_by_class.keys() - {_NONE}) > 1:
            # The first group settles the type, and a stray "n/a" must not stop a rule that sums.
            groups.sort(key=lambda places: self._misfits_of(name, values[places[0]]))
        parts = [part for places in groups for part in self._read(name, values, places, problems)]
        joined = pa.concat_arrays([as_type(array, self._types[name]) for _, array in parts])
        return joined.take(np.argsort([place for places, _ in parts for place in places]))

    def _misfits_of(self, name: str, value: Any) -> float:
        """How many rules would stop if this value gave the field its type."""
        try:
            type = types.normalise(pa.scalar(value).type)
        except (*_UNREADABLE, RecursionError):
            return math.inf
        return self.misfits(self.layout._replace(schema=pa.schema(self._types | {name: type})))

    def _read(
        self, name: str, values: list[Any], places: list[int], problems: dict[int, str]
    ) -> list[tuple[list[int], pa.Array]]:
        """Values of one Python class, in halves where they do not all fit the field's type."""
        try:
            array = pa.array([values[place] for place in places], from_pandas=True)
            new = types.NULL if array.null_count == len(array) else types.normalise(array.type)
        except (*_UNREADABLE, RecursionError):
            problem = (
                f"The field `{name}` holds {values[places[0]]!r:.60}, which no column can hold."
            )
        else:
            try:
                self._set(name, widen(self._types[name], new))
                return [(places, array)]
            except TypeError as clash:
                problem = _clash(name, clash)
        if len(places) == 1:
            problems[places[0]] = problem
            return [(places, pa.nulls(1))]
        halves = places[: len(places) // 2], places[len(places) // 2 :]
        return [part for half in halves for part in self._read(name, values, half, problems)]


def _clash(name: str, clash: TypeError) -> str:
    known, new = clash.args
    return f"The field `{name}` holds {new} where earlier events had {known}."
