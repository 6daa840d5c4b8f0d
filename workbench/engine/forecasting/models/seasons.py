"""Seasonal effects, to start a model from or to take out of a series before fitting one."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workbench.engine.columns.kernels import kernel, part_of_kernel
from workbench.engine.forecasting.models.optimiser import PERFECT, copy_into
from workbench.engine.forecasting.models.panel import Panel
from workbench.engine.forecasting.models.projection import Estimate

# The weight of a cycle beside its neighbour: from a fixed pattern to one that changes quickly.
MEMORIES = (1.0, 0.85, 0.7, 0.5, 0.3)
# The trend of the first and the last half season is extrapolated, so those points count less.
EDGE_WEIGHT = 0.5
SMALLEST_FACTOR = 0.01
DAYS, FEWEST_POINTS_A_DAY = 7, 4
RECURRING = 0.2  # the share of the variance around the trend
SIGNIFICANT = 1.645  # the normal quantile of the Theta method's test


class Seasonality(NamedTuple):
    effects: Panel  # in line with the series
    multiplies: np.ndarray  # whether an effect `e` means times `1 + e` or plus `e`
    own_share: np.ndarray  # how much of a point's own noise went into its effect
    slow_share: np.ndarray  # the same for noise that lasts, which a blur does not thin out
    doubt: np.ndarray  # the variance of an effect's estimate, in the units of the series
    season: int


class _Pattern(NamedTuple):
    """The seasonality of one series, with its squared error in cross-validation."""

    effects: np.ndarray
    error: float
    own_share: float
    slow_share: float
    doubt: float


@kernel("void(f8[::1], i8[::1], i8, f8[::1])")
def _trends(values: np.ndarray, offsets: np.ndarray, season: int, trends: np.ndarray) -> None:
    """Centred moving averages over a season, continued to both ends as straight lines."""
    half = season // 2
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        first, last = start + half, stop - half - 1
        total = 0.0
        for at in range(start, start + 2 * half):
            total += values[at]
        for at in range(first, last + 1):
            total += values[at + half]
            ends = 0.0 if season % 2 else (values[at - half] + values[at + half]) / 2
            trends[at] = (total - ends) / season
            total -= values[at - half]
        span = min(season, last - first)
        for step in range(1, half + 1):
            trends[first - step] = (
                trends[first] - step * (trends[first + span] - trends[first]) / span
            )
            trends[last + step] = trends[last] + step * (trends[last] - trends[last - span]) / span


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

    Gives the figures of a `_Pattern`. A swing times its unit is in the units of the series.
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
            if error < best:
                best, best_in_units, own_share, doubt, best_width = error, in_units, 0.0, 0.0, width
                for at in range(size):
                    share = shrink / (sums[1, at] + weights[at])
                    effects[at] = share * (sums[0, at] + weights[at] * blurred[at])
                    own_share += share * weights[at] / size
                    surprise = (blurred[at] - sums[0, at] / sums[1, at]) * units[at]
                    doubt += share * weights[at] * (1 - share * weights[at]) * surprise**2 / size
        width = max(1, 2 * width)
    return best_in_units, own_share / (2 * best_width + 1), own_share, doubt


def _learn(swings: np.ndarray, units: np.ndarray, season: int) -> _Pattern:
    def pattern(swings: np.ndarray, season: int) -> _Pattern:
        effects = np.zeros(len(swings))
        return _Pattern(effects, *_cross_validate(swings, units, season, effects))

    whole = pattern(swings, season)
    day, left_over = divmod(season, DAYS)
    if left_over or day < FEWEST_POINTS_A_DAY:
        return whole
    # A week of hours has seven times as many days to learn the shape of a day from.
    daily = pattern(swings, day)
    weekly = pattern(swings - daily.effects, season)
    nested = _Pattern(
        daily.effects + weekly.effects,
        # The days have seen the week that is held out.
        weekly.error / (1 - daily.own_share * (1 - weekly.own_share)) ** 2,
        1 - (1 - daily.own_share) * (1 - weekly.own_share),
        1 - (1 - daily.slow_share) * (1 - weekly.slow_share),
        daily.doubt + weekly.doubt,
    )
    return nested if nested.error < whole.error else whole


def _swings(panel: Panel, season: int, multiplies: np.ndarray) -> tuple[Panel, Panel]:
    """How far each point is from the trend, and the unit of that: the trend itself, or 1."""
    if season < 2 or (panel.lengths < 2 * season).any():
        raise ValueError(f"Each series needs two seasons of {season}.")
    trends = np.empty(len(panel.values))
    _trends(panel.values, panel.offsets, season, trends)
    # An extrapolated trend can reach zero although the series does not.
    edges = _edges(panel, season) & panel.spread(multiplies)
    trends[edges] = np.maximum(trends, panel.spread(panel.reduce(np.minimum, panel.values)))[edges]
    units = np.where(panel.spread(multiplies), trends, 1)
    return panel.with_values((panel.values - trends) / units), panel.with_values(units)


def _edges(panel: Panel, season: int) -> np.ndarray:
    times = panel.times
    return (times < season // 2) | (times >= panel.spread(panel.lengths) - season // 2)


def is_positive(panel: Panel) -> np.ndarray:
    return panel.reduce(np.minimum, panel.values) > 0


def classical_cycles(panel: Panel, season: int, multiplies: np.ndarray) -> np.ndarray:
    """The effects of the classical decomposition: a row a series, from its first point on."""
    swings, _ = _swings(panel, season, multiplies)
    inner = ~_edges(panel, season)
    cells = (panel.spread(np.arange(len(panel)) * season) + panel.times % season)[inner]
    cycles = (np.bincount(cells, swings.values[inner]) / np.bincount(cells)).reshape(-1, season)
    bias = cycles.mean(axis=1, keepdims=True)
    return (cycles - bias) / (1 + bias * multiplies[:, None])


def _repeat(panel: Panel, cycles: np.ndarray) -> np.ndarray:
    return cycles[panel.spread(np.arange(len(panel))), panel.times % cycles.shape[1]]


def classical(panel: Panel, season: int) -> Seasonality:
    """A fixed pattern, for the series whose autocorrelation at the season is significant."""
    multiplies = is_positive(panel)
    seasonal = np.zeros(len(panel), bool)
    for row in range(len(panel)):
        centred = panel[row] - panel[row].mean()
        power = np.abs(np.fft.rfft(centred, 2 * len(centred))) ** 2
        covariances = np.fft.irfft(power)[: season + 1]
        squares = (covariances / covariances[0]) ** 2
        seasonal[row] = len(centred) * squares[-1] > SIGNIFICANT**2 * (2 * squares[:-1].sum() - 1)
    cycles = classical_cycles(panel, season, multiplies) * seasonal[:, None]
    effects = panel.with_values(_repeat(panel, cycles))
    swings, units = _swings(panel, season, multiplies)
    own_share = seasonal * season / panel.lengths
    doubt = own_share * panel.mean(((swings.values - effects.values) * units.values) ** 2)
    return Seasonality(effects, multiplies, own_share, own_share, doubt, season)


def adaptive(panel: Panel, season: int) -> Seasonality:
    """A pattern that is as changeable, as smooth and as strong as each series bears out."""
    multiplies = is_positive(panel)
    swings, units = _swings(panel, season, np.zeros(len(panel), bool))
    patterns = [_learn(swings[row], units[row], season) for row in range(len(panel))]
    swings, units = _swings(panel, season, multiplies)
    for row in np.flatnonzero(multiplies).tolist():
        ratios = _learn(swings[row], units[row], season)
        if ratios.error < patterns[row].error and 1 + ratios.effects.min() >= SMALLEST_FACTOR:
            patterns[row] = ratios
        else:
            multiplies[row] = False
    effects = Panel.of(pattern.effects for pattern in patterns)
    own_share, slow_share, doubt = np.array([pattern[2:] for pattern in patterns]).T
    return Seasonality(effects, multiplies, own_share, slow_share, doubt, season)


def strength(panel: Panel, season: int) -> np.ndarray:
    """The share of the variance around the trend that a fixed pattern explains."""
    multiplies = is_positive(panel)
    swings, _ = _swings(panel, season, multiplies)
    rest = swings.values - _repeat(panel, classical_cycles(panel, season, multiplies))
    inner = ~_edges(panel, season)
    total = panel.mean(inner * swings.values**2)
    return np.where(total > 1e-20, 1 - panel.mean(inner * rest**2) / total, 0)


def recurs(panel: Panel, season: int) -> np.ndarray:
    """Whether the pattern explains much of each series even when it is learnt from other cycles."""
    seasonality = adaptive(panel, season)
    swings, _ = _swings(panel, season, seasonality.multiplies)
    rest = panel.mean((swings.values - seasonality.effects.values) ** 2)
    return rest / (1 - seasonality.own_share) ** 2 < (1 - RECURRING) * panel.mean(swings.values**2)


def around(panel: Panel, seasonality: Seasonality, fit: Callable[[Panel], Estimate]) -> Estimate:
    """Fit a model without a season to the adjusted series, and put the season back."""
    effects, multiplies = seasonality.effects.values, panel.spread(seasonality.multiplies)
    factors, terms = 1 + effects * multiplies, effects * ~multiplies
    estimate = fit(panel.with_values((panel.values - terms) / factors))
    cycle = seasonality.effects.tails(seasonality.season)
    estimate.fitted = estimate.fitted * factors + terms
    squares = panel.mean(np.nan_to_num(panel.values - estimate.fitted) ** 2)
    estimate.projection = dataclasses.replace(
        estimate.projection,
        cycle=cycle,
        multiplies=seasonality.multiplies,
        cycle_noise=seasonality.doubt / np.maximum(squares, PERFECT),
    )
    estimate.spent = estimate.spent + seasonality.own_share * panel.lengths
    estimate.absorbed = 1 - (1 - seasonality.slow_share) / (1 - seasonality.own_share)
    for row in np.flatnonzero(cycle.any(axis=1)):
        estimate.descriptions[row] += ", seasonally adjusted"
        kind = "multiplicative" if seasonality.multiplies[row] else "additive"
        estimate.parameters[row]["adjustment"] = kind
    return estimate
