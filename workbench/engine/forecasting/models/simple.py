"""The models that need no search: naive, a straight line, and those for intermittent demand."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from workbench.engine.columns.kernels import kernel
from workbench.engine.forecasting.models.panel import Panel
from workbench.engine.forecasting.models.projection import Estimate, Projection, lines

CROSTON_ALPHA = 0.1
# How fast the chance of a demand may move, for the method of Teunter, Syntetos and Babai.
CHANCE_RATES = (0.01, 0.03, 0.1, 0.2, 0.4)
UNLIKELY, STOPPED_RATE = 0.001, 0.1


def _straight(start: np.ndarray, slope: Any, gain: Any, **rest: np.ndarray) -> Projection:
    """A line from `start` on, which keeps the share `gain` of every error."""
    head, impulse = np.column_stack([start, start + slope]), np.ones((len(start), 2))
    impulse[:, 1] = gain
    return Projection.of(
        head, impulse, np.ones((len(start), 1)), constant=0 * start + slope, **rest
    )


def fit_naive(panel: Panel, season: int) -> Estimate:
    """Repeat the last season, which may be of one point."""
    size = len(panel)
    fitted = np.where(panel.times >= season, np.roll(panel.values, season), np.nan)
    errors = panel.values - fitted
    # With no season before the last, the best guess of an error is how far the values differ.
    alone = panel.spread(panel.lengths == season)
    errors[alone] = np.sqrt(2) * (panel.values - panel.spread(panel.mean(panel.values)))[alone]
    projection = _straight(
        np.zeros(size), 0, 0, cycle=panel.tails(season), cycle_gain=np.ones(size)
    )
    names = ["Naive" if season == 1 else "Seasonal naive"] * size
    return Estimate(projection, fitted, errors, np.zeros(size), names, [{} for _ in names])


def fit_linear(panel: Panel) -> Estimate:
    before, slopes = lines(panel)
    fitted = panel.spread(before) + panel.spread(slopes) * (panel.times + 1)
    start, size = before + slopes * (panel.lengths + 1), len(panel)
    projection = _straight(start, slopes, 0, trended=np.ones(size, bool))
    pairs = np.column_stack([before + slopes, slopes]).tolist()
    parameters = [{"intercept": intercept, "slope": slope} for intercept, slope in pairs]
    errors, names = panel.values - fitted, ["Linear trend"] * size
    return Estimate(projection, fitted, errors, np.full(size, 2), names, parameters)


@kernel("f8(f8[::1], f8, f8[::1])")
def _croston(values: np.ndarray, alpha: float, fitted: np.ndarray) -> float:
    """Smooth the size of the demands and the time between them. Gives the forecast."""
    demand, interval, waited = 0.0, 0.0, 0
    for time in range(len(values)):
        fitted[time] = demand / interval if interval else 0.0
        waited += 1
        if values[time] != 0:
            rate = alpha if interval else 1.0
            demand += rate * (values[time] - demand)
            interval += rate * (waited - interval)
            waited = 0
    return demand / interval if interval else 0.0


def fit_croston(panel: Panel, fixed: Mapping[str, Any]) -> Estimate:
    alpha, size = fixed.get("alpha", CROSTON_ALPHA), len(panel)
    fitted = panel.with_values(np.empty(len(panel.values)))
    levels = np.array([_croston(panel[row], alpha, fitted[row]) for row in range(size)])
    projection = _straight(levels, 0, alpha * panel.mean(panel.values != 0))
    errors, parameters = panel.values - fitted.values, [{"alpha": alpha} for _ in range(size)]
    return Estimate(
        projection, fitted.values, errors, np.ones(size), ["Croston"] * size, parameters, lumpy=True
    )


@kernel("UniTuple(f8, 2)(f8[::1], f8, f8[::1])")
def _tsb(values: np.ndarray, rate: float, fitted: np.ndarray) -> tuple[float, float]:
    """Smooth the size of the demands and their chance. Gives the forecast and the squared error."""
    total, count = 0.0, 0
    for value in values:
        total += value
        count += value != 0
    demand, chance, squares = total / max(count, 1), count / len(values), 0.0
    for time, value in enumerate(values):
        fitted[time] = chance * demand
        squares += (value - fitted[time]) ** 2
        chance += rate * ((value != 0) - chance)
        if value != 0:
            demand += CROSTON_ALPHA * (value - demand)
    return chance * demand, squares


def _has_stopped(values: np.ndarray) -> bool:
    """Whether the zeros at the end are too many to be chance."""
    silence = int(np.argmax(values[::-1] != 0))
    return (values[: len(values) - silence] == 0).mean() ** silence < UNLIKELY


def fit_tsb(panel: Panel) -> Estimate:
    """Croston's idea without its bias, and with a forecast that fades once the demand stops."""
    size, fitted = len(panel), panel.with_values(np.empty(len(panel.values)))
    levels, rates = np.empty(size), np.empty(size)
    for row in range(size):
        values, out = panel[row], fitted[row]
        slowest = STOPPED_RATE * _has_stopped(values)
        allowed = [rate for rate in CHANCE_RATES if rate >= slowest]
        rates[row] = allowed[np.argmin([_tsb(values, rate, out)[1] for rate in allowed])]
        levels[row], _ = _tsb(values, rates[row], out)
    parameters = [{"alpha": CROSTON_ALPHA, "beta": rate} for rate in rates.tolist()]
    errors, names = panel.values - fitted.values, ["Croston (TSB)"] * size
    projection = _straight(levels, 0, rates)
    return Estimate(
        projection, fitted.values, errors, np.full(size, 2), names, parameters, lumpy=True
    )
