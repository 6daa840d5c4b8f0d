"""The aggregates as plain functions of one array."""

from collections.abc import Callable

from workbench.engine.aggregates.functions import (
    AGGREGATES,
    NOT_NAN,
    Aggregation,
    as_quantity,
    is_by_rank,
    percentile,
)
from workbench.engine.errors import QueryError
from workbench.engine.expressions import tree
from workbench.engine.expressions.arithmetic import calculate, is_numeric
from workbench.engine.expressions.conversions import convert, map_array, unless_null
from workbench.engine.expressions.functions import SCALARS
from workbench.engine.expressions.functions.registry import (
    FIXED_TEXT,
    Fixed,
    Function,
    WrongArgument,
    as_array,
    as_real,
    define,
)
from workbench.engine.expressions.tree import Constant, Expr, apply
from workbench.engine.tables import types
from workbench.engine.tables.types import FLOAT


def over_array(array: Expr, aggregate: Callable[[Expr], Aggregation]) -> Expr:
    """An aggregate of one array's elements. It is null for a null array."""
    element = tree.Parameter(array.type.value_type)
    aggregation = aggregate(element)
    measure = aggregation.measure

    def reduce(shared: Expr) -> Expr:
        (argument,) = measure.args
        values = map_array(shared, lambda item: tree.substitute(argument, {element: item}))
        sql = f"list_aggregate({{0}}, '{measure.function}'{measure.settings})"
        result = apply(sql, measure.type, values)
        finished = apply(measure.finish.format("{0}"), measure.type, result)
        return unless_null(shared, aggregation.then(finished))

    return tree.share(array, reduce)


@define("PERCENTILE", as_array, as_real, FIXED_TEXT)
def percentile_of_array(array: Expr, percent: Expr, method: str = "interpolation") -> Expr:
    """Unlike the aggregate, this takes a percentage that differs from row to row."""
    if not is_numeric(array.type.value_type):
        if isinstance(percent, Constant) and isinstance(percent.value, float):
            fixed = percent.value
            return over_array(array, lambda x: percentile(as_quantity(x), fixed, method))
        raise WrongArgument("an array of numbers")
    ranked = apply("list_sort(list_filter({0}, lambda x: x IS NOT NULL))", array.type, array)

    def pick(values: Expr) -> Expr:
        if is_by_rank(method):
            sql = "{0}[greatest(CAST(ceil({1} * len({0}) / 100) AS BIGINT), 1)]"
            return apply(sql, array.type.value_type, values, percent)
        place = apply("{1} * (len({0}) - 1) / 100", FLOAT, values, percent)

        def neighbour(side: str) -> Expr:
            sql = f"{{0}}[CAST({side}({{1}}) AS BIGINT) + 1]"
            return convert(apply(sql, array.type.value_type, values, place), FLOAT)

        low, high = neighbour("floor"), neighbour("ceil")
        weight = apply("{0} - floor({0})", FLOAT, place)
        return calculate("+", low, calculate("*", calculate("-", high, low), weight))

    result = tree.share(ranked, pick)
    return apply("CASE WHEN {0} BETWEEN 0 AND 100 THEN {1} END", result.type, percent, result)


@define("CORR", as_array)
def correlation_of_arrays(xs: Expr, ys: Expr) -> Expr:
    both = "list_filter(list_zip({0}, {1}), lambda pair: pair[1] + pair[2] IS NOT NULL)"
    pairs = apply(both, types.NULL, map_array(xs, as_real), map_array(ys, as_real))

    def correlate(shared: Expr) -> Expr:
        def centred(side: int) -> Expr:
            values = apply(f"list_transform({{0}}, lambda pair: pair[{side}])", types.NULL, shared)
            sql = "invoke(lambda mean: list_transform({0}, lambda x: x - mean), list_avg({0}))"
            return apply(sql, types.NULL, values)

        squares = "list_dot_product({0}, {0}) * list_dot_product({1}, {1})"
        sql = f"list_dot_product({{0}}, {{1}}) / sqrt({squares})"
        return apply(NOT_NAN.format(sql), FLOAT, centred(1), centred(2))

    return tree.share(pairs, correlate)


def _define_on_array(function: Function[Aggregation]) -> None:
    reader = function.reader(0)
    assert not isinstance(reader, Fixed)

    def as_values(value: Expr) -> Expr:
        if value.type != types.NULL and not types.is_array(value.type):
            raise QueryError(
                f"{function.name} needs an array here, not one value a row.",
                hint=f"Aggregate rows with `COLLECT AGGREGATE x = {function.name}(...)`,"
                f" or keep them with `{function.name}(...) OVER ()`.",
            )
        return as_array(value)

    @define(function.name, as_values)
    def on_array(array: Expr) -> Expr:
        try:
            return over_array(array, lambda element: function.build(reader(element)))
        except WrongArgument:
            kind = types.kind_of(array.type.value_type)
            raise WrongArgument(f"an array of numbers, not of {kind}s") from None


for _function in AGGREGATES.values():
    if _function.name not in SCALARS:
        _define_on_array(_function)
