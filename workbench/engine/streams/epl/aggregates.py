"""The aggregates of rules. Types and arguments are those of AQL's, and nulls are SQL's."""

from collections.abc import Callable
from typing import NamedTuple

from workbench.engine.aggregates import functions as shared
from workbench.engine.errors import QueryError
from workbench.engine.expressions import tree
from workbench.engine.expressions.conversions import convert
from workbench.engine.expressions.functions import arrays
from workbench.engine.expressions.functions.registry import Fixed, Functions, as_is
from workbench.engine.expressions.program import fits_a_register
from workbench.engine.expressions.tree import Expr
from workbench.engine.tables import types
from workbench.engine.tables.types import FLOAT, INTEGER, Type


class Aggregate(NamedTuple):
    """`function` of `value` gives a `type`, which `then` turns into the result."""

    function: str
    value: Expr
    type: Type
    setting: float = 0
    then: Callable[[Expr], Expr] = as_is


FUNCTIONS: Functions[Aggregate] = Functions()


def _from_shared(aggregation: shared.Aggregation) -> Aggregate:
    measure = aggregation.measure
    (value,) = measure.args
    if measure.function != "sum" or value.type != INTEGER:
        value = convert(value, FLOAT)
    return Aggregate(measure.function, value, value.type, measure.percent or 0, aggregation.then)


def _define_shared(name: str) -> None:
    function = shared.AGGREGATES[name]

    @FUNCTIONS.define(name, *function.readers)
    def on_numbers(value: Expr) -> Aggregate:
        return _from_shared(function.build(value))


def _define_chosen(name: str) -> None:
    @FUNCTIONS.define(name, as_is)
    def one_of_the_values(value: Expr) -> Aggregate:
        if name in ("MIN", "MAX") and types.kind_of(value.type) in ("array", "object"):
            raise QueryError(f"{name} cannot order {types.kind_of(value.type)}s.")
        return Aggregate(name.lower(), value, value.type)


for _name in ("SUM", "AVG", "VARIANCE", "STDDEV", "MEDIAN"):
    _define_shared(_name)
for _name in ("MIN", "MAX", "FIRST", "LAST"):
    _define_chosen(_name)


@FUNCTIONS.define("COUNT", as_is)
def count(value: Expr) -> Aggregate:
    return Aggregate("count", value, INTEGER)


@FUNCTIONS.define("DISTINCT_COUNT", as_is)
def distinct_count(value: Expr) -> Aggregate:
    return Aggregate("distinct", value, INTEGER)


@FUNCTIONS.define("PERCENTILE", shared.as_quantity, shared.PERCENT)
def percentile(value: Expr, percent: float | None = 50) -> Aggregate:
    if percent is None or not 0 <= percent <= 100:
        raise QueryError("PERCENTILE needs a percentage from 0 to 100.")
    return _from_shared(shared.percentile(value, percent))


@FUNCTIONS.define("COLLECT", as_is)
def collect(value: Expr) -> Aggregate:
    return Aggregate("collect", value, types.array_of(value.type))


@FUNCTIONS.define("TOPN", as_is, Fixed("a positive whole number", int))
def top(value: Expr, count: int = 10) -> Aggregate:
    if not 1 <= count < 2**31:
        raise QueryError("TOPN needs a positive count.")
    if fits_a_register(value.type) or types.is_number(value.type) or value.type == types.NULL:
        return Aggregate("top", value, types.array_of(value.type), count)

    def largest(values: Expr) -> Expr:
        descending = arrays.reverse(arrays.sort(values))
        return arrays.slice_array(descending, tree.integer(0), tree.integer(count))

    return collect(value)._replace(then=largest)
