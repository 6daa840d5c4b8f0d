"""Aggregate states: a few 64-bit words a group, which start as zeros, take values and merge.

A group's words lie side by side, and the first counts its rows.
"""

import numpy as np

from workbench.engine.columns.kernels import NULL, checked_add, kernel, part_of_kernel, pointer
from workbench.engine.expressions.interpreter import BLOCK_ROWS, OVERFLOW, run_block

# TALLY counts where a condition holds, and is cheap where it seldom does.
# GREATEST and LEAST keep an integer in a form where 0 means none yet.
# MOMENTS are the count, the mean and the squared distances from it (Welford, Chan).
# CO_MOMENTS are the count, both means, both squared distances and their cross product.
# SEEN has a bit for each code.
ROWS, TALLY, SUM, FLOAT_SUM, GREATEST, LEAST, MOMENTS, CO_MOMENTS, SEEN = range(9)
# Not states: APPEND writes values where a group's word points, and STORE writes them all in order.
APPEND, STORE = 9, 10

WORDS = {MOMENTS: 3, CO_MOMENTS: 6}


@part_of_kernel
def _add_totals(kind: int, cells: int, offset: int, source: int, rows: int, counting: bool) -> bool:
    """With `counting`, count the rows on the way. Returns whether a sum overflowed."""
    cell, values = pointer(cells, np.int64), pointer(source, np.int64)
    overflowed = False
    if kind == SUM:
        for row in range(rows):
            state, value = pointer(cell[row], np.int64), values[row]
            if counting:
                state[0] += 1
            state[offset], wrapped = checked_add(state[offset], 0 if value == NULL else value)
            overflowed |= wrapped
    elif kind == FLOAT_SUM:
        for row in range(rows):
            real = pointer(source, np.float64)[row]
            if counting:
                pointer(cell[row], np.int64)[0] += 1
            pointer(cell[row], np.float64)[offset] += real if real == real else 0.0
    else:
        seen = 0
        for row in range(rows):
            seen |= values[row]
        for row in range(rows if seen else 0):
            pointer(cell[row], np.int64)[offset] += values[row]
    return overflowed


@part_of_kernel
def _add_moments(kind: int, cells: int, offset: int, first: int, second: int, rows: int) -> None:
    cell, xs, ys = pointer(cells, np.int64), pointer(first, np.float64), pointer(second, np.float64)
    for row in range(rows):
        x, y = xs[row], ys[row]
        if x != x or y != y:
            continue
        state = pointer(cell[row] + 8 * offset, np.float64)
        state[0] += 1
        share, step = 1 / state[0], x - state[1]
        state[1] += step * share
        state[2] += step * (x - state[1])
        if kind == CO_MOMENTS:
            other_step = y - state[3]
            state[3] += other_step * share
            state[4] += other_step * (y - state[3])
            state[5] += step * (y - state[3])


@part_of_kernel
def _add_others(kind: int, cells: int, offset: int, source: int, rows: int) -> None:
    cell, values = pointer(cells, np.int64), pointer(source, np.int64)
    if kind == ROWS:
        for row in range(rows):
            pointer(cell[row], np.int64)[0] += 1
    elif kind == SEEN:
        for row in range(rows):
            pointer(cell[row], np.int64)[offset + (values[row] >> 6)] |= 1 << (values[row] & 63)
    elif kind == APPEND:
        for row in range(rows):
            if values[row] != NULL:
                cursor = pointer(cell[row], np.int64)
                pointer(cursor[offset], np.int64)[0] = values[row]
                cursor[offset] += 8
    else:
        flip = np.uint64(0) if kind == GREATEST else ~np.uint64(0)
        for row in range(rows):
            signed = (np.uint64(values[row]) ^ flip) - flip
            state = pointer(cell[row], np.uint64)
            state[offset] = max(state[offset], signed ^ np.uint64(1 << 63))


@kernel(
    "int64(int64[:, ::1], int64[::1], int64, int64[::1], int64[:, :, ::1],"
    " int64[:, ::1], int64, int64, int64, int64[::1], int64, int64)"
)
def add_rows(
    code: np.ndarray,
    registers: np.ndarray,
    scratch: int,
    bounds: np.ndarray,
    columns: np.ndarray,
    updates: np.ndarray,
    slot_register: int,
    states: int,
    width: int,
    lanes: np.ndarray,
    start: int,
    stop: int,
) -> int:
    """Run a program over some rows, and add its values to their groups. Returns 0 or a failure.

    The columns are in one piece between two `bounds`. An update is (kind, word, register, register).
    `lanes` has a byte offset for each row of a block, which sends neighbours to different copies of
    the states so that they need not wait for each other.
    """
    cells = scratch + 8 * BLOCK_ROWS * len(registers)
    program, places_of_values = np.int64(code.ctypes.data), np.int64(registers.ctypes.data)
    piece, first = 0, start
    while first < stop:
        while bounds[piece + 1] <= first:
            piece += 1
        size = min(BLOCK_ROWS, stop - first, bounds[piece + 1] - first)
        places = np.int64(columns.ctypes.data) + piece * columns.strides[0]
        rows = run_block(program, len(code), places_of_values, scratch, places, first, size)
        if rows < 0:
            return rows
        slots, cell = pointer(registers[slot_register], np.int64), pointer(cells, np.int64)
        if updates[0, 0] == STORE:
            for row in range(rows):
                pointer(states + 8 * (first - start), np.int64)[row] = slots[row]
        else:
            for row in range(rows):
                cell[row] = (
                    states + lanes[row] + (slots[row] & 0xFFFFFFFF) * (8 * width & 0xFFFFFFFF)
                )
            for at in range(len(updates)):
                kind, offset = updates[at, 0], updates[at, 1]
                source, other = registers[updates[at, 2]], registers[updates[at, 3]]
                if kind in (SUM, FLOAT_SUM, TALLY):
                    if _add_totals(kind, cells, offset, source, rows, at == 0):
                        return OVERFLOW
                elif kind in (MOMENTS, CO_MOMENTS):
                    _add_moments(kind, cells, offset, source, other, rows)
                else:
                    _add_others(kind, cells, offset, source, rows)
        first += size
    return 0


@part_of_kernel
def _merge_moments(kind: int, source: int, target: int) -> None:
    new, state = pointer(source, np.float64), pointer(target, np.float64)
    if new[0] == 0:
        return
    share = new[0] / (state[0] + new[0])
    weight, step = state[0] * share, new[1] - state[1]
    state[0] += new[0]
    state[1] += step * share
    state[2] += new[2] + step * weight * step
    if kind == CO_MOMENTS:
        other_step = new[3] - state[3]
        state[3] += other_step * share
        state[4] += new[4] + other_step * weight * other_step
        state[5] += new[5] + step * weight * other_step


@kernel("boolean(int64[:, ::1], int64[:, ::1], int64[:, ::1], int32[::1])")
def merge(layout: np.ndarray, sources: np.ndarray, targets: np.ndarray, into: np.ndarray) -> bool:
    """Merge each source into the target that `into` names, or without it the one in its place.

    `layout` has a row (kind, first word, words) a state. Returns whether a sum overflowed.
    """
    overflowed = False
    for group in range(len(sources)):
        if sources[group, 0] == 0:
            continue
        source = np.int64(sources.ctypes.data) + group * sources.strides[0]
        place = into[group] if len(into) else group
        target = np.int64(targets.ctypes.data) + place * targets.strides[0]
        new, state = pointer(source, np.int64), pointer(target, np.int64)
        for at in range(len(layout)):
            kind, word = layout[at, 0], layout[at, 1]
            if kind <= SUM:
                state[word], wrapped = checked_add(state[word], new[word])
                overflowed |= wrapped
            elif kind == FLOAT_SUM:
                pointer(target, np.float64)[word] += pointer(source, np.float64)[word]
            elif kind <= LEAST:
                state[word] = max(np.uint64(state[word]), np.uint64(new[word]))
            elif kind == SEEN:
                for bits in range(word, word + layout[at, 2]):
                    state[bits] |= new[bits]
            else:
                _merge_moments(kind, source + 8 * word, target + 8 * word)
    return overflowed


def extremes(kind: int, words: np.ndarray) -> np.ndarray:
    """The integers that GREATEST or LEAST states hold, with NULL where they hold none."""
    return words ^ NULL if kind == GREATEST else -(words ^ NULL)
