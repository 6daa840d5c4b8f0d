"""The z-score, MAD, IQR and quantile rules: a value's distance from the middle of its group.

Rows stay where they are. Only a copy of the values is laid out by group, to be measured.
"""

import math

import numpy as np

from workbench.engine.anomalies.ranks import MAD_TO_SIGMA, MEAN_TO_SIGMA, quantile, select
from workbench.engine.anomalies.work import STAGE, for_groups
from workbench.engine.columns import threads
from workbench.engine.columns.kernels import inlined, kernel, part_of_kernel

LARGEST = 1e150  # squares of larger values overflow
ZSCORE, MAD, IQR, QUANTILE = range(4)
RULES = {"zscore": ZSCORE, "mad": MAD, "iqr": IQR, "quantile": QUANTILE}
NINE_IN_TEN = 1.6448536269514722  # of normal deviates are smaller
_VALUES = "Array(f8, 1, 'C', readonly=True)"
_LOW, _CENTRE, _HIGH, _UNIT = range(4)


@inlined
def _bounded(value: float) -> float:
    return min(max(value, -LARGEST), LARGEST)


@kernel(f"void({_VALUES}, u4[::1], i8[::1])")
def _count(values: np.ndarray, groups: np.ndarray, counts: np.ndarray) -> None:
    for at in range(len(values)):
        counts[groups[at]] += abs(values[at]) < np.inf


@kernel(f"void({_VALUES}, u4[::1], i8[::1], f8[::1])")
def _lay_out(values: np.ndarray, groups: np.ndarray, places: np.ndarray, laid: np.ndarray) -> None:
    for at in range(len(values)):
        if abs(values[at]) < np.inf:
            laid[places[groups[at]]] = _bounded(values[at])
            places[groups[at]] += 1


@part_of_kernel
def _moments(values: np.ndarray) -> tuple[float, float]:
    total = squares = 0.0
    for value in values:
        total += value - values[0]
    mean = values[0] + total / len(values)
    for value in values:
        squares += (value - mean) ** 2
    return mean, math.sqrt(squares / len(values))


@kernel("void(f8[::1], i8[::1], i8, f8[:, ::1])")
def _measure(laid: np.ndarray, offsets: np.ndarray, rule: int, spreads: np.ndarray) -> None:
    """It uses up the values."""
    for group in range(len(offsets) - 1):
        own = laid[offsets[group] : offsets[group + 1]]
        if not len(own):
            continue
        if rule == ZSCORE:
            centre, unit = _moments(own)
            low = high = centre
        else:
            low = high = centre = quantile(own, 0.5)
            if rule == IQR:
                low, high = quantile(own, 0.25), quantile(own, 0.75)
            total = 0.0
            for at in range(len(own)):
                own[at] = abs(own[at] - centre)
                total += own[at]
            if rule == IQR:
                unit = high - low
            elif rule == MAD:
                unit = MAD_TO_SIGMA * quantile(own, 0.5)
            else:
                unit = select(own, 9 * (len(own) - 1) // 10) / NINE_IN_TEN
            # Where most values are equal, the mean distance still tells a spike from a ripple.
            unit = unit or MEAN_TO_SIGMA * total / len(own)
        spreads[group, _LOW], spreads[group, _HIGH] = low, high
        spreads[group, _CENTRE], spreads[group, _UNIT] = centre, unit or np.inf


@kernel(f"void({_VALUES}, u4[::1], f8[:, ::1], f8[::1], f8[::1])")
def _score(
    values: np.ndarray,
    groups: np.ndarray,
    spreads: np.ndarray,
    scores: np.ndarray,
    expected: np.ndarray,
) -> None:
    for at in range(len(values)):
        group, value = groups[at], _bounded(values[at])
        if abs(values[at]) < np.inf:
            distance = max(value - spreads[group, _HIGH], spreads[group, _LOW] - value, 0.0)
            scores[at], expected[at] = distance / spreads[group, _UNIT], spreads[group, _CENTRE]
        else:
            scores[at] = expected[at] = np.nan


def judge_rows(values: np.ndarray, groups: np.ndarray, method: str) -> tuple[np.ndarray, ...]:
    """Each value's score and its group's middle, or NaN. `groups` numbers each value's group.

    >>> judge_rows(np.array([1.0, 5.0, 3.0]), np.array([0, 1, 0]), "zscore")
    (array([1., 0., 1.]), array([2., 5., 2.]))
    """
    values, groups = np.ascontiguousarray(values, float), np.require(groups, np.uint32, ["C", "W"])
    stretches, count = threads.split(len(values)), int(groups.max(initial=0)) + 1
    # The spare counters keep two threads off one cache line.
    counts = np.zeros((len(stretches), count + 16), np.int64)

    def count_values(part: int, start: int, stop: int) -> None:
        _count(values[start:stop], groups[start:stop], counts[part])

    def lay_out(part: int, start: int, stop: int) -> None:
        _lay_out(values[start:stop], groups[start:stop], places[part], scores)

    def measure(first: int, stop: int) -> None:
        _measure(scores, offsets[first : stop + 1], RULES[method], spreads[first:stop])

    def score(part: int, start: int, stop: int) -> None:
        rows = slice(start, stop)
        _score(values[rows], groups[rows], spreads, scores[rows], expected[rows])

    scores, expected, spreads = np.empty(len(values)), np.empty(len(values)), np.empty((count, 4))
    threads.run_morsels(STAGE, stretches, count_values)
    offsets = np.concatenate([[0], counts.sum(axis=0).cumsum()])
    places = offsets[:-1] + counts.cumsum(axis=0) - counts
    # The scores' memory first serves to lay the values out.
    threads.run_morsels(STAGE, stretches, lay_out)
    for_groups(offsets[: count + 1], measure)
    threads.run_morsels(STAGE, stretches, score)
    return scores, expected
