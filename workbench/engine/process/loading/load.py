"""From a source and the user's options to events."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.columns import threads
from workbench.engine.columns.codes import Codes
from workbench.engine.columns.offsets import offsets_of
from workbench.engine.errors import LimitError, ProcessError
from workbench.engine.process.clock import Clock
from workbench.engine.process.events import Events
from workbench.engine.process.groups import gather
from workbench.engine.process.loading.columns import GUESS
from workbench.engine.process.loading.ordering import sort_cases
from workbench.engine.process.loading.tables import open_table
from workbench.engine.process.loading.values import bad_rows, read_key
from workbench.engine.process.origin import Origin
from workbench.engine.tables import coding
from workbench.engine.tables.instants import Times, name_rows, read_times
from workbench.engine.tables.witnesses import with_witnesses

MOST_EVENTS = 2**31 - 2

# Hears of a column, a problem, and the rows that have it. Unless it raises, they are set aside.
type Refusal = Callable[[str, str, np.ndarray], None]


class _Problems:
    """Rows that cannot be events. Blank ones are always set aside, and the others on request."""

    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self._found: list[tuple[str, str, str, np.ndarray]] = []

    def add(self, check: str, column: str, problem: str, rows: np.ndarray) -> None:
        self._found.append((check, column, problem, rows))

    def set_aside(self, refuse: Refusal) -> np.ndarray:
        findings = self._origin.findings
        empty = [rows for _, _, problem, rows in self._found if problem == "is empty"]
        aside = findings["blank rows"] = _common(empty)
        for check, column, problem, rows in self._found:
            rows = np.setdiff1d(rows, aside)
            refuse(column, problem, rows)
            findings[check] = np.union1d(findings.get(check, rows), rows)
            aside = np.union1d(aside, rows)
        return aside


def _common(row_sets: list[np.ndarray]) -> np.ndarray:
    rows, counts = np.unique(np.concatenate(row_sets), return_counts=True)
    return rows[counts == len(row_sets)]


def load_events(
    source: Any,
    given: Mapping[str, Any],
    *,
    unit: str | None,
    dayfirst: bool | None,
    drop_invalid: bool,
) -> Events:
    table, columns, empty_traces = open_table(source, given, dayfirst=dayfirst)
    origin = Origin(table, columns, empty_traces=empty_traces)

    def refuse(column: str, problem: str, rows: np.ndarray) -> None:
        if len(rows) and not drop_invalid:
            raise bad_rows(column, problem, name_rows(rows, origin.column(column)))

    events = read_events(origin, refuse, unit=unit, dayfirst=dayfirst)
    if not columns.has_lifecycles:
        return events
    from workbench.engine.process.loading.lifecycle import check_words, pair_lifecycles

    if given["lifecycle"] is not GUESS:
        check_words(events.shares, columns)
    return pair_lifecycles(events)


def read_events(
    origin: Origin,
    refuse: Refusal,
    *,
    unit: str | None,
    dayfirst: bool | None,
    witnesses: Mapping[str, pa.ChunkedArray] | None = None,
) -> Events:
    """One event a row. A share of a table comes with the `witnesses` of all the table's times."""
    columns, problems = origin.columns, _Problems(origin)

    def key(names: tuple[str, ...], check: str) -> Codes:
        codes, empty = read_key([origin.column(name) for name in names], names)
        for name, rows in zip(names, empty, strict=True):
            problems.add(check, name, "is empty", rows)
        return codes

    def times(name: str) -> Times:
        column = with_witnesses(origin.column(name), witnesses[name] if witnesses else None)
        read, size = read_times(column, name, unit=unit, dayfirst=dayfirst), origin.row_count
        missing, unreadable = (rows[rows < size] for rows in (read.missing, read.unreadable))
        read = Times(read.ticks[:size], read.type, missing, unreadable)
        problems.add("unreadable times", name, "is not a time", read.unreadable)
        return read

    cases = key(columns.case, "missing cases")
    origin.row_count = len(cases.codes)
    if origin.row_count > MOST_EVENTS:
        raise LimitError(f"A log can have {MOST_EVENTS:,} events, and this has more.")
    activities = key(columns.activity, "missing activities")
    if columns.timestamp is None:
        clock = Clock(timed=False)
        starts = ends = np.zeros(len(cases.codes), np.int64)
    else:
        ended = times(columns.timestamp)
        clock, missing = Clock(ended.type), ended.missing
        starts = ends = ended.ticks
        if columns.start is not None:
            starts, ends, missing = _intervals(times(columns.start), ended, origin)
        problems.add("missing times", columns.timestamp, "is empty", missing)

    aside = problems.set_aside(refuse)
    rows, offsets, ids = _by_case(cases, aside, origin)
    del cases
    sorted_ends = sort_cases(offsets, rows, ends)
    codes, names = _in_order(activities, rows)
    sorted_starts = sorted_ends if starts is ends else starts.take(rows)
    events = Events(ids, offsets, names, codes, sorted_starts, sorted_ends, rows, clock, origin)
    origin.labels = frozenset(events.labels)
    origin.last_tick = int(sorted_ends.max()) if len(rows) else 0
    return events


def _in_order(activities: Codes, rows: np.ndarray) -> Codes:
    """The activities of the rows as int32 codes, without those that no row has."""
    codes = np.empty(len(rows), np.int32)
    used = np.zeros(len(activities.values), bool)

    def take(part: int, start: int, stop: int) -> None:
        codes[start:stop] = activities.codes.take(rows[start:stop])
        if not used.all():
            used[codes[start:stop]] = True

    threads.run_morsels("Ordering the events", threads.split(len(rows)), take)
    coded = Codes(codes, activities.values)
    return coded if used.all() else coding.without_unused(coded)


def _intervals(starts: Times, ends: Times, origin: Origin) -> tuple[np.ndarray, ...]:
    """The starts, the ends and the rows with neither. Where one is missing, it is the other."""
    first, last = starts.ticks, ends.ticks
    if len(starts.missing) < len(first) and (starts.type.tz is None) != (ends.type.tz is None):
        names = f"`{origin.columns.start}` and `{origin.columns.timestamp}`"
        raise ProcessError(f"Of the columns {names}, only one has a time zone.")
    if starts.type.unit != ends.type.unit:
        first = first * 1000 if ends.type.unit == "ns" else first // 1000
    first, last = first.copy(), last.copy()
    for ticks, other, times in ((first, last, starts), (last, first, ends)):
        gaps = np.concatenate([times.missing, times.unreadable])
        ticks[gaps] = other[gaps]
    origin.findings["unpaired starts"] = np.setdiff1d(ends.missing, starts.missing)
    origin.findings["starts after ends"] = np.flatnonzero(first > last)
    return np.minimum(first, last), last, np.intersect1d(starts.missing, ends.missing)


def _by_case(cases: Codes, aside: np.ndarray, origin: Origin) -> tuple[Any, ...]:
    """The rows of each case in the order that breaks ties, where each case starts, and the ids."""
    keys = cases.codes
    if len(aside):
        keys = keys.astype(np.int32)
        keys[aside] = -1
    if (name := origin.columns.order) is None:
        rows, offsets = gather(keys, len(cases.values))
    else:
        order = np.argsort(coding.encode(origin.column(name), name).codes, kind="stable")
        rows, offsets = gather(keys[order], len(cases.values))
        rows = order[rows].astype(np.int32)
    lengths = np.diff(offsets)
    if lengths.all():
        return rows, offsets, cases.values
    return rows, offsets_of(lengths[lengths > 0]), cases.values.filter(lengths > 0)
