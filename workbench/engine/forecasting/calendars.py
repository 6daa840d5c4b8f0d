"""Times as numbered periods, and back.

A tick is a microsecond since 1970, or one of the user's own whole numbers. Wall ticks are what
the clock of the column's zone shows.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import ForecastError, count_of
from workbench.engine.tables import types

SECOND = 10**6
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND
MONDAY = -3  # the one before the first day of 1970
LONGEST_MONTH = 31
LAST_TICK = int(np.datetime64("9999-12-31", "us").astype(np.int64))
UNITS = ("step", "elapsed", "clock", "open_day", "month")
WORKING_WEEK = (0, 1, 2, 3, 4)
_SPANS = {"week": 7 * DAY, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}


def months_of(days: np.ndarray) -> np.ndarray:
    if len(days) and (span := int(np.ptp(days)) + 1) < len(days):
        first = days.min()
        return months_of(first + np.arange(span))[days - first]
    return days.astype("M8[D]").astype("M8[M]").astype(np.int64)


def first_days(months: np.ndarray) -> np.ndarray:
    return months.astype("M8[M]").astype("M8[D]").astype(np.int64)


@dataclass(frozen=True)
class Calendar:
    """Periods of `size` units, of which period 0 starts at `origin`.

    `elapsed` counts ticks and `clock` wall ticks, so a day lasts 23 hours where the clock says so.
    A phase is the place in its period that a series is dated at, such as the 30th.
    """

    type: pa.DataType
    unit: str = "step"
    size: int = 1
    origin: int = 0
    weekdays: tuple[int, ...] = ()  # the open days, where Monday is 0; months are dated on them

    @property
    def zone(self) -> str | None:
        return getattr(self.type, "tz", None)

    @property
    def name(self) -> str:
        if self.unit == "open_day":
            return "business day" if self.weekdays == WORKING_WEEK else "open day"
        spans = {"step": {"step": 1}, "month": {"year": 12, "quarter": 3, "month": 1}}
        for noun, size in spans.get(self.unit, _SPANS).items():
            if self.size % size == 0:
                return noun if self.size == size else count_of(self.size // size, noun)
        return f"{self.size / SECOND:g} seconds"

    def wall(self, ticks: np.ndarray) -> np.ndarray:
        if self.zone in (None, "UTC"):
            return ticks
        instants = pa.array(ticks).cast(pa.timestamp("us", self.zone))
        return pc.local_timestamp(instants).cast(types.INTEGER).to_numpy()

    def periods(self, ticks: np.ndarray) -> np.ndarray:
        if self.unit in ("step", "elapsed"):
            return (ticks - self.origin) // self.size
        wall = self.wall(ticks)
        if self.unit == "clock":
            return (wall - self.origin) // self.size
        if self.unit == "month":
            return (months_of(wall // DAY) - self.origin) // self.size
        # A closed day belongs to the open one before it.
        weeks, weekday = np.divmod(wall // DAY - MONDAY, 7)
        places = np.searchsorted(self.weekdays, np.arange(7), "right") - 1
        return weeks * len(self.weekdays) + places[weekday]

    def phases(self, ticks: np.ndarray, periods: np.ndarray) -> np.ndarray:
        if self.unit in ("step", "elapsed"):
            return ticks - self._on_dial(periods, 0)
        wall = self.wall(ticks)
        if self.unit != "month":
            return wall - self._on_dial(periods, 0)
        months = months_of(wall // DAY)
        earlier_months = months - self.origin - periods * self.size
        return earlier_months * LONGEST_MONTH * DAY + wall - first_days(months) * DAY

    def ticks(self, periods: np.ndarray, phases: np.ndarray | int = 0) -> np.ndarray:
        dial = self._on_dial(periods, phases)
        if self.unit in ("step", "elapsed") or self.zone in (None, "UTC"):
            return dial
        # Of an hour that happens twice the first counts, and one that is skipped moves on.
        zone = pa.array([], self.type).to_pandas().dt.tz
        wall = pd.DatetimeIndex(dial.astype("M8[us]"))
        first = np.ones(len(dial), bool)
        return wall.tz_localize(zone, ambiguous=first, nonexistent="shift_forward").asi8

    def _on_dial(self, periods: np.ndarray, phases: np.ndarray | int) -> np.ndarray:
        if self.unit == "open_day":
            weeks, place = np.divmod(periods, len(self.weekdays))
            return (MONDAY + 7 * weeks + np.array(self.weekdays)[place]) * DAY + phases
        starts = self.origin + periods * self.size
        if self.unit != "month":
            return starts + phases
        later_months, rest = np.divmod(phases, LONGEST_MONTH * DAY)
        months = starts + later_months
        days = np.minimum(first_days(months) + rest // DAY, first_days(months + 1) - 1)
        if self.weekdays:
            mask = [day in self.weekdays for day in range(7)]
            days = np.busday_offset(days.astype("M8[D]"), 0, "modifiedfollowing", mask).view("i8")
        return days * DAY + rest % DAY

    def column(self, ticks: np.ndarray) -> pa.Array:
        """Ticks in the type of the user's column."""
        if self.unit == "step":
            return pa.array(ticks, types.INTEGER)
        if len(ticks) and ticks.max() > LAST_TICK:
            raise ForecastError("The forecast would pass the year 9999.", hint="Shorten `horizon`.")
        instants = pa.array(ticks).cast(pa.timestamp("us", self.zone))
        try:
            return instants.cast(self.type)
        except pa.ArrowInvalid:  # nanoseconds end in 2262
            return instants

    def label(self, tick: int) -> str:
        if types.is_integer(self.type):
            return str(tick)
        wall = self.wall(np.array([tick]))[0]
        return str(pd.Timestamp(wall, unit="us")).removesuffix(" 00:00:00")
