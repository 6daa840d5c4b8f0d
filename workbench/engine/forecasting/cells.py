"""Rows gathered into cells: one for each period of each series, end to end."""

import numpy as np

from workbench.engine.columns.offsets import offsets_of
from workbench.engine.errors import ForecastError, LimitError, suggest
from workbench.engine.forecasting.models import Panel

AGGREGATES = ("sum", "count", "mean", "median", "min", "max", "first", "last")
ADDITIVE = ("sum", "count")
MOST_POINTS = 100_000_000
NEVER = np.iinfo(np.int64).max // 4


def checked_aggregate(agg: object) -> str | None:
    if agg is None:
        return None
    name = {"avg": "mean", "average": "mean"}.get(str(agg).lower(), str(agg).lower())
    if name not in AGGREGATES:
        raise ForecastError(f"`agg` cannot be {agg!r}.", hint=suggest(name, AGGREGATES, "choices"))
    return name


def extremes(groups: np.ndarray, values: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest integer of each group. `NEVER` and `-NEVER` if it has none."""
    least, greatest = np.full(size, NEVER), np.full(size, -NEVER)
    np.minimum.at(least, groups, values)
    np.maximum.at(greatest, groups, values)
    return least, greatest


class Cells:
    """The periods from `starts` up to `ends`, for each series."""

    def __init__(self, starts: np.ndarray, ends: np.ndarray) -> None:
        lengths = np.maximum(ends - starts, 0)
        if (size := lengths.sum(dtype=float)) > MOST_POINTS:
            raise LimitError(
                f"The series span {size:,.0f} periods, and the limit is {MOST_POINTS:,}.",
                hint="Use a longer `freq`, or look for a stray time far from the others.",
            )
        self.starts = np.where(lengths > 0, starts, 0)
        self.ends = self.starts + lengths
        self.blank = Panel(np.zeros(int(size)), offsets_of(lengths))
        self.size = int(size)

    def of(self, series: np.ndarray, periods: np.ndarray) -> np.ndarray:
        return (self.blank.offsets[:-1] - self.starts)[series] + periods

    def holds(self, series: np.ndarray, periods: np.ndarray) -> np.ndarray:
        return (self.starts[series] <= periods) & (periods < self.ends[series])

    def points(self) -> tuple[np.ndarray, np.ndarray]:
        series = self.blank.spread(np.arange(len(self.starts)))
        return series, self.starts[series] + self.blank.times


def aggregate(
    agg: str, cells: np.ndarray, values: np.ndarray, ticks: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """One figure a cell, from rows with values. `counts` has their number in each cell."""
    filled, result = counts > 0, np.zeros(len(counts))
    if agg in (*ADDITIVE, "mean"):
        sums = np.bincount(cells, values, len(counts))
        return sums / np.maximum(counts, 1) if agg == "mean" else sums
    if agg in ("min", "max"):
        result[cells] = values
        (np.minimum if agg == "min" else np.maximum).at(result, cells, values)
        return result
    ordered = values[np.lexsort((values if agg == "median" else ticks, cells))]
    firsts, sizes = offsets_of(counts)[:-1][filled], counts[filled]
    if agg == "median":
        result[filled] = (ordered[firsts + (sizes - 1) // 2] + ordered[firsts + sizes // 2]) / 2
    else:
        result[filled] = ordered[firsts if agg == "first" else firsts + sizes - 1]
    return result
