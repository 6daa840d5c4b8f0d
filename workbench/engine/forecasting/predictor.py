"""Models fitted to a history, with what is taken out before them and put back after."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from workbench.engine.forecasting import regression, seasonality
from workbench.engine.forecasting.history import History
from workbench.engine.forecasting.models import Fits, Prediction, fit
from workbench.engine.forecasting.reconciling import Sums, reconcile
from workbench.engine.forecasting.regression import Regression
from workbench.engine.forecasting.seasonality import DAYS_A_YEAR


class Method(NamedTuple):
    """What the user asked for. A `season` of None is to be found.

    `fit` fits the models of a panel, here or on a cluster.
    """

    model: str = "auto"
    season: int | None = None
    parameters: Mapping[str, Any] | None = None
    sums: Sums | None = None
    fit: Callable[..., Fits] = fit

    def with_model(self, model: str) -> Method:
        return self if model == self.model else self._replace(model=model, parameters=None)


@dataclass(eq=False)
class Predictor:
    history: History
    method: Method
    seasons: tuple[int, ...]
    fits: Fits
    yearly_rows: np.ndarray
    yearly_shapes: np.ndarray
    regression: Regression | None

    @property
    def all_seasons(self) -> tuple[int, ...]:
        return self.seasons + (DAYS_A_YEAR,) * bool(len(self.yearly_rows))

    def with_model(self, model: str) -> Predictor:
        method = self.method.with_model(model)
        return self if method is self.method else train(self.history, method, self.seasons)

    def predict(self, horizon: int, level: float) -> Prediction:
        mean, lower, upper = self.fits.predict(horizon, level)
        panel = self.history.panel
        never_negative = panel.reduce(np.minimum, panel.values) >= 0
        for values in (mean, lower, upper):
            values[self.yearly_rows] *= self.yearly_shapes[:, np.arange(horizon) % DAYS_A_YEAR]
        if self.regression is not None:
            variables = regression.future_variables(self.history, horizon)
            effect, variance = self.regression.effect(variables)
            doubt = ndtri(0.5 + level / 200) * np.sqrt(np.maximum(variance, 0))
            below, above = np.hypot(mean - lower, doubt), np.hypot(upper - mean, doubt)
            lowest = np.where(never_negative, 0, -np.inf)[:, None]
            mean = np.maximum(mean + effect, lowest)
            lower, upper = np.maximum(mean - below, lowest), mean + above
        own = Prediction(mean, lower, upper)
        if self.method.sums is None:
            return own
        first = self.fits.predict(1)
        variances = (first.upper - first.mean)[:, 0] ** 2
        return reconcile(own, self.method.sums, variances, never_negative)

    def note(self, series: int, horizon: int) -> str | None:
        """What was repaired in one series, and why it has a simpler model or no forecast."""
        notes = [self.history.remarks[series], self.fits.notes[series]]
        if self.regression is not None:
            own = self.history.take(np.array([series]))
            unknown = np.isnan(regression.future_variables(own, horizon)[0]).any(axis=0)
            for at, name in enumerate(own.outside):
                if unknown[at]:
                    notes.append(
                        f"`{name}` is not known for all of the {horizon:,} periods ahead; "
                        f"add rows that have it and no `{own.value}`."
                    )
                elif not self.regression.coefficients[series, at]:
                    notes.append(f"The effect of `{name}` cannot be told, so it is left out.")
        return " ".join(filter(None, notes)) or None

    @property
    def fitted(self) -> np.ndarray:
        """The one-step forecast of each point of the history."""
        factors = _yearly_factors(self.history, self.yearly_rows, self.yearly_shapes)
        fitted = self.fits.fitted.values * factors
        if self.regression is not None:
            fitted += regression.past_effect(self.history, self.regression)
        return fitted


def _yearly_factors(history: History, rows: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    factors, own = np.ones(len(history.panel.values)), history.panel.take(rows)
    days = (own.times - own.spread(own.lengths)) % DAYS_A_YEAR
    places = history.panel.positions(rows, own.lengths)
    factors[places] = shapes[own.spread(np.arange(len(rows))), days]
    return factors


def train(history: History, method: Method, seasons: tuple[int, ...] | None = None) -> Predictor:
    """`seasons` are those of the whole table, where the history is a part of it."""
    if method.season is not None:
        seasons = () if method.season == 1 else (method.season,)
    elif seasons is None:
        seasons = seasonality.find_seasons(history)
    season, panel, found = seasons[-1] if seasons else 1, history.panel, None
    if history.outside:
        found = regression.estimate(history, season)
        panel = panel.with_values(panel.values - regression.past_effect(history, found))
    rows, shapes = np.empty(0, np.int64), np.empty((0, DAYS_A_YEAR))
    if method[:2] == ("auto", None) and seasonality.has_year(history.calendar):
        rows, shapes = seasonality.yearly_shapes(panel)
        panel = panel.with_values(panel.values / _yearly_factors(history, rows, shapes))
    fits = method.fit(panel, method.model, season=season, parameters=method.parameters)
    for row in rows:
        fits.descriptions[row] += ", with a yearly pattern"
    return Predictor(history, method, seasons, fits, rows, shapes, found)
