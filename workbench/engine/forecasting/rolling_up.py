"""From rows to a history: the calendar, the roll-up, the unfinished periods and the gaps."""

import functools

import numpy as np

from workbench.engine.errors import ForecastError, count_of
from workbench.engine.forecasting import edges, placing
from workbench.engine.forecasting.calendars import DAY, LONGEST_MONTH, SECOND, Calendar
from workbench.engine.forecasting.cells import ADDITIVE, Cells, extremes
from workbench.engine.forecasting.history import INTERPOLATED, OBSERVED, ZERO, History, interpolate
from workbench.engine.forecasting.models import Panel
from workbench.engine.forecasting.placing import Placed
from workbench.engine.forecasting.reading import Rows
from workbench.engine.forecasting.spacing import find_calendar
from workbench.engine.forecasting.totals import Medians, Totals, totals_of
from workbench.engine.jobs import current_job
from workbench.engine.parts import Parts, Whole

LAST_WEEK = 24 * DAY  # of a month


def roll_up(rows: Rows, freq: object, agg: str | None, *, together: bool = False) -> History:
    """With `together`, the series are parts of one sum and end in the same period."""
    current_job().report("Rolling up the rows")
    calendar, strays = find_calendar(rows, freq, agg)
    placed = Whole(placing.place(rows, calendar, strays))
    return roll_up_parts(rows, placed, calendar, strays, freq, agg, together=together)


def roll_up_parts(
    rows: Rows,
    parts: Parts[Placed],
    calendar: Calendar,
    strays: np.ndarray,
    freq: object,
    agg: str | None,
    *,
    together: bool = False,
    medians: Medians | None = None,
) -> History:
    """`rows` gives only the names, the keys and the notes of the whole table."""
    sample, count = placing.sample_ticks(parts)
    if not count:
        raise ForecastError(f"The column `{rows.value}` holds no values.")
    notes = list(rows.notes)
    is_asked = freq is not None or agg is not None
    if is_asked and (found := placing.without_stray_times(parts, calendar, sample, count)):
        parts, note = found
        notes.append(note)
        sample, _ = placing.sample_ticks(parts)

    firsts, lasts = placing.span_of_series(parts, placing.values_of)
    spans = Cells(firsts, lasts + 1)
    totals = totals_of(parts, placing.values_of, spans, agg or "sum", medians)
    counts = np.zeros(spans.size, np.int64)
    counts[totals.cells] = totals.counts
    agg = agg or ("sum" if counts.max() > 1 else None)
    times = _Times(calendar, spans, totals)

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
        starts, ends = times.finished(starts, ends, sample, notes)
        if agg in ADDITIVE and not together:
            starts, ends = times.finished_by_series(starts, ends, remarks)

    kept = Cells(starts, ends)
    kinds = np.full(kept.size, ZERO if agg in ADDITIVE else INTERPOLATED, np.int8)
    # A period whose rows all lack a value is unknown, not zero.
    kinds[placing.blank_cells(parts, kept.starts, kept.ends)] = INTERPOLATED
    moved = kept.holds(times.series, times.periods)
    places = kept.of(times.series[moved], times.periods[moved])
    kept.blank.values[places], kinds[places] = totals.values[moved], OBSERVED
    panel = interpolate(kept.blank, kinds != INTERPOLATED)
    remarks.count(panel.reduce(np.add, kinds == ZERO), "Taken as zero: {} without rows.")
    remarks.count(panel.reduce(np.add, kinds == INTERPOLATED), "Interpolated: {} without a value.")
    outside = {name: _outside(parts, name, kept.starts) for name in rows.outside}
    described = rows.time, rows.value, agg, calendar, rows.keys
    return History(*described, panel, kinds, kept.starts, phases, remarks.texts, notes, outside)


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

    def __init__(self, calendar: Calendar, spans: Cells, totals: Totals) -> None:
        self._calendar, self._spans, self._filled = calendar, spans, totals.cells
        self.series, self.periods = (part[self._filled] for part in spans.points())
        self._firsts, self._lasts = totals.firsts, totals.lasts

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
        self, starts: np.ndarray, ends: np.ndarray, sample: np.ndarray, notes: list[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The spans without the periods that the table covers only a part of."""
        calendar = self._calendar
        periods, places = np.unique(self.periods, return_inverse=True)
        firsts = extremes(places, self._firsts, len(periods))[0]
        lasts = extremes(places, self._lasts, len(periods))[1]
        late_start, early_end = edges.of_table(calendar, periods, firsts, lasts, sample)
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


def _outside(parts: Parts[Placed], name: str, starts: np.ndarray) -> Panel:
    """A variable's mean in each period, as far as it is known. It is NaN where it is not."""
    known = functools.partial(placing.outside_of, name, starts)
    spans = Cells(starts, placing.span_of_series(parts, known)[1] + 1)
    totals, means = totals_of(parts, known, spans, "mean"), np.full(spans.size, np.nan)
    means[totals.cells] = totals.values
    return spans.blank.with_values(means)
