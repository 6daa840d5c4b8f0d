"""Each value against the window of values before it, with a window for each key."""

import math

import numpy as np

from workbench.engine.anomalies.ranks import MAD_TO_SIGMA, MEAN_TO_SIGMA, insert, replace
from workbench.engine.anomalies.spread import IQR, LARGEST, ZSCORE
from workbench.engine.columns.kernels import kernel, part_of_kernel
from workbench.engine.columns.threads import MORSEL_ROWS
from workbench.engine.errors import LimitError
from workbench.engine.jobs import current_job

_SIGNATURE = (
    "void(Array(f8, 1, 'C', readonly=True), i4[::1], i8, i8, "
    "i8[:, ::1], f8[:, :, ::1], f8[::1], f8[::1])"
)
_RING, _SUMS, _SQUARES = range(3)
_ORDERED = 1


@kernel(_SIGNATURE)
def _roll_moments(
    values: np.ndarray,
    keys: np.ndarray,
    rule: int,
    warmup: int,
    cursors: np.ndarray,
    states: np.ndarray,
    scores: np.ndarray,
    expected: np.ndarray,
) -> None:
    """Nothing is ever subtracted from a sum, so a huge value leaves no trace once it has left.

    Each time the ring is full, the sums of all its tails are taken. A window is one such tail plus
    the values since. All are relative to the ring's last value, which is in each of those windows.
    """
    window, at = states.shape[2] - 1, 0
    while at < len(values):
        key = keys[at]
        size, place = cursors[key, 0], cursors[key, 1]
        anchor = states[key, _RING, window]
        total, squares = states[key, _SUMS, window], states[key, _SQUARES, window]
        share = 1 / max(size, 1)
        while at < len(values) and keys[at] == key:
            value = values[at]
            scores[at] = expected[at] = np.nan
            if math.isfinite(value):
                value = min(max(value, -LARGEST), LARGEST)
                if not size:
                    anchor = value
                if size >= warmup:
                    mean = (total + states[key, _SUMS, place]) * share
                    variance = (squares + states[key, _SQUARES, place]) * share - mean * mean
                    distance = abs(value - anchor - mean)
                    scores[at] = distance / math.sqrt(max(variance, 0.0)) if distance else 0.0
                    expected[at] = anchor + mean
                states[key, _RING, place] = value
                total += value - anchor
                squares += (value - anchor) ** 2
                place += 1
                if size < window:
                    size += 1
                    share = 1 / size
                if place == window:
                    anchor, total, squares = value, 0.0, 0.0
                    for place in range(window - 1, -1, -1):
                        offset = states[key, _RING, place] - anchor
                        total += offset
                        squares += offset * offset
                        states[key, _SUMS, place], states[key, _SQUARES, place] = total, squares
                    place, total, squares = 0, 0.0, 0.0
            at += 1
        cursors[key, 0], cursors[key, 1] = size, place
        states[key, _RING, window] = anchor
        states[key, _SUMS, window], states[key, _SQUARES, window] = total, squares


@part_of_kernel
def _quantile(ordered: np.ndarray, size: int, share: float) -> float:
    place = share * (size - 1)
    rank = int(place)
    return ordered[rank] + (place - rank) * (ordered[min(rank + 1, size - 1)] - ordered[rank])


@part_of_kernel
def _nth_distance(ordered: np.ndarray, size: int, centre: float, rank: int) -> float:
    """The values nearest the centre lie side by side, so bisect for where they start."""
    low, high = 0, size - rank - 1
    while low < high:
        start = (low + high) // 2
        if centre - ordered[start] > ordered[start + rank + 1] - centre or (
            ordered[start + rank + 1] < centre
        ):
            low = start + 1
        else:
            high = start
    return max(centre - ordered[low], ordered[low + rank] - centre)


@kernel(_SIGNATURE)
def _roll_ranks(
    values: np.ndarray,
    keys: np.ndarray,
    rule: int,
    warmup: int,
    cursors: np.ndarray,
    states: np.ndarray,
    scores: np.ndarray,
    expected: np.ndarray,
) -> None:
    window = states.shape[2] - 1
    for at in range(len(values)):
        key, value = keys[at], min(max(values[at], -LARGEST), LARGEST)
        scores[at] = expected[at] = np.nan
        if not math.isfinite(values[at]):
            continue
        ordered, size, place = states[key, _ORDERED], cursors[key, 0], cursors[key, 1]
        if size >= warmup:
            low = high = centre = expected[at] = _quantile(ordered, size, 0.5)
            if rule == IQR:
                low, high = _quantile(ordered, size, 0.25), _quantile(ordered, size, 0.75)
                unit = high - low
            else:
                unit = _nth_distance(ordered, size, centre, (size - 1) // 2)
                unit += _nth_distance(ordered, size, centre, size // 2)
                unit *= MAD_TO_SIGMA / 2
            distance = max(value - high, low - value, 0.0)
            if distance and not unit:
                for other in ordered[:size]:
                    unit += MEAN_TO_SIGMA * abs(other - centre) / size
            scores[at] = distance / unit if distance else 0.0
        if size < window:
            insert(ordered, size, value)
            cursors[key, 0] = size + 1
        else:
            replace(ordered, size, states[key, _RING, place], value)
        states[key, _RING, place] = value
        cursors[key, 1] = place + 1 if place + 1 < window else 0


class Windows:
    """The windows of one column under one rule, for keys that are numbered from 0."""

    def __init__(self, rule: int, window: int, warmup: int) -> None:
        self._rule, self._warmup = rule, warmup
        self._cursors = np.zeros((0, 2), np.int64)
        self._states = np.zeros((0, 3 if rule == ZSCORE else 2, window + 1))

    def reserve(self, keys: int, most_bytes: int) -> None:
        have = len(self._cursors)
        if keys <= have:
            return
        most = most_bytes // (8 * math.prod(self._states.shape[1:]))
        if keys > most:
            raise LimitError(
                f"The windows of {keys:,} keys do not fit in memory: there is room for {most:,}.",
                hint="Use a shorter `window`, or coarser keys.",
            )
        room = min(max(keys, 2 * have), most)
        cursors, states = np.zeros((room, 2), np.int64), np.zeros((room, *self._states.shape[1:]))
        cursors[:have], states[:have] = self._cursors, self._states
        self._cursors, self._states = cursors, states

    def advance(self, values: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scores and the expected values. Every key must have been reserved."""
        values = np.ascontiguousarray(values, float)
        scores, expected = np.empty(len(values)), np.empty(len(values))
        roll = _roll_moments if self._rule == ZSCORE else _roll_ranks
        state = self._rule, self._warmup, self._cursors, self._states
        for start in range(0, len(values), MORSEL_ROWS):
            if start:
                current_job().report("Scoring", start / len(values))
            rows = slice(start, start + MORSEL_ROWS)
            roll(values[rows], keys[rows], *state, scores[rows], expected[rows])
        return scores, expected
