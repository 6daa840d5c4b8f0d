"""One rule on a live stream: its watermark, its late events, and the operator behind them."""

import functools
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.streams.epl.fields import Layout
from workbench.engine.streams.epl.outline import Outline
from workbench.engine.streams.epl.planning import plan_rule
from workbench.engine.streams.latest import KEPT
from workbench.engine.streams.live.intake import Batch, Event, Reject
from workbench.engine.streams.live.records import Journal, dicts_of
from workbench.engine.streams.live.waiting import Waiting
from workbench.engine.streams.live.widening import conform
from workbench.engine.streams.running.choosing import operator_for
from workbench.engine.streams.running.columns import CannotCompute, failures_among
from workbench.engine.streams.running.machine import END_OF_TIME, ROW_LAST
from workbench.engine.streams.running.operator import BATCH_ROWS, State
from workbench.engine.streams.running.output import Emitted, Finished
from workbench.engine.streams.running.shelf import Shelf, as_rows
from workbench.engine.streams.times import as_datetime

BEFORE_ALL = -END_OF_TIME
ROWS_WITH_EVIDENCE = 20
# The state is rebuilt without what it no longer needs once the shelf is this much over double.
SPARE_EVENTS, SPARE_BYTES = 1 << 20, 64 << 20


class Match(NamedTuple):
    """A row of a rule's result, and the latest events behind it."""

    row: dict[str, Any]
    events: list[dict[str, Any]]


class Runner:
    """Times are in the stream's ticks. `newest` is the latest time that an event has had."""

    def __init__(self, outline: Outline, layout: Layout, reject: Reject) -> None:
        self._outline, self._reject = outline, reject
        self.plan = plan_rule(outline, layout)
        self.schema = pa.schema(
            field for field in layout.schema if field.name in self.plan.used_names
        )
        self.operator = operator_for(self.plan, Shelf(self.schema), evidence=True)
        self.newest = self.watermark = BEFORE_ALL
        self.waiting = Waiting()
        self.late: Journal[Event] = Journal()
        self._shelf_limits = SPARE_EVENTS, SPARE_BYTES
        self._latest: deque[Callable[[], list[Match]]] = deque(maxlen=ROWS_WITH_EVIDENCE)

    @property
    def delay(self) -> int:
        return (self._outline.delay or 0) * self.plan.ticks_a_microsecond

    def adapt(self, layout: Layout, schema: pa.Schema) -> None:
        """Go on with batches whose columns are those of `schema`."""
        saved = self.save() if self.operator.shelf.count else None
        self.plan, self.schema = plan_rule(self._outline, layout), schema
        self.waiting.conform(schema)
        self.load(saved)

    def save(self) -> tuple[pa.RecordBatch, State]:
        numbers, state = self.operator.save()
        return self.operator.shelf.events(numbers), state

    def load(self, saved: tuple[pa.RecordBatch, State] | None) -> None:
        matches = self.latest()  # they are read now, so that they let go of the old shelf
        self._latest.clear()
        self._latest.append(lambda: matches)
        shelf = Shelf(self.schema, [conform(saved[0], self.schema)] if saved else [])
        operator = operator_for(self.plan, shelf, evidence=True)
        if saved and shelf.count:
            operator.load(saved[1])
        self.operator = operator
        self._shelf_limits = 2 * shelf.count + SPARE_EVENTS, 2 * shelf.nbytes + SPARE_BYTES

    def take(self, batch: Batch) -> Iterator[pa.RecordBatch]:
        ticks, table, delay = batch.ticks, batch.table, self.delay
        newest = np.maximum.accumulate(ticks)
        is_late = ticks < np.maximum(newest - delay, self.watermark)
        if is_late.any():
            late, kept = np.flatnonzero(is_late), np.flatnonzero(~is_late)
            self.late.add(self._with_times(batch, late[-KEPT:]), len(late))
            ticks, table = ticks[kept], table.take(kept)
        self.newest = max(self.newest, int(newest[-1]))
        self.watermark = max(self.watermark, self.newest - delay)
        if not delay:
            return self._handle(ticks, table)
        self.waiting.add(ticks, table)
        return self.advance(self.watermark)

    def _with_times(self, batch: Batch, places: np.ndarray) -> Iterator[Event]:
        (name,) = self.plan.fields[self.plan.time]
        times = (batch.ticks[places] // self.plan.ticks_a_microsecond).tolist()
        for event, time in zip(batch.whole(places), times, strict=True):
            yield {**event, name: as_datetime(time)}

    def advance(self, watermark: int) -> Iterator[pa.RecordBatch]:
        self.watermark = max(self.watermark, watermark)
        released = self.waiting.release(self.watermark)
        return self._handle(*released) if released else self._step(self.operator.no_events())

    def _handle(self, ticks: np.ndarray, table: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        for start in range(0, len(ticks), BATCH_ROWS):
            stop = start + BATCH_ROWS
            events = self._read(table[start:stop] if len(ticks) > BATCH_ROWS else table)
            yield from self._step(events, int(ticks[stop]) if stop < len(ticks) else None)
            shelf, (most_events, most_bytes) = self.operator.shelf, self._shelf_limits
            if shelf.count > most_events or shelf.nbytes > most_bytes:
                self.load(self.save())

    def _read(self, table: pa.RecordBatch) -> np.ndarray:
        def words_of(part: pa.RecordBatch) -> np.ndarray:
            first = self.operator.shelf.count + 1
            return self.operator.read(as_rows(self.plan, len(part), part.column, first))

        try:
            events = words_of(table)
        except CannotCompute:
            failures = failures_among(len(table), lambda places: words_of(table.take(places)))
            self._reject_all(table.take(list(failures)), failures)
            table = table.take(np.setdiff1d(np.arange(len(table)), list(failures)))
            events = words_of(table)
        self.operator.shelf.add(table)
        return events

    def _reject_all(self, events: pa.RecordBatch, failures: dict[int, CannotCompute]) -> None:
        for event, error in zip(dicts_of(events), failures.values(), strict=True):
            self._reject(event, error.message)

    def _reject_rows(self, emitted: Emitted, failures: dict[int, CannotCompute]) -> None:
        self._reject_all(
            self.operator.shelf.events(emitted.rows[list(failures), ROW_LAST]), failures
        )

    def _step(self, events: np.ndarray, until: int | None = None) -> Iterator[pa.RecordBatch]:
        watermark = self.watermark if until is None else until
        for finished in self.operator.step(events, watermark, self._reject_rows):
            self._remember(finished)
            yield finished.table

    def _remember(self, finished: Finished) -> None:
        count = len(finished.table)
        last = np.arange(max(0, count - ROWS_WITH_EVIDENCE), count)
        offsets, numbers = self.operator.evidence(finished.emitted.take(last))
        if count >= ROWS_WITH_EVIDENCE:
            self._latest.clear()
        rows = finished.table[-len(last) :]
        self._latest.append(
            functools.partial(_matches, rows, offsets, numbers, self.operator.shelf)
        )

    def latest(self) -> list[Match]:
        matches: list[Match] = []
        for read in reversed(self._latest):
            if len(matches) < ROWS_WITH_EVIDENCE:
                matches = read() + matches
        return matches[-ROWS_WITH_EVIDENCE:]


def _matches(
    rows: pa.RecordBatch, offsets: np.ndarray, numbers: np.ndarray, shelf: Shelf
) -> list[Match]:
    events = dicts_of(shelf.events(numbers))
    return [
        Match(row, events[offsets[at] : offsets[at + 1]]) for at, row in enumerate(dicts_of(rows))
    ]
