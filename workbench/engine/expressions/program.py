"""Expressions over numbers and codes, compiled for the interpreter."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from workbench.engine.columns.kernels import NULL, address_of
from workbench.engine.expressions import interpreter as run
from workbench.engine.expressions import tree
from workbench.engine.expressions.tree import Constant, Expr, Variable
from workbench.engine.tables import types
from workbench.engine.tables.types import INTEGER, Type

LONGEST_PROGRAM = 2000

_STORAGE = {
    pa.int8(): run.INT8,
    pa.int16(): run.INT16,
    pa.int32(): run.INT32,
    pa.int64(): run.INT64,
    pa.uint8(): run.UINT8,
    pa.uint16(): run.UINT16,
    pa.uint32(): run.UINT32,
    pa.float32(): run.FLOAT32,
    pa.float64(): run.FLOAT64,
    pa.bool_(): run.BITS,
}
# Each operation's instruction for integers and for floats.
_INSTRUCTIONS = {
    "add": (run.ADD, run.ADD_FLOATS),
    "subtract": (run.SUBTRACT, run.SUBTRACT_FLOATS),
    "multiply": (run.MULTIPLY, run.MULTIPLY_FLOATS),
    "divide": (None, run.DIVIDE_FLOATS),
    "remainder": (run.REMAINDER, run.REMAINDER_FLOATS),
    "floor_divide": (run.FLOOR_DIVIDE, None),
    "abs": (run.ABSOLUTE, run.ABSOLUTE_FLOAT),
    "floor": (None, run.FLOOR),
    "ceil": (None, run.CEIL),
    "round": (None, run.ROUND),
    "sqrt": (None, run.SQUARE_ROOT),
    "log": (None, run.LOGARITHM),
    "ordered_bits": (None, run.ORDERED_BITS),
}
# These give false for null, so they are compiled only beneath "is_true".
_COMPARISONS = {
    "less": (run.LESS, run.LESS_FLOATS),
    "less_equal": (run.LESS_EQUAL, run.LESS_EQUAL_FLOATS),
    "equal": (run.EQUAL, run.EQUAL_FLOATS),
}
_UNCHANGED = ("without_nan", "from_ticks", "coarse")
OPERATIONS = {
    *_INSTRUCTIONS,
    *_COMPARISONS,
    *_UNCHANGED,
    *("cast", "is_true", "not_equal", "among", "same", "is_null"),
    *("and", "or", "not", "if", "coalesce"),
}


class Unsupported(Exception):
    """The kernels cannot do this, so DuckDB will."""


def fits_a_register(type: Type) -> bool:
    return type in _STORAGE or types.is_instant(type) or types.is_duration(type)


@dataclass(frozen=True)
class Keyed(Expr):
    """An instruction on keys, with its settings. `table` keeps a LOOKUP's table alive."""

    operation: int = 0
    settings: tuple[int, ...] = ()
    table: np.ndarray | None = field(default=None, compare=False)


def lookup(index: Expr, table: np.ndarray, type: Type) -> Expr:
    """`table[index + 1]`, or `table[0]` for null. The table holds 64-bit values."""
    return Keyed(type, (index,), run.LOOKUP, (address_of(table),), table)


def digit(value: Expr, low: int, count: int, *, nullable: bool) -> Expr:
    """A value's distance from `low`, which is checked. With `nullable`, null is 0 and `low` 1."""
    return Keyed(INTEGER, (value,), run.DIGIT, (low, count, int(nullable)))


def bucket(value: Expr, low: int, count: int, width: int) -> Expr:
    """Which of `count` buckets from `low` a value is in, which is checked. Null stays null."""
    if count * width // (width & -width) >= 2**50:  # past what floats divide exactly
        raise Unsupported
    return Keyed(INTEGER, (value,), run.BUCKET, (low, count, width))


def combine(high: Expr, low: Expr, radix: int, size: int) -> Expr:
    """`high * radix + low`, which is below `size`."""
    return Keyed(INTEGER, (high, low), run.COMBINE if size < 2**32 else run.COMBINE_WIDE, (radix,))


def ordered(value: Expr) -> Expr:
    """A number as an integer that sorts as it does."""
    return tree.Apply(INTEGER, (value,), op="ordered_bits") if types.is_float(value.type) else value


def from_ordered(integers: np.ndarray) -> np.ndarray:
    return np.copysign(np.abs(integers).view(np.float64), integers)


class Program:
    """Instructions in the making. A column that `columns` maps to None is the row's position."""

    def __init__(self, columns: Mapping[Variable, pa.ChunkedArray | None]) -> None:
        self._columns = columns
        self._known: dict[Expr, int] = {}
        self._selection: int | None = None
        self._loaded: dict[tuple[Variable, int], int] = {}
        self.inputs: list[pa.ChunkedArray | None] = []
        self.instructions: list[tuple[int, ...]] = []
        self.constants: dict[int, int] = {}
        self.registers = 0

    def select(self, condition: Expr) -> None:
        """Keep only the rows that pass, for all that is compiled after this."""
        self._selection = self._emit(run.SELECT, self.compile(condition))
        self._known.clear()

    def compile(self, expr: Expr) -> int:
        """The register that will hold the value."""
        if expr not in self._known:
            self._known[expr] = self._compile(expr)
        return self._known[expr]

    def compile_summand(self, expr: Expr) -> int:
        """An integer with null as 0, in which no value is set aside to mean null."""
        if self._is_complete(expr):
            return self._unchecked(expr)
        return self._emit(run.CHOOSE, self._is_null(expr), self._constant(0), self.compile(expr))

    def new_registers(self, spare: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The registers of one thread, and the blocks that they point to, with `spare` more."""
        scratch = np.empty((self.registers + spare, run.BLOCK_ROWS), np.int64)
        for bits, register in self.constants.items():
            scratch[register] = bits
        return address_of(scratch) + 8 * run.BLOCK_ROWS * np.arange(self.registers), scratch

    def _is_complete(self, expr: Expr) -> bool:
        data = self._columns[expr] if isinstance(expr, Variable) else None
        return data is not None and data.null_count == 0

    def _unchecked(self, expr: Expr) -> int:
        """Saves the pass that looks for NULL in a column without nulls."""
        if isinstance(expr, Variable) and self._is_complete(expr):
            return self._load(expr, checked=False)
        return self.compile(expr)

    def _new_register(self) -> int:
        if self.registers >= LONGEST_PROGRAM:
            raise Unsupported
        self.registers += 1
        return self.registers - 1

    def _emit(self, operation: int | None, *operands: int) -> int:
        if operation is None:
            raise Unsupported
        register = self._new_register()
        self.instructions.append((operation, register, *operands, *operands[-1:] * 3)[:6])
        return register

    def _constant(self, bits: int) -> int:
        if bits not in self.constants:
            self.constants[bits] = self._new_register()
        return self.constants[bits]

    def _compile(self, expr: Expr) -> int:
        if not fits_a_register(expr.type):
            raise Unsupported
        match expr:
            case Variable():
                return self._load(expr)
            case Constant():
                return self._constant(_bits_of(expr))
            case Keyed(operation=run.DIGIT, settings=(_, _, 0)):  # NULL would be out of range
                return self._emit(run.DIGIT, self._unchecked(*expr.args), *expr.settings)
            case Keyed():
                return self._emit(expr.operation, *map(self.compile, expr.args), *expr.settings)
            case tree.Apply(op="is_true"):
                return self._test(expr.args[0])
            case tree.Apply():
                return self._operation(expr)
        raise Unsupported

    def _load(self, column: Variable, *, checked: bool = True) -> int:
        data = self._columns[column]
        storage = _storage_of(data)
        if storage == run.INT64 and not checked:
            storage = run.FLOAT64  # the same eight bytes
        if (column, storage) not in self._loaded:
            self._loaded[column, storage] = self._emit(run.LOAD, len(self.inputs), storage)
            self.inputs.append(data)
        register = self._loaded[column, storage]
        return (
            register
            if self._selection is None
            else self._emit(run.GATHER, register, self._selection)
        )

    def _operation(self, expr: tree.Apply) -> int:
        first = expr.args[0]
        on_floats = types.is_float(first.type)
        if expr.op in _UNCHANGED or (expr.op == "cast" and on_floats == types.is_float(expr.type)):
            return self.compile(first)
        if expr.op == "is_null":
            return self._is_null(first)
        if expr.op == "same":
            return self._emit(run.SAME, *(self.compile(ordered(side)) for side in expr.args))
        if expr.op == "cast" and not on_floats:
            integers = self._unchecked(first)
            return self._emit(run.TO_FLOAT, integers, integers, integers, self._is_complete(first))
        registers = list(map(self.compile, expr.args))
        match expr.op:
            case "not":
                return self._emit(run.XOR, *registers, self._constant(1))
            case "and" | "or":
                return self._fold(run.AND if expr.op == "and" else run.OR, registers)
            case "if":
                return self._emit(run.CHOOSE, *registers)
            case "coalesce":
                result = registers[-1]
                for value in reversed(expr.args[:-1]):
                    result = self._emit(
                        run.CHOOSE, self._is_null(value), result, self.compile(value)
                    )
                return result
        return self._emit(_INSTRUCTIONS.get(expr.op, (None, None))[on_floats], *registers)

    def _fold(self, operation: int, registers: list[int]) -> int:
        return functools.reduce(functools.partial(self._emit, operation), registers)

    def _is_null(self, value: Expr) -> int:
        if types.is_float(value.type):
            return self._emit(run.IS_NAN, self.compile(value))
        return self._emit(run.SAME, self.compile(value), self._constant(NULL))

    def _test(self, condition: Expr) -> int:
        op = tree.op_of(condition)
        if op not in (*_COMPARISONS, "not_equal", "among"):
            return self._emit(run.SAME, self.compile(condition), self._constant(1))
        value, *others = condition.args
        on_floats = types.is_float(value.type)
        if op == "not_equal":
            less = _COMPARISONS["less"][on_floats]
            pairs = (value, *others), (*others, value)
            return self._fold(run.OR, [self._compare(less, *pair) for pair in pairs])
        operation = _COMPARISONS["equal" if op == "among" else op][on_floats]
        return self._fold(run.OR, [self._compare(operation, value, other) for other in others])

    def _compare(self, operation: int, left: Expr, right: Expr) -> int:
        never_null = all(
            self._is_complete(side) or (isinstance(side, Constant) and side.value is not None)
            for side in (left, right)
        )
        first, second = map(self._unchecked if never_null else self.compile, (left, right))
        return self._emit(operation, first, second, second, never_null)


def _storage_of(data: pa.ChunkedArray | None) -> int:
    if data is None:
        return run.POSITION
    if types.is_decimal(data.type):
        return run.DECIMAL
    if data.type not in _STORAGE:
        raise Unsupported
    return _STORAGE[data.type]


def _bits_of(constant: Constant) -> int:
    value = constant.value
    if types.is_float(constant.type):
        return int(np.array(np.nan if value is None else value, np.float64).view(np.int64))
    if value is None:
        return NULL
    if not (isinstance(value, int) and abs(value) < 2**63):
        raise Unsupported
    return int(value)
