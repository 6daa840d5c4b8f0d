"""Tables that a server holds in memory, ready to be sent."""

import functools
import sys
import threading
from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from workbench.engine.flight import batches
from workbench.engine.tables.files.reading.source import FileSource
from workbench.engine.tables.result import Result
from workbench.engine.tables.source import MemoryScan, Scan, Source
from workbench.engine.tables.sources import ArrowSource, RecordSource, as_source


class HeldTable(Source):
    """`origin` is kept alive with it, and gives its version if it is a source."""

    def __init__(self, table: pa.Table, origin: object = None) -> None:
        self.table = table
        self._origin = origin

    @property
    def names(self) -> Sequence[str]:
        return self.table.column_names

    @property
    def version(self) -> Hashable | None:
        return self._origin.version if isinstance(self._origin, Source) else None

    @functools.cached_property
    def for_wire(self) -> pa.Table:
        return batches.for_wire(self.table)

    def scan(self, columns: Sequence[str]) -> Scan:
        return MemoryScan(self.table.select(columns), self, len(self.table))

    def __repr__(self) -> str:
        return f"<Table: {len(self.table):,} rows of {', '.join(self.names)}>"


class Upload(HeldTable):
    """`size` is what it counts for against the limits."""

    def __init__(self, table: pa.Table, size: int, *, is_aligned: bool) -> None:
        super().__init__(table)
        self.size = size
        self._is_aligned = is_aligned
        self._lock = threading.Lock()

    def scan(self, columns: Sequence[str]) -> Scan:
        # Only now: the copy would slow each upload, and one that is just fetched again needs none.
        with self._lock:
            if not self._is_aligned:
                self.table, self._is_aligned = batches.aligned(self.table), True
                vars(self).pop("for_wire", None)
        return super().scan(columns)


def settled(table: Any) -> Source:
    """Rows in memory as they are now, and any other source as it is.

    A server's threads cannot read a frame that a notebook goes on editing, and a column that is
    added to it later was never meant to be published.
    """
    if isinstance(table, (pd.DataFrame, pd.Series)):
        shared = table.copy(deep=False)  # while this lives, pandas copies before it writes
        return HeldTable(batches.with_nulls(as_source(shared).to_arrow()), shared)
    if isinstance(table, Result):
        return HeldTable(table.to_arrow(), table)
    if isinstance(table, pa.Table):
        return HeldTable(table)
    source, polars = as_source(table), sys.modules.get("polars")
    is_frame = polars is not None and isinstance(table, polars.DataFrame)
    if is_frame or isinstance(source, (ArrowSource, RecordSource)):
        return HeldTable(source.to_arrow())
    if isinstance(source, FileSource):
        _ = source.version  # raises for a wrong path, of which a client would not be told
    return source
