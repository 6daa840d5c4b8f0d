"""The functions that work only with OVER."""

from workbench.engine.aggregates.functions import Aggregation, Measure
from workbench.engine.errors import QueryError
from workbench.engine.expressions import tree
from workbench.engine.expressions.conversions import unify
from workbench.engine.expressions.functions.registry import Fixed, Functions, as_integer, as_is
from workbench.engine.expressions.tree import Expr
from workbench.engine.tables.types import INTEGER

WINDOW_FUNCTIONS: Functions[Aggregation] = Functions()
ROW_NUMBER = Measure("row_number", INTEGER)
# These tell tied rows apart, whatever the frame.
BY_POSITION = ("row_number", "ntile", "lag", "lead")
# These give tied rows the same value, whatever the frame.
BY_RANK = ("rank", "dense_rank")

_ONE = tree.integer(1)


def _define_rank(function: str) -> None:
    @WINDOW_FUNCTIONS.define(function.upper())
    def rank() -> Aggregation:
        return Aggregation(Measure(function, INTEGER))


def _define_neighbour(function: str) -> None:
    @WINDOW_FUNCTIONS.define(function.upper(), as_is, as_integer, as_is)
    def neighbour(value: Expr, rows: Expr = _ONE, default: Expr = tree.NULL) -> Aggregation:
        value, default = unify([value, default], f"The value of {function.upper()}")
        return Aggregation(Measure(function, value.type, (value, rows, default)))


def _define_end(function: str) -> None:
    @WINDOW_FUNCTIONS.define(function.upper(), as_is)
    def end(value: Expr) -> Aggregation:
        return Aggregation(Measure(function, value.type, (value,), ordered=True))


for _function in ("row_number", *BY_RANK):
    _define_rank(_function)
for _function in ("lag", "lead"):
    _define_neighbour(_function)
for _function in ("first_value", "last_value"):
    _define_end(_function)


@WINDOW_FUNCTIONS.define("NTILE", Fixed("a whole number", int))
def ntile(buckets: int) -> Aggregation:
    if not 0 < buckets < 2**63:
        raise QueryError("NTILE needs at least one bucket.")
    return Aggregation(Measure("ntile", INTEGER, (tree.integer(buckets),)))
