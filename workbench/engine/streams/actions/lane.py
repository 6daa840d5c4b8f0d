"""The buffer and the thread of one destination."""

import contextlib
import itertools
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from workbench.engine.errors import WorkbenchError
from workbench.engine.streams.actions.journal import Journal
from workbench.engine.streams.actions.messages import Batch, Message, messages
from workbench.engine.streams.actions.outlets import Outlets
from workbench.engine.streams.actions.senders.sender import (
    THREAD_NAME,
    Failures,
    Sender,
    Temporary,
    Throttled,
    Undelivered,
    Unreachable,
)

MOST_MESSAGES = 100_000
MOST_BATCHES = 10_000
ROWS_AT_ONCE = 4096
IDLE_SECONDS = 5.0
LONGEST_PAUSE = 60.0
DOWN_AFTER = 3  # sends in a row that used up their retries
DETAIL_LENGTH = 300

_DOWN = Undelivered("Not tried: the destination is down")
_CLOSED = Undelivered("Not tried: the stream was closed")


class Lane:
    """Delivers in order. The thread starts with the first batch and ends when it has been idle."""

    def __init__(self, sender: Sender, outlets: Outlets, failures: Journal) -> None:
        self._sender = sender
        self._outlets = outlets
        self._failures = failures
        self._batches: deque[Batch] = deque()
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None
        self._failures_in_a_row = 0
        self.accepted = 0
        self.finished = 0
        self.delivered = 0

    def put(self, batch: Batch) -> None:
        """Waits while the buffer is full, unless the destination is down: that would stop all."""
        with self._changed:
            # A subscriber that pushes events would be waiting for itself.
            is_own_thread = threading.current_thread() is self._thread
            while self._is_full() and not (is_own_thread or self._closed.is_set()):
                if self._is_down():
                    self._record(batch, _DOWN)
                    return
                self._changed.wait()
            self._batches.append(batch)
            self.accepted += len(batch)
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, name=THREAD_NAME, daemon=True)
                self._thread.start()
            self._changed.notify_all()

    def wait(self, count: int, timeout: float | None) -> bool:
        """Wait until the first `count` messages have been delivered or have failed."""
        with self._changed:
            if threading.current_thread() is self._thread:
                return False
            return self._changed.wait_for(lambda: self.finished >= count, timeout)

    def close(self) -> None:
        """What has not been tried yet fails."""
        self._closed.set()
        with self._changed:
            self._changed.notify_all()

    def _is_full(self) -> bool:
        return self.accepted - self.finished >= MOST_MESSAGES or len(self._batches) >= MOST_BATCHES

    def _is_down(self) -> bool:
        return self._failures_in_a_row >= DOWN_AFTER

    def _work(self) -> None:
        while True:
            if batches := self._take():
                self._deliver(batches)
                continue
            self._disconnect()
            with self._changed:
                if not self._batches:
                    self._thread = None
                    return

    def _take(self) -> list[Batch]:
        taken, room = [], ROWS_AT_ONCE
        with self._changed:
            self._changed.wait_for(lambda: self._batches or self._closed.is_set(), IDLE_SECONDS)
            while self._batches and room:
                batch = self._batches.popleft()
                if batch.rows.num_rows > room:
                    self._batches.appendleft(batch.part(room))
                    batch = batch.part(0, room)
                taken.append(batch)
                room -= batch.rows.num_rows
        return taken

    def _deliver(self, batches: list[Batch]) -> None:
        try:
            waiting = iter(messages(batches, to_show=self._sender.to_show))
        except Exception as error:
            self._give_up(batches, _unexpected(error))
            return
        for some in itertools.batched(waiting, self._sender.messages_at_once, strict=False):
            failures = self._send(some)
            for message, failure in failures:
                self._record(message.alone(), failure)
            self.delivered += len(some) - len({id(message) for message, _ in failures})
            is_silent = any(isinstance(failure, Unreachable) for _, failure in failures)
            if self._closed.is_set() or (is_silent and self._is_down()):
                # Each of the others would only wait out its own time-out.
                with self._changed:
                    backlog, self._batches = self._batches, deque()
                untried = [message.alone() for message in waiting] + list(backlog)
                self._give_up(untried, _CLOSED if self._closed.is_set() else _DOWN)
            self._finish(len(some))

    def _send(self, waiting: Sequence[Message]) -> Failures:
        """Try, and try again what may yet succeed. Gives what failed in the end."""
        refused: Failures = []
        pause = self._outlets.backoff
        for attempt in itertools.count():
            failures = self._attempt(waiting)
            refused += [each for each in failures if not isinstance(each[1], Temporary)]
            postponed = [each for each in failures if isinstance(each[1], Temporary)]
            asked = [failure.seconds for _, failure in postponed if isinstance(failure, Throttled)]
            if asked or not postponed:
                self._failures_in_a_row = 0
            if not postponed:
                return refused
            self._disconnect()
            if attempt >= self._outlets.retries or self._is_down():
                break
            if self._closed.wait(min(max([pause, *asked]), LONGEST_PAUSE)):
                break
            pause *= 2
            waiting = [message for message, _ in postponed]
        self._failures_in_a_row += 1
        return refused + postponed

    def _attempt(self, waiting: Sequence[Message]) -> Failures:
        try:
            return self._sender.send(waiting)
        except Exception as error:
            failure = error if isinstance(error, Undelivered) else _unexpected(error)
            return [(message, failure) for message in waiting]

    def _disconnect(self) -> None:
        with contextlib.suppress(Exception):  # a broken connection may not even close
            self._sender.disconnect()

    def _give_up(self, batches: list[Batch], failure: Undelivered) -> None:
        for batch in batches:
            self._record(batch, failure)
        self._finish(sum(map(len, batches)))

    def _finish(self, count: int) -> None:
        with self._changed:
            self.finished += count
            self._changed.notify_all()

    def _record(self, batch: Batch, failure: Undelivered) -> None:
        text = f"{failure.reason}."
        # A server may quote any part of a secret in any encoding, so none of its words are kept.
        if failure.detail and not any(action.has_secret for action in batch.actions):
            text = f"{failure.reason}: {self._outlets.conceal(failure.detail)[:DETAIL_LENGTH]}"
        self._failures.add(replace(batch, error=text.encode(errors="replace").decode()))


def _unexpected(error: Exception) -> Undelivered:
    if isinstance(error, WorkbenchError):
        return Undelivered(" ".join(str(error).split()).removesuffix("."))
    return Undelivered(f"The action raised {type(error).__name__}", error)
