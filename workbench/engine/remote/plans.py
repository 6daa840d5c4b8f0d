"""Numbers for a plan's steps and columns, which are the same in each process that binds it."""

import dataclasses
import hashlib
from collections.abc import Callable, Iterable

import pyarrow as pa

from workbench.engine.aql import plan
from workbench.engine.aql.pending import every_step
from workbench.engine.aql.plan import Output, Plan
from workbench.engine.aql.rows import Rows
from workbench.engine.expressions import tree
from workbench.engine.expressions.tree import Column, Expr, Variable
from workbench.engine.tables import types
from workbench.engine.tables.source import MemoryScan


class Numbered:
    """`output` computes its value in a last step, so that partitions can do that too."""

    def __init__(self, output: Output) -> None:
        rows = Rows(output.plan)
        value = rows.computed(output.value, "the result")
        self.output = Output(rows.plan, output.order, value)
        self.steps = list(dict.fromkeys(every_step(rows.plan)))
        self.columns = list(dict.fromkeys(column for step in self.steps for column in step.made()))
        self._step_numbers = {step: at for at, step in enumerate(self.steps)}
        self._column_numbers: dict[Variable, int] = {
            column: at for at, column in enumerate(self.columns)
        }

    @property
    def fingerprint(self) -> str:
        kinds = [type(step).__name__ for step in self.steps]
        kinds += [types.sql_type(column.type) for column in self.columns]
        return hashlib.sha256(" ".join(kinds).encode()).hexdigest()

    def number(self, step: Plan) -> int:
        return self._step_numbers[step]

    def numbers(self, columns: Iterable[Variable]) -> tuple[int, ...]:
        return tuple(sorted(self._column_numbers[column] for column in columns))

    def named(self, numbers: Iterable[int]) -> dict[str, Expr]:
        """Columns by their names in the tables that travel, which need one to keep their length."""
        return {str(at): self.columns[at] for at in numbers} or {"row": tree.TRUE}

    def scan(self, table: pa.Table, label: str = "rows") -> plan.Scan:
        names = {self.columns[int(name)]: name for name in table.column_names if name.isdigit()}
        return plan.Scan(label, MemoryScan(table, table), names)


def scan_by_name(table: pa.Table) -> tuple[plan.Scan, dict[str, Column]]:
    """A table as a step, and a new column for each of its own."""
    scan = MemoryScan(table, table)
    columns = {field.name: Column(field.type) for field in scan.schema}
    return plan.Scan("rows", scan, {column: name for name, column in columns.items()}), columns


def parts_of(step: Plan) -> dict[str, Plan]:
    """A step's inputs and its subquery, by the names of their fields."""
    return {name: part for name, part in vars(step).items() if isinstance(part, Plan)}


def rebuilt(step: Plan, change: Callable[[Plan], Plan]) -> Plan:
    changed = {name: change(part) for name, part in parts_of(step).items()}
    return step if changed == parts_of(step) else dataclasses.replace(step, **changed)
