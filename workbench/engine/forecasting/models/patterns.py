"""Learn one series' seasonal pattern by predicting each of its cycles from the others."""

from typing import NamedTuple

import numpy as np

from workbench.engine.columns.kernels import kernel, part_of_kernel
from workbench.engine.forecasting.models.optimiser import copy_into

# The weight of a cycle beside its neighbour: from a fixed pattern to one that changes quickly.
MEMORIES = (1.0, 0.85, 0.7, 0.5, 0.3)
# The trend of the first and the last half season is extrapolated, so those points count less.
EDGE_WEIGHT = 0.5
# With just two cycles all memories predict alike, and rounding must not choose among them.
CLEARLY_LESS = 1 - 1e-9
DAYS, FEWEST_POINTS_A_DAY = 7, 4


class Pattern(NamedTuple):
    """The seasonality of one series, with its squared error in cross-validation."""

    effects: np.ndarray
    error: float
    own_share: float
    slow_share: float
    doubt: float


@part_of_kernel
def _blur(values: np.ndarray, width: int, sums: np.ndarray) -> None:
    """Replace each value by the mean of those within `width` of it."""
    sums[0] = 0.0
    for at in range(len(values)):
        sums[at + 1] = sums[at] + values[at]
    for at in range(len(values)):
        first, stop = max(at - width, 0), min(at + width + 1, len(values))
        values[at] = (sums[stop] - sums[first]) / (stop - first)


@part_of_kernel
def _other_cycles(
    values: np.ndarray, weights: np.ndarray, season: int, memory: float, sums: np.ndarray
) -> None:
    """Weighted sums of the same place in all other cycles (row 0), and of the weights (row 1)."""
    size = len(values)
    for place in range(season):
        total = mass = 0.0
        at = place
        while at < size:
            sums[0, at], sums[1, at] = total, mass
            total, mass = memory * (total + weights[at] * values[at]), memory * (mass + weights[at])
            at += season
        total = mass = 0.0
        while at >= season:
            at -= season
            sums[0, at] += total
            sums[1, at] += mass
            total, mass = memory * (total + weights[at] * values[at]), memory * (mass + weights[at])


@kernel("UniTuple(f8, 4)(f8[::1], f8[::1], i8, f8[::1])")
def _cross_validate(
    swings: np.ndarray, units: np.ndarray, season: int, effects: np.ndarray
) -> tuple[float, float, float, float]:
    """Find the memory, blur and shrinkage with which the other cycles best predict each cycle.

    Gives the figures of a `Pattern`. A swing times its unit is in the units of the series.
    """
    size = len(swings)
    weights, blurred, sums = np.empty(size), np.empty(size), np.empty((2, size + 1))
    for at in range(size):
        weights[at] = 1.0 if season // 2 <= at < size - season // 2 else EDGE_WEIGHT
    best, best_in_units, own_share, doubt, best_width, width = np.inf, np.inf, 0.0, 0.0, 0, 0
    while width * 16 <= season:
        copy_into(blurred, swings)
        for _ in range(2 if width else 0):
            _blur(blurred, width, sums[0])
        for memory in MEMORIES:
            _other_cycles(blurred, weights, season, memory, sums)
            agreement = power = 0.0
            for at in range(size):
                guess = sums[0, at] / sums[1, at]
                agreement += weights[at] * guess * swings[at]
                power += weights[at] * guess * guess
            shrink = min(agreement / power, 1.0) if agreement > 0 else 0.0
            error = in_units = 0.0
            for at in range(size):
                miss = weights[at] * (swings[at] - shrink * sums[0, at] / sums[1, at]) ** 2
                error += miss
                in_units += miss * units[at] ** 2
            if error < best * CLEARLY_LESS:
                best, best_in_units, own_share, doubt, best_width = error, in_units, 0.0, 0.0, width
                for at in range(size):
                    share = shrink / (sums[1, at] + weights[at])
                    effects[at] = share * (sums[0, at] + weights[at] * blurred[at])
                    own_share += share * weights[at] / size
                    surprise = (blurred[at] - sums[0, at] / sums[1, at]) * units[at]
                    doubt += share * weights[at] * (1 - share * weights[at]) * surprise**2 / size
        width = max(1, 2 * width)
    return best_in_units, own_share / (2 * best_width + 1), own_share, doubt


def learn(swings: np.ndarray, units: np.ndarray, season: int) -> Pattern:
    """The pattern in a series' distances from its trend, over two seasons or more."""

    def pattern(swings: np.ndarray, season: int) -> Pattern:
        effects = np.zeros(len(swings))
        return Pattern(effects, *_cross_validate(swings, units, season, effects))

    whole = pattern(swings, season)
    day, left_over = divmod(season, DAYS)
    if left_over or day < FEWEST_POINTS_A_DAY:
        return whole
    # A week of hours has seven times as many days to learn the shape of a day from.
    daily = pattern(swings, day)
    weekly = pattern(swings - daily.effects, season)
    nested = Pattern(
        daily.effects + weekly.effects,
        # The days have seen the week that is held out.
        weekly.error / (1 - daily.own_share * (1 - weekly.own_share)) ** 2,
        1 - (1 - daily.own_share) * (1 - weekly.own_share),
        1 - (1 - daily.slow_share) * (1 - weekly.slow_share),
        daily.doubt + weekly.doubt,
    )
    return nested if nested.error < whole.error else whole
