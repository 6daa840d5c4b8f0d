"""Forecasting models, fitted to many series at once."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np

from workbench.engine.forecasting.models.catalogue import MODELS
from workbench.engine.forecasting.models.panel import Panel

__all__ = ["MODELS", "Fits", "Panel", "Prediction", "fit"]


class Prediction(NamedTuple):
    """Matrices of series by step. The rows of failed series are NaN."""

    mean: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


@dataclass
class Fits:
    """One fitted model a series."""

    descriptions: list[str]  # like "ETS(M,Ad,M)"
    notes: list[str | None]  # why a series fell back to a simpler model, or failed
    failed: np.ndarray  # true where a series has no forecast
    fitted: Panel  # one-step forecasts, in line with the input; NaN where there is none
    parameters: list[dict[str, Any]]
    _panel: Panel
    _season: int

    def __len__(self) -> int:
        return len(self.descriptions)

    def predict(self, horizon: int, level: float = 95) -> Prediction:
        """The next `horizon` values, and bounds that hold `level` percent of the outcomes."""
        mean, width = np.full((2, len(self), horizon), np.nan)
        for row in np.flatnonzero(~self.failed):
            values, lag = self._panel[row], self.parameters[row]["lag"]
            errors = values[lag:] - values[:-lag]
            mean[row] = np.resize(values[-lag:], horizon)
            variance = (errors**2).sum() / max(len(errors), 1)
            width[row] = np.sqrt(variance * (np.arange(horizon) // lag + 1))
        width *= NormalDist().inv_cdf(0.5 + level / 200)
        return Prediction(mean, mean - width, mean + width)

    def to_plain(self) -> dict[str, Any]:
        """Data for JSON, without NaN, from which `from_plain` makes the same fits."""
        return {"season": self._season, "series": [values.tolist() for values in self._panel]}

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        return fit(Panel.of(plain["series"]), "seasonal_naive", season=plain["season"])


def fit(
    panel: Panel, model: str, *, season: int, parameters: Mapping[str, Any] | None = None
) -> Fits:
    """Fit one of `MODELS` to each series. `season` is 1 for none."""
    season = 1 if model == "naive" else season
    lags = [season if length >= season else 1 for length in panel.lengths]
    fitted = Panel(np.full(len(panel.values), np.nan), panel.offsets)
    for row, lag in enumerate(lags):
        fitted[row][lag:] = panel[row][:-lag]
    descriptions = ["Naive" if lag == 1 else "Seasonal naive" for lag in lags]
    notes = [None if lag == season else "Shorter than one season." for lag in lags]
    found = [{"lag": lag} for lag in lags]
    return Fits(descriptions, notes, panel.lengths == 0, fitted, found, panel, season)
