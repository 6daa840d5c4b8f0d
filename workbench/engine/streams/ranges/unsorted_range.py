"""The writer's side: elements in any order, from any number of threads."""

import threading
from typing import Any

from workbench.engine.errors import StreamError
from workbench.engine.streams.ranges.batches import Key, Values, as_objects, key_of
from workbench.engine.streams.ranges.sorted_range import SortedRange


class UnsortedRange:
    """Collects values or rows, to be read as a `SortedRange` with the same options.

    Adding never sorts and never waits for a reader.

    >>> log = UnsortedRange()
    >>> log.add([2, 3, 1, 3])
    >>> before = log.snapshot()
    >>> log.append(0)
    >>> before.to_list(), log.freeze().to_list()
    ([1, 2, 3], [0, 1, 2, 3])
    """

    def __init__(self, *, key: Key = None, deduplicate: bool = True) -> None:
        self._key = key
        self._deduplicate = deduplicate
        self._range = SortedRange(key=key, deduplicate=deduplicate)
        # Single values wait here, because a range for each would cost far more than the value.
        self._items: list[Any] = []
        self._keys: list[Any] = []
        self._frozen = False
        self._lock = threading.Lock()

    @property
    def limit(self) -> int:
        """How many elements were added, counting duplicates."""
        return self.snapshot().limit

    def __repr__(self) -> str:
        return f"<UnsortedRange: {self.limit:,} added{', frozen' if self._frozen else ''}>"

    def add(self, data: Any) -> None:
        """Add a list of values, or a table. If any of it is refused, none of it is added."""
        added = SortedRange(data, key=self._key, deduplicate=self._deduplicate)
        with self._lock:
            self._check_open()
            self._take_in_values()
            self._range = self._range.merge(added) if self._range else added

    def append(self, element: Any) -> None:
        """Add one value, or one row as a dict."""
        if isinstance(self._key, str):
            self.add([element])
            return
        with self._lock:
            self._check_open()
            self._keys.append(key_of(element, self._key, self._keys or self._range._sample_keys()))
            self._items.append(element)

    def snapshot(self) -> SortedRange:
        """All that has been added so far. Reading it sorts only what is new since the last read."""
        with self._lock:
            self._take_in_values()
            return self._range

    def freeze(self) -> SortedRange:
        """The final snapshot, the same one each time. Nothing can be added after it."""
        with self._lock:
            self._frozen = True
        return self.snapshot()

    def _check_open(self) -> None:
        if self._frozen:
            hint = "`snapshot` reads a range and leaves it open."
            raise StreamError("The range is already frozen.", hint=hint)

    def _take_in_values(self) -> None:
        if self._items:
            values = Values(as_objects(self._items), as_objects(self._keys))
            self._range = self._range.merge(SortedRange(values, deduplicate=self._deduplicate))
            self._items, self._keys = [], []
