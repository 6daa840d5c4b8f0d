"""Runs a plan: what the kernels can do on them, and the rest on DuckDB."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa

from workbench.engine.aql import estimates, plan, shortcuts
from workbench.engine.aql.failures import in_users_words
from workbench.engine.aql.lowering import Lowering
from workbench.engine.aql.plan import Output, Plan
from workbench.engine.columns.memo import ColumnMemo
from workbench.engine.expressions import literals, tree
from workbench.engine.expressions.conversions import fields_of
from workbench.engine.expressions.tree import Expr
from workbench.engine.jobs import current_job
from workbench.engine.tables import types
from workbench.engine.tables.database import Database
from workbench.engine.tables.profile import Step
from workbench.engine.tables.source import MemoryScan
from workbench.engine.tables.storage import from_stored

if TYPE_CHECKING:
    from workbench.engine.aql.offload import Offload

type Executor = Literal["auto", "kernels", "duckdb"]
type Mode = Literal["run", "profile", "explain"]

# Below this, DuckDB has finished before the kernels have even loaded.
FEWEST_KERNEL_ROWS = 50_000


class Execution:
    """One query's run, with the subqueries that it needs first. `steps` says what was done."""

    def __init__(
        self, database: Database, memo: ColumnMemo, executor: Executor, mode: Mode
    ) -> None:
        self._database = database
        self._memo = memo
        self._executor = executor
        self._mode = mode
        self.steps: list[Step] = []

    def constant(self, output: Output, *, needed_to_plan: bool) -> Expr:
        type = output.value.type
        if self._mode == "explain" and not needed_to_plan:
            self.explain(output)
            return (
                tree.Constant(type)
                if types.is_number(type)
                else tree.apply(f"CAST(NULL AS {types.sql_type(type)})", type)
            )
        table = self._run(output, {"value": output.value})
        return literals.from_scalar(table[0][0], type)

    def table(self, output: Output) -> pa.Table:
        value = output.value
        return self._run(
            output, fields_of(value) if types.is_object(value.type) else {"value": value}
        )

    def explain(self, output: Output) -> None:
        estimates.refuse_huge_joins(output.plan)
        on_kernels = {
            step
            for aggregate in self._candidates(output.plan)
            if self._offload(aggregate).is_possible()
            for step in aggregate.walk()
        }
        for step in output.plan.walk():
            if not isinstance(step, plan.Start):
                self.steps.append(_step(step, "kernels" if step in on_kernels else "duckdb"))
            if isinstance(step, plan.Lookup):
                self.steps += [_step(inner, "duckdb", depth=1) for inner in step.subquery.walk()]

    def _candidates(self, rows: Plan) -> Iterator[plan.Aggregate]:
        if self._executor == "duckdb":
            return
        fewest = FEWEST_KERNEL_ROWS if self._executor == "auto" else 0
        for step in rows.walk():
            if isinstance(step, plan.Aggregate):
                scan = next(step.walk())
                in_memory = isinstance(scan, plan.Scan) and isinstance(scan.scan, MemoryScan)
                if in_memory and (estimates.exact_rows(scan) or 0) >= fewest:
                    yield step

    def _run(self, output: Output, values: dict[str, Expr]) -> pa.Table:
        estimates.refuse_huge_joins(output.plan)
        with in_users_words():
            finished: dict[Plan, plan.Scan] = {}
            for aggregate in self._candidates(output.plan):
                if aggregate not in finished and (result := self._on_kernels(aggregate)):
                    finished[aggregate] = result
            ready = self._shortcut(output, values, finished)
            return self._on_duckdb(output, values, finished) if ready is None else ready

    def _shortcut(
        self, output: Output, values: dict[str, Expr], finished: dict[Plan, plan.Scan]
    ) -> pa.Table | None:
        if output.plan in finished:
            return shortcuts.groups_as_they_are(finished[output.plan], output.order, values)
        if not isinstance(output.plan, plan.Scan) or self._executor == "duckdb":
            return None
        started = time.perf_counter()
        table = shortcuts.copy_of_table(output.plan, output.order, values)
        if table is not None:
            self.steps.append(
                _step(output.plan, "arrow", len(table), time.perf_counter() - started)
            )
        return table

    def _offload(self, aggregate: plan.Aggregate) -> Offload:
        # Imported here, so that small queries never wait for numba.
        from workbench.engine.aql.offload import Offload

        return Offload(aggregate, self._database, self._memo)

    def _on_kernels(self, aggregate: plan.Aggregate) -> plan.Scan | None:
        started = time.perf_counter()
        offload = self._offload(aggregate)
        if (result := offload.run()) is None:
            return None
        seconds = time.perf_counter() - started
        self.steps.append(_step(aggregate, "kernels", rows=result.scan.row_count, seconds=seconds))
        self.steps += offload.stages
        return result

    def _on_duckdb(
        self, output: Output, values: dict[str, Expr], finished: dict[Plan, plan.Scan]
    ) -> pa.Table:
        started = time.perf_counter()
        with self._database.session() as session:
            lowering = Lowering(session, finished)
            statement = lowering.statement(output.plan, output.order, list(values.values()))
            if current_job().on_progress is not None:
                session.track_progress()
            if self._mode == "profile":
                session.start_profiling()
            stored = session.run(statement)
            operators = session.last_profile() if self._mode == "profile" else {}
        columns = [
            from_stored(column, value.type)
            for column, value in zip(stored.columns, values.values(), strict=False)
        ]
        table = pa.table(columns, names=list(values)) if columns else stored.select([])

        if not isinstance(output.plan, plan.Start) or not self.steps:
            done = {step for aggregate in finished for step in aggregate.walk()}
            steps = [step for step in output.plan.walk() if step not in done]
            words = dict.fromkeys(estimates.describe(step).split()[0].rstrip(":") for step in steps)
            words.pop("start", None)
            estimate = estimates.estimated_rows(output.plan)
            seconds = time.perf_counter() - started
            self.steps.append(
                Step(", ".join([*words, "return"]), "duckdb", estimate, len(table), seconds)
            )
            self.steps += _operator_steps(operators.get("operator", []))
        return table


def _step(
    step: Plan, executor: str, rows: int | None = None, seconds: float | None = None, depth: int = 0
) -> Step:
    estimate = estimates.estimated_rows(step)
    return Step(estimates.describe(step), executor, estimate, rows, seconds, depth)


def _operator_steps(operators: list[dict[str, Any]]) -> Iterator[Step]:
    """DuckDB's own operators, inputs first. Their times add up over its threads."""
    for operator in operators:
        yield from _operator_steps(operator.get("children", []))
        if operator["type"] != "RESULT_COLLECTOR":
            estimate = operator["extra_info"].get("Estimated Cardinality")
            description = operator["type"].lower().replace("_", " ")
            rows, seconds = operator["intermediate_rows"], operator["timing"]
            yield Step(description, "duckdb", estimate and int(estimate), rows, seconds, depth=1)
