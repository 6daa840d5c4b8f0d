"""A Dask DataFrame on a cluster, where each of its partitions is one of ours."""

import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import dask
import pandas as pd
import pyarrow as pa

from workbench.engine.errors import TableError
from workbench.engine.remote.partitions import Partition, batches_of
from workbench.engine.remote.sources import unified_type
from workbench.engine.remote.spread import SpreadSource
from workbench.engine.tables import types
from workbench.engine.tables.dask_frames import DaskSource
from workbench.engine.tables.frames import PandasSource
from workbench.engine.tables.pushdown import Request
from workbench.engine.tables.source import Scan

if TYPE_CHECKING:
    from workbench.engine.remote.cluster import Cluster

ROWS_GUESSED_A_PARTITION = 1_000_000


class SpreadFrame(SpreadSource):
    def __init__(self, cluster: Cluster, source: DaskSource) -> None:
        super().__init__(cluster)
        self._source = source
        self._types: dict[str, types.Type] = {}

    @property
    def names(self) -> Sequence[str]:
        return self._source.names

    def schema_of(self, columns: Sequence[str]) -> pa.Schema:
        """Dask knows no type for Python objects or unknown categories, so workers look first."""
        unknown = [name for name in columns if name not in self._types]
        self._types |= {
            field.name: field.type for field in self._source.sample.scan(unknown).schema
        }
        if untold := [name for name in unknown if self._source.sample.holds_objects(name)]:
            partitions = self._parts(untold)
            work = functools.partial(_types_in, untold)
            schemas = self.cluster.fetch(self.cluster.run("Finding types", work, partitions)[0])
            for name in untold:
                found = ((_place(at), own.field(name).type) for at, own in enumerate(schemas))
                self._types[name] = unified_type(name, found)
        return pa.schema((name, self._types[name]) for name in columns)

    def size(self) -> float:
        return self._source.frame.npartitions * ROWS_GUESSED_A_PARTITION

    def partitions(self, schema: pa.Schema, request: Request) -> Sequence[Any]:
        return self._parts(schema.names)

    def _parts(self, columns: Sequence[str]) -> list[Any]:
        with self.cluster.errors():
            frames = self._source.narrowed(columns).to_delayed()
        return [dask.delayed(_Frame)(frame, number) for number, frame in enumerate(frames)]


class _Frame(Partition):
    def __init__(self, frame: pd.DataFrame, number: int) -> None:
        self._frame = frame
        self._number = number

    def __sizeof__(self) -> int:
        return int(self._frame.memory_usage().sum())

    def scan(self, columns: Sequence[str]) -> Scan:
        source = PandasSource(self._frame)
        try:
            return source.scan([name for name in columns if name in source.names])
        except TableError as error:
            raise TableError(
                f"In {_place(self._number)}: {error.message}", hint=error.hint
            ) from None

    def batches(self, schema: pa.Schema) -> Iterator[pa.Table]:
        scan = self.scan(schema.names)
        return batches_of(scan.read(), scan.row_count, schema, _place(self._number))


def _place(number: int) -> str:
    return f"partition {number} of the Dask DataFrame"


def _types_in(columns: Sequence[str], partition: _Frame) -> pa.Schema:
    own = partition.scan(columns).schema
    return pa.schema(
        (name, own.field(name).type if name in own.names else types.NULL) for name in columns
    )
