"""Functions of the domains above this package, which Python computes on whole Arrow columns.

The workspace names each one's module in `DECLARED`, and the first query to call it imports that.
There it is registered with `define`, like a scalar function, but builds a `Computation`.
"""

import importlib
import threading
from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import Cancelled, LimitError, QueryError, WorkbenchError
from workbench.engine.expressions import syntax, tree
from workbench.engine.expressions.functions.registry import Function, Functions
from workbench.engine.expressions.tree import Expr
from workbench.engine.tables import types

DECLARED: dict[str, str] = {}
_DEFINED: Functions[Computation] = Functions()
define = _DEFINED.define


class FunctionFailed(QueryError):
    """A domain function refused some rows. Its own error is the cause."""


class Computation(NamedTuple):
    """`compute` takes an array for each of `args`, nulls included, and gives one of `type`.

    It gets a batch of rows at a time, on any thread, and equal rows must give equal values.
    With `gathers`, the first argument is one part of a whole, and `compute` gets arrays of parts:
    in a query's final RETURN those of all rows, in any order, and elsewhere just the row's own.
    """

    type: types.Type
    compute: Callable[..., pa.Array]
    args: tuple[Expr, ...]
    gathers: bool = False

    def of_parts(self, parts: Expr) -> Computation:
        return self._replace(args=(parts, *self.args[1:]), gathers=False)

    def as_expr(self, call: syntax.Call) -> Expr:
        """The value for each row."""
        if self.gathers:
            part = self.args[0]
            sql = "CASE WHEN {0} IS NOT NULL THEN [{0}] END"
            return self.of_parts(tree.apply(sql, types.array_of(part.type), part)).as_expr(call)
        return tree.Computed(self.type, self.args, compute=_Batches(self.compute, call))


def load(name: str) -> Function[Computation]:
    importlib.import_module(DECLARED[name])
    return _DEFINED[name]


class _Batches:
    """Runs one call's batches, skips repeated work, and puts errors at the call's place."""

    def __init__(self, compute: Callable[..., pa.Array], call: syntax.Call) -> None:
        self._compute = compute
        self._call = call
        self._latest: dict[int, tuple[tuple[pa.Array, ...], pa.Array]] = {}

    def __call__(self, *columns: pa.Array) -> pa.Array:
        # DuckDB may ask again for each place where the value is used.
        thread = threading.get_ident()
        if thread not in self._latest or self._latest[thread][0] != columns:
            self._latest[thread] = columns, self._values(columns)
        return self._latest[thread][1]

    def _values(self, columns: tuple[pa.Array, ...]) -> pa.Array:
        try:
            if len(columns) == 1 and columns[0].type == types.STRING:
                coded = pc.dictionary_encode(columns[0], null_encoding="encode")
                return self._compute(coded.dictionary).take(coded.indices)
            return self._compute(*columns)
        except Cancelled, LimitError:
            raise
        except WorkbenchError as error:
            message = f"{self._call.function} failed. {error.message}"
            raise FunctionFailed(message, self._call.span, hint=error.hint) from error
