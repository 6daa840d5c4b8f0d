"""A table, played back at a chosen speed."""

import time
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from workbench.engine.sorting.order import stable_order
from workbench.engine.streams.running.operator import BATCH_ROWS
from workbench.engine.streams.running.taking import takeable_chunks
from workbench.engine.streams.sources.reader import POLL_SECONDS, Delivery, Reader
from workbench.engine.streams.times import time_array
from workbench.engine.tables.source import Source

if TYPE_CHECKING:
    from workbench.engine.streams.live.stream import Stream


class ReplayReader(Reader):
    """`speed` is in seconds of event time a second, or None for as fast as the rules can go."""

    name = "replay"
    is_live = is_caught_up = False

    def __init__(self, source: Source, speed: float | None) -> None:
        self._source, self._speed = source, speed
        self._looked_at: float | None = None

    def open(self, stream: Stream, position: Any) -> None:
        table, clock = self._source.to_arrow(), stream.clock
        self._most = min(BATCH_ROWS, stream.inbox.capacity)
        self._table, self._untimed = table, table[:0]
        self._times = np.empty(0, np.int64)
        if len(table):
            clock.require_time(table.column_names)
            times = clock.read_column(table[clock.time])
            untimed = np.union1d(times.missing, times.unreadable)
            rows = np.delete(np.arange(len(table)), untimed)
            order = stable_order(times.ticks[rows])
            rows = rows if order is None else rows[order]
            ticks, column = times.ticks[rows], table.column_names.index(clock.time)
            plain = pa.table(list(map(takeable_chunks, table.columns)), table.column_names)
            self._table = plain.take(rows).set_column(
                column, clock.time, time_array(ticks, times.type)
            )
            self._untimed = plain.take(untimed)
            self._times = ticks // (1000 if times.type.unit == "ns" else 1)
        self._reason = f"The field `{clock.time}` holds no time."
        # The position in another table means nothing in this one.
        self._signature = [len(self._times), *self._times[:1].tolist(), *self._times[-1:].tolist()]
        is_resumed = isinstance(position, dict) and position.get("table") == self._signature
        self._next = position["rows"] if is_resumed else 0
        if is_resumed:
            self._untimed = table[:0]
        self._clock = int(self._times[self._next]) if self._next < len(self._times) else 0

    def resume(self) -> None:
        self._looked_at = None

    def read(self) -> Delivery | None:
        start, count = self._next, len(self._times)
        stop = min(start + self._most, count)
        if self._speed is not None and start < count:
            self._run_clock(self._speed)
            stop = min(stop, int(np.searchsorted(self._times, self._clock, "right")))
        self._next, self.has_ended = stop, stop == count
        rejects = [(row, self._reason) for row in self._untimed.to_pylist()]
        self._untimed = self._untimed[:0]
        position = {"table": self._signature, "rows": stop}
        is_timed = self._speed is not None and not self.has_ended
        clock = min(self._clock, int(self._times[stop])) if is_timed else None
        return Delivery([self._table[start:stop]] if stop > start else [], rejects, position, clock)

    def _run_clock(self, speed: float) -> None:
        if self._looked_at is not None:
            due = self._looked_at + (int(self._times[self._next]) - self._clock) / 1e6 / speed
            if (pause := due - time.monotonic()) > 0:
                time.sleep(min(pause, POLL_SECONDS))
        now = time.monotonic()
        elapsed = round((now - (self._looked_at or now)) * speed * 1e6)
        self._clock, self._looked_at = min(self._clock + elapsed, int(self._times[-1])), now

    def close(self) -> None:
        self._table = self._untimed = pa.table({})
