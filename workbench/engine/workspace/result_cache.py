"""Results kept for queries whose tables are known not to have changed."""

import datetime
import decimal
import threading
import time
from collections import OrderedDict
from collections.abc import Hashable
from pathlib import PurePath
from typing import NamedTuple

from workbench.engine.aql.catalog import Catalog, Reference
from workbench.engine.aql.clauses import Query
from workbench.engine.errors import WorkbenchError
from workbench.engine.expressions import syntax
from workbench.engine.expressions.functions.registry import NEVER_THE_SAME
from workbench.engine.tables.result import Result

MOST_RESULTS = 256
_PLAIN = (
    bool,
    int,
    float,
    str,
    type(None),
    decimal.Decimal,
    datetime.date,
    datetime.timedelta,
    PurePath,
)


class _Entry(NamedTuple):
    result: Result
    versions: dict[Reference, Hashable]
    nbytes: int
    expires: float


class ResultCache:
    """At most `limit` bytes of results, each for at most `lifetime` seconds."""

    def __init__(self, limit: int, lifetime: float) -> None:
        self._limit = limit
        self._lifetime = lifetime
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._lock = threading.Lock()

    @property
    def nbytes(self) -> int:
        with self._lock:
            self._trim()
            return sum(entry.nbytes for entry in self._entries.values())

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()

    def find(self, text: str, query: Query, catalog: Catalog) -> Result | None:
        if not self._entries:
            return None
        key = _key(text, query, catalog)
        with self._lock:
            self._trim()
            if (entry := self._entries.get(key)) is None:
                return None
            self._entries.move_to_end(key)
        return entry.result if _unchanged(entry.versions, catalog) else None

    def keep(self, text: str, query: Query, catalog: Catalog, result: Result) -> None:
        # Asking again catches a file that was rewritten while the query read it.
        if None in catalog.versions.values() or not _unchanged(catalog.versions, catalog):
            return
        key = _key(text, query, catalog)
        nbytes = result.to_arrow().get_total_buffer_size()
        if key is not None and nbytes <= self._limit:
            expires = time.monotonic() + self._lifetime
            with self._lock:
                self._entries[key] = _Entry(result, dict(catalog.versions), nbytes, expires)
                self._trim()

    def _trim(self) -> None:
        now = time.monotonic()
        room = self._limit
        for kept, (key, entry) in enumerate(reversed(list(self._entries.items()))):
            room -= entry.nbytes
            if room < 0 or kept >= MOST_RESULTS or entry.expires <= now:
                del self._entries[key]


def _unchanged(versions: dict[Reference, Hashable], catalog: Catalog) -> bool:
    try:
        return all(catalog.open(table).version == version for table, version in versions.items())
    except WorkbenchError:
        return False


def _key(text: str, query: Query, catalog: Catalog) -> Hashable | None:
    """The text and the bound values. None if two runs with those might differ."""
    bound = {}
    for node in query.walk():
        if isinstance(node, syntax.Call) and node.function in NEVER_THE_SAME:
            return None
        if isinstance(node, syntax.Bind):
            try:
                value = catalog.bound(node.name)
            except WorkbenchError:
                return None
            if not _is_plain(value):
                return None
            bound[node.name] = repr(value)
    return text, tuple(sorted(bound.items()))


def _is_plain(value: object) -> bool:
    """Whether a value's `repr` tells it from every other."""
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))  # type: ignore[call-overload]
    return isinstance(value, _PLAIN)
