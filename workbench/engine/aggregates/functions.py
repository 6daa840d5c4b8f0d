"""The aggregate functions, each defined once for groups, windows and arrays."""

import decimal
from collections.abc import Callable
from dataclasses import dataclass

from workbench.engine.errors import QueryError
from workbench.engine.expressions import logic, tree
from workbench.engine.expressions.arithmetic import is_numeric, round_to_ticks
from workbench.engine.expressions.comparisons import sort_key
from workbench.engine.expressions.conversions import (
    convert,
    decimal_type,
    ticks,
    unless_null,
)
from workbench.engine.expressions.functions import arrays
from workbench.engine.expressions.functions.numbers import as_amount
from workbench.engine.expressions.functions.registry import (
    FIXED_TEXT,
    Fixed,
    Functions,
    as_is,
    as_number,
    as_real,
)
from workbench.engine.expressions.tree import Constant, Expr, apply
from workbench.engine.tables import types
from workbench.engine.tables.types import FLOAT, INTEGER, Type

NOT_NAN = "nullif({}, CAST('nan' AS DOUBLE))"


@dataclass(frozen=True)
class Measure:
    """One of DuckDB's aggregates. `finish` is SQL around its result.

    `ordered` says that the order of the rows matters, and `percent` places a quantile.
    """

    function: str
    type: Type
    args: tuple[Expr, ...] = ()
    finish: str = "{}"
    distinct: bool = False
    ordered: bool = False
    percent: float | None = None

    @property
    def settings(self) -> str:
        """SQL for the arguments that follow `args`."""
        if self.percent is None:
            return ""
        # As a decimal, so that 7% of 100 values is the seventh.
        fraction = round(decimal.Decimal(repr(self.percent)) / 100, 17)
        return f", {fraction:f}" if self.function == "quantile_disc" else f", {self.percent / 100}"


@dataclass(frozen=True)
class Aggregation:
    """A measure, and how its value becomes the function's."""

    measure: Measure
    then: Callable[[Expr], Expr] = as_is


AGGREGATES: Functions[Aggregation] = Functions()
COUNT_ROWS = Measure("count", INTEGER)


@AGGREGATES.define("COUNT LENGTH", as_is)
def count(value: Expr | None = None) -> Aggregation:
    if value is None or logic.is_null(value) == tree.FALSE:
        return Aggregation(COUNT_ROWS)
    return Aggregation(Measure("count", INTEGER, (value,)))


@AGGREGATES.define("COUNT_DISTINCT COUNT_UNIQUE", as_is)
def count_distinct(value: Expr) -> Aggregation:
    return Aggregation(Measure("count", INTEGER, (value,), distinct=True))


@AGGREGATES.define("SUM", as_amount)
def total(value: Expr) -> Aggregation:
    if types.is_duration(value.type):
        return _on_ticks(total, value)
    if value.type == FLOAT:
        return Aggregation(Measure("sum", FLOAT, (value,), NOT_NAN.format("coalesce({}, 0)")))
    is_decimal = types.is_decimal(value.type)
    type = decimal_type(38, value.type.scale) if is_decimal else types.WIDE_INTEGER
    return Aggregation(Measure("sum", type, (value,), "coalesce({}, 0)"))


@AGGREGATES.define("PRODUCT", as_real)
def product(value: Expr) -> Aggregation:
    return Aggregation(Measure("product", FLOAT, (value,), NOT_NAN.format("coalesce({}, 1)")))


def as_quantity(value: Expr) -> Expr:
    if types.is_instant(value.type):
        return value if value.type != types.DATE else convert(value, types.NAIVE_TIMESTAMP)
    return as_amount(value)


def _on_ticks(aggregate: Callable[[Expr], Aggregation], time: Expr) -> Aggregation:
    measure = aggregate(ticks(time, time.type.unit)).measure
    return Aggregation(measure, lambda result: round_to_ticks(result, time.type))


@AGGREGATES.define("AVG AVERAGE", as_quantity)
def average(value: Expr) -> Aggregation:
    if not is_numeric(value.type):
        return _on_ticks(average, value)
    return Aggregation(Measure("avg", FLOAT, (value,), NOT_NAN))


def _define_extreme(name: str) -> None:
    @AGGREGATES.define(name.upper(), as_is)
    def extreme(value: Expr) -> Aggregation:
        key = sort_key(value)
        if key == value:
            return Aggregation(Measure(name, value.type, (value,)))
        # Keyed values sort by their first attribute.
        keyed = unless_null(value, tree.make_object({"key": key, "value": value}))
        sql = "struct_extract_at({0}, 2)"
        return Aggregation(Measure(name, keyed.type, (keyed,)), lambda x: apply(sql, value.type, x))


_define_extreme("min")
_define_extreme("max")


def _define_spread(names: str, function: str) -> None:
    is_deviation = function.startswith("stddev")

    @AGGREGATES.define(names, as_amount if is_deviation else as_number)
    def spread(value: Expr) -> Aggregation:
        if types.is_duration(value.type):
            return _on_ticks(spread, value)
        return Aggregation(Measure(function, FLOAT, (convert(value, FLOAT),), NOT_NAN))


_define_spread("VARIANCE VARIANCE_SAMPLE", "var_samp")
_define_spread("VARIANCE_POPULATION", "var_pop")
_define_spread("STDDEV STDDEV_SAMPLE", "stddev_samp")
_define_spread("STDDEV_POPULATION", "stddev_pop")


@AGGREGATES.define("CORR", as_real)
def correlation(x: Expr, y: Expr) -> Aggregation:
    return Aggregation(Measure("corr", FLOAT, (x, y), NOT_NAN))


@AGGREGATES.define("MEDIAN", as_quantity)
def median(value: Expr) -> Aggregation:
    return percentile(value, 50)


def is_by_rank(method: str) -> bool:
    if method not in ("rank", "interpolation"):
        raise QueryError(f'PERCENTILE knows "interpolation" and "rank", not "{method}".')
    return method == "rank"


PERCENT = Fixed("a number", (int, float, decimal.Decimal, type(None)))


@AGGREGATES.define("PERCENTILE", as_quantity, PERCENT, FIXED_TEXT)
def percentile(value: Expr, percent: float | None, method: str = "interpolation") -> Aggregation:
    if not is_numeric(value.type):
        return _on_ticks(lambda count: percentile(count, percent, method), value)
    if percent is None or not 0 <= percent <= 100:
        return Aggregation(COUNT_ROWS, lambda _: Constant(FLOAT))
    if is_by_rank(method):
        return Aggregation(Measure("quantile_disc", value.type, (value,), percent=float(percent)))
    real = convert(value, FLOAT)
    return Aggregation(Measure("quantile_cont", FLOAT, (real,), NOT_NAN, percent=float(percent)))


def _collect(value: Expr, *, distinct: bool) -> Measure:
    type = types.array_of(value.type)
    return Measure("list", type, (value,), "coalesce({}, [])", distinct, ordered=not distinct)


@AGGREGATES.define("PUSH", as_is)
def push(value: Expr) -> Aggregation:
    return Aggregation(_collect(value, distinct=False))


@AGGREGATES.define("UNIQUE SORTED_UNIQUE", as_is)
def unique(value: Expr) -> Aggregation:
    return Aggregation(_collect(value, distinct=True), arrays.sort)


def first(value: Expr) -> Aggregation:
    return Aggregation(Measure("first", value.type, (value,), ordered=True))
