"""How each kind of step gets through partitions, and what it needs from the steps before."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from workbench.engine.aql import plan
from workbench.engine.aql.loops import RangeScan
from workbench.engine.aql.pending import every_step
from workbench.engine.aql.plan import Plan, SortKey
from workbench.engine.expressions.tree import Expr, Variable
from workbench.engine.remote.groups import can_merge
from workbench.engine.remote.plans import rebuilt

LARGEST_LIMIT = 2**62
TRAVERSAL_NOTE = "gather the tables, as a query with a traversal needs them in one place"


class Obstacle(NamedTuple):
    """Why rows must come to the client, and what to do if they are too many."""

    reason: str
    hint: str


TWO_TABLES = Obstacle(
    "a join runs on partitions only where one side is small",
    "Filter or aggregate one side in a subquery first.",
)
EACH_ROW = Obstacle(
    "a subquery reads the partitioned table again for each row",
    "COLLECT that table once in a subquery, and join the groups with FOR and FILTER.",
)
WHOLE_TABLE = Obstacle(
    "this work needs the whole table in one place",
    "Filter or aggregate the table with AQL first, and use the result.",
)
_NO_PARTITION = Obstacle(
    "a window without PARTITION BY needs all rows in one place",
    "Add a PARTITION BY, or aggregate or filter before the window.",
)
_ALL_IN_ONE = Obstacle(
    "an array is to hold a value from every row",
    "Return rows rather than one array, or filter first.",
)
_NO_SHUFFLE = Obstacle(
    "shards cannot send each other the rows of a window or of a group's array",
    "Aggregate or filter first.",
)
_RANDOM_KEYS = Obstacle("the rows are grouped by a random number", "Name it with LET first.")
_NO_COUNT = Obstacle("a LIMIT only skips rows", "Give the LIMIT a count.")

# Row by row, by partial results that merge, or after a shuffle has brought each key together.
type Route = Literal["along", "merge", "together"] | Obstacle


def route_of(step: Plan, *, can_shuffle: bool) -> Route:
    if isinstance(step, plan.Limit):
        return _NO_COUNT if step.count is None else "merge"
    if not isinstance(step, (plan.Aggregate, plan.Window)):
        return "along"
    if isinstance(step, plan.Aggregate) and can_merge(step):
        return "merge"
    keys = keys_of(step).values()
    if not any(key.variables or key.volatile for key in keys):
        return _NO_PARTITION if isinstance(step, plan.Window) else _ALL_IN_ONE
    if any(key.volatile for key in keys):
        return _RANDOM_KEYS
    return "together" if can_shuffle else _NO_SHUFFLE


def keys_of(step: Plan) -> dict[str, Expr]:
    """Rows that differ in these never meet in the step."""
    keys: list[Expr] = []
    if isinstance(step, plan.Window):
        keys = list(step.partition)
    elif isinstance(step, plan.Aggregate):
        numbered = enumerate(step.keys.values())
        keys = [key for at, key in numbered if all(at in kept for kept in step.sets or ())]
    return {f"key{at}": key for at, key in enumerate(keys)}


def rows_reached(limit: plan.Limit) -> int:
    return min(limit.skip + (limit.count or 0), LARGEST_LIMIT)


def rows_that_suffice(step: Plan, scan: plan.Scan) -> int | None:
    """For a LIMIT in the table's own order, how many rows make reading further pointless."""
    if isinstance(step, plan.Limit) and step.order[:1] == (SortKey(scan.position),):
        return rows_reached(step)
    return None


def needs(step: Plan, wanted: set[Variable]) -> dict[Plan, set[Variable]]:
    """The columns that each input or subquery must give, for the step to give those wanted."""
    used = step.used()
    if isinstance(step, plan.Extend):
        used = plan.variables_in(value for name, value in step.values.items() if name in wanted)
    elif isinstance(step, plan.Join):
        used = step.right.outer_variables()
    passed = wanted.difference(step.made())
    found = {part: (passed | used) & part.columns() for part in step.inputs}
    return found | ({step.subquery: {step.value}} if isinstance(step, plan.Lookup) else {})


def independent_parts(rows: Plan, wanted: set[Variable]) -> Iterator[tuple[Plan, set[Variable]]]:
    """The largest parts of a plan that are the same for each row, and that a worker cannot make."""
    if rows.outer_variables():
        for part, columns in needs(rows, wanted).items():
            yield from independent_parts(part, columns)
    elif any(step.volatile or _reads_a_table(step) for step in every_step(rows)):
        yield rows, wanted


def _reads_a_table(step: Plan) -> bool:
    return isinstance(step, plan.Scan) and not isinstance(step.scan, RangeScan)


def reads_partitions(rows: Plan) -> bool:
    return any(isinstance(s, plan.Scan) and s.scan.is_partitioned for s in every_step(rows))


def can_lead(right: Plan) -> bool:
    """Whether a right side that uses the left's columns can stay on its partitions."""
    one_by_one = (plan.Scan, plan.Filter, plan.Extend, plan.Unnest)
    return right.is_partitioned() and all(isinstance(step, one_by_one) for step in right.walk())


def replaced(rows: Plan, parts: Mapping[Plan, Plan]) -> Plan:
    return parts[rows] if rows in parts else rebuilt(rows, lambda part: replaced(part, parts))
