"""The batches of a table that is too large to hold. Reading them again beats spilling them."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from workbench.engine.parts import Each, Parts
from workbench.engine.remote.cluster import Cluster
from workbench.engine.remote.held import Box, Held
from workbench.engine.remote.spread import READING, SpreadSource, plain_batches
from workbench.engine.tables.pushdown import EVERY_ROW

# Work on the rows takes a few times their size, so only this share of the memory may hold them.
HELD_SHARE, BYTES_A_CELL = 0.15, 16


def _on_batches(
    schema: pa.Schema,
    steps: Sequence[tuple[Callable[..., Any], tuple[Any, ...]]],
    finish: Callable[[list[Any]], Any],
    partition: Any,
    number: int,
    entries: Box,
) -> Box:
    """The last step also gets its batch's entry, if there are any."""
    *earlier, (last, last_arguments) = steps
    answers = []
    for at, piece in enumerate(plain_batches(schema, None, partition, number)):
        for work, arguments in earlier:
            piece = work(piece, *arguments)
        answers.append(last(piece, *entries.value[at : at + 1], *last_arguments))
    return Box(finish(answers))


@dataclass
class Streamed[T](Parts[T]):
    """Each piece is what the `steps` make of a batch. `batch_counts` is known after a `gather`."""

    cluster: Cluster
    stage: str
    schema: pa.Schema
    partitions: Sequence[Any]
    steps: tuple[tuple[Callable[..., Any], tuple[Any, ...]], ...] = ()
    batch_counts: Sequence[int] = ()

    def map[R](self, work: Callable[..., R], *arguments: Any) -> Streamed[Any]:
        return replace(self, steps=(*self.steps, (work, arguments)))

    def gather[R](self, work: Callable[..., R], *arguments: Any) -> list[R]:
        answers = self.map(work, *arguments)._run(list).values()
        self.batch_counts = [*map(len, answers)]
        return [answer for own in answers for answer in own]

    def reduce[R](
        self,
        work: Callable[..., R],
        merge: Callable[[list[R]], R],
        *arguments: Any,
        each: Each = None,
    ) -> R:
        return self.map(work, *arguments)._run(merge, each).merged(merge)

    def _run(self, finish: Callable[[list[Any]], Any], each: Each = None) -> Held[Any]:
        counts, left = self.batch_counts or [0] * len(self.partitions), iter(each or ())
        entries = [Box(list(itertools.islice(left, count))) for count in counts]
        work = functools.partial(_on_batches, self.schema, self.steps, finish)
        numbers = range(len(self.partitions))
        futures, _ = self.cluster.run(self.stage, work, self.partitions, numbers, entries)
        return Held(self.cluster, self.stage, futures)


def _on_partition(
    schema: pa.Schema, work: Callable[[pa.Table], Any], partition: Any, number: int
) -> Box:
    return Box(work(pa.concat_tables(plain_batches(schema, None, partition, number))))


def parts_of[T](
    spread: SpreadSource, columns: Sequence[str], work: Callable[[pa.Table], T], *, stage: str
) -> Parts[T]:
    """What `work` makes of each stretch of rows, in order. It is held if there is room."""
    schema, cluster = spread.schema_of(columns), spread.cluster
    partitions = spread.partitions(schema, EVERY_ROW)
    threads, memory = cluster.capacity()
    if spread.size() * len(columns) * BYTES_A_CELL > HELD_SHARE * threads * memory:
        return Streamed[pa.Table](cluster, stage, schema, partitions).map(work)
    read = functools.partial(_on_partition, schema, work)
    return Held(cluster, stage, cluster.run(READING, read, partitions, range(len(partitions)))[0])
