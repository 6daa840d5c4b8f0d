"""One version of a stored table."""

import functools
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
from deltalake import DeltaTable

from workbench.engine.jobs import current_job
from workbench.engine.store import parquet, pruning
from workbench.engine.store.layout import Layout
from workbench.engine.store.log import DataFile, Log, data_file
from workbench.engine.tables.files.reading.cache import MEMORY_SHARE
from workbench.engine.tables.pushdown import DeferredScan, Request
from workbench.engine.tables.source import MemoryScan, Scan

_FILE_FACTS = ("path", "size_bytes", "modification_time", "num_records", "partition")


class Snapshot:
    """A version never changes, so the columns that were read whole are kept for the next scan."""

    def __init__(self, log: Log, version: int) -> None:
        self.log = log
        self.version = version
        self.stamp = log.stamp(version)
        self.layout = log.layout(version)
        self.key: list[str] | None = log.key(version)
        self._kept: dict[str, pa.ChunkedArray] = {}

    def shares_history_with(self, other: Snapshot) -> bool:
        """Whether both are versions of one table, which is still there."""
        return self.log.folder == other.log.folder and all(
            self.log.has(snapshot.stamp) for snapshot in (self, other)
        )

    @functools.cached_property
    def delta(self) -> DeltaTable:
        return self.log.open(self.version)

    @property
    def partition_by(self) -> list[str]:
        return self.delta.metadata().partition_columns

    @functools.cached_property
    def files(self) -> list[dict[str, Any]]:
        """Delta's record of each data file, oldest first."""
        with self.log.errors(f"Version {self.version} of"):
            listed = pa.table(self.delta.get_add_actions())
        listed = listed.select([name for name in _FILE_FACTS if name in listed.column_names])
        files = listed.to_pylist()
        return sorted(files, key=lambda file: (file["modification_time"], file["path"]))

    @functools.cached_property
    def data_files(self) -> list[DataFile]:
        folder = self.log.folder
        return [data_file(folder, file["path"], file.get("partition")) for file in self.files]

    @functools.cached_property
    def _dataset(self) -> pa.dataset.Dataset:
        return parquet.open_files(self.data_files, self.layout.delta_columns)

    @functools.cached_property
    def row_count(self) -> int:
        with self.log.errors(f"Version {self.version} of"):
            counts = [file["num_records"] for file in self.files]
            return self._dataset.count_rows() if None in counts else sum(counts)

    def read(self, columns: Sequence[str], where: pc.Expression | None = None) -> pa.Table:
        """Columns in the schema's types. `where` speaks of Delta's types."""
        if not columns:
            return pa.table({"rows": pa.nulls(self.row_count)}).select([])
        with self.log.errors(f"Version {self.version} of"):
            return self.layout.decode(parquet.read(self._dataset, columns, where))

    def read_as(
        self, later: Layout, columns: Sequence[str], where: pc.Expression | None = None
    ) -> pa.Table:
        """Columns as a later layout has them. `where` may be ignored."""
        own = self.layout.columns.names
        if later.reads_files_of(self.layout) and set(columns) <= set(own):
            return self.read(columns, where)
        return later.adapt(self.read(own), self.layout).select(columns)

    def scan(self, columns: Sequence[str]) -> Scan:
        if not columns:
            return MemoryScan(self.read([]), self)
        kept = self._kept
        if all(name in kept for name in columns):
            return MemoryScan(pa.table([kept[name] for name in columns], names=columns), self)
        schema = pa.schema(self.layout.columns.field(name) for name in columns)
        return DeferredScan(schema, functools.partial(self._fetch, columns))

    def _fetch(self, columns: Sequence[str], request: Request) -> pa.Table:
        if request.conditions:
            where = pruning.meeting(request.conditions, self.layout.columns)
            return self.layout.present(self.read(columns, where))
        if request.most_rows is not None:
            with self.log.errors(f"Version {self.version} of"):
                rows = parquet.head(self._dataset, columns, request.most_rows)
                return self.layout.present(self.layout.decode(rows))
        kept = self._kept
        rows = self.layout.present(self.read([name for name in columns if name not in kept]))
        kept = kept | dict(zip(rows.column_names, rows.columns, strict=True))
        size = sum(column.get_total_buffer_size() for column in kept.values())
        if size <= current_job().memory_limit * MEMORY_SHARE:
            self._kept = kept
        return pa.table([kept[name] for name in columns], names=columns)
