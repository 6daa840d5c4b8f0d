"""Least squares within bounds, by the method of Levenberg and Marquardt.

Every model here has a likelihood that can be written as a sum of squares. That takes about ten
steps to minimise, where a search without derivatives takes hundreds.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from workbench.engine.columns.kernels import kernel, part_of_kernel

MOST_STEPS = 60
MOST_TRIES = 10
NUDGE = 1e-6  # for derivatives; parameters and data are of the order of 1
PERFECT = 1e-20  # a mean square at which only rounding is left


@kernel("void(f8[:, ::1], f8[:, ::1])")
def _products(rows: np.ndarray, products: np.ndarray) -> None:
    for first in range(len(rows)):
        for second in range(first + 1):
            total = 0.0
            for at in range(rows.shape[1]):
                total += rows[first, at] * rows[second, at]
            products[first, second] = products[second, first] = total


@kernel("void(f8[:, ::1], i8[::1], f8, f8[::1], f8[::1], f8[::1], f8[::1])")
def _step(
    products: np.ndarray,
    free: np.ndarray,
    damping: float,
    lower: np.ndarray,
    upper: np.ndarray,
    point: np.ndarray,
    trial: np.ndarray,
) -> None:
    """Solve the damped normal equations. The gradient is the last column of `products`."""
    size = len(products) - 1
    system = np.empty((size, size + 1))
    for row in range(size):
        at, gradient = free[row], products[row, size]
        blocked = point[at] <= lower[at] if gradient > 0 else point[at] >= upper[at]
        idle = blocked or products[row, row] < PERFECT
        for column in range(size + 1):
            system[row, column] = 0.0 if idle else products[row, column]
        system[row, row] = 1.0 if idle else products[row, row] * (1 + damping)
    for pivot in range(size):
        for row in range(size):
            if row != pivot:
                ratio = system[row, pivot] / system[pivot, pivot]
                for column in range(pivot, size + 1):
                    system[row, column] -= ratio * system[pivot, column]
    for row in range(size):
        at = free[row]
        moved = point[at] - system[row, size] / system[row, row]
        trial[at] = min(max(moved, lower[at]), upper[at])


@part_of_kernel
def copy_into(target: np.ndarray, source: np.ndarray) -> None:
    """Assigning to a slice does the same, and takes seconds to compile."""
    for at in range(len(source)):
        target[at] = source[at]


@part_of_kernel
def aicc(squares: float, size: int, parameters: int) -> float:
    """Akaike's criterion for small samples. `parameters` does not count the variance."""
    count = parameters + 1
    penalty = 2 * count * size / max(size - count - 1, 0.01)
    return size * math.log(max(squares / size, PERFECT)) + penalty


def minimiser(residuals: Callable[[np.ndarray, Any, np.ndarray], float]) -> Callable[..., float]:
    """A part of a kernel that minimises `residuals(point, problem, out)`.

    That function writes `size` residuals and returns their sum of squares, or infinity where the
    point is not allowed. A parameter whose bounds are equal is fixed. The search ends when a step
    gains less than `tolerance` in twice the log-likelihood.
    """

    @part_of_kernel
    def minimise(
        point: np.ndarray,
        lower: np.ndarray,
        upper: np.ndarray,
        problem: Any,
        size: int,
        tolerance: float,
    ) -> float:
        free, trial, count = np.empty(len(point), np.int64), np.empty(len(point)), 0
        for at in range(len(point)):
            trial[at] = point[at] = min(max(point[at], lower[at]), upper[at])
            if lower[at] < upper[at]:
                free[count] = at
                count += 1
        slopes, products = np.empty((count + 1, size)), np.empty((count + 1, count + 1))
        current = slopes[count]
        cost = residuals(point, problem, current)
        damping = 0.05
        for _ in range(MOST_STEPS):
            if count == 0 or not size * PERFECT < cost < np.inf:
                break
            for row in range(count):
                at = free[row]
                nudge = NUDGE if point[at] + NUDGE <= upper[at] else -NUDGE
                trial[at] = point[at] + nudge
                allowed = residuals(trial, problem, slopes[row]) < np.inf
                trial[at] = point[at]
                for time in range(size):
                    change = slopes[row, time] - current[time]
                    slopes[row, time] = change * (1 / nudge) if allowed else 0.0
            _products(slopes, products)
            reached = cost
            for _ in range(MOST_TRIES):
                _step(products, free, damping, lower, upper, point, trial)
                reached = residuals(trial, problem, current)
                if reached < cost:
                    break
                damping = max(damping * 6, 0.05)
            if not reached < cost:
                break
            copy_into(point, trial)
            gain, cost = size * (cost - reached) / cost, reached
            if gain < tolerance:
                break
            damping /= 4
        return cost

    return minimise
