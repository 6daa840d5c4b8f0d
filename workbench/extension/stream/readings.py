"""What the live view reads from a stream. Nothing here waits long for the stream's lock."""

import concurrent.futures
import time
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any

from workbench.engine.streams.live.inbox import Inbox
from workbench.extension.stream.errands import between_batches

RATE_SECONDS, CHART_SECONDS = 1.0, 60.0


class Rates:
    """Events and rows a second, from their totals. Time stands still while both are zero."""

    def __init__(self) -> None:
        self._totals: deque[tuple[float, int, int]] = deque()
        self.points: deque[tuple[float, float, float]] = deque()

    @property
    def now(self) -> tuple[float, float]:
        return self.points[-1][1:] if self.points else (0.0, 0.0)

    def add(self, seconds: float, events: int, rows: int) -> None:
        totals, points = self._totals, self.points
        if totals and rows < totals[-1][2]:  # a rule was taken off, with its rows
            lost = totals[-1][2] - rows
            totals = self._totals = deque((at, many, given - lost) for at, many, given in totals)
        previous = totals[-1][0] if totals else seconds
        totals.append((seconds, events, rows))
        while len(totals) > 1 and totals[1][0] <= seconds - RATE_SECONDS:
            totals.popleft()
        since, events_then, rows_then = totals[0]
        if seconds <= since:
            return
        rates = (events - events_then) / (seconds - since), (rows - rows_then) / (seconds - since)
        if not any(self.now):
            if not any(rates):
                return
            points.append((previous, 0.0, 0.0))
        points.append((seconds, *rates))
        while points[0][0] < seconds - CHART_SECONDS:
            points.popleft()


class Reading:
    """Something that only the holder of the stream's lock may read, as it was when last read.

    `subject` says what is read, and `version` whether it has changed.
    """

    def __init__(self, inbox: Inbox, *, every: float = 0.0) -> None:
        self._inbox, self._every = inbox, every
        self._subject: Hashable = None
        self._wanted: Hashable = None
        self._version: Hashable = None
        self._asked: tuple[Hashable, Hashable, Future[Any]] | None = None
        self._asked_at = -every
        self._value: Any = None

    @property
    def is_behind(self) -> bool:
        return self._wanted not in (None, (self._subject, self._version))

    @property
    def seconds_waited(self) -> float:
        return 0.0 if self._asked is None else time.monotonic() - self._asked_at

    def forget(self) -> None:
        self._wanted = self._subject = self._value = self._asked = None

    def get[T, R](
        self,
        subject: Hashable,
        version: Hashable,
        look: Callable[[], T],
        shape: Callable[[T], R],
        patience: float,
    ) -> R | None:
        """`look` runs with the lock, and `shape` after it. None until the first has come."""
        self._wanted = subject, version
        if self._asked is not None and self._asked[0] != subject:
            self._asked = None
        is_due = subject != self._subject or time.monotonic() >= self._asked_at + self._every
        if self._asked is None and self.is_behind and is_due:
            self._asked = subject, version, between_batches(self._inbox, look)
            self._asked_at = time.monotonic()
        if self._asked is not None:
            future = self._asked[2]
            if concurrent.futures.wait([future], max(0, patience - self.seconds_waited)).done:
                (self._subject, self._version, _), self._asked = self._asked, None
                self._value = None
                self._value = shape(future.result())
        return self._value if self._subject == subject else None
