"""The rows of any source: their series, times and values."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.engine.errors import ForecastError, count_of, suggest
from workbench.engine.forecasting.calendars import Calendar
from workbench.engine.forecasting.spellings import spelt_in_full, with_named_times
from workbench.engine.tables import coding, instants, types
from workbench.engine.tables.combinations import number_combinations
from workbench.engine.tables.files.reading.source import reading_with
from workbench.engine.tables.source import Source
from workbench.engine.tables.sources import as_source
from workbench.engine.tables.witnesses import with_witnesses

TIME_NAMES = ("time", "date", "timestamp", "datetime", "ds", "period", "step", "t")
PERIOD_NAMES = ("year", "quarter", "month", "week", "day")
COUNT, STEP = "count", "step"


class Rows(NamedTuple):
    """The rows that have a time. A missing value is NaN."""

    time: str
    value: str
    keys: pa.Table  # a row a series; no columns where there is just one
    series: np.ndarray
    ticks: np.ndarray
    values: np.ndarray
    outside: dict[str, np.ndarray]
    plain: Calendar
    notes: list[str]

    @property
    def series_count(self) -> int:
        return max(self.keys.num_rows, 1)


class Layout(NamedTuple):
    """The columns to read. Without `time`, rows are in order; without `value`, they are counted."""

    time: str | None
    value: str | None
    by: Sequence[str]
    outside: Sequence[str]
    counts: bool
    dayfirst: bool | None

    @property
    def names(self) -> list[str]:
        return [*filter(None, [self.time, self.value]), *self.by, *self.outside]


class Census(NamedTuple):
    """How many rows there are, how many have no time, and how many an infinite value."""

    rows: int
    untimed: int
    infinite: int

    def notes(self, time: str) -> list[str]:
        if not self.rows:
            raise ForecastError("The table has no rows.")
        if self.untimed == self.rows:
            raise ForecastError(f"The column `{time}` holds no times.")
        notes = []
        if self.untimed:
            notes.append(f"Left out for want of a time: {count_of(self.untimed, 'row')}.")
        if self.infinite:
            notes.append(f"Taken as missing: {count_of(self.infinite, 'infinite value')}.")
        return notes


def as_names(given: Any, option: str) -> list[str]:
    names = [] if given is None else [given] if isinstance(given, str) else given
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise ForecastError(f"`{option}` takes names of columns, not {given!r:.40}.")
    return list(names)


def read_rows(
    source: Any,
    *,
    time: str | None,
    value: str | None,
    by: Sequence[str],
    outside: Sequence[str],
    counts: bool,
    dayfirst: bool | None,
) -> Rows:
    with reading_with(dayfirst=dayfirst):
        table = as_source(_with_time_column(source))
    layout = completed(Layout(time, value, by, outside, counts, dayfirst), table)
    columns = table.scan(layout.names).read()
    if not columns.num_rows:
        raise ForecastError("The table has no rows.")
    rows, census = rows_of(columns, layout, step=STEP + "_" * (STEP in table.names))
    return rows._replace(notes=census.notes(rows.time))


def completed(layout: Layout, table: Source) -> Layout:
    """With the time and the value that the table's columns suggest."""
    time, value, by, outside, counts, _ = layout
    given = [name for name in (time, value, *by, *outside) if name is not None]
    for name in given:
        if name not in table.names:
            hint = suggest(str(name), table.names, "columns")
            raise ForecastError(f"There is no column named `{name}`.", hint=hint)
        if given.count(name) > 1:
            raise ForecastError(f"The column `{name}` is given twice.")
    # A table with no column to spare for the time is read in the order of its rows.
    if time is None and len(table.names) - len(given) > (value is None and not counts):
        time = _only_time(table, given)
    if value is None and not counts:
        value = _only_value(table, [*given, time])
    return layout._replace(time=time, value=value)


def rows_of(
    columns: pa.Table, layout: Layout, witnesses: pa.ChunkedArray | None = None, *, step: str = STEP
) -> tuple[Rows, Census]:
    """A part of a table comes with the `witnesses` of all the table's times."""
    time, value, by, outside, counts, dayfirst = layout
    keys, series = number_combinations(columns.select(by), columns.num_rows)
    if time is None:
        steps = pd.Series(series).groupby(series).cumcount().to_numpy() + 1
        time, columns = step, columns.append_column(step, pa.array(steps))
    ticks, plain, missing = _read_ticks(columns[time], time, dayfirst, witnesses)
    kept: Any = np.delete(np.arange(len(ticks)), missing) if len(missing) else np.s_[:]
    if value is None or counts:
        known = True if value is None else coding.plain(columns[value]).is_valid().to_numpy()
        values = np.ones(len(ticks)) * known
    else:
        values = _numbers(columns[value], value)
    if (infinite := np.isinf(values)).any():
        values = np.where(infinite, np.nan, values)
    others = {name: _numbers(columns[name], name)[kept] for name in outside}
    name = value or COUNT
    rows = Rows(time, name, keys, series[kept], ticks[kept], values[kept], others, plain, [])
    return rows, Census(len(ticks), len(missing), int(np.count_nonzero(infinite)))


def _with_time_column(source: Any) -> Any:
    """pandas keeps times in an index that often has no name, and has periods of its own."""
    if not isinstance(source, pd.Series | pd.DataFrame):
        return source
    source = with_named_times(source)
    for at, dtype in enumerate(source.dtypes):
        if isinstance(dtype, pd.PeriodDtype):
            source = source.copy(deep=False)
            source.isetitem(at, source.iloc[:, at].dt.to_timestamp())
    return source


def _only(option: str, candidates: list[str], table: Source) -> str:
    if len(candidates) == 1:
        return candidates[0]
    example = (candidates or [*table.names, "name"])[0]
    among = f"It could be {', '.join(candidates)}. " if candidates else ""
    hint = f'{among}Name it, as in `{option}="{example}"`.'
    raise ForecastError(f"It is not clear which column holds the {option}s.", hint=hint)


def _only_time(table: Source, taken: list[str]) -> str:
    schema = table.scan([name for name in table.names if name not in taken]).schema
    typed = [field.name for field in schema if types.is_instant(field.type)]
    named = [name for name in schema.names if name.lower() in (*TIME_NAMES, *PERIOD_NAMES)]
    return _only("time", typed or named, table)


def _only_value(table: Source, taken: Sequence[str | None]) -> str:
    schema = table.scan([name for name in table.names if name not in taken]).schema
    return _only("value", [field.name for field in schema if types.is_number(field.type)], table)


def _numbers(column: pa.ChunkedArray, name: str) -> np.ndarray:
    if column.type != types.FLOAT:
        column = coding.plain(column)
    if not (types.is_number(column.type) or column.type in (pa.bool_(), types.NULL)):
        raise ForecastError(
            f"The column `{name}` holds {types.kind_of(column.type)}s, not numbers."
        )
    return column.cast(types.FLOAT, safe=False).to_numpy()


def _read_ticks(
    column: pa.ChunkedArray, name: str, dayfirst: bool | None, witnesses: pa.ChunkedArray | None
) -> tuple[np.ndarray, Calendar, np.ndarray]:
    """The ticks, a calendar of their type, and the rows that have none."""
    size = len(column)
    column = spelt_in_full(with_witnesses(coding.plain(column), witnesses))
    if types.is_number(column.type):
        try:
            steps = column[:size].cast(types.INTEGER)
        except pa.ArrowInvalid:
            message = f"The column `{name}` must hold dates, timestamps or whole numbers."
            raise ForecastError(message) from None
        missing = np.flatnonzero(steps.is_null().to_numpy())
        return steps.fill_null(0).to_numpy(), Calendar(types.INTEGER), missing
    times = instants.read_times(column, name, unit=None, dayfirst=dayfirst)
    if len(times.unreadable):
        places = instants.name_rows(times.unreadable, column)
        if witnesses is not None:  # a part does not know the numbers of its rows
            places = f"rows such as `{column[int(times.unreadable[0])].as_py():.40}`"
        raise ForecastError(f"The column `{name}` holds text that is no time in {places}.")
    ticks = times.ticks // 1000 if times.type.unit == "ns" else times.ticks
    plain = Calendar(types.DATE if column.type == types.DATE else times.type)
    return ticks[:size], plain, times.missing[times.missing < size]


def series_name(keys: pa.Table, series: int) -> str:
    members = [column[series].as_py() for column in keys.columns]
    return ", ".join("(blank)" if member is None else str(member) for member in members)
