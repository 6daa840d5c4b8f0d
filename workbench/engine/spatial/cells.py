"""Points gathered into the cells of a screen."""

from typing import NamedTuple

import numpy as np

from workbench.engine.columns.kernels import kernel


class Cells(NamedTuple):
    """The cells that have points. `rows` has one of each cell's points, to stand for them."""

    rows: np.ndarray
    counts: np.ndarray
    values: np.ndarray


@kernel("void(f8[::1], f8[::1], f8[::1], b1, f8, f8, f8, i8[:, :, ::1], f8[:, ::1])")
def _gather(
    xs: np.ndarray,
    ys: np.ndarray,
    values: np.ndarray,
    are_classes: bool,
    west: float,
    top: float,
    scale: float,
    tallies: np.ndarray,
    totals: np.ndarray,
) -> None:
    """A tally is a cell's count, its row, and how many values or votes its total has."""
    height, width = totals.shape
    for row in range(len(xs)):
        east = xs[row] - west
        east -= 360 * np.floor(east / 360)
        across, down = east * scale, (top - ys[row]) * scale
        if not (0 <= across < width and 0 <= down < height):
            continue
        y, x, value = int(down), int(across), values[row]
        if tallies[y, x, 0] == 0:
            tallies[y, x, 1] = row
        tallies[y, x, 0] += 1
        if value != value:
            continue
        if not are_classes:
            totals[y, x] += value
            tallies[y, x, 2] += 1
        elif tallies[y, x, 2] == 0:  # Boyer and Moore's vote finds a majority in one pass
            totals[y, x], tallies[y, x, 1], tallies[y, x, 2] = value, row, 1
        else:
            tallies[y, x, 2] += 1 if totals[y, x] == value else -1


def gather(
    xs: np.ndarray,
    ys: np.ndarray,
    values: np.ndarray,
    *,
    are_classes: bool,
    corner: tuple[float, float],
    cells_a_unit: float,
    shape: tuple[int, int],
) -> Cells:
    """`corner` is the top left, and x repeats every 360. A NaN among the values is no value.

    A cell's value is the mean, or among classes the one with a majority if there is one.
    """
    tallies, totals = np.zeros((*shape, 3), np.int64), np.zeros(shape)
    _gather(xs, ys, values, are_classes, *corner, cells_a_unit, tallies, totals)
    used = tallies[:, :, 0] > 0
    counts, rows, weights = tallies[used].T
    means = totals[used] / np.where(weights, weights, np.nan)
    return Cells(rows, counts, values[rows] if are_classes else means)
