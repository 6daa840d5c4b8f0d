"""Columns that are fetched when first asked for, and expressions over them on DuckDB."""

import functools
from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.aql.failures import EvaluationError, in_users_words
from workbench.engine.errors import StreamError
from workbench.engine.expressions import literals, sql
from workbench.engine.expressions.callbacks import CallingDatabase
from workbench.engine.expressions.functions.domain import FunctionFailed
from workbench.engine.expressions.tree import Computed, Constant, Expr, Variable
from workbench.engine.jobs import default_memory_limit
from workbench.engine.tables import types
from workbench.engine.tables.storage import from_stored, normalise_array, to_stored

MOST_FAILURES_A_BATCH = 200
_PLAIN_TYPES = (types.NULL, types.BOOL, types.INTEGER, types.FLOAT, types.STRING)


class CannotCompute(StreamError):
    """An expression fails on the values of some event, or of all where a server is down."""

    concerns_all_rows = False


def failures_among(count: int, attempt: Callable[[np.ndarray], object]) -> dict[int, CannotCompute]:
    """The rows on which something fails, found by halving. With too many, the rule is at fault."""
    failures: dict[int, CannotCompute] = {}
    pending = [np.arange(count)]
    while pending:
        places = pending.pop()
        try:
            attempt(places)
        except CannotCompute as error:
            if error.concerns_all_rows:
                return dict.fromkeys(range(count), error)
            if len(failures) == MOST_FAILURES_A_BATCH:
                raise
            if len(places) == 1:
                failures[int(places[0])] = error
            else:
                pending += np.array_split(places, 2)[::-1]
    return failures


class Rows:
    """`fetch` gives a variable's column. `codes` may have some text columns as dictionaries too.

    The rows are numbered from `first`.
    """

    def __init__(
        self,
        count: int,
        fetch: Callable[[Variable], pa.Array],
        first: int = 0,
        codes: Mapping[Variable, tuple[np.ndarray, pa.Array]] | None = None,
    ) -> None:
        self.count = count
        self.first = first
        self.codes = codes or {}
        self._fetch = fetch
        self._fetched: dict[Variable, pa.Array] = {}

    def __getitem__(self, variable: Variable) -> pa.Array:
        if variable not in self._fetched:
            self._fetched[variable] = self._fetch(variable)
        return self._fetched[variable]

    def plain(self, variable: Variable) -> pa.Array:
        """The column in the variable's own type, with NaN as null."""
        array = normalise_array(self[variable], variable.type)
        if types.is_float(array.type) and np.isnan(raw(array, array.type.to_pandas_dtype())).any():
            return pc.if_else(pc.is_nan(array), None, array)
        return array


def raw(array: pa.Array, dtype: type) -> np.ndarray:
    """The values of an array of numbers or times, with anything in the place of a null."""
    size = np.dtype(dtype).itemsize
    return np.frombuffer(array.buffers()[1] or b"", dtype, len(array), array.offset * size)


def blank_rows(count: int) -> Rows:
    return Rows(count, lambda variable: pa.nulls(count, variable.type))


def field_of(column: pa.Array, path: tuple[str, ...]) -> pa.Array:
    """What `path` names inside a column of objects."""
    for name in path:
        if not pa.types.is_struct(column.type) or name not in column.type.names:
            return pa.nulls(len(column))
        column = pc.struct_field(column, [column.type.get_field_index(name)])
    return column


@functools.cache
def _database() -> CallingDatabase:
    # One thread keeps the rows in order, and callers bring their own threads.
    return CallingDatabase(threads=1, memory_limit=default_memory_limit())


def on_duckdb(expr: Expr, rows: Rows) -> pa.Array:
    try:
        with in_users_words():
            return _call(expr, rows) if isinstance(expr, Computed) else _select(expr, rows)
    except (EvaluationError, FunctionFailed) as error:
        failure = CannotCompute(error.message, hint=error.hint)
        failure.concerns_all_rows = getattr(error.__cause__, "concerns_all_rows", False)
        raise failure from None


def _call(call: Computed, rows: Rows) -> pa.Array:
    """Python is called directly, as handing a function to DuckDB takes longer than most do."""

    def values(arg: Expr) -> pa.Array:
        if isinstance(arg, Constant) and arg.type in _PLAIN_TYPES:
            return pa.repeat(pa.scalar(arg.value, arg.type), rows.count)
        is_flat = isinstance(arg, Variable) and not pa.types.is_nested(arg.type)
        return rows.plain(arg) if is_flat else on_duckdb(arg, rows)  # type: ignore[arg-type]

    if not rows.count:
        return pa.nulls(0, call.type)
    return normalise_array(call.compute(*map(values, call.args)), call.type)


def _select(expr: Expr, rows: Rows) -> pa.Array:
    columns = {"place": pa.chunked_array([np.arange(rows.count)])}
    selected = ["place"]
    for variable in expr.variables:
        name = sql.name_of(variable)
        columns[name] = to_stored(pa.chunked_array([rows[variable]]), variable.type)
        selected.append(f"{sql.adapt(name, variable.type)} AS {name}")
    with _database().session() as session:
        source = f"(SELECT {', '.join(selected)} FROM {session.register(pa.table(columns))})"
        order = " ORDER BY place" if sql.reads_a_table(expr) else ""
        stored = session.run(f"SELECT {sql.render(expr, session)} FROM {source}{order}")
    return from_stored(stored[0], expr.type).combine_chunks()


def constant_value(expr: Expr) -> Expr:
    """The value of an expression where all its variables are null."""
    return literals.from_scalar(on_duckdb(expr, blank_rows(1))[0], expr.type)
