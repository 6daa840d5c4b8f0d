"""How far the future may be from a forecast.

A model's own variance takes the model as true and its parameters as known, and real outcomes
fall outside it too often. Each term added here is estimated from the series itself.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaincinv, ndtri, stdtrit

from workbench.engine.forecasting.models.panel import Panel
from workbench.engine.forecasting.models.projection import Estimate, Projection

FEWEST_FREEDOMS = 3.0
RECENT_SHARE = 0.25  # of the series: the age at which an error's weight falls to 1 / e
MOST_LAGS = 24
SKEWNESS_RANGE = (0.01, 3.0)


@dataclass
class Noise:
    """What the one-step errors of a model say. Each array has one figure a series."""

    variance: np.ndarray
    freedom: np.ndarray  # the degrees of freedom of that estimate
    persistence: np.ndarray  # how much more a sum of the errors varies than of independent ones
    skewness: np.ndarray  # of lumpy demand, and otherwise 0
    size: np.ndarray

    @classmethod
    def of(cls, panel: Panel, estimate: Estimate) -> Self:
        known = ~np.isnan(estimate.errors)
        errors, size = np.where(known, estimate.errors, 0), panel.reduce(np.add, known)
        squares, size = errors**2, np.maximum(size, 1)
        overall = panel.reduce(np.add, squares) / size
        ages = 1 - panel.times / panel.spread(panel.lengths)
        weights = known * np.exp(-ages / RECENT_SHARE)
        recent = np.nan_to_num(panel.mean(weights * squares) / panel.mean(weights))
        left = np.maximum(size - estimate.spent, 1)
        # A series that has become wilder may stay so, and a calm spell may end.
        variance = np.maximum(recent, (recent + overall) / 2) * size / left

        # A few large errors tell less about the variance than many even ones.
        kurtosis = np.nan_to_num(panel.reduce(np.add, squares**2) / size / overall**2)
        freedom = np.maximum(2 * left / (np.maximum(kurtosis, 3) - 1), FEWEST_FREEDOMS)
        skewness = np.nan_to_num(panel.reduce(np.add, squares * errors) / size / overall**1.5)
        skewness = np.clip(skewness, *SKEWNESS_RANGE) * estimate.lumpy
        persistence = _persistence(panel, errors) / (1 - estimate.absorbed)
        return cls(variance, freedom, persistence, skewness, size)


def _persistence(panel: Panel, errors: np.ndarray) -> np.ndarray:
    """Bartlett's long-run variance over the plain one, and at least 1."""
    spans, times = np.minimum(np.sqrt(panel.lengths), MOST_LAGS), panel.times
    shared = np.zeros(len(panel))
    for lag in range(1, int(spans.max()) + 1):
        products = errors * np.roll(errors, lag) * (times >= lag)
        shared += 2 * np.maximum(1 - lag / spans, 0) * panel.mean(products)
    return 1 + np.maximum(np.nan_to_num(shared / panel.mean(errors**2)), 0)


def multipliers(noises: list[Noise], level: float) -> tuple[np.ndarray, np.ndarray]:
    """How many standard deviations the bounds lie below and above the forecast."""
    quantile = 0.5 + level / 200
    below = stdtrit(np.mean([noise.freedom for noise in noises], axis=0), quantile)
    shape = 4 / np.mean([noise.skewness for noise in noises], axis=0) ** 2
    # The gamma distribution of that skewness has the longer upper tail. Without any, it is NaN.
    stretch = (gammaincinv(shape, quantile) - shape) / np.sqrt(shape) / ndtri(quantile)
    return below, below * np.fmax(stretch, 1)


def variances(projection: Projection, noise: Noise, mean: np.ndarray) -> np.ndarray:
    """The variance of one model's error at each step."""
    horizon = mean.shape[1]
    steps, size = np.arange(1, horizon + 1), noise.size[:, None]
    responses, factors = projection.responses(horizon), projection.factors(horizon)

    # All of these are multiples of the variance of a one-step error.
    earlier_errors = np.cumsum(responses**2, axis=1) - 1
    unknown_constant = np.cumsum(responses, axis=1) ** 2 / size
    unknown_slope = projection.trended[:, None] * 12 * (steps + size / 2) ** 2 / size**3
    carried = (earlier_errors + unknown_constant + unknown_slope) * noise.persistence[:, None]
    fresh = 1 + projection.cycle_noise[:, None]

    relative = projection.relative[:, None]
    unit_now = np.where(relative, mean, factors) ** 2
    unit_before = np.where(relative, np.cumsum((mean / factors) ** 2, axis=1) / steps, 1)
    return noise.variance[:, None] * (fresh * unit_now + carried * unit_before * factors**2)
