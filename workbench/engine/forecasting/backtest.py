"""How well the same method would have forecast the past."""

import numpy as np
import pyarrow as pa

from workbench.engine.errors import ForecastError
from workbench.engine.forecasting.history import INTERPOLATED, History
from workbench.engine.forecasting.models import Panel
from workbench.engine.forecasting.predictor import Method, train
from workbench.engine.tables.result import Result

FEWEST_POINTS = 3


class Backtest(Result):
    """The errors of each series. `forecasts` has every step, and `overall` the means."""

    def __init__(self, history: History, steps: dict[str, np.ndarray]) -> None:
        self.steps = steps
        self.errors = _errors(steps, len(history))
        self._history = history
        super().__init__(history.table(np.arange(len(history)), None, dict(self.errors)))

    @property
    def forecasts(self) -> Result:
        history, steps = self._history, self.steps
        series, periods = steps["series"], steps["period"]
        cutoffs = history.calendar.column(history.ticks(series, periods - steps["step"]))
        shown = {name: steps[name] for name in ("step", "actual", "forecast", "lower", "upper")}
        columns: dict[str, np.ndarray | pa.Array] = {"cutoff": cutoffs, **shown}
        return Result(history.table(series, periods, columns))

    @property
    def overall(self) -> dict[str, float | None]:
        known = {name: it[~np.isnan(it)] for name, it in self.errors.items() if name != "points"}
        return {name: float(it.mean()) if len(it) else None for name, it in known.items()}


def _naive_error(panel: Panel, season: int) -> np.ndarray:
    """The mean change over a season, or over one step in a series that is shorter."""
    lags = panel.spread(np.where(panel.lengths > season, season, 1))
    counted = panel.times >= lags
    earlier = panel.values[np.maximum(np.arange(len(lags)) - lags, 0)]
    changes = np.where(counted, np.abs(panel.values - earlier), 0)
    return panel.reduce(np.add, changes) / np.maximum(panel.reduce(np.add, counted), 1)


def backtest(
    history: History, method: Method, horizon: int, level: float, windows: int, step: int
) -> Backtest:
    """Each window finds its seasons, bridges its gaps and fits its models afresh."""
    panel = history.panel
    parts: list[dict[str, np.ndarray]] = []
    for window in range(windows):
        lengths = panel.lengths - horizon - window * step
        lengths = np.where(lengths >= FEWEST_POINTS, lengths, 0)
        if not lengths.any():
            break
        predictor = train(history.until(lengths), method)
        mean, lower, upper = predictor.predict(horizon, level)
        series, ahead = np.nonzero(~np.isnan(mean))
        places = panel.offsets[series] + lengths[series] + ahead
        scales = _naive_error(predictor.history.panel, max(predictor.seasons, default=1))
        part = {
            "series": series,
            "period": history.starts[series] + lengths[series] + ahead,
            "step": ahead + 1,
            # An interpolated value is nothing to be measured against.
            "actual": np.where(history.kinds[places] == INTERPOLATED, np.nan, panel.values[places]),
            "forecast": mean[series, ahead],
            "lower": lower[series, ahead],
            "upper": upper[series, ahead],
            "scale": scales[series],
        }
        parts.insert(0, part)
    if not parts:
        raise ForecastError(
            f"A backtest over {horizon:,} periods needs {horizon + FEWEST_POINTS:,} points, "
            f"and the longest series has {panel.lengths.max():,}.",
            hint="Shorten its `horizon`.",
        )
    steps = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    order = np.argsort(steps["series"], kind="stable")
    return Backtest(history, {name: values[order] for name, values in steps.items()})


def _errors(steps: dict[str, np.ndarray], size: int) -> dict[str, np.ndarray]:
    series, actual, forecast = steps["series"], steps["actual"], steps["forecast"]
    misses, sizes = np.abs(actual - forecast), np.abs(actual) + np.abs(forecast)

    def mean(values: np.ndarray) -> np.ndarray:
        """Over the steps where the figure is defined."""
        defined = np.isfinite(values) & ~np.isnan(actual)
        total = np.bincount(series[defined], values[defined], size)
        return total / np.bincount(series[defined], minlength=size)

    with np.errstate(all="ignore"):
        return {
            "mae": mean(misses),
            "rmse": np.sqrt(mean(misses**2)),
            "mape": 100 * mean(misses / np.abs(actual)),
            "smape": 200 * mean(np.where(sizes > 0, misses / sizes, 0)),
            "mase": mean(misses / steps["scale"]),
            "coverage": 100 * mean((steps["lower"] <= actual) & (actual <= steps["upper"])),
            "points": np.bincount(series[~np.isnan(actual)], minlength=size),
        }
