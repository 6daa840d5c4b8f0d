"""The work on a table's rows themselves. The rows may be in parts, whose answers merge exactly."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from workbench.engine.errors import count_of
from workbench.engine.forecasting import edges
from workbench.engine.forecasting.calendars import Calendar
from workbench.engine.forecasting.cells import Cells, extremes
from workbench.engine.forecasting.reading import Rows
from workbench.engine.parts import Parts

SHORTEST_ERA = 3  # periods


class Points(NamedTuple):
    """Rows that have a value."""

    series: np.ndarray
    periods: np.ndarray
    ticks: np.ndarray
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Placed:
    """Rows on a calendar. Those that are not `known` have no value that counts."""

    rows: Rows
    periods: np.ndarray
    known: np.ndarray

    @functools.cached_property
    def points(self) -> Points:
        rows = self.rows
        kept: Any = np.s_[:] if self.known.all() else self.known
        return Points(rows.series[kept], self.periods[kept], rows.ticks[kept], rows.values[kept])


def place(rows: Rows, calendar: Calendar, strays: np.ndarray) -> Placed:
    known = ~np.isnan(rows.values)
    if strays.any():
        known &= ~strays[rows.series]
    return Placed(rows, calendar.periods(rows.ticks), known)


def values_of(part: Placed) -> Points:
    return part.points


def outside_of(name: str, starts: np.ndarray, part: Placed) -> Points:
    """A variable, as far as it is known from its series' start on."""
    rows, values = part.rows, part.rows.outside[name]
    known = np.isfinite(values) & (part.periods >= starts[rows.series])
    return Points(rows.series[known], part.periods[known], rows.ticks[known], values[known])


def sample_ticks(parts: Parts[Placed]) -> tuple[np.ndarray, int]:
    """The times of evenly spaced rows with values, and the number of all such rows."""
    counts = np.array(parts.gather(lambda part: len(part.points.ticks)))
    total = int(counts.sum())
    stride = total // edges.DAYS_SAMPLED | 1
    firsts = ((counts - np.cumsum(counts)) % stride).tolist()
    sample = parts.reduce(
        lambda part, first: part.points.ticks[first::stride], np.concatenate, each=firsts
    )
    return sample, total


def span_of_series(parts: Parts[Placed], choose: Callable[[Placed], Points]) -> np.ndarray:
    """The first period of each series' points, and the last."""

    def own(part: Placed) -> np.ndarray:
        points = choose(part)
        return np.array(extremes(points.series, points.periods, part.rows.series_count))

    def widest(spans: list[np.ndarray]) -> np.ndarray:
        firsts, lasts = zip(*spans, strict=True)
        return np.array([np.min(firsts, axis=0), np.max(lasts, axis=0)])

    return parts.reduce(own, widest)


def blank_cells(parts: Parts[Placed], starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The cells of these spans that have a row without a value."""

    def own(part: Placed) -> np.ndarray:
        series, periods = part.rows.series[~part.known], part.periods[~part.known]
        cells = Cells(starts, ends)
        inside = cells.holds(series, periods)
        return np.unique(cells.of(series[inside], periods[inside]))

    return parts.reduce(own, lambda found: np.unique(np.concatenate(found)))


def without_stray_times(
    parts: Parts[Placed], calendar: Calendar, sample: np.ndarray, count: int
) -> tuple[Parts[Placed], str] | None:
    """The rows without the few that lie far from the rest, and a note. None if there are none."""
    body = edges.body_of(calendar, sample, count)
    if body is None:
        return None
    bounds = body.bounds(parts.reduce(lambda part: body.fringes(part.points.ticks), body.merged))
    if bounds is None:
        return None
    first, last = bounds

    def is_far(ticks: np.ndarray) -> np.ndarray:
        return (ticks < first) | (ticks > last)

    def some(part: Placed, *, far: bool) -> Points:
        kept = is_far(part.points.ticks) == far
        return Points(*(column[kept] for column in part.points))

    def stray_rows(part: Placed) -> np.ndarray:
        return part.known & is_far(part.rows.ticks) & is_mistaken[part.rows.series]

    # A series that lies wholly in another era is no mistake.
    era, usual = (span_of_series(parts, functools.partial(some, far=it)) for it in (True, False))
    is_mistaken = (usual[0] <= usual[1]) | (era[1] - era[0] < SHORTEST_ERA)

    def found(part: Placed) -> tuple[int, list[int]]:
        ticks = part.rows.ticks[stray_rows(part)]
        return len(ticks), ticks[:1].tolist()

    counts, examples = zip(*parts.gather(found), strict=True)
    if not sum(counts):
        return None
    since, until, example = map(calendar.label, (first, last, next(filter(None, examples))[0]))
    note = (
        f"Left out for a time far from the rest, which run from {since} to {until}: "
        f"{count_of(sum(counts), 'row')}, such as that of {example}."
    )
    return parts.map(lambda part: replace(part, known=part.known & ~stray_rows(part))), note
