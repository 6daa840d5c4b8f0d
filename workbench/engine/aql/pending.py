"""Rows that Python computes while a query runs, once it is known which columns are wanted."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Protocol

import pyarrow as pa

from workbench.engine.aql import plan
from workbench.engine.aql.plan import Plan, SortKey
from workbench.engine.expressions.tree import Column
from workbench.engine.tables.database import Session
from workbench.engine.tables.source import MemoryScan, Scan


class Runner(Protocol):
    """What such a computation may ask of the query's execution."""

    def columns(self, rows: Plan, columns: Sequence[Column]) -> list[pa.ChunkedArray]:
        """Some columns of a plan, with its rows in any order."""

    def settle(self, rows: Plan) -> None:
        """Draw the plan's random numbers now, so that it gives the same rows each time."""

    def once[T](self, key: Hashable, compute: Callable[[Runner], T]) -> T: ...

    def given(self, step: Plan, rows: plan.Scan) -> Runner:
        """Another runner, for which this step has these rows."""


class PendingScan(Scan):
    """`compute` gives the columns asked for, and how many rows there are."""

    row_count = None
    schema = pa.schema([])

    def __init__(
        self, compute: Callable[[Runner, Sequence[Column]], tuple[list[pa.Array], int]]
    ) -> None:
        self.compute = compute

    def select(self, session: Session, columns: Sequence[str], *, numbered: bool) -> str:
        raise TypeError("An execution computes these rows first.")

    def read(self) -> pa.Table:
        raise TypeError("An execution computes these rows first.")


def scan_of_arrays(
    label: str, arrays: Mapping[Column, pa.Array], rows: int, position: Column
) -> plan.Scan:
    names = {column: str(column.id) for column in arrays}
    table = pa.table(list(arrays.values()), names=list(names.values()))
    # Flat columns can be a result as they are. Nested ones may hide a NaN.
    is_flat = not any(pa.types.is_nested(column.type) for column in arrays)
    order = (SortKey(position),) if is_flat else ()
    return plan.Scan(label, MemoryScan(table, table, rows), names, order, position)


def every_step(rows: Plan) -> Iterator[Plan]:
    """The steps of a plan and of its subqueries."""
    for step in rows.walk():
        if isinstance(step, plan.Lookup):
            yield from every_step(step.subquery)
        yield step
