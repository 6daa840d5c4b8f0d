"""Seasonal effects, to start a model from or to take out of a series before fitting one."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workbench.engine.columns.kernels import kernel
from workbench.engine.forecasting.models.optimiser import PERFECT
from workbench.engine.forecasting.models.panel import Panel
from workbench.engine.forecasting.models.patterns import learn
from workbench.engine.forecasting.models.projection import Estimate

SMALLEST_FACTOR = 0.01
RECURRING = 0.2  # the share of the variance around the trend
SIGNIFICANT = 1.645  # the normal quantile of the Theta method's test


class Seasonality(NamedTuple):
    effects: Panel  # in line with the series
    multiplies: np.ndarray  # whether an effect `e` means times `1 + e` or plus `e`
    own_share: np.ndarray  # how much of a point's own noise went into its effect
    slow_share: np.ndarray  # the same for noise that lasts, which a blur does not thin out
    doubt: np.ndarray  # the variance of an effect's estimate, in the units of the series
    season: int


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
    patterns = [learn(swings[row], units[row], season) for row in range(len(panel))]
    swings, units = _swings(panel, season, multiplies)
    for row in np.flatnonzero(multiplies).tolist():
        ratios = learn(swings[row], units[row], season)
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
