"""Running a task on a partition's rows, or on what earlier tasks gave."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence

import pyarrow as pa

from workbench.engine.aql import plan
from workbench.engine.aql.execution import Execution
from workbench.engine.aql.plan import Plan
from workbench.engine.expressions import tree
from workbench.engine.expressions.arithmetic import calculate
from workbench.engine.expressions.tree import Column, Expr
from workbench.engine.jobs import current_job
from workbench.engine.remote import limits, rebinding, routes, wire
from workbench.engine.remote.groups import Groups, Piece
from workbench.engine.remote.plans import Numbered, parts_of, rebuilt
from workbench.engine.remote.task import Task, malformed
from workbench.engine.tables import types
from workbench.engine.tables.source import MemoryScan


def joined(pieces: Sequence[Piece]) -> Piece:
    return [wire.concatenated(tables) for tables in zip(*pieces, strict=True)]


def size_of(piece: Piece) -> int:
    return sum(table.nbytes for table in piece)


class Stage:
    """A task with its plan. It travels without the plan, and is bound again where it arrives."""

    def __init__(self, task: Task, numbered: Numbered | None = None) -> None:
        self.task = task
        self._numbered = numbered

    def __reduce__(self) -> tuple[type[Stage], tuple[Task]]:
        return Stage, (self.task,)

    def bound(self, execution: Execution) -> BoundStage:
        if self._numbered is None:
            self._numbered = rebinding.replay(self.task.binding, execution.memo)
        return BoundStage(self.task, self._numbered, execution)


class BoundStage:
    def __init__(self, task: Task, numbered: Numbered, execution: Execution) -> None:
        self._task = task
        self._numbered = numbered
        self._execution = execution
        self._steps = [numbered.steps[at] for at in task.steps]
        self._last = self._steps[-1]
        self._columns = numbered.named(task.columns)

    @property
    def scan(self) -> plan.Scan:
        if not isinstance(self._steps[0], plan.Scan):
            raise malformed()
        return self._steps[0]

    def on_partition(self, number: int, batches: Iterable[pa.Table]) -> Piece:
        """The batches have the scan's columns."""
        merges = self._task.role == "partial"
        enough = routes.rows_that_suffice(self._last, self.scan) if merges else None
        position, pieces, room = number << limits.ROW_BITS, [], limits.TREE_BYTES
        for batch in batches:
            current_job().report("Reading a partition")
            pieces.append(self._on_rows(self._positioned(batch, position)))
            position += len(batch)
            if enough is not None and sum(len(piece[0]) for piece in pieces) >= enough:
                break
            if merges and len(pieces) > 1 and sum(map(size_of, pieces)) > room:
                pieces = [self.merge(joined(pieces))]
                room = max(room, 4 * size_of(pieces[0]))
        if not pieces:
            empty = pa.Table.from_batches([], self.scan.scan.schema)
            return self._on_rows(self._positioned(empty, position))
        return self.merge(joined(pieces)) if merges and len(pieces) > 1 else joined(pieces)

    def on_piece(self, piece: Piece) -> Piece:
        task = self._task
        match task.role:
            case "merge":
                return self.merge(piece)
            case "finish":
                found = self._groups().finish(piece)
                named = {str(*self._numbered.numbers([each])): found[each] for each in found}
                return [pa.table(named or {"row": [True]})]
            case "tally":
                return self._groups().tally(piece)
            case "sizes":
                return self._groups().sizes(piece)
            case "blocks":
                return self._groups().blocks(piece)
            case "bounds":
                return self._groups().bounds(piece, task.most_entries)
            case "clamp":
                return self._groups().clamp(piece, task.bounds)
        return self._on_rows(self._numbered.scan(piece[0]))

    def merge(self, piece: Piece) -> Piece:
        if isinstance(self._last, plan.Limit):
            return self._first_rows(self._numbered.scan(piece[0]), self._last)
        return self._groups().merge(piece)

    def _groups(self) -> Groups:
        if not isinstance(self._last, plan.Aggregate):
            raise malformed()
        return Groups(self._last, self._execution)

    def _positioned(self, batch: pa.Table, first: int) -> Plan:
        scan, place = self.scan, Column(types.INTEGER)
        rows = plan.Scan(scan.label, MemoryScan(batch, batch), scan.names, position=place)
        return plan.Extend(rows, {scan.position: calculate("+", place, tree.integer(first))})

    def _on_rows(self, rows: Plan) -> Piece:
        role, last = self._task.role, self._last
        path = self._steps if role == "rows" else self._steps[:-1]
        for before, step in itertools.pairwise(path):
            rows = self._continued(step, before, rows)
        if role == "partial" and isinstance(last, plan.Limit):
            return self._first_rows(rows, last)
        if role == "partial":
            return self._groups().start(rows)
        values: dict[str, Expr] = self._columns | (routes.keys_of(last) if role == "keyed" else {})
        return [self._execution.named(rows, values)]

    def _continued(self, step: Plan, before: Plan, rows: Plan) -> Plan:
        """A step, with `rows` in the place of the one before and small tables in their places."""
        number = self._numbered.number

        def filled(part: Plan) -> Plan:
            table = self._task.small.get((number(step), number(part)))
            return rebuilt(part, filled) if table is None else self._numbered.scan(table)

        if before not in step.inputs:
            raise malformed()
        parts = parts_of(step).items()
        return dataclasses.replace(
            step, **{name: rows if part is before else filled(part) for name, part in parts}
        )

    def _first_rows(self, rows: Plan, limit: plan.Limit) -> Piece:
        first = plan.Limit(rows, limit.order, 0, routes.rows_reached(limit))
        return [self._execution.named(first, self._columns)]
