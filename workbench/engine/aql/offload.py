"""Hands steps over one table in memory to the kernels."""

import dataclasses
import time
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from workbench.engine.aggregates.best_rows import best_rows
from workbench.engine.aggregates.domains import Evaluator
from workbench.engine.aggregates.grouping import Grouping, Request
from workbench.engine.aggregates.inputs import Inputs
from workbench.engine.aggregates.passes import WrongGuess
from workbench.engine.aql import plan
from workbench.engine.aql.candidates import TopRows
from workbench.engine.columns.memo import ColumnMemo
from workbench.engine.errors import QueryError
from workbench.engine.expressions import logic, tree
from workbench.engine.expressions.program import Unsupported
from workbench.engine.expressions.tree import Expr, Variable
from workbench.engine.tables.database import Database
from workbench.engine.tables.profile import Step
from workbench.engine.tables.source import MemoryScan


class Offload:
    """`rows` is a scan with only filters and computed columns after it.

    With `rehearsal`, only the first row is read, to find out whether the kernels would serve.
    """

    def __init__(
        self, rows: plan.Plan, database: Database, memo: ColumnMemo, *, rehearsal: bool
    ) -> None:
        step, *self._steps = rows.walk()
        assert isinstance(step, plan.Scan)
        assert isinstance(step.scan, MemoryScan)
        self._step, self._scan = step, step.scan
        if rehearsal:
            first = step.scan.table.slice(0, 1)
            self._scan = MemoryScan(first, first, min(step.scan.row_count, 1))
        self._evaluator = Evaluator(database, memo)
        self._memo = memo
        self._values: dict[Variable, Expr] = {}
        self.stages: list[Step] = []

    def run(self, task: plan.Aggregate | TopRows) -> plan.Scan | None:
        """What takes the place of the aggregate, or of the scan beneath the top rows."""
        work = self._aggregate if isinstance(task, plan.Aggregate) else self._top_rows
        try:
            condition = self._condition()
            try:
                return self._attempt(work, task, condition, exact=False)
            except WrongGuess:
                return self._attempt(work, task, condition, exact=True)
        except Unsupported:
            return None

    def _attempt(
        self, work: Callable[..., plan.Scan], task: object, condition: Expr, *, exact: bool
    ) -> plan.Scan:
        names: dict[Variable, str | None] = {self._step.position: None}
        names.update(self._step.names.items())
        inputs = Inputs(self._scan, names, self._memo, self._evaluator, exact=exact)
        return work(task, inputs, condition)

    def _inline(self, expr: Expr) -> Expr:
        """An expression in terms of the table's own columns."""
        try:
            return tree.substitute(expr, self._values)
        except QueryError:  # it has grown too large
            raise Unsupported from None

    def _condition(self) -> Expr:
        conditions = []
        for step in self._steps:
            if isinstance(step, plan.Filter):
                conditions.append(self._inline(step.condition))
            elif isinstance(step, plan.Extend):
                self._values |= {name: self._inline(value) for name, value in step.values.items()}
        return logic.all_of(conditions)

    def _aggregate(self, aggregate: plan.Aggregate, inputs: Inputs, condition: Expr) -> plan.Scan:
        sets = sorted(aggregate.sets or [tuple(range(len(aggregate.keys)))], key=aggregate.id_of)
        keys = list(map(self._inline, aggregate.keys.values()))
        measures = [
            dataclasses.replace(measure, args=tuple(map(self._inline, measure.args)))
            for measure in aggregate.measures.values()
        ]
        started = time.perf_counter()
        grouping = Grouping(inputs, Request(condition, keys, measures, sets))
        encoded = time.perf_counter()
        results = grouping.run()
        reading = f"encode the keys of {self._step.label}"
        self.stages = [
            Step(reading, "kernels", inputs.rows, inputs.rows, encoded - started, depth=1),
            Step(
                "filter and aggregate",
                "kernels",
                None,
                grouping.rows_kept,
                time.perf_counter() - encoded,
                depth=1,
            ),
        ]

        names = {column: str(at) for at, column in enumerate(aggregate.made())}
        if aggregate.sets is not None:
            for kept, arrays in zip(sets, results, strict=True):
                arrays.append(pa.array(np.full(len(arrays[0]), aggregate.id_of(kept))))
        table = pa.concat_tables(pa.table(arrays, names=list(names.values())) for arrays in results)
        return plan.Scan("the groups", MemoryScan(table, table), names, aggregate.output_order())

    def _top_rows(self, top: TopRows, inputs: Inputs, condition: Expr) -> plan.Scan:
        """The table without the rows that cannot make it. DuckDB then ranks the rest."""
        key, position = top.window.order
        partition = list(map(self._inline, top.window.partition))
        order = self._inline(key.column), position.column
        rows = best_rows(
            inputs, condition, partition, *order, descending=key.descending, count=top.most
        )
        try:
            table = self._scan.table.take(rows)
        except pa.ArrowNotImplementedError:
            raise Unsupported from None
        return dataclasses.replace(self._step, scan=MemoryScan(table, table, len(rows)))
