"""Exponential smoothing in its state-space form (ETS), and the Theta method, a case of it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.engine.columns.kernels import kernel
from workbench.engine.forecasting.models import seasons
from workbench.engine.forecasting.models.optimiser import aicc, copy_into, minimiser
from workbench.engine.forecasting.models.panel import Panel
from workbench.engine.forecasting.models.projection import Estimate, Projection, lines

NONE, ADDITIVE, MULTIPLICATIVE = range(3)
DAMPED = 2
ALPHA, BETA, GAMMA, PHI, LEVEL, TREND = range(6)
NAMES = ("alpha", "beta", "gamma", "phi", "initial_level", "initial_trend")
# An estimated gamma is a share of 1 - alpha, and beta is a share of alpha as in Holt's method.
LOWER = (1e-4, 1e-4, 1e-4, 0.8, -np.inf, -np.inf)
UPPER = (0.9999, 0.9999, 0.9999, 0.98, np.inf, np.inf)
# Alpha and beta to start from. The likelihood may peak at a steady level, at a restless one, and at
# a restless trend.
STARTS = ((0.15, 0.05), (0.7, 0.05), (0.9, 0.7))
TOLERANCE = 0.005


class Form(NamedTuple):
    error: int
    trend: int
    season: int

    def __str__(self) -> str:
        trend = ("N", "A", "Ad")[self.trend]
        return f"ETS({'NAM'[self.error]},{trend},{'NAM'[self.season]})"


def all_forms(season: int) -> list[Form]:
    """Additive errors under a multiplicative season are unstable, and left out."""
    return [
        Form(error, trend, kind)
        for kind in ((NONE, ADDITIVE, MULTIPLICATIVE) if season > 1 else (NONE,))
        for trend in (NONE, ADDITIVE, DAMPED)
        for error in (ADDITIVE, MULTIPLICATIVE)
        if (error, kind) != (ADDITIVE, MULTIPLICATIVE)
    ]


# The series, its first seasonal effects, room for the last states (level, trend, effects),
# whether errors are relative, whether the season multiplies, and whether gamma is a share.
PROBLEM = "Tuple((f8[::1], f8[::1], f8[::1], b1, b1, b1))"


@kernel(f"void(f8[::1], {PROBLEM}, f8[::1])")
def _smooth(point: np.ndarray, problem: Any, fitted: np.ndarray) -> None:
    values, cycle, states, _, multiplies, gamma_is_share = problem
    alpha, phi, level, trend = point[ALPHA], point[PHI], point[LEVEL], point[TREND]
    beta = alpha * point[BETA]
    gamma = point[GAMMA] * (1 - alpha) if gamma_is_share else point[GAMMA]
    for place in range(len(cycle)):
        states[2 + place] = cycle[place]
    place = 2
    for time in range(len(values)):
        trend *= phi
        level += trend
        effect = states[place]
        if multiplies:
            fitted[time] = level * (1 + effect)
            error = values[time] * (1 / (1 + effect)) - level
            states[place] = effect + gamma * (values[time] - fitted[time]) / level
        else:
            fitted[time] = level + effect
            error = values[time] - effect - level
            states[place] = effect + gamma * error
        level += alpha * error
        trend += beta * error
        place = place + 1 if place <= len(cycle) else 2
    states[0], states[1] = level, trend


@kernel(f"f8(f8[::1], {PROBLEM}, f8[::1])")
def _residuals(point: np.ndarray, problem: Any, out: np.ndarray) -> float:
    """Relative errors are scaled by the geometric mean of the fit, as their likelihood asks."""
    values, relative = problem[0], problem[3]
    _smooth(point, problem, out)
    squares = 0.0
    if not relative:
        for time in range(len(values)):
            out[time] = values[time] - out[time]
            squares += out[time] ** 2
        return squares
    logarithm, product = 0.0, 1.0
    for time in range(len(values)):
        if not out[time] > 0:
            return np.inf
        product *= out[time]
        if not 1e-100 < product < 1e100:
            logarithm, product = logarithm + math.log(product), 1.0
    unit = math.exp((logarithm + math.log(product)) / len(values))
    for time in range(len(values)):
        out[time] = unit * (values[time] / out[time] - 1)
        squares += out[time] ** 2
    return squares


_minimise = minimiser(_residuals)


@kernel("void(f8[::1], f8[::1], b1, b1, f8[::1])")
def _first_guess(
    values: np.ndarray, cycle: np.ndarray, multiplies: bool, trended: bool, point: np.ndarray
) -> None:
    """The level and the trend of the first points, without their season."""
    size = min(len(values), 10)
    middle, mean, moment = (size - 1) / 2, 0.0, 0.0
    for time in range(size):
        effect = cycle[time % len(cycle)]
        value = values[time] / (1 + effect) if multiplies else values[time] - effect
        mean += value / size
        moment += (time - middle) * value
    slope = 12 * moment / (size * (size * size - 1)) if trended else 0.0
    point[LEVEL], point[TREND] = mean - slope * (middle + 1), slope
    point[GAMMA], point[PHI] = 0.05, 0.95


@kernel(
    "i8(f8[::1], b1, i8[:, ::1], f8[:, ::1], f8[:, ::1], f8[:, ::1], f8[::1], f8[::1], f8[::1])"
)
def _choose(
    values: np.ndarray,
    positive: bool,
    forms: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    cycles: np.ndarray,
    best_point: np.ndarray,
    states: np.ndarray,
    fitted: np.ndarray,
) -> int:
    """Fit each form and keep the one with the best AICc. Gives its number, or -1."""
    size, best, chosen, point = len(values), np.inf, -1, np.empty(len(NAMES))
    for form in range(len(forms)):
        error, trend, season = forms[form, 0], forms[form, 1], forms[form, 2]
        relative, multiplies = error == MULTIPLICATIVE, season == MULTIPLICATIVE
        if relative and not positive:
            continue
        cycle, gamma_is_share = cycles[season], lower[form, GAMMA] < upper[form, GAMMA]
        problem = (values, cycle, states, relative, multiplies, gamma_is_share)
        spent = len(cycle) - 1 if season else 0
        for at in range(len(point)):
            spent += lower[form, at] < upper[form, at]
        for alpha, beta in STARTS:
            # Among several forms, a restless trend wins by chance more often than by merit.
            if beta > 0.5 and (trend == NONE or len(forms) > 1):
                continue
            _first_guess(values, cycle, multiplies, trend != NONE, point)
            point[ALPHA], point[BETA] = alpha, beta
            if relative and point[LEVEL] + point[TREND] <= 0:
                point[LEVEL], point[TREND] = values[0], 0.0
            squares = _minimise(point, lower[form], upper[form], problem, size, TOLERANCE)
            if squares < np.inf and aicc(squares, size, spent) < best - 1e-9:
                best, chosen = aicc(squares, size, spent), form
                copy_into(best_point, point)
    if chosen >= 0:
        season, gamma_is_share = forms[chosen, 2], lower[chosen, GAMMA] < upper[chosen, GAMMA]
        if gamma_is_share:
            best_point[GAMMA] *= 1 - best_point[ALPHA]
        problem = (values, cycles[season], states, False, season == MULTIPLICATIVE, False)
        _smooth(best_point, problem, fitted)
    return chosen


def _bounds(form: Form, fixed: Mapping[str, Any]) -> np.ndarray:
    bounds = np.array([LOWER, UPPER])
    for at, name in enumerate(NAMES):
        if name in fixed:
            bounds[:, at] = fixed[name]
    if form.trend == NONE:
        bounds[:, [BETA, TREND]] = 0
    if form.trend != DAMPED:
        bounds[:, PHI] = 1
    if form.season == NONE:
        bounds[:, GAMMA] = 0
    return bounds


def _parameters(form: Form, point: np.ndarray, cycle: np.ndarray) -> dict[str, Any]:
    used = (True, form.trend, form.season, form.trend == DAMPED, True, form.trend)
    found = {
        name: value for name, value, use in zip(NAMES, point.tolist(), used, strict=True) if use
    }
    if form.season == ADDITIVE:
        found["initial_season"] = cycle.tolist()
    elif form.season == MULTIPLICATIVE:
        found["initial_factors"] = (1 + cycle).tolist()
    return found


def _project(points: np.ndarray, states: np.ndarray, **rest: np.ndarray) -> Projection:
    alpha, phi, level, trend = points[:, ALPHA], points[:, PHI], states[:, 0], states[:, 1]
    gained = np.column_stack([0 * phi, phi, phi + phi**2, phi + phi**2 + phi**3])
    impulse = alpha[:, None] * (1 + points[:, [BETA]] * gained[:, :3])
    impulse[:, 0] = 1
    head = level[:, None] + trend[:, None] * gained[:, 1:]
    return Projection.of(head, impulse, np.column_stack([1 + phi, -phi]), **rest)


def fit_smoothing(
    panel: Panel, season: int, forms: Sequence[Form], fixed: Mapping[str, Any]
) -> Estimate:
    """The best of the forms for each series. Seasonal ones need two seasons of values."""
    size, positive = len(panel), seasons.is_positive(panel)
    cycles = np.zeros((size, 3, season))
    if season > 1:
        cycles[:, ADDITIVE] = seasons.classical_cycles(panel, season, np.zeros(size, bool))
        cycles[:, MULTIPLICATIVE] = seasons.classical_cycles(panel, season, positive)
    table = np.array(forms, np.int64)
    lower, upper = np.stack([_bounds(form, fixed) for form in forms], axis=1).copy()
    points, states = np.full((size, len(NAMES)), np.nan), np.full((size, 2 + season), np.nan)
    fitted = panel.with_values(np.full(len(panel.values), np.nan))
    chosen = np.zeros(size, np.int64)
    for row in range(size):
        results = points[row], states[row], fitted[row]
        chosen[row] = _choose(panel[row], positive[row], table, lower, upper, cycles[row], *results)

    error, trend, kind = table[chosen].T
    relative = error == MULTIPLICATIVE
    next_places = (panel.lengths[:, None] + np.arange(season)) % season
    projection = _project(
        points,
        states,
        cycle=np.take_along_axis(states[:, 2:], next_places, axis=1),
        multiplies=kind == MULTIPLICATIVE,
        cycle_gain=points[:, GAMMA],
        cycle_noise=(kind != NONE) * season / panel.lengths,
        relative=relative,
        trended=trend != NONE,
    )
    errors = (panel.values - fitted.values) / np.where(panel.spread(relative), fitted.values, 1)
    spent = (lower < upper).sum(axis=1)[chosen] + (kind != NONE) * (season - 1)
    descriptions = [str(forms[form]) for form in chosen.tolist()]
    parameters = [
        _parameters(forms[form], points[row], cycles[row, kind[row]])
        for row, form in enumerate(chosen.tolist())
    ]
    return Estimate(projection, fitted.values, errors, spent, descriptions, parameters)


def fit_theta(panel: Panel, fixed: Mapping[str, Any]) -> Estimate:
    """Simple smoothing that drifts by `1 - 1 / theta` of the slope of the whole series."""
    simple = fit_smoothing(panel, 1, [Form(ADDITIVE, NONE, NONE)], fixed)
    theta, (_, slopes) = fixed.get("theta", 2.0), lines(panel)
    drifts = slopes * (1 - 1 / theta)
    points, states = np.zeros((len(panel), len(NAMES))), np.zeros((len(panel), 3))
    fitted = panel.with_values(simple.fitted)
    for row, found in enumerate(simple.parameters):
        if "alpha" in fixed:  # the textbook's start, where there is nothing else to estimate
            found["initial_level"] = float(panel[row][0])
        points[row] = found["alpha"], 0, 0, 1, found["initial_level"] - drifts[row], drifts[row]
        _smooth(
            points[row], (panel[row], np.zeros(1), states[row], False, False, False), fitted[row]
        )
        found |= {"theta": theta, "slope": float(slopes[row])}
    projection = _project(points, states, trended=np.ones(len(panel), bool))
    errors, names = panel.values - fitted.values, ["Theta"] * len(panel)
    return Estimate(projection, fitted.values, errors, simple.spent + 1, names, simple.parameters)
