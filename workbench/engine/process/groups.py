"""Counting and summarising by small integer keys. A key below zero belongs to no group."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.engine.aggregates import holistic
from workbench.engine.columns import threads
from workbench.engine.columns.kernels import kernel
from workbench.engine.columns.offsets import offsets_of


@kernel("void(int32[::1], int64[::1])")
def _count(keys: np.ndarray, counts: np.ndarray) -> None:
    for key in keys:
        if key >= 0:
            counts[key] += 1


@kernel("void(int32[::1], int64, int64[::1], int32[::1])")
def _place(keys: np.ndarray, first_row: int, cursors: np.ndarray, rows: np.ndarray) -> None:
    for at, key in enumerate(keys):
        if key >= 0:
            rows[cursors[key]] = first_row + at
            cursors[key] += 1


@kernel("void(int32[::1], int64[::1], int64[::1], int64[::1], int64[:, ::1])")
def _tally(
    keys: np.ndarray, offsets: np.ndarray, weights: np.ndarray, seen: np.ndarray, out: np.ndarray
) -> None:
    for run, weight in enumerate(weights):
        for key in keys[offsets[run] : offsets[run + 1]]:
            if key >= 0:
                out[0, key] += weight
                out[1, key] += weight * (seen[key] != run)
                seen[key] = run


def _kernel_keys(keys: np.ndarray) -> np.ndarray:
    """Codes that come from Arrow are read-only, which is another type to a kernel."""
    return np.require(keys, np.int32, ["C_CONTIGUOUS", "WRITEABLE"])


def gather(keys: np.ndarray, groups: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each group, in their order, and where each group starts.

    >>> [part.tolist() for part in gather(np.array([1, 0, -1, 1]), 2)]
    [[1, 0, 3], [0, 1, 3]]
    """
    keys = _kernel_keys(keys)
    stage, stretches = "Grouping the events", threads.split(len(keys))
    counts = np.zeros((len(stretches), groups), np.int64)
    threads.run_morsels(
        stage, stretches, lambda part, start, stop: _count(keys[start:stop], counts[part])
    )
    offsets = offsets_of(counts.sum(axis=0))
    cursors = offsets[:-1] + np.cumsum(counts, axis=0) - counts
    rows = np.empty(offsets[-1], np.int32)
    threads.run_morsels(
        stage,
        stretches,
        lambda part, start, stop: _place(keys[start:stop], start, cursors[part], rows),
    )
    return rows, offsets


class Tally(NamedTuple):
    events: np.ndarray
    cases: np.ndarray


def tally(
    keys: np.ndarray, groups: int, offsets: np.ndarray, weights: np.ndarray | None = None
) -> Tally:
    """How often each key occurs, and in how many of the runs that `offsets` cuts the keys into."""
    weights = np.ones(len(offsets) - 1, np.int64) if weights is None else weights
    out = np.zeros((2, groups), np.int64)
    _tally(_kernel_keys(keys), offsets, weights, np.full(groups, -1), out)
    return Tally(*out)


class Summary:
    """Figures of each group's values, as floats. They are NaN for a group with none.

    >>> summary = Summary(np.array([0, 0, 2]), 3, np.array([1, 4, 7]))
    >>> summary.percentile(50).tolist(), summary.total.tolist()
    ([2.5, nan, 7.0], [5.0, 0.0, 7.0])
    """

    def __init__(self, keys: np.ndarray, groups: int, values: np.ndarray) -> None:
        rows, offsets = gather(keys, groups)
        self._runs = holistic.Runs(values.take(rows), offsets)
        self.count = np.diff(offsets)
        self.total = np.zeros(groups)
        starts = offsets[:-1][self._filled]
        self.total[self._filled] = np.add.reduceat(self._runs.values, starts, dtype=float)

    @property
    def _filled(self) -> np.ndarray:
        return self.count > 0

    @property
    def mean(self) -> np.ndarray:
        return np.where(self._filled, self.total / np.maximum(self.count, 1), np.nan)

    def percentile(self, percent: float) -> np.ndarray:
        return self.percentiles([percent])[0]

    def percentiles(self, percents: Sequence[float]) -> np.ndarray:
        """By percent and group."""
        exact = np.outer(np.divide(percents, 100), np.maximum(self.count - 1, 0))
        places = exact.astype(np.int64)
        low, high = self._neighbours(places)
        return np.where(self._filled, low + (exact - places) * (high - low), np.nan)

    def _neighbours(self, places: np.ndarray) -> np.ndarray:
        """The values at these places in each group's order, and those that come next."""
        groups = holistic.Membership.each_alone(len(self.count))
        pairs = [holistic.neighbours(self._runs, groups, self.count, row) for row in places]
        return np.moveaxis(np.reshape(pairs, (*places.shape, 2)), -1, 0)
