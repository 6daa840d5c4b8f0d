"""From rows to a history: the calendar, the roll-up, the unfinished periods and the gaps."""

import numpy as np

from workbench.engine.errors import ForecastError, count_of
from workbench.engine.forecasting import edges
from workbench.engine.forecasting.calendars import DAY, LONGEST_MONTH, SECOND, Calendar
from workbench.engine.forecasting.cells import ADDITIVE, Cells, aggregate, extremes
from workbench.engine.forecasting.history import INTERPOLATED, OBSERVED, ZERO, History, interpolate
from workbench.engine.forecasting.models import Panel
from workbench.engine.forecasting.reading import Rows
from workbench.engine.forecasting.spacing import find_calendar
from workbench.engine.jobs import current_job

LAST_WEEK = 24 * DAY  # of a month
SHORTEST_ERA = 3  # periods


def roll_up(rows: Rows, freq: object, agg: str | None, *, together: bool = False) -> History:
    """With `together`, the series are parts of one sum and end in the same period."""
    current_job().report("Rolling up the rows")
    calendar, strays = find_calendar(rows, freq, agg)
    periods = calendar.periods(rows.ticks)
    known = ~np.isnan(rows.values) & ~strays[rows.series]
    if not known.any():
        raise ForecastError(f"The column `{rows.value}` holds no values.")
    notes = list(rows.notes)
    if freq is not None or agg is not None:
        known = _without_stray_times(rows, calendar, known, notes)
    with_value = np.s_[:] if known.all() else known
    series, ticks, own = rows.series[with_value], rows.ticks[with_value], periods[with_value]

    firsts, lasts = extremes(series, own, rows.series_count)
    spans = Cells(firsts, lasts + 1)
    cells = spans.of(series, own)
    counts = np.bincount(cells, minlength=spans.size)
    agg = agg or ("sum" if counts.max() > 1 else None)
    values = aggregate(agg or "sum", cells, rows.values[with_value], ticks, counts)
    times = _Times(calendar, spans, counts, *extremes(cells, ticks, spans.size))

    current_job().check()
    phases, on_grid = times.phases()
    is_raw = agg is not None and not on_grid
    if is_raw or (freq is not None and not on_grid):
        phases = np.zeros_like(phases)
    remarks = _Remarks(rows.series_count)
    for row in np.flatnonzero(strays):
        remarks.add(
            row,
            f"Its times do not go by {calendar.name} as the others do, so they are left out; "
            "forecast it alone, or give `freq` and `agg`.",
        )
    starts, ends = spans.starts, spans.ends
    if agg in ADDITIVE:
        # Whole series of one row a period may end at different times. Silent ones have had none.
        has_gaps = spans.blank.reduce(np.minimum, counts) == 0
        goes_on = (spans.blank.lengths > 0) & (has_gaps | together | is_raw | (counts.max() > 1))
        ends = np.where(goes_on, lasts.max() + 1, ends)
    if is_raw:
        starts, ends = times.finished(starts, ends, ticks, notes)
        if agg in ADDITIVE and not together:
            starts, ends = times.finished_by_series(starts, ends, remarks)

    kept = Cells(starts, ends)
    kinds = np.full(kept.size, ZERO if agg in ADDITIVE else INTERPOLATED, np.int8)
    # A period whose rows all lack a value is unknown, not zero.
    blank = ~known
    blank[blank] = kept.holds(rows.series[blank], periods[blank])
    kinds[kept.of(rows.series[blank], periods[blank])] = INTERPOLATED
    moved = kept.holds(times.series, times.periods)
    places = kept.of(times.series[moved], times.periods[moved])
    kept.blank.values[places], kinds[places] = values[counts > 0][moved], OBSERVED
    panel = interpolate(kept.blank, kinds != INTERPOLATED)
    remarks.count(panel.reduce(np.add, kinds == ZERO), "Taken as zero: {} without rows.")
    remarks.count(panel.reduce(np.add, kinds == INTERPOLATED), "Interpolated: {} without a value.")
    outside = {name: _outside(rows, periods, name, kept.starts) for name in rows.outside}
    described = rows.time, rows.value, agg, calendar, rows.keys
    return History(*described, panel, kinds, kept.starts, phases, remarks.texts, notes, outside)


def _without_stray_times(
    rows: Rows, calendar: Calendar, known: np.ndarray, notes: list[str]
) -> np.ndarray:
    body = edges.without_strays(calendar, rows.ticks if known.all() else rows.ticks[known])
    if body is None:
        return known
    far = known & ((rows.ticks < body[0]) | (rows.ticks > body[1]))
    # A series that lies wholly in another era is no mistake.
    firsts, lasts = extremes(rows.series[far], calendar.periods(rows.ticks[far]), rows.series_count)
    in_body = np.bincount(rows.series[known & ~far], minlength=rows.series_count) > 0
    far &= (in_body | (lasts - firsts < SHORTEST_ERA))[rows.series]
    if not far.any():
        return known
    first, last, example = map(calendar.label, (*body, rows.ticks[far][0]))
    notes.append(
        f"Left out for a time far from the rest, which run from {first} to {last}: "
        f"{count_of(int(far.sum()), 'row')}, such as that of {example}."
    )
    return known & ~far


class _Remarks:
    def __init__(self, size: int) -> None:
        self.texts: list[str | None] = [None] * size

    def add(self, row: int | np.integer, text: str) -> None:
        self.texts[row] = f"{self.texts[row]} {text}" if self.texts[row] else text

    def count(self, periods: np.ndarray, text: str) -> None:
        for row in np.flatnonzero(periods > 0):
            self.add(row, text.format(count_of(int(periods[row]), "period")))


class _Times:
    """When the first and the last row came, in each cell that has rows."""

    def __init__(
        self,
        calendar: Calendar,
        spans: Cells,
        counts: np.ndarray,
        firsts: np.ndarray,
        lasts: np.ndarray,
    ) -> None:
        self._calendar, self._spans, self._filled = calendar, spans, counts > 0
        self.series, self.periods = (part[self._filled] for part in spans.points())
        self._firsts, self._lasts = firsts[self._filled], lasts[self._filled]

    def phases(self) -> tuple[np.ndarray, bool]:
        """Where in its period each series is dated, and whether all rows are dated just there."""
        calendar, size = self._calendar, len(self._spans.starts)
        found = calendar.phases(self._firsts, self.periods)
        least, greatest = extremes(self.series, found, size)
        least, greatest = (np.where(least <= greatest, it, 0) for it in (least, greatest))
        # The 30th is the 28th in February, so the greatest is the one that was meant.
        expected = calendar.ticks(self.periods, greatest[self.series])
        misses = (expected != self._firsts) | (expected != self._lasts)
        if not misses.any():
            return greatest, len(self.series) > size or not greatest.any()
        strays = np.bincount(self.series, misses, size) > 0
        if calendar.unit == "month":  # the first or the last working day
            is_late = least % (LONGEST_MONTH * DAY) >= LAST_WEEK
            return np.where(strays & ~is_late, least, greatest), False
        ordered = found[np.lexsort((found, self.series))]
        sizes = np.bincount(self.series, minlength=size)
        usual = ordered[np.maximum(np.cumsum(sizes) - 1 - sizes // 2, 0)]
        if calendar.unit == "elapsed" and calendar.size >= SECOND:
            usual = (usual + calendar.origin + SECOND // 2) // SECOND * SECOND - calendar.origin
        return np.where(strays, usual, greatest), False

    def finished(
        self, starts: np.ndarray, ends: np.ndarray, ticks: np.ndarray, notes: list[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The spans without the periods that the table covers only a part of."""
        calendar = self._calendar
        periods, places = np.unique(self.periods, return_inverse=True)
        firsts = extremes(places, self._firsts, len(periods))[0]
        lasts = extremes(places, self._lasts, len(periods))[1]
        late_start, early_end = edges.of_table(calendar, periods, firsts, lasts, ticks)
        first, last = (calendar.label(tick) for tick in calendar.ticks(periods[[0, -1]]))
        if late_start and len(periods) > 2:
            starts = np.maximum(starts, periods[0] + 1)
            notes.append(
                f"The {calendar.name} of {first} is left out, "
                f"as the rows start on {calendar.label(firsts[0])}."
            )
        if early_end:
            ends = np.minimum(ends, periods[-1])
            notes.append(
                f"The {calendar.name} of {last} is unfinished, as the rows end on "
                f"{calendar.label(lasts[-1])}, so it is forecast and not fitted."
            )
        return starts, ends

    def finished_by_series(
        self, starts: np.ndarray, ends: np.ndarray, remarks: _Remarks
    ) -> tuple[np.ndarray, np.ndarray]:
        """The same for a busy series that starts late, or whose latest rows have not come yet."""
        spans, size = self._spans, self._spans.size
        opens, closes = self._calendar.ticks(self.periods), self._calendar.ticks(self.periods + 1)
        leads, tails = np.ones(size), np.ones(size)
        leads[self._filled] = (self._firsts - opens) / np.maximum(closes - opens, 1)
        tails[self._filled] = (closes - self._lasts) / np.maximum(closes - opens, 1)
        offsets = spans.blank.offsets
        late = edges.of_series(Panel(leads, offsets), offsets[:-1]) & (starts == spans.starts)
        early = edges.of_series(Panel(tails, offsets), offsets[1:] - 1) & (ends == spans.ends)
        for row in np.flatnonzero(late):
            remarks.add(row, "Its first period is left out, as its rows start partway through.")
        for row in np.flatnonzero(early):
            remarks.add(row, "Its rows end partway through its last period, so that is forecast.")
        return starts + late, ends - early


def _outside(rows: Rows, periods: np.ndarray, name: str, starts: np.ndarray) -> Panel:
    """A variable's mean in each period, as far as it is known. It is NaN where it is not."""
    known = np.isfinite(rows.outside[name]) & (periods >= starts[rows.series])
    series, periods = rows.series[known], periods[known]
    spans = Cells(starts, extremes(series, periods, rows.series_count)[1] + 1)
    cells = spans.of(series, periods)
    counts = np.bincount(cells, minlength=spans.size)
    means = aggregate("mean", cells, rows.outside[name][known], periods, counts)
    return spans.blank.with_values(np.where(counts > 0, means, np.nan))
