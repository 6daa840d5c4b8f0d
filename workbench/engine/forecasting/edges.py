"""Whether the first and the last period are only partly covered by rows.

A period's slack is how much of it lies before its first row, or after its last. It is unfinished
if its slack is far from that of the other periods, so opening hours and weekends do not count.
"""

from typing import NamedTuple

import numpy as np

from workbench.engine.forecasting.calendars import DAY, Calendar
from workbench.engine.forecasting.frequencies import open_weekdays
from workbench.engine.forecasting.models import Panel

TOLERANCE = 0.01  # of a period
PERIODS_COMPARED = 36
DAYS_SAMPLED = 100_000
# One series among thousands needs stronger evidence than the whole table does.
OWN_FACTOR, OWN_SHARE, OWN_PERIODS = 3, 0.1, 6
# Strays are at most one row in 500 at each end, of a table that is busy enough to tell.
ROWS_A_STRAY, FEWEST_ROWS, ROWS_A_PERIOD, PAUSES_APART = 500, 100, 5, 3


type Fringes = tuple[np.ndarray, np.ndarray]


class Body(NamedTuple):
    """The ticks between which nearly all rows lie, and the longest pause that is not a break.

    One mistyped or post-dated row would add empty periods, which look like a collapse.
    """

    first: int
    last: int
    pause: float

    def fringes(self, ticks: np.ndarray) -> Fringes:
        """The times up to the body and those from its end on, as far as they show the breaks."""
        return self._thinned(ticks[ticks <= self.first]), self._thinned(ticks[ticks >= self.last])

    def merged(self, parts: list[Fringes]) -> Fringes:
        early, late = (self._thinned(np.concatenate(side)) for side in zip(*parts, strict=True))
        return early, late

    def _thinned(self, ticks: np.ndarray) -> np.ndarray:
        """The first and the last in each stretch that is too short to hold a break."""
        ticks = np.unique(ticks)
        crosses = np.diff(ticks // max(int(self.pause), 1)) != 0
        kept = np.ones(len(ticks), bool)
        kept[1:-1] = crosses[:-1] | crosses[1:]
        return ticks[kept]

    def bounds(self, fringes: Fringes) -> tuple[int, int] | None:
        """The first and last tick that no break parts from the body. None without any break."""
        early, late = fringes
        starts, ends = early[1:][np.diff(early) > self.pause], late[:-1][np.diff(late) > self.pause]
        if not len(starts) and not len(ends):
            return None
        return int(starts.max(initial=early[0])), int(ends.min(initial=late[-1]))


def body_of(calendar: Calendar, sample: np.ndarray, count: int) -> Body | None:
    """From a sample of the ticks of `count` rows. None if they are too few to tell."""
    if count < FEWEST_ROWS:
        return None
    trimmed = len(sample) // ROWS_A_STRAY + 1
    body = np.sort(sample)[trimmed:-trimmed]
    periods = np.ptp(calendar.periods(body[[0, -1]])) + 1
    if periods < 3 or count < ROWS_A_PERIOD * periods:
        return None
    pause = max(PAUSES_APART * np.diff(body).max(), np.ptp(body) / periods / 2)
    return Body(body[0], body[-1], pause)


def of_table(
    calendar: Calendar,
    periods: np.ndarray,
    firsts: np.ndarray,
    lasts: np.ndarray,
    sample: np.ndarray,
) -> tuple[bool, bool]:
    """For the first and the last of the periods with rows, given their first and last ticks."""
    if len(periods) < 2:
        return False, False
    moments = [calendar.ticks(periods), firsts, lasts, calendar.ticks(periods + 1)]
    if calendar.unit != "step" and np.ptp(moments[0]) >= 21 * DAY:
        weekdays = open_weekdays(calendar.wall(sample) // DAY)
        if len(weekdays) >= 4:
            moments = [_while_open(calendar.wall(moment), weekdays) for moment in moments]
    starts, firsts, lasts, ends = moments
    leads, tails, pauses = firsts - starts, ends - lasts, firsts[1:] - lasts[:-1]
    margin = TOLERANCE * np.median(ends - starts)
    return _stands_out(leads, pauses, margin), _stands_out(tails[::-1], pauses[::-1], margin)


def _while_open(wall: np.ndarray, weekdays: tuple[int, ...]) -> np.ndarray:
    """Ticks on a clock that stands still on the days of the week that never have rows."""
    days, mask = (wall // DAY).astype("M8[D]"), [day in weekdays for day in range(7)]
    return np.busday_count("1000-01-01", days, mask) * DAY + wall % DAY * np.is_busday(days, mask)


def _stands_out(slacks: np.ndarray, pauses: np.ndarray, margin: float) -> bool:
    usual, high = np.quantile(slacks[1 : PERIODS_COMPARED + 1], [0.5, 0.9])
    limit = min(high + 3 * (high - usual), pauses[:PERIODS_COMPARED].max())
    return bool(slacks[0] > limit + margin)


def of_series(slacks: Panel, at: np.ndarray) -> np.ndarray:
    """Whether each series' slack stands out at one place. Slacks are shares of their periods."""
    others = slacks.values.copy()
    others[at[slacks.lengths > 0]] = 0
    own = slacks.values[np.clip(at, 0, len(others) - 1)]
    limit = np.maximum(OWN_FACTOR * slacks.reduce(np.maximum, others), OWN_SHARE)
    return (slacks.lengths >= OWN_PERIODS) & (own > limit) & (own < 1)
