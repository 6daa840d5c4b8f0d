"""`OVER` and the `WINDOW` clause."""

import datetime
import decimal
import math
from typing import TYPE_CHECKING, Any, NamedTuple

from workbench.engine.aggregates.functions import AGGREGATES, Aggregation, Measure
from workbench.engine.aggregates.ranking import BY_POSITION, BY_RANK, WINDOW_FUNCTIONS
from workbench.engine.aql import clauses, plan
from workbench.engine.aql.plan import Order
from workbench.engine.aql.rows import Rows, then_by
from workbench.engine.errors import QueryError, suggest
from workbench.engine.expressions import syntax, times, tree, tuples
from workbench.engine.expressions.binder import pointing_at
from workbench.engine.expressions.conversions import a_kind, convert, ticks, widened
from workbench.engine.expressions.functions.dates import as_instant
from workbench.engine.expressions.times import MICROSECONDS, Period
from workbench.engine.expressions.tree import Column, Expr
from workbench.engine.tables import types

if TYPE_CHECKING:
    from workbench.engine.aql.values import ValueBinder

# A number along the key, or a stretch of the calendar.
type Distance = float | Period

_SIDES = ("preceding", "following")
_MICROSECOND = datetime.timedelta(microseconds=1)


class Frame(NamedTuple):
    """`unit` is ROWS or RANGE. An end is a signed distance from the row, or infinite."""

    unit: str
    start: Distance
    end: Distance

    def sql(self) -> str:
        return f"{self.unit} BETWEEN {_end_sql(self.start)} AND {_end_sql(self.end)}"


def _end_sql(distance: Distance) -> str:
    length = _length(distance)
    if length == 0:
        return "CURRENT ROW"
    if isinstance(distance, Period):
        amount = "INTERVAL '{} months {} days {} microseconds'".format(*map(abs, distance))
    else:
        amount = "UNBOUNDED" if math.isinf(length) else repr(abs(length))
    return f"{amount} {'PRECEDING' if length < 0 else 'FOLLOWING'}"


def _length(distance: Distance) -> float:
    if not isinstance(distance, Period):
        return distance
    months, days, microseconds = distance
    return months * MICROSECONDS["month"] + days * MICROSECONDS["day"] + microseconds


def _backwards(distance: Distance) -> Distance:
    return Period(*(-part for part in distance)) if isinstance(distance, Period) else -distance


def add_window(
    rows: Rows,
    aggregation: Aggregation,
    partition: tuple[Expr, ...],
    order: Order,
    frame: Frame | None,
) -> Expr:
    measure = aggregation.measure
    full_order = then_by(order, rows.order)
    ties: Order = ()
    if measure.function in BY_POSITION:
        order, frame = full_order, None
    elif measure.function in BY_RANK:
        frame = None
    elif frame is not None and frame.unit == "ROWS":
        order = full_order
    elif measure.ordered:
        ties = full_order
    column = Column(measure.type, label=measure.function)
    frame_sql = frame.sql() if frame else ""
    rows.plan = plan.Window(rows.plan, column, measure, partition, order, frame_sql, ties)
    if any(isinstance(variable, tree.Parameter) for variable in rows.plan.used()):
        raise QueryError("OVER cannot use CURRENT, because it works on rows.")
    return aggregation.then(column)


def _is_total_of_partitions(rows: plan.Plan, measure: Measure) -> bool:
    """Whether `OVER ()` had better be a total that runs first, which partitions can share."""
    if not rows.is_partitioned() or rows.outer_variables():
        return False
    if measure.ordered or measure.function in (*BY_POSITION, *BY_RANK):
        return False
    return plan.variables_in(measure.args) <= rows.columns() and all(
        not (step.volatile or isinstance(step, (plan.Aggregate, plan.Limit)))
        for step in rows.walk()
    )


def bind_over(binder: ValueBinder, call: syntax.Call, over: syntax.Over) -> Expr:
    if binder.windows_refused:
        hint = "Name the value with LET first."
        raise QueryError(f"OVER is not allowed in {binder.windows_refused}.", over.span, hint=hint)
    function = WINDOW_FUNCTIONS.get(call.function) or AGGREGATES.get(call.function)
    if function is None:
        message = f"{call.function} is not an aggregate, so it takes no OVER."
        raise QueryError(message, over.span)
    aggregation = function.build(*binder.arguments(function, call.arguments))
    is_bare = not (over.partition or over.order or over.frame)
    if is_bare and _is_total_of_partitions(binder.rows.plan, aggregation.measure):
        return binder.reduce(plan.Output(binder.rows.plan, (), tree.NULL), aggregation)
    partition = tuple(binder.bind(tuples.as_key(key)) for key in over.partition)
    keys = binder.sortings(over.order)
    frame = None
    if over.frame is not None:
        with pointing_at(over.frame.span):
            frame, keys = _bind_frame(binder, over.frame, keys)
    return add_window(binder.rows, aggregation, partition, _order(binder.rows, keys), frame)


def _order(rows: Rows, keys: list[tuple[Expr, bool]]) -> Order:
    columns = rows.columns(key for key, _ in keys)
    return tuple(plan.SortKey(column, key[1]) for column, key in zip(columns, keys, strict=True))


def _bind_frame(
    binder: ValueBinder, node: syntax.Frame, keys: list[tuple[Expr, bool]]
) -> tuple[Frame, list[tuple[Expr, bool]]]:
    ends = (node.start, node.end)
    distances: list[Any] = []
    for end in ends:
        if end.distance is None:
            distances.append(0 if end.side == "CURRENT ROW" else math.inf)
        elif node.unit == "ROWS":
            distances.append(binder.count(end.distance, "A frame of ROWS"))
        else:
            distances.append(binder.constant(end.distance, "The end of a frame"))
    if node.unit == "RANGE" and any(end.distance for end in ends):
        if len(keys) != 1:
            raise QueryError("A RANGE with a distance needs exactly one ORDER BY key.")
        key, distances = _on_one_scale(keys[0][0], distances)
        keys = [(key, keys[0][1])]
    start, end_at = (
        _backwards(distance) if end.side == "PRECEDING" else distance
        for end, distance in zip(ends, distances, strict=True)
    )
    if _length(start) > _length(end_at) or start == math.inf or end_at == -math.inf:
        raise QueryError("This frame ends before it starts.")
    return Frame(node.unit, start, end_at), keys


def _on_one_scale(key: Expr, distances: list[Any]) -> tuple[Expr, list[Any]]:
    """The key and the distances along it, as numbers of the same unit."""
    if any(isinstance(text, str) and times.parse_period(text).months for text in distances):
        return _on_calendar(key, distances)
    per_microsecond: float = 1 / 1000  # a number is epoch milliseconds
    is_time = types.is_instant(key.type) or types.is_duration(key.type)
    if is_time:
        key, per_microsecond = ticks(key, "us"), 1
    elif not (types.is_number(key.type) or key.type == types.NULL):
        raise QueryError(f"A window cannot measure distances along {a_kind(key.type)}.")

    def as_number(distance: Any) -> float:
        if isinstance(distance, str):
            distance = _MICROSECOND * _length(times.parse_period(distance))
        if isinstance(distance, datetime.timedelta):
            distance = distance // _MICROSECOND * per_microsecond
        elif not isinstance(distance, (int, float, decimal.Decimal)):
            raise QueryError("The end of a window must be a number or an ISO duration.")
        elif is_time and distance not in (0, math.inf):
            raise QueryError("A distance in time needs a unit.", hint='Write it like "P7D".')
        if distance < 0:
            raise QueryError("The end of a window cannot be negative.")
        return int(distance) if distance < 2**62 and distance % 1 == 0 else float(distance)

    numbers = list(map(as_number, distances))
    are_whole = all(n == math.inf or isinstance(n, int) for n in numbers)
    type = widened(key.type) if are_whole and types.is_integer(key.type) else types.FLOAT
    return convert(key, type), numbers


def _on_calendar(key: Expr, distances: list[Any]) -> tuple[Expr, list[Any]]:
    """The key as the clocks of its zone show it, for distances with months or years in them."""
    if not (types.is_instant(key.type) or types.is_number(key.type)):
        raise QueryError(f"A window cannot measure months along {a_kind(key.type)}.")
    periods = [
        times.parse_period(given) if isinstance(given, str) else given for given in distances
    ]
    if not all(isinstance(period, Period) or period in (0, math.inf) for period in periods):
        raise QueryError("A distance in time needs a unit.", hint='Write it like "P7D".')
    if any(_length(period) < 0 for period in periods):
        raise QueryError("The end of a window cannot be negative.")
    return times.to_wall_clock(as_instant(key), times.zone_of(key.type)), periods


def bind_window_clause(binder: ValueBinder, clause: clauses.Window) -> None:
    rows = binder.rows
    order: Order = ()
    distances = _read_bounds(binder, clause.bounds)
    with pointing_at(clause.bounds.span):
        if clause.key is not None:
            (given,) = rows.columns([binder.bind(clause.key)])
            rows.sort((plan.SortKey(given),))
            key, distances = _on_one_scale(given, distances)
            order = _order(rows, [(key, False)])
        elif not all(n == math.inf or (type(n) is int and 0 <= n < 2**62) for n in distances):
            raise QueryError('A WINDOW of rows takes whole numbers from 0 up, or "unbounded".')
    frame = Frame("RANGE" if order else "ROWS", _backwards(distances[0]), distances[1])

    def aggregate(call: syntax.Call) -> Expr:
        outer, binder.aggregate = binder.aggregate, None
        try:
            return add_window(rows, binder.aggregation(call), (), order, frame)
        finally:
            binder.aggregate = outer

    for entry in clause.aggregates:
        value = binder.aggregate_entry(entry, aggregate)
        rows.declare(entry.name, rows.computed(value, entry.name.name))


def _read_bounds(binder: ValueBinder, node: syntax.Node) -> list[Any]:
    bounds = binder.constant(node, "The bounds of a WINDOW")
    if not isinstance(bounds, dict):
        raise QueryError("WINDOW needs bounds like `{ preceding: 2, following: 0 }`.", node.span)
    for name in bounds.keys() - _SIDES:
        hint = suggest(name, _SIDES, "bounds")
        raise QueryError(f"WINDOW has no bound named `{name}`.", node.span, hint=hint)
    given = (bounds.get(side) or 0 for side in _SIDES)
    return list(map(_read_bound, given))


def _read_bound(bound: Any) -> Any:
    if isinstance(bound, float) and bound.is_integer():
        return int(bound)
    return math.inf if bound in ("unbounded", "inf") else bound
