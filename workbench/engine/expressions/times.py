"""Zones, ISO text and the units of time."""

import datetime
import decimal
import re
import zoneinfo
from typing import NamedTuple

import pyarrow as pa

from workbench.engine.errors import QueryError, suggest
from workbench.engine.expressions import logic, tree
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
_UNITS = {
    spelling: unit
    for letter, unit in zip("yqmwdhisf", MICROSECONDS, strict=True)
    for spelling in (letter, unit, f"{unit}s")
}

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_OFFSET = re.compile(r"(?:UTC)?([+-])(\d\d):?(\d\d)")
_ISO_INSTANT = (
    r"\d\d\d\d-\d\d-\d\d([T ]\d\d(:\d\d(:\d\d(\.\d+)?)?)?(Z|[+-]\d\d(:?\d\d(:\d\d)?)?)?)?"
)
_LARGEST_AMOUNT = 10**12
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
    if name.lower() not in _UNITS:
        hint = suggest(name, MICROSECONDS, "units")
        raise QueryError(f"`{name}` is not a unit of time.", hint=hint)
    return _UNITS[name.lower()]


def names_unit(text: Expr, unit: str) -> Expr:
    spellings = ", ".join(f"'{spelling}'" for spelling in _UNITS if _UNITS[spelling] == unit)
    return logic.is_true(apply(f"lower({{0}}) IN ({spellings})", types.BOOL, text))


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
    if max(years, months, weeks, days, *clock) > _LARGEST_AMOUNT:
        raise QueryError(f'The duration "{text:.40}" is too long.')
    amounts = zip((days % 1, *clock), ("day", "hour", "minute", "second"), strict=True)
    microseconds = sum(amount * MICROSECONDS[unit] for amount, unit in amounts)
    parts = (years * 12 + months, weeks * 7 + days, microseconds)
    return Period(*(sign * int(part) for part in parts))


def computed_period(text: Expr) -> tuple[Expr, Expr, Expr]:
    """The months, days and microseconds of an ISO duration that differs from row to row."""
    # DuckDB's patterns cannot look ahead.
    pattern = re.sub(r"\(\?=.*?\)", "", _DURATION.pattern)
    failure = logic.fail_on(text, "is not an ISO duration.", types.STRING)
    sql = (
        f"CASE WHEN regexp_full_match(upper({{0}}), '{pattern}') THEN upper({{0}})"
        " WHEN {0} IS NOT NULL THEN {1} END"
    )
    checked = apply(sql, types.STRING, text, failure)

    def total(weights: dict[int, int]) -> Expr:
        terms = " + ".join(
            f"CAST('0' || regexp_extract({{0}}, '{pattern}', {group}) AS DOUBLE) * {weight}"
            for group, weight in weights.items()
        )
        sql = f"CASE WHEN {{0}} LIKE '-%' THEN -1 ELSE 1 END * ({terms})"
        return apply(sql, types.FLOAT, checked)

    clock = {6: MICROSECONDS["hour"], 7: MICROSECONDS["minute"], 8: MICROSECONDS["second"]}
    return total({2: 12, 3: 1}), total({4: 7, 5: 1}), total(clock)


def as_duration(text: Expr) -> Expr:
    """ISO text as a duration."""
    if isinstance(text, Constant):
        return Constant(types.DURATION) if text.value is None else parse_duration(str(text.value))
    failure = logic.fail_on(text, "is an ISO duration of no fixed length.", types.DURATION)
    length = f"CAST({{1}} * {MICROSECONDS_A_DAY} + {{2}} AS BIGINT)"
    sql = f"CASE WHEN {{0}} <> 0 THEN {{3}} ELSE {length} END"
    return apply(sql, types.DURATION, *computed_period(text), failure)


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


def _offset_in(zone: Expr, instant: Expr) -> Expr:
    """How far the clocks of a zone are ahead of UTC at an instant, in microseconds."""
    sql = "epoch_us(timezone({1}, make_timestamptz(epoch_us({0})))) - epoch_us({0})"
    if not isinstance(zone, Constant):
        written = (
            "CASE WHEN contains({1}, '-') THEN -60000000 ELSE 60000000 END"
            r" * (60 * CAST(regexp_extract({1}, '\d\d') AS BIGINT) + CAST({1}[-2:] AS BIGINT))"
        )
        is_written = f"regexp_full_match({{1}}, '{_OFFSET.pattern}')"
        sql = f"CASE WHEN {is_written} THEN {written} ELSE {sql} END"
    return apply(sql, types.INTEGER, instant, zone)


def _moved(instant: Expr, sign: str, microseconds: Expr, type: Type = NAIVE_TIMESTAMP) -> Expr:
    if microseconds == tree.integer(0):
        return apply("{0}", type, instant)
    return apply(f"{{0}} {sign} to_microseconds({{1}})", type, instant, microseconds)


def to_wall_clock(instant: Expr, zone: Expr) -> Expr:
    """What the clocks of a zone show at an instant."""
    instant = in_microseconds(instant)
    if (offset := fixed_offset(zone)) is not None:
        return _moved(instant, "+", tree.integer(offset))
    if not isinstance(zone, Constant):
        return tree.share(instant, lambda shared: _moved(shared, "+", _offset_in(zone, shared)))
    sql = "timezone({1}, make_timestamptz(epoch_us({0})))"
    return apply(sql, NAIVE_TIMESTAMP, instant, zone)


def from_wall_clock(clock: Expr, zone: Expr, type: Type) -> Expr:
    """When the clocks of a zone first show a time. One that they skip is moved on by the gap."""
    if (offset := fixed_offset(zone)) is not None:
        return _moved(clock, "-", tree.integer(offset), type)

    def find(shared: Expr) -> Expr:
        def by_offset_of_a_day(side: str) -> Expr:
            nearby = _moved(shared, side, tree.integer(MICROSECONDS_A_DAY))
            return _moved(shared, "-", _offset_in(zone, nearby), type)

        before, after = by_offset_of_a_day("-"), by_offset_of_a_day("+")
        shown = [to_wall_clock(instant, zone) for instant in (before, after)]
        sql = "CASE WHEN {1} = {0} THEN {3} WHEN {2} = {0} THEN {4} ELSE {3} END"
        return tree.Apply(type, (shared, *shown, before, after), sql)

    return tree.share(clock, find)


def parse_instant(text: Expr, zone: Constant) -> Expr:
    """ISO text as an instant, or null. Text without an offset is in `zone`."""
    type = pa.timestamp("us", zone.value)
    if isinstance(text, Constant) and isinstance(text.value, str):
        microseconds = _parse_instant(text.value, zone_named(str(zone.value)))
        finer = re.search(r"\.\d{6}(\d{1,3})", text.value)
        if finer and microseconds is not None and abs(microseconds) < 2**63 // 1000:
            nanoseconds = microseconds * 1000 + int(finer[1].ljust(3, "0"))
            return Constant(pa.timestamp("ns", zone.value), value=nanoseconds)
        return Constant(type, value=microseconds)

    # DuckDB also reads "epoch" and "01/02/03", but no "2024-03", and no time without seconds.
    with_minutes = r"regexp_replace({0}, '^(.{{13}})($|[Z+-])', '\1:00\2')"
    with_seconds = rf"regexp_replace({with_minutes}, '^(.{{{{13}}}}:\d\d)([Z+-])', '\1:00\2')"
    completed = apply(
        f"CASE WHEN regexp_full_match({{0}}, '{_ISO_INSTANT}') THEN {with_seconds}"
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
    if not re.fullmatch(_ISO_INSTANT, text):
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
