"""Hands an aggregate over one table in memory to the kernels."""

import dataclasses
import time

import numpy as np
import pyarrow as pa

from workbench.engine.aggregates.domains import Evaluator
from workbench.engine.aggregates.grouping import Grouping, Request
from workbench.engine.aggregates.inputs import Inputs
from workbench.engine.aggregates.passes import WrongGuess
from workbench.engine.aql import plan
from workbench.engine.columns.memo import ColumnMemo
from workbench.engine.errors import QueryError
from workbench.engine.expressions import logic, tree
from workbench.engine.expressions.program import Unsupported
from workbench.engine.expressions.tree import Expr, Variable
from workbench.engine.tables.database import Database
from workbench.engine.tables.profile import Step
from workbench.engine.tables.source import MemoryScan


class Offload:
    def __init__(self, aggregate: plan.Aggregate, database: Database, memo: ColumnMemo) -> None:
        self._aggregate = aggregate
        self._database = database
        self._memo = memo
        self.stages: list[Step] = []

    def is_possible(self) -> bool:
        """Tries the first row. Only a run can find that the data does not suit the kernels."""
        try:
            scan, request = self._request()
            assert isinstance(scan.scan, MemoryScan)
            table = scan.scan.table.slice(0, 1)
            self._group(scan, MemoryScan(table, table, min(scan.scan.row_count, 1)), request)
        except Unsupported:
            return False
        return True

    def run(self) -> plan.Scan | None:
        try:
            scan, request = self._request()
            assert isinstance(scan.scan, MemoryScan)
            sets = self._group(scan, scan.scan, request)
        except Unsupported:
            return None
        aggregate = self._aggregate
        names = {column: str(at) for at, column in enumerate(aggregate.made())}
        if aggregate.sets is not None:
            for kept, arrays in zip(request.sets, sets, strict=True):
                arrays.append(pa.array(np.full(len(arrays[0]), self._grouping_id(kept))))
        table = pa.concat_tables(pa.table(arrays, names=list(names.values())) for arrays in sets)
        return plan.Scan("the groups", MemoryScan(table, table), names, aggregate.output_order())

    def _grouping_id(self, kept: tuple[int, ...]) -> int:
        keys = len(self._aggregate.keys)
        return sum(1 << (keys - 1 - at) for at in range(keys) if at not in kept)

    def _request(self) -> tuple[plan.Scan, Request]:
        """The aggregate and the steps before it, in terms of the table's own columns."""
        aggregate = self._aggregate
        scan, *steps = aggregate.input.walk()
        sets = sorted(aggregate.sets or [tuple(range(len(aggregate.keys)))], key=self._grouping_id)
        simple = all(isinstance(step, (plan.Filter, plan.Extend)) for step in steps)
        if not (simple and isinstance(scan, plan.Scan) and (aggregate.keys or aggregate.measures)):
            raise Unsupported
        if aggregate.outer_variables() or len(set(sets)) < len(sets):
            raise Unsupported

        values: dict[Variable, Expr] = {}

        def inline(expr: Expr) -> Expr:
            try:
                return tree.substitute(expr, values)
            except QueryError:  # it has grown too large
                raise Unsupported from None

        conditions = []
        for step in steps:
            if isinstance(step, plan.Filter):
                conditions.append(inline(step.condition))
            elif isinstance(step, plan.Extend):
                values.update({column: inline(value) for column, value in step.values.items()})
        measures = [
            dataclasses.replace(measure, args=tuple(map(inline, measure.args)))
            for measure in aggregate.measures.values()
        ]
        keys = list(map(inline, aggregate.keys.values()))
        return scan, Request(logic.all_of(conditions), keys, measures, sets)

    def _group(self, step: plan.Scan, scan: MemoryScan, request: Request) -> list[list[pa.Array]]:
        names: dict[Variable, str | None] = {step.position: None}
        names.update(step.names.items())
        evaluator = Evaluator(self._database, self._memo)

        def attempt(*, exact: bool) -> list[list[pa.Array]]:
            started = time.perf_counter()
            grouping = Grouping(Inputs(scan, names, self._memo, evaluator, exact=exact), request)
            encoded = time.perf_counter()
            sets = grouping.run()
            self.stages = [
                Step(
                    f"encode the keys of {step.label}",
                    "kernels",
                    scan.row_count,
                    scan.row_count,
                    encoded - started,
                    1,
                ),
                Step(
                    "filter and aggregate",
                    "kernels",
                    None,
                    grouping.rows_kept,
                    time.perf_counter() - encoded,
                    1,
                ),
            ]
            return sets

        try:
            return attempt(exact=False)
        except WrongGuess:
            return attempt(exact=True)
