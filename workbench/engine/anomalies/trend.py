"""A series' steady rise or fall, on which a running median would only repeat the values."""

import numpy as np

from workbench.engine.anomalies.ranks import difference, median_size, running_median
from workbench.engine.columns.kernels import part_of_kernel

FEWEST_FOR_A_TREND = 8
GAP, LONG_GAP = 1.5, 10.0  # in usual steps
SLOPE_ERROR = 0.2  # over a long gap, this much of the trend may be a guess


@part_of_kernel
def _goes_on_in_gaps(clock: np.ndarray, values: np.ndarray, slopes: np.ndarray) -> bool:
    """A meter runs on while nobody reads it, but a shop's total stands still on Sundays."""
    going = standing = 0.0
    for at in range(1, len(values)):
        steps, rise = clock[at] - clock[at - 1], values[at] - values[at - 1]
        if steps > GAP:
            going += abs(rise - slopes[at] * steps)
            standing += abs(rise - slopes[at])
    return going < standing / 2


@part_of_kernel
def take_out_trend(clock: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The values less the sum of their median slopes, which leaves spikes and jumps in place."""
    size = len(values)
    if size < FEWEST_FOR_A_TREND:
        return values
    lag = max(size // 12, 2)
    rises = difference(values[lag:], values[:-lag])
    usual = running_median(rises, max(3 * lag, 12))
    jitter = median_size(difference(rises[1:], rises[:-1])) / 2
    if median_size(usual) <= max(median_size(difference(rises, usual)), jitter):
        return values
    slopes = np.empty(size)
    for at in range(size):
        slopes[at] = usual[min(max(at - (lag + 1) // 2, 0), len(usual) - 1)] / lag
    goes_on = _goes_on_in_gaps(clock, values, slopes)
    rest, trend = values.copy(), 0.0
    for at in range(1, size):
        steps = clock[at] - clock[at - 1]
        rise = slopes[at] * (steps if goes_on and steps > GAP else 1.0)
        if goes_on and steps > LONG_GAP:
            doubt = SLOPE_ERROR * abs(rise)
            rise = min(max(values[at] - values[at - 1], rise - doubt), rise + doubt)
        trend += rise
        rest[at] -= trend
    return rest
