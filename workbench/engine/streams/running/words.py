"""Expressions over a batch of rows, compiled once, as a row of words for each row that passes."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from workbench.engine.columns.kernels import NULL, address_of, as_real, kernel, pointer, signed
from workbench.engine.errors import LimitError
from workbench.engine.expressions import logic, tree
from workbench.engine.expressions.interpreter import BLOCK_ROWS, run_block
from workbench.engine.expressions.program import Program, Unsupported, fits_a_register
from workbench.engine.expressions.tree import Column, Constant, Expr, Variable
from workbench.engine.streams.running.columns import CannotCompute, Rows, on_duckdb
from workbench.engine.streams.running.lowering import Lowering, word_type
from workbench.engine.streams.running.taking import takeable
from workbench.engine.streams.running.vocabulary import Vocabulary
from workbench.engine.tables import types
from workbench.engine.tables.storage import normalise_array
from workbench.engine.tables.types import BOOL, FLOAT, INTEGER, Type

ROW_NUMBER = Column(INTEGER, label="row number")
# The interpreter loads floats as they are, so words that may be NULL pass as floats.
READY_WORDS = FLOAT

type Feed = Callable[[Rows], np.ndarray | pa.Array]


def too_large() -> CannotCompute:
    message = "A value is too large for a 64-bit integer."
    return CannotCompute(message, hint="To compute in floating point, multiply by 1.0 first.")


@kernel("int64(int64[:, ::1], int64[::1], int64, int64[:, ::1], int64[::1], int64[:, ::1])")
def _evaluate(
    code: np.ndarray,
    registers: np.ndarray,
    scratch: int,
    columns: np.ndarray,
    results: np.ndarray,
    out: np.ndarray,
) -> int:
    """Returns how many rows of `out` are filled, or a failure."""
    program, places = signed(code.ctypes.data), signed(columns.ctypes.data)
    done, width = 0, len(results)
    for first in range(0, len(out), BLOCK_ROWS):
        size = min(BLOCK_ROWS, len(out) - first)
        values = signed(registers.ctypes.data)
        rows = run_block(program, len(code), values, scratch, places, first, size)
        if rows < 0:
            return rows
        for at in range(width):
            source = pointer(registers[results[at]], np.int64)
            target = pointer(signed(out.ctypes.data) + 8 * (done * width + at), np.int64)
            for row in range(rows):
                target[row * width] = source[row]
        done += rows
    return done


class Feeds(Lowering):
    """Lowers expressions over `Rows`. Each column of the result has a function that makes it."""

    def __init__(self, texts: Vocabulary) -> None:
        super().__init__(texts)
        self.stand_ins: dict[Variable, pa.ChunkedArray | None] = {ROW_NUMBER: None}
        self.feeds: dict[int, Feed] = {}
        self._numbers: dict[Expr, Column] = {}

    def column(self, type: Type, storage: Type, feed: Feed) -> Column:
        """The program is compiled for a stand-in with a null, so that it suits any batch."""
        column, stand_in = Column(type), pa.chunked_array([pa.nulls(1, storage)])
        self.stand_ins[column], self.feeds[id(stand_in)] = stand_in, feed
        return column

    def key(self, value: Expr) -> tuple[Expr, Vocabulary | None]:
        """Text gets numbers of its own here, so that they stay few. They start at 1, for null."""
        if value.type != types.STRING:
            return self.lower(value), None
        texts = Vocabulary()
        numbers = _numbering(texts, value)
        return self.column(INTEGER, pa.int32(), lambda rows: numbers(rows) + 1), texts

    def variable(self, variable: Variable) -> Expr:
        if variable == ROW_NUMBER:
            return variable
        if variable.type == types.STRING:
            return self._numbered(variable)
        feed = functools.partial(_normalised, variable)
        return self.column(word_type(variable.type), _storage(variable.type), feed)

    def operation(self, expr: Expr, operands: tuple[Expr, ...]) -> Expr:
        """A text constant never has the number of null, so comparing with it needs no check."""
        first, *others = expr.args
        with_constants = all(isinstance(other, Constant) for other in others)
        if tree.op_of(expr) in ("equal", "among") and first in self._numbers and with_constants:
            operands = (self._numbers[first], *operands[1:])
        return super().operation(expr, operands)

    def _lower(self, expr: Expr) -> Expr:
        value = expr.args[0] if tree.op_of(expr) == "is_null" else expr
        is_opaque = not (fits_a_register(value.type) or value.type == types.NULL)
        if value is not expr and isinstance(value, Variable) and is_opaque:
            return self.column(BOOL, BOOL, lambda rows: rows[value].is_null())
        return super()._lower(expr)

    def outside(self, expr: Expr) -> Expr:
        (first, *others) = expr.variables
        if first.type == types.STRING and not others:
            feed = _ByText(expr, first, self.texts)
            return self.column(word_type(expr.type), READY_WORDS, feed)
        if expr.type == types.STRING:
            return self._numbered(expr)
        feed_all = functools.partial(on_duckdb, expr)
        return self.column(word_type(expr.type), _storage(expr.type), feed_all)

    def _numbered(self, text: Expr) -> Expr:
        number = self._numbers[text] = self.column(
            INTEGER, pa.int32(), _numbering(self.texts, text)
        )
        is_null = tree.Apply(BOOL, (number, tree.integer(0)), op="same")
        return logic.choose(is_null, Constant(INTEGER), number)


def _normalised(variable: Variable, rows: Rows) -> pa.Array:
    return normalise_array(rows[variable], variable.type)


def _numbering(texts: Vocabulary, text: Expr) -> Callable[[Rows], np.ndarray]:
    if isinstance(text, Variable):
        return lambda rows: texts.number_column(rows, text)
    return lambda rows: texts.number(on_duckdb(text, rows))


def _storage(type: Type) -> Type:
    if type == types.DATE:
        return pa.int32()
    return INTEGER if types.is_timestamp(type) or types.is_duration(type) else type


class _ByText:
    """An expression of one text column, which DuckDB works out once for each distinct text."""

    def __init__(self, expr: Expr, text: Variable, texts: Vocabulary) -> None:
        self._expr, self._text, self._texts = expr, text, texts
        self._words = np.empty(0, np.int64)
        self._known = np.empty(0, bool)

    def __call__(self, rows: Rows) -> np.ndarray:
        numbers = self._texts.number_column(rows, self._text)
        if len(self._known) <= len(self._texts):
            room = (0, len(self._texts) + 1)
            self._words, self._known = np.pad(self._words, room), np.pad(self._known, room)
        known = self._known.take(numbers)
        if not known.all():
            unknown = np.flatnonzero(~known)
            new, first = np.unique(numbers[unknown], return_index=True)
            samples = takeable(rows[self._text]).take(unknown[first])
            results = on_duckdb(self._expr, Rows(len(new), lambda _: samples))
            self._words[new], self._known[new] = _to_words(results, self._texts), True
        return self._words.take(numbers)


def _to_words(array: pa.Array, texts: Vocabulary) -> np.ndarray:
    if array.type == types.STRING:
        numbers = texts.number(array).astype(np.int64)
        return np.where(numbers == 0, NULL, numbers)
    if types.is_float(array.type):
        return array.cast(FLOAT).fill_null(np.nan).to_numpy().view(np.int64)
    return array.view(_storage(array.type)).cast(INTEGER).fill_null(NULL).to_numpy()


@kernel("int64(int64[:], int64[::1], boolean)")
def _copy_words(words: np.ndarray, out: np.ndarray, are_floats: bool) -> int:
    """Returns how many are null."""
    nulls = 0
    for at in range(len(out)):
        out[at] = word = words[at]
        nulls += as_real(word) != as_real(word) if are_floats else word == NULL
    return nulls


def from_words(words: np.ndarray, type: Type) -> pa.Array:
    """An array of a type that fits a register."""
    # Arrow's pool keeps its memory, where a new array would have to fault in each page.
    data, validity, is_float = pa.allocate_buffer(8 * len(words)), None, types.is_float(type)
    out = np.frombuffer(data, np.int64)
    if nulls := _copy_words(words, out, is_float):
        known = ~np.isnan(out.view(np.float64)) if is_float else out != NULL
        validity = pa.py_buffer(np.packbits(known, bitorder="little"))
    wide = FLOAT if is_float else type if _storage(type) == INTEGER else INTEGER
    array = pa.Array.from_buffers(wide, len(words), [validity, data], nulls)
    return array if wide == type else array.cast(_storage(type)).view(type)


class Words:
    """`condition` and `values` are lowered by `feeds`."""

    def __init__(self, feeds: Feeds, condition: Expr, values: Sequence[Expr]) -> None:
        program = Program(feeds.stand_ins)
        try:
            if condition != tree.TRUE:
                program.select(condition)
            self._results = np.array(list(map(program.compile, values)), np.int64)
        except Unsupported:
            hint = "Pass a long list as a bound value, like `IN (@ids)`."
            raise LimitError("The rule's expressions are too long.", hint=hint) from None
        self._feeds = [None if data is None else feeds.feeds[id(data)] for data in program.inputs]
        self._code = np.array(program.instructions, np.int64).reshape(-1, 6)
        self._registers, self._scratch = program.new_registers()
        self._scratch_address = address_of(self._scratch)
        self._places = np.zeros((len(self._feeds), 3), np.int64)
        self._out = np.empty((0, len(values)), np.int64)

    def __call__(self, rows: Rows) -> np.ndarray:
        """The result is overwritten by the next call."""
        if not rows.count:
            return self._out[:0]
        columns = [None if feed is None else feed(rows) for feed in self._feeds]
        for at, column in enumerate(columns):
            self._places[at] = (0, 0, rows.first) if column is None else _place_of(column)
        if len(self._out) < rows.count:
            self._out = np.empty((rows.count, len(self._results)), np.int64)
        program = self._code, self._registers, self._scratch_address, self._places
        passed = _evaluate(*program, self._results, self._out[: rows.count])
        if passed < 0:
            raise too_large()
        return self._out[:passed]


def _place_of(column: np.ndarray | pa.Array) -> tuple[int, int, int]:
    if isinstance(column, np.ndarray):
        return address_of(column), 0, 0
    validity, data = column.buffers()
    return data.address, validity.address if column.null_count else 0, column.offset


def formula(expr: Expr) -> Callable[[Rows], pa.Array]:
    """A function that gives an expression's values, in the quickest way that there is."""
    if isinstance(expr, Variable):
        return lambda rows: rows.plain(expr)
    if tree.is_null_constant(expr):
        return lambda rows: pa.nulls(rows.count, expr.type)
    if isinstance(expr, Constant) and expr.type == types.STRING:
        return lambda rows: pa.repeat(pa.scalar(expr.value, expr.type), rows.count)
    if not fits_a_register(expr.type):
        return functools.partial(on_duckdb, expr)
    feeds = Feeds(Vocabulary())
    words = Words(feeds, tree.TRUE, [feeds.lower(expr)])
    return lambda rows: from_words(words(rows)[:, 0], expr.type)
