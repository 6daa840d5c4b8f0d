"""One figure for each cell that has rows. It does not depend on how the rows are cut into parts."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workbench.engine.columns.kernels import kernel, types
from workbench.engine.columns.offsets import offsets_of
from workbench.engine.forecasting.cells import ADDITIVE, NEVER, Cells
from workbench.engine.forecasting.placing import Placed, Points
from workbench.engine.parts import Parts

_INTEGERS, _FLOATS = (types.Array(it, 1, "C", readonly=True) for it in (types.int64, types.float64))


class Totals(NamedTuple):
    """`firsts` and `lasts` are ticks. `errors` has what rounding took from each sum.

    Models magnify a difference in a sum's last digit, which the order of the rows would make.
    """

    cells: np.ndarray
    counts: np.ndarray
    firsts: np.ndarray
    lasts: np.ndarray
    values: np.ndarray
    errors: np.ndarray


# Medians do not merge. This finds them from each part's cells and values, and the merged totals.
type Medians = Callable[[Parts[tuple[np.ndarray, np.ndarray]], Totals], np.ndarray]


@kernel(types.void(_INTEGERS, _INTEGERS, _FLOATS, types.int64[:, ::1], types.float64[:, ::1]))
def _add(
    cells: np.ndarray, ticks: np.ndarray, values: np.ndarray, times: np.ndarray, sums: np.ndarray
) -> None:
    for row in range(len(cells)):
        cell, value = cells[row], values[row]
        times[cell, 0] += 1
        times[cell, 1] = min(times[cell, 1], ticks[row])
        times[cell, 2] = max(times[cell, 2], ticks[row])
        # Knuth's two-sum gives the exact error of an addition.
        before = sums[cell, 0]
        total = before + value
        added = total - before
        sums[cell, 0] = total
        sums[cell, 1] += (before - (total - added)) + (value - added)


def _totals(
    agg: str, cells: np.ndarray, ticks: np.ndarray, values: np.ndarray, size: int
) -> Totals:
    times, sums = np.tile([0, NEVER, -NEVER], (size, 1)), np.zeros((size, 2))
    cells, ticks, values = map(np.ascontiguousarray, (cells, ticks, values))
    _add(cells, ticks, values, times, sums)
    filled = np.flatnonzero(times[:, 0])
    totals = Totals(filled, *times[filled].T, *sums[filled].T)
    if agg in (*ADDITIVE, "mean"):
        return totals
    if agg in ("min", "max"):
        found = np.zeros(size)
        found[cells] = values
        (np.minimum if agg == "min" else np.maximum).at(found, cells, values)
        return totals._replace(values=found[filled])
    ordered = values[np.lexsort((values if agg == "median" else ticks, cells))]
    firsts, sizes = offsets_of(totals.counts)[:-1], totals.counts
    if agg == "median":
        found = (ordered[firsts + (sizes - 1) // 2] + ordered[firsts + sizes // 2]) / 2
    else:
        found = ordered[firsts if agg == "first" else firsts + sizes - 1]
    return totals._replace(values=found)


def _merged(agg: str, parts: list[Totals]) -> Totals:
    """Each part's figure for a cell is taken as a row of that cell."""
    rows = Totals(*map(np.concatenate, zip(*parts, strict=True)))
    cells, places = np.unique(rows.cells, return_inverse=True)
    early, late = (_totals(agg, places, it, rows.values, len(cells)) for it in rows[2:4])
    counts = np.bincount(places, rows.counts, len(cells)).astype(np.int64)
    errors = early.errors + np.bincount(places, rows.errors, len(cells))
    values = late.values if agg == "last" else early.values
    return Totals(cells, counts, early.firsts, late.lasts, values, errors)


def totals_of(
    parts: Parts[Placed],
    choose: Callable[[Placed], Points],
    spans: Cells,
    agg: str,
    medians: Medians | None = None,
) -> Totals:
    """`medians` is needed where there are several parts."""
    shifts, size = spans.shifts, spans.size
    merging = "sum" if agg == "median" and medians else agg

    def in_cells(part: Placed) -> tuple[np.ndarray, np.ndarray]:
        points = choose(part)
        return shifts[points.series] + points.periods, points.values

    def own(part: Placed) -> Totals:
        points = choose(part)
        cells = shifts[points.series] + points.periods
        return _totals(merging, cells, points.ticks, points.values, size)

    totals = parts.reduce(own, functools.partial(_merged, merging))
    if agg == "median" and medians:
        return totals._replace(values=medians(parts.map(in_cells), totals))
    if agg not in (*ADDITIVE, "mean"):
        return totals
    sums = totals.values + np.nan_to_num(totals.errors)  # a sum that overflowed has no error
    return totals._replace(values=sums / totals.counts if agg == "mean" else sums)
