"""Date functions. A timestamp with a zone is read in that zone, and anything else in UTC."""

import re
import time

import pyarrow as pa

from workbench.engine.errors import QueryError
from workbench.engine.expressions import times, tree
from workbench.engine.expressions.arithmetic import calculate, round_to_ticks, signed
from workbench.engine.expressions.conversions import from_ticks, scale, ticks
from workbench.engine.expressions.functions.kinds import as_text, milliseconds
from workbench.engine.expressions.functions.registry import (
    FIXED_TEXT,
    FLAG,
    Fixed,
    WrongArgument,
    as_integer,
    as_is,
    as_number,
    define,
)
from workbench.engine.expressions.times import MICROSECONDS, MONTHS
from workbench.engine.expressions.tree import Constant, Expr, apply, slots
from workbench.engine.tables import types
from workbench.engine.tables.types import INTEGER, NAIVE_TIMESTAMP, STRING, Type

# Each function's part in SQL, and the unit within which it cannot change.
_PARTS = {
    "DATE_YEAR": ("year({0})", "day"),
    "DATE_QUARTER": ("quarter({0})", "day"),
    "DATE_MONTH": ("month({0})", "day"),
    "DATE_DAY": ("day({0})", "day"),
    "DATE_DAYOFWEEK": ("dayofweek({0})", "day"),
    "DATE_DAYOFYEAR": ("dayofyear({0})", "day"),
    "DATE_ISOWEEK": ("week({0})", "day"),
    "DATE_HOUR": ("hour({0})", "hour"),
    "DATE_MINUTE": ("minute({0})", "minute"),
    "DATE_SECOND": ("second({0})", "second"),
    "DATE_MILLISECOND": ("millisecond({0}) % 1000", "millisecond"),
}
_PLACEHOLDERS = {
    "%yyyy": ("strftime({0}, '%Y')", "day"),
    "%yy": ("strftime({0}, '%y')", "day"),
    "%y": ("year({0})", "day"),
    "%mmmm": ("monthname({0})", "day"),
    "%mmm": ("strftime({0}, '%b')", "day"),
    "%mm": ("strftime({0}, '%m')", "day"),
    "%m": ("month({0})", "day"),
    "%dd": ("strftime({0}, '%d')", "day"),
    "%d": ("day({0})", "day"),
    "%wwww": ("dayname({0})", "day"),
    "%www": ("strftime({0}, '%a')", "day"),
    "%w": ("dayofweek({0})", "day"),
    "%q": ("quarter({0})", "day"),
    "%kk": ("strftime({0}, '%V')", "day"),
    "%k": ("week({0})", "day"),
    "%hh": ("strftime({0}, '%H')", "hour"),
    "%h": ("hour({0})", "hour"),
    "%ii": ("strftime({0}, '%M')", "minute"),
    "%i": ("minute({0})", "minute"),
    "%ss": ("strftime({0}, '%S')", "second"),
    "%s": ("second({0})", "second"),
    "%fff": ("strftime({0}, '%g')", "millisecond"),
    "%f": ("millisecond({0}) % 1000", "millisecond"),
}


def as_instant(value: Expr) -> Expr:
    if types.is_instant(value.type):
        return value
    if value.type == types.NULL:
        return Constant(types.TIMESTAMP)
    if value.type == STRING:
        return times.parse_instant(value, times.UTC)
    if types.is_number(value.type):
        return from_ticks(scale(as_integer(value), 1000), types.TIMESTAMP)
    raise WrongArgument("a timestamp, an ISO date or epoch milliseconds")


def as_zone(value: Expr) -> Expr:
    if value.type not in (STRING, types.NULL):
        raise WrongArgument("the name of a time zone")
    return as_text(value)


def _coarse(instant: Expr, zone: Expr, unit: str) -> Expr:
    """Mark an instant of which only this unit of the wall clock matters.

    The kernels then work the expression around it out once a day or an hour, not once a row.
    """
    grain = tree.integer(min(MICROSECONDS[unit], MICROSECONDS["day"]))
    return tree.Apply(instant.type, (instant, zone, grain), "{0}", "coarse")


def _clock(instant: Expr, zone: Expr | None, unit: str) -> Expr:
    zone = zone or times.zone_of(instant.type)
    return times.to_wall_clock(_coarse(instant, zone, unit), zone)


def _result_type(instant: Expr, zone: Expr | None) -> Type:
    if isinstance(zone, Constant) and isinstance(zone.value, str):
        return pa.timestamp("us", zone.value)
    return pa.timestamp("us", getattr(instant.type, "tz", None))


def _define_part(name: str, sql: str, unit: str) -> None:
    @define(name, as_instant, as_zone)
    def part(date: Expr, zone: Expr | None = None) -> Expr:
        return apply(sql, INTEGER, _clock(date, zone, unit))


for _name, (_sql, _unit) in _PARTS.items():
    _define_part(_name, _sql, _unit)


@define("DATE_NOW")
def now() -> Expr:
    return tree.integer(time.time_ns() // 1_000_000)


def _from_parts(date: Expr, parts: tuple[Expr, ...]) -> Expr:
    if not parts:
        return as_instant(date)
    if not 2 <= len(parts) <= 6:
        raise QueryError("A date in parts needs a year, a month and a day, then up to four more.")
    numbers = [as_integer(part) for part in (date, *parts)] + [tree.integer(0)] * (6 - len(parts))
    sql = f"try(make_timestamp({slots(5)}, {{5}} + {{6}} / 1000))"
    return apply(sql, types.TIMESTAMP, *numbers)


@define("DATE_TIMESTAMP", as_is)
def timestamp(date: Expr, *parts: Expr) -> Expr:
    return milliseconds(_from_parts(date, parts))


@define("DATE_ISO8601", as_is)
def iso8601(date: Expr, *parts: Expr) -> Expr:
    return times.iso_text(_from_parts(date, parts))


@define("DATE_TRUNC", as_instant, FIXED_TEXT, as_zone)
def truncate(date: Expr, unit: str, zone: Expr | None = None) -> Expr:
    return round_down(date, 1, unit, zone)


@define("DATE_ROUND", as_instant, Fixed("a whole number", int), FIXED_TEXT, as_zone)
def round_down(date: Expr, amount: int, unit: str, zone: Expr | None = None) -> Expr:
    unit = times.unit_named(unit)
    if not 0 < amount * MICROSECONDS[unit] < 2**62:
        raise QueryError(f"DATE_ROUND cannot round to {amount} {unit}s.")
    type = _result_type(date, zone)
    zone = zone or times.zone_of(date.type)
    step = amount * MICROSECONDS[unit]
    grain = next(name for name in list(MICROSECONDS)[4:] if step % MICROSECONDS[name] == 0)

    def cut(shared: Expr) -> Expr:
        if unit in MONTHS:
            months = amount * MONTHS[unit]
            sql = f"time_bucket(to_months({months}), {{0}}, TIMESTAMP '2000-01-01')"
            sql = f"CAST(date_trunc('{unit}', {{0}}) AS TIMESTAMP)" if amount == 1 else sql
            return times.from_wall_clock(
                apply(sql, NAIVE_TIMESTAMP, _clock(shared, zone, "day")), zone, type
            )
        clock = ticks(_clock(shared, zone, grain), "us")
        monday = 4 * MICROSECONDS["day"] if unit == "week" else 0
        excess = apply(f"(({{0}} - {monday}) % {step} + {step}) % {step}", INTEGER, clock)
        if grain == "day":
            return times.from_wall_clock(
                from_ticks(calculate("-", clock, excess), NAIVE_TIMESTAMP), zone, type
            )
        # Going back from the instant keeps the hour that clocks repeat in autumn apart.
        return from_ticks(calculate("-", ticks(_coarse(shared, zone, grain), "us"), excess), type)

    return tree.share(date, cut)


def _shift(date: Expr, amount: Expr, unit: str, zone: Expr | None) -> Expr:
    type = _result_type(date, zone)
    zone = zone or times.zone_of(date.type)
    if unit in MONTHS:
        months = calculate("*", amount, tree.integer(MONTHS[unit]))
        whole = as_integer(months)
        rest = calculate("*", calculate("-", months, whole), tree.integer(MICROSECONDS["month"]))
        sql = "{0} + to_months(CAST({1} AS INTEGER)) + to_microseconds(CAST({2} AS BIGINT))"
        clock = apply(sql, NAIVE_TIMESTAMP, times.to_wall_clock(date, zone), whole, rest)
        return times.from_wall_clock(clock, zone, type)
    elapsed = round_to_ticks(
        calculate("*", amount, tree.integer(MICROSECONDS[unit])), types.DURATION
    )
    if unit in ("week", "day") and times.fixed_offset(zone) is None:
        clock = calculate("+", times.to_wall_clock(date, zone), elapsed)
        return times.from_wall_clock(clock, zone, type)
    return calculate("+", date, elapsed)


def _add(date: Expr, amount: Expr, unit: str | None, zone: Expr | None, sign: str) -> Expr:
    if types.is_duration(amount.type):
        return calculate(sign, date, amount)
    if amount.type != STRING:
        if unit is None and not tree.is_null_constant(amount):
            raise QueryError("An amount of time needs a unit.", hint='Add one, like `"days"`.')
        return _shift(date, signed(sign, as_number(amount)), times.unit_named(unit or "d"), zone)
    if not isinstance(amount, Constant):
        raise QueryError("An ISO duration must be the same for all rows.")
    period = times.parse_period(str(amount.value))
    zone = zone if unit is None else tree.text(unit)
    for count, name in ((period.months, "month"), (period.days, "day")):
        if count:
            date = _shift(date, signed(sign, tree.integer(count)), name, zone)
    return calculate(sign, date, Constant(types.DURATION, value=period.microseconds))


@define("DATE_ADD", as_instant, as_is, FIXED_TEXT, as_zone)
def add(date: Expr, amount: Expr, unit: str | None = None, zone: Expr | None = None) -> Expr:
    return _add(date, amount, unit, zone, "+")


@define("DATE_SUBTRACT", as_instant, as_is, FIXED_TEXT, as_zone)
def subtract(date: Expr, amount: Expr, unit: str | None = None, zone: Expr | None = None) -> Expr:
    return _add(date, amount, unit, zone, "-")


@define("DATE_DIFF", as_instant, as_instant, FIXED_TEXT, FLAG)
def difference(start: Expr, end: Expr, unit: str, as_float: bool = False) -> Expr:
    elapsed = calculate("-", ticks(end, "us"), ticks(start, "us"))
    amount = calculate("/", elapsed, tree.integer(MICROSECONDS[times.unit_named(unit)]))
    return amount if as_float else apply("CAST(round({0}) AS BIGINT)", INTEGER, amount)


def as_duration(value: Expr) -> Expr:
    if isinstance(value, Constant) and isinstance(value.value, str):
        return times.parse_duration(value.value)
    if value.type == types.NULL:
        return Constant(types.DURATION)
    if not types.is_duration(value.type):
        raise WrongArgument("a duration")
    return value


@define("SECONDS", as_duration)
def seconds(duration: Expr) -> Expr:
    unit = duration.type.unit
    return calculate("/", ticks(duration, unit), tree.real(1e9 if unit == "ns" else 1e6))


@define("DATE_FORMAT", as_instant, FIXED_TEXT, as_zone)
def format_date(date: Expr, format: str, zone: Expr | None = None) -> Expr:
    pieces = re.split(f"({'|'.join(_PLACEHOLDERS)}|%%|%&)", format)
    units = [_PLACEHOLDERS[piece][1] for piece in pieces if piece in _PLACEHOLDERS]
    finest = min(units, key=MICROSECONDS.__getitem__, default="day")

    def write(clock: Expr) -> Expr:
        parts = [
            apply(_PLACEHOLDERS[piece][0], STRING, clock)
            if piece in _PLACEHOLDERS
            else tree.text({"%%": "%", "%&": ""}.get(piece, piece))
            for piece in pieces
        ]
        sql = f"CASE WHEN {{0}} IS NOT NULL THEN concat({slots(len(parts), first=1)}) END"
        return apply(sql, STRING, clock, *parts)

    return tree.share(_clock(date, zone, finest), write)
