"""`wb.diff`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.errors import StoreError, suggest
from workbench.engine.jobs import as_job
from workbench.engine.store import changes, comparing, keys, matching
from workbench.engine.store.comparing import AFTER, BEFORE, KINDS, Comparison
from workbench.engine.store.keys import Names
from workbench.engine.store.snapshot import Snapshot
from workbench.engine.store.table import StoredResult, StoredTable
from workbench.engine.tables import types
from workbench.engine.tables.names import free_names
from workbench.engine.tables.result import Result
from workbench.engine.tables.source import Source
from workbench.engine.tables.sources import as_source, is_table

PAGE_ROWS = 100


class ColumnChange(NamedTuple):
    """A column that is ADDED, DELETED, RENAMED or RETYPED, with its name or type on each side."""

    column: str
    change: str
    before: str | None
    after: str | None


class Diff(Result):
    """One row a changed key, in the order of the keys.

    The columns are `change`, the key, and `x_before` and `x_after` for each other column `x`.
    """

    def __init__(self, comparison: Comparison, column_changes: Sequence[ColumnChange]) -> None:
        self.comparison = comparison
        self.column_changes = list(column_changes)
        values = {}
        for name in comparison.after:
            values[f"{name}_before"] = comparison.before[name]
            values[f"{name}_after"] = comparison.after[name]
        key_names = free_names(self.key, ["change", *values])
        columns = [kind_names(comparison.kinds), *comparison.keys.columns, *values.values()]
        super().__init__(pa.table(columns, names=["change", *key_names, *values]))

    @property
    def key(self) -> list[str]:
        return self.comparison.keys.column_names

    @property
    def counts(self) -> dict[str, int]:
        """How many rows there are of each kind."""
        counts = np.bincount(self.comparison.kinds, minlength=len(KINDS))
        return dict(zip(KINDS, counts.tolist(), strict=True))

    @property
    def changed_cells(self) -> dict[str, int]:
        """For each column, in how many MODIFIED rows its value changed."""
        return {name: int(marks.sum()) for name, marks in self.comparison.changed.items()}

    def filter(
        self, *, change: Names | None = None, key: Any = None, columns: Names | None = None
    ) -> Diff:
        """The rows of these kinds, with these keys, and MODIFIED in one of these columns.

        `key` is a value, a list of values, or a table with the key's columns.
        For a key of several columns, a value is a tuple.
        """
        kept = np.ones(len(self), bool)
        if change is not None:
            kept &= np.isin(self.comparison.kinds, _kinds(change))
        if key is not None:
            own, wanted = matching.shared_codes(
                *comparing.common_keys(self.comparison.keys, self._as_keys(key))
            )
            kept &= np.isin(own.numbers, wanted.numbers)
        if columns is not None:
            changed = self.comparison.changed
            names = keys.column_names(columns, list(changed), "columns", "the compared rows")
            kept &= np.any([changed[name] for name in names], axis=0)
        return Diff(self.comparison.take(np.flatnonzero(kept)), self.column_changes)

    def page(self, number: int, *, size: int = PAGE_ROWS) -> Diff:
        """A page of the rows, counted from 0. One past the last is empty."""
        if not (isinstance(number, int) and isinstance(size, int) and number >= 0 and size > 0):
            message = f"A page needs a number from 0 and a size from 1, not {number!r}, {size!r}."
            raise StoreError(message)
        rows = range(len(self))[number * size : (number + 1) * size]
        return Diff(self.comparison.take(np.array(rows, np.int64)), self.column_changes)

    def __repr__(self) -> str:
        counts = ", ".join(f"{count:,} {kind.lower()}" for kind, count in self.counts.items())
        return f"<Diff by {', '.join(self.key)}: {counts}>"

    def _as_keys(self, given: Any) -> pa.Table:
        if not is_table(given):
            is_several = isinstance(given, Iterable) and not isinstance(given, (str, bytes))
            is_one_row = isinstance(given, Mapping) or (type(given) is tuple and len(self.key) > 1)
            values = list(given) if is_several and not is_one_row else [given]
            if not values:
                return self.comparison.keys[:0]
            given = [self._as_key_row(value) for value in values]
        source = as_source(given)
        return source.scan(keys.column_names(self.key, source.names, "key", "the keys")).read()

    def _as_key_row(self, value: Any) -> Mapping[str, Any]:
        if isinstance(value, Mapping):
            return value
        parts = value if isinstance(value, tuple) else (value,)
        if len(parts) != len(self.key):
            raise StoreError(f"{value!r:.60} is not a value for the key {self.key}.")
        return dict(zip(self.key, parts, strict=True))


@as_job
def diff(
    before: Any, after: Any, *, key: Names | None = None, columns: Names | None = None
) -> Diff:
    """The rows that were ADDED, MODIFIED or DELETED between two sources.

    `key` tells the rows apart; a stored table knows its own. `columns` limits the comparison.
    Between two versions of one stored table, only the changes are read.

    >>> diff([{"id": 1, "n": 5}], [{"id": 1, "n": 6}], key="id").to_list()
    [{'change': 'MODIFIED', 'id': 1, 'n_before': 5, 'n_after': 6}]
    """
    old, new = _fixed(before), _fixed(after)
    earlier, later = _snapshot(old), _snapshot(new)
    key = key if key is not None else (later and later.key) or (earlier and earlier.key) or None
    if key is None:
        raise StoreError("A diff needs `key`, the columns that identify a row.")
    if earlier and later and earlier.shares_history_with(later):
        return _between_versions(earlier, later, key, columns)

    # An empty list of rows does not say which columns it has.
    old_names, new_names = old.names or new.names, new.names or old.names
    for names, owner in (old_names, BEFORE), (new_names, AFTER):
        keys.refuse_repeated_names(names, owner)
        key = keys.column_names(
            key, names or ([key] if isinstance(key, str) else key), "key", owner
        )
    wanted = _wanted(key, columns, [*old_names, *new_names])
    old_rows, new_rows = _read(old, wanted, key), _read(new, wanted, key)
    reshaped = _reshaped(old_rows.schema, new_rows.schema) if old.names and new.names else []
    return Diff(comparing.compare(old_rows, new_rows, key), reshaped)


def kind_names(kinds: np.ndarray) -> pa.Array:
    return pa.array(KINDS, types.STRING).take(kinds)


def _fixed(value: Any) -> Source:
    return value.as_of() if isinstance(value, StoredTable) else as_source(value)


def _snapshot(source: Source) -> Snapshot | None:
    if isinstance(source, StoredResult):
        return source.origin
    return source.snapshot() if isinstance(source, StoredTable) else None


def _wanted(key: Sequence[str], columns: Names | None, known: Sequence[str]) -> list[str]:
    if columns is None:
        return list(known)
    return [*key, *keys.column_names(columns, known, "columns", "either table")]


def _read(source: Source, wanted: Sequence[str], key: Sequence[str]) -> pa.Table:
    if not source.names:
        return pa.table({name: pa.nulls(0) for name in key})
    return source.scan([name for name in source.names if name in wanted]).read()


def _between_versions(old: Snapshot, new: Snapshot, key: Names, columns: Names | None) -> Diff:
    """Both sides are read under the later schema, so a new default or name changes no row."""
    first, last = sorted((old, new), key=lambda snapshot: snapshot.version)
    names = last.layout.columns.names
    key = keys.column_names(key, names, "key", f"the table `{last.log.name}`")
    for snapshot in old, new:
        if not last.log.is_unique(snapshot.version, key):
            owner = f"version {snapshot.version} of `{last.log.name}`"
            keys.require_unique(snapshot.read_as(last.layout, key), owner)
    wanted = _wanted(key, columns, names)
    wanted = [name for name in names if name in wanted]
    removed, added = changes.between(last.log, first.version, last.version, wanted)
    before, after = (removed, added) if first is old else (added, removed)

    # Fields keep their places, whatever their names.
    places = zip(old.layout.columns.names, new.layout.columns.names, strict=False)
    renamed = {was: now for was, now in places if was != now}
    known = pa.schema(
        field.with_name(renamed.get(field.name, field.name)) for field in old.layout.columns
    )
    reshaped = [ColumnChange(now, "RENAMED", was, now) for was, now in renamed.items()]
    reshaped += _reshaped(known, new.layout.columns)
    return Diff(comparing.compare(before, after, key), reshaped)


def _reshaped(before: pa.Schema, after: pa.Schema) -> list[ColumnChange]:
    old, new = (
        {field.name: str(types.normalise(field.type)).replace("large_", "") for field in side}
        for side in (before, after)
    )
    found = []
    for name in old | new:
        if old.get(name) != new.get(name):
            change = "ADDED" if name not in old else "RETYPED" if name in new else "DELETED"
            found.append(ColumnChange(name, change, old.get(name), new.get(name)))
    return found


def _kinds(change: Names) -> list[int]:
    words = list(change) if isinstance(change, (list, tuple, set)) else [change]
    for word in words:
        if str(word).upper() not in KINDS:
            hint = suggest(str(word), KINDS, "kinds")
            raise StoreError(f"{word!r:.40} is not a kind of change.", hint=hint)
    return [KINDS.index(str(word).upper()) for word in words]
