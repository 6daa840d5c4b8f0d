"""Calling subscribers in order, with no lock on the feed."""

import threading
from collections import deque
from collections.abc import Callable

MOST_WAITING = 10_000


class Outbox:
    """One pushing thread at a time makes the calls, also those that other threads add.

    So a subscriber may push to any feed, its own too, with no recursion and no deadlock.
    """

    def __init__(self) -> None:
        self.calls: deque[Callable[[], None]] = deque()
        self._lock = threading.RLock()
        self._is_calling = False

    def deliver(self, *, wait: bool = False) -> None:
        """With `wait`, or behind a slow subscriber, wait for the thread that makes the calls."""
        while self.calls or wait:
            if not self._lock.acquire(blocking=wait or len(self.calls) >= MOST_WAITING):
                return
            try:
                if self._is_calling:
                    return
                self._call_all()
            finally:
                self._lock.release()
            wait = False

    def _call_all(self) -> None:
        self._is_calling = True
        try:
            while self.calls:
                self.calls.popleft()()
        finally:
            self._is_calling = False
