"""Forecasts of a cube's measure, where the parts add up to their totals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.cubes.fields import PERIODS, Field, column_aql, find
from workbench.engine.cubes.measures import Call, Measure
from workbench.engine.cubes.selection import Cell
from workbench.engine.cubes.snapshot import Snapshot
from workbench.engine.errors import CubeError
from workbench.engine.forecasting import frequencies
from workbench.engine.forecasting.calendars import HOUR, MINUTE, Calendar
from workbench.engine.forecasting.cells import Cells, extremes
from workbench.engine.forecasting.history import OBSERVED, History
from workbench.engine.forecasting.predictor import Method, Predictor, train
from workbench.engine.forecasting.reading import Rows, read_rows
from workbench.engine.forecasting.reconciling import Sums
from workbench.engine.forecasting.rolling_up import roll_up
from workbench.engine.tables import types

TOTAL = "Total"


def date_columns(snapshot: Snapshot) -> list[str]:
    return list(dict.fromkeys(it.column for it in snapshot.fields.values() if it.period))


def fitting_period(snapshot: Snapshot, time: str) -> str:
    """The finest period down to months that the dates tell apart, or days if they span few."""
    months, quarters, years = (
        len(snapshot.members(f"{time}.{period}")) for period in ("month", "quarter", "year")
    )
    if months == quarters > 2:
        return "year" if months == years else "quarter"
    return "day" if months < 6 and len(snapshot.members(f"{time}.day")) > months else "month"


def fit_measure(
    snapshot: Snapshot,
    name: str,
    levels: Sequence[str],
    cell: Cell,
    time: str | None,
    freq: str | None,
    method: Method,
) -> Predictor:
    measure, dates = find(name, snapshot.measures, "measure"), date_columns(snapshot)
    if time is None and len(dates) != 1:
        hint = f"Name one of {', '.join(dates)} in `time`." if dates else ""
        raise CubeError(f"A forecast needs one dimension of dates, not {len(dates)}.", hint=hint)
    time = find(time or dates[0], {column: column for column in dates}, "date")
    freq = freq or fitting_period(snapshot, time)
    fields = [snapshot.field(level) for level in levels]
    if any(field.column == time for field in fields):
        raise CubeError(f"`{time}` is the time of the forecast, so it cannot be in `by`.")
    tree = next((field for field in fields if field.hierarchy), None)
    if tree and (len(fields) > 1 or not measure.is_weighted_sum):
        raise CubeError(
            f"A forecast by the hierarchy `{tree.name}` needs a sum, and no other `by`."
        )
    if tree and tree.name in cell.filters:
        raise CubeError(f"A forecast by `{tree.name}` has all its elements, so it takes no filter.")
    if not measure.is_additive and freq not in (*PERIODS, "week"):
        raise CubeError(f"`{name}` does not add up, so `freq` must be a whole period.")

    def read(by: Sequence[str], period: str | None) -> Rows:
        keys, moment = [snapshot.field(it).aql for it in by], column_aql(time)
        if period is None and snapshot.size > snapshot.facts.most_kept:
            table = _in_brief(snapshot, keys, time, freq, measure, cell)
        else:
            moment = moment if period is None else f'DATE_TRUNC({moment}, "{period}")'
            table = snapshot.group([*keys, moment], [measure], cell)
        table = table.rename_columns([*by, time, name])
        return read_rows(
            table, time=time, value=name, by=by, outside=(), counts=False, dayfirst=None
        )

    # Finer times show whether the last period is unfinished.
    finer = "day" if freq in ("week", "month", "quarter", "year") else None
    if measure.is_additive:
        history = roll_up(read(levels, finer), freq, "sum", together=True)
    else:
        whole = roll_up(read((), finer), freq, "mean")
        history = roll_up(_within(read(levels, freq), whole), freq, None)
    history = replace(history, agg=None)  # the measure says how it aggregates
    if not fields or not measure.is_additive:
        return train(history, method)
    keys, sums = _tree_totals(history.keys, tree) if tree else _level_totals(history.keys)
    return train(_with_totals(history, keys, sums), method._replace(sums=sums))


def _in_brief(
    snapshot: Snapshot, keys: list[str], time: str, freq: str, measure: Measure, cell: Cell
) -> pa.Table:
    """Two rows for each short stretch, where one for each time would bring the table here.

    The first has the stretch's earliest time and its measure, and the second its latest time.
    """
    type, moment = snapshot.facts.schema.field(time).type, column_aql(time)
    if type == types.DATE:
        return snapshot.group([*keys, moment], [measure], cell)
    calendar = frequencies.named(freq, Calendar(type), 0)
    stretch = "hour"
    if calendar.unit == "elapsed" or (calendar.unit == "clock" and calendar.size % HOUR):
        stretch = "second" if calendar.size % MINUTE else "minute"
    ends = [Measure((Call(name, moment),)) for name in ("MIN", "MAX")]
    table = snapshot.group([*keys, f'DATE_TRUNC({moment}, "{stretch}")'], [measure, *ends], cell)
    *members, _, values, firsts, lasts = table.columns
    names = table.column_names[: len(keys) + 2]
    rows = (firsts, values), (lasts, pc.subtract(values, values))
    return pa.concat_tables(
        (pa.table([*members, *own], names) for own in rows), promote_options="permissive"
    )


def _within(rows: Rows, whole: History) -> Rows:
    """Without the values outside the periods of one series."""
    periods = whole.calendar.periods(rows.ticks)
    inside = (whole.starts[0] <= periods) & (periods < whole.ends[0])
    return rows._replace(values=np.where(inside, rows.values, np.nan), notes=whole.notes)


def _level_totals(parts: pa.Table) -> tuple[pa.Table, Sums]:
    """The keys of the totals and then of the parts. `level` names the finest field of each."""
    names, size = parts.column_names, parts.num_rows
    tables, totals, done = [], [], 0
    is_first = np.arange(size) == 0
    for depth, level in enumerate([TOTAL, *names]):
        if depth:
            members = parts[level].combine_chunks().dictionary_encode("encode").indices.to_numpy()
            is_first[1:] |= np.diff(members) != 0
        own = parts.select(names[:depth]).filter(is_first)
        labels = pa.array([level] * int(is_first.sum()), types.STRING)
        column = "level" + "_" * ("level" in names)
        tables.append(pa.table([labels, *own.columns], [column, *own.column_names]))
        totals.append(done + np.cumsum(is_first) - 1)
        done += len(labels)
    *above, own_places = totals
    sums = Sums(np.concatenate(above), np.tile(own_places, len(above)), np.ones(size * len(above)))
    return pa.concat_tables(tables, promote_options="default"), sums


def _tree_totals(parts: pa.Table, field: Field) -> tuple[pa.Table, Sums]:
    hierarchy, members = field.hierarchy, parts[0].to_pylist()
    assert hierarchy is not None
    places = {member: at for at, member in enumerate(members)}
    for member in members:
        if member is not None and hierarchy.children(member):
            raise CubeError(f"`{member}` has both rows and children, so its parts do not add up.")
    parents: list[object] = []
    links = []
    for parent in hierarchy.members:
        below = {places[it]: w for it, w in hierarchy.weights(parent).items() if it in places}
        if below and parent not in places:
            links += [(len(parents), part, weight) for part, weight in below.items()]
            parents.append(parent)
    totals, own, weights = np.array(links).reshape(-1, 3).T
    labels = [*parents, *members]
    if len({type(label) for label in labels if label is not None}) > 1:
        labels = [label if label is None else str(label) for label in labels]
    sums = Sums(totals.astype(np.int64), own.astype(np.int64) + len(parents), weights)
    return pa.table({field.name: labels}), sums


def _with_totals(parts: History, keys: pa.Table, sums: Sums) -> History:
    """The history of the totals, followed by that of the parts."""
    count = keys.num_rows - len(parts)
    sources = parts.take(sums.parts - count)
    filled = sources.panel.lengths > 0
    starts = extremes(sums.totals[filled], sources.starts[filled], count)[0]
    ends = extremes(sums.totals[filled], sources.ends[filled], count)[1]
    spans = Cells(np.append(starts, parts.starts), np.append(ends, parts.ends))
    links, periods = sources.points()
    amounts = sources.panel.values * sums.weights[links]
    values = np.bincount(spans.of(sums.totals[links], periods), amounts, spans.size)
    first_part = spans.blank.offsets[count]
    values[first_part:] = parts.panel.values
    return replace(
        parts,
        keys=keys,
        panel=spans.blank.with_values(values),
        kinds=np.append(np.full(first_part, OBSERVED, np.int8), parts.kinds),
        starts=spans.starts,
        phases=np.append(np.full(count, parts.phases.max()), parts.phases),
        remarks=[*[None] * count, *parts.remarks],
    )
