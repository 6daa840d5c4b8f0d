"""A table as the kernels see it: every expression becomes one over numbers and codes."""

import dataclasses
import math
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from workbench.engine.aggregates import states
from workbench.engine.aggregates.domains import (
    Domain,
    Evaluator,
    buckets,
    calendar_of,
    every_combination,
)
from workbench.engine.aggregates.passes import Evaluation, Pass, Update
from workbench.engine.columns import codes, threads
from workbench.engine.columns.codes import Codes
from workbench.engine.columns.kernels import NULL
from workbench.engine.columns.memo import ColumnMemo
from workbench.engine.expressions import program, tree
from workbench.engine.expressions.arithmetic import calculate
from workbench.engine.expressions.interpreter import BLOCK_ROWS
from workbench.engine.expressions.program import Unsupported
from workbench.engine.expressions.tree import Column, Constant, Expr, Variable
from workbench.engine.tables import types
from workbench.engine.tables.source import MemoryScan
from workbench.engine.tables.storage import to_stored
from workbench.engine.tables.types import INTEGER

SAMPLES, SAMPLE_ROWS = 12, 1024
# A sample's range is widened by this share on each side.
SAMPLE_MARGIN = 1 / 32
ZERO = tree.integer(0)


class Inputs:
    """`names` says which of the scan's columns each variable is; None is the row's position.

    Unless `exact`, ranges are guessed from a sample, and a pass may then raise WrongGuess.
    """

    def __init__(
        self,
        scan: MemoryScan,
        names: Mapping[Variable, str | None],
        memo: ColumnMemo,
        evaluator: Evaluator,
        *,
        exact: bool,
    ) -> None:
        self.rows = scan.row_count
        self.columns: dict[Variable, pa.ChunkedArray | None] = {}
        self._scan = scan
        self._names = names
        self._memo = memo
        self.evaluator = evaluator
        self._exact = exact
        self._texts: dict[Variable, Domain] = {}

    def add(self, *chunks: np.ndarray | pa.Array) -> Column:
        column = Column(INTEGER)
        self.columns[column] = pa.chunked_array(chunks)
        return column

    def numeric(self, expr: Expr) -> Expr:
        """The same number, bool or time, in a form that compiles."""
        if expr.volatile or not program.fits_a_register(expr.type):
            raise Unsupported
        if isinstance(expr, Constant):
            return expr
        if not expr.variables:
            return self.evaluator.constant(expr)
        if isinstance(expr, Variable):
            return self._column(expr)
        if tree.op_of(expr) == "let":
            (parameter, body), value = expr.args[0].args, expr.args[1]
            assert isinstance(parameter, Variable)
            return self.numeric(tree.substitute(body, {parameter: value}))
        if tree.op_of(expr) == "cast" and types.is_decimal(expr.args[0].type):
            divisor = tree.real(10.0 ** expr.args[0].type.scale)
            return calculate("/", self.digits(expr.args[0]), divisor)
        if (domain := self.domain(expr)) is not None:
            return domain.look_up(self.evaluator.over(domain, expr), expr.type)
        if tree.op_of(expr) not in program.OPERATIONS:
            raise Unsupported
        operands = expr.args[:1] if tree.op_of(expr) == "coarse" else expr.args
        return dataclasses.replace(expr, args=tuple(map(self.numeric, operands)))

    def digits(self, decimal: Expr) -> Column:
        """A column of decimals as integers, without their point."""
        if not isinstance(decimal, Variable):
            raise Unsupported
        column = Column(INTEGER, id=-2 - decimal.id)  # the same each time, so it is read once
        self.columns[column] = to_stored(self._scan.table[self._names[decimal]], decimal.type)
        return column

    def _column(self, column: Variable) -> Variable:
        if column not in self.columns:
            name = self._names[column]
            self.columns[column] = (
                None if name is None else _as_numbers(self._scan.table[name], column.type)
            )
        return column

    def domain(self, expr: Expr) -> Domain | None:
        """The few values over which an expression is best worked out."""
        if not expr.variables or expr.volatile:
            return None
        if len(expr.variables) > 1:
            all_text = all(column.type == types.STRING for column in expr.variables)
            if not all_text or tree.op_of(expr) in ("and", "or", "not"):
                return None
            return every_combination([self._text(column) for column in expr.variables], self.rows)
        (column,) = expr.variables
        if column.type == types.STRING:
            return self._text(column)
        if not program.fits_a_register(column.type) or types.is_float(column.type):
            return None
        calendar = calendar_of(expr, column)
        compiles = expr == column or tree.op_of(expr) in program.OPERATIONS
        if calendar is None and compiles and program.fits_a_register(expr.type):
            return None
        low, high = self.range_of(self._column(column))
        return buckets(column, range(low, high + 1), calendar, self.rows, self.evaluator)

    def _text(self, column: Variable) -> Domain:
        if column not in self._texts:
            name = self._names[column]
            data = self._scan.table[name]
            if pa.types.is_dictionary(data.type):
                self._texts[column] = self._categories(column, name, data)
            else:
                encoded = self._encode(name, data, self.rows // codes.ROWS_A_DISTINCT_TEXT)
                self._texts[column] = Domain(column, self.add(encoded.codes), encoded.values)
        return self._texts[column]

    def _encode(self, topic: object, text: pa.ChunkedArray, most_values: int) -> Codes:
        if text.type not in (pa.string(), pa.large_string(), pa.string_view()):
            raise Unsupported
        encoded = codes.remembered_codes(self._memo, self._scan.owner, topic, text, most_values)
        if encoded is None:
            raise Unsupported
        return encoded

    def _categories(self, column: Variable, name: str | None, data: pa.ChunkedArray) -> Domain:
        """The codes are read live, as they can be edited in place. Only their order is kept."""
        chunks = (data.unify_dictionaries() if data.num_chunks > 1 else data).chunks
        if not chunks:
            raise Unsupported
        categories = pa.chunked_array([chunks[0].dictionary])
        ranks, values = self._encode((name, "categories"), categories, len(categories))
        index: Expr = self.add(*(chunk.indices for chunk in chunks))
        has_nulls = any(chunk.indices.null_count for chunk in chunks)
        if has_nulls and not values.null_count:
            values, ranks = (
                pa.concat_arrays([pa.nulls(1, values.type), values]),
                ranks.astype(np.int64) + 1,
            )
        if has_nulls or not np.array_equal(ranks, np.arange(len(ranks))):
            index = program.lookup(index, np.insert(ranks.astype(np.int64), 0, 0), INTEGER)
        return Domain(column, index, values)

    def may_be_null(self, expr: Expr) -> bool:
        if isinstance(expr, Variable):
            data = self.columns[expr]
            return types.is_float(expr.type) or (data is not None and data.null_count > 0)
        if tree.op_of(expr) in ("add", "subtract", "multiply", "cast", "from_ticks", "abs"):
            return types.is_float(expr.type) or any(map(self.may_be_null, expr.args))
        return not isinstance(expr, Constant) or expr.value is None

    def range_of(self, value: Expr) -> tuple[int, int]:
        """Bounds on an integer expression that is already numeric."""
        updates = [Update(states.LEAST, 1, (value,)), Update(states.GREATEST, 2, (value,))]
        scan = Pass(self.columns, self.rows, tree.TRUE, ZERO, updates)
        is_sample = not self._exact and self.rows > SAMPLES * SAMPLE_ROWS
        stretches = [range(0)] if is_sample else threads.split(self.rows)
        lanes = 4
        found = np.zeros((len(stretches), 16 * lanes, 3), np.int64)
        offsets = np.arange(BLOCK_ROWS) % lanes * found.strides[1]
        if is_sample:
            for start in np.linspace(0, self.rows - SAMPLE_ROWS, SAMPLES, dtype=int).tolist():
                scan.run(0, start, start + SAMPLE_ROWS, found[0], offsets)
        else:
            threads.run_morsels(
                "Measuring the keys",
                stretches,
                lambda part, start, stop: scan.run(part, start, stop, found[part], offsets),
            )
        _, least, greatest = found.view(np.uint64).max(axis=(0, 1))[:, np.newaxis].view(np.int64)
        low, high = (
            int(states.extremes(states.LEAST, least)[0]),
            int(states.extremes(states.GREATEST, greatest)[0]),
        )
        if low == NULL:
            return 0, 0
        margin = math.floor((high - low) * SAMPLE_MARGIN) if is_sample else 0
        return max(low - margin, NULL + 1), min(high + margin, -NULL - 1)

    def encode(self, value: Expr, condition: Expr) -> tuple[Column, np.ndarray]:
        """An integer expression's codes, and its distinct values. Rows that fail get any code."""
        if condition != tree.TRUE:
            value = tree.Apply(INTEGER, (condition, value, ZERO), op="if")
        distinct, ranks = codes.encode_integers(
            self.rows, Evaluation(self.columns, self.rows, value)
        )
        return self.add(ranks), distinct


def _as_numbers(data: pa.ChunkedArray, type: types.Type) -> pa.ChunkedArray:
    stored = to_stored(data, type)
    if not types.is_instant(type):
        return stored
    integers = pa.int32() if type == types.DATE else INTEGER
    return pa.chunked_array([chunk.view(integers) for chunk in stored.chunks], integers)
