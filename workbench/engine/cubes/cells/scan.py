"""One pass over the filled cells, which sums them into the bins of each dimension's route."""

import math
from collections.abc import Sequence

import numpy as np

from workbench.engine.columns import threads
from workbench.engine.columns.kernels import kernel, part_of_kernel, unsigned
from workbench.engine.cubes.cells.keys import KeyLayout, group
from workbench.engine.cubes.cells.routes import Route
from workbench.engine.cubes.cells.store import Cells, CellStore

STAGE = "Summing the cells"
BLOCK = 512
# Keeps a slot negative, whatever the other dimensions add to it.
OUTSIDE = -(1 << 40)
# Slots are dense while there are no more of them than cells, or than this.
FEW_SLOTS = 4096
# The columns of a scan's plan. The first three are those of `KeyLayout.fields`.
WORD, SHIFT, MASK, FIRST_CODE, MOVES, WEIGHS = range(6)


@part_of_kernel
def _is_outside(
    keys: np.ndarray, first: int, last: int, plan: np.ndarray, inside_before: np.ndarray
) -> bool:
    """Keys are sorted, so the ends of a block bound the codes of its leading dimensions."""
    for dimension in range(len(plan)):
        word, shift, mask = plan[dimension, WORD], plan[dimension, SHIFT], plan[dimension, MASK]
        low = plan[dimension, FIRST_CODE] + (keys[word, first] >> shift & mask)
        high = plan[dimension, FIRST_CODE] + (keys[word, last] >> shift & mask)
        if inside_before[low] == inside_before[high + 1]:
            return True
        if low != high:
            break
    return False


@kernel(
    "void(int64[:, ::1], float64[::1], int64, int64, int64[:, ::1], int64[::1], float64[::1],"
    " int64[::1], int64[::1], float64[::1], boolean, float64[::1], boolean[::1])"
)
def _scan(
    keys: np.ndarray,
    values: np.ndarray,
    start: int,
    stop: int,
    plan: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    inside_before: np.ndarray,
    slots: np.ndarray,
    amounts: np.ndarray,
    slot_per_cell: bool,
    sums: np.ndarray,
    filled: np.ndarray,
) -> None:
    for first in range(start, stop, BLOCK):
        size = min(BLOCK, stop - first)
        if _is_outside(keys, first, first + size - 1, plan, inside_before):
            continue
        block = values[first:]
        for at in range(size):
            slots[at], amounts[at] = (first + at) * slot_per_cell, block[at]
        for dimension in range(len(plan)):
            words = keys[plan[dimension, WORD]][first:]
            shift, mask = plan[dimension, SHIFT], plan[dimension, MASK]
            first_code = plan[dimension, FIRST_CODE]
            if plan[dimension, MOVES]:
                for at in range(size):
                    slots[at] += offsets[unsigned(first_code + (words[at] >> shift & mask))]
            if plan[dimension, WEIGHS]:
                for at in range(size):
                    amounts[at] *= weights[unsigned(first_code + (words[at] >> shift & mask))]
        kept = 0
        for at in range(size):  # without a branch, which a filter would make unpredictable
            slot = slots[at]
            slots[unsigned(kept)], amounts[unsigned(kept)] = slot, amounts[at]
            kept += slot >= 0
        for at in range(kept):
            sums[unsigned(slots[at])] += amounts[at]
            filled[unsigned(slots[at])] = True


def sum_into_bins(store: CellStore, routes: Sequence[Route]) -> Cells:
    """The combinations of bins that some cell falls in, in order, with their sums."""
    keys, values = store.packed()
    sizes = [route.bin_count for route in routes]
    slot_count = math.prod(sizes)
    dense = slot_count <= max(len(values), FEW_SLOTS)
    strides = [math.prod(sizes[at + 1 :]) if dense else 0 for at in range(len(sizes))]
    tables = _tables(store.layout, routes, strides)
    stretches = threads.split(len(values))
    # Threads share the slots only where each cell has its own.
    shape = (len(stretches), slot_count) if dense else (1, len(values))
    sums, filled = np.zeros(shape), np.zeros(shape, bool)

    def scan(part: int, start: int, stop: int) -> None:
        scratch, row = (np.empty(BLOCK, np.int64), np.empty(BLOCK)), part if dense else 0
        _scan(keys, values, start, stop, *tables, *scratch, not dense, sums[row], filled[row])

    threads.run_morsels(STAGE, stretches, scan)
    slots = np.flatnonzero(filled.any(axis=0))
    amounts = sums.take(slots, axis=1).sum(axis=0)
    if dense:
        bins = [slots // stride % size for stride, size in zip(strides, sizes, strict=True)]
        return Cells(np.array(bins, np.int32), amounts)

    paths = store.layout.unpack(keys.take(slots, axis=1))
    for codes, route in zip(paths, routes, strict=True):
        codes[:] = route.bins[codes]
    examples, groups = group(KeyLayout(sizes).pack(paths))
    totals = np.bincount(groups, amounts).astype(np.float64)  # of no cells, they are integers
    return Cells(paths.take(examples, axis=1), totals)


def _tables(
    layout: KeyLayout, routes: Sequence[Route], strides: Sequence[int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The plan; and for all dimensions' codes, end to end, what the kernel looks up."""
    offsets = [
        np.where(route.bins < 0, OUTSIDE, route.bins * stride)
        for route, stride in zip(routes, strides, strict=True)
    ]
    first_codes = np.cumsum([0, *map(len, offsets[:-1])])
    moves = [table.any() for table in offsets]
    weighs = [(route.weights != 1).any() for route in routes]
    all_offsets = np.concatenate(offsets)
    return (
        np.ascontiguousarray(np.column_stack([layout.fields, first_codes, moves, weighs])),
        all_offsets,
        np.concatenate([route.weights for route in routes]),
        np.cumulative_sum(all_offsets >= 0, include_initial=True),
    )
