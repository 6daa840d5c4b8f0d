"""A source on a stream, and the thread that reads it."""

import asyncio
import contextlib
import logging
import threading
import time
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from workbench.engine.errors import StreamError, WorkbenchError
from workbench.engine.streams.live.records import dicts_of
from workbench.engine.streams.sources.iterators import AsyncReader
from workbench.engine.streams.sources.reader import POLL_SECONDS, Delivery, Part, Reader

if TYPE_CHECKING:
    from workbench.engine.streams.live.stream import Stream

logger = logging.getLogger("workbench")


class Attachment:
    """Made by `Stream.attach`. `error` is what stopped it, if anything has."""

    def __init__(self, stream: Stream, name: str, reader: Reader, *, is_paused: bool) -> None:
        self.stream, self.name, self.reader = stream, name, reader
        self.error: WorkbenchError | None = None
        self._counts = {"read": 0, "batches": 0}
        # When the latest read began, if it found nothing left to read.
        self._idle_at: float | None = None
        self._is_paused, self._is_stopped = is_paused, False
        self._has_ended = self._is_flushed = False
        self._woken, self._done = threading.Event(), threading.Event()
        self._turn = threading.RLock()
        self._thread = threading.Thread(target=self._run, name="workbench-source", daemon=True)

    def start(self) -> None:
        self._thread.start()

    @property
    def state(self) -> str:
        """One of running, waiting (for a file or a server), paused, ended, stopped and failed."""
        if self._done.is_set():
            return "failed" if self.error else "ended" if self._has_ended else "stopped"
        return "paused" if self._is_paused else "waiting" if self.reader.trouble else "running"

    @property
    def is_active(self) -> bool:
        return not self._done.is_set()

    @property
    def is_idle(self) -> bool:
        return self._idle_at is not None and not self._is_paused

    @property
    def counts(self) -> dict[str, int]:
        """`read` includes the events that the stream then rejected or dropped."""
        return dict(self._counts)

    def pause(self) -> None:
        """Hand over no more events until `resume`. Meanwhile, no time passes for the rules."""
        self._is_paused = True
        if not self.stream.inbox.is_worker:
            with self._turn:
                self._idle_at = None

    def resume(self) -> None:
        self._is_paused = False
        self._woken.set()

    def stop(self) -> None:
        """Stop for good, once the stream has all that was taken from the source."""
        self._is_stopped = True
        self._woken.set()
        if not self.stream.inbox.is_worker and threading.current_thread() is not self._thread:
            self._done.wait()

    def flush(self) -> None:
        """Stop, and take a last line that has no line end."""
        self._is_flushed = True
        self.stop()

    def wait(self, timeout: float | None = None) -> bool:
        """Wait until the source has ended. False on a time-out. Raises what made it fail."""
        return self._wait(lambda: False, timeout)

    def catch_up(self, timeout: float | None = None) -> bool:
        """Like `wait`, but only until the source has nothing more for now."""
        asked = time.monotonic()
        return self._wait(lambda: (self._idle_at or 0) > asked, timeout)

    def _wait(self, is_enough: Callable[[], bool], timeout: float | None) -> bool:
        if self.stream.inbox.is_worker:
            raise StreamError("A subscriber cannot wait for a source.")
        if (
            self.is_active
            and isinstance(self.reader, AsyncReader)
            and self.reader.needs_this_thread
        ):
            message = (
                f"The source `{self.name}` runs on this event loop, which waiting would block."
            )
            raise StreamError(message, hint="Write `await` before the attachment instead.")
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while self.is_active and not is_enough() and time.monotonic() < deadline:
            self._done.wait(POLL_SECONDS)
        if self.error is not None:
            raise self.error
        self.stream.raise_new_error()
        return not self.is_active or is_enough()

    def __await__(self) -> Generator[Any]:
        while self.is_active:
            yield from asyncio.sleep(POLL_SECONDS).__await__()
        self.wait()

    def _run(self) -> None:
        try:
            with self._noting_failure():
                while not (self._is_stopped or self._has_ended):
                    if self._is_paused:
                        self._sit_out()
                    else:
                        self._take_turn()
                if self._is_flushed and (rest := self.reader.unfinished()) is not None:
                    self._deliver(rest)
            with self._noting_failure():
                if (rest := self.reader.close()) is not None:
                    self._deliver(rest)
        finally:
            self._done.set()

    def _sit_out(self) -> None:
        self._idle_at = None
        self._woken.wait()
        self._woken.clear()
        self.reader.resume()

    def _take_turn(self) -> None:
        with self._turn:
            if self._is_paused:
                return
            began = time.monotonic()
            delivery = self.reader.read()
            self._has_ended = self.reader.has_ended
            is_idle = delivery is None and self.reader.is_caught_up and not self._has_ended
            self._idle_at = began if is_idle else None
            if delivery is not None:
                self._deliver(delivery)
            self.stream.attachments.after_read()

    def _deliver(self, delivery: Delivery) -> None:
        stream = self.stream

        def finish() -> None:
            for event, reason in delivery.rejects:
                stream.reject(event, reason)
            if delivery.position is not None:
                stream.keeper.positions[self.name] = delivery.position

        *first, last = delivery.parts or [[]]
        # No checkpoint may fall between the parts, as they share one position.
        with stream.inbox.looking() if first else contextlib.nullcontext():
            for part in first:
                self._push(part, lambda: None)
            self._push(last, finish)
        count = sum(map(len, delivery.parts)) + len(delivery.rejects)
        self._counts["read"] += count
        self._counts["batches"] += bool(count)
        if delivery.clock is not None and stream.attachments.active == [self]:
            stream.follow_clock(delivery.clock)

    def _push(self, part: Part, then: Callable[[], None]) -> None:
        entrance, live = self.stream.entrance, self.reader.is_live
        try:
            entrance.push_many(part, from_source=True, live=live, then=then)
        except StreamError:
            if not isinstance(part, pa.Table) or entrance.refusal is not None:
                raise
            # A table is refused as a whole. Of dicts, only those that do not fit are rejected.
            events = [event for batch in part.to_batches() for event in dicts_of(batch)]
            entrance.push_many(events, from_source=True, live=live, then=then)

    @contextlib.contextmanager
    def _noting_failure(self) -> Generator[None]:
        try:
            yield
        except BaseException as cause:
            error = cause
            if not isinstance(error, WorkbenchError):
                error = StreamError(f"It raised {type(cause).__name__}: {cause}")
                error.__cause__ = cause
            self.error = self.error or error
            logger.warning("The source `%s` has stopped. %s", self.name, error)

    def __repr__(self) -> str:
        state = self.state
        detail = f" {self.reader.trouble}" if state == "waiting" else ""
        return f"<Attachment {self.name}: {state}{detail}, {self._counts['read']:,} events read>"
