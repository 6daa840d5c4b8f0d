"""The models by name, and the parameters that may be given to them."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from workbench.engine.errors import ForecastError, suggest

MODELS = {
    "auto": "An ensemble of ETS, ARIMA, CES and Theta; Croston for intermittent demand",
    "linear": "A straight line through the whole series",
    "ses": "Simple exponential smoothing: a level that follows the series",
    "holt": "Holt's method: a level and a trend",
    "damped": "Holt's method with a trend that fades",
    "holt_winters": "A level, a trend and a season of constant size",
    "holt_winters_multiplicative": "A level, a trend and a season that grows with the level",
    "ets": "The exponential smoothing model with the best AICc",
    "arima": "Seasonal ARIMA, with automatic orders unless they are given",
    "theta": "Simple smoothing with half of the long-run trend, seasonally adjusted",
    "ces": "Complex exponential smoothing",
    "naive": "The last value",
    "seasonal_naive": "The value one season earlier",
    "croston": "Croston's method for intermittent demand",
}

ARIMA_BLOCKS = ("ar", "ma", "seasonal_ar", "seasonal_ma")
PARAMETERS = {
    "ses": ("alpha",),
    "holt": ("alpha", "beta"),
    "damped": ("alpha", "beta", "phi"),
    "holt_winters": ("alpha", "beta", "gamma"),
    "holt_winters_multiplicative": ("alpha", "beta", "gamma"),
    "ets": ("alpha", "beta", "gamma", "phi"),
    "arima": ("order", "seasonal_order", "constant", *ARIMA_BLOCKS),
    "theta": ("alpha", "theta"),
    "ces": ("alpha_real", "alpha_imaginary"),
    "croston": ("alpha",),
}
RANGES = {"theta": (1, math.inf), "alpha_real": (0, 3), "alpha_imaginary": (0, 2)}
HIGHEST_ORDERS = {"order": (30, 2, 30), "seasonal_order": (4, 1, 4)}
LONGEST_LAG = 1000


def partials(block: str, coefficients: list[float]) -> np.ndarray | None:
    """The partial autocorrelations of a block, or None if it is not stationary or invertible."""
    found = np.array(coefficients, np.float64) * (-1 if block.endswith("ma") else 1)
    for last in reversed(range(len(found))):
        if not abs(found[last]) < 1:
            return None
        found[:last] = (found[:last] + found[last] * found[:last][::-1]) / (1 - found[last] ** 2)
    return found


def _is(kind: type, value: Any) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _items(value: Any) -> list[Any]:
    if isinstance(value, np.ndarray):
        return value.ravel().tolist()
    return list(value) if isinstance(value, list | tuple) else [value]


def _number(name: str, value: Any) -> float:
    low, high = RANGES.get(name, (0, 1))
    if not (_is(Real, value) and low <= value <= high and value < 1e300):
        allowed = f"from {low} to {high}" if high < math.inf else f"of at least {low}"
        raise ForecastError(f"`{name}` must be a number {allowed}, not {value!r}.")
    return float(value)


def _order(name: str, value: Any) -> list[int]:
    items, highest = _items(value), HIGHEST_ORDERS[name]
    sized = len(items) == 3 or (len(items) == 4 and name == "seasonal_order")
    whole = all(_is(Integral, item) and item >= 0 for item in items)
    if not (sized and whole) or any(
        item > most for item, most in zip(items, highest, strict=False)
    ):
        raise ForecastError(
            f"`{name}` must be three whole numbers from 0 up to {highest}, not {value!r}.",
            hint="They count the AR terms, the differences and the MA terms.",
        )
    return [int(item) for item in items]


def _coefficients(block: str, value: Any, checked: Mapping[str, Any]) -> list[float]:
    name = "seasonal_order" if block.startswith("seasonal") else "order"
    if name not in checked:
        raise ForecastError(f"`{block}` needs `{name}` as well.")
    items, count = _items(value), checked[name][2 if block.endswith("ma") else 0]
    if len(items) != count or not all(_is(Real, item) for item in items):
        raise ForecastError(f"`{name}` calls for {count} numbers in `{block}`, not {value!r}.")
    if partials(block, items) is None:
        quality = "invertible" if block.endswith("ma") else "stationary"
        raise ForecastError(
            f"`{block}` is {value!r}, which is not {quality}.",
            hint=f"Use smaller coefficients, or another number of differences in `{name}`.",
        )
    return [float(item) for item in items]


def _arima_season(checked: dict[str, Any], season: int) -> int:
    """A fourth number in `seasonal_order` is the season."""
    order = checked.get("seasonal_order", [0, 0, 0])
    if not any(order[:3]):
        return 1 if {"order", "seasonal_order"} & set(checked) else season
    season = order[3] if len(order) == 4 else season
    if season < 2:
        raise ForecastError(
            "`seasonal_order` needs a season, and these series have none.",
            hint="Give its length as a fourth number, such as (0, 1, 1, 12).",
        )
    if season * max(order[:3]) > LONGEST_LAG:
        raise ForecastError(
            f"`seasonal_order` reaches {season * max(order[:3]):,} points back, "
            f"and the limit is {LONGEST_LAG:,}.",
            hint="Leave it out, and a long season is taken out before ARIMA is fitted.",
        )
    return season


def check(model: Any, season: Any, parameters: Any) -> tuple[int, dict[str, Any]]:
    """The season and the fixed parameters to fit with, as plain data."""
    if not isinstance(model, str) or model not in MODELS:
        hint = f"{suggest(str(model), MODELS)} The models are: {', '.join(MODELS)}."
        raise ForecastError(f"There is no model named `{model}`.", hint=hint.strip())
    if not _is(Integral, season) or not 1 <= season < 2**31:
        raise ForecastError(f"`season` must be a whole number of at least 1, not {season!r}.")
    if not isinstance(parameters, Mapping | None):
        raise ForecastError(f"`parameters` must be a dict of names and values, not {parameters!r}.")
    given, known = dict(parameters or {}), PARAMETERS.get(model, ())
    for name in given:
        if name not in known:
            hint = suggest(str(name), known, "parameters") or "It takes none."
            raise ForecastError(f"The model `{model}` has no parameter `{name}`.", hint=hint)

    checked: dict[str, Any] = {}
    for name in filter(given.__contains__, known):
        if name in HIGHEST_ORDERS:
            checked[name] = _order(name, given[name])
        elif name in ARIMA_BLOCKS:
            checked[name] = _coefficients(name, given[name], checked)
        elif name != "constant":
            checked[name] = _number(name, given[name])
        elif isinstance(given[name], bool | np.bool_):
            checked[name] = bool(given[name])
        else:
            raise ForecastError(f"`constant` must be True or False, not {given[name]!r}.")
    return _arima_season(checked, int(season)), checked
