"""The accepted rows that are still in a window, and searching them."""

import heapq
import threading
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from workbench.engine.errors import StreamError, suggest
from workbench.engine.streams.feeds.functions import Row, Values

WILDCARD = "_"
FIELD_PREFIX = "Obj."
_UNHASHABLE = object()


class Template(NamedTuple):
    """The values that a search asks for, at the positions that are not wildcards."""

    width: int
    positions: tuple[int, ...]
    values: Values

    @staticmethod
    def read(items: Sequence[Any]) -> Template:
        if not isinstance(items, (list, tuple)) or not items:
            raise StreamError(
                f"A search template must be a list of values, not {items!r:.60}.",
                hint="Give one for each value that the row function returns, or '_' for any.",
            )
        fixed = {
            position: item
            for position, item in enumerate(items)
            if not (isinstance(item, str) and item == WILDCARD)
        }
        return Template(len(items), tuple(fixed), tuple(fixed.values()))

    def filled(self, row: Row) -> Template:
        """With the row's field `f` for each `"Obj.f"`. A field is never taken for a wildcard."""
        values = [
            _field(row, value.removeprefix(FIELD_PREFIX))
            if isinstance(value, str) and value.startswith(FIELD_PREFIX)
            else value
            for value in self.values
        ]
        return Template(self.width, self.positions, tuple(values))


def _field(row: Row, path: str) -> Any:
    if path in row:
        return row[path]
    outer, _, inner = path.partition(".")
    if isinstance(row.get(outer), Mapping):
        return _field(row[outer], inner)
    hint = suggest(path, map(str, row), "fields")
    raise StreamError(f"The row has no field `{path}` to search for.", hint=hint)


class _Index:
    """The lists of one width, by their values at some positions."""

    def __init__(self, width: int, positions: tuple[int, ...]) -> None:
        self._width = width
        self._positions = positions
        self.buckets: dict[Hashable, dict[int, Values]] = {}

    def add(self, number: int, values: Values) -> None:
        if len(values) == self._width:
            self.buckets.setdefault(self._key(values), {})[number] = values

    def remove(self, number: int, values: Values) -> None:
        if len(values) == self._width:
            key = self._key(values)
            del self.buckets[key][number]
            if not self.buckets[key]:
                del self.buckets[key]

    def _key(self, values: Values) -> Hashable:
        return _as_key(tuple([values[position] for position in self._positions]))


def _as_key(values: Values) -> Hashable:
    try:
        hash(values)
    except TypeError:
        return _UNHASHABLE
    return values


class Store:
    """It has a lock of its own, so that feeds which join each other cannot deadlock."""

    def __init__(self, window: str) -> None:
        self._window = window
        self._lists: dict[int, Values] = {}
        self._by_age: list[tuple[int, int]] = []  # a heap, as times may come out of order
        self._widths: set[int] = set()
        self._indexes: dict[tuple[int, tuple[int, ...]], _Index] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._lists)

    def add(self, number: int, age: int, values: Values) -> None:
        """`number` counts the window's rows. `age` is the row's time, or that number again."""
        with self._lock:
            self._lists[number] = values
            self._widths.add(len(values))
            heapq.heappush(self._by_age, (age, number))
            for index in self._indexes.values():
                index.add(number, values)

    def expire(self, oldest_kept: int) -> list[int]:
        """Gives the numbers of the rows that have left."""
        numbers = []
        with self._lock:
            while self._by_age and self._by_age[0][0] < oldest_kept:
                _, number = heapq.heappop(self._by_age)
                values = self._lists.pop(number)
                for index in self._indexes.values():
                    index.remove(number, values)
                numbers.append(number)
        return numbers

    def lists(self) -> list[list[Any]]:
        with self._lock:
            return list(map(list, self._lists.values()))

    def check(self, template: Template) -> None:
        with self._lock:
            if self._widths and template.width not in self._widths:
                widths = " or ".join(map(str, sorted(self._widths)))
                raise StreamError(
                    f"The template has a length of {template.width}, "
                    f"but the lists in the window `{self._window}` have a length of {widths}."
                )

    def search(self, template: Template) -> list[list[Any]]:
        self.check(template)
        key = _as_key(template.values)
        with self._lock:
            found = list(self._index(template).buckets.get(key, {}).values())
        if key is _UNHASHABLE:  # these all share a bucket
            positions = template.positions
            found = [it for it in found if tuple(it[at] for at in positions) == template.values]
        return list(map(list, found))

    def _index(self, template: Template) -> _Index:
        """Made by the first search of its shape, so that a join never scans the window."""
        shape = template.width, template.positions
        if shape not in self._indexes:
            index = _Index(*shape)
            for number, values in self._lists.items():
                index.add(number, values)
            self._indexes[shape] = index
        return self._indexes[shape]
