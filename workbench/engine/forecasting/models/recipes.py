"""Which model each series can bear, and the estimates that make up that model."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from workbench.engine.errors import count_of
from workbench.engine.forecasting.models import arima, ces, seasons, simple, smoothing
from workbench.engine.forecasting.models.panel import Panel
from workbench.engine.forecasting.models.projection import Estimate
from workbench.engine.forecasting.models.smoothing import (
    ADDITIVE,
    DAMPED,
    MULTIPLICATIVE,
    NONE,
    Form,
)

# Above this, ETS and ARIMA would spend too many parameters or too much time on the season.
LONGEST_MODELLED_SEASON = 24
# Models that forget are fitted to this many points or seasons, whichever is more.
WINDOW_POINTS, WINDOW_SEASONS = 5000, 5
LONGEST_SEASON = 100_000
INTERMITTENT_ZEROS = 0.24  # a mean of 1.32 periods between demands: Syntetos and Boylan's limit
FEWEST_POINTS = {"naive": 1, "seasonal_naive": 1, "croston": 1, "linear": 3, "ses": 3}
FEWEST_POINTS_OTHERWISE = 4
FORMS = {
    "ses": Form(ADDITIVE, NONE, NONE),
    "holt": Form(ADDITIVE, ADDITIVE, NONE),
    "damped": Form(ADDITIVE, DAMPED, NONE),
    "holt_winters": Form(ADDITIVE, ADDITIVE, ADDITIVE),
    "holt_winters_multiplicative": Form(MULTIPLICATIVE, ADDITIVE, MULTIPLICATIVE),
}
WITHOUT_SEASON = ("linear", "ses", "holt", "damped", "naive", "croston")
# What "auto" becomes for some series.
INTERMITTENT, LONG_AUTO = "intermittent", "long auto"
INTERMITTENT_NOTE = "Many values are zero, so the forecast is the average demand a period."
LONG_POINTS, LONG_SEASON, POINTS_WITH_LONG_SEASON = 500, 24, 200
LONGEST_DIFFERENCED_SEASON = 400  # the likelihood costs a season's length at each point
MEMBERS = ("ets", "arima", "ces", "theta", "reverting", "seasonal")
REVERTING = {"order": (2, 0, 1)}
SEASONAL_REVERTING = {**REVERTING, "seasonal_order": (0, 1, 1)}


class Recipe(NamedTuple):
    model: str
    season: int = 1


class Plan(NamedTuple):
    recipe: Recipe | None  # None where nothing can be fitted
    points: int = 0  # how many of the last values to fit
    note: str | None = None


def _fewest_points(model: str, season: int, fixed: Mapping[str, Any]) -> int:
    if "order" not in fixed and "seasonal_order" not in fixed:
        return FEWEST_POINTS.get(model, FEWEST_POINTS_OTHERWISE)
    p, plain, q = fixed.get("order", (0, 2, 0))
    seasonal_p, seasonal, seasonal_q = fixed.get("seasonal_order", (0, 0, 0))[:3]
    return plain + seasonal * season + p + q + seasonal_p + seasonal_q + 2


def _plan_auto(values: np.ndarray, season: int) -> Plan | None:
    """The plan for a series whose zeros call for one."""
    if values.all() or values.min() < 0:
        return None
    live = values[np.argmax(values > 0) :]
    intermittent = Plan(Recipe(INTERMITTENT), len(values), INTERMITTENT_NOTE)
    if len(live) < FEWEST_POINTS_OTHERWISE:
        return intermittent
    if (live == 0).mean() > INTERMITTENT_ZEROS:
        # Zeros that come back with the season, such as closed days, are no intermittence.
        testable = 1 < season <= len(live) / 2
        if not (testable and seasons.recurs(Panel.of([live]), season)[0]):
            return intermittent
    elif len(values) - len(live) >= max(season, FEWEST_POINTS_OTHERWISE):
        rest = plan(live, "auto", season, {})
        note = f"The first {len(values) - len(live):,} points are zero and were left out."
        return rest._replace(note=" ".join(filter(None, [note, rest.note])))
    return None


def plan(values: np.ndarray, model: str, season: int, fixed: Mapping[str, Any]) -> Plan:
    """Decide how to fit one series, and say where that is less than was asked for."""
    season = 1 if model in WITHOUT_SEASON else season
    notes = []
    if season > LONGEST_SEASON and model != "seasonal_naive":
        season = 1
        notes.append(f"A season of more than {LONGEST_SEASON:,} points is left out.")
    window = max(WINDOW_POINTS, WINDOW_SEASONS * season)
    if not len(values):
        return Plan(None, note="The series has no values.")
    if not np.isfinite(values).all():
        return Plan(None, note="The series has a missing or infinite value.")
    if len(values) > window and model not in ("linear", "naive", "seasonal_naive", "croston"):
        values = values[-window:]
        notes.append(f"Fitted to the last {count_of(window, 'point')}.")
    size, lowest = len(values), values.min()

    def planned(model: str, season: int = 1, note: str | None = None) -> Plan:
        return Plan(Recipe(model, season), size, " ".join(filter(None, [*notes, note])) or None)

    if size < (fewest := _fewest_points(model, season, fixed)):
        note = f"The series has {count_of(size, 'point')} and `{model}` needs {fewest}"
        return planned("naive", note=f"{note}, so the last value is repeated.")
    if lowest == values.max() and model != "naive":
        return planned("naive", note="The series is constant, so its value is repeated.")
    if model == "auto" and (special := _plan_auto(values, season)):
        return special._replace(note=" ".join(filter(None, [*notes, special.note])) or None)

    needed = season if model == "seasonal_naive" else 2 * season
    if season > 1 and size < needed and "seasonal_order" not in fixed:
        notes.append(
            f"A season of {season} needs {count_of(needed, 'point')} and the series has {size:,}, "
            "so it was left out."
        )
        season = 1
    elif season == 1 and model.startswith(("holt_winters", "seasonal_naive")):
        notes.append("The series has no season, so the model has none.")
    if model.startswith("holt_winters") and season == 1:
        return planned("holt")
    if model == "holt_winters_multiplicative" and lowest <= 0:
        note = "A multiplicative season needs values above zero, so the season is additive."
        return planned("holt_winters", season, note)
    if model == "auto" and size >= (
        LONG_POINTS if season < LONG_SEASON else POINTS_WITH_LONG_SEASON
    ):
        return planned(LONG_AUTO, season)
    return planned(model, season)


def estimate(panel: Panel, recipe: Recipe, fixed: Mapping[str, Any]) -> list[Estimate]:
    """The members of a recipe, fitted to series that `plan` gave it to."""
    model, season = recipe
    seasonality = functools.cache(lambda: seasons.adaptive(panel, season))

    def adjusted(fit: Callable[[Panel], Estimate]) -> Estimate:
        return seasons.around(panel, seasonality(), fit) if season > 1 else fit(panel)

    def seasonal(fit: Callable[[Panel, int], Estimate]) -> Estimate:
        if season <= LONGEST_MODELLED_SEASON or "seasonal_order" in fixed:
            return fit(panel, season)
        return adjusted(lambda plain: fit(plain, 1))

    def ets(panel: Panel, season: int) -> Estimate:
        return smoothing.fit_smoothing(panel, season, smoothing.all_forms(season), fixed)

    fit_arima = functools.partial(arima.fit_arima, fixed=fixed)
    fit_ces = functools.partial(ces.fit_ces, fixed=fixed)
    fit_theta = functools.partial(smoothing.fit_theta, fixed=fixed)
    if model in ("auto", LONG_AUTO):
        members = [seasonal(ets), seasonal(fit_arima), adjusted(fit_ces), adjusted(fit_theta)]
        if model == LONG_AUTO:
            members.append(adjusted(lambda plain: arima.fit_arima(plain, 1, REVERTING)))
            if season > LONGEST_DIFFERENCED_SEASON:
                members.append(simple.fit_naive(panel, season))
            elif season > 1:
                members.append(arima.fit_arima(panel, season, SEASONAL_REVERTING))
        return members
    match model:
        case "ets":
            return [seasonal(ets)]
        case "arima":
            return [seasonal(fit_arima)]
        case "ces":
            return [adjusted(fit_ces)]
        # Over a long season, the classical test for one misses even the plainest.
        case "theta" if 1 < season <= LONGEST_MODELLED_SEASON:
            return [seasons.around(panel, seasons.classical(panel, season), fit_theta)]
        case "theta":
            return [adjusted(fit_theta)]
        case "linear":
            return [simple.fit_linear(panel)]
        case "naive" | "seasonal_naive":
            return [simple.fit_naive(panel, season)]
        case "croston":
            return [simple.fit_croston(panel, fixed)]
        case _ if model == INTERMITTENT:
            return [simple.fit_tsb(panel)]
    return [smoothing.fit_smoothing(panel, season, [FORMS[model]], fixed)]
