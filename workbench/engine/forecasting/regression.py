"""The effect of outside variables, which is taken out before a model is fitted."""

import warnings
from typing import NamedTuple

import numpy as np

from workbench.engine.forecasting.history import INTERPOLATED, History, interpolate
from workbench.engine.forecasting.models import Panel
from workbench.engine.jobs import current_job

SPARE_POINTS = 5
LONGEST_DUMMY_SEASON, HARMONICS = 24, 12


class Regression(NamedTuple):
    """By series and variable. A variable that tells nothing of a series has zeros."""

    coefficients: np.ndarray
    centres: np.ndarray
    covariances: np.ndarray

    def effect(self, variables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The effect and its variance by series and step, given each variable there."""
        moves = variables - self.centres[:, None]
        effect = np.einsum("shv,sv->sh", moves, self.coefficients)
        return effect, np.einsum("shv,svw,shw->sh", moves, self.covariances, moves)


def _at(panel: Panel, series: np.ndarray, steps: np.ndarray) -> np.ndarray:
    inside = steps < panel.lengths[series]
    return np.append(panel.values, np.nan)[np.where(inside, panel.offsets[series] + steps, -1)]


def future_variables(history: History, horizon: int) -> np.ndarray:
    """By series, step and variable. NaN where it is not known."""
    series = np.arange(len(history))[:, None]
    steps = history.panel.lengths[:, None] + np.arange(horizon)
    return np.stack([_at(panel, series, steps) for panel in history.outside.values()], axis=-1)


def past_variables(history: History) -> np.ndarray:
    """By point and variable, with the gaps bridged."""
    panel = history.panel
    series = panel.spread(np.arange(len(panel)))
    columns = [_at(variable, series, panel.times) for variable in history.outside.values()]
    bridged = [interpolate(panel.with_values(it), ~np.isnan(it)).values for it in columns]
    return np.nan_to_num(np.stack(bridged, axis=-1))


def past_effect(history: History, regression: Regression) -> np.ndarray:
    series = history.panel.spread(np.arange(len(history)))
    moves = past_variables(history) - regression.centres[series]
    return (moves * regression.coefficients[series]).sum(axis=1)


def _trend_and_season(size: int, season: int) -> np.ndarray:
    steps = np.arange(size)
    columns = [np.ones(size), steps / size]
    if season <= min(LONGEST_DUMMY_SEASON, size // 2):
        columns += [steps % season == place for place in range(1, season)]
    elif season <= size // 2:
        angles = 2 * np.pi * steps / season * np.arange(1, HARMONICS + 1)[:, None]
        columns += [*np.sin(angles), *np.cos(angles)]
    return np.column_stack(columns)


def estimate(history: History, season: int) -> Regression:
    """Least squares beside a trend and a season, with errors that may wander."""
    from statsmodels.regression.linear_model import GLSAR  # slow to import

    panel, variables = history.panel, past_variables(history)
    shape = len(panel), variables.shape[1]
    found = Regression(np.zeros(shape), np.zeros(shape), np.zeros((*shape, shape[1])))
    for row in range(len(panel)):
        current_job().report("Regressing", row / len(panel))
        span = slice(*panel.offsets[row : row + 2])
        known = history.kinds[span] != INTERPOLATED
        base = _trend_and_season(len(known), season)[known]
        own, values = variables[span][known], panel[row][known]
        if len(values) < base.shape[1] + shape[1] + SPARE_POINTS or not np.ptp(values):
            continue
        found.centres[row], scales = own.mean(axis=0), own.std(axis=0)
        design = base
        used: list[int] = []
        for at in np.flatnonzero(scales > 1e-12 * np.abs(found.centres[row])):
            wider = np.column_stack([design, (own[:, at] - found.centres[row, at]) / scales[at]])
            if np.linalg.matrix_rank(wider) > np.linalg.matrix_rank(design):
                design, used = wider, [*used, int(at)]
        if not used:
            continue
        with warnings.catch_warnings(action="ignore"):  # a perfect fit divides by zero
            result = GLSAR(values, design, rho=1).iterative_fit(maxiter=5)
            covariances = result.cov_params()[-len(used) :, -len(used) :]
        found.coefficients[row, used] = np.nan_to_num(result.params[-len(used) :]) / scales[used]
        units = np.outer(scales[used], scales[used])
        found.covariances[row][np.ix_(used, used)] = np.nan_to_num(covariances) / units
    return found
