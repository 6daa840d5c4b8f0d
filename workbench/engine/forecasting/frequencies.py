"""The calendar that `freq` names, or that the times themselves follow."""

import re
from dataclasses import replace

import numpy as np

from workbench.engine.errors import ForecastError
from workbench.engine.forecasting.calendars import (
    DAY,
    HOUR,
    MINUTE,
    MONDAY,
    SECOND,
    WORKING_WEEK,
    Calendar,
    first_days,
    months_of,
)
from workbench.engine.tables import types

DAYS_A_MONTH = 365.25 / 12
# Each unit and size, with its names. The short ones are those of pandas.
_NAMES = {
    ("elapsed", SECOND): "second s sec",
    ("elapsed", MINUTE): "minute min t",
    ("elapsed", HOUR): "hour hourly h",
    ("clock", DAY): "day daily d",
    ("open_day", 1): "businessday business b",
    ("clock", 7 * DAY): "week weekly w",
    ("month", 1): "month monthly m ms me",
    ("month", 3): "quarter quarterly q qs qe",
    ("month", 12): "year yearly annual y ys ye a",
}
_BY_NAME = {name: period for period, names in _NAMES.items() for name in names.split()}
_ROUND_STEPS = np.array(
    [count * unit for unit in (SECOND, MINUTE) for count in (1, 2, 5, 10, 15, 20, 30)]
    + [count * HOUR for count in (1, 2, 3, 4, 6, 8, 12)]
)
FEWEST_PERIODS = 24


def named(freq: object, plain: Calendar, first_tick: int) -> Calendar:
    """The calendar for a name like "month" or "15 minutes". `plain` has only the type."""
    text = re.sub(r"[\s_]", "", str(freq).lower())
    digits, name = re.split(r"(?!\d)", text, maxsplit=1)
    count = int(digits[:9] or 1)
    if types.is_integer(plain.type):
        if name.removesuffix("s") in ("", "step", "year") and count:
            return replace(plain, size=count)
        message = f"The times are whole numbers, so they have no `freq={freq!r}`."
        raise ForecastError(message, hint="Leave `freq` out, or give a number of steps.")
    unit, size = _BY_NAME.get(name) or _BY_NAME.get(name.removesuffix("s"), ("", 0))
    if not unit or not 0 < count <= 10_000 or (unit == "open_day" and count > 1):
        raise ForecastError(
            f"`freq` cannot be {freq!r}.",
            hint="Use second, minute, hour, day, business day, week, month, quarter or year, "
            'or a multiple such as "15 minutes".',
        )
    size *= count
    if plain.type == types.DATE and unit == "elapsed":
        raise ForecastError(f"The times are dates, so they have no `freq={freq!r}`.")
    if unit == "open_day":
        return replace(plain, unit=unit, weekdays=WORKING_WEEK)
    if unit == "month":
        return replace(plain, unit=unit, size=size)
    if size > HOUR:
        return replace(plain, unit="clock", size=size, origin=MONDAY * DAY)
    # Hours start on the hour of the zone, which may be half an hour off that of UTC.
    offset = int(plain.wall(np.array([first_tick]))[0]) - first_tick
    return replace(plain, unit=unit, size=size, origin=-offset % size)


def fitting_span(ticks: np.ndarray, plain: Calendar) -> str:
    """The longest usual period that the times fill enough of."""
    if types.is_integer(plain.type):
        return "step"
    spans = {"month": 30 * DAY, "week": 7 * DAY, "day": DAY}
    if plain.type != types.DATE:
        spans |= {"hour": HOUR, "minute": MINUTE, "second": SECOND}
    enough = (name for name, size in spans.items() if np.ptp(ticks) >= FEWEST_PERIODS * size)
    return next(enough, list(spans)[-1])


def detect(ticks: np.ndarray, follows: np.ndarray, plain: Calendar) -> Calendar | None:
    """The calendar of times that rise within each series, or None if they follow none.

    `follows` says of each time but the first whether it is in the series of the one before.
    """
    if not follows.any():
        return plain if types.is_integer(plain.type) else None

    def steps(values: np.ndarray) -> np.ndarray:
        return np.diff(values)[follows]

    if types.is_integer(plain.type):
        candidates = [replace(plain, size=int(np.gcd.reduce(steps(ticks))))]
    elif np.median(steps(ticks)) >= 23 * HOUR:
        days = plain.wall(ticks) // DAY
        candidates = _of_days(days, steps(days), steps(months_of(days)), plain)
    else:
        candidates = _of_hours(ticks, steps(ticks), steps(plain.wall(ticks)), plain)
    for calendar in candidates:
        if calendar.size:
            moves = steps(calendar.periods(ticks))
            # Any times lie on some fine grid. It is theirs if many of them are neighbours on it.
            if moves.min() >= 1 and np.quantile(moves, 0.25, method="lower") <= 2:
                return calendar
    return None


def _of_days(
    days: np.ndarray, steps: np.ndarray, month_steps: np.ndarray, plain: Calendar
) -> list[Calendar]:
    found, common = [], int(np.gcd.reduce(steps))
    is_four_weekly = common == 28 and len(steps) > 1
    is_thirty_daily = common == 30 and len(steps) > 1
    drift = np.median(np.abs(steps - DAYS_A_MONTH * month_steps))
    if month_steps.min() >= 1 and drift < 5 and not (is_four_weekly or is_thirty_daily):
        size = int(np.gcd.reduce(month_steps))
        dated_on = WORKING_WEEK if _avoid_weekends(days) else ()
        found.append(replace(plain, unit="month", size=size, weekdays=dated_on))
    weekdays = open_weekdays(days)
    # Five days from Monday to Friday say nothing of the weekend.
    enough_weeks = np.ptp(days) >= (7 if weekdays == WORKING_WEEK else 27)
    if common == 1 and 4 <= len(weekdays) < 7 and enough_weeks and np.median(steps) < 2:
        found.append(replace(plain, unit="open_day", weekdays=weekdays))
    weekly = replace(plain, unit="clock", size=7 * DAY, origin=MONDAY * DAY)
    # A holiday may move a weekly figure by a day.
    moved = [weekly] if np.median(steps) == 7 else []
    return [*found, replace(weekly, size=common * DAY), *moved]


def _avoid_weekends(days: np.ndarray) -> bool:
    """Whether monthly dates move to stay on working days, as a month's last trading day does."""
    if max(open_weekdays(days)) > WORKING_WEEK[-1]:
        return False
    months = months_of(days)
    since_start, until_end = days - first_days(months), first_days(months + 1) - days
    return bool(np.ptp(since_start) and np.ptp(until_end))


def _of_hours(
    ticks: np.ndarray, steps: np.ndarray, wall_steps: np.ndarray, plain: Calendar
) -> list[Calendar]:
    elapsed, on_clock = int(np.gcd.reduce(steps)), int(np.gcd.reduce(wall_steps))
    found = [replace(plain, unit="clock", size=on_clock)] if on_clock > elapsed else []
    found.append(replace(plain, unit="elapsed", size=elapsed))
    # Readings that come a little early or late.
    usual = np.median(steps)
    size = int(_ROUND_STEPS[np.argmin(np.abs(_ROUND_STEPS - usual))])
    if abs(size - usual) < size / 10:
        angle = np.angle(np.exp(2j * np.pi * (ticks % size) / size).mean())
        origin = int(angle / (2 * np.pi) * size) - size // 2
        found.append(replace(plain, unit="elapsed", size=size, origin=origin))
    return found


def open_weekdays(days: np.ndarray) -> tuple[int, ...]:
    return tuple(np.flatnonzero(np.bincount((days - MONDAY) % 7)).tolist())
