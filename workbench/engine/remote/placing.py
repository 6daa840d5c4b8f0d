"""Running the steps of a plan where their rows are, until the rest is small enough for the client.

The rows of each step are either a `Flow` on the partitions or a plan that the client can run.
"""

import dataclasses
import time

import pyarrow as pa

from workbench.engine.aql import plan
from workbench.engine.aql.execution import Execution
from workbench.engine.aql.plan import Output, Plan
from workbench.engine.errors import LimitError
from workbench.engine.expressions.tree import Variable
from workbench.engine.remote import limits, rebinding, reducing, routes
from workbench.engine.remote.flows import Flow, Query, Stages
from workbench.engine.remote.groups import Groups
from workbench.engine.remote.plans import Numbered, parts_of
from workbench.engine.remote.routes import Obstacle
from workbench.engine.remote.sources import PartitionedScan, TooLarge
from workbench.engine.tables.profile import Step

type Placed = Flow | Plan
type Columns = set[Variable]


class Placer:
    """`here` runs steps on the client, and `profile` is told what ran where."""

    def __init__(self, query: Query, output: Output, here: Execution, profile: list[Step]) -> None:
        self._query = query
        self._given = output
        self._here = here
        self._profile = profile

    def finished(self, *, is_asked_for: bool = True) -> Output:
        """The same rows, from a plan without partitions. A larger limit is for those asked for."""
        if not routes.reads_partitions(self._given.plan):
            return self._given
        if not rebinding.can_be_replayed(self._query.text):
            self._profile.append(Step(routes.TRAVERSAL_NOTE, "client"))
            return self._given  # each scan fetches its rows, within the limit
        self._numbered = Numbered(self._given)
        self._stages = Stages(self._query, self._numbered, self._profile)
        output = self._numbered.output
        wanted = plan.variables_in([output.value, *plan.columns_in(output.order)])
        placed = self._place(output.plan, wanted)
        rows = self._local(placed, wanted, None if is_asked_for else routes.WHOLE_TABLE)
        return dataclasses.replace(output, plan=rows)

    def _place(self, step: Plan, wanted: Columns) -> Placed:
        if not routes.reads_partitions(step):
            return step
        if isinstance(step, plan.Scan):
            assert isinstance(step.scan, PartitionedScan)
            return Flow(step.scan, (step,))
        needed = routes.needs(step, wanted)
        if isinstance(step, plan.Join):
            return self._join(step, needed)
        assert isinstance(step, plan.Step)
        rows = self._place(step.input, needed[step.input])
        if isinstance(step, plan.Lookup):
            return self._beside(step, "input", rows, needed)
        if isinstance(rows, Flow):
            route = routes.route_of(step, can_shuffle=rows.scan.source.can_shuffle)
            if route == "along":
                return rows.then(step)
            if route == "together":
                return self._together(rows, step, needed[step.input])
            if isinstance(step, plan.Aggregate) and route == "merge":
                return self._aggregate(rows, step)
            if isinstance(step, plan.Limit) and route == "merge":
                rows = self._first_rows(rows, step, needed[step.input])
            else:
                assert isinstance(route, Obstacle)
                rows = self._local(rows, needed[step.input], route)
        return dataclasses.replace(step, input=rows)

    def _join(self, step: plan.Join, needed: dict[Plan, Columns]) -> Placed:
        left = self._place(step.left, needed[step.left])
        may_lead = not isinstance(left, Flow) and routes.can_lead(step.right)
        if step.right.outer_variables() and not may_lead:
            return self._beside(step, "left", left, needed)
        right = self._place(step.right, needed[step.right])
        if isinstance(right, Flow) and not (isinstance(left, Flow) and _outweighs(left, right)):
            return self._beside(step, "right", right, needed, left)
        return self._beside(step, "left", left, needed, right)

    def _beside(
        self,
        step: Plan,
        side: str,
        main: Placed,
        needed: dict[Plan, Columns],
        other: Placed | None = None,
    ) -> Placed:
        """A step of two parts, where the rows of `side` lead. `other` may be placed already."""
        parts = parts_of(step)
        leading = parts.pop(side)
        ((other_side, rest),) = parts.items()
        wanted: dict[Plan, Columns] = {}
        for part, columns in routes.independent_parts(rest, needed[rest]):
            wanted.setdefault(part, set()).update(columns)
        obstacle = routes.EACH_ROW if rest.outer_variables() else routes.TWO_TABLES
        local = {
            part: self._local(other or self._place(part, columns), columns, obstacle)
            for part, columns in wanted.items()
        }
        if isinstance(main, Flow):
            small = {part: self._table(rows, wanted[part]) for part, rows in local.items()}
            size = sum(table.nbytes for table in small.values())
            if size <= limits.MOST_SENT_BYTES:
                number = self._numbered.number
                return main.then(step, {(number(step), number(p)): small[p] for p in small})
            if leading.outer_variables():
                raise _too_large(main, routes.TWO_TABLES, limits.MOST_SENT_BYTES)
            main = self._local(main, needed[leading], routes.TWO_TABLES)
        return dataclasses.replace(step, **{side: main, other_side: routes.replaced(rest, local)})

    def _table(self, rows: Plan, wanted: Columns) -> pa.Table:
        started = time.perf_counter()
        table = self._here.named(rows, self._numbered.named(self._numbered.numbers(wanted)))
        self._stages.note("make a small table for the partitions", table, started)
        return table

    def _local(self, rows: Placed, wanted: Columns, obstacle: Obstacle | None) -> Plan:
        """Bring rows to the client: because of an obstacle, or as they are the result."""
        if not isinstance(rows, Flow):
            return rows
        most = limits.result_bytes() if obstacle is None else limits.gather_bytes()
        try:
            pieces = self._stages.run(rows, "rows", wanted, most_bytes=most)
        except TooLarge:
            raise _too_large(rows, obstacle, most) from None
        started = time.perf_counter()
        (table,) = pieces.gathered()
        reason = "" if obstacle is None else f" to finish here, as {obstacle.reason}"
        self._stages.note(f"gather the rows{reason}", table, started)
        return self._numbered.scan(table, rows.label)

    def _first_rows(self, rows: Flow, step: plan.Limit, columns: Columns) -> Plan:
        first = rows.steps[0]
        enough = routes.rows_that_suffice(step, first) if isinstance(first, plan.Scan) else None
        pieces = self._stages.run(rows.then(step), "partial", columns, rows=enough)
        if rows.scan.source.can_shuffle:
            merge = self._stages.stage("merge", [step], columns)
            pieces = reducing.in_a_tree(self._stages, pieces, merge, limits.gather_bytes() // 8)
        if pieces.nbytes > limits.result_bytes():
            raise _too_large(rows, None, limits.result_bytes())
        return self._numbered.scan(pieces.gathered()[0], rows.label)

    def _aggregate(self, rows: Flow, step: plan.Aggregate) -> Placed:
        pieces = self._stages.run(rows.then(step), "partial", ())
        finish = self._stages.stage("finish", [step])
        if rows.scan.source.can_shuffle:
            groups = Groups(step, self._here)
            pieces = reducing.merged(self._stages, pieces, step, groups)
            if not reducing.is_small(pieces):
                pieces = reducing.shuffled(self._stages, pieces, groups, finish)
                return Flow(rows.scan, (step,), pieces)
        started = time.perf_counter()
        (table,) = finish.bound(self._here).on_piece(pieces.gathered())
        self._stages.note("finish the groups", table, started)
        return dataclasses.replace(self._numbered.scan(table), sorted_by=step.output_order())

    def _together(self, rows: Flow, step: plan.Step, columns: Columns) -> Flow:
        keys = routes.keys_of(step)
        if rows.together and rows.together <= set(keys.values()):
            return rows.then(step)
        pieces = self._stages.run(rows.then(step), "keyed", columns)
        key_types = [{name: key.type for name, key in keys.items()}]
        pieces = self._stages.timed("shuffle the rows", lambda: pieces.shuffle(key_types))
        return Flow(rows.scan, (step.input, step), pieces, together=frozenset(keys.values()))


def _outweighs(left: Flow, right: Flow) -> bool:
    def size(flow: Flow) -> tuple[bool, float]:
        """Groups are taken to be fewer than a table's rows."""
        return not isinstance(flow.steps[0], plan.Aggregate), flow.scan.source.size()

    return size(left) >= size(right)


def _too_large(rows: Flow, obstacle: Obstacle | None, most: int) -> LimitError:
    size = limits.in_words(most)
    if obstacle is None:
        return LimitError(
            f"The result would bring more than {size} of `{rows.label}` to this process.",
            hint="Filter, aggregate or LIMIT it, or raise `wb.Workspace(memory_limit=...)`.",
        )
    return LimitError(
        f"The query cannot be distributed, because {obstacle.reason}. More than {size} of"
        f" `{rows.label}` would have to come to this process.",
        hint=obstacle.hint,
    )
