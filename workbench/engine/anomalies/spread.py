"""The z-score, MAD and IQR rules: a value's distance from the middle of its group."""

import math

import numpy as np

from workbench.engine.anomalies.ranks import MAD_TO_SIGMA, MEAN_TO_SIGMA, quantile
from workbench.engine.columns.kernels import kernel, part_of_kernel

LARGEST = 1e150  # squares of larger values overflow
ZSCORE, MAD, IQR = range(3)
RULES = {"zscore": ZSCORE, "mad": MAD, "iqr": IQR}


@part_of_kernel
def _mean_distance(values: np.ndarray, centre: float) -> float:
    total = 0.0
    for value in values:
        total += abs(value - centre)
    return total / len(values)


@part_of_kernel
def _moments(values: np.ndarray) -> tuple[float, float]:
    total = squares = 0.0
    for value in values:
        total += value - values[0]
    mean = values[0] + total / len(values)
    for value in values:
        squares += (value - mean) ** 2
    return mean, math.sqrt(squares / len(values))


@kernel("void(f8[::1], i8[::1], i8, f8[::1], f8[::1])")
def judge_groups(
    values: np.ndarray, offsets: np.ndarray, rule: int, scores: np.ndarray, expected: np.ndarray
) -> None:
    for group in range(len(offsets) - 1):
        rows = slice(offsets[group], offsets[group + 1])
        own, out = values[rows], scores[rows]
        if not len(own):
            continue
        if rule == ZSCORE:
            centre, unit = _moments(own)
            low = high = centre
        else:
            for at in range(len(own)):
                out[at] = own[at]
            low = high = centre = quantile(out, 0.5)
            if rule == IQR:
                low, high = quantile(out, 0.25), quantile(out, 0.75)
                unit = high - low
            else:
                for at in range(len(own)):
                    out[at] = abs(own[at] - centre)
                unit = MAD_TO_SIGMA * quantile(out, 0.5)
            # Where most values are equal, the mean distance still tells a spike from a ripple.
            unit = unit or MEAN_TO_SIGMA * _mean_distance(own, centre)
        for at in range(len(own)):
            out[at] = max(own[at] - high, low - own[at], 0.0) / unit if unit else 0.0
        expected[rows] = centre
