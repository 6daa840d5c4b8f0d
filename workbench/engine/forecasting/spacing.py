"""The calendar of a table whose rows are not to be rolled up, and the series that are off it."""

from collections import Counter

import numpy as np

from workbench.engine.errors import ForecastError
from workbench.engine.forecasting import frequencies
from workbench.engine.forecasting.calendars import Calendar
from workbench.engine.forecasting.cells import extremes
from workbench.engine.forecasting.reading import Rows, series_name

SERIES_SAMPLED = 40
# So many even strides of several periods are another frequency, and not gaps.
FEWEST_STRIDES, SHORTEST_STRIDE, UNEVENNESS = 5, 3, 1.25


def find_calendar(rows: Rows, freq: object, agg: str | None) -> tuple[Calendar, np.ndarray]:
    """The calendar, and for each series whether its times follow another or none."""
    no_strays = np.zeros(rows.series_count, bool)
    if freq is not None:
        return frequencies.named(freq, rows.plain, int(rows.ticks[0])), no_strays
    series, ticks, repeats = _in_order(rows)
    found = frequencies.detect(ticks[~repeats], np.diff(series[~repeats]) == 0, rows.plain)
    if agg is not None:
        fitting = frequencies.fitting_span(ticks, rows.plain)
        return found or frequencies.named(fitting, rows.plain, int(ticks[0])), no_strays
    if repeats.any():
        raise _refusal(rows, series, ticks, repeats, found)
    if found is not None:
        strays = _strays(series, found.periods(ticks), rows.series_count)
        if strays.mean() <= 0.5:
            return found, strays
    if (found := _of_most_series(series, ticks, rows.plain)) is None:
        raise _refusal(rows, series, ticks, repeats, found)
    return found, _strays(series, found.periods(ticks), rows.series_count)


def _in_order(rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The series and the ticks, sorted, and which of them repeat the pair before."""
    series, ticks = rows.series, rows.ticks
    moves = np.diff(series)
    if not ((moves > 0) | ((moves == 0) & (np.diff(ticks) >= 0))).all():
        order = np.lexsort((ticks, series))
        series, ticks = series[order], ticks[order]
    return series, ticks, np.append(False, (np.diff(series) == 0) & (np.diff(ticks) == 0))


def refuse_repeats(rows: Rows) -> None:
    """What a part of a table can tell alone: that it needs rolling up."""
    if _in_order(rows)[2].any():
        find_calendar(rows, None, None)


def _of_most_series(series: np.ndarray, ticks: np.ndarray, plain: Calendar) -> Calendar | None:
    bounds = np.flatnonzero(np.diff(series, prepend=-1, append=-1))
    sample = np.unique(np.linspace(0, len(bounds) - 2, SERIES_SAMPLED, dtype=int))
    own_ticks = (ticks[bounds[at] : bounds[at + 1]] for at in sample)
    votes = Counter(frequencies.detect(it, np.ones(len(it) - 1, bool), plain) for it in own_ticks)
    del votes[None]
    return next((it for it, count in votes.most_common(1) if 2 * count >= len(sample)), None)


def _strays(series: np.ndarray, periods: np.ndarray, size: int) -> np.ndarray:
    follows = np.diff(series) == 0
    owners = series[1:][follows]
    shortest, longest = extremes(owners, np.diff(periods)[follows], size)
    is_even = (np.bincount(owners, minlength=size) >= FEWEST_STRIDES) & (
        longest <= UNEVENNESS * shortest
    )
    return (shortest == 0) | (is_even & (shortest >= SHORTEST_STRIDE))


def _refusal(
    rows: Rows, series: np.ndarray, ticks: np.ndarray, repeats: np.ndarray, found: Calendar | None
) -> ForecastError:
    if np.diff(series).all():
        hint = 'Name it, as in `freq="month"`.'
        return ForecastError("One time a series does not tell how long a period is.", hint=hint)
    fitting = frequencies.fitting_span(ticks, rows.plain)
    if found is not None and found.name.isalpha():
        fitting = found.name
    hint = f'Roll the rows up, as in `freq="{fitting}", agg="sum"` or `agg="mean"`.'
    if not repeats.any():
        return ForecastError(f"The times in `{rows.time}` are not evenly spaced.", hint=hint)
    at = int(np.argmax(repeats))
    name = series_name(rows.keys, int(series[at]))
    where = f"The series `{name}`" if name else "The table"
    hint += "" if name else " If it holds several series, name their column in `by`."
    message = f"{where} has several rows for the time {rows.plain.label(ticks[at])}."
    return ForecastError(message, hint=hint)
