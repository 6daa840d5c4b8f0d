"""Zones, ISO text and the units of time."""

import datetime
import decimal
import re
import zoneinfo
from typing import NamedTuple

import pyarrow as pa

from workbench.engine.errors import QueryError, suggest
from workbench.engine.expressions import tree
from workbench.engine.expressions.conversions import MICROSECONDS_A_DAY, convert
from workbench.engine.expressions.tree import Constant, Expr, apply
from workbench.engine.tables import types
from workbench.engine.tables.types import NAIVE_TIMESTAMP, Type

UTC = tree.text("UTC")

MICROSECONDS = {
    "year": 31_556_952_000_000,
    "quarter": 7_889_238_000_000,
    "month": 2_629_746_000_000,
    "week": 7 * MICROSECONDS_A_DAY,
    "day": MICROSECONDS_A_DAY,
    "hour": 3_600_000_000,
    "minute": 60_000_000,
    "second": 1_000_000,
    "millisecond": 1_000,
}
MONTHS = {"year": 12, "quarter": 3, "month": 1}
_UNIT_LETTERS = dict(zip("yqmwdhisf", MICROSECONDS, strict=True))

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_OFFSET = re.compile(r"(?:UTC)?([+-])(\d\d):?(\d\d)")
_AMOUNT = r"(\d+(?:\.\d+)?)"
_DURATION = re.compile(
    rf"(-?)P(?=\d|T\d)(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)W)?(?:{_AMOUNT}D)?"
    rf"(?:T(?=\d)(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?"
)


def unit_named(name: str) -> str:
    """
    >>> unit_named("Days"), unit_named("i")
    ('day', 'minute')
    """
    unit = _UNIT_LETTERS.get(name.lower(), name.lower().removesuffix("s"))
    if unit not in MICROSECONDS:
        raise QueryError(
            f"`{name}` is not a unit of time.", hint=suggest(name, MICROSECONDS, "units")
        )
    return unit


class Period(NamedTuple):
    """An ISO duration. Months and days follow the calendar."""

    months: int
    days: int
    microseconds: int


def parse_period(text: str) -> Period:
    """
    >>> parse_period("P1Y2DT1.5S")
    Period(months=12, days=2, microseconds=1500000)
    """
    match = _DURATION.fullmatch(text.strip().upper())
    if match is None:
        raise QueryError(f'"{text}" is not an ISO duration.', hint='Write it like "P7D" or "PT2H".')
    sign = -1 if match[1] else 1
    years, months, weeks, days, *clock = (decimal.Decimal(n or 0) for n in match.groups()[1:])
    amounts = zip((days % 1, *clock), ("day", "hour", "minute", "second"), strict=True)
    microseconds = sum(amount * MICROSECONDS[unit] for amount, unit in amounts)
    parts = (years * 12 + months, weeks * 7 + days, microseconds)
    return Period(*(sign * int(part) for part in parts))


def parse_duration(text: str) -> Constant:
    period = parse_period(text)
    if period.months:
        message = f'"{text}" has no fixed length, as months and years vary.'
        raise QueryError(message, hint='Give it in days, like "P30D".')
    return Constant(types.DURATION, value=period.days * MICROSECONDS_A_DAY + period.microseconds)


def zone_of(type: Type) -> Constant:
    return tree.text(getattr(type, "tz", None) or "UTC")


def zone_named(name: str) -> datetime.tzinfo:
    if name == "UTC":
        return datetime.UTC
    try:
        if match := _OFFSET.fullmatch(name):
            offset = datetime.timedelta(hours=int(match[2]), minutes=int(match[3]))
            return datetime.timezone(offset if match[1] == "+" else -offset)
        return zoneinfo.ZoneInfo(name)
    except zoneinfo.ZoneInfoNotFoundError, ValueError, OSError:
        hint = suggest(name, zoneinfo.available_timezones())
        raise QueryError(f"There is no time zone named `{name}`.", hint=hint) from None


def fixed_offset(zone: Expr) -> int | None:
    """Microseconds ahead of UTC, for a zone whose clocks never change."""
    if not (isinstance(zone, Constant) and isinstance(zone.value, str)):
        return None
    offset = zone_named(zone.value).utcoffset(None)
    return None if offset is None else offset // datetime.timedelta(microseconds=1)


def in_microseconds(instant: Expr) -> Expr:
    if instant.type == types.DATE:
        return apply("CAST({0} AS TIMESTAMP)", NAIVE_TIMESTAMP, instant)
    return convert(instant, pa.timestamp("us", instant.type.tz))


def to_wall_clock(instant: Expr, zone: Expr) -> Expr:
    """What the clocks of a zone show at an instant."""
    instant = in_microseconds(instant)
    offset = fixed_offset(zone)
    if offset is None:
        return apply(
            "timezone({1}, make_timestamptz(epoch_us({0})))", NAIVE_TIMESTAMP, instant, zone
        )
    return apply(
        f"{{0}} + to_microseconds({offset})" if offset else "{0}", NAIVE_TIMESTAMP, instant
    )


def from_wall_clock(clock: Expr, zone: Expr, type: Type) -> Expr:
    offset = fixed_offset(zone)
    if offset is None:
        return apply("make_timestamp(epoch_us(timezone({1}, {0})))", type, clock, zone)
    return apply(f"{{0}} - to_microseconds({offset})" if offset else "{0}", type, clock)


def parse_instant(text: Expr, zone: Constant) -> Expr:
    """ISO text as an instant, or null. Text without an offset is in `zone`."""
    type = pa.timestamp("us", zone.value)
    if isinstance(text, Constant) and isinstance(text.value, str):
        return Constant(type, value=_parse_instant(text.value, zone_named(str(zone.value))))

    # DuckDB also reads "epoch" and "01/02/03", but no "2024-03" and no offset after minutes.
    completed = apply(
        r"CASE WHEN regexp_matches({0}, '^\d{{4}}-\d\d-\d\d($|[T ]\d)')"
        r" THEN regexp_replace({0}, '^(.{{13}}:\d\d)([Z+-])', '\1:00\2')"
        r" WHEN regexp_full_match({0}, '\d{{4}}(-\d\d)?') THEN left({0} || '-01-01', 10) END",
        types.STRING,
        apply("trim({0})", types.STRING, text),
    )
    sql = "make_timestamp(epoch_us(try_cast({0} AS TIMESTAMPTZ)))"
    if fixed_offset(zone) == 0:
        return apply(sql, type, completed)

    def in_its_zone(iso: Expr) -> Expr:
        instant = apply(sql, type, iso)
        choice = r"CASE WHEN regexp_matches({0}, ':\d\d.*[Z+-]') THEN {1} ELSE {2} END"
        return apply(choice, type, iso, instant, from_wall_clock(instant, zone, type))

    return tree.share(completed, in_its_zone)


def _parse_instant(text: str, zone: datetime.tzinfo) -> int | None:
    text = text.strip()
    if re.fullmatch(r"\d{4}(-\d\d)?", text):
        text = f"{text}-01-01"[:10]
    if not re.match(r"\d{4}-\d\d-\d\d($|[T ]\d)", text):
        return None
    try:
        moment = datetime.datetime.fromisoformat(text)
    except ValueError:
        return None
    return _microseconds(moment if moment.tzinfo else moment.replace(tzinfo=zone))


def localise(constant: Constant, zone: Constant) -> Constant:
    """A date or a time without a zone, read as the clocks of `zone` show it."""
    clock = pa.scalar(constant.value, constant.type).cast(NAIVE_TIMESTAMP, safe=False).as_py()
    moment = clock.replace(tzinfo=zone_named(str(zone.value)))
    return Constant(pa.timestamp("us", zone.value), value=_microseconds(moment))


def _microseconds(moment: datetime.datetime) -> int:
    return (moment - _EPOCH) // datetime.timedelta(microseconds=1)


def iso_text(instant: Expr) -> Expr:
    return apply("strftime({0}, '%Y-%m-%dT%H:%M:%S.%gZ')", types.STRING, in_microseconds(instant))
