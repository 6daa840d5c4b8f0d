"""Seasonal ARIMA. Orders that are not given are chosen as Hyndman and Khandakar describe."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from workbench.engine.columns.kernels import kernel
from workbench.engine.forecasting.models import arma, seasons
from workbench.engine.forecasting.models.catalogue import ARIMA_BLOCKS, partials
from workbench.engine.forecasting.models.panel import Panel
from workbench.engine.forecasting.models.projection import Estimate, Projection

HIGHEST = (5, 5, 2, 2)
LARGEST_PARTIAL = 0.999
KPSS_CRITICAL = 0.463  # at 5%
FEWEST_TO_TEST = 20
STRONG_SEASON = 0.64
FLAT = 1e-11  # differences this small are rounding
OPENINGS = np.array(
    [(0, 0, 0, 0, 1), (1, 0, 1, 0, 1), (0, 1, 0, 1, 1), (2, 2, 0, 1, 1), (0, 0, 0, 0, 0)], np.int64
)
_PAIRS = ((-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1))
MOVES = np.array(
    [(0, 0, *pair, 0) for pair in _PAIRS]
    + [(*pair, 0, 0, 0) for pair in _PAIRS]
    + [(0, 0, 0, 0, -1), (0, 0, 0, 0, 1)],
    np.int64,
)


class _Fit(NamedTuple):
    head: np.ndarray
    phi: np.ndarray  # the AR side with the differences, as a lag polynomial
    theta: np.ndarray
    constant: float
    trended: bool
    spent: int
    description: str
    parameters: dict[str, Any]


@kernel("f8(f8[::1])")
def _kpss(values: np.ndarray) -> float:
    """The statistic of the KPSS test: large where the level wanders."""
    size, mean = len(values), 0.0
    for value in values:
        mean += value / size
    running = squares = variance = 0.0
    for value in values:
        running += value - mean
        squares += running * running
    lags = int(3 * math.sqrt(size) / 13)
    for lag in range(lags + 1):
        weight = 2 * (1 - lag / (lags + 1)) if lag else 1.0
        for time in range(lag, size):
            variance += weight * (values[time] - mean) * (values[time - lag] - mean)
    return squares / (size * variance) if variance > size * FLAT**2 else 0.0


@kernel("void(f8[::1], f8[::1], i8)")
def _divide(series: np.ndarray, polynomial: np.ndarray, start: int) -> None:
    """Divide a series by a lag polynomial in place, taking the values before `start` as done."""
    for time in range(start, len(series)):
        for lag in range(1, min(len(polynomial), time + 1)):
            series[time] -= polynomial[lag] * series[time - lag]


def _wanders(values: np.ndarray, *, first: bool) -> bool:
    # The test seldom rejects on a few points, and would forecast a clear rise by its mean.
    if first and len(values) < FEWEST_TO_TEST and np.diff(values).var() < values.var():
        return True
    return _kpss(values) > KPSS_CRITICAL


def _difference(
    values: np.ndarray, season: int, seasonal: int, plain: int | None
) -> tuple[np.ndarray, np.ndarray, int]:
    """The differenced series, the polynomial that does it, and the number of plain differences."""
    polynomial, count = np.ones(1), 0
    for _ in range(seasonal):
        values = values[season:] - values[:-season]
        polynomial = np.convolve(polynomial, [1, *[0] * (season - 1), -1])
    while count != plain:
        if plain is None and (
            count + seasonal >= 2 or not _wanders(values, first=not count + seasonal)
        ):
            break
        values, polynomial, count = np.diff(values), np.convolve(polynomial, [1, -1]), count + 1
    return values, polynomial, count


def _limits(size: int, season: int, differences: int, fixed: Mapping[str, Any]) -> np.ndarray:
    """The lowest and the highest order to try."""
    limits = np.zeros((2, 5), np.int64)
    limits[1, :2] = min(HIGHEST[arma.AR], size // 3)
    limits[1, 2:4] = min(HIGHEST[arma.SEASONAL_AR], size // (2 * season)) if season > 1 else 0
    limits[1, arma.MEAN] = differences < 2
    if "order" in fixed:
        limits[:, :2] = fixed["order"][::2]
        limits[:, 2:4] = 0
        limits[:, arma.MEAN] = differences == 0
    if "seasonal_order" in fixed:
        limits[:, 2:4] = fixed["seasonal_order"][:3:2]
    if "constant" in fixed:
        limits[:, arma.MEAN] = fixed["constant"]
    return limits


def _describe(order: list[int], plain: int, seasonal: int, season: int) -> str:
    p, q, seasonal_p, seasonal_q, mean = order
    text = f"ARIMA({p},{plain},{q})"
    if seasonal_p or seasonal or seasonal_q:
        text += f"({seasonal_p},{seasonal},{seasonal_q})[{season}]"
    if mean:
        text += " with drift" if plain + seasonal else " with mean"
    return text


def _fit_one(
    values: np.ndarray,
    season: int,
    seasonal: int,
    fixed: Mapping[str, Any],
    fitted: np.ndarray,
    errors: np.ndarray,
) -> _Fit:
    given_plain = fixed["order"][1] if "order" in fixed else None
    changes, differences, plain = _difference(values, season, seasonal, given_plain)
    size, lost = len(changes), len(differences) - 1
    if not size:
        raise ValueError("The differences leave nothing of the series.")
    unit = max(changes.std(), FLAT)
    limits = _limits(size, season, plain + seasonal, fixed)

    starts = np.append(np.cumsum([1, *limits[1, :3]]), 0)
    point = np.zeros(1 + limits[1, :4].sum())
    bounds = np.outer([-LARGEST_PARTIAL, LARGEST_PARTIAL], np.ones(len(point)))
    point[0], bounds[:, 0] = changes.mean() / unit, (-np.inf, np.inf)
    for block, start in zip(ARIMA_BLOCKS, starts, strict=False):
        if block in fixed:
            bounds[:, start : start + len(fixed[block])] = partials(block, fixed[block])
    degree = int(limits[1, :2].max() + season * limits[1, 2:4].max())
    work, order = np.zeros((arma.WORK_ROWS, size + 2 * degree + 8)), np.zeros(5, np.int64)
    problem = (changes / unit, order, starts, season, work)
    tried = np.zeros((limits[1] - limits[0] + 1).prod(), bool)
    arma.search(point, bounds, problem, limits, OPENINGS, MOVES, tried)
    usable = arma.residuals(point, problem, np.empty(size)) < np.inf

    mean = point[0] * unit if usable else np.nan
    misses = changes - mean - unit * work[arma.AHEAD, :size]
    fitted[lost:], errors[lost:] = values[lost:] - misses, misses / work[arma.SPREAD, :size]
    p, q = order[:2] + season * order[2:4]
    phi, theta = work[arma.PHI, : p + 1].copy(), work[arma.THETA, : q + 1].copy()
    known = max(p, q, 1)
    ahead = np.append(work[arma.AHEAD, size : size + known], np.zeros(lost + 1))
    _divide(ahead, phi, known)
    path = np.append(values[len(values) - lost :], mean + unit * ahead)
    _divide(path, differences, lost)

    counts = order.tolist()
    parameters: dict[str, Any] = {"order": [counts[0], plain, counts[1]]}
    if season > 1:
        parameters["seasonal_order"] = [counts[2], seasonal, counts[3], season]
    for block, start, count in zip(ARIMA_BLOCKS, starts, counts, strict=False):
        if count:
            arma.polynomial(point, start, count, work, arma.SHORT)
            sign = 1 if block.endswith("ma") else -1
            parameters[block] = (sign * work[arma.SHORT, 1 : count + 1]).tolist()
    if counts[arma.MEAN]:
        parameters["drift" if lost else "mean"] = float(mean)
    return _Fit(
        head=path[lost:],
        phi=np.convolve(phi, differences),
        theta=theta,
        constant=mean * phi.sum(),
        trended=bool(lost and counts[arma.MEAN]),
        spent=sum(counts),
        description=_describe(counts, plain, seasonal, season),
        parameters=parameters,
    )


def _project(fits: list[_Fit]) -> Projection:
    width = max(len(fit.head) for fit in fits)
    head, impulse, weights = np.zeros((3, len(fits), width))
    for row, fit in enumerate(fits):
        head[row] = fit.constant
        head[row, : len(fit.head)] = fit.head
        _divide(head[row], fit.phi, len(fit.head))
        impulse[row, : len(fit.theta)] = fit.theta
        _divide(impulse[row], fit.phi, 0)
        weights[row, : len(fit.phi) - 1] = -fit.phi[1:]
    constant, trended = np.array([(fit.constant, fit.trended) for fit in fits]).T
    return Projection.of(head, impulse, weights, constant=constant, trended=trended > 0)


def fit_arima(panel: Panel, season: int, fixed: Mapping[str, Any]) -> Estimate:
    """Choosing the seasonal order needs two seasons of values."""
    if "seasonal_order" in fixed:
        seasonal = np.full(len(panel), fixed["seasonal_order"][1])
    elif season > 1 and "order" not in fixed:
        # Over two or three seasons a fixed pattern explains even noise, hence the second test.
        seasonal = (seasons.strength(panel, season) > STRONG_SEASON) & seasons.recurs(panel, season)
    else:
        seasonal, season = np.zeros(len(panel)), 1
    fitted = panel.with_values(np.full(len(panel.values), np.nan))
    errors = panel.with_values(fitted.values.copy())
    fits = [
        _fit_one(panel[row], season, int(seasonal[row]), fixed, fitted[row], errors[row])
        for row in range(len(panel))
    ]
    spent = np.array([fit.spent for fit in fits])
    descriptions, parameters = [fit.description for fit in fits], [fit.parameters for fit in fits]
    return Estimate(_project(fits), fitted.values, errors.values, spent, descriptions, parameters)
