"""How many rows each step may give, and how a plan reads to a person."""

import math
from collections.abc import Iterable

from workbench.engine.aql import plan
from workbench.engine.aql.plan import Plan
from workbench.engine.errors import LimitError
from workbench.engine.expressions import tree
from workbench.engine.expressions.tree import Variable
from workbench.engine.tables.pushdown import DeferredScan

MOST_COMBINATIONS = 10**10
FILTER_KEEPS = 0.25
ELEMENTS_AN_ARRAY = 4


def exact_rows(rows: Plan) -> int | None:
    match rows:
        case plan.Start():
            return 1
        case plan.Scan():
            return rows.scan.row_count
        case plan.Join():
            left, right = exact_rows(rows.left), exact_rows(rows.right)
            return None if left is None or right is None else left * right
        case plan.Extend() | plan.Window() | plan.Lookup():
            return exact_rows(rows.input)
    return None


def refuse_huge_joins(rows: Plan) -> None:
    """A FILTER may turn any number of combinations into a cheap join. Nothing else can."""
    consumers = (plan.Aggregate, plan.Limit, plan.Window)
    for consumed in (rows, *(step.input for step in rows.walk() if isinstance(step, consumers))):
        count = exact_rows(consumed) or 0
        if count > MOST_COMBINATIONS and any(isinstance(s, plan.Join) for s in consumed.walk()):
            raise LimitError(
                f"The nested FOR loops make {count:,} combinations, and the limit is"
                f" {MOST_COMBINATIONS:,}.",
                hint="Join them with a FILTER, like `FILTER a.id == b.id`.",
            )


def estimated_rows(rows: Plan) -> int | None:
    """A guess from the tables' sizes alone. None where a table's size is unknown."""
    if isinstance(rows, (plan.Start, plan.Scan)):
        return exact_rows(rows)
    joins_on_keys = (
        isinstance(rows, plan.Filter)
        and isinstance(rows.input, plan.Join)
        and _matches_keys(rows.condition)
    )
    inputs = rows.inputs[0].inputs if joins_on_keys else rows.inputs
    sizes = [size for step in inputs if (size := estimated_rows(step)) is not None]
    if len(sizes) < len(inputs):
        return None
    if joins_on_keys:
        return max(sizes)
    size = math.prod(sizes)
    match rows:
        case plan.Filter():
            return math.ceil(size * FILTER_KEEPS)
        case plan.Unnest():
            return size * ELEMENTS_AN_ARRAY
        case plan.Limit():
            return min(max(size - rows.skip, 0), size if rows.count is None else rows.count)
        case plan.Aggregate():
            sets = rows.sets or (range(len(rows.keys)),)
            return sum(math.ceil(size ** (1 - 0.7 ** len(kept))) or not kept for kept in sets)
    return size


def _matches_keys(condition: tree.Expr) -> bool:
    return any(tree.op_of(part) == "same" for part in condition.walk())


def describe(rows: Plan) -> str:
    match rows:
        case plan.Scan():
            return f"scan {rows.label}" + _labels(rows.names, ": ") + _pushed_down(rows)
        case plan.Join():
            return "combine"
        case plan.Filter():
            return "filter" + _labels(rows.used(), " on ")
        case plan.Extend():
            return "compute" + _labels(rows.values, " ")
        case plan.Unnest():
            return "loop over an array"
        case plan.Limit():
            return "limit"
        case plan.Window():
            return f"window {rows.measure.function}"
        case plan.Lookup():
            return "subquery for each row"
        case plan.Aggregate():
            sets = f" in {len(rows.sets)} sets" if rows.sets else ""
            return "group" + _labels(rows.keys, " by ") + sets + _labels(rows.measures, ": ")
    return "start"


def _pushed_down(rows: plan.Scan) -> str:
    if not isinstance(rows.scan, DeferredScan) or not rows.scan.request.conditions:
        return ""
    columns = dict.fromkeys(condition.column for condition in rows.scan.request.conditions)
    return f" (the source is given the filter on {', '.join(columns)})"


def _labels(variables: Iterable[Variable], lead: str) -> str:
    in_order = sorted(variables, key=lambda variable: variable.id)
    labels = list(dict.fromkeys(variable.label for variable in in_order if variable.label))
    return lead + ", ".join(labels[:6]) + (", ..." if len(labels) > 6 else "") if labels else ""
