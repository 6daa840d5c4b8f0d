"""The one numba interpreter. Each instruction works on a block of rows at a time.

A register is the address of a block of 64-bit values: integers and bools with NULL for null, or
floats with NaN. An instruction is (operation, target register, a, b, c, d). In comparisons and
TO_FLOAT, a `d` of 1 says that no operand is null, so that NULL is an integer like any other.
"""

import math

import numpy as np

from workbench.engine.columns.kernels import (
    NULL,
    checked_add,
    checked_multiply,
    checked_subtract,
    part_of_kernel,
    pointer,
    signed,
    unsigned,
)

BLOCK_ROWS = 256

# What a run gives in place of a row count when it cannot go on.
OVERFLOW, OUT_OF_RANGE = -1, -2

# How a column is stored.
INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, FLOAT32, FLOAT64, BITS, POSITION, DECIMAL = range(
    12
)

LOAD, SELECT, GATHER, LOOKUP, DIGIT, BUCKET, COMBINE, COMBINE_WIDE = range(8)
ADD, SUBTRACT, MULTIPLY, REMAINDER, FLOOR_DIVIDE, ABSOLUTE, TO_FLOAT = range(10, 17)
LESS, LESS_EQUAL, EQUAL, SAME, AND, OR, XOR, CHOOSE = range(20, 28)
ADD_FLOATS, SUBTRACT_FLOATS, MULTIPLY_FLOATS, DIVIDE_FLOATS, ABSOLUTE_FLOAT = range(30, 35)
FLOOR, CEIL, ROUND, SQUARE_ROOT, LOGARITHM, REMAINDER_FLOATS = range(35, 41)
LESS_FLOATS, LESS_EQUAL_FLOATS, EQUAL_FLOATS, IS_NAN, ORDERED_BITS = range(50, 55)

_NAN_BITS = int(np.array(np.nan).view(np.int64))
_ALL_BUT_SIGN = np.iinfo(np.int64).max


@part_of_kernel
def _widen(source: int, storage: int, first: int, rows: int, target: int) -> None:
    out = pointer(target, np.int64)
    if storage == INT8:
        for row in range(rows):
            out[row] = pointer(source + first, np.int8)[row]
    elif storage == UINT8:
        for row in range(rows):
            out[row] = pointer(source + first, np.uint8)[row]
    elif storage == INT16:
        for row in range(rows):
            out[row] = pointer(source + 2 * first, np.int16)[row]
    elif storage == UINT16:
        for row in range(rows):
            out[row] = pointer(source + 2 * first, np.uint16)[row]
    elif storage == INT32:
        for row in range(rows):
            out[row] = pointer(source + 4 * first, np.int32)[row]
    elif storage == UINT32:
        for row in range(rows):
            out[row] = pointer(source + 4 * first, np.uint32)[row]
    elif storage == FLOAT32:
        for row in range(rows):
            pointer(target, np.float64)[row] = pointer(source + 4 * first, np.float32)[row]
    elif storage == BITS:
        for row in range(rows):
            out[row] = _bit(source, first + row)
    else:
        for row in range(rows):
            out[row] = first + row


@part_of_kernel
def _bit(bitmap: int, position: int) -> int:
    return (signed(pointer(bitmap, np.uint8)[position >> 3]) >> (position & 7)) & 1


@part_of_kernel
def _load(column: int, storage: int, start: int, rows: int, target: int) -> int:
    """The address of a block of a column, or OVERFLOW if it holds the integer that means null."""
    place = pointer(column, np.int64)
    data, validity, first = place[0], place[1], start + place[2]
    block = data + 8 * first
    if storage == DECIMAL:  # its digits as an integer, if they fit in the lower of its two words
        for row in range(rows):
            halves = pointer(data + 16 * (first + row), np.int64)
            pointer(target, np.int64)[row] = halves[0] if halves[1] == halves[0] >> 63 else NULL
        block, storage = target, INT64
    elif storage != INT64 and storage != FLOAT64:
        _widen(data, storage, first, rows, target)
        block = target
    values, out = pointer(block, np.int64), pointer(target, np.int64)
    clashes = 0
    if validity:
        null = _NAN_BITS if FLOAT32 <= storage <= FLOAT64 else NULL
        for row in range(rows):
            keep = -_bit(validity, first + row)
            clashes |= keep & signed(values[row] == NULL)
            out[row] = (values[row] & keep) | (null & ~keep)
        block = target
    elif storage == INT64:
        for row in range(rows):
            clashes |= -signed(values[row] == NULL)
    return OVERFLOW if clashes and storage == INT64 else block


@part_of_kernel
def _on_keys(operation: int, target: int, source: int, b: int, c: int, d: int, rows: int) -> bool:
    """Returns whether a value lay outside the range that was promised."""
    out, values = pointer(target, np.int64), pointer(source, np.int64)
    outside = 0
    if operation == LOOKUP:  # b is a table, whose first entry is for null
        for row in range(rows):
            out[row] = pointer(b, np.int64)[max(values[row], -1) + 1]
    elif operation == DIGIT and d == 0:  # b is the lowest value and c the count
        signs = unsigned(0)
        for row in range(rows):
            above = unsigned(values[row]) - unsigned(b)
            signs |= above | (unsigned(c - 1) - above)
            out[row] = above
        outside = signed(signs >> unsigned(63))
    elif operation == DIGIT:  # null takes 0, and the lowest value 1
        for row in range(rows):
            distance = unsigned(values[row]) - unsigned(b)
            known = -signed(values[row] != NULL)
            outside |= known & -signed(distance >= unsigned(c))
            out[row] = known & (signed(distance) + d)
    else:  # b is the lowest value, c the count of buckets and d their width
        # Dividing integers is slow. Floats are exact once the width's factors of 2 are shifted out.
        shift = 0
        while not (d >> shift) & 1:
            shift += 1
        per_unit, signs = 1.0 / (d >> shift), unsigned(0)
        for row in range(rows):
            known = -signed(values[row] != NULL)
            above = (unsigned(values[row]) - unsigned(b)) & unsigned(known)
            signs |= above | (unsigned(c * d - 1) - above)
            place = signed((np.float64(signed(above) >> shift) + 0.5) * per_unit)
            out[row] = (place & known) | (NULL & ~known)
        outside = signed(signs >> unsigned(63))
    return outside != 0


@part_of_kernel
def _on_integers(
    operation: int, target: int, first: int, second: int, never_null: bool, rows: int
) -> bool:
    """Returns whether a result overflowed."""
    out, left, right = (
        pointer(target, np.int64),
        pointer(first, np.int64),
        pointer(second, np.int64),
    )
    if operation == TO_FLOAT:
        for row in range(rows):
            real = np.float64(left[row])
            pointer(target, np.float64)[row] = real if never_null | (left[row] != NULL) else np.nan
        return False
    overflowed = False
    for row in range(rows):
        a, b = left[row], right[row]
        known = (a != NULL) & (b != NULL)
        wrapped = False
        if operation == ADD:
            result, wrapped = checked_add(a, b)
        elif operation == SUBTRACT:
            result, wrapped = checked_subtract(a, b)
        elif operation == MULTIPLY:
            result, wrapped = checked_multiply(a, b)
        elif operation == ABSOLUTE:
            result = abs(a) if known else 0
        elif not known or b == 0:
            result, known = 0, False
        elif operation == FLOOR_DIVIDE:
            result = a // b
        else:
            result = signed(unsigned(abs(a)) % unsigned(abs(b))) * (-1 if a < 0 else 1)
        overflowed |= known & (wrapped | (result == NULL))
        out[row] = result if known else NULL
    return overflowed


@part_of_kernel
def _on_conditions(
    operation: int, target: int, first: int, second: int, third: int, never_null: bool, rows: int
) -> None:
    out, left, right = (
        pointer(target, np.int64),
        pointer(first, np.int64),
        pointer(second, np.int64),
    )
    # NULL is the least integer, so only the left side of a comparison needs checking.
    if operation == LESS:
        for row in range(rows):
            out[row] = (left[row] < right[row]) & (never_null | (left[row] != NULL))
    elif operation == LESS_EQUAL:
        for row in range(rows):
            out[row] = (left[row] <= right[row]) & (never_null | (left[row] != NULL))
    elif operation == EQUAL:
        for row in range(rows):
            out[row] = (left[row] == right[row]) & (never_null | (left[row] != NULL))
    elif operation == SAME:
        for row in range(rows):
            out[row] = left[row] == right[row]
    elif operation == AND:
        for row in range(rows):
            out[row] = left[row] & right[row]
    elif operation == OR:
        for row in range(rows):
            out[row] = left[row] | right[row]
    elif operation == XOR:
        for row in range(rows):
            out[row] = left[row] ^ right[row]
    else:
        otherwise = pointer(third, np.int64)
        for row in range(rows):
            out[row] = (right[row] & -left[row]) | (otherwise[row] & (left[row] - 1))


@part_of_kernel
def _on_floats(operation: int, target: int, first: int, second: int, rows: int) -> None:
    out = pointer(target, np.float64)
    left, right = pointer(first, np.float64), pointer(second, np.float64)
    if operation == ADD_FLOATS:
        for row in range(rows):
            out[row] = left[row] + right[row]
    elif operation == SUBTRACT_FLOATS:
        for row in range(rows):
            out[row] = left[row] - right[row]
    elif operation == MULTIPLY_FLOATS:
        for row in range(rows):
            out[row] = left[row] * right[row]
    elif operation == DIVIDE_FLOATS:
        for row in range(rows):
            out[row] = left[row] / (right[row] if right[row] != 0 else np.nan)
    elif operation == FLOOR:
        for row in range(rows):
            out[row] = np.floor(left[row])
    else:
        for row in range(rows):
            value = left[row]
            if operation == ABSOLUTE_FLOAT:
                out[row] = abs(value)
            elif operation == CEIL:
                out[row] = np.ceil(value)
            elif operation == ROUND:
                out[row] = np.floor(value) + (value - np.floor(value) >= 0.5)
            elif operation == SQUARE_ROOT:
                out[row] = math.sqrt(value)
            elif operation == REMAINDER_FLOATS:
                out[row] = np.fmod(value, right[row])
            else:
                out[row] = math.log(value) if value > 0 else np.nan


@part_of_kernel
def _test_floats(operation: int, target: int, first: int, second: int, rows: int) -> None:
    out = pointer(target, np.int64)
    left, right = pointer(first, np.float64), pointer(second, np.float64)
    if operation == LESS_FLOATS:
        for row in range(rows):
            out[row] = left[row] < right[row]
    elif operation == LESS_EQUAL_FLOATS:
        for row in range(rows):
            out[row] = left[row] <= right[row]
    elif operation == EQUAL_FLOATS:
        for row in range(rows):
            out[row] = left[row] == right[row]
    elif operation == IS_NAN:
        for row in range(rows):
            out[row] = left[row] != left[row]
    else:  # an integer that sorts as the float does, with -0.0 as 0
        for row in range(rows):
            bits = pointer(first, np.int64)[row]
            magnitude = bits & _ALL_BUT_SIGN
            ordered = -magnitude if bits < 0 else magnitude
            out[row] = ordered if left[row] == left[row] else NULL


@part_of_kernel
def run_block(
    code: int, length: int, registers: int, scratch: int, columns: int, start: int, rows: int
) -> int:
    """Run a program on the rows from `start`. Returns how many passed its SELECT, or a failure."""
    at = pointer(registers, np.int64)
    block_rows = rows
    for step in range(length):
        instruction = pointer(code + 48 * step, np.int64)
        operation, register = instruction[0], instruction[1]
        a, b, c, d = instruction[2], instruction[3], instruction[4], instruction[5]
        target = scratch + 8 * BLOCK_ROWS * register
        out = pointer(target, np.int64)
        if operation == LOAD:
            at[register] = _load(columns + 24 * a, b, start, block_rows, target)
            if at[register] == OVERFLOW:
                return OVERFLOW
            continue
        left = pointer(at[a], np.int64)
        if operation == SELECT:
            rows = 0
            for row in range(block_rows):
                out[rows] = row
                rows += left[row]
            if rows == 0:
                return 0
        elif operation == GATHER:
            chosen = pointer(at[b], np.int64)
            for row in range(rows):
                out[row] = left[chosen[row]]
        elif operation == COMBINE:  # 32-bit factors, which every processor multiplies in bulk
            right = pointer(at[b], np.int64)
            for row in range(rows):
                out[row] = (left[row] & 0xFFFFFFFF) * (c & 0xFFFFFFFF) + right[row]
        elif operation == COMBINE_WIDE:
            right = pointer(at[b], np.int64)
            for row in range(rows):
                out[row] = left[row] * c + right[row]
        elif operation < ADD:
            if _on_keys(operation, target, at[a], b, c, d, rows):
                return OUT_OF_RANGE
        elif operation < LESS:
            if _on_integers(operation, target, at[a], at[b], d == 1, rows):
                return OVERFLOW
        elif operation < ADD_FLOATS:
            _on_conditions(operation, target, at[a], at[b], at[c], d == 1, rows)
        elif operation < LESS_FLOATS:
            _on_floats(operation, target, at[a], at[b], rows)
        else:
            _test_floats(operation, target, at[a], at[b], rows)
    return rows
