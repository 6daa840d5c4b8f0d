"""The exact likelihood of a seasonal ARMA process, and the stepwise search for its orders.

A point is the mean and then four blocks of partial autocorrelations: AR, MA, seasonal AR and
seasonal MA. Within (-1, 1) these give all stationary and invertible processes and no others.
"""

import math
from typing import Any

import numpy as np

from workbench.engine.columns.kernels import kernel, part_of_kernel, unsigned
from workbench.engine.forecasting.models.optimiser import aicc, copy_into, minimiser

AR, MA, SEASONAL_AR, SEASONAL_MA, MEAN = range(5)  # the entries of an order
# The rows of the working matrix. PHI and THETA are lag polynomials, with 1 at lag 0.
PHI, THETA, SHORT, LONG, LEVINSON, PURE, GAIN, CHANGE, AHEAD, SPREAD = range(10)
WORK_ROWS = 10
SETTLED = 1e-9  # the filter's gain is final once the variance is this near to an innovation's
MOST_COEFFICIENTS = 5
SEARCH_TOLERANCE, FINAL_TOLERANCE = 0.05, 1e-4
# A partial autocorrelation this near to 1 is a sign of factors that cancel.
EDGE = 0.99

# The series, the order, where each block starts in a point, the season and the working matrix.
PROBLEM = "Tuple((f8[::1], i8[::1], i8[::1], i8, f8[:, ::1]))"


@kernel("void(f8[::1], i8, i8, f8[:, ::1], i8)")
def polynomial(point: np.ndarray, start: int, order: int, work: np.ndarray, row: int) -> None:
    """Turn partial autocorrelations into a lag polynomial, by Levinson's recursion."""
    work[row, 0] = 1.0
    for size in range(1, order + 1):
        partial = point[start + size - 1]
        for lag in range(1, size // 2 + 1):
            near, far = work[row, lag], work[row, size - lag]
            work[row, lag], work[row, size - lag] = near - partial * far, far - partial * near
        work[row, size] = -partial


@kernel(f"i8(f8[::1], {PROBLEM}, i8)")
def _expand(point: np.ndarray, problem: Any, side: int) -> int:
    """Multiply out the AR or the MA side into that row of the working matrix. Gives its degree."""
    _, order, starts, season, work = problem
    short, long = order[side], order[side + 2]
    polynomial(point, starts[side], short, work, SHORT)
    polynomial(point, starts[side + 2], long, work, LONG)
    for lag in range(short + season * long + 1):
        work[side, lag] = 0.0
    for cycle in range(long + 1):
        for lag in range(short + 1):
            work[side, cycle * season + lag] += work[LONG, cycle] * work[SHORT, lag]
    return short + season * long


@kernel("void(f8[:, ::1], i8, i8, i8)")
def _autocovariances(work: np.ndarray, p: int, q: int, last: int) -> None:
    """Those of the process up to lag `last`, into the row CHANGE, for innovations of variance 1."""
    phi, theta, steps, pure, out = work[PHI], work[THETA], work[LEVINSON], work[PURE], work[CHANGE]
    # Levinson's recursion backwards leaves the partial autocorrelations, negated, in `steps`.
    copy_into(steps, phi[: p + 1])
    variance = 1.0
    for size in range(p, 0, -1):
        partial = -steps[size]
        if partial != 0:
            scale = 1 / (1 - partial * partial)
            variance *= scale
            for lag in range(1, size // 2 + 1):
                near, far = steps[lag], steps[size - lag]
                steps[lag] = (near + partial * far) * scale
                steps[size - lag] = (far + partial * near) * scale
    # Forwards again, it gives the autocovariances of the AR side alone.
    pure[0] = variance
    for size in range(1, last + q + 1):
        if size <= p and steps[size] != 0:
            partial = -steps[size]
            for lag in range(1, size // 2 + 1):
                near, far = steps[lag], steps[size - lag]
                steps[lag], steps[size - lag] = near - partial * far, far - partial * near
        total = 0.0
        for lag in range(1, min(size, p) + 1):
            total -= steps[unsigned(lag)] * pure[unsigned(size - lag)]
        pure[size] = total
    for lag in range(last + 1):
        out[lag] = 0.0
    for shift in range(q + 1):
        weight = 0.0
        for lag in range(q + 1 - shift):
            weight += theta[lag] * theta[unsigned(lag + shift)]
        if weight != 0:
            weight = weight if shift else weight / 2
            for lag in range(last + 1):
                out[lag] += weight * (
                    pure[unsigned(lag + shift)] + pure[unsigned(abs(lag - shift))]
                )


@kernel(f"f8(f8[::1], {PROBLEM}, f8[::1])")
def residuals(point: np.ndarray, problem: Any, out: np.ndarray) -> float:
    """Innovations, scaled so that their sum of squares decides the exact likelihood.

    This is Kalman's filter in Chandrasekhar's form, which updates vectors where the usual one
    updates a matrix. The row AHEAD is left with the forecasts of the centred series, and SPREAD
    with the standard deviations of their errors.
    """
    values, work = problem[0], problem[4]
    p, q = _expand(point, problem, AR), _expand(point, problem, MA)
    width = max(p, q, 1) + (q >= p)
    _autocovariances(work, p, q, width)
    phi, gain, change, ahead = work[PHI], work[GAIN], work[CHANGE], work[AHEAD]
    variance = change[0]
    for lag in range(width):
        gain[lag], ahead[lag] = change[lag + 1], 0.0
    # Most of a seasonal polynomial is zero.
    lags, count = work[LEVINSON], 0
    for lag in range(1, p + 1):
        if phi[lag] != 0:
            lags[count] = lag
            count += 1

    logarithm, product, spread, inverse = 0.0, 1.0, math.sqrt(variance), 1 / variance
    for time in range(len(values)):
        error = values[time] - point[0] - ahead[time]
        out[time], work[SPREAD, time] = error * spread * inverse, spread
        product *= spread
        if product > 1e100:
            logarithm, product = logarithm + math.log(product), 1.0
        next_ahead = next_change = 0.0
        for term in range(count):
            lag = unsigned(lags[term])
            next_ahead -= phi[lag] * ahead[unsigned(time + width) - lag]
            next_change -= phi[lag] * change[unsigned(time + width + 1) - lag]
        ahead[time + width] = next_ahead
        surprise = error * inverse
        for lag in range(width):
            ahead[unsigned(time + 1 + lag)] += gain[lag] * surprise
        if variance > 1 + SETTLED:
            change[time + width + 1] = next_change
            partial = change[time + 1] * inverse
            for lag in range(width):
                at = unsigned(time + 2 + lag)
                old_gain, old_change = gain[lag], change[at]
                gain[lag], change[at] = (
                    old_gain - partial * old_change,
                    old_change - partial * old_gain,
                )
            variance *= 1 - partial * partial
            spread, inverse = math.sqrt(variance), 1 / variance
    unit, squares = math.exp((logarithm + math.log(product)) / len(values)), 0.0
    for time in range(len(values)):
        out[time] *= unit
        squares += out[time] ** 2
    return squares if squares < np.inf else np.inf


_minimise = minimiser(residuals)


@kernel(f"f8(f8[::1], f8[:, ::1], {PROBLEM}, f8)")
def estimate(point: np.ndarray, bounds: np.ndarray, problem: Any, tolerance: float) -> float:
    """Maximise the likelihood of the problem's order from `point` on. Gives the AICc."""
    values, order, starts = problem[0], problem[1], problem[2]
    lower, upper = np.empty(len(point)), np.empty(len(point))
    for at in range(len(point)):
        lower[at] = upper[at] = 0.0
    spent = 0
    for block in range(len(order)):
        for at in range(starts[block], starts[block] + order[block]):
            lower[at], upper[at] = bounds[0, at], bounds[1, at]
            spent += 1
    squares = _minimise(point, lower, upper, problem, len(values), tolerance)
    return aicc(squares, len(values), spent) if squares < np.inf else np.inf


@part_of_kernel
def _is_new(order: np.ndarray, limits: np.ndarray, tried: np.ndarray) -> bool:
    """Whether the order is allowed and untried. From now on it counts as tried."""
    code = chosen = 0
    for block in range(len(order)):
        if not limits[0, block] <= order[block] <= limits[1, block]:
            return False
        code = code * (limits[1, block] - limits[0, block] + 1) + order[block] - limits[0, block]
        chosen += order[block] - limits[0, block] if block != MEAN else 0
    new = chosen <= MOST_COEFFICIENTS and not tried[code]
    tried[code] = True
    return new


@kernel(f"void(f8[::1], f8[:, ::1], {PROBLEM}, i8[:, ::1], i8[:, ::1], i8[:, ::1], b1[::1])")
def search(
    best_point: np.ndarray,
    bounds: np.ndarray,
    problem: Any,
    limits: np.ndarray,
    openings: np.ndarray,
    moves: np.ndarray,
    tried: np.ndarray,
) -> None:
    """Try the opening orders, then move from the best order for as long as that lowers the AICc.

    `limits` has the lowest and the highest order. The problem is left with the best one.
    """
    order, starts = problem[1], problem[2]
    best, best_order, point = np.inf, np.empty(len(order), np.int64), np.empty(len(best_point))
    for block in range(len(order)):
        best_order[block] = limits[0, block]
    turn = 0
    while turn < len(openings) + len(moves):
        opening = turn < len(openings)
        for block in range(len(order)):
            if opening:
                order[block] = min(max(openings[turn, block], limits[0, block]), limits[1, block])
            else:
                order[block] = best_order[block] + moves[turn - len(openings), block]
        turn += 1
        if not _is_new(order, limits, tried):
            continue
        for at in range(len(point)):
            point[at] = 0.0 if opening and at else best_point[at]
        score = estimate(point, bounds, problem, SEARCH_TOLERANCE)
        for block in (AR, SEASONAL_AR):
            mixed = order[block] + order[block + 1] > 1
            if mixed and limits[0, block] < limits[1, block]:
                for at in range(starts[block + 1], starts[block + 1] + order[block + 1]):
                    score = np.inf if abs(point[at]) > EDGE else score
        if score < best:
            best = score
            copy_into(best_point, point)
            for block in range(len(order)):
                best_order[block] = order[block]
            turn = min(turn, len(openings))
    for block in range(len(order)):
        order[block] = best_order[block]
    estimate(best_point, bounds, problem, FINAL_TOLERANCE)
