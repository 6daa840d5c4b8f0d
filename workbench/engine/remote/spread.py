"""Tables that a cluster's workers read for themselves."""

import functools
import itertools
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from workbench.engine.errors import count_of
from workbench.engine.jobs import current_job
from workbench.engine.remote import limits, worker
from workbench.engine.remote.groups import Piece
from workbench.engine.remote.parquet import ParquetFiles
from workbench.engine.remote.partitions import Partition
from workbench.engine.remote.pieces import ClusterPieces, branches
from workbench.engine.remote.row_groups import RowGroups
from workbench.engine.remote.shuffle import shuffle
from workbench.engine.remote.sources import Demand, Effort, PartitionedSource
from workbench.engine.remote.stages import Stage
from workbench.engine.tables.pushdown import EVERY_ROW, Request
from workbench.engine.tables.storage import normalise_column

if TYPE_CHECKING:
    from workbench.engine.remote.cluster import Cluster

READING = "Reading partitions"
# A LIMIT reads one partition, and then this many times as many as it has read.
WAVE_GROWTH = 4

type Waves = Iterator[Sequence[Any]]
type Merge[T] = Callable[[list[T]], T]


class SpreadSource(PartitionedSource):
    place = "workers"
    can_shuffle = True

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster

    @abstractmethod
    def partitions(self, schema: pa.Schema, request: Request) -> Sequence[Any]:
        """At least one, in the order of the rows. Each is a `Partition`, or a delayed one."""

    def describe(self, schema: pa.Schema, request: Request) -> str:
        return count_of(len(self.partitions(schema, request)), "partition")

    def scatter(self, stage: Stage, schema: pa.Schema, demand: Demand) -> ClusterPieces:
        work = functools.partial(_run_stage, stage, schema)
        futures: list[Any] = []
        efforts: list[Effort] = []
        partitions = self.partitions(schema, demand.request)
        if demand.rows is not None:
            waves = _until_enough(partitions, demand.rows, efforts)
        elif stage.task.role == "partial":
            waves = self._waves_of_partials(partitions, efforts)
        else:
            waves = iter([partitions])
        for wave in waves:
            numbers = range(len(futures), len(futures) + len(wave))
            done = self.cluster.run(READING, work, wave, numbers, most_bytes=demand.most_bytes)
            futures += done[0]
            efforts += done[1]
        return ClusterPieces(self.cluster, futures, efforts)

    def _waves_of_partials(self, partitions: Sequence[Any], efforts: list[Effort]) -> Waves:
        """`efforts` grows as the waves run."""
        yield partitions

    def map_reduce[T](
        self,
        columns: Sequence[str],
        function: Callable[[pa.Table], T],
        merge: Merge[T],
        *,
        stage: str = READING,
        position: str | None = None,
    ) -> T:
        """Call `function` on each batch of rows, and merge the values in a tree, in row order.

        `position` names a further column that rises with the rows' order.
        """
        schema = self.scan(columns).schema
        work = functools.partial(_map_batches, schema, position, function, merge)
        return self._reduced(self._on_each(stage, work, schema)[0], merge)

    def shuffle_map[T](
        self,
        columns: Sequence[str],
        keys: Sequence[str],
        function: Callable[[pa.Table], T],
        *,
        merge: Merge[T] | None = None,
        stage: str = READING,
        position: str,
    ) -> Any:
        """Call `function` on shares in which rows with equal keys are together, in their order.

        It gives a list with a value for each share, or one value where there is a `merge`.
        """
        schema = self.scan(columns).schema
        futures, efforts = self._on_each(
            stage, functools.partial(read_whole, schema, position), schema
        )
        size = sum(effort.bytes_made for effort in efforts)
        key_types = [{name: schema.field(name).type for name in keys}]
        is_empty = not any(effort.rows for effort in efforts)
        work = functools.partial(_map_share, position, function, even_if_empty=is_empty)
        futures, _ = shuffle(
            self.cluster, futures[:1] if is_empty else futures, size, key_types, work
        )
        if merge is None:
            return [value for share in self.cluster.fetch(futures) for value in share]
        return self._reduced(futures, functools.partial(_merge_shares, merge))[0]

    def _on_each(
        self, stage: str, work: Callable[[Partition, int], Any], schema: pa.Schema
    ) -> tuple[list[Any], list[Effort]]:
        partitions = self.partitions(schema, EVERY_ROW)
        return self.cluster.run(stage, work, partitions, range(len(partitions)))

    def _reduced[T](self, futures: list[Any], merge: Merge[T]) -> T:
        while len(futures) > 1:
            futures, _ = self.cluster.run("Merging", merge, branches(futures))
        return self.cluster.fetch(futures)[0]


class SpreadFiles(SpreadSource):
    def __init__(self, cluster: Cluster, files: ParquetFiles) -> None:
        super().__init__(cluster)
        self._files = files

    @property
    def names(self) -> Sequence[str]:
        return self._files.names

    def schema_of(self, columns: Sequence[str]) -> pa.Schema:
        return self._files.schema_of(columns)

    def size(self) -> float:
        return self._files.rows

    def partitions(self, schema: pa.Schema, request: Request) -> Sequence[Partition]:
        return self._files.partitions(schema, request, self.cluster.capacity().threads)

    def _waves_of_partials(self, partitions: Sequence[Any], efforts: list[Effort]) -> Waves:
        """Where the first partitions give little, later tasks take several, to save overhead."""
        threads = self.cluster.capacity().threads
        first, rest = partitions[:threads], partitions[threads:]
        widest = min(limits.WIDEST, len(rest) // (limits.PARTITIONS_A_THREAD * threads))
        if widest < 2:
            yield partitions
            return
        yield first
        # Partitions that a filter emptied say nothing of what the others give.
        made = max(effort.bytes_made if effort.rows else limits.TREE_BYTES for effort in efforts)
        width = max(1, min(widest, limits.TREE_BYTES // max(made, 1)))
        yield list(map(RowGroups.joined, itertools.batched(rest, width, strict=False)))


def _until_enough(partitions: Sequence[Any], rows: int, efforts: list[Effort]) -> Waves:
    yield partitions[:1]
    while len(efforts) < len(partitions) and sum(effort.rows for effort in efforts) < rows:
        yield partitions[len(efforts) : (WAVE_GROWTH + 1) * len(efforts)]


def _run_stage(stage: Stage, schema: pa.Schema, partition: Partition, number: int) -> Piece:
    bound = stage.bound(worker.execution(stage.task.executor))
    return bound.on_partition(number, partition.batches(schema))


def plain_batches(
    schema: pa.Schema, position: str | None, partition: Partition, number: int
) -> Iterator[pa.Table]:
    """At least one batch, with exactly the schema's types."""
    first = start = number << limits.ROW_BITS

    def plain(batch: pa.Table) -> pa.Table:
        for at, field in enumerate(schema):
            batch = batch.set_column(at, field.name, normalise_column(batch[at]))
        if position is None:
            return batch
        places = pa.array(np.arange(start, start + len(batch)))
        return pa.table([*batch.columns, places], names=[*schema.names, position])

    for batch in partition.batches(schema):
        current_job().report(READING)
        yield plain(batch)
        start += len(batch)
    if start == first:
        yield plain(pa.Table.from_batches([], schema))


def _map_batches[T](
    schema: pa.Schema,
    position: str | None,
    function: Callable[[pa.Table], T],
    merge: Merge[T],
    partition: Partition,
    number: int,
) -> T:
    values = list(map(function, plain_batches(schema, position, partition, number)))
    return values[0] if len(values) == 1 else merge(values)


def read_whole(schema: pa.Schema, position: str, partition: Partition, number: int) -> Piece:
    return [pa.concat_tables(plain_batches(schema, position, partition, number))]


def _map_share[T](
    position: str, function: Callable[[pa.Table], T], share: Piece, *, even_if_empty: bool
) -> tuple[T, ...]:
    (rows,) = share
    return (function(rows.sort_by(position)),) if len(rows) or even_if_empty else ()


def _merge_shares[T](merge: Merge[T], shares: list[tuple[T, ...]]) -> tuple[T, ...]:
    values = [value for share in shares for value in share]
    return (merge(values),) if len(values) > 1 else tuple(values)
