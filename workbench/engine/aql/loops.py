"""`FOR` over tables, files, ranges, subqueries and arrays."""

import os
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from workbench.engine.aql import clauses, plan
from workbench.engine.aql.catalog import Outline, Reference
from workbench.engine.aql.plan import Output, SortKey
from workbench.engine.aql.rows import Rows, map_leaves
from workbench.engine.aql.usage import mentioned_columns
from workbench.engine.aql.values import ValueBinder
from workbench.engine.errors import QueryError
from workbench.engine.expressions import syntax, tree
from workbench.engine.expressions.conversions import a_kind
from workbench.engine.expressions.functions.registry import as_array
from workbench.engine.expressions.syntax import Node
from workbench.engine.expressions.tree import Column, Constant, Expr
from workbench.engine.tables import types
from workbench.engine.tables.database import Session
from workbench.engine.tables.source import MemoryScan, Scan, Source
from workbench.engine.tables.sources import is_table

LONGEST_LOOP = 10**10


class RangeScan(Scan):
    """Whole numbers with both ends included, never held in memory."""

    def __init__(self, first: int, last: int) -> None:
        self._step = 1 if first <= last else -1
        self._numbers = range(first, last + self._step, self._step)
        self.schema = pa.schema([("value", types.INTEGER)])
        self.row_count = abs(last - first) + 1

    def select(self, session: Session, columns: Sequence[str], *, numbered: bool) -> str:
        first, last = self._numbers[0], self._numbers[-1]
        outputs = ["n"] * len(columns) + [f"abs(n - {first})"] * numbered
        series = f"generate_series({first}, {last}, {self._step})"
        return f"SELECT {', '.join(outputs)} FROM {series} AS series(n)"

    def read(self) -> pa.Table:
        return pa.table({"value": np.arange(self._numbers.start, self._numbers.stop, self._step)})


def bind_for(binder: ValueBinder, clause: clauses.For, scope: Sequence[Node]) -> Expr:
    """Multiply the rows, and give the loop's variable. `scope` is the rest of the query."""
    rows, source = binder.rows, clause.source
    if (reference := table_named_by(binder, source)) is not None:
        return _loop_over_table(binder, reference, mentioned_columns(clause.name.name, scope))
    if (numbers := _constant_range(binder, source)) is not None:
        return _add_scan(rows, "a range", numbers)["value"]
    value = binder.value(source)
    if isinstance(value, Output):
        return _loop_over_subquery(rows, value)
    array = binder.as_expr(value)
    if isinstance(array, tree.Values):
        table = pa.table({"value": array.array})
        return _add_scan(rows, "an array", MemoryScan(table, table))["value"]
    if array.type != types.NULL and not types.is_array(array.type):
        raise QueryError(f"FOR needs an array or a table, not {a_kind(array.type)}.")
    return rows.unnest(as_array(array), clause.name.name)


def table_named_by(binder: ValueBinder, node: Node) -> Reference | None:
    match node:
        case syntax.Name() if node.name not in binder.rows.variables:
            gone = node.name in binder.rows.dropped and not binder.catalog.has_table(node.name)
            return None if gone or node.name == "CURRENT" else Reference("table", node.name)
        case syntax.Literal(value=str()):
            return Reference("file", node.value)
        case syntax.Bind():
            value = binder.catalog.bound(node.name)
            if node.name.startswith("@"):
                is_name = isinstance(value, str)
                return Reference("table", value) if is_name else Reference("bind", node.name)
            has_columns = is_table(value) and len(getattr(value, "shape", "rc")) > 1
            if has_columns or isinstance(value, (str, os.PathLike)):
                return Reference("bind", node.name)
    return None


def scan_of(label: str, source: Source, mentioned: set[str] | None) -> Scan:
    wanted = [name for name in source.names if mentioned is None or name in mentioned]
    if len(set(wanted)) < len(wanted):
        repeated = next(name for name in wanted if wanted.count(name) > 1)
        message = f"`{label}` has two columns named `{repeated}`."
        raise QueryError(message, hint="Rename one of them.")
    return source.scan(wanted)


def _loop_over_table(binder: ValueBinder, reference: Reference, mentioned: set[str] | None) -> Expr:
    source = binder.catalog.source(reference)
    names = tuple(source.names)
    scan = scan_of(reference.shown, source, mentioned)
    columns = _add_scan(binder.rows, reference.shown, scan)
    is_empty = scan.row_count == 0
    binder.catalog.outlines.append(Outline(names, scan.schema, is_empty, scan.is_partitioned))
    if not names and is_empty:
        return tree.NULL  # an empty list of rows does not say which columns it lacks
    return tree.make_object(columns, names)


def _add_scan(rows: Rows, label: str, scan: Scan) -> dict[str, Expr]:
    columns = {Column(field.type, label=field.name): field.name for field in scan.schema}
    step = plan.Scan(label, scan, columns)
    rows.join(step, (SortKey(step.position),))
    return {name: column for column, name in columns.items()}


def _constant_range(binder: ValueBinder, node: Node) -> RangeScan | None:
    if not (isinstance(node, syntax.Binary) and node.operator == ".."):
        return None
    ends = []
    for end in map(binder.bind, (node.left, node.right)):
        if end.variables or not types.is_integer(end.type):
            return None
        end = end if isinstance(end, Constant) else binder.evaluate(end)
        number = end.value if isinstance(end, Constant) else None
        if not isinstance(number, int) or abs(number) >= 2**62:
            return None
        ends.append(number)
    if abs(ends[1] - ends[0]) >= LONGEST_LOOP:
        raise QueryError(f"This range is longer than {LONGEST_LOOP:,}.")
    return RangeScan(*ends)


def _loop_over_subquery(rows: Rows, subquery: Output) -> Expr:
    values: dict[Column, Expr] = {}

    def expose(value: Expr) -> Column:
        column = Column(value.type, label=getattr(value, "label", ""))
        values[column] = value
        return column

    element = map_leaves(subquery.value, expose)
    order = tuple(SortKey(expose(key.column), key.descending) for key in subquery.order)
    rows.join(plan.Project(subquery.plan, values), order)
    return element
