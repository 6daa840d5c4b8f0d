"""The steps of a plan that have a shape the kernels can take."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from workbench.engine.aql import plan
from workbench.engine.aql.plan import Plan, SortKey
from workbench.engine.expressions import tree
from workbench.engine.expressions.tree import Constant, Expr
from workbench.engine.tables.source import MemoryScan


class TopRows(NamedTuple):
    """A ROW_NUMBER of which a filter keeps at most `most` rows a partition."""

    window: plan.Window
    most: int


class Candidate(NamedTuple):
    """`rows` feed the task from `scan`. The kernels' result takes the place of `replaced`."""

    task: plan.Aggregate | TopRows
    rows: Plan
    scan: MemoryScan
    replaced: Plan


def candidates(rows: Plan, computed: Mapping[Plan, plan.Scan]) -> Iterator[Candidate]:
    """`computed` has the rows of the scans that have none of their own."""
    for step in dict.fromkeys(rows.walk()):
        if isinstance(step, plan.Aggregate) and _is_plain(step):
            scan, source = _scan_beneath(step.input), step.input
            if scan is not None and scan in computed:
                scan = computed[scan]
                source = plan.stacked(
                    scan, [it for it in source.walk() if isinstance(it, plan.Step)]
                )
            if scan and isinstance(scan.scan, MemoryScan):
                yield Candidate(step, source, scan.scan, step)
        elif isinstance(step, plan.Filter) and (top := _top_rows(step)):
            scan = _scan_beneath(top.window.input)
            by_one_key = scan is not None and top.window.order[1:] == (SortKey(scan.position),)
            if scan and by_one_key and isinstance(scan.scan, MemoryScan):
                yield Candidate(top, top.window.input, scan.scan, scan)


def _is_plain(aggregate: plan.Aggregate) -> bool:
    sets = aggregate.sets or ()
    has_columns = bool(aggregate.keys or aggregate.measures)
    return has_columns and len(set(sets)) == len(sets) and not aggregate.outer_variables()


def _scan_beneath(rows: Plan) -> plan.Scan | None:
    while isinstance(rows, (plan.Filter, plan.Extend)):
        rows = rows.input
    return rows if isinstance(rows, plan.Scan) else None


def _top_rows(step: plan.Filter) -> TopRows | None:
    window = step.input
    if not (isinstance(window, plan.Window) and window.measure.function == "row_number"):
        return None
    if window.outer_variables() or any(isinstance(part, plan.Project) for part in window.walk()):
        return None  # a subquery's scan may feed other steps too, which need all its rows
    conditions = step.condition.args if tree.op_of(step.condition) == "and" else [step.condition]
    limits = (_upper_limit(condition, window.column) for condition in conditions)
    count = min((limit for limit in limits if limit is not None), default=0)
    return TopRows(window, count) if count > 0 else None


def _upper_limit(condition: Expr, column: Expr) -> int | None:
    match condition:
        case tree.Apply(
            op="is_true",
            args=(
                tree.Apply(
                    op="less" | "less_equal" | "equal", args=(left, Constant(value=int(limit)))
                ),
            ),
        ) if left == column:
            return limit
    return None
