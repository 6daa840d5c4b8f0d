"""Exact sums for each group, from which a value can be taken out again without a trace.

A number is a few digits of 27 bits at a place. A total adds up the digits of each place and never
carries, so nothing is rounded until it is read.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.columns.kernels import kernel
from workbench.engine.streams.running.columns import raw
from workbench.engine.tables import types

BITS = 27
MASK = (1 << BITS) - 1
# The place of zero, which has no digits to make room for.
NOWHERE = 1 << 20


class Digits(NamedTuple):
    """Row `i` is the sum of `digits[i, j] * 2 ** (BITS * (places[i] + j))`."""

    digits: np.ndarray
    places: np.ndarray


@kernel("void(int64[::1], int64[:, ::1], int64[::1])")
def _split_reals(reals: np.ndarray, digits: np.ndarray, places: np.ndarray) -> None:
    for row, bits in enumerate(reals):
        exponent, mantissa = (bits >> 52) & 0x7FF, bits & ((1 << 52) - 1)
        if exponent:
            mantissa |= 1 << 52
        place, shift = divmod(max(exponent, 1) - 1075, BITS)
        sign, rest = -1 if bits < 0 else 1, mantissa >> (BITS - shift)
        digits[row, 0] = sign * ((mantissa & (MASK >> shift)) << shift)
        digits[row, 1], digits[row, 2] = sign * (rest & MASK), sign * (rest >> BITS)
        places[row] = place if mantissa else NOWHERE


@kernel("void(int64[:, ::1], int64[:, ::1], int64[:, ::1])")
def _multiply(left: np.ndarray, right: np.ndarray, product: np.ndarray) -> None:
    for row in range(len(left)):
        carry = 0
        for place in range(5):
            for at in range(max(0, place - 2), min(place, 2) + 1):
                carry += left[row, at] * right[row, place - at]
            product[row, place] = carry & MASK
            carry >>= BITS
        product[row, 5] = carry


@kernel("void(int64[:, ::1], int32[::1], int8[::1], int64[:, ::1], int64[::1], int64)")
def _add(
    totals: np.ndarray,
    slots: np.ndarray,
    signs: np.ndarray,
    digits: np.ndarray,
    places: np.ndarray,
    lowest: int,
) -> None:
    for row, place in enumerate(places):
        if place != NOWHERE:
            for at in range(digits.shape[1]):
                totals[slots[row], place - lowest + at] += signs[row] * digits[row, at]


def split(numbers: pa.Array) -> Digits:
    """Null and infinity count as zero, and a decimal as its digits without the point."""
    known = numbers.is_valid().to_numpy(zero_copy_only=False)
    if types.is_float(numbers.type):
        reals = raw(numbers.cast(types.FLOAT), np.float64)
        found = Digits(np.empty((len(reals), 3), np.int64), np.empty(len(reals), np.int64))
        _split_reals(np.where(known & np.isfinite(reals), reals, 0).view(np.int64), *found)
        return found
    if pa.types.is_signed_integer(numbers.type):
        low = raw(numbers.cast(types.INTEGER), np.int64)
        columns = [low & MASK, (low >> BITS) & MASK, low >> 2 * BITS]
    else:
        wide = numbers if types.is_decimal(numbers.type) else numbers.cast(pa.decimal128(38, 0))
        low, high = raw(wide, np.dtype((np.int64, 2))).T  # type: ignore[arg-type]
        middle = ((low >> 54) & 0x3FF) | ((high & 0x1FFFF) << 10)
        columns = [low & MASK, (low >> BITS) & MASK, middle, (high >> 17) & MASK, high >> 44]
    return Digits(np.stack(columns, axis=1), np.where(known, 0, NOWHERE))


def multiply(left: Digits, right: Digits) -> Digits:
    """The products of two columns of floats."""
    product = np.empty((len(left.places), 6), np.int64)
    _multiply(left.digits, right.digits, product)
    is_zero = (left.places == NOWHERE) | (right.places == NOWHERE)
    return Digits(product, np.where(is_zero, NOWHERE, left.places + right.places))


class Exact(NamedTuple):
    """Numbers that start at one place, with digits of either sign that are as small as can be."""

    digits: np.ndarray
    lowest: int

    def scaled(self) -> tuple[np.ndarray, np.ndarray]:
        """Floats, and the powers of two to multiply them by. Apart, neither can overflow."""
        padded = np.pad(self.digits, ((0, 0), (3, 0)))
        top = padded.shape[1] - 1 - np.argmax(padded[:, ::-1] != 0, axis=1)
        rows, reals = np.arange(len(padded)), np.zeros(len(padded))
        for below in range(4):
            reals = reals * (1 << BITS) + padded[rows, top - below]
        return reals, BITS * (self.lowest + top - 6)

    def integers(self) -> pa.Array:
        """Whole numbers, as decimals."""
        wide = pa.decimal128(types.MOST_DECIMAL_DIGITS, 0)
        is_small = (np.abs(np.ldexp(*self.scaled())) < 2**62).all()
        digits = self.digits if is_small else self.digits.astype(object)
        total = np.zeros(len(digits), digits.dtype)
        for column in digits.T[::-1]:
            total = total * (1 << BITS) + column
        return pa.array(total).cast(wide) if is_small else pa.array(total, wide)


def _carried(sums: np.ndarray, lowest: int) -> Exact:
    digits = np.pad(sums, ((0, 0), (0, 2)))
    for place in range(digits.shape[1] - 1):
        carry = (digits[:, place] + (1 << BITS - 1)) >> BITS
        digits[:, place] -= carry << BITS
        digits[:, place + 1] += carry
    return Exact(digits, lowest)


def comoment(counts: np.ndarray, products: Exact, left: Exact, right: Exact) -> Exact:
    """`counts * products - left * right`: the count times the sum of products about the means."""
    starts = products.lowest, left.lowest + right.lowest
    widths = products.digits.shape[1], left.digits.shape[1] + right.digits.shape[1]
    lowest = min(starts)
    first, second = (start - lowest for start in starts)
    sums = np.zeros((len(counts), max(first + widths[0], second + widths[1])), np.int64)
    sums[:, first : first + widths[0]] = counts[:, None] * products.digits
    for place, column in enumerate(left.digits.T, second):
        sums[:, place : place + right.digits.shape[1]] -= column[:, None] * right.digits
    return _carried(sums, lowest)


def with_room(states: np.ndarray, groups: int) -> np.ndarray:
    """The array, with a row of zeros for each group that is new."""
    if groups <= len(states):
        return states
    grown = np.zeros((max(groups, 2 * len(states)), *states.shape[1:]), states.dtype)
    grown[: len(states)] = states
    return grown


class Totals:
    """A sum for each group. It has only the places that some value has needed."""

    def __init__(self) -> None:
        self._sums = np.zeros((1, 0), np.int64)
        self._lowest = 0

    def add(self, groups: int, slots: np.ndarray, signs: np.ndarray, values: Digits) -> None:
        self._sums = with_room(self._sums, groups)
        places = values.places[values.places != NOWHERE]
        if len(places):
            self._widen(int(places.min()), int(places.max()) + values.digits.shape[1])
            _add(self._sums, slots, signs, *values, self._lowest)

    def _widen(self, start: int, stop: int) -> None:
        width = self._sums.shape[1]
        if not width:
            self._lowest = start
        below, above = max(self._lowest - start, 0), max(stop - self._lowest - width, 0)
        if below or above:
            self._sums = np.pad(self._sums, ((0, 0), (below, above)))
            self._lowest -= below

    def __getitem__(self, slots: np.ndarray) -> Exact:
        return _carried(self._sums[slots], self._lowest)
