"""Weighted traces over some of a log's activities, and what the miners count in them."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from workbench.engine.columns.kernels import kernel
from workbench.engine.process.traces import Traces


@dataclass(frozen=True, eq=False)
class Sublog:
    """Like `Traces`, but with int16 codes, and the cases without events only counted in `empty`.

    Some of the `activities` may not occur.
    """

    activities: tuple[str, ...]
    codes: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray
    empty: int

    @classmethod
    def of(cls, traces: Traces) -> Self:
        filled = np.diff(traces.offsets) > 0
        return cls(
            traces.activities,
            traces.codes.astype(np.int16),
            np.append(traces.offsets[:-1][filled], len(traces.codes)),
            traces.weights[filled],
            int(traces.weights[~filled].sum()),
        )

    @property
    def cases(self) -> int:
        """The cases with events."""
        return int(self.weights.sum())

    def with_empty(self, empty: int) -> Self:
        return replace(self, empty=empty)


class Counts(NamedTuple):
    """`follows` has a last row for the start of a case, and a last column for its end.

    `cases` is the number of cases in which each activity occurs.
    """

    follows: np.ndarray
    cases: np.ndarray

    @property
    def events(self) -> np.ndarray:
        return self.follows[:-1].sum(axis=1)


@kernel("void(i2[::1], i8[::1], i8[::1], i8[:, ::1], i8[::1])")
def _count(
    codes: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    follows: np.ndarray,
    cases: np.ndarray,
) -> None:
    border = len(cases)
    last_trace = np.full(border, -1)
    for trace in range(len(weights)):
        weight = weights[trace]
        previous = border
        for code in codes[offsets[trace] : offsets[trace + 1]]:
            follows[previous, code] += weight
            cases[code] += weight * (last_trace[code] != trace)
            last_trace[code] = trace
            previous = code
        follows[previous, border] += weight


def count(log: Sublog) -> Counts:
    """
    >>> count(Sublog.of(Traces.of(["ab", "ab", "b"]))).follows.tolist()
    [[0, 2, 0], [0, 0, 3], [2, 1, 0]]
    """
    size = len(log.activities)
    counts = Counts(np.zeros((size + 1, size + 1), np.int64), np.zeros(size, np.int64))
    _count(log.codes, log.offsets, log.weights, *counts)
    counts.follows[-1, -1] = log.empty
    return counts


def frequent(follows: np.ndarray, noise: float) -> np.ndarray:
    """The pairs that are more than `noise` times as frequent as the commonest of their source."""
    strongest = follows.max(axis=1, keepdims=True)
    return (follows > noise * strongest) | ((follows == strongest) & (follows > 0))


def significant(follows: np.ndarray, noise: float) -> np.ndarray:
    """The pairs that are frequent for their source or for their target."""
    return frequent(follows, noise) | frequent(follows.T, noise).T
