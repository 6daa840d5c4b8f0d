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

    @property
    def shifts(self) -> np.ndarray:
        """What to add to each series' periods to get their cells."""
        return self.blank.offsets[:-1] - self.starts

    def of(self, series: np.ndarray, periods: np.ndarray) -> np.ndarray:
        return self.shifts[series] + periods

    def holds(self, series: np.ndarray, periods: np.ndarray) -> np.ndarray:
        return (self.starts[series] <= periods) & (periods < self.ends[series])

    def points(self) -> tuple[np.ndarray, np.ndarray]:
        series = self.blank.spread(np.arange(len(self.starts)))
        return series, self.starts[series] + self.blank.times
