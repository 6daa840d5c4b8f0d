"""`FORECAST`, the query function that continues an array of numbers."""

from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns.offsets import offsets_of
from workbench.engine.errors import LimitError
from workbench.engine.expressions import tree
from workbench.engine.expressions.conversions import convert
from workbench.engine.expressions.functions.domain import Computation, define
from workbench.engine.expressions.functions.registry import (
    WrongArgument,
    as_array,
    as_integer,
    as_real,
)
from workbench.engine.expressions.tree import Expr
from workbench.engine.forecasting.cells import MOST_POINTS
from workbench.engine.forecasting.forecast import check
from workbench.engine.forecasting.history import interpolate
from workbench.engine.forecasting.models import Panel, fit
from workbench.engine.forecasting.predictor import Method
from workbench.engine.forecasting.seasonality import find_season
from workbench.engine.jobs import current_job
from workbench.engine.tables import types

_FIGURES = [(name, types.FLOAT) for name in ("forecast", "lower", "upper")]
_TEXTS = [(name, types.STRING) for name in ("model", "note")]
STEP = types.object_of([("step", types.INTEGER), *_FIGURES, *_TEXTS])
STEPS = types.array_of(STEP)


def _as_numbers(value: Expr) -> Expr:
    try:
        array = as_array(value)
    except WrongArgument:
        raise WrongArgument("an array of numbers") from None
    if not types.is_number(array.type.value_type) and array.type.value_type != types.NULL:
        raise WrongArgument("an array of numbers")
    return convert(array, types.array_of(types.FLOAT))


def _as_model(value: Expr) -> Expr:
    if value.type not in (types.STRING, types.NULL):
        raise WrongArgument('the name of a model, such as "auto"')
    return convert(value, types.STRING)


@define("FORECAST", _as_numbers, as_integer, _as_model, as_integer, as_real)
def forecast(
    values: Expr,
    horizon: Expr,
    model: Expr = tree.NULL,
    season: Expr = tree.NULL,
    level: Expr = tree.NULL,
) -> Computation:
    options = _as_model(model), as_integer(season), as_real(level)
    return Computation(STEPS, _forecasts, (values, horizon, *options))


def _forecasts(arrays: pa.Array, *options: pa.Array) -> pa.Array:
    """Rows with the same options are fitted together."""
    lengths = pc.list_value_length(arrays).fill_null(0).to_numpy()
    panel = Panel(arrays.flatten().to_numpy(zero_copy_only=False), offsets_of(lengths))
    panel = interpolate(panel, np.isfinite(panel.values))
    usable = np.isfinite(panel.reduce(np.maximum, panel.values))
    groups: dict[tuple[Any, ...], list[int]] = defaultdict(list)
    settings = zip(*(option.to_pylist() for option in options), strict=True)
    for row, (horizon, model, season, level) in enumerate(settings):
        current_job().check()
        if usable[row] and horizon is not None:
            season = find_season(panel[row]) if season is None else season
            model, level = "auto" if model is None else model, 95 if level is None else level
            groups[horizon, model, season, level].append(row)

    parts, places, done = [pa.nulls(1, STEPS)], np.zeros(len(panel), np.int64), 1
    for (horizon, model, season, level), rows in groups.items():
        check(Method(model, season), horizon, level)
        if len(rows) * horizon > MOST_POINTS:
            raise LimitError(f"The forecasts would have more than {MOST_POINTS:,} steps.")
        fits = fit(panel.take(np.array(rows)), model, season=season)
        series, steps = np.divmod(np.arange(len(rows) * horizon), horizon)
        figures = [matrix.ravel() for matrix in fits.predict(horizon, level)]
        texts = [pa.array(it, types.STRING).take(series) for it in (fits.descriptions, fits.notes)]
        objects = pa.StructArray.from_arrays([steps + 1, *figures, *texts], fields=list(STEP))
        lists = pa.LargeListArray.from_arrays(np.arange(len(rows) + 1) * horizon, objects)
        parts.append(lists.cast(STEPS))
        places[rows], done = done + np.arange(len(rows)), done + len(rows)
    return pa.concat_arrays(parts).take(places)
