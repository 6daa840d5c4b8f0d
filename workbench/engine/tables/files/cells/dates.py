"""Dates, timestamps and times. Each is spelt again as ISO 8601, which Arrow parses."""

import contextlib
import functools
import re
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.tables import types
from workbench.engine.tables.files.cells.column import Reading, require
from workbench.engine.tables.types import Type

# Two-digit years run from 1969 to 2068, as in POSIX.
FIRST_SHORT_YEAR = 69
LONGEST_SPELLING = 80
SERIAL_OF_1970 = 25_569
REMEMBERED_SPELLINGS = 1 << 17

TYPES = (
    types.DATE,
    *(pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")),
)

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTHS = {
    name[:length]: str(number)
    for number, name in enumerate(_MONTH_NAMES, 1)
    for length in (3, 4, None)
}
_LAYOUTS = [
    re.compile(layout, re.ASCII)
    for layout in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<first>\d\d?)([-/]|\. ?)(?P<second>\d\d?)\2(?P<year>\d{4})",
        r"(?P<first>\d\d?)/(?P<second>\d\d?)/(?P<year>\d\d)",
        r"(?P<first>\d\d)\.(?P<second>\d\d)\.(?P<year>\d\d)",  # 1.2.10 is a version
        r"(?P<day>\d\d?)\.?[- /](?P<month>[A-Za-z]+)\.?[- /](?P<year>\d\d|\d{4})",
        r"(?P<month>[A-Za-z]+)\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]
_DAY_AND_CLOCK = r"^ *(?P<day>[^:]+?)(?:(?:T|,? +)(?P<clock>\d\d?:.*?))? *$"
_CLOCK = re.compile(
    r"(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s?([AP]M)? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?",
    re.IGNORECASE,
)


def may_be_dates(cells: pa.Array) -> bool:
    """A glance that spares most text the trial of every reading."""
    is_short = pc.less_equal(pc.binary_length(cells), LONGEST_SPELLING)
    has_parts = pc.match_substring_regex(cells, r"\d.*[-/.: ].*\d")
    return bool(pc.all(pc.and_(is_short, has_parts)).as_py())


def iso_readings(wanted: Type | None) -> list[Reading]:
    return [Reading(type, functools.partial(_cast, type=type)) for type in _types(wanted)]


def readings(dayfirst: bool, wanted: Type | None) -> list[Reading]:
    """The readings of every layout, with 01/02/2026 taken in the given order."""
    parse = functools.partial(_parse, dayfirst=dayfirst)
    return [Reading(type, functools.partial(parse, type=type)) for type in _types(wanted)]


def _types(wanted: Type | None) -> tuple[Type, ...]:
    if wanted == pa.timestamp("us"):  # `"timestamp"` in `types=` says nothing of the zone
        return TYPES[1:]
    return TYPES if wanted is None else (wanted,)


def _cast(cells: pa.Array, type: Type) -> pa.Array:
    return cells.cast(type)


def _parse(cells: pa.Array, *, type: Type, dayfirst: bool) -> pa.Array:
    iso_day = functools.partial(_iso_day, dayfirst=dayfirst)
    if type == types.DATE:
        return _respell(cells, iso_day).cast(type)
    # Most often only the day needs spelling again, and a space ends it.
    with contextlib.suppress(ValueError):
        halves = pc.split_pattern(cells, " ", max_splits=1)
        days, clocks = (pc.list_element(halves, at).cast(pa.string()) for at in (0, 1))
        spelt = pc.binary_join_element_wise(_respell(days, iso_day), clocks, "T")
        require(pc.match_substring(clocks, ":"))
        spelt[:1].cast(type)  # a cast is slow to fail on many cells
        return spelt.cast(type)
    parts = pc.extract_regex(cells, _DAY_AND_CLOCK)
    require(pc.equal(parts.is_valid(), cells.is_valid()))
    days, clocks = parts.flatten()
    spelt = pc.binary_join_element_wise(_respell(days, iso_day), _respell(clocks, _iso_clock), "T")
    return spelt.cast(type)


def _respell(cells: pa.Array, spell: Callable[[str], str]) -> pa.Array:
    encoded = cells.dictionary_encode()
    spellings = pa.array(map(spell, encoded.dictionary.to_pylist()), pa.string())
    return spellings.take(encoded.indices)


@functools.lru_cache(REMEMBERED_SPELLINGS)
def _iso_day(text: str, dayfirst: bool) -> str:
    """
    >>> _iso_day("1/2/26", dayfirst=False), _iso_day("31 Jan 2024", dayfirst=False)
    ('2026-01-02', '2024-01-31')
    """
    match = next(filter(None, (layout.fullmatch(text.strip()) for layout in _LAYOUTS)), None)
    if match is None:
        raise ValueError(f"{text!r} is not a date.")
    year = match["year"]
    if len(year) == 2:
        year = ("19" if int(year) >= FIRST_SHORT_YEAR else "20") + year
    if "first" in match.groupdict():
        day, month = match.group("first", "second") if dayfirst else match.group("second", "first")
    else:
        day, month = match["day"], _MONTHS.get(match["month"].lower(), match["month"])
    return f"{year}-{month:0>2}-{day:0>2}"


@functools.lru_cache(REMEMBERED_SPELLINGS)
def _iso_clock(text: str) -> str:
    """
    >>> _iso_clock("12:05 am"), _iso_clock("9:30:15,5 UTC")
    ('00:05:00', '09:30:15.5Z')
    """
    match = _CLOCK.fullmatch(text or "0:00")
    if match is None or (match[5] and int(match[1]) > 12):
        raise ValueError(f"{text!r} is not a time of day.")
    hour, minute, second, fraction, half, zone = match.groups("")
    hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)
    seconds = f"{second or '00'}.{fraction.rstrip('0')}".removesuffix(".")
    return f"{hours:02}:{minute}:{seconds}{'Z' if zone.isalpha() else zone}"


def _parse_times(cells: pa.Array) -> pa.Array:
    # Without seconds, 12:30 may as well be a score or a running time.
    require(pc.match_substring_regex(cells, r"^\d\d:\d\d:\d\d(\.\d+)?$"))
    return _iso_times(cells.cast(pa.string()))


def _iso_times(cells: pa.Array) -> pa.Array:
    instants = pc.binary_join_element_wise("1970-01-01", cells, "T")
    return instants.cast(pa.timestamp("us")).cast(types.TIME)


def readings_of_numbers(wanted: Type) -> list[Reading]:
    """20261231, and days as spreadsheets count them: only `types=` can tell them from numbers."""

    def parse_digits(cells: pa.Array) -> pa.Array:
        spelt = pc.replace_substring_regex(cells, r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3")
        return spelt.cast(wanted)

    def parse_serial(cells: pa.Array) -> pa.Array:
        require(pc.match_substring_regex(cells, r"^\d{5}([.,]\d+)?$"))
        days = pc.replace_substring(cells, ",", ".").cast(types.FLOAT)
        seconds = pc.round(pc.multiply(pc.subtract(days, SERIAL_OF_1970), 86_400))
        return seconds.cast(types.INTEGER).cast(pa.timestamp("s")).cast(wanted)

    return [Reading(wanted, parse_digits), Reading(wanted, parse_serial)]


TIMES = Reading(types.TIME, _parse_times)
WANTED_TIMES = Reading(types.TIME, lambda cells: _iso_times(_respell(cells, _iso_clock)))
