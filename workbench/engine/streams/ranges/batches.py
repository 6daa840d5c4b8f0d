"""Immutable batches of elements with keys: Python values, or the rows of a table."""

import contextlib
import datetime
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.engine.errors import StreamError, suggest
from workbench.engine.sorting.order import stable_order
from workbench.engine.tables import types
from workbench.engine.tables.coding import encode, plain
from workbench.engine.tables.sources import as_source, is_table

type Key = str | Callable[[Any], Any] | None
type Batch = Values | Rows


@contextlib.contextmanager
def comparing() -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise StreamError(f"The keys cannot be put in order: {error}.") from error


def check_key(key: Key) -> None:
    if not (key is None or isinstance(key, str) or callable(key)):
        raise StreamError(f"`key` must be a column's name or a function, not {key!r:.60}.")


def read_batch(data: Any, key: Key) -> Batch:
    """A copy of what a user passed, which later edits to it do not reach."""
    if isinstance(data, Values):
        return data
    if isinstance(key, str):
        return Rows.read(data, key)
    if is_table(data) and not isinstance(data, (list, tuple, pd.Series)):
        raise StreamError("A table is sorted by a column.", hint='Name it: key="timestamp".')
    if isinstance(data, (str, bytes, Mapping)) or not isinstance(data, Iterable):
        raise StreamError(
            f"Expected a list of values, not one {type(data).__name__}.",
            hint="Use `append` for one value, and a column's name as `key` for a file.",
        )
    items = list(data)
    keys: list[Any] = []
    for item in items:
        keys.append(key_of(item, key, keys))
    return Values(as_objects(items), as_objects(keys))


def key_of(item: Any, key: Callable[[Any], Any] | None, earlier: list[Any]) -> Any:
    """It is tried against an earlier key, to fail now rather than for every later reader."""
    try:
        value = item if key is None else key(item)
    except Exception as error:
        raise StreamError(f"The key function failed on {item!r:.60}: {error!r}.") from error
    try:
        if value is None or value is pd.NA or value != value:
            raise StreamError(f"The key of {item!r:.60} is missing, so it has no place in order.")
        operator.lt(value, earlier[-1] if earlier else value)
    except (TypeError, ValueError) as error:
        raise StreamError(f"The key of {item!r:.60} cannot be put in order: {error}.") from error
    return value


def as_objects(values: Sequence[Any]) -> np.ndarray:
    return np.fromiter(values, object, len(values))


def _last_of_equals(keys: np.ndarray) -> np.ndarray:
    return np.append(keys[:-1] < keys[1:], True)


class Values:
    """Only `<` is asked of their keys."""

    def __init__(self, items: np.ndarray, keys: np.ndarray) -> None:
        self._items = items
        self._keys = keys

    @classmethod
    def join(cls, batches: Sequence[Any]) -> Self:
        items = np.concatenate([batch._items for batch in batches])
        return cls(items, np.concatenate([batch._keys for batch in batches]))

    def __len__(self) -> int:
        return len(self._items)

    def key_at(self, position: int) -> Any:
        return self._keys[position]

    def as_key(self, bound: Any) -> Any:
        return bound

    def between(self, start: int, stop: int) -> Values:
        return Values(self._items[start:stop], self._keys[start:stop])

    def to_list(self) -> list[Any]:
        return self._items.tolist()

    def sorted(self, *, deduplicate: bool) -> Values:
        # For Python objects nothing beats Python's own sort, which also profits from order.
        keys = self._keys.tolist()
        order = np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)
        if deduplicate:
            order = order[_last_of_equals(self._keys[order])]
        return Values(self._items[order], self._keys[order])

    def model(self) -> Values:
        """Just enough to tell what may be merged with this."""
        return Values(self._items[:1].copy(), self._keys[:1].copy())

    def common_model(self, other: Batch) -> Values:
        if not isinstance(other, Values):
            raise StreamError("Plain values cannot be merged with the rows of a table.")
        with comparing():
            min([*self._keys, *other._keys], default=None)
        return self if len(self) else other

    def fits(self, model: Any) -> bool:
        return True

    def fitted(self, model: Any) -> Values:
        return self


class Rows:
    def __init__(self, table: pa.Table, key: str) -> None:
        self.table = table
        self.key = key

    @classmethod
    def read(cls, data: Any, key: str) -> Self:
        table = as_source(data).to_arrow()
        names = table.column_names
        if key not in names:
            if not names and not table.num_rows:
                return cls(pa.table({key: pa.nulls(0)}), key)
            raise StreamError(f"There is no column `{key}`.", hint=suggest(key, names, "columns"))
        # Concatenating copies, and a DataFrame's numbers could otherwise change under us.
        columns = [plain(column) for column in table.columns]
        copies = [pa.concat_arrays(it.chunks) if it.chunks else it for it in columns]
        table = pa.table(copies, names=names)
        keys = table[key]
        if pa.types.is_nested(keys.type):
            kind = types.kind_of(keys.type)
            raise StreamError(f"The column `{key}` holds {kind}s, which have no order.")
        if keys.null_count:
            row = keys.is_null().index(True).as_py()
            raise StreamError(f"Row {row} has no `{key}`.", hint="Drop or fill such rows first.")
        return cls(table, key)

    @classmethod
    def join(cls, batches: Sequence[Any]) -> Self:
        table = pa.concat_tables([batch.table for batch in batches])
        return cls(table.combine_chunks(), batches[0].key)

    def __len__(self) -> int:
        return self.table.num_rows

    def key_at(self, position: int) -> Any:
        return self.table[self.key][position].as_py()

    def as_key(self, bound: Any) -> Any:
        """A time may be given as text or a date. Without a zone, it is in the column's."""
        type = self.table[self.key].type
        if types.is_instant(type) and isinstance(bound, (str, datetime.date, np.datetime64)):
            time = pd.Timestamp(bound)
            if type == types.DATE:
                return time.date() if time == time.normalize() else bound
            return time if time.tz else time.tz_localize(type.tz)
        return bound

    def between(self, start: int, stop: int) -> Rows:
        return Rows(self.table.slice(start, stop - start), self.key)

    def to_list(self) -> list[Any]:
        return self.table.to_pylist()

    def sorted(self, *, deduplicate: bool) -> Rows:
        keys = self._integer_keys()
        order = stable_order(keys)
        if deduplicate:
            kept = _last_of_equals(keys if order is None else keys[order])
            if not kept.all():
                order = np.flatnonzero(kept) if order is None else order[kept]
        return self if order is None else Rows(self.table.take(order), self.key)

    def _integer_keys(self) -> np.ndarray:
        column = self.table[self.key]
        type = column.type
        if pa.types.is_signed_integer(type) or types.is_instant(type) or types.is_duration(type):
            values = column.to_numpy()
            return values.view(np.int64) if values.itemsize == 8 else values.astype(np.int64)
        if types.is_float(type):
            bits = column.to_numpy().astype(np.float64, copy=False).view(np.int64)
            return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)
        return encode(column, self.key).codes.astype(np.int64)

    def model(self) -> Rows:
        """Just enough to tell what may be merged with this."""
        return Rows(self.table.schema.empty_table(), self.key)

    def common_model(self, other: Batch) -> Rows:
        """It has the columns of both, each in the wider type."""
        if not isinstance(other, Rows):
            raise StreamError("The rows of a table cannot be merged with plain values.")
        if other.key != self.key:
            raise StreamError(f"Rows by `{self.key}` cannot be merged with rows by `{other.key}`.")
        if self.fits(other):
            return self
        with _fitting():
            schemas = [self.table.schema, other.table.schema]
            schema = pa.unify_schemas(schemas, promote_options="permissive")
        return Rows(schema.empty_table(), self.key)

    def fits(self, model: Any) -> bool:
        return self.table.schema == model.table.schema

    def fitted(self, model: Any) -> Rows:
        present = dict(zip(self.table.column_names, self.table.columns, strict=True))
        with _fitting():
            columns = [
                present.get(field.name, pa.nulls(len(self))).cast(field.type)
                for field in model.table.schema
            ]
        return Rows(pa.table(columns, schema=model.table.schema), self.key)


@contextlib.contextmanager
def _fitting() -> Iterator[None]:
    try:
        yield
    except pa.ArrowException as error:
        raise StreamError(f"The columns of the two tables do not fit together: {error}.") from None
