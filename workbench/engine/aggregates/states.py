"""Aggregate states: a few 64-bit words a group, which start as zeros, take values and merge.

A group's words lie side by side, and the first counts its rows.
"""

import numpy as np

from workbench.engine.aggregates import moments
from workbench.engine.columns.kernels import (
    NULL,
    checked_add,
    inlined,
    kernel,
    part_of_kernel,
    pointer,
    prefetch,
    signed,
    unsigned,
)
from workbench.engine.expressions.interpreter import BLOCK_ROWS, OVERFLOW, run_block

# TALLY counts where a condition holds, and is cheap where it seldom does.
# SKIPPED counts the nulls of a value that has a FLOAT_SUM, and is free where there are none.
# SUM takes integers that are never null.
# GREATEST and LEAST keep an integer in a form where 0 means none yet.
# MOMENTS and CO_MOMENTS are those of one value and of a pair.
# SEEN has a bit for each code.
ROWS, TALLY, SKIPPED, SUM, FLOAT_SUM, GREATEST, LEAST, MOMENTS, CO_MOMENTS, SEEN = range(10)
# These never merge. APPEND writes values where a group's word points. APPEND_IN_BATCHES first holds
# them, after that word and a count, because writing to thousands of places at once is slow.
# The last two fill a group's words with its best (value, row + 1) pairs, in order.
APPEND, APPEND_IN_BATCHES, HIGHEST_ROWS, LOWEST_ROWS = range(10, 14)
BATCH = 16

WORDS = {MOMENTS: 3, CO_MOMENTS: 6}
# How many rows ahead a group's state is fetched, where the states outgrow the fastest cache.
LOOK_AHEAD = 16

_SAW_OVERFLOW, _SAW_NAN = 1, 2
# The words that describe a block to `_add_sums`, after an (address or 0, word) for each sum.
SLOTS, LANES, CELLS, STATES, STRIDE, STEP = range(8, 14)


@inlined
def _sum_rows(block: int, rows: int, a: int, b: int, x: int, y: int, simple: bool) -> int:
    """Find each row's state, count the row, and add the integers at a, b and the floats at x, y.

    One loop for all of it lets the processor read the columns side by side.
    """
    given = pointer(block, np.int64)
    slot, lane = pointer(given[SLOTS], np.int64), pointer(given[LANES], np.int64)
    cell, states, stride = pointer(given[CELLS], np.int64), given[STATES], given[STRIDE]
    a_word, b_word, x_word, y_word, step = given[1], given[3], given[5], given[7], given[STEP]
    overflowed = saw_nan = False
    for row in range(rows):
        address = states + lane[row] + slot[row] * stride
        if not simple:
            prefetch(states + slot[min(row + LOOK_AHEAD, rows - 1)] * stride)
            cell[row] = address
        words, reals = pointer(address, np.int64), pointer(address, np.float64)
        words[0] += step
        if a:
            words[a_word], wrapped = checked_add(words[a_word], pointer(a, np.int64)[row])
            overflowed |= wrapped
            if b:
                words[b_word], wrapped = checked_add(words[b_word], pointer(b, np.int64)[row])
                overflowed |= wrapped
        if x:
            real = pointer(x, np.float64)[row]
            saw_nan |= real != real
            reals[x_word] += real if real == real else 0.0
            if y:
                real = pointer(y, np.float64)[row]
                saw_nan |= real != real
                reals[y_word] += real if real == real else 0.0
    return _SAW_OVERFLOW * overflowed + _SAW_NAN * saw_nan


@part_of_kernel
def _add_sums(block: int, rows: int, simple: bool) -> int:
    """The commonest cases get loops of their own, without the tests and the steps they can skip."""
    given = pointer(block, np.int64)
    a, b, x, y = given[0], given[2], given[4], given[6]
    if simple and not (b or x):
        return _sum_rows(block, rows, a, 0, 0, 0, True)
    if simple and not (a or y):
        return _sum_rows(block, rows, 0, 0, x, 0, True)
    if simple:
        return _sum_rows(block, rows, a, b, x, y, True)
    return _sum_rows(block, rows, a, b, x, y, False)


@part_of_kernel
def _add_moments(kind: int, cells: int, word: int, first: int, second: int, rows: int) -> None:
    cell, xs, ys = pointer(cells, np.int64), pointer(first, np.float64), pointer(second, np.float64)
    for row in range(rows):
        x, y = xs[row], ys[row]
        if x == x and y == y:
            moments.add(cell[row] + 8 * word, x, y, kind == CO_MOMENTS)


@part_of_kernel
def _add_others(kind: int, cells: int, word: int, source: int, rows: int) -> None:
    cell, values = pointer(cells, np.int64), pointer(source, np.int64)
    if kind == TALLY:
        seen = 0
        for row in range(rows):
            seen |= values[row]
        for row in range(rows if seen else 0):
            pointer(cell[row], np.int64)[word] += values[row]
    elif kind == SKIPPED:
        for row in range(rows):
            real = pointer(source, np.float64)[row]
            pointer(cell[row], np.int64)[word] += real != real
    elif kind == SEEN:
        for row in range(rows):
            pointer(cell[row], np.int64)[word + (values[row] >> 6)] |= 1 << (values[row] & 63)
    elif kind == APPEND:
        for row in range(rows):
            if values[row] != NULL:
                cursor = pointer(cell[row], np.int64)
                pointer(cursor[word], np.int64)[0] = values[row]
                cursor[word] += 8
    elif kind == APPEND_IN_BATCHES:
        for row in range(rows):
            state = pointer(cell[row] + 8 * word, np.int64)
            waiting = state[1]
            state[2 + waiting] = values[row]
            state[1] = waiting + signed(values[row] != NULL)
            if state[1] == BATCH:
                for at in range(BATCH):
                    pointer(state[0], np.int64)[at] = state[2 + at]
                state[0], state[1] = state[0] + 8 * BATCH, 0
    else:
        flip = unsigned(0) if kind == GREATEST else ~unsigned(0)
        for row in range(rows):
            flipped = (unsigned(values[row]) ^ flip) - flip
            state = pointer(cell[row], np.uint64)
            state[word] = max(state[word], flipped ^ unsigned(1 << 63))


@part_of_kernel
def _keep_best(kind: int, cells: int, last: int, source: int, positions: int, rows: int) -> None:
    """`last` is the word of the last pair. Of equal values, the earlier row stays ahead."""
    cell, values = pointer(cells, np.int64), pointer(source, np.int64)
    for row in range(rows):
        value = values[row] if kind == HIGHEST_ROWS else ~values[row]
        state, word = pointer(cell[row], np.int64), last
        if state[word + 1] and state[word] >= value:
            continue
        while word > 1 and (state[word - 1] == 0 or state[word - 2] < value):
            state[word], state[word + 1] = state[word - 2], state[word - 1]
            word -= 2
        state[word], state[word + 1] = value, pointer(positions, np.int64)[row] + 1


@kernel(
    "int64(int64[:, ::1], int64[::1], int64, int64[::1], int64[:, :, ::1],"
    " int64[:, ::1], int64[:, ::1], int64, int64, int64, int64, boolean, int64, int64)"
)
def add_rows(
    code: np.ndarray,
    registers: np.ndarray,
    scratch: int,
    bounds: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
    updates: np.ndarray,
    slot_register: int,
    states: int,
    stride: int,
    lanes: int,
    simple: bool,
    start: int,
    stop: int,
) -> int:
    """Run a program over some rows, and add its values to their groups. Returns 0 or a failure.

    The columns are in one piece between two `bounds`. A row of `sums` has a (register, word) for
    two integers and two floats, and with no rows the slots are stored. An update is (kind, word,
    register, register). `lanes` has a byte offset for each row of a block, which sends neighbours
    to different copies of the states, so that they need not wait for each other.
    `simple` promises no updates, and states that stay in the cache.
    """
    cells = scratch + 8 * BLOCK_ROWS * len(registers)
    block = cells + 8 * BLOCK_ROWS
    given = pointer(block, np.int64)
    given[LANES], given[CELLS], given[STATES], given[STRIDE] = lanes, cells, states, stride
    program, places_of_values = signed(code.ctypes.data), signed(registers.ctypes.data)
    piece, first = 0, start
    while first < stop:
        while bounds[piece + 1] <= first:
            piece += 1
        size = min(BLOCK_ROWS, stop - first, bounds[piece + 1] - first)
        places = signed(columns.ctypes.data) + piece * columns.strides[0]
        rows = run_block(program, len(code), places_of_values, scratch, places, first, size)
        if rows < 0:
            return rows
        slots, seen = registers[slot_register], 0
        for row in range(0 if len(sums) else rows):
            pointer(states + 8 * (first - start), np.int64)[row] = pointer(slots, np.int64)[row]
        for batch in range(len(sums)):
            for at in range(0, 8, 2):
                register = sums[batch, at]
                given[at] = registers[register] if register >= 0 else 0
                given[at + 1] = sums[batch, at + 1]
            given[SLOTS], given[STEP] = slots, batch == 0
            seen |= _add_sums(block, rows, simple)
        if seen & _SAW_OVERFLOW:
            return OVERFLOW
        for at in range(len(updates)):
            kind, word = updates[at, 0], updates[at, 1]
            source, other = registers[updates[at, 2]], registers[updates[at, 3]]
            if MOMENTS <= kind <= CO_MOMENTS:
                _add_moments(kind, cells, word, source, other, rows)
            elif kind >= HIGHEST_ROWS:
                _keep_best(kind, cells, stride // 8 - 2, source, other, rows)
            elif kind != SKIPPED or seen & _SAW_NAN:
                _add_others(kind, cells, word, source, rows)
        first += size
    return 0


@kernel("boolean(int64[:, ::1], int64[:, ::1], int64[:, ::1], int32[::1])")
def merge(layout: np.ndarray, sources: np.ndarray, targets: np.ndarray, into: np.ndarray) -> bool:
    """Merge each source into the target that `into` names, or without it the one in its place.

    `layout` has a row (kind, first word, words) a state. Returns whether a sum overflowed.
    """
    overflowed = False
    for group in range(len(sources)):
        if sources[group, 0] == 0:
            continue
        source = signed(sources.ctypes.data) + group * sources.strides[0]
        place = into[group] if len(into) else group
        target = signed(targets.ctypes.data) + place * targets.strides[0]
        new, state = pointer(source, np.int64), pointer(target, np.int64)
        for at in range(len(layout)):
            kind, word = layout[at, 0], layout[at, 1]
            if kind <= SUM:
                state[word], wrapped = checked_add(state[word], new[word])
                overflowed |= wrapped
            elif kind == FLOAT_SUM:
                pointer(target, np.float64)[word] += pointer(source, np.float64)[word]
            elif kind <= LEAST:
                state[word] = max(unsigned(state[word]), unsigned(new[word]))
            elif kind == SEEN:
                for bits in range(word, word + layout[at, 2]):
                    state[bits] |= new[bits]
            else:
                moments.merge(source + 8 * word, target + 8 * word, kind == CO_MOMENTS)
    return overflowed


def extremes(kind: int, words: np.ndarray) -> np.ndarray:
    """The integers that GREATEST or LEAST states hold, with NULL where they hold none."""
    return words ^ NULL if kind == GREATEST else -(words ^ NULL)
