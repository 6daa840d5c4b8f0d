"""Values as 64-bit words that stay the same from one change to the next, and back."""

import numpy as np
import pyarrow as pa

from workbench.engine.columns.hashing import ADDRESS, Numbering
from workbench.engine.expressions.comparisons import sort_key
from workbench.engine.expressions.program import from_ordered
from workbench.engine.expressions.tree import Expr, apply
from workbench.engine.streams.running.columns import raw
from workbench.engine.tables import types
from workbench.engine.tables.types import Type

DIGITS_IN_A_WORD = 18


def fits_a_word(type: Type) -> bool:
    if types.is_decimal(type):
        return type.precision <= DIGITS_IN_A_WORD
    if type in (pa.uint64(), types.WIDE_INTEGER):
        return False
    return types.kind_of(type) in ("bool", "number", "timestamp", "duration", "time")


def held_as(type: Type) -> Type:
    return pa.decimal128(types.MOST_DECIMAL_DIGITS, 0) if type == types.WIDE_INTEGER else type


def _identity(value: Expr) -> Expr:
    """A word or bytes that compare as the value does."""
    if fits_a_word(value.type) or value.type in (types.STRING, types.BINARY, types.NULL):
        return value
    return apply("create_sort_key({0}, 'asc nulls last')", types.BINARY, sort_key(value))


def to_words(values: pa.Array) -> np.ndarray:
    """Integers that sort as the values do. There must be no null."""
    type = values.type
    if types.is_float(type):
        reals = raw(values.cast(types.FLOAT), np.float64)
        sizes = np.abs(reals).view(np.int64)
        return np.where(reals < 0, -sizes, sizes)
    if types.is_decimal(type):
        values = values.cast(pa.decimal64(type.precision, type.scale)).view(types.INTEGER)
    elif type == types.DATE:
        values = values.view(pa.int32())
    return raw(values.cast(types.INTEGER), np.int64).copy()


def from_words(words: np.ndarray, known: np.ndarray, type: Type) -> pa.Array:
    if types.is_float(type):
        return pa.array(from_ordered(words), mask=~known).cast(type)
    values = pa.array(words, mask=~known)
    if types.is_decimal(type):
        values = values.view(pa.decimal64(type.precision, type.scale))
    elif type == types.DATE:
        values = values.cast(pa.int32())
    return values.cast(type)


class Dictionary:
    """Gives each distinct value a number from 1, and keeps the value.

    It tells values apart by the expression `identity`.
    """

    def __init__(self, value: Expr) -> None:
        self.identity = _identity(value)
        self._numbering = Numbering()
        self._bytes: list[pa.Array] = []  # the numbering points into these
        self._parts = [pa.nulls(1, held_as(value.type))]
        self._has_bytes = not fits_a_word(value.type)

    def __len__(self) -> int:
        return len(self._numbering)

    @property
    def address(self) -> int:
        """Where kernels find the bytes of each value, until more are numbered."""
        return self._numbering.address

    def number(self, values: pa.Array, identities: pa.Array) -> np.ndarray:
        """There must be no null."""
        if not len(values):
            return np.empty(0, np.int32)
        before = len(self)
        if self._has_bytes:
            numbers = self._numbering.number_text(identities.view(types.STRING))
        else:
            numbers = self._numbering.number_integers(to_words(identities))
        if len(self) > before:
            highest = np.maximum.accumulate(np.maximum(numbers, before))
            firsts = np.flatnonzero(np.diff(highest, prepend=before))
            self._keep(values.take(firsts))
            if self._has_bytes:
                self._point_into(identities.take(firsts), before)
        return numbers

    def _point_into(self, copies: pa.Array, before: int) -> None:
        """So that one new value does not keep all the rows that it came with."""
        _, offsets, data = copies.buffers()
        starts = np.frombuffer(offsets, np.int64, len(copies))
        self._numbering.values[before:, ADDRESS] = data.address + starts
        self._bytes.append(copies)

    def _keep(self, values: pa.Array) -> None:
        while self._parts and len(self._parts[-1]) <= 2 * len(values):
            values = pa.concat_arrays([self._parts.pop(), values])
        self._parts.append(values)

    def values(self, numbers: np.ndarray) -> pa.Array:
        """The number 0 gives null."""
        starts = np.cumsum([0, *map(len, self._parts)])
        owners = np.searchsorted(starts, numbers, side="right") - 1
        pieces = [
            part.take(numbers[owners == at] - starts[at]) for at, part in enumerate(self._parts)
        ]
        return pa.concat_arrays(pieces).take(np.argsort(np.argsort(owners, kind="stable")))
