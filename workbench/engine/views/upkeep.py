"""Applies changes to the groups of a view, and finishes its query from them."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from workbench.engine.aql import plan
from workbench.engine.aql.execution import Execution, Executor
from workbench.engine.aql.plan import Output, SortKey
from workbench.engine.expressions import tree
from workbench.engine.expressions.tree import Column, Expr
from workbench.engine.jobs import current_job
from workbench.engine.tables import types
from workbench.engine.tables.result import Result
from workbench.engine.tables.source import MemoryScan
from workbench.engine.views.changes import Changes, Dictionaries
from workbench.engine.views.groups import Groups
from workbench.engine.views.shape import Shape
from workbench.engine.views.words import held_as

BATCH_ROWS = 1 << 19
_SIGN = "\0sign"

type Executions = Callable[[Executor], Execution]


class Upkeep:
    """Without `retracts`, rows only ever come, and less needs to be kept.

    An error in `change` may leave the groups half changed, so they must then be made anew.
    """

    def __init__(self, shape: Shape, executions: Executions, *, retracts: bool) -> None:
        self._shape, self._executions = shape, executions
        self.columns = shape.columns
        aggregate, keys = shape.aggregate, list(shape.aggregate.keys.values())
        self._dictionaries = Dictionaries()
        self._sets = sorted(aggregate.sets or [tuple(range(len(keys)))], key=aggregate.id_of)
        self._groups = [
            Groups(
                [keys[at] for at in kept],
                aggregate.measures.values(),
                self._dictionaries,
                retracts=retracts,
            )
            for kept in self._sets
        ]
        self._needs = list(dict.fromkeys(need for it in self._groups for need in it.needs))
        # The sign travels with its row through the query's filters.
        sign = Column(pa.int8())
        shape.rows.names[sign] = _SIGN
        values = tree.make_object({str(at): it for at, it in enumerate([sign, *self._needs])})
        order = (SortKey(shape.rows.position),) if aggregate.input is shape.rows else ()
        self._inputs = Output(aggregate.input, order, values)

    def change(self, added: pa.Table, removed: pa.Table | None = None) -> None:
        parts = [(added, 1)] if removed is None else [(added, 1), (removed, -1)]
        rows = pa.concat_tables(
            table.select(self.columns).append_column(_SIGN, [np.full(len(table), sign, np.int8)])
            for table, sign in parts
        )
        for start in range(0, len(rows), BATCH_ROWS):
            current_job().report("Updating the view", start / len(rows))
            changes = self._evaluate(rows.slice(start, BATCH_ROWS))
            for groups in self._groups if len(changes.signs) else ():
                groups.change(changes)

    def _evaluate(self, rows: pa.Table) -> Changes:
        step = self._shape.rows
        unread, step.scan = step.scan, MemoryScan(rows, rows)
        try:
            signs, *columns = self._executions("auto").table(self._inputs).columns
        finally:
            step.scan = unread
        arrays = {
            need: column.combine_chunks().cast(held_as(need.type))
            for need, column in zip(self._needs, columns, strict=True)
        }
        return Changes(signs.to_numpy().copy(), arrays, self._dictionaries)

    def result(self) -> Result:
        aggregate, output = self._shape.aggregate, self._shape.output
        names = {column: str(at) for at, column in enumerate(aggregate.made())}
        table = pa.concat_tables(
            pa.table(self._read(kept, groups), names=list(names.values()))
            for kept, groups in zip(self._sets, self._groups, strict=True)
        )
        for at, column in enumerate(names):
            if column.type == types.WIDE_INTEGER:
                table = table.set_column(at, str(at), _narrowed(table[at]))
        scan = MemoryScan(table, table, len(table) if names else 1)
        groups = plan.Scan("the groups", scan, names, aggregate.output_order())
        finished = self._executions("duckdb").table(output, {aggregate: groups})
        return Result(finished, bare=not types.is_object(output.value.type))

    def _read(self, kept: tuple[int, ...], groups: Groups) -> list[pa.Array]:
        aggregate = self._shape.aggregate
        count, keys, measures = groups.read(self._sort)
        by_place = dict(zip(kept, keys, strict=True))
        columns = [
            by_place[at] if at in by_place else pa.nulls(count, held_as(key.type))
            for at, key in enumerate(aggregate.keys)
        ]
        ids = [] if aggregate.sets is None else [pa.array(np.full(count, aggregate.id_of(kept)))]
        return [*columns, *measures, *ids]

    def _sort(self, keys: Sequence[Expr], columns: Sequence[pa.Array]) -> np.ndarray:
        names = {Column(key.type): str(at) for at, key in enumerate(keys)}
        table = pa.table(columns, names=list(names.values()))
        rows = plan.Scan("the keys", MemoryScan(table, table), names)
        output = Output(rows, tuple(map(SortKey, names)), rows.position)
        return self._executions("duckdb").table(output)[0].to_numpy()


def _narrowed(sums: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        return sums.cast(types.INTEGER)
    except pa.ArrowInvalid:
        return sums
