"""Expressions that DuckDB works out once for each distinct text, day or small number."""

import contextlib
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns.kernels import NULL
from workbench.engine.columns.memo import ColumnMemo
from workbench.engine.expressions import literals, program, sql, times, tree
from workbench.engine.expressions.arithmetic import calculate
from workbench.engine.expressions.conversions import fields_of, ticks
from workbench.engine.expressions.program import Unsupported
from workbench.engine.expressions.tree import Column, Constant, Expr, Variable
from workbench.engine.tables import types
from workbench.engine.tables.database import Database
from workbench.engine.tables.storage import from_stored, to_stored
from workbench.engine.tables.types import INTEGER, Type

# A domain is worth it only if it is this much smaller than the table.
ROWS_A_VALUE = 16
SMALL_DOMAIN = 1 << 16
FEW_COMBINATIONS = 1 << 10
_HOUR = times.MICROSECONDS["hour"]


@dataclass(frozen=True)
class Domain:
    """`index` gives, for each row, the place in `values` of a stand-in for its `column`.

    With `null_first` the first value is for null, and the others are at `index + 1`.
    `identity` is equal for equal values, where that is known without comparing them.
    Where `column` is an object made of several, `parts` finds each in it.
    """

    column: Variable
    index: Expr
    values: pa.Array
    null_first: bool = False
    identity: Hashable = None
    parts: Mapping[Variable, Expr] = field(default_factory=dict)

    def look_up(self, results: pa.Array, type: Type) -> Expr:
        """The row's entry in an array that has one for each value."""
        if types.is_float(type):
            table = results.cast(types.FLOAT).fill_null(np.nan).to_numpy()
        else:
            integers = results.view(pa.int32()) if type == types.DATE else results
            integers = integers.cast(INTEGER)
            if pc.any(pc.equal(integers, NULL)).as_py():
                raise Unsupported
            table = integers.fill_null(NULL).to_numpy()
        return program.lookup(
            self.index, table if self.null_first else np.insert(table, 0, 0), type
        )


class _Results(NamedTuple):
    values: pa.Array  # held so that no other array takes its identity
    results: pa.Array

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.results.nbytes


class Evaluator:
    """Runs small statements on DuckDB, and remembers their results."""

    def __init__(self, database: Database, memo: ColumnMemo) -> None:
        self._database = database
        self._memo = memo

    def constant(self, expr: Expr) -> Expr:
        nothing = Domain(Column(INTEGER), tree.NULL, pa.array([0]), identity="constant")
        return literals.from_scalar(self.over(nothing, expr)[0], expr.type)

    def over(self, domain: Domain, expr: Expr) -> pa.Array:
        """An expression's result for each of the domain's values."""
        if expr == domain.column:
            return domain.values
        # With one name for the column, the same expression in another query is equal.
        column = Column(domain.column.type, id=-1)
        expr = tree.substitute(tree.substitute(expr, domain.parts), {domain.column: column})
        topic = (expr, domain.identity or id(domain.values))
        return self._memo.about(topic, lambda: self._run(expr, column, domain.values)).results

    def _run(self, expr: Expr, column: Column, values: pa.Array) -> _Results:
        name = Column(column.type)
        expr = tree.substitute(expr, {column: name})
        stored = to_stored(pa.chunked_array([values]), column.type)
        table = pa.table({sql.name_of(name): stored, "place": np.arange(len(values))})
        # A value that no row has, or none that passes the filter, must not fail the query.
        with _unsupported_on_failure(), self._database.session() as session:
            order = " ORDER BY place" if sql.reads_a_table(expr) else ""
            statement = f"SELECT {sql.render(expr, session)} FROM {session.register(table)}{order}"
            results = from_stored(session.run(statement)[0], expr.type)
        return _Results(values, results.combine_chunks())


@contextlib.contextmanager
def _unsupported_on_failure() -> Iterator[None]:
    try:
        yield
    except duckdb.Error, pa.ArrowException, OSError:
        raise Unsupported from None


def every_combination(domains: Sequence[Domain], rows: int) -> Domain | None:
    """The domain of several text columns together, if that is still small."""
    sizes = [len(domain.values) for domain in domains]
    if not 0 < math.prod(sizes) <= max(rows // ROWS_A_VALUE, FEW_COMBINATIONS):
        return None
    index = domains[0].index
    for domain in domains[1:]:
        index = program.combine(index, domain.index, len(domain.values), math.prod(sizes))
    places = np.indices(sizes).reshape(len(sizes), -1)
    columns = [domain.values.take(at) for domain, at in zip(domains, places, strict=True)]
    values = pa.StructArray.from_arrays(columns, [str(at) for at in range(len(columns))])
    whole = Column(values.type)
    parts = zip((domain.column for domain in domains), fields_of(whole).values(), strict=True)
    return Domain(whole, index, values, parts=dict(parts))


class Calendar(NamedTuple):
    """An expression that sees only the wall clocks of `zones`, to `grain` microseconds."""

    grain: int
    zones: frozenset[Expr]


def calendar_of(expr: Expr, column: Variable) -> Calendar | None:
    marks = [
        part for part in expr.walk() if tree.op_of(part) == "coarse" and part.args[0] == column
    ]
    uses = sum(part == column for part in expr.walk())
    if not marks or len(marks) < uses:
        return None
    zones = frozenset(mark.args[1] for mark in marks)
    if not all(isinstance(zone, Constant) for zone in zones):
        return None
    return Calendar(min(literals.to_python(mark.args[2]) for mark in marks), zones)


def buckets(
    column: Variable, span: range, calendar: Calendar | None, rows: int, evaluator: Evaluator
) -> Domain | None:
    """A domain with one value for each stretch of `span` in which an expression cannot change."""
    if calendar is None or column.type == types.DATE:
        return _even_buckets(column, span, 1, rows)
    per_microsecond = 1000 if column.type.unit == "ns" else 1
    shifted = [zone for zone in calendar.zones if times.fixed_offset(zone) != 0]
    for width in (_HOUR, _HOUR // 4) if shifted else (calendar.grain,):
        width = min(width, calendar.grain)
        domain = _even_buckets(column, span, width * per_microsecond, rows)
        if domain is None or all(_keeps_time(domain, zone, width, evaluator) for zone in shifted):
            return domain
    return None


def _even_buckets(column: Variable, span: range, width: int, rows: int) -> Domain | None:
    # Rounded outward, so that a table that has changed a little finds its results again.
    first, last = span.start // width // 8 * 8, -(-span.stop // width // 8) * 8
    count, low = last - first, first * width
    if (
        count > max(rows // ROWS_A_VALUE, SMALL_DOMAIN)
        or max(-low, last * width, count * width) >= 2**62
    ):
        return None
    starts = np.arange(first - 1, last) * width
    if pa.types.is_integer(column.type) or column.type == types.BOOL:
        limits = (0, 1) if column.type == types.BOOL else _limits(column.type)
        starts = starts.clip(*limits)
    values = pa.array(starts, mask=np.arange(count + 1) == 0)
    values = (values.cast(pa.int32()) if column.type == types.DATE else values).cast(column.type)
    index = program.bucket(column, low, count, width)
    return Domain(column, index, values, True, (low, count, width))


def _limits(type: Type) -> tuple[int, int]:
    limits = np.iinfo(type.to_pandas_dtype())
    return limits.min, limits.max


def _keeps_time(domain: Domain, zone: Expr, width: int, evaluator: Evaluator) -> bool:
    """Whether each bucket is a whole `width` on the zone's clock, which never jumps in one."""
    start = times.in_microseconds(domain.column)
    end = calculate("+", start, Constant(types.DURATION, value=width - 1))
    clocks = [ticks(times.to_wall_clock(instant, zone), "us") for instant in (start, end)]
    check = tree.apply(f"{{0}} % {width} = 0 AND {{1}} - {{0}} = {width - 1}", types.BOOL, *clocks)
    return pc.all(evaluator.over(domain, check)).as_py()
