"""Dates and gaps as people write them in text, read as the file readers read them."""

import datetime
import functools

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.tables.files.cells import dates
from workbench.engine.tables.files.cells.column import MISSING_WORDS
from workbench.engine.tables.files.cells.conventions import DAYFIRST

# These are gaps only among numbers and dates. Among categories, NA is Namibia.
GAP_WORDS = frozenset(["", "?", *MISSING_WORDS])
DATES_REMEMBERED = 4096


class EitherOrder(ValueError):
    """Dates that are different days with the day first and with the month first."""


def without_gap_words(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    trimmed = pc.utf8_trim_whitespace(texts)
    return pc.if_else(pc.is_in(trimmed, pa.array(list(GAP_WORDS), texts.type)), None, trimmed)


def read_dates(texts: pa.Array, dayfirst: bool | None) -> tuple[pa.Array, bool | None]:
    """The dates, and whether the day is first. That is None where it makes no difference.

    >>> read_dates(pa.array(["01/02/2026", "01/31/2026"]), None)[1]
    False
    """
    cells, found = texts.cast(pa.string()), {}
    for order in DAYFIRST.choices if dayfirst is None else [dayfirst]:
        for reading in dates.readings(order, None):
            # A reading is slow to fail on many cells.
            if reading.fits(cells[:1]) and reading.fits(cells):
                found[order] = reading.parse(cells)
                break
    if not found:
        raise ValueError
    if len(found) == 1:
        ((order, values),) = found.items()
        return values, order
    if found[True].equals(found[False]):
        return found[True], None
    if DAYFIRST.usual(cells.drop_null()[0].as_py(), None):
        return found[True], True
    raise EitherOrder


@functools.lru_cache(DATES_REMEMBERED)
def read_date(text: str, dayfirst: bool | None) -> datetime.date:
    try:
        return datetime.datetime.fromisoformat(text)
    except ValueError:
        return read_dates(pa.array([text]), dayfirst)[0][0].as_py()
