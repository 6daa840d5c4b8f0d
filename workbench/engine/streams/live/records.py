"""Rows as dicts, and the bounded records that a stream keeps."""

import datetime
import json
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from workbench.engine.errors import TableError
from workbench.engine.streams.latest import KEPT, how_many
from workbench.engine.streams.live.widening import conform
from workbench.engine.streams.running.shelf import should_join
from workbench.engine.tables import types
from workbench.engine.tables.sources import RecordSource

LONGEST_TEXT = 2000


def dicts_of(batch: pa.RecordBatch) -> list[dict[str, Any]]:
    names = batch.schema.names
    rows = zip(*map(_values_of, batch.columns), strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows]


def _values_of(column: pa.Array) -> list[Any]:
    """Arrow takes several microseconds for each time with a zone."""
    if column.type != types.TIMESTAMP or column.null_count:
        return column.to_pylist()
    return [time.replace(tzinfo=datetime.UTC) for time in column.to_numpy().tolist()]


def as_text(event: object) -> str:
    """What was given as an event, as JSON where it can be."""
    try:
        text = (
            event if isinstance(event, str) else json.dumps(event, default=str, ensure_ascii=False)
        )
    except TypeError, ValueError, RecursionError:
        text = repr(event)
    return text[:LONGEST_TEXT].encode(errors="backslashreplace").decode()


def table_of(events: Sequence[Mapping[str, Any]]) -> pa.Table:
    """A field whose values no one type holds becomes text."""
    source, columns = RecordSource(events), {}
    for name in source.names:
        try:
            columns[name] = source.scan([name]).read()[0]
        except TableError:
            values = (event.get(name) for event in events)
            columns[name] = pa.array(
                [None if value is None else as_text(value) for value in values]
            )
    return pa.table(columns)


class Journal[T]:
    """The latest entries, and how many there have been."""

    def __init__(self) -> None:
        self.entries: deque[T] = deque(maxlen=KEPT)
        self.total = 0

    def add(self, entries: Iterable[T], count: int = 1) -> None:
        self.entries.extend(entries)
        self.total += count

    def read(self, last: int | None = None) -> list[T]:
        entries = list(self.entries)
        return entries[len(entries) - how_many(last, len(entries)) :]


class LatestRows:
    """The last `most` rows of a rule's result."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._batches: deque[pa.RecordBatch] = deque()
        self._held = 0
        self.total = 0

    def add(self, batch: pa.RecordBatch) -> None:
        self.total += len(batch)
        self._held += len(batch)
        batches = self._batches
        while (
            batches
            and should_join(len(batches[-1]), len(batch))
            and batches[-1].schema == batch.schema
        ):
            batch = pa.concat_batches([batches.pop(), batch])
        batches.append(batch)
        while batches and self._held - len(batches[0]) >= self._most:
            self._held -= len(batches.popleft())

    def forget(self) -> None:
        self._batches.clear()
        self._held = 0

    def table(self, schema: pa.Schema, last: int | None = None) -> pa.Table:
        """The rows with the columns of `schema`, which are those of the latest plan."""
        wanted, batches, count = how_many(last, self._most), [], 0
        for batch in reversed(list(self._batches)):
            if count >= wanted:
                break
            batches.append(conform(batch, schema))
            count += len(batch)
        return pa.Table.from_batches(batches[::-1], schema).slice(max(0, count - wanted))
