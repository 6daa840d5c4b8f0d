"""The past of many series, one value a period."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from workbench.engine.columns.offsets import offsets_of
from workbench.engine.forecasting.calendars import Calendar
from workbench.engine.forecasting.models import Panel

# What a point is. A zero stands for a period without rows; it is as good as an observed value.
OBSERVED, ZERO, INTERPOLATED = 0, 1, 2


def interpolate(panel: Panel, known: np.ndarray) -> Panel:
    """Straight lines across the gaps. Beyond a series' known values, the nearest is repeated."""
    gaps = np.flatnonzero(~known)
    if not len(gaps) or not known.any():
        return panel
    places, values = np.flatnonzero(known), panel.values.copy()
    series = np.searchsorted(panel.offsets, gaps, "right") - 1
    at = np.searchsorted(places, gaps)
    before, after = places[np.maximum(at - 1, 0)], places[np.minimum(at, len(places) - 1)]
    has_before = (panel.offsets[series] <= before) & (before < gaps)
    has_after = (gaps < after) & (after < panel.offsets[series + 1])
    before, after = np.where(has_before, before, after), np.where(has_after, after, before)
    share = (gaps - before) / np.maximum(after - before, 1) * (after > before)
    line = values[before] * (1 - share) + values[after] * share
    values[gaps] = np.where(has_before | has_after, line, np.nan)
    return panel.with_values(values)


@dataclass(frozen=True, eq=False)
class History:
    time: str
    value: str
    agg: str | None  # None where no rows were rolled up
    calendar: Calendar
    keys: pa.Table
    panel: Panel
    kinds: np.ndarray  # in line with the panel
    starts: np.ndarray  # by series: its first period,
    phases: np.ndarray  # the place in a period that it is dated at,
    remarks: list[str | None]  # and what was done to it
    notes: list[str]
    # Each outside variable from the series' start on, and so past its end.
    outside: dict[str, Panel] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.panel)

    @property
    def ends(self) -> np.ndarray:
        """The period after each series' last."""
        return self.starts + self.panel.lengths

    def ticks(self, series: np.ndarray, periods: np.ndarray) -> np.ndarray:
        return self.calendar.ticks(periods, self.phases[series])

    def points(self) -> tuple[np.ndarray, np.ndarray]:
        """The series and the period of each point."""
        series = self.panel.spread(np.arange(len(self)))
        return series, self.starts[series] + self.panel.times

    def table(
        self, series: np.ndarray, periods: np.ndarray | None, columns: Mapping[str, object]
    ) -> pa.Table:
        """Columns after those of the keys and the time. One whose name is taken gets a `_`."""
        found = {name: self.keys[name].take(series) for name in self.keys.column_names}
        if periods is not None:
            found[self.time] = self.calendar.column(self.ticks(series, periods))
        for name, column in columns.items():
            while name in found:
                name += "_"
            is_array = isinstance(column, pa.Array)
            found[name] = column if is_array else pa.array(column, from_pandas=True)
        return pa.table(found)

    def take(self, rows: np.ndarray) -> History:
        return replace(
            self,
            keys=self.keys.take(rows) if self.keys.num_columns else self.keys,
            panel=self.panel.take(rows),
            kinds=self.kinds[self.panel.positions(rows, self.panel.lengths[rows])],
            starts=self.starts[rows],
            phases=self.phases[rows],
            remarks=[self.remarks[row] for row in rows],
            outside={name: panel.take(rows) for name, panel in self.outside.items()},
        )

    def until(self, lengths: np.ndarray) -> History:
        """The history as it was known when each series had only so many points."""
        kept = self.panel.times < self.panel.spread(lengths)
        panel, kinds = Panel(self.panel.values[kept], offsets_of(lengths)), self.kinds[kept]
        # A gap at the cut was bridged towards a value that had not come yet.
        return replace(self, panel=interpolate(panel, kinds != INTERPOLATED), kinds=kinds)
