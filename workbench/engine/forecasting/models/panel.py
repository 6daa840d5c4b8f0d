"""Many series in one array."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from workbench.engine.columns.offsets import offsets_of


@dataclass(frozen=True, eq=False)
class Panel:
    """Series without gaps, end to end: series `i` is `values[offsets[i]:offsets[i + 1]]`.

    >>> panel = Panel.of([[1, 2, 3], [4, 5]])
    >>> len(panel), panel[1].tolist(), panel.take(np.arange(2), last=1).values.tolist()
    (2, [4.0, 5.0], [3.0, 5.0])
    """

    values: np.ndarray
    offsets: np.ndarray

    def __post_init__(self) -> None:
        # Kernels take writable, contiguous arrays, and do not check bounds.
        values = np.require(self.values, np.float64, ["C", "W", "A"])
        offsets = np.require(self.offsets, np.int64, ["C", "W", "A"])
        flat = values.ndim == offsets.ndim == 1 and len(offsets) > 0
        if not flat or offsets[0] or offsets[-1] != len(values) or (np.diff(offsets) < 0).any():
            raise ValueError(f"The offsets must rise from 0 to {len(values)}.")
        object.__setattr__(self, "values", values)
        object.__setattr__(self, "offsets", offsets)

    @classmethod
    def of(cls, series: Iterable[ArrayLike]) -> Self:
        arrays = [np.asarray(one, np.float64) for one in series]
        return cls(np.concatenate([np.empty(0), *arrays]), np.cumsum([0, *map(len, arrays)]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, series: int) -> np.ndarray:
        series = range(len(self))[series]
        return self.values[self.offsets[series] : self.offsets[series + 1]]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def positions(self, rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Where the last `counts[i]` values of each series `rows[i]` are."""
        shifts = self.offsets[rows + 1] - np.cumsum(counts)
        return np.arange(counts.sum()) + np.repeat(shifts, counts)

    def take(self, rows: np.ndarray, *, last: int | np.ndarray | None = None) -> Panel:
        """Some of the series, or only their last values."""
        counts = self.offsets[rows + 1] - self.offsets[rows]
        if last is not None:
            counts = np.minimum(counts, last)
        return Panel(self.values[self.positions(rows, counts)], offsets_of(counts))

    def reduce(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        """One figure a series from `values`, which line up with the panel's. NaN if it is empty."""
        result = np.full(len(self), np.nan)
        filled = self.lengths > 0
        result[filled] = operation.reduceat(values, self.offsets[:-1][filled], dtype=np.float64)
        return result

    def spread(self, figures: np.ndarray) -> np.ndarray:
        """One figure a series, repeated to line up with the values."""
        return np.repeat(figures, self.lengths)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.reduce(np.add, values) / self.lengths

    @property
    def times(self) -> np.ndarray:
        """The place of each value in its series, from 0."""
        return np.arange(len(self.values)) - self.spread(self.offsets[:-1])

    def with_values(self, values: np.ndarray) -> Panel:
        return Panel(values, self.offsets)

    def tails(self, count: int) -> np.ndarray:
        """A matrix of the last values. Every series must have that many."""
        return self.values[self.offsets[1:, None] + np.arange(-count, 0)]
