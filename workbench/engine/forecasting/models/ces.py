"""Complex exponential smoothing (Svetunkov, Kourentzes and Ord), without a season.

One complex parameter spans decay, a steady level and growth, so there is no form to choose.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from workbench.engine.columns.kernels import kernel
from workbench.engine.forecasting.models.optimiser import copy_into, minimiser
from workbench.engine.forecasting.models.panel import Panel
from workbench.engine.forecasting.models.projection import NEVER, Estimate, Projection

NAMES = ("alpha_real", "alpha_imaginary", "initial_level")
LOWER = (0.5, 0.5, -np.inf)
UPPER = (1.99, 1.5, np.inf)
FIRST_REALS = (1.15, 1.7)
TOLERANCE = 0.005
# Growth is exponential until the forecast is this many times its start, and straight from there.
MOST_GROWTH = 2.0


@kernel("f8(f8[::1], UniTuple(f8[::1], 2), f8[::1])")
def _residuals(point: np.ndarray, problem: Any, out: np.ndarray) -> float:
    values, states = problem
    real, imaginary, level = point[0], point[1], point[2]
    # The potential starts where a steady level would hold it.
    potential = level / real
    # Old errors must fade: both roots of the matrix that discounts them lie in the unit circle.
    trace = 2 - 2 * real + imaginary
    determinant = (1 - real + imaginary) * (1 - real) + (1 - imaginary) * (1 - real - imaginary)
    if determinant >= 1 or abs(trace) >= 1 + determinant:
        return np.inf
    squares = 0.0
    for time in range(len(values)):
        error = out[time] = values[time] - level
        squares += error * error
        level, potential = (
            level - (1 - imaginary) * potential + (real - imaginary) * error,
            level + (1 - real) * potential + (real + imaginary) * error,
        )
    states[0], states[1] = level, potential
    return squares


_minimise = minimiser(_residuals)


@kernel("void(f8[::1], f8[::1], f8[::1], f8[::1], f8[::1], f8[::1])")
def _fit(
    values: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    best_point: np.ndarray,
    states: np.ndarray,
    errors: np.ndarray,
) -> None:
    best, point = np.inf, np.empty(len(lower))
    for real in FIRST_REALS:
        point[0], point[1], point[2] = real, 1.0, values[0]
        squares = _minimise(point, lower, upper, (values, states), len(values), TOLERANCE)
        if squares < best:
            best = squares
            copy_into(best_point, point)
    _residuals(best_point, (values, states), errors)


def fit_ces(panel: Panel, fixed: Mapping[str, Any]) -> Estimate:
    size = len(panel)
    lower = np.array([fixed.get(*pair) for pair in zip(NAMES, LOWER, strict=True)], np.float64)
    upper = np.array([fixed.get(*pair) for pair in zip(NAMES, UPPER, strict=True)], np.float64)
    points, states = np.full((size, len(NAMES)), np.nan), np.full((size, 2), np.nan)
    errors = panel.with_values(np.full(len(panel.values), np.nan))
    for row in range(size):
        _fit(panel[row], lower, upper, points[row], states[row], errors[row])

    (real, imaginary, _), (level, potential) = points.T, states.T
    trace, determinant = 2 - real, 2 - real - imaginary
    weights = np.column_stack([trace, -determinant])
    second = level - (1 - imaginary) * potential
    head = np.column_stack([level, second, trace * second - determinant * level])
    gain = real - imaginary
    impulse = np.column_stack([np.ones(size), gain, gain - (1 - imaginary) * (real + imaginary)])
    growth = (trace + np.sqrt(np.maximum(trace**2 - 4 * determinant, 0))) / 2
    reach = np.where(growth > 1, np.log(MOST_GROWTH) / np.log(growth), NEVER)
    projection = Projection.of(head, impulse, weights, reach=reach, trended=np.ones(size, bool))
    parameters = [dict(zip(NAMES, point, strict=True)) for point in points.tolist()]
    spent, fitted = np.full(size, (lower < upper).sum()), panel.values - errors.values
    return Estimate(projection, fitted, errors.values, spent, ["CES"] * size, parameters)
