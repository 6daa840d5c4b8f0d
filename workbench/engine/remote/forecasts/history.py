"""From a partitioned table to a history. What all series share is decided once, on the client."""

import functools
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.errors import LimitError
from workbench.engine.forecasting import placing, spacing
from workbench.engine.forecasting.cells import MOST_POINTS
from workbench.engine.forecasting.history import History
from workbench.engine.forecasting.reading import Census, Layout, Rows, completed, read_rows, rows_of
from workbench.engine.forecasting.rolling_up import roll_up, roll_up_parts
from workbench.engine.forecasting.totals import Totals
from workbench.engine.parts import Parts
from workbench.engine.remote import sampling, selection, streamed
from workbench.engine.remote.spread import SpreadSource
from workbench.engine.tables import types, witnesses
from workbench.engine.tables.combinations import unite

# Without `freq`, the calendar is told from at most so many distinct times of the first series.
MOST_TIMES = 2_000_000


class _Outline(NamedTuple):
    """`first` has the names and the keys of some rows, and at most the first of them."""

    first: Rows
    census: Census


def _outline(part: tuple[Rows, Census]) -> _Outline:
    rows, census = part
    first = {name: getattr(rows, name)[:1].copy() for name in ("series", "ticks", "values")}
    return _Outline(
        rows._replace(**first, outside={name: np.empty(0) for name in rows.outside}), census
    )


def _merged_outlines(parts: list[_Outline]) -> _Outline:
    first = next((part.first for part in parts if len(part.first.ticks)), parts[0].first)
    if first.keys.num_columns:
        first = first._replace(keys=unite([part.first.keys for part in parts])[0])
    return _Outline(first, Census(*np.sum([part.census for part in parts], axis=0).tolist()))


def _among_all_series(part: tuple[Rows, Census], keys: pa.Table) -> Rows:
    rows, _ = part
    if not keys.num_columns:
        return rows
    _, (_, places) = unite([keys, rows.keys])
    return rows._replace(keys=keys, series=places[rows.series])


def _witnesses(spread: SpreadSource, time: str) -> pa.ChunkedArray:
    type = spread.schema_of([time]).field(time).type
    if types.is_instant(type):
        return witnesses.of_instants(type)
    return spread.map_reduce([time], lambda it: witnesses.witnesses_of(it[0]), witnesses.merged)


def _read(spread: SpreadSource, layout: Layout) -> tuple[Rows, Parts[Rows]]:
    assert layout.time is not None
    read = functools.partial(rows_of, layout=layout, witnesses=_witnesses(spread, layout.time))
    parts = streamed.parts_of(spread, layout.names, read, stage="Rolling up the rows")
    first, census = parts.reduce(_outline, _merged_outlines)
    first = first._replace(notes=census.notes(first.time))
    return first, parts.map(_among_all_series, first.keys)


def _first_times(parts: list[np.ndarray]) -> np.ndarray:
    """The distinct pairs of a series and a time, in order, up to the limit."""
    pairs = np.concatenate(parts, axis=1)
    pairs = pairs[:, np.lexsort(pairs[::-1])]
    is_new = np.ones(pairs.shape[1], bool)
    is_new[1:] = np.diff(pairs).any(axis=0)
    return pairs[:, is_new][:, :MOST_TIMES]


def _with_distinct_times(first: Rows, parts: Parts[Rows]) -> Rows:
    series, ticks = parts.reduce(
        lambda rows: _first_times([np.array([rows.series, rows.ticks])]), _first_times
    )
    if len(ticks) == MOST_TIMES:
        # The table's ends still count, as series of one time each.
        ends = parts.gather(lambda it: [it.ticks.min(), it.ticks.max()] if len(it.ticks) else [])
        ends = [tick for own in ends for tick in own]
        series = np.append(series, series[-1] + [1, 2])
        ticks = np.append(ticks, [min(ends), max(ends)])
    return first._replace(series=series, ticks=ticks)


def _in_order(bits: np.ndarray) -> np.ndarray:
    """Between the bits of floats and integers that sort as those floats do, either way."""
    return bits ^ (bits >> 63 & np.iinfo(np.int64).max)


def _medians(parts: Parts[selection.Grouped], totals: Totals) -> np.ndarray:
    values = parts.map(lambda part: (part[0], _in_order(part[1].view(np.int64))))
    ranks = np.concatenate([(totals.counts - 1) // 2, totals.counts // 2])
    found = _in_order(selection.values_at(values, np.tile(totals.cells, 2), ranks))
    lower, upper = np.split(found.view(np.float64), 2)
    return (lower + upper) / 2


def _fetched(spread: SpreadSource, layout: Layout, freq: object, agg: str | None) -> History:
    """Rows that are not rolled up are the history itself, which the client holds in any case."""
    count = sampling.count_rows(spread)
    if count > MOST_TIMES and layout.time is not None:
        _read(spread, layout)[1].gather(spacing.refuse_repeats)
    if count > MOST_POINTS:
        raise LimitError(
            f"The series have {count:,} points, and the limit is {MOST_POINTS:,}.",
            hint="Roll the rows up with `time`, `freq` and `agg`.",
        )
    table = spread.map_reduce(layout.names, pa.table, pa.concat_tables, stage="Fetching the series")
    return roll_up(read_rows(table, **layout._asdict()), freq, agg)


def history_of(spread: SpreadSource, layout: Layout, freq: object, agg: str | None) -> History:
    layout = completed(layout, spread)
    if layout.time is None or (freq is None and agg is None):
        return _fetched(spread, layout, freq, agg)
    first, parts = _read(spread, layout)
    timed = first if freq is not None else _with_distinct_times(first, parts)
    calendar, strays = spacing.find_calendar(timed, freq, agg)
    placed = parts.map(placing.place, calendar, strays)
    return roll_up_parts(first, placed, calendar, strays, freq, agg, medians=_medians)
