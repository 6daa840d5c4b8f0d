"""Fit a model to every series of a panel, in batches on the job's threads."""

import functools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Any

import numpy as np

from workbench.engine.columns import threads
from workbench.engine.forecasting.models import catalogue, ensemble, recipes
from workbench.engine.forecasting.models.fits import Fits, Group, Member, Units, median
from workbench.engine.forecasting.models.intervals import Noise
from workbench.engine.forecasting.models.panel import Panel
from workbench.engine.forecasting.models.projection import Estimate
from workbench.engine.forecasting.models.recipes import Plan, Recipe
from workbench.engine.jobs import current_job

# A batch is long enough to hide its overhead, and short enough for an interrupt to land.
FEWEST_BATCH_POINTS, MOST_BATCH_POINTS = 2_000, 20_000
BATCHES_A_THREAD = 4
# A series that varies by less than this share of its level is moved nearer to zero.
FAINT = 1e-4
# A forecast has exploded if it strays from its series by this many times the series' range
# within this many steps (or a season), or one step does in the fit.
MOST_RANGES, CHECKED_STEPS = 25, 24
LEVELS = ("initial_level", "intercept", "mean")
AMOUNTS = ("initial_trend", "initial_season", "slope", "drift")


def _normalise(panel: Panel, never_negative: np.ndarray, model: str) -> tuple[Panel, Units]:
    """Bring the values to the order of 1. Scaling by a power of two loses no digits."""
    _, exponents = np.frexp(panel.reduce(np.maximum, np.abs(panel.values)))
    scale = np.ldexp(0.5, exponents)
    values = panel.values / panel.spread(scale)
    lowest, highest = panel.reduce(np.minimum, values), panel.reduce(np.maximum, values)
    extent = highest - lowest
    # CES and multiplicative models depend on the level, but hardly at all from this far off.
    faint = (extent > 0) & (extent < FAINT * np.abs(lowest)) & (model != "croston")
    shift = np.where(faint, lowest - extent / FAINT, 0)
    zoom = np.where(faint, np.ldexp(1.0, np.frexp(extent / FAINT)[1]), 1)
    values = (values - panel.spread(shift)) / panel.spread(zoom)
    return panel.with_values(values), Units(scale * zoom, shift / zoom, never_negative)


def _in_units(parameters: dict[str, Any], scale: float, shift: float) -> dict[str, Any]:
    def convert(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [convert(name, item) for item in value]
        if name in LEVELS or name in AMOUNTS:
            value = (value + shift * (name in LEVELS)) * scale
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return {name: convert(name, value) for name, value in parameters.items()}


def _counted(panel: Panel, recipe: Recipe, estimates: list[Estimate]) -> np.ndarray:
    if recipe.model == recipes.LONG_AUTO:
        return ensemble.rivals(panel, estimates, recipe.season)
    if recipe.model == "auto":
        return ensemble.not_hopeless(panel, estimates)
    return np.ones((1, len(panel)), bool)


def _is_sound(panel: Panel, season: int, group: Group, fitted: np.ndarray) -> np.ndarray:
    centre, deviation = group.moments(max(CHECKED_STEPS, min(season, panel.lengths.max())))
    lowest, highest = panel.reduce(np.minimum, panel.values), panel.reduce(np.maximum, panel.values)
    strays = np.abs(centre - lowest[:, None]).max(axis=1)
    misses = panel.reduce(np.fmax, np.abs(fitted - panel.values))
    limit = MOST_RANGES * (highest - lowest) + 2 * np.abs(highest)
    return (np.maximum(strays, misses) <= limit) & np.isfinite(deviation).all(axis=1)


def _record(fits: Fits, group: Group, estimates: list[Estimate]) -> None:
    figures = zip(group.rows, group.units.scale.tolist(), group.units.shift.tolist(), strict=True)
    for at, (row, scale, shift) in enumerate(figures):
        names = [estimate.descriptions[at] for estimate in estimates]
        found = [_in_units(estimate.parameters[at], scale, shift) for estimate in estimates]
        if len(estimates) == 1:
            fits.descriptions[row], fits.parameters[row] = names[0], found[0]
            continue
        members = list(
            compress(zip(recipes.MEMBERS, names, found, strict=False), group.counted[:, at])
        )
        *others, last = [name.removesuffix(", seasonally adjusted") for _, name, _ in members] or [
            ""
        ]
        fits.descriptions[row] = f"Median of {', '.join(others)} and {last}" if others else last
        fits.parameters[row] = {key: {"model": name, **own} for key, name, own in members}


def _fit_batch(
    fits: Fits,
    source: Panel,
    never_negative: np.ndarray,
    fixed: Mapping[str, Any],
    recipe: Recipe,
    rows: np.ndarray,
    points: np.ndarray,
) -> list[Group]:
    """Fit some series and write what was found into `fits`."""
    with np.errstate(all="ignore"):
        panel, units = _normalise(
            source.take(rows, last=points), never_negative[rows], recipe.model
        )
        estimates = recipes.estimate(panel, recipe, fixed)
        members = [Member(one.projection, Noise.of(panel, one)) for one in estimates]
        group = Group(rows, units, members, _counted(panel, recipe, estimates))
        series = panel.spread(np.arange(len(rows)))
        fitted = median(np.array([one.fitted for one in estimates]), group.counted[:, series])
        restored = units.restore(fitted, series)
        fits.fitted.values[source.positions(rows, points)] = restored
        _record(fits, group, estimates)
        if recipe.model in ("naive", "seasonal_naive"):
            return [group]
        unsound = ~_is_sound(panel, recipe.season, group, fitted)
    if not unsound.any():
        return [group]
    for row in rows[unsound]:
        fits.notes[row] = "The fitted model was unstable, so the last values are repeated."
    fallback = Recipe("seasonal_naive", recipe.season if points.min() >= recipe.season else 1)
    again = _fit_batch(fits, source, never_negative, {}, fallback, rows[unsound], points[unsound])
    return [group, *again]


def _batches(plans: list[Plan]) -> Iterator[tuple[Recipe, np.ndarray, np.ndarray]]:
    """Each has a recipe, its series, and how many points of them to fit."""
    by_recipe = defaultdict(list)
    for row, plan in enumerate(plans):
        if plan.recipe is not None:
            by_recipe[plan.recipe].append(row)
    points = np.array([plan.points for plan in plans], np.int64)
    even_share = points.sum() // (BATCHES_A_THREAD * current_job().threads)
    batch_points = np.clip(even_share, FEWEST_BATCH_POINTS, MOST_BATCH_POINTS)
    for recipe, rows in by_recipe.items():
        numbers = np.cumsum(points[rows]) // batch_points
        for batch in np.split(np.array(rows), np.flatnonzero(np.diff(numbers)) + 1):
            yield recipe, batch, points[batch]


def fit(
    panel: Panel, model: str, *, season: int, parameters: Mapping[str, Any] | None = None
) -> Fits:
    """Fit one of `MODELS` to each series. `season` is 1 for none; `parameters` stay as given.

    >>> fits = fit(Panel.of([[3, 5, 7, 9], [4]]), "linear", season=1)
    >>> fits.descriptions, fits.predict(2).mean.tolist()
    (['Linear trend', 'Naive'], [[11.0, 13.0], [4.0, 4.0]])
    >>> fits.notes[1]
    'The series has 1 point and `linear` needs 3, so the last value is repeated.'
    """
    season, fixed = catalogue.check(model, season, parameters)
    job, plans = current_job(), []
    with np.errstate(all="ignore"):
        for row in range(len(panel)):
            job.check()
            plans.append(recipes.plan(panel[row], model, season, fixed))
        never_negative = panel.reduce(np.minimum, panel.values) >= 0
    fitted = panel.with_values(np.full(len(panel.values), np.nan))
    notes = [plan.note for plan in plans]
    fits = Fits(["None"] * len(panel), notes, fitted, [{} for _ in plans], [])
    tasks = [
        functools.partial(_fit_batch, fits, panel, never_negative, fixed, *batch)
        for batch in _batches(plans)
    ]
    # A point costs a model far more than a row costs a query, so even two batches want threads.
    for groups in threads.run_all("Fitting models", tasks, threads.MORSEL_ROWS * len(tasks)):
        fits.groups.extend(groups)
    return fits
