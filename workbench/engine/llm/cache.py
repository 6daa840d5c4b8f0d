"""Answers, kept in memory for a while."""

import collections
import threading
import time
import weakref
from collections.abc import Hashable
from typing import Any, NamedTuple

MAX_ANSWERS = 20_000


class Answer(NamedTuple):
    """A model's checked values, still with their pseudonyms."""

    values: dict[str, Any]
    model: str


class _Entry(NamedTuple):
    answer: Answer
    stored: float
    lifetime: float


class AnswerCache:
    """When it is full, the oldest answer goes."""

    def __init__(self, size: int = MAX_ANSWERS) -> None:
        self._size = size
        self._entries: collections.OrderedDict[Hashable, _Entry] = collections.OrderedDict()
        self._turns: weakref.WeakValueDictionary[Hashable, Any] = weakref.WeakValueDictionary()
        self._lock = threading.Lock()

    def get(self, key: Hashable, lifetime: float) -> Answer | None:
        with self._lock:
            entry = self._entries.get(key)
        if entry is None or time.monotonic() - entry.stored >= min(lifetime, entry.lifetime):
            return None
        return entry.answer

    def put(self, key: Hashable, answer: Answer, lifetime: float) -> None:
        if not lifetime:
            return
        with self._lock:
            now = time.monotonic()
            self._entries[key] = _Entry(answer, now, lifetime)
            self._entries.move_to_end(key)
            while self._entries:
                oldest = next(iter(self._entries.values()))
                if len(self._entries) <= self._size and now - oldest.stored < oldest.lifetime:
                    break
                self._entries.popitem(last=False)

    def turn(self, key: Hashable) -> threading.Lock:
        """Held while a question is out, so that a second caller waits and does not pay again."""
        with self._lock:
            return self._turns.setdefault(key, threading.Lock())

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()


# One for the process: running a cell again makes a new `LLM`, which should not pay again.
CACHE = AnswerCache()
