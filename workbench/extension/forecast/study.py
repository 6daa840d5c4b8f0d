"""What is worked out for the series on screen. Each part is done when it is first needed."""

import functools
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.engine.errors import ForecastError
from workbench.engine.forecasting.backtest import Backtest, backtest
from workbench.engine.forecasting.calendars import DAY, SECOND
from workbench.engine.forecasting.decomposition import decompose
from workbench.engine.forecasting.history import INTERPOLATED
from workbench.engine.forecasting.models import Prediction
from workbench.engine.forecasting.predictor import Predictor

WINDOWS = 3
MOST_DECOMPOSED = 50_000  # a million points take seconds


def backtest_horizon(predictor: Predictor, horizon: int) -> int:
    """Short enough that the earliest window of a usual series learns from half of it."""
    usual = int(np.median(predictor.history.panel.lengths))
    return max(1, min(horizon, usual // (2 * WINDOWS)))


def run_backtest(predictor: Predictor, horizon: int, level: float) -> Backtest:
    return backtest(predictor.history, predictor.method, horizon, level, WINDOWS, horizon)


class Series:
    """One row of a predictor. A step counts periods from the series' first."""

    def __init__(self, predictor: Predictor, row: int) -> None:
        self.predictor, self.row = predictor, row
        self.history = predictor.history.take(np.array([row]))
        self.values = self.history.panel.values
        self.predict = functools.lru_cache(1)(self._predict)
        self.backtest = functools.lru_cache(1)(functools.partial(run_backtest, predictor))

    def _predict(self, horizon: int, level: float) -> Prediction:
        """It is empty where the series has no forecast."""
        own = [matrix[self.row] for matrix in self.predictor.predict(horizon, level)]
        return Prediction(*(values[:0] if np.isnan(own[0]).any() else values for values in own))

    def note(self, horizon: int) -> str | None:
        return self.predictor.note(self.row, horizon)

    @functools.cached_property
    def components(self) -> dict[str, np.ndarray]:
        return decompose(self.values[-MOST_DECOMPOSED:], self.predictor.all_seasons)

    @functools.cached_property
    def anomalies(self) -> np.ndarray:
        """Their steps, the most unusual first."""
        from workbench.engine.anomalies.detection import anomalies  # it loads kernels

        steps = np.flatnonzero(self.history.kinds != INTERPOLATED)
        if not len(steps):
            return steps
        times = self.history.calendar.column(self._ticks(steps))
        table = pa.table({"time": times, "value": self.values[steps]})
        found = anomalies(table, "value", time="time").to_arrow()
        marked = np.flatnonzero(found["is_anomaly"].to_numpy())
        return steps[marked[np.argsort(-found["score"].to_numpy()[marked], kind="stable")]]

    def _ticks(self, steps: np.ndarray) -> np.ndarray:
        return self.history.ticks(np.zeros_like(steps), self.history.starts[0] + steps)

    def places(self, steps: np.ndarray) -> list[Any]:
        """On the x axis: whole numbers, or times as the clock of their zone shows them."""
        calendar = self.history.calendar
        wall = calendar.wall(self._ticks(steps))
        if calendar.unit == "step":
            return wall.tolist()
        units = {"D": DAY, "m": 60 * SECOND, "s": SECOND, "us": 1}
        unit: Any = next(name for name, size in units.items() if not (wall % size).any())
        texts = np.datetime_as_string(wall.astype("M8[us]"), unit)
        return [text.replace("T", " ") for text in texts.tolist()]

    def step_at(self, place: Any) -> int:
        """The step that a place on the x axis lies in."""
        calendar = self.history.calendar
        try:
            is_number = calendar.unit == "step"
            tick = np.array([int(place) if is_number else pd.Timestamp(place).timestamp() * SECOND])
            tick = tick.astype(np.int64)
        except TypeError, ValueError, OverflowError:
            raise ForecastError(f"{place!r:.40} is not a place on the x axis.") from None
        tick -= calendar.wall(tick) - tick
        return int(calendar.periods(tick)[0] - self.history.starts[0])
