"""What has been worked out about columns, kept for as long as it is sure to be true."""

import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

MOST_ENTRIES = 1000


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


class _Entry(NamedTuple):
    fingerprint: Hashable
    value: Any
    # While we hold the buffers, an edit must copy them and their addresses cannot be reused.
    column: pa.ChunkedArray | None
    watcher: weakref.ref[object] | None


class ColumnMemo:
    """A cache of at most `limit` bytes, which drops what was used longest ago."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        # Reentrant, because the garbage collector may report a dead frame at any moment.
        self._lock = threading.RLock()

    @property
    def nbytes(self) -> int:
        with self._lock:
            return sum(entry.value.nbytes for entry in list(self._entries.values()))

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()

    def about_text[T: Sized](
        self, owner: object, topic: Hashable, column: pa.ChunkedArray, compute: Callable[[], T]
    ) -> T:
        """Something about a text column, kept until the column changes or `owner` is deleted.

        Only text is safe to know by its buffers: numbers can be overwritten in place.
        """
        key = (id(owner), topic)
        fingerprint = tuple(map(_fingerprint, column.chunks))
        if (entry := self._find(key, fingerprint)) is None:
            forget = weakref.WeakMethod(self._forget)  # the watcher must not keep the cache alive
            watcher = weakref.ref(owner, lambda _: (method := forget()) and method(key))
            entry = self._keep(key, _Entry(fingerprint, compute(), column, watcher))
        return entry.value

    def about[T: Sized](self, topic: Hashable, compute: Callable[[], T]) -> T:
        """Something that follows from `topic` alone."""
        entry = self._find(topic, None) or self._keep(topic, _Entry(None, compute(), None, None))
        return entry.value

    def _find(self, key: Hashable, fingerprint: Hashable) -> _Entry | None:
        with self._lock:
            entry = self._entries.pop(key, None)
            if entry is None or entry.fingerprint != fingerprint:
                return None
            self._entries[key] = entry
            return entry

    def _keep(self, key: Hashable, entry: _Entry) -> _Entry:
        with self._lock:
            self._entries[key] = entry
            self.trim()
        return entry

    def trim(self) -> None:
        """Call it when a kept value has grown."""
        with self._lock:
            while self._entries and (
                self.nbytes > self._limit or len(self._entries) > MOST_ENTRIES
            ):
                self._entries.popitem(last=False)

    def _forget(self, key: Hashable) -> None:
        with self._lock:
            self._entries.pop(key, None)


def _fingerprint(chunk: pa.Array) -> Hashable:
    addresses = (None if buffer is None else buffer.address for buffer in chunk.buffers())
    return chunk.type, chunk.offset, len(chunk), *addresses
