"""The tables of a graph, and their rows as the values of a traversal's variables."""

import copy
import functools
from collections.abc import Collection, Sequence
from typing import Self

import numpy as np
import pyarrow as pa

from workbench.engine.aql.loops import scan_of
from workbench.engine.columns.offsets import offsets_of
from workbench.engine.errors import LimitError, QueryError
from workbench.engine.expressions.conversions import common_type
from workbench.engine.jobs import current_job
from workbench.engine.tables import spill, types
from workbench.engine.tables.coding import plain
from workbench.engine.tables.source import MemoryScan, Source
from workbench.engine.tables.types import Type

# The names that a query mentions, or None if it uses whole rows.
type Mentions = set[str] | None


class Table:
    """The columns that a traversal needs of a source. They are read together, so rows line up."""

    def __init__(self, name: str, source: Source, keys: Sequence[str], mentions: Mentions) -> None:
        self.name = name
        self.keys = tuple(keys)
        self.version = source.version
        self.names = tuple(source.names)
        self.scan = scan_of(name, source, None if mentions is None else {*mentions, *keys})
        self.types = {field.name: field.type for field in self.scan.schema}

    @functools.cached_property
    def _rows(self) -> pa.Table:
        return self.scan.read()

    def __len__(self) -> int:
        return self._rows.num_rows

    def only(self, rows: np.ndarray) -> Self:
        """A table of some of these rows."""
        kept = pa.array(rows)
        columns = {
            name: self.take(name, kept, self.types[name]) for name in self._rows.column_names
        }
        part = copy.copy(self)
        part._rows = table = pa.table(columns)
        part.scan, part.version = MemoryScan(table, table), None
        return part

    def column(self, name: str) -> pa.ChunkedArray:
        """Null throughout, if the table lacks it."""
        is_read = name in self._rows.column_names
        return self._rows[name] if is_read else pa.chunked_array([pa.nulls(len(self))])

    def take(self, name: str, rows: pa.Array, type: Type) -> pa.Array:
        column = self.column(name)
        if len(rows) > len(column):
            # The other attributes that the query mentions will be beside this one.
            beside = [it for it in self._rows.column_names if it == name or it not in self.keys]
            check_size(len(rows), self._rows.select(beside).nbytes / max(len(column), 1))
        # Text with short offsets overflows at 2 GB, and views of text cannot be taken from.
        if len(rows) > len(column) or column.type == pa.string_view():
            taken = plain(column).take(rows)
        else:
            taken = plain(column.take(rows))
        return (taken.chunk(0) if taken.num_chunks == 1 else taken.combine_chunks()).cast(type)


def check_size(values: int, bytes_each: float) -> None:
    if values * bytes_each > current_job().memory_limit * spill.MEMORY_SHARE:
        raise LimitError(
            f"The attributes of the paths' {values:,} steps do not fit in memory.",
            hint="Add a PRUNE or a LIMIT, or use `wb.Workspace(memory_limit=...)`.",
        )


class Documents:
    """The rows of several tables, numbered one table after another."""

    def __init__(self, tables: Sequence[Table], noun: str) -> None:
        self.tables = tables
        self._noun = noun

    @functools.cached_property
    def firsts(self) -> np.ndarray:
        return offsets_of(np.array([len(table) for table in self.tables], np.int64))

    def names(self, among: Collection[Table] | None = None) -> list[str]:
        tables = (table for table in self.tables if among is None or table in among)
        return list(dict.fromkeys(name for table in tables for name in table.names))

    def type_of(self, name: str, among: Collection[Table]) -> Type:
        type, first = types.NULL, ""
        for table in self.tables:
            if table not in among or name not in table.types:
                continue
            try:
                type, first = common_type(type, table.types[name]), first or table.name
            except TypeError as clash:
                one, other = clash.args
                message = f"`{name}` is {one} in `{first}` and {other} in `{table.name}`."
                hint = f"An attribute of the {self._noun} has one type. Rename it in one table."
                raise QueryError(message, hint=hint) from None
        return types.normalise(type)

    def take(self, name: str, type: Type, among: Collection[Table], rows: np.ndarray) -> pa.Array:
        """An attribute of these rows, where -1 is no row."""
        if type == types.NULL:
            return pa.nulls(len(rows))
        if len(self.tables) == 1:
            missing = rows < 0 if rows.min(initial=0) < 0 else None
            return self.tables[0].take(name, pa.array(rows, mask=missing), type)
        parts, places = [pa.nulls(1, type)], np.zeros(len(rows), np.int64)
        for table, first, last in zip(self.tables, self.firsts, self.firsts[1:], strict=False):
            if table in among and name in table.types:
                own = np.flatnonzero((rows >= first) & (rows < last))
                places[own] = sum(map(len, parts)) + np.arange(len(own))
                parts.append(table.take(name, pa.array(rows[own] - first), type))
        return pa.concat_arrays(parts).take(places)
