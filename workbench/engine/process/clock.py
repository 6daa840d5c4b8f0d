"""A log's times are integer ticks. The clock turns them into timestamps and durations."""

import datetime
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import ProcessError
from workbench.engine.process.calendar import WorkingCalendar
from workbench.engine.tables import types

type Duration = str | datetime.timedelta | np.timedelta64
type Instant = str | datetime.date | np.datetime64

HOUR = 3600
DAY = 24 * HOUR
_UNITS = (("day", DAY), ("hour", HOUR), ("minute", 60), ("second", 1))
_DAYS_OR_WEEKS = re.compile(r"([\d.]+)\s*(?:(days?|d)|weeks?|w)(?![a-z])", re.IGNORECASE)
# More than this many microseconds do not fit in 64 bits.
_LONGEST = 9e18


@dataclass(frozen=True)
class Clock:
    """`type` is a timestamp type in us or ns. A log that is not `timed` has only an order."""

    type: pa.DataType = types.NAIVE_TIMESTAMP
    timed: bool = True
    calendar: WorkingCalendar | None = None

    @property
    def per_second(self) -> int:
        return 10**9 if self.type.unit == "ns" else 10**6

    def instants(self, ticks: np.ndarray) -> pa.Array:
        return pa.array(ticks).view(self.type) if self.timed else pa.nulls(len(ticks), self.type)

    def durations(self, ticks: np.ndarray) -> pa.Array:
        """Ticks may be floats, with NaN for null."""
        if not self.timed:
            return pa.nulls(len(ticks), types.DURATION)
        per_microsecond = self.per_second // 10**6
        if ticks.dtype.kind == "i":
            return pa.array(ticks // per_microsecond).view(types.DURATION)
        microseconds = np.nan_to_num(ticks / per_microsecond)
        # Summed over millions of cases, times can pass the 292,000 years that microseconds hold.
        unit, divisor = ("us", 1) if abs(microseconds).max(initial=0) < _LONGEST else ("s", 10**6)
        counts = np.round(microseconds / divisor).astype(np.int64)
        return pa.array(counts, mask=np.isnan(ticks)).view(pa.duration(unit))

    def elapsed(self, ticks: np.ndarray) -> np.ndarray:
        """Ticks whose differences are durations. On a calendar, they stand still outside work."""
        if self.calendar is None:
            return ticks
        local = pc.local_timestamp(self.instants(ticks)).view(types.INTEGER)
        return self.calendar.worked(local.to_numpy(), self.per_second)

    def moments(self, first: int, last: int, step: int) -> np.ndarray:
        """Round times from at or before `first` to at or after `last`. Days end at midnight."""
        unit, zone = self.type.unit, self.type.tz
        span = pd.Timedelta(step, unit)
        start, stop = (pd.Timestamp(tick, unit=unit, tz=zone) for tick in (first, last))
        period = pd.offsets.Day(span.days) if span == pd.Timedelta(days=span.days) else span
        midnight = start.tz_localize(None).normalize()
        options = {"ambiguous": True, "nonexistent": "shift_forward"}
        ticks = pd.date_range(
            midnight, stop.tz_localize(None) + 2 * span, freq=period, tz=zone, **options
        )
        ticks = ticks.as_unit(unit).asi8
        return ticks[
            max(np.searchsorted(ticks, first, "right") - 1, 0) : np.searchsorted(ticks, last) + 1
        ]

    def describe(self, ticks: float) -> str:
        """A duration in words. Working time is never given in days, which would mislead.

        >>> Clock().describe(90e6), Clock().describe(4.04 * DAY * 1e6)
        ('1.5 minutes', '4 days')
        """
        seconds = ticks / self.per_second
        units = _UNITS if self.calendar is None else _UNITS[1:]
        name, size = next((unit for unit in units if abs(seconds) >= unit[1]), units[-1])
        number = seconds / size
        amount = f"{number:,.0f}" if abs(number) >= 10 else f"{number:.2g}"
        kind = "" if self.calendar is None else "working "
        return f"{amount} {kind}{name}{'' if amount == '1' else 's'}"

    def require_times(self, purpose: str) -> None:
        if not self.timed:
            raise ProcessError(f"{purpose} needs timestamps, and this log has none.")

    def parse_duration(self, given: Any, option: str) -> int:
        """On a calendar, the days and weeks of a text are working days and weeks."""
        self.require_times(f"`{option}`")
        text = given
        if isinstance(given, str):
            text = _DAYS_OR_WEEKS.sub(self._in_seconds, given)
        has_unit = not isinstance(given, str) or re.search(r"[A-Za-z:]", given)
        try:
            is_span = isinstance(given, str | datetime.timedelta | np.timedelta64) and has_unit
            span = pd.Timedelta(text) if is_span else pd.NaT
        except ValueError, OverflowError:
            span = pd.NaT
        if span is pd.NaT or span < pd.Timedelta(0):
            message = f'`{option}` must be a duration, such as "3 days" or "90 min", not {given!r}.'
            raise ProcessError(message)
        return min(span // pd.Timedelta(1, "us") * (self.per_second // 10**6), int(_LONGEST))

    def _in_seconds(self, match: re.Match[str]) -> str:
        day, week = DAY, 7
        if self.calendar is not None:
            day, week = self.calendar.day_seconds, self.calendar.days_a_week
        try:
            return f"{round(float(match[1]) * day * (1 if match[2] else week))}s "
        except ValueError:
            return match[0]

    def parse_instant(self, given: Any, option: str) -> int:
        """A time without an offset is in the log's own zone."""
        self.require_times(f"`{option}`")
        try:
            if not isinstance(given, str | datetime.date | np.datetime64):
                raise ValueError
            moment = pd.to_datetime(given, format="ISO8601")
            if moment.tz is None and self.type.tz is not None:
                moment = moment.tz_localize(self.type.tz, True, "shift_forward")
            return int(moment.as_unit(self.type.unit).asm8.view(np.int64))
        except ValueError, AttributeError:
            message = f'`{option}` must be a time, such as "2026-03-01 09:00", not {given!r}.'
            raise ProcessError(message) from None
