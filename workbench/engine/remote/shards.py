"""Scatter and gather over shards: servers that each hold a part of a table, and never meet."""

import dataclasses
import functools
import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence

import pyarrow as pa

from workbench.engine.aql.execution import Execution
from workbench.engine.columns import threads
from workbench.engine.errors import LimitError, count_of
from workbench.engine.jobs import Job, current_job
from workbench.engine.remote import limits, parquet
from workbench.engine.remote.groups import Piece
from workbench.engine.remote.partitions import batches_of
from workbench.engine.remote.sources import (
    Demand,
    Effort,
    PartitionedSource,
    Pieces,
    TooLarge,
    unified_type,
)
from workbench.engine.remote.stages import Stage, joined, size_of
from workbench.engine.remote.task import Task, malformed
from workbench.engine.tables.files.reading.reader import unite_names
from workbench.engine.tables.pushdown import DeferredScan, Request
from workbench.engine.tables.source import Source


class ShardedSource(PartitionedSource):
    """`shards` has a name for each, in the order of their rows."""

    place = "shards"
    can_shuffle = False
    shards: Sequence[str]

    @abstractmethod
    def shard_schemas(self) -> Sequence[pa.Schema]: ...

    @abstractmethod
    def run(self, shard: int, task: Task) -> Piece:
        """What `run_task` gives on that shard. It is called on a thread of its own, in a job."""

    @property
    def names(self) -> Sequence[str]:
        return unite_names(schema.names for schema in self.shard_schemas())

    def schema_of(self, columns: Sequence[str]) -> pa.Schema:
        schemas = list(zip(self.shards, self.shard_schemas(), strict=True))
        fields = []
        for name in columns:
            found = [(shard, own.field(name).type) for shard, own in schemas if name in own.names]
            fields.append((name, unified_type(name, found)))
        return pa.schema(fields)

    def describe(self, schema: pa.Schema, request: Request) -> str:
        return count_of(len(self.shards), "shard")

    def scatter(self, stage: Stage, schema: pa.Schema, demand: Demand) -> Pieces:
        outer = current_job()
        # One shard's failure ends the others' calls, but not the caller's job.
        calls = Job(outer.threads, outer.memory_limit)

        def call(shard: int) -> tuple[Piece, Effort]:
            started = time.perf_counter()
            with calls.running():
                piece = self.run(shard, dataclasses.replace(stage.task, shard=shard))
            return piece, Effort(len(piece[0]), size_of(piece), time.perf_counter() - started)

        def poll() -> None:
            outer.report("Asking the shards", sum(task.done() for task in tasks) / len(tasks))

        tasks = [threads.start(functools.partial(call, at)) for at in range(len(self.shards))]
        pieces, efforts = zip(*threads.wait(tasks, poll=poll, stop=calls.cancel), strict=True)
        held = _Held(joined(pieces), efforts)
        if demand.most_bytes is not None and held.nbytes > demand.most_bytes:
            raise TooLarge
        if demand.most_bytes is None and held.nbytes > limits.gather_bytes():
            raise LimitError(
                f"The shards' groups and values come to {limits.in_words(held.nbytes)}, and at"
                f" most {limits.in_words(limits.gather_bytes())} are merged.",
                hint="Filter or round the values first, or use a Dask cluster, which can shuffle.",
            )
        return held


@dataclasses.dataclass
class _Held(Pieces):
    piece: Piece
    efforts: Sequence[Effort]

    def gathered(self) -> Piece:
        return self.piece


def run_task(task: Task, source: Source, execution: Execution) -> Piece:
    """A shard's part of a query. Only `source` is read, whatever the query's text names."""
    try:
        stage = Stage(task).bound(execution)
        scan = stage.scan.scan
        if not isinstance(scan, DeferredScan) or not 0 <= task.shard < 1 << (62 - limits.ROW_BITS):
            raise malformed()
        return stage.on_partition(task.shard, _batches(source, scan.schema, scan.request))
    except (LookupError, TypeError, ValueError, AssertionError) as error:
        raise malformed() from error  # numbers or tables that do not fit the plan


def _batches(source: Source, schema: pa.Schema, request: Request) -> Iterator[pa.Table]:
    if (files := parquet.files_of(source)) is not None:
        for partition in files.partitions(schema, request, 1):
            yield from partition.batches(schema)
        return
    scan = source.scan([name for name in schema.names if name in source.names])
    yield from batches_of(scan.read(), scan.row_count, schema, "the shard")
