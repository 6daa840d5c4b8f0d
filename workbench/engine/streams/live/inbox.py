"""A stream's buffer, and the choice of the thread that works it off.

Single events gather for a millisecond, as a batch costs little more than one event. The thread
that pushes does the work itself: any other would wait for Python's lock after each kernel. A
thread of the stream's own takes over only when the pushes pause.
"""

import contextlib
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from workbench.engine.errors import StreamError

GATHER_SECONDS = 0.001
# Above this many events a second, keeping up matters more than a short delay.
RUSH_RATE, RUSH_SECONDS = 150_000, 0.003
# Fewer quick batches than this in a row are only catching up after a pause.
RUSH_BATCHES = 20
# How long after its turn a batch waits for another push, and how long the thread stays idle.
GRACE_SECONDS, LINGER_SECONDS = 0.001, 0.1


class Task(NamedTuple):
    events: int
    run: Callable[[], None]


class Inbox:
    """Hold `gate` to add to `events` and `times`, or to `add` a task. `take` gets both lists."""

    def __init__(
        self, take: Callable[[list[Any], list[int]], None], capacity: int, drops: bool
    ) -> None:
        self._take = take
        self.capacity, self.drops = capacity, drops
        self.gate = threading.Lock()
        self.events: list[Any] = []
        self.times: list[int] = []
        self.size = 0
        self._tasks: deque[Task] = deque()
        self._work = threading.RLock()
        self._worker_id: int | None = None
        self._due = self._finished = 0.0
        self._quick_batches = 0
        self._thread: threading.Thread | None = None
        self._wake = threading.Event()

    def add(self, task: Task) -> None:
        self._seal()
        self._tasks.append(task)
        self.size += task.events

    def _seal(self) -> None:
        if self.events:
            events, times = self.events, self.times
            self.events, self.times = [], []
            self._tasks.append(Task(len(events), lambda: self._take(events, times)))

    @property
    def is_worker(self) -> bool:
        """Whether this thread is in the middle of a batch, as a subscriber's is."""
        return self._worker_id == threading.get_ident()

    def after_one(self) -> None:
        """See to it that an event that was just added is handled soon."""
        is_full = self.size >= self.capacity
        if self.drops or not (is_full or time.monotonic() >= self._due):
            self._call_thread()
            return
        # The stream's own thread would crawl beside a busy one, so wait for it.
        is_thread_at_it = self._thread is not None and self._worker_id == self._thread.ident
        self._try_work(wait=is_full or is_thread_at_it)

    def after_many(self) -> None:
        if self.drops:
            self._call_thread()
        else:
            self._try_work(wait=True)

    def _try_work(self, *, wait: bool) -> None:
        try:
            if not self.is_worker and self._work.acquire(blocking=wait):
                try:
                    self._work_off()
                finally:
                    self._work.release()
        finally:
            if self.events or self._tasks:
                self._call_thread()

    def refuse_in_subscriber(self, deed: str) -> None:
        if self.is_worker:
            raise StreamError(f"A subscriber cannot {deed}.", hint="Do that from another thread.")

    @contextlib.contextmanager
    def settled(self, deed: str | None = None) -> Iterator[None]:
        """Handle all that has come, and let nothing else happen meanwhile.

        A subscriber may look, but a `deed` is refused there, in the middle of a batch.
        """
        if deed is not None:
            self.refuse_in_subscriber(deed)
        with self._work:
            if not self.is_worker:
                self._work_off()
            yield

    @contextlib.contextmanager
    def looking(self) -> Iterator[None]:
        """Let nothing happen meanwhile, without doing any of the work."""
        with self._work:
            yield

    def _work_off(self) -> None:
        with self.gate:
            self._seal()
        for _ in range(len(self._tasks)):
            with self.working():
                task = self._tasks.popleft()
                try:
                    task.run()
                finally:
                    with self.gate:
                        self.size -= task.events
                    self._plan_next(task.events)

    def _plan_next(self, events: int) -> None:
        now = time.monotonic()
        is_quick = events > RUSH_RATE * (now - self._finished)
        self._quick_batches = self._quick_batches + 1 if is_quick else 0
        is_rushed = self._quick_batches >= RUSH_BATCHES
        self._finished, self._due = now, now + (RUSH_SECONDS if is_rushed else GATHER_SECONDS)

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        with _interrupt_deferred():
            self._worker_id = threading.get_ident()
            try:
                yield
            finally:
                self._worker_id = None

    def _call_thread(self) -> None:
        if self._wake.is_set():
            return
        with self.gate:
            self._wake.set()
            if self._thread is None:
                # Not a daemon, so that the last events are handled before the program ends.
                self._thread = threading.Thread(
                    target=self._serve, name="workbench-stream", daemon=False
                )
                self._thread.start()

    def _serve(self) -> None:
        while True:
            self._wake.wait(LINGER_SECONDS)
            with self.gate:
                if not (self.events or self._tasks):
                    if not self._wake.is_set():
                        self._thread = None
                        return
                    self._wake.clear()
                    continue
            pause = self._due + (0 if self.drops else GRACE_SECONDS) - time.monotonic()
            if pause > 0 or self._worker_id is not None:
                time.sleep(max(pause, GRACE_SECONDS))
            else:
                self._try_work(wait=False)


@contextlib.contextmanager
def _interrupt_deferred() -> Iterator[None]:
    """An interrupt waits for the batch to end, so that no rule is left with half of it.

    A second one does not wait, in case a subscriber hangs.
    """
    is_main = threading.current_thread() is threading.main_thread()
    handler = signal.getsignal(signal.SIGINT) if is_main else None
    if not callable(handler):
        yield
        return
    heard: list[Any] = []

    def hear(*details: Any) -> None:
        heard.append(details)
        if len(heard) > 1:
            handler(*details)

    signal.signal(signal.SIGINT, hear)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if heard:
        handler(*heard[0])
