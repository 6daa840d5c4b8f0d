"""What happens to events as they are pushed: their times are read, and lateness is judged."""

import copy
import functools
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.errors import StreamError
from workbench.engine.streams.epl.keywords import MICROSECONDS, spell_duration
from workbench.engine.streams.live.inbox import Inbox, Task
from workbench.engine.streams.live.intake import Batch, Reject
from workbench.engine.streams.live.network import Network
from workbench.engine.streams.live.records import dicts_of
from workbench.engine.streams.running.operator import BATCH_ROWS
from workbench.engine.streams.running.taking import takeable
from workbench.engine.streams.times import LAST_TICK, Clock, as_datetime, is_missing
from workbench.engine.tables import instants
from workbench.engine.tables.sources import as_source


class Entrance:
    """`floor` is the time below which a rule without a WATERMARK would find an event late."""

    def __init__(
        self,
        clock: Clock,
        network: Network,
        reject: Reject,
        *,
        capacity: int,
        drops: bool,
        send: bool | None,
    ) -> None:
        self._clock, self._network, self._reject, self._send = clock, network, reject, send
        self._intake = network.source.intake
        self.inbox = Inbox(functools.partial(self._take_dicts, bool(send)), capacity, drops)
        self.scale = 1
        self.is_untouched = True
        self.floor: int | None = None
        self.refusal: StreamError | None = None
        self.accepted = self.dropped = 0

    def set_floor(self) -> None:
        """Call it with all work done, when the rules or their watermarks have changed."""
        strict = [rule for rule in self._network.source.running if rule.outline.delay is None]
        with self.inbox.gate:
            floors = [rule.runner.watermark for rule in strict]
            if floors and self.inbox.size and self.floor is not None:  # for what is in the buffer
                floors.append(self.floor)
            self.floor = max(floors, default=None)

    def push_one(self, event: Mapping[str, Any]) -> None:
        try:
            ticks = self._ticks(event, 1, from_source=False)
        except ValueError as problem:
            self._reject(event, str(problem))
            return
        event = copy.deepcopy(event) if self._intake.has_nested else dict(event)
        inbox = self.inbox
        with inbox.gate:
            if self.refusal is not None:
                raise self.refusal
            if self.floor is not None and ticks < self.floor:
                raise self._too_late(ticks, self.floor - ticks)
            if inbox.drops and inbox.size >= inbox.capacity:
                self.dropped += 1
                return
            if self.floor is not None:
                self.floor = ticks
            inbox.events.append(event)
            inbox.times.append(ticks)
            inbox.size += 1
            self.accepted += 1
            self.is_untouched = False
        inbox.after_one()

    def _ticks(self, event: Mapping[str, Any], position: int, *, from_source: bool) -> int:
        value = event.get(self._clock.time)
        try:
            ticks = self._clock.microseconds(value) * self.scale
        except ValueError:
            if not is_missing(value):
                raise
            if from_source:
                raise ValueError(f"The event has no `{self._clock.time}`.") from None
            hint = "No event was taken. If another field has the time, name it with `time=`."
            raise StreamError(
                f"Event {position:,} of this push has no `{self._clock.time}`.", hint=hint
            ) from None
        if not -LAST_TICK < ticks < LAST_TICK:
            raise ValueError(f"The `{self._clock.time}` is too far from today.")
        return ticks

    def push_many(
        self,
        events: Any,
        *,
        from_source: bool = False,
        live: bool = False,
        then: Callable[[], None] | None = None,
    ) -> None:
        """From a source, an event without a time is rejected rather than an error.

        `then` is called when the events have been handled, with nothing in between.
        """
        send = live if self._send is None else self._send
        rejects: list[tuple[Any, str]] = []
        if isinstance(events, list | tuple):
            ticks, kept = self._read_dicts(events, rejects, from_source, live)
            take: Callable[..., None] = functools.partial(self._take_dicts, send)
        else:
            ticks, kept = self._read_table(events, rejects, from_source, live)
            take = functools.partial(self._take_table, send)

        def run(part: slice, is_last: bool) -> None:
            if len(ticks[part]):
                take(kept[part], ticks[part])
            if is_last and then is not None:
                then()

        inbox = self.inbox
        with inbox.gate:
            if self.refusal is not None:
                raise self.refusal
            self._check_order(ticks)
            count = (
                min(len(ticks), max(inbox.capacity - inbox.size, 0)) if inbox.drops else len(ticks)
            )
            self.dropped += len(ticks) - count
            self.accepted += count
            if count and self.floor is not None:
                self.floor = int(ticks[count - 1])
            self.is_untouched &= not count
            # A source's position must not fall between the parts of what it delivered.
            step = max(count, 1) if then is not None else BATCH_ROWS
            for start in range(0, max(count, 1), step):
                stop = min(start + step, count)
                inbox.add(
                    Task(stop - start, functools.partial(run, slice(start, stop), stop == count))
                )
        for event, reason in rejects:
            self._reject(event, reason)
        inbox.after_many()

    def _read_dicts(
        self, events: Sequence[Any], rejects: list[tuple[Any, str]], from_source: bool, live: bool
    ) -> tuple[np.ndarray, Any]:
        times, kept, horizon = [], [], self._horizon(live)
        is_held = (
            self.inbox.drops or self.inbox.is_worker
        )  # the caller goes on before they are read
        for position, event in enumerate(events, 1):
            try:
                if type(event) is not dict and not isinstance(event, Mapping):
                    raise ValueError(f"An event must be a dict, not a {type(event).__name__}.")
                ticks = self._ticks(event, position, from_source=from_source)
                if ticks > horizon:
                    raise ValueError(self._too_early())
            except ValueError as problem:
                rejects.append((event, str(problem)))
            else:
                times.append(ticks)
                kept.append(copy.deepcopy(event) if is_held else event)
        return np.array(times, np.int64), kept

    def _read_table(
        self, source: Any, rejects: list[tuple[Any, str]], from_source: bool, live: bool
    ) -> tuple[np.ndarray, Any]:
        table, name = as_source(source).to_arrow(), self._clock.time
        if not len(table):
            return np.empty(0, np.int64), []
        self._clock.require_time(table.column_names)
        self._intake.check(table.schema)
        times = self._clock.read_column(table[name])
        if len(times.missing) and not from_source:
            rows = instants.name_rows(times.missing, table[name])
            raise StreamError(
                f"The column `{name}` is empty in {rows}.", hint="No event was taken."
            )
        if times.type.unit == "ns" and self.is_untouched:
            self.count_nanoseconds()
        own_scale = 1000 if times.type.unit == "ns" else 1
        microseconds = times.ticks // own_scale
        problems = {
            f"The event has no `{name}`.": times.missing,
            f"The field `{name}` holds no time.": times.unreadable,
            self._too_early(): np.flatnonzero(microseconds > self._horizon(live) // self.scale),
            f"The `{name}` is too far in the past.": np.flatnonzero(
                microseconds < -LAST_TICK // self.scale
            ),
        }
        ticks = times.ticks.copy() if own_scale == self.scale else microseconds * self.scale
        # A copy, as numbers that a frame shares with its owner could be overwritten.
        batch = pa.concat_batches(table.to_batches())
        batch = pa.record_batch(list(map(takeable, batch.columns)), batch.schema.names)
        bad = np.concatenate(list(problems.values()))
        if not len(bad):
            return ticks, batch
        for reason, places in problems.items():
            rejects += [(event, reason) for event in dicts_of(batch.take(places))]
        good = np.setdiff1d(np.arange(len(ticks)), bad)
        return ticks[good], batch.take(good)

    def count_nanoseconds(self) -> None:
        self.scale = 1000
        self._intake.count_nanoseconds()

    def _horizon(self, live: bool) -> int:
        """The latest time that an event may have."""
        return (time.time_ns() // 1000 + MICROSECONDS["d"]) * self.scale if live else LAST_TICK

    def _too_early(self) -> str:
        return f"The `{self._clock.time}` is more than a day ahead of the clock."

    def _check_order(self, ticks: np.ndarray) -> None:
        if self.floor is not None and len(ticks):
            lateness = np.maximum(np.maximum.accumulate(ticks), self.floor) - ticks
            if lateness.any():
                raise self._too_late(int(ticks[lateness.argmax()]), int(lateness.max()))

    def _too_late(self, ticks: int, lateness: int) -> StreamError:
        strict = [rule.name for rule in self._network.source.running if rule.outline.delay is None]
        delay = spell_duration(-(-lateness // self.scale))
        return StreamError(
            f"An event of {as_datetime(ticks // self.scale)} comes {delay} late, and the rule"
            f" `{', '.join(strict[:1])}` does not say how long to wait. No event was taken.",
            hint=f"`WATERMARK {delay}` would have been enough. With any WATERMARK, even `0s`,"
            " events that are later than that are left out and counted.",
        )

    def _take_dicts(self, send: bool, events: list[Any], ticks: Any) -> None:
        self._take(self._intake.from_dicts(events, np.asarray(ticks, np.int64)), send)

    def _take_table(self, send: bool, table: pa.RecordBatch, ticks: np.ndarray) -> None:
        try:
            self._take(self._intake.from_table(table, ticks), send)
        except StreamError as clash:  # with events that another thread has pushed meanwhile
            for event in dicts_of(table):
                self._reject(event, clash.message)

    def _take(self, batch: Batch, send: bool) -> None:
        self._network.take(self._network.source, batch, send)
        if self._network.errors:
            self.set_floor()
