"""One version of a stored table."""

import functools
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
from deltalake import DeltaTable

from workbench.engine.store import parquet
from workbench.engine.store.log import Log, data_file


class Snapshot:
    def __init__(self, log: Log, version: int) -> None:
        self.log = log
        self.version = version
        self.stamp = log.stamp(version)
        self.layout = log.layout(version)

    @functools.cached_property
    def _delta(self) -> DeltaTable:
        return self.log.open(self.version)

    @property
    def partition_by(self) -> list[str]:
        return self._delta.metadata().partition_columns

    @functools.cached_property
    def files(self) -> list[dict]:
        """Delta's record of each data file, oldest first."""
        listed = pa.table(self._delta.get_add_actions())
        kept = {"path", "size_bytes", "modification_time", "num_records", "partition"}
        listed = listed.select([name for name in listed.column_names if name in kept])
        return sorted(
            listed.to_pylist(), key=lambda file: (file["modification_time"], file["path"])
        )

    @functools.cached_property
    def _dataset(self) -> pa.dataset.Dataset:
        folder = self.log.folder
        files = [data_file(folder, file["path"], file.get("partition")) for file in self.files]
        return parquet.open_files(files, self.layout.delta_columns)

    @functools.cached_property
    def row_count(self) -> int:
        with self.log.errors(f"Version {self.version} of"):
            counts = [file["num_records"] for file in self.files]
            return self._dataset.count_rows() if None in counts else sum(counts)

    def read(self, columns: Sequence[str], where: pc.Expression | None = None) -> pa.Table:
        """Columns in the schema's types. `where` speaks of Delta's types."""
        with self.log.errors(f"Version {self.version} of"):
            return self.layout.decode(parquet.read(self._dataset, columns, where))
