"""Counting a partitioned table's rows, and taking evenly spaced ones."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from workbench.engine.columns.offsets import offsets_of
from workbench.engine.tables import coding
from workbench.engine.tables.pushdown import EVERY_ROW

if TYPE_CHECKING:
    from workbench.engine.remote.partitions import Partition
    from workbench.engine.remote.spread import SpreadSource

_NO_COLUMNS = pa.schema([])


def _count(partition: Partition) -> int:
    return sum(map(len, partition.batches(_NO_COLUMNS)))


def _counts(spread: SpreadSource, partitions: Sequence[Any]) -> list[int]:
    return spread.cluster.fetch(spread.cluster.run("Counting rows", _count, partitions)[0])


def count_rows(spread: SpreadSource) -> int:
    return sum(_counts(spread, spread.partitions(_NO_COLUMNS, EVERY_ROW)))


def _every(stride: int, schema: pa.Schema, partition: Partition, first: int) -> pa.Table:
    tables = [schema.empty_table()]
    for batch in partition.batches(schema):
        chosen = batch.take(np.arange(-first % stride, len(batch), stride))
        tables.append(pa.table([*map(coding.plain, chosen.columns)], schema=schema))
        first += len(batch)
    return pa.concat_tables(tables)


def sample(spread: SpreadSource, columns: Sequence[str], rows: int) -> tuple[pa.Table, int]:
    """About so many rows, at even steps through the whole table, and the number of all."""
    if not columns:
        return pa.table({}), count_rows(spread)
    schema, cluster = spread.schema_of(columns), spread.cluster
    partitions = spread.partitions(schema, EVERY_ROW)
    *firsts, count = offsets_of(np.array(_counts(spread, partitions))).tolist()
    choose = functools.partial(_every, max(1, count // rows), schema)
    futures, _ = cluster.run("Sampling", choose, partitions, firsts)
    return pa.concat_tables(cluster.fetch(futures)), count
