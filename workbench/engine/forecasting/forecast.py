"""`wb.forecast`, and the table that it gives."""

import functools
import importlib
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.errors import ForecastError, LimitError, count_of, suggest
from workbench.engine.forecasting import saving
from workbench.engine.forecasting.backtest import Backtest, backtest
from workbench.engine.forecasting.cells import MOST_POINTS, checked_aggregate
from workbench.engine.forecasting.decomposition import decompose
from workbench.engine.forecasting.history import OBSERVED, History
from workbench.engine.forecasting.models import Panel, fit
from workbench.engine.forecasting.predictor import Method, Predictor, train
from workbench.engine.forecasting.reading import Layout, as_names, read_rows, series_name
from workbench.engine.forecasting.rolling_up import roll_up
from workbench.engine.jobs import as_job
from workbench.engine.placement import cluster_of, spread_of
from workbench.engine.tables import types
from workbench.engine.tables.files.writing.targets import replacing
from workbench.engine.tables.result import Result

MOST_STEPS = 100_000


class Call(NamedTuple):
    """How a forecast was asked for, but for its horizon, model and level."""

    subject: Callable[[], Any]  # the table or the cube, while something else keeps it alive
    default_name: str
    measure: str | None  # of a cube
    options: dict[str, Any]

    def python(self, name: str | None, horizon: int, method: Method, level: float) -> str:
        name = name or self.default_name
        start = (
            f"wb.forecast({name}" if self.measure is None else f"{name}.forecast({self.measure!r}"
        )
        options = self.options | {
            "model": None if method.model == "auto" else method.model,
            "level": None if level == 95 else level,
            "parameters": method.parameters,
        }
        keywords = [f"{key}={value!r}" for key, value in options.items() if value is not None]
        return ", ".join([start, str(horizon), *keywords]) + ")"


def _weakly(source: Any) -> Callable[[], Any]:
    try:
        return weakref.ref(source)
    except TypeError:  # a list or a path
        return lambda: None


def _count(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ForecastError(f"`{name}` must be a whole number above 0, not {value!r}.")
    if int(value) > MOST_STEPS:
        raise LimitError(f"`{name}` is {value:,}, and the limit is {MOST_STEPS:,}.")
    return int(value)


def check(method: Method, horizon: Any, level: Any) -> None:
    """Refuse wrong options before the work starts."""
    _count("horizon", horizon)
    season = 2 if method.season is None else method.season
    fit(Panel.of([]), method.model, season=season, parameters=method.parameters).predict(1, level)
    if level < 1:
        hint = f"Write `level={100 * level:g}`."
        raise ForecastError(f"`level` is a percentage, and {level} is less than 1%.", hint=hint)


def fitting_on(cluster: Any, method: Method) -> Method:
    if cluster is None:
        return method
    fitting = importlib.import_module("workbench.engine.remote.forecasts.fitting")
    return method._replace(fit=fitting.ClusterFit(cluster))


def _history(source: Any, cluster: Any, layout: Layout, freq: object, agg: str | None) -> History:
    if (spread := spread_of(cluster, source)) is None:
        return roll_up(read_rows(source, **layout._asdict()), freq, agg)
    remote = importlib.import_module("workbench.engine.remote.forecasts.history")
    return remote.history_of(spread, layout, freq, agg)


@as_job
def forecast(
    source: Any,
    horizon: int,
    *,
    time: str | None = None,
    value: str | None = None,
    by: str | Sequence[str] | None = None,
    freq: str | int | None = None,
    agg: str | None = None,
    model: str = "auto",
    level: float = 95,
    season: int | None = None,
    parameters: Mapping[str, Any] | None = None,
    regressors: str | Sequence[str] | None = None,
    dayfirst: bool | None = None,
    workspace: Any = None,
) -> Forecast:
    """The next `horizon` periods of each series, with bounds that hold `level`% of outcomes.

    `freq` and `agg` roll raw rows up. `regressors` are columns that explain the value; rows
    without a value give their future. In a `workspace` with a cluster, the workers do the work.

    >>> rows = [{"year": 2020 + at, "units": 10 + 2 * at} for at in range(6)]
    >>> forecast(rows, 2, model="linear").to_pandas()[["year", "forecast"]].round()
       year  forecast
    0  2026      22.0
    1  2027      24.0
    """
    method = Method(model, season, parameters)
    check(method, horizon, level)
    agg, keys = checked_aggregate(agg), as_names(by, "by")
    outside = as_names(regressors, "regressors")
    layout = Layout(time, value, keys, outside, agg == "count", dayfirst)
    cluster = cluster_of(workspace)
    predictor = train(_history(source, cluster, layout, freq, agg), fitting_on(cluster, method))
    options = {"time": time, "value": value, "by": by, "freq": freq, "agg": agg, "season": season}
    options |= {"regressors": regressors, "dayfirst": dayfirst}
    name = repr(os.fspath(source)) if isinstance(source, str | os.PathLike) else "source"
    return Forecast(predictor, horizon, level, Call(_weakly(source), name, None, options))


class Forecast(Result):
    """A table of the keys, the time, `forecast`, `lower` and `upper`, with the models behind it."""

    def __init__(
        self, predictor: Predictor, horizon: int, level: float, call: Call | None = None
    ) -> None:
        check(predictor.method, horizon, level)
        past = predictor.history
        if len(past) * horizon > MOST_POINTS:
            raise LimitError(f"The forecast would have more than {MOST_POINTS:,} rows.")
        self.predictor, self.horizon, self.level, self.call = predictor, int(horizon), level, call
        mean, lower, upper = predictor.predict(horizon, level)
        self.failed = np.isnan(mean).any(axis=1)
        if self.failed.all():
            name = series_name(past.keys, 0)
            which = f"No series can be forecast. The first is `{name}`. " if name else ""
            raise ForecastError(f"{which}{self._note(0)}")
        rows = np.flatnonzero(~self.failed)
        periods = (past.ends[rows, None] + np.arange(horizon)).ravel()
        columns = {"forecast": mean, "lower": lower, "upper": upper}
        flat = {name: values[rows].ravel() for name, values in columns.items()}
        super().__init__(past.table(rows.repeat(horizon), periods, flat))

    @property
    def freq(self) -> str:
        return self.predictor.history.calendar.name

    @property
    def agg(self) -> str | None:
        """How the rows of a period were combined. None where each had its own."""
        return self.predictor.history.agg

    @property
    def model(self) -> str:
        return self.predictor.method.model

    @property
    def seasons(self) -> tuple[int, ...]:
        """Their lengths, in periods."""
        return self.predictor.all_seasons

    @property
    def title(self) -> str:
        value, agg = self.predictor.history.value, self.agg
        what = value if agg in (None, value) else f"{agg} of {value}"
        return f"{what} by {self.freq}"

    @property
    def notes(self) -> list[str]:
        """What was done to the table as a whole. `series` has the notes of each series."""
        notes = list(self.predictor.history.notes)
        if failed := int(self.failed.sum()):
            notes.append(f"{failed:,} series could not be forecast; `.series` says why.")
        noted = zip(self.predictor.history.remarks, self.predictor.fits.notes, strict=True)
        if count := sum(any(own) for own, lost in zip(noted, self.failed, strict=True) if not lost):
            notes.append(f"Series with a repair or a simpler model: {count:,}; see `.series`.")
        return notes

    def __repr__(self) -> str:
        size = f"{len(self.failed):,} series, {count_of(self.horizon, 'period')} ahead"
        return " ".join([f"<Forecast: {self.title}, {size}>", *self.notes])

    def _note(self, series: int) -> str | None:
        return self.predictor.note(series, self.horizon)

    @functools.cached_property
    def series(self) -> Result:
        """A row for each series: its model, its points, and any fallback or repair."""
        past, size = self.predictor.history, len(self.failed)
        filled = np.nan_to_num(past.panel.reduce(np.add, past.kinds != OBSERVED))
        columns = {
            "model": pa.array(self.predictor.fits.descriptions, types.STRING, mask=self.failed),
            "points": past.panel.lengths,
            "filled": filled.astype(np.int64),
            "note": pa.array(map(self._note, range(size)), types.STRING),
        }
        return Result(past.table(np.arange(size), None, columns))

    @functools.cached_property
    def history(self) -> Result:
        """The values that the models saw, their one-step forecasts, and which were filled in."""
        past = self.predictor.history
        columns = {"actual": past.panel.values, "fitted": self.predictor.fitted}
        return Result(past.table(*past.points(), {**columns, "filled": past.kinds != OBSERVED}))

    @property
    def coefficients(self) -> Result:
        """The effect of one unit of each of the `regressors`."""
        past, regression = self.predictor.history, self.predictor.regression
        if regression is None:
            raise ForecastError("This forecast has no `regressors`.")
        variances = np.diagonal(regression.covariances, axis1=1, axis2=2)
        columns = {
            "regressor": list(past.outside) * len(past),
            "coefficient": regression.coefficients.ravel(),
            "standard_error": np.sqrt(variances).ravel(),
        }
        return Result(past.table(np.arange(len(past)).repeat(len(past.outside)), None, columns))

    def parameters(self, series: Any = None) -> dict[str, Any]:
        """What was estimated for one series."""
        return self.predictor.fits.parameters[self.find(series)]

    @functools.cached_property
    def labels(self) -> list[str]:
        """The name of each series: its keys, with commas between them."""
        past = self.predictor.history
        if not past.keys.num_columns:
            return [past.value]
        columns = [column.to_pylist() for column in past.keys.columns]
        if self.predictor.method.sums is not None and len(columns) > 1:
            # The first column names a cube's level, and only the grand total needs that.
            levels, *columns = columns
            columns[0][0] = levels[0]
        return [_label(members) for members in zip(*columns, strict=True)]

    def find(self, series: Any) -> int:
        """The number of a series, from its name or its keys. None is the first."""
        if series is None:
            return 0
        label = _label(series if isinstance(series, list | tuple) else [series])
        if label not in self.labels:
            hint = suggest(label, self.labels[:1000], "series")
            raise ForecastError(f"There is no series `{label}`.", hint=hint)
        return self.labels.index(label)

    @as_job
    def predict(
        self, horizon: int | None = None, *, level: float | None = None, model: str | None = None
    ) -> Forecast:
        """Another horizon or level from the same models, or another model of the same history."""
        horizon = self.horizon if horizon is None else horizon
        predictor = self.predictor if model is None else self.predictor.with_model(model)
        return Forecast(predictor, horizon, self.level if level is None else level, self.call)

    @as_job
    def backtest(
        self, windows: int = 3, *, horizon: int | None = None, step: int | None = None
    ) -> Backtest:
        """Forecast from `windows` earlier cut-offs, `step` periods apart, and score the result."""
        horizon = _count("horizon", self.horizon if horizon is None else horizon)
        step = _count("step", horizon if step is None else step)
        past, method = self.predictor.history, self.predictor.method
        return backtest(past, method, horizon, self.level, _count("windows", windows), step)

    @as_job
    def decompose(self, series: Any = None) -> Result:
        """The trend, the seasons and the remainder of one series, or of all."""
        past = self.predictor.history
        if series is not None:
            past = past.take(np.array([self.find(series)]))
        parts = [decompose(past.panel[row], self.seasons) for row in range(len(past))]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return Result(past.table(*past.points(), {"actual": past.panel.values, **columns}))

    def to_json(self) -> str:
        return saving.to_json(self.predictor, self.horizon, self.level)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the history and the fitted models as JSON."""
        content = self.to_json().encode()
        with replacing(Path(path).expanduser()) as file:
            file.write(content)

    @staticmethod
    def from_json(text: str | bytes) -> Forecast:
        try:
            return Forecast(*saving.from_json(text))
        except (
            LookupError,
            TypeError,
            ValueError,
            AttributeError,
            OverflowError,
            OSError,
        ) as error:
            raise ForecastError(f"The saved forecast is damaged: {error!r:.200}") from None

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Forecast:
        return Forecast.from_json(saving.read_file(Path(path).expanduser()))


def _label(members: Sequence[Any]) -> str:
    return ", ".join(str(member) for member in members if member is not None) or "(blank)"
