"""The simple parts of FILTER and LIMIT, handed to the sources that can use them.

The plan keeps its own steps, so a source only ever saves work.
"""

from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa

from workbench.engine.aql import plan
from workbench.engine.aql.plan import Order, Plan, SortKey
from workbench.engine.aql.rows import Rows
from workbench.engine.expressions import logic, tree
from workbench.engine.expressions.tree import Column, Constant, Expr, op_of
from workbench.engine.tables import types
from workbench.engine.tables.pushdown import Condition, DeferredScan, Operator

type Names = Mapping[Column, str]

# For the column on the left, and on the right.
_COMPARISONS: dict[str, tuple[Operator, Operator]] = {
    "less": ("<", ">"),
    "less_equal": ("<=", ">="),
    "equal": ("in", "in"),
}
_OPPOSITES: dict[Operator, Operator] = {"in": "not in", "is null": "is not null"}
_NO_VALUES = pa.nulls(0)


def push_filter(rows: Plan, condition: Expr) -> None:
    """Tell the scans under `rows` that only rows which meet the condition matter."""
    for step in _scans_row_by_row(rows):
        if isinstance(step.scan, DeferredScan):
            found = [_simple(part, step.names) for part in logic.conjuncts(condition)]
            if any(found):
                step.scan = step.scan.where(list(filter(None, found)))


def push_limit(rows: Plan, order: Order, count: int) -> None:
    if not isinstance(rows, plan.Scan) or order != (SortKey(rows.position),):
        return
    if isinstance(rows.scan, DeferredScan):
        rows.scan = rows.scan.first(count)


def stopping_early(rows: Rows, count: int) -> Plan:
    """The same first rows, from a traversal that goes no further than they need."""
    if rows.stoppable is None or rows.order != rows.stoppable.order:
        return rows.plan
    step, between = rows.plan, list[plan.Step]()
    while step is not rows.stoppable.rows:
        if not isinstance(step, (plan.Filter, plan.Extend, plan.Lookup)):
            return rows.plan
        between.insert(0, step)
        step = step.input
    return rows.stoppable.limited(between, count) or rows.plan


def _scans_row_by_row(rows: Plan) -> Iterator[plan.Scan]:
    """Not those under a limit, a window or a group, which see other rows too.

    Nor those of a subquery, which other loops may read without this filter.
    """
    if isinstance(rows, plan.Scan):
        yield rows
    elif type(rows) in (plan.Filter, plan.Extend, plan.Unnest, plan.Join):
        for step in rows.inputs:
            yield from _scans_row_by_row(step)


def _simple(condition: Expr, names: Names) -> Condition | None:
    match op_of(condition), condition.args:
        case "is_true", (test,):
            return _comparison(test, names)
        case "is_null", (Column() as column,) if column in names:
            return Condition(names[column], "is null", _NO_VALUES)
        case "not", (operand,):
            inner = _simple(operand, names)
            if inner and inner.operator in _OPPOSITES:
                return inner._replace(operator=_OPPOSITES[inner.operator])
        case "or", operands:
            parts = [_simple(operand, names) for operand in operands]
            tests = {part and (part.column, part.operator) for part in parts}
            if parts[0] and tests == {(parts[0].column, "in")}:
                values = pa.concat_arrays([part.values for part in parts if part])
                return parts[0]._replace(values=values)
    return None


def _comparison(test: Expr, names: Names) -> Condition | None:
    match op_of(test), test.args:
        case "", () if test.type == types.BOOL:
            return _against(test, "in", [tree.TRUE], names)
        case "among", (value, *constants):
            return _against(value, "in", constants, names)
        case "member", (value, tree.Values() as constants):
            return _against(value, "in", constants.array, names)
        case op, (left, right) if op in _COMPARISONS:
            forward, backward = _COMPARISONS[op]
            if isinstance(right, Constant):
                return _against(left, forward, [right], names)
            return _against(right, backward, [left], names)
    return None


def _before_conversion(value: Expr) -> Expr:
    """Look through a conversion that keeps each value: to a wider number, or another zone."""
    if op_of(value) == "cast":
        (inner,) = value.args
        if any(
            test(inner.type) and test(value.type) for test in (types.is_integer, types.is_float)
        ):
            return inner
    if op_of(value) == "from_ticks" and op_of(value.args[0]) == "cast":
        (inner,) = value.args[0].args
        if types.is_timestamp(inner.type) and types.is_timestamp(value.type):
            return inner if inner.type.unit == value.type.unit else value
    return value


def _against(
    value: Expr, operator: Operator, constants: Sequence[Expr] | pa.Array, names: Names
) -> Condition | None:
    """None unless the value is a column, whose own type holds the constants exactly."""
    column = _before_conversion(value)
    if not isinstance(column, Column) or column not in names or pa.types.is_nested(column.type):
        return None
    try:
        if not isinstance(constants, pa.Array):
            known = [each.value if isinstance(each, Constant) else None for each in constants]
            constants = pa.array(known, value.type)
        values = constants.cast(column.type)
    except pa.ArrowException, OverflowError, TypeError:
        return None
    if values.null_count or not values.cast(constants.type).equals(constants):
        return None
    return Condition(names[column], operator, values)
