"""Date functions. A timestamp with a zone is read in that zone, and anything else in UTC."""

import re
import time

import pyarrow as pa

from workbench.engine.errors import QueryError
from workbench.engine.expressions import logic, times, tree
from workbench.engine.expressions.arithmetic import calculate, round_to_ticks, signed
from workbench.engine.expressions.conversions import (
    from_ticks,
    map_array,
    scale,
    ticks,
    unless_null,
)
from workbench.engine.expressions.functions.kinds import as_text, milliseconds
from workbench.engine.expressions.functions.registry import (
    STRICT_FLAG,
    Cases,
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
_ESCAPES = {"%%": "%", "%&": ""}
_ANY_PLACEHOLDER = "|".join([*_PLACEHOLDERS, *_ESCAPES])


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


def _units(text: Expr) -> Cases:
    if text.type != STRING:
        raise WrongArgument("a unit of time")

    def unknown(type: Type) -> Expr:
        return unless_null(text, logic.fail_on(text, "is not a unit of time.", type))

    return Cases([(times.names_unit(text, unit), unit) for unit in MICROSECONDS], unknown)


UNIT = Fixed("a unit of time", str, _units)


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


@define("DATE_TRUNC", as_instant, UNIT, as_zone)
def truncate(date: Expr, unit: str, zone: Expr | None = None) -> Expr:
    return round_down(date, 1, unit, zone)


@define("DATE_ROUND", as_instant, Fixed("a whole number", int), UNIT, as_zone)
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
            start = apply(sql, NAIVE_TIMESTAMP, _clock(shared, zone, "day"))
            return times.from_wall_clock(start, zone, type)
        clock = ticks(_clock(shared, zone, grain), "us")
        monday = 4 * MICROSECONDS["day"] if unit == "week" else 0
        excess = apply(f"(({{0}} - {monday}) % {step} + {step}) % {step}", INTEGER, clock)
        if grain == "day":
            start = from_ticks(calculate("-", clock, excess), NAIVE_TIMESTAMP)
            return times.from_wall_clock(start, zone, type)
        # Going back from the instant keeps the hour that clocks repeat in autumn apart.
        return from_ticks(calculate("-", ticks(_coarse(shared, zone, grain), "us"), excess), type)

    return tree.share(date, cut)


def _shift(date: Expr, amount: Expr, unit: str, zone: Expr | None) -> Expr:
    """Days and longer units follow the calendar of the zone, and shorter ones are elapsed time."""
    type = _result_type(date, zone)
    zone = zone or times.zone_of(date.type)
    is_fixed = times.fixed_offset(zone) is not None
    if unit not in MONTHS and (is_fixed or unit not in ("week", "day")):
        return calculate("+", date, _elapsed(amount, unit))
    may_stay = not (is_fixed or (isinstance(amount, Constant) and amount.value))

    def on_calendar(shared: Expr) -> Expr:
        clock = times.to_wall_clock(shared, zone)
        if unit in MONTHS:
            months = calculate("*", amount, tree.integer(MONTHS[unit]))
            whole = as_integer(months)
            rest = _elapsed(calculate("-", months, whole), "month")
            sql = "{0} + to_months(CAST({1} AS INTEGER)) + to_microseconds({2})"
            clock = apply(sql, NAIVE_TIMESTAMP, clock, whole, rest)
        else:
            clock = calculate("+", clock, _elapsed(amount, unit))
        shifted = times.from_wall_clock(clock, zone, type)
        if not may_stay:
            return shifted
        # Adding nothing stays in the second of two hours with the same name.
        sql = "CASE WHEN {0} = 0 THEN {1} ELSE {2} END"
        return apply(sql, type, amount, times.in_microseconds(shared), shifted)

    return tree.share(date, on_calendar) if may_stay else on_calendar(date)


def _elapsed(amount: Expr, unit: str) -> Expr:
    return round_to_ticks(calculate("*", amount, tree.integer(MICROSECONDS[unit])), types.DURATION)


def _add(date: Expr, amount: Expr, unit: str | None, zone: Expr | None, sign: str) -> Expr:
    if types.is_duration(amount.type):
        return calculate(sign, date, amount)
    if amount.type != STRING:
        if unit is None and not tree.is_null_constant(amount):
            raise QueryError("An amount of time needs a unit.", hint='Add one, like `"days"`.')
        return _shift(date, signed(sign, as_number(amount)), times.unit_named(unit or "d"), zone)
    if isinstance(amount, Constant) and isinstance(amount.value, str):
        months, days, microseconds = map(tree.integer, times.parse_period(amount.value))
        calendar: dict[str, Expr] = {"month": months, "day": days}
        elapsed = round_to_ticks(microseconds, types.DURATION)
    else:
        *counts, rest = times.computed_period(amount)
        calendar = dict(zip(("month", "day"), counts, strict=True))
        elapsed = round_to_ticks(rest, types.DURATION)
    if unit in MICROSECONDS:
        hint = "Only a time zone may follow, which must be the same for all rows."
        raise QueryError("An ISO duration takes no unit.", hint=hint)
    zone = zone if unit is None else tree.text(unit)  # a duration has no unit before its zone
    for name, count in calendar.items():
        if count != tree.integer(0):
            date = _shift(date, signed(sign, count), name, zone)
    return calculate(sign, date, elapsed)


@define("DATE_ADD", as_instant, as_is, UNIT, as_zone)
def add(date: Expr, amount: Expr, unit: str | None = None, zone: Expr | None = None) -> Expr:
    return _add(date, amount, unit, zone, "+")


@define("DATE_SUBTRACT", as_instant, as_is, UNIT, as_zone)
def subtract(date: Expr, amount: Expr, unit: str | None = None, zone: Expr | None = None) -> Expr:
    return _add(date, amount, unit, zone, "-")


@define("DATE_DIFF", as_instant, as_instant, UNIT, STRICT_FLAG)
def difference(start: Expr, end: Expr, unit: str, as_float: bool = False) -> Expr:
    elapsed = calculate("-", ticks(end, "us"), ticks(start, "us"))
    amount = calculate("/", elapsed, tree.integer(MICROSECONDS[times.unit_named(unit)]))
    return amount if as_float else apply("CAST(round({0}) AS BIGINT)", INTEGER, amount)


def as_duration(value: Expr) -> Expr:
    if value.type == STRING:
        return times.as_duration(value)
    if value.type == types.NULL:
        return Constant(types.DURATION)
    if not types.is_duration(value.type):
        raise WrongArgument("a duration")
    return value


@define("SECONDS", as_duration)
def seconds(duration: Expr) -> Expr:
    unit = duration.type.unit
    return calculate("/", ticks(duration, unit), tree.real(1e9 if unit == "ns" else 1e6))


@define("DATE_FORMAT", as_instant, as_text, as_zone)
def format_date(date: Expr, format: Expr, zone: Expr | None = None) -> Expr:
    if not (isinstance(format, Constant) and isinstance(format.value, str)):
        clock = _clock(date, zone, "millisecond")
        return tree.share(clock, lambda shared: _format_by_row(shared, format))
    pieces = re.split(f"({_ANY_PLACEHOLDER})", format.value)
    units = [_PLACEHOLDERS[piece][1] for piece in pieces if piece in _PLACEHOLDERS]
    text = "".join(pieces[::2])
    if stray := re.search("%[YHMSBbAa]" if units else "%[YHMSBbAa]|(?i:yyyy|hh:mm)", text):
        raise QueryError(
            f"DATE_FORMAT does not know `{stray[0]}`.",
            hint='Write it like "%yyyy-%mm-%dd %hh:%ii:%ss", and a percent sign as %%.',
        )
    finest = min(units, key=MICROSECONDS.__getitem__, default="day")

    def write(clock: Expr) -> Expr:
        parts = [
            apply(_PLACEHOLDERS[piece][0], STRING, clock)
            if piece in _PLACEHOLDERS
            else tree.text(_ESCAPES.get(piece, piece))
            for piece in pieces
        ]
        sql = f"CASE WHEN {{0}} IS NOT NULL THEN concat({slots(len(parts), first=1)}) END"
        return apply(sql, STRING, clock, *parts)

    return tree.share(_clock(date, zone, finest), write)


def _format_by_row(clock: Expr, format: Expr) -> Expr:
    texts = {name: f"CAST({sql} AS VARCHAR)" for name, (sql, _) in _PLACEHOLDERS.items()}
    texts |= {name: f"'{text}'" for name, text in _ESCAPES.items()}
    cases = " ".join(f"WHEN '{name}' THEN {sql}" for name, sql in texts.items())
    sql = f"regexp_extract_all({{0}}, '(?s){_ANY_PLACEHOLDER}|.')"
    pieces = apply(sql, types.array_of(STRING), format)
    filled = map_array(
        pieces, lambda x: apply(f"CASE {{1}} {cases} ELSE {{1}} END", STRING, clock, x)
    )
    return unless_null(clock, apply("array_to_string({0}, '')", STRING, filled))
