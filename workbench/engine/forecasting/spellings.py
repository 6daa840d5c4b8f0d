"""Times that name a whole period, as reports and pandas write them."""

import contextlib
import re
from datetime import datetime
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.tables import types

CELLS_TRIED = 100
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4], str(number), f"{number:02}")
}
_YEAR = r"(?P<year>\d{4})"
_RECENT = r"(?P<year>(19|20)\d\d)"
_SPELLINGS = [
    re.compile(pattern)
    for pattern in (
        _YEAR + r"(m|[-/ ]m?)(?P<month>\d\d?)",
        _YEAR + r"[-/ ](?P<month>[a-z]+)",
        r"(?P<month>\d\d?|[a-z]+)[-/,. ]+" + _YEAR,
        _YEAR + r"[-/ ]?q(?P<quarter>[1-4])",
        r"q(?P<quarter>[1-4])[-/ ]?" + _YEAR,
        _YEAR + r"-?w(?P<week>\d\d)",
        _RECENT + r"(?P<month>\d\d)(?P<day>\d\d)?",
    )
]


def spelt_in_full(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The first moments of periods like "Mar 2024", "2024Q1" or 202403. Other columns stay."""
    is_compact = types.is_integer(column.type) and (pc.min(column).as_py() or 0) >= 190001
    if not (is_compact or column.type == types.STRING) or column.null_count == len(column):
        return column
    if not is_compact and _are_years(column[:CELLS_TRIED]) and _are_years(column):
        return column.cast(types.INTEGER)
    if _starts(column[:CELLS_TRIED]) is None:
        return column
    distinct = column.unique()
    if (starts := _starts(distinct)) is None:
        return column
    return pc.take(starts, pc.index_in(column, distinct))


def _are_years(texts: pa.ChunkedArray) -> bool:
    return bool(pc.all(pc.match_substring_regex(texts, r"^\d{4}$"), min_count=0).as_py())


def _starts(cells: pa.Array | pa.ChunkedArray) -> pa.Array | None:
    """None unless each cell is blank or a period."""
    starts = []
    for cell in cells:
        text = str(cell.as_py()).strip().lower() if cell.is_valid else ""
        start = _start(text)
        if text and start is None:
            return None
        starts.append(start)
    return pa.array(starts, pa.timestamp("us"))


def _start(text: str) -> datetime | None:
    for match in filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)):
        parts = match.groupdict()
        year = int(parts["year"])
        with contextlib.suppress(KeyError, ValueError):  # no such month, week or day
            if "week" in parts:
                return datetime.fromisocalendar(year, int(parts["week"]), 1)
            if "quarter" in parts:
                return datetime(year, 3 * int(parts["quarter"]) - 2, 1)
            return datetime(year, _MONTHS[parts["month"]], int(parts.get("day") or 1))
    return None


def has_time_index(source: Any) -> bool:
    is_pandas = isinstance(source, pd.Series | pd.DataFrame)
    return is_pandas and isinstance(source.index, pd.DatetimeIndex | pd.PeriodIndex)


def with_named_times(source: pd.Series | pd.DataFrame) -> pd.DataFrame:
    """A frame whose index of times holds timestamps, under a name that no column has."""
    if isinstance(source, pd.Series):
        source = source.to_frame("value" if source.name is None else source.name)
    if isinstance(source.index, pd.PeriodIndex):
        source = source.set_axis(source.index.to_timestamp())
    if isinstance(source.index, pd.DatetimeIndex) and source.index.name is None:
        source = source.rename_axis("time" + "_" * ("time" in source.columns))
    return source
