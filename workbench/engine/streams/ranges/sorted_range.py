"""The reader's side: an immutable range that sorts itself when it is first read."""

import itertools
import threading
from collections.abc import Iterator, MutableSequence, Sequence
from numbers import Integral
from typing import Any, Self

import pandas as pd
import pyarrow as pa

from workbench.engine.errors import StreamError
from workbench.engine.streams.ranges import chain
from workbench.engine.streams.ranges.batches import (
    Batch,
    Key,
    Rows,
    check_key,
    comparing,
    read_batch,
)
from workbench.engine.streams.ranges.chain import Chain
from workbench.engine.tables.result import Result
from workbench.engine.tables.sources import as_source

# How many rows become Python objects at a time.
READ_AHEAD = 1024

# Sorted at last, or still the batches and ranges that make it up, oldest first.
type Content = Chain | tuple[Batch | SortedRange, ...]


class SortedRange:
    """Values, or a table's rows, in ascending order of their keys.

    `key` is a function of a value, or the name of a table's column. Of elements with equal keys,
    only the last is kept, unless `deduplicate` is false.

    >>> prices = SortedRange([(2, "b"), (1, "a"), (3, "c"), (2, "B")], key=lambda pair: pair[0])
    >>> prices.to_list()
    [(1, 'a'), (2, 'B'), (3, 'c')]
    >>> old, new = prices.partition(3)
    >>> old.last, new.first
    ((2, 'B'), (3, 'c'))
    """

    def __init__(self, data: Any = (), *, key: Key = None, deduplicate: bool = True) -> None:
        check_key(key)
        if isinstance(data, SortedRange) and not isinstance(key, str):
            data = data.to_list()
        batch = read_batch(data, key)
        self._set((batch,), len(batch), batch.model(), deduplicate)

    def _set(self, content: Content, limit: int, model: Batch, deduplicate: bool) -> Self:
        self._content = content
        self._limit = limit
        self._model = model
        self._deduplicate = deduplicate
        self._sorting = threading.Lock()
        return self

    def _like(self, content: Content, limit: int, model: Batch) -> SortedRange:
        return object.__new__(SortedRange)._set(content, limit, model, self._deduplicate)

    @property
    def limit(self) -> int:
        """At least the length, and 0 only if that is. Unlike `len`, it never sorts."""
        return self._limit

    @property
    def first(self) -> Any:
        """The least element, or None."""
        return self[0] if self else None

    @property
    def last(self) -> Any:
        """The greatest element, or None."""
        return self[-1] if self else None

    def __bool__(self) -> bool:
        return self._limit > 0

    def __len__(self) -> int:
        return len(self._sorted())

    def __getitem__(self, index: int | slice) -> Any:
        """An element by position, or a range for a slice."""
        positions = range(len(self))[index]
        if isinstance(positions, int):
            return self._sorted().between(positions, positions + 1).to_list()[0]
        if positions.step != 1:
            raise StreamError("A slice of a sorted range cannot have a step.")
        part = self._sorted().between(positions.start, positions.stop)
        return self._like(part, len(part), self._model)

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), READ_AHEAD):
            yield from self._sorted().between(start, start + READ_AHEAD).to_list()

    def __repr__(self) -> str:
        if not self:
            return "<SortedRange: empty>"
        what = f"rows by `{self._model.key}`" if isinstance(self._model, Rows) else "values"
        first, last = (self._sorted().key_at(at) for at in (0, len(self) - 1))
        return f"<SortedRange: {len(self):,} {what}, from {first!s:.60} to {last!s:.60}>"

    def cursor(self) -> Cursor:
        """A new cursor at the start. Any number can be open at once."""
        return Cursor(iter(self))

    def partition(self, key: Any, *, inclusive: bool = False) -> tuple[SortedRange, SortedRange]:
        """The elements below this key, or with `inclusive` up to it, and the rest. No copies."""
        elements = self._sorted()
        with comparing():
            bound = self._model.as_key(key)
            if bound is None or bound != bound:
                raise StreamError(f"A range cannot be cut at {key!r}, which has no order.")
            count = elements.count_below(bound, inclusive=inclusive)
        return self[:count], self[count:]

    def merge(self, other: SortedRange) -> SortedRange:
        """The elements of both. Of equal ones, `other`'s win, or without deduplication go last."""
        if not isinstance(other, SortedRange):
            raise StreamError(
                f"A range cannot be merged with a {type(other).__name__}.",
                hint="Make that a `SortedRange` first.",
            )
        if not other:
            return self
        if not self:
            return other
        if self._deduplicate != other._deduplicate:
            raise StreamError("Only one of the two ranges is deduplicated.")
        model = self._model.common_model(other._model)
        content = (*self._fitted(model), *other._fitted(model))
        return self._like(content, self._limit + other._limit, model)

    def to_list(self) -> list[Any]:
        """The values, or a dict for each row."""
        return self._sorted().to_list()

    def to_arrow(self) -> pa.Table:
        """The rows. Plain values make one column, `value`."""
        if not isinstance(self._model, Rows):
            return as_source(pd.Series(self.to_list(), dtype=object)).to_arrow()
        pieces: list[Any] = self._sorted().pieces or [self._model]
        return pa.concat_tables(piece.table for piece in pieces)

    def to_pandas(self) -> pd.DataFrame:
        return Result(self.to_arrow()).to_pandas()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def _sample_keys(self) -> list[Any]:
        """A key of plain values, if there is one, without sorting."""
        return [self._model.key_at(0)] if len(self._model) else []

    def _fitted(self, model: Batch) -> tuple[Batch | SortedRange, ...]:
        """Columns are widened at once, so that a value that does not fit fails the merge."""
        if self._model.fits(model):
            return (self,)
        return tuple(batch.fitted(model) for batch in _batches(self._parts()))

    def _parts(self) -> list[Batch | Chain]:
        """What this range is made of, oldest first. Merges can nest too deep for recursion."""
        parts: list[Batch | Chain] = []
        pending: list[Any] = [self]
        while pending:
            part = pending.pop()
            if isinstance(part, SortedRange):
                pending.append(part._content)
            elif isinstance(part, tuple):
                pending.extend(reversed(part))
            elif len(part):
                parts.append(part)
        return parts

    def _sorted(self) -> Chain:
        with self._sorting:
            if not isinstance(self._content, Chain):
                with comparing():
                    self._content = self._sort(self._parts())
            return self._content

    def _sort(self, parts: list[Batch | Chain]) -> Chain:
        """What an earlier read has sorted stays as it is, and the rest is merged into it."""
        match parts:
            case []:
                return Chain()
            case [Chain() as older, *newer] if newer:
                return chain.merge(older, self._sort_together(newer), deduplicate=self._deduplicate)
        return self._sort_together(parts)

    def _sort_together(self, parts: list[Batch | Chain]) -> Chain:
        if len(parts) == 1 and isinstance(parts[0], Chain):
            return parts[0]
        return Chain([chain.join(_batches(parts)).sorted(deduplicate=self._deduplicate)])


def _batches(parts: Sequence[Batch | Chain]) -> list[Batch]:
    return [
        batch for part in parts for batch in (part.pieces if isinstance(part, Chain) else [part])
    ]


class Cursor:
    """A place in a range. `next`, `read` and `fill` may be mixed, also across threads.

    >>> cursor, buffer = SortedRange([4, 2, 3, 1]).cursor(), [None, None]
    >>> next(cursor), cursor.read(2), cursor.fill(buffer), buffer, next(cursor, "end")
    (1, [2, 3], 1, [4, None], 'end')
    """

    def __init__(self, elements: Iterator[Any]) -> None:
        self._elements = elements
        self._lock = threading.Lock()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        with self._lock:
            return next(self._elements)

    def read(self, count: int) -> list[Any]:
        """The next `count` elements, or as many as are left."""
        if not isinstance(count, Integral) or count < 0:
            raise StreamError(f"A cursor reads a whole number of elements, not {count!r}.")
        with self._lock:
            return list(itertools.islice(self._elements, count))

    def fill(self, buffer: MutableSequence[Any]) -> int:
        """Copy the next elements to the start of a list or array, and say how many there were."""
        elements = self.read(len(buffer))
        for at, element in enumerate(elements):
            buffer[at] = element
        return len(elements)
