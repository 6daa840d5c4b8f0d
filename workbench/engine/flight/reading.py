"""A published table's rows, with only the columns and rows that were asked for."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import suggest
from workbench.engine.flight import batches
from workbench.engine.flight.catalog import readable
from workbench.engine.flight.commands import Read
from workbench.engine.flight.failures import Refused
from workbench.engine.flight.held import HeldTable
from workbench.engine.jobs import Job
from workbench.engine.remote import parquet
from workbench.engine.remote.partitions import batches_of
from workbench.engine.tables import types
from workbench.engine.tables.dask_frames import DaskSource
from workbench.engine.tables.pushdown import EVERY_ROW, Condition, DeferredScan, Request
from workbench.engine.tables.source import MemoryScan, Scan, Source
from workbench.engine.tables.storage import normalise_column

ROWS_A_PIECE = 1 << 16
_ORDERS = {"<": pc.less, "<=": pc.less_equal, ">": pc.greater, ">=": pc.greater_equal}


class Rows(NamedTuple):
    """`parts` is a list of one table if that is at hand, and otherwise reads as it goes.

    `row_count` is None where it is not known, and `bare` is as in a `Result`.
    """

    schema: pa.Schema
    parts: Iterable[pa.Table]
    row_count: int | None
    bare: bool = False

    @classmethod
    def of(cls, table: pa.Table, *, bare: bool = False) -> Rows:
        return cls(table.schema, [table], len(table), bare)

    def within(self, job: Job) -> Iterator[pa.Table]:
        """The parts, each read as part of a job, whichever thread asks for it."""
        parts = iter(self.parts)
        while True:
            with job.running():
                job.check()
                part = next(parts, None)
            if part is None:
                return
            yield part


def read(table: Source, asked: Read) -> Rows:
    if isinstance(table, HeldTable) and asked.is_whole:
        return Rows.of(table.table)
    source = readable(table)
    files = parquet.files_of(source)
    names = source.names if files is None else files.names
    columns = list(names if asked.columns is None else asked.columns)
    needed = list(dict.fromkeys([*columns, *(test.column for test in asked.request.conditions)]))
    if missing := set(needed) - set(names):
        hint = suggest(min(missing), names, "columns")
        raise Refused(f"`{asked.table}` has no column `{min(missing)}`.", hint=hint)
    if files is not None:
        rows = _streamed(files, needed, asked.request)
    elif isinstance(source, DaskSource):
        rows = _computed(source, needed)
    else:
        rows = _scanned(source, needed, asked.request)
    if asked.request == EVERY_ROW:
        return rows
    _check_types(rows.schema, asked.request.conditions)
    schema = batches.wire_schema(pa.schema([rows.schema.field(name) for name in columns]))
    parts = map(batches.without_views, rows.parts)
    return Rows(schema, _chosen(parts, columns, asked.request), None)


def _streamed(files: parquet.ParquetFiles, columns: list[str], request: Request) -> Rows:
    """A batch at a time, and without the row groups that hold no wanted row."""
    schema = files.schema_of(columns)

    def parts() -> Iterator[pa.Table]:
        for partition in files.partitions(schema, request, 1):
            yield from partition.batches(schema)

    return Rows(schema, _normalised(parts(), schema), files.rows)


def _computed(source: DaskSource, columns: list[str]) -> Rows:
    """A partition at a time. The first gives the types."""
    frame = source.narrowed(columns)

    def scan(number: int) -> Scan:
        return DaskSource(frame.partitions[number]).scan(columns)

    first = scan(0)

    def parts() -> Iterator[pa.Table]:
        for part in itertools.chain([first], map(scan, range(1, frame.npartitions))):
            table = batches.with_nulls(part.read())
            yield from batches_of(table, part.row_count, first.schema, "a partition")

    return Rows(first.schema, _normalised(parts(), first.schema), None)


def _scanned(source: Source, columns: list[str], request: Request) -> Rows:
    scan = source.scan(columns)
    if isinstance(scan, MemoryScan):
        return Rows.of(scan.table if columns else batches.only_rows(scan.row_count))
    if isinstance(scan, DeferredScan):
        scan = scan.asked(request)

    def parts() -> Iterator[pa.Table]:
        yield scan.read()

    return Rows(scan.schema, _normalised(parts(), scan.schema), scan.row_count)


def _normalised(parts: Iterable[pa.Table], schema: pa.Schema) -> Iterator[pa.Table]:
    """In small pieces, as text that was kept as codes is now spelt out."""
    for part in parts:
        for start in range(0, len(part), ROWS_A_PIECE):
            piece = part.slice(start, min(ROWS_A_PIECE, len(part) - start))
            columns = [normalise_column(column) for column in piece.columns]
            yield pa.table(columns, schema) if columns else piece


def _check_types(schema: pa.Schema, conditions: Sequence[Condition]) -> None:
    for column, operator, values in conditions:
        type = types.normalise(schema.field(column).type)
        if "null" not in operator and values.type != type:
            message = f"The column `{column}` is {type}, not {values.type}."
            raise Refused(message, hint="If the table has just changed, ask again.")


def _chosen(parts: Iterable[pa.Table], columns: list[str], request: Request) -> Iterator[pa.Table]:
    wanted = request.most_rows
    for part in parts:
        if wanted is None:
            yield _meeting(part, columns, request.conditions)
            continue
        yield part[: min(wanted, len(part))]
        if (wanted := wanted - len(part)) <= 0:
            return


def _meeting(rows: pa.Table, columns: list[str], conditions: Sequence[Condition]) -> pa.Table:
    mask = None
    for condition in conditions:
        met = _meets(normalise_column(rows[condition.column]), condition)
        mask = met if mask is None else pc.and_(mask, met)
    if not columns:
        return batches.only_rows(pc.sum(mask, min_count=0).as_py())
    return rows.select(columns).filter(mask)


def _meets(column: pa.ChunkedArray, condition: Condition) -> pa.ChunkedArray:
    _, operator, values = condition
    if operator in ("is null", "is not null"):
        met = pc.is_null(column, nan_is_null=True)
    elif operator in _ORDERS:
        met = _ORDERS[operator](column, values[0])
    elif types.is_float(column.type):  # `is_in` tells -0.0 from 0.0, and adding 0 evens that out
        met = pc.is_in(pc.add(column, 0.0), pc.add(values, 0.0))
    else:
        met = pc.is_in(column, values)
    return pc.invert(met) if operator in ("is not null", "not in") else met
