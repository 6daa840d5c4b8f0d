"""A rule on a live stream, as its user sees it."""

import datetime
import logging
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from workbench.engine.errors import StreamError, WorkbenchError
from workbench.engine.streams.epl.outline import Outline
from workbench.engine.streams.live.inbox import Inbox
from workbench.engine.streams.live.records import Journal, LatestRows, dicts_of, table_of
from workbench.engine.streams.live.runner import BEFORE_ALL, Match, Runner
from workbench.engine.streams.running.machine import END_OF_TIME
from workbench.engine.streams.times import as_datetime
from workbench.engine.tables.result import Result

if TYPE_CHECKING:
    from workbench.engine.streams.live.stream import Stream

logger = logging.getLogger("workbench")


class SubscriberFailure(NamedTuple):
    time: datetime.datetime
    rule: str
    target: str
    error: str


class _Subscriber(NamedTuple):
    callback: Callable[[Any], object]
    batches: bool


class Rule:
    """Made by `Stream.rule`. `error` is what stopped it, if anything has."""

    def __init__(self, name: str, outline: Outline, runner: Runner, stream: Stream) -> None:
        self.name = name
        self.outline, self.runner, self.stream = outline, runner, stream
        self.rows = LatestRows(stream.keep)
        self.error: WorkbenchError | None = None
        self.is_stopped = False
        self.events = 0
        self.failures: Journal[SubscriberFailure] = Journal()
        self._inbox: Inbox = stream.inbox
        self._subscribers: tuple[_Subscriber, ...] = ()

    @property
    def text(self) -> str:
        return self.outline.own_text

    @property
    def is_running(self) -> bool:
        return self.error is None and not self.is_stopped

    def results(self, *, last: int | None = None, partial: bool = False) -> Result:
        """The rows so far, or the `last` of them.

        It raises the error that stopped the rule, unless `partial` asks for the rows before that.
        """
        with self._inbox.settled():
            if self.error is not None and not partial:
                raise self.error
            table = self.rows.table(self.runner.operator.nothing().table.schema, last)
        if last is None and len(table) < self.rows.total:
            message = "The rule `%s` has given %s rows, and keeps the last %s. See `keep=`."
            logger.warning(message, self.name, f"{self.rows.total:,}", f"{len(table):,}")
        return Result(table)

    def late(self, *, last: int | None = None) -> Result:
        """The latest events that came after the watermark had passed them."""
        with self._inbox.settled():
            return Result(table_of(self.runner.late.read(last)))

    def latest(self) -> list[Match]:
        """The last few rows, each with the latest events behind it."""
        with self._inbox.settled():
            return self.runner.latest()

    @property
    def watermark(self) -> datetime.datetime | None:
        """None before the first event and after the flush."""
        ticks = self.runner.watermark
        if ticks in (BEFORE_ALL, END_OF_TIME):
            return None
        return as_datetime(ticks // self.runner.plan.ticks_a_microsecond)

    @property
    def counts(self) -> dict[str, int]:
        """Exact totals. `waiting` events are ahead of the watermark, and `open` counts the keys
        with an open window or the open attempts.
        """
        with self._inbox.settled():
            return self.counts_so_far()

    def counts_so_far(self) -> dict[str, int]:
        """Like `counts`, but it does not wait for the events in the stream's buffer."""
        return {
            "events": self.events,
            "rows": self.rows.total,
            "late": self.runner.late.total,
            "waiting": self.runner.waiting.count,
            "open": self.runner.operator.open_count,
        }

    @property
    def unseen_fields(self) -> list[str]:
        """The fields that the rule reads, and that no event has had so far."""
        return [".".join(path) for path in self.runner.plan.unseen]

    def subscribe(
        self, callback: Callable[[Any], object], *, batches: bool = False
    ) -> Callable[[], None]:
        """Call `callback` with each new row as a dict, or with `batches` with a `Result` of many.

        Returns a function that ends the subscription.
        """
        if not callable(callback):
            raise StreamError(f"A subscriber must be a function, not a {type(callback).__name__}.")
        subscriber = _Subscriber(callback, batches)
        with self._inbox.settled():
            self._subscribers += (subscriber,)

        def unsubscribe() -> None:
            with self._inbox.settled():
                self._subscribers = tuple(s for s in self._subscribers if s is not subscriber)

        return unsubscribe

    def stop(self) -> None:
        """Take the rule off its stream. Its rows so far can still be read."""
        if not self.is_stopped:
            self.stream.remove(self.name)

    def publish(self, rows: pa.RecordBatch) -> None:
        self.rows.add(rows)
        for subscriber in self._subscribers:
            self._call(
                subscriber, [Result(pa.table(rows))] if subscriber.batches else dicts_of(rows)
            )

    def _call(self, subscriber: _Subscriber, arguments: Iterable[Any]) -> None:
        subscribers = self._subscribers
        for argument in arguments:
            if self._subscribers is not subscribers and subscriber not in self._subscribers:
                return
            try:
                subscriber.callback(argument)
            except Exception as error:
                self._record(subscriber, error)

    def _record(self, subscriber: _Subscriber, error: Exception) -> None:
        name = getattr(subscriber.callback, "__name__", type(subscriber.callback).__name__)
        reason = f"{type(error).__name__}: {error}"
        if not self.failures.total:
            logger.warning(
                "A subscriber of `%s` failed (%s). See `stream.failures()`.", self.name, reason
            )
        now = datetime.datetime.now(datetime.UTC)
        self.failures.add([SubscriberFailure(now, self.name, name, reason)])

    def __repr__(self) -> str:
        state = "failed" if self.error else "stopped" if self.is_stopped else "running"
        return f"<Rule {self.name}: {state}, {self.rows.total:,} rows>"
