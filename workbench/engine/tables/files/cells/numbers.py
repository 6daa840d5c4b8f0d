"""Numbers, as programs and as people write them."""

import functools
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.tables import types
from workbench.engine.tables.files.cells import raw
from workbench.engine.tables.files.cells.column import Reading, refuse, require
from workbench.engine.tables.types import Type

EXACT_FLOATS = 2.0**53

_SPACES = " \u00a0\u202f"
_GROUP_MARKS = _SPACES + "'\u2019"
_MINUS = "[-\u2212]"
_DASH = "[-\u2013\u2014]"
_CURRENCIES = "$€£¥₹"
_IP_ADDRESS = r"^(?:(?:1?\d?\d|2[0-4]\d|25[0-5])\.){3}(?:1?\d?\d|2[0-4]\d|25[0-5])$"


def _oddly_led(cells: pa.Array) -> pa.Array:
    """The cells that start with a plus, or with a zero that is not all there is before a point."""
    first, bounds = raw.first_bytes(cells), raw.bounds(cells)
    rows = np.flatnonzero((first == ord("0")) | (first == ord("+")))
    second = raw.characters(cells).take(bounds[rows] + 1, mode="clip")
    return cells.take(rows[(bounds[rows + 1] - bounds[rows] > 1) & (second != ord("."))])


def _parse_integers(cells: pa.Array) -> pa.Array:
    values = cells.cast(types.INTEGER)
    refuse(pc.match_substring_regex(_oddly_led(cells), "^0"))
    return values


def _parse_floats(cells: pa.Array) -> pa.Array:
    """Refuses what would lose something as a float: ids, and telephone numbers."""
    values = cells.cast(types.FLOAT)
    refuse(pc.match_substring_regex(_oddly_led(cells), r"^\+?0\d|^\+\d{7,}$"))
    floats = np.frombuffer(values.buffers()[1], np.float64)[values.offset :][: len(values)]
    if np.abs(floats).max(initial=0) < EXACT_FLOATS:
        return values
    large = cells.filter(pc.greater_equal(pc.abs(values), EXACT_FLOATS))
    refuse(pc.match_substring_regex(large, r"^[+-]?\d+$"))
    refuse(pc.match_substring_regex(cells.filter(pc.is_inf(values)), r"\d"))
    return pc.if_else(pc.is_nan(values), None, values)


INTEGERS = Reading(types.INTEGER, _parse_integers)


def readings(decimal: str, sample: pa.Array, wanted: Type | None) -> list[Reading]:
    """The readings with this decimal mark, the quick ones first."""
    signs = re.findall(f"[{_CURRENCIES}]", "".join(sample.to_pylist()))
    plain = functools.partial(_plain, decimal=decimal, currency=signs[0] if signs else "")
    if wanted is not None:
        return [Reading(wanted, lambda cells: _cast(plain(cells), wanted))]
    if pc.all(pc.match_substring_regex(sample, _IP_ADDRESS)).as_py():
        return []
    if not signs and not pc.any(pc.match_substring_regex(sample, r"\d")).as_py():
        return []  # Nan and Infinity are also names
    return [
        Reading(types.FLOAT, _parse_floats if decimal == "." else _parse_comma_floats),
        Reading(types.INTEGER, lambda cells: _parse_integers(plain(cells))),
        Reading(types.FLOAT, lambda cells: _parse_floats(plain(cells))),
    ]


def _parse_comma_floats(cells: pa.Array) -> pa.Array:
    refuse(pc.match_substring(cells, "."))
    return _parse_floats(pc.replace_substring(cells, ",", "."))


def _cast(cells: pa.Array, type: Type) -> pa.Array:
    if types.is_integer(type):
        cells = pc.replace_substring_regex(cells, r"^\+|\.0*$", "")
    return cells.cast(type)


def _plain(cells: pa.Array, *, decimal: str, currency: str) -> pa.Array:
    """Numbers without their grouping and currency, with a point and a leading minus.

    >>> _plain(pa.array(["1.234,5 €", "(3,75)", "2-"]), decimal=",", currency="€").to_pylist()
    ['1234.5', '-3.75', '-2']
    """
    mark = re.escape(decimal)
    group = f"[{',' if decimal == '.' else '.'}{_GROUP_MARKS}]"
    # Groups of two are Indian: 12,34,567.
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
    digits = rf"(?:(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:[eE][+-]?\d+)?|(?i:inf|infinity))"
    if currency:
        sign = f"[{_SPACES}]*{re.escape(currency)}[{_SPACES}]*"
        accounting_zero = f"^(?:{sign}{_DASH}|{_DASH}{sign})$"
        cells = pc.replace_substring_regex(pc.utf8_trim(cells, _SPACES), accounting_zero, "0")
        # The accounting format also sets a minus apart from its amount.
        cells = pc.replace_substring_regex(cells, f"{sign}|^({_MINUS})[{_SPACES}]+", r"\1")
    cells = pc.utf8_trim(cells, _SPACES)
    # In a price such as 12.- the dash stands for no cents, and is not a trailing minus.
    cells = pc.replace_substring_regex(cells, rf"(\d){mark}{_DASH}{{1,2}}$", r"\1")
    signed = rf"^(?:(?:\+|{_MINUS})?{digits}|{digits}-|\({digits}\))$"
    require(pc.match_substring_regex(cells, signed))
    cells = pc.replace_substring(pc.replace_substring_regex(cells, group, ""), decimal, ".")
    return pc.replace_substring_regex(cells, "^(?:\\((.*)\\)|(.*)-|\u2212(.*))$", r"-\1\2\3")
