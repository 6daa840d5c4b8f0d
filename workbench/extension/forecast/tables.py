"""The figures under the chart."""

import math

import numpy as np

from workbench.extension.forecast.study import Series
from workbench.extension.table.cells import one_line
from workbench.extension.views.static import StaticColumn

MOST_ROWS, DIGITS = 100, 4
ERRORS = {
    "mae": ("MAE", ""),
    "rmse": ("RMSE", ""),
    "mape": ("MAPE", "%"),
    "smape": ("sMAPE", "%"),
    "mase": ("MASE", ""),
    "coverage": ("In the interval", "%"),
}


def _texts(values: np.ndarray, size: float) -> list[str]:
    """All with as many decimals as a number of that size needs.

    >>> _texts(np.array([1234.56, 7]), 1234.56), _texts(np.array([0.5]), 0.5)
    (['1,235', '7'], ['0.5000'])
    """
    if size and not 1e-4 < size < 1e15:
        return [f"{value:.{DIGITS}g}" for value in values]
    decimals = max(0, DIGITS - 1 - math.floor(math.log10(size))) if size else 0
    return [f"{value:z,.{decimals}f}" for value in values]


def of_forecast(series: Series, horizon: int, level: float) -> list[StaticColumn]:
    figures = np.array(series.predict(horizon, level))[:, :MOST_ROWS]
    places = series.places(len(series.values) + np.arange(figures.shape[1]))
    size = np.abs(figures).max(initial=0)
    return [
        StaticColumn(one_line(series.history.time), list(map(str, places))),
        *(
            StaticColumn(name, _texts(values, size), right_aligned=True)
            for name, values in zip(("forecast", "lower", "upper"), figures, strict=True)
        ),
    ]


def error_text(value: float, unit: str) -> str:
    if not math.isfinite(value):
        return "n/a"
    return f"{value:,.1f}%" if unit else _texts(np.array([value]), value)[0]


def of_backtest(series: Series, horizon: int, level: float) -> list[StaticColumn]:
    errors = series.backtest(horizon, level).errors
    return [
        StaticColumn(heading, [error_text(errors[name][series.row], unit)], right_aligned=True)
        for name, (heading, unit) in ERRORS.items()
    ]
