"""Working hours, for durations that leave out nights, weekends and holidays."""

import datetime
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from workbench.engine.errors import ProcessError

FIRST_DAY = "0001-01-01"


class WorkingCalendar:
    """The same hours on each working day, by the clock of the log's zone."""

    def __init__(self, hours: Sequence[str], days: str, holidays: Iterable[object]) -> None:
        try:
            self._opens, closes = map(_seconds_after_midnight, hours)
        except TypeError, ValueError:
            self._opens = closes = 0
        self.day_seconds = closes - self._opens
        if self.day_seconds <= 0:
            example = '("09:00", "17:00")'
            raise ProcessError(f"`hours` must be two times of one day, such as {example}.")
        try:
            dates = np.array([str(day)[:10] for day in holidays], "M8[D]")
            known = np.busdaycalendar(weekmask=days.title().replace(",", " "), holidays=dates)
        except (AttributeError, TypeError, ValueError) as error:
            hint = 'Give `days` as "Mon Tue Wed", and `holidays` as ["2026-12-25"].'
            raise ProcessError(f"The calendar is wrong: {error}.", hint=hint) from None
        # NumPy's own calendar cannot be pickled, and so could not go to a cluster.
        self._days: dict[str, Any] = {"weekmask": known.weekmask, "holidays": known.holidays}
        self.days_a_week = int(known.weekmask.sum())

    def worked(self, local_ticks: np.ndarray, per_second: int) -> np.ndarray:
        """The working time from the start of 1970 to each moment.

        >>> calendar = WorkingCalendar(("09:00", "17:00"), "Mon Tue Wed Thu Fri", [])
        >>> moments = np.array(["2026-01-02T16:00", "2026-01-05T10:00"], "M8[s]").view(np.int64)
        >>> np.diff(calendar.worked(moments, 1)).item() / 3600
        2.0
        """
        day, time_of_day = np.divmod(local_ticks, 86_400 * per_second)
        dates, day_ticks = day.view("M8[D]"), self.day_seconds * per_second
        today = np.clip(time_of_day - self._opens * per_second, 0, day_ticks)
        today *= np.is_busday(dates, **self._days)
        # Counted forwards only: backwards, NumPy leaves out the other end.
        days = np.busday_count(FIRST_DAY, dates, **self._days)
        days -= np.busday_count(FIRST_DAY, "1970-01-01", **self._days)
        return days * day_ticks + today


def _seconds_after_midnight(given: object) -> int:
    text = f"{given}:00" if isinstance(given, int) else str(given)
    if text == "24:00":
        return 86_400
    time = datetime.time.fromisoformat(text.zfill(5))
    return 3600 * time.hour + 60 * time.minute + time.second
