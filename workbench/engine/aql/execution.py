"""Runs a plan: what the kernels can do on them, and the rest on DuckDB."""

import dataclasses
import importlib
import sys
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa

from workbench.engine.aql import estimates, plan, shortcuts
from workbench.engine.aql.candidates import Candidate, TopRows, candidates
from workbench.engine.aql.failures import in_users_words
from workbench.engine.aql.lowering import Lowering
from workbench.engine.aql.pending import PendingScan, Runner, every_step, scan_of_arrays
from workbench.engine.aql.plan import Output, Plan
from workbench.engine.columns.memo import ColumnMemo
from workbench.engine.errors import QueryError
from workbench.engine.expressions import literals, tree
from workbench.engine.expressions.conversions import fields_of
from workbench.engine.expressions.tree import Column, Expr
from workbench.engine.jobs import current_job
from workbench.engine.tables import types
from workbench.engine.tables.database import Database
from workbench.engine.tables.profile import Step
from workbench.engine.tables.pushdown import DeferredScan
from workbench.engine.tables.storage import from_stored

if TYPE_CHECKING:
    from workbench.engine.aql.offload import Offload

type Executor = Literal["auto", "kernels", "duckdb"]
type Mode = Literal["run", "profile", "explain"]

# Importing this module loads the kernels, which takes longer than DuckDB needs for a small table.
OFFLOAD_MODULE = "workbench.engine.aql.offload"
ROWS_WORTH_LOADING = 50_000


class Execution:
    """One query's run, with the subqueries that it needs first. `steps` says what was done."""

    def __init__(
        self, database: Database, memo: ColumnMemo, executor: Executor, mode: Mode
    ) -> None:
        self._database = database
        self.memo = memo
        self._executor = executor
        self._mode = mode
        self.steps: list[Step] = []
        self._settled: dict[Plan, plan.Scan] = {}
        self._computed: dict[Hashable, Any] = {}

    def constant(self, output: Output, *, needed_to_plan: bool) -> Expr:
        type = output.value.type
        if self._mode == "explain" and not needed_to_plan:
            self.explain(output)
            return unknown_value(type)
        table = self._run(output, {"value": output.value})
        return literals.from_scalar(table[0][0], type)

    def table(self, output: Output, known: Mapping[Plan, plan.Scan] | None = None) -> pa.Table:
        """`known` has the rows of steps that need not run."""
        value = output.value
        values = fields_of(value) if types.is_object(value.type) else {"value": value}
        return self._run(output, values, known)

    def named(self, rows: Plan, values: dict[str, Expr], order: plan.Order = ()) -> pa.Table:
        """A column for each of the values."""
        return self._run(Output(rows, order, tree.NULL), values)

    def columns(self, rows: Plan, columns: Sequence[Column]) -> list[pa.ChunkedArray]:
        values: dict[str, Expr] = {str(at): column for at, column in enumerate(columns)}
        return self.named(rows, values).columns

    def settle(self, rows: Plan) -> None:
        for step in rows.walk():
            if step in self._settled or not step.volatile:
                continue
            if step.outer_variables():
                message = "A traversal cannot start from rows that a subquery picks with RAND."
                raise QueryError(message, hint="Draw the random numbers before the subquery.")
            columns = [column for column in step.columns() if isinstance(column, Column)]
            arrays = dict(zip(columns, self.columns(step, columns), strict=True))
            count = len(arrays[columns[0]])
            self._settled[step] = scan_of_arrays("rows", arrays, count, Column(types.INTEGER))

    def once[T](self, key: Hashable, compute: Callable[[Runner], T]) -> T:
        if key not in self._computed:
            self._computed[key] = compute(self)
        return self._computed[key]

    def given(self, step: Plan, rows: plan.Scan) -> Execution:
        other = Execution(self._database, self.memo, "duckdb", "run")
        other._settled = self._settled | {step: rows}
        other._computed = dict(self._computed)
        return other

    def unrecorded(self) -> Execution:
        """Another execution with the same resources, whose steps are its own."""
        return Execution(self._database, self.memo, self._executor, "run")

    def explain(self, output: Output) -> None:
        estimates.refuse_huge_joins(output.plan)
        on_kernels: set[Plan] = set()
        for candidate in self._candidates(output.plan, {}):
            if self._offload(candidate, rehearsal=True).run(candidate.task):
                on_kernels.update(candidate.rows.walk(), [candidate.replaced])
        for step in output.plan.walk():
            if isinstance(step, plan.Scan) and isinstance(step.scan, PendingScan):
                on_kernels.add(step)
            if not isinstance(step, plan.Start):
                self.steps.append(_step(step, "kernels" if step in on_kernels else "duckdb"))
            if isinstance(step, plan.Lookup):
                self.steps += [_step(inner, "duckdb", depth=1) for inner in step.subquery.walk()]

    def _candidates(self, rows: Plan, computed: Mapping[Plan, plan.Scan]) -> Iterator[Candidate]:
        if self._executor == "duckdb":
            return
        is_free = self._executor == "kernels" or OFFLOAD_MODULE in sys.modules
        for candidate in candidates(rows, computed):
            if not self._settled.keys().isdisjoint(candidate.replaced.walk()):
                continue
            # DuckDB needs milliseconds for each grouping set, however small the table.
            has_sets = bool(getattr(candidate.task, "sets", None))
            if is_free or has_sets or candidate.scan.row_count >= ROWS_WORTH_LOADING:
                yield candidate

    def _run(
        self, output: Output, values: dict[str, Expr], known: Mapping[Plan, plan.Scan] | None = None
    ) -> pa.Table:
        self._fetch(output.plan)
        estimates.refuse_huge_joins(output.plan)
        with in_users_words():
            computed = self._pending(output, values)
            finished = {**computed, **self._settled, **(known or {})}
            for candidate in self._candidates(output.plan, computed):
                if result := self._on_kernels(candidate):
                    finished[candidate.replaced] = result
            ready = self._shortcut(output, values, finished)
            return self._on_duckdb(output, values, finished) if ready is None else ready

    def _pending(self, output: Output, values: dict[str, Expr]) -> dict[Plan, plan.Scan]:
        """Compute the scans that wait for this, with only the columns that the query reads."""
        steps = dict.fromkeys(every_step(output.plan))
        scans = [step for step in steps if isinstance(step, plan.Scan)]
        computed: dict[Plan, plan.Scan] = {}
        for step in scans:
            if not isinstance(step.scan, PendingScan) or step in self._settled:
                continue
            started = time.perf_counter()
            used = plan.variables_in([*values.values(), *plan.columns_in(output.order)])
            columns = list(step.names.keys() & used.union(*(other.used() for other in steps)))
            arrays, count = step.scan.compute(self, columns)
            named = dict(zip(columns, arrays, strict=True))
            computed[step] = scan_of_arrays(step.label, named, count, step.position)
            self.steps.append(_step(step, "kernels", count, time.perf_counter() - started))
        return computed

    def _fetch(self, rows: Plan) -> None:
        """Bring deferred rows into memory, where the kernels can take them."""
        for step in rows.walk():
            if isinstance(step, plan.Scan) and isinstance(step.scan, DeferredScan):
                started = time.perf_counter()
                fetched = step.scan.fetched
                seconds = time.perf_counter() - started
                self.steps.append(_step(step, "source", fetched.row_count, seconds))
                step.scan = fetched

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

    def _offload(self, candidate: Candidate, *, rehearsal: bool) -> Offload:
        offload = importlib.import_module(OFFLOAD_MODULE)
        return offload.Offload(candidate.rows, self._database, self.memo, rehearsal=rehearsal)

    def _on_kernels(self, candidate: Candidate) -> plan.Scan | None:
        offload = self._offload(candidate, rehearsal=False)
        started = time.perf_counter()
        if (result := offload.run(candidate.task)) is None:
            return None
        step = _step(
            candidate.replaced, "kernels", result.scan.row_count, time.perf_counter() - started
        )
        if isinstance(candidate.task, TopRows):
            step = dataclasses.replace(step, description="find the top rows of each partition")
        self.steps += [step, *offload.stages]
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


def unknown_value(type: types.Type) -> Expr:
    """What stands for a subquery's value in a plan that is only explained."""
    if types.is_number(type):
        return tree.Constant(type)
    return tree.apply(f"CAST(NULL AS {types.sql_type(type)})", type)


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
