"""The parts of the live view's screen, as data for the browser."""

import datetime
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from workbench.engine.streams.live.records import table_of
from workbench.engine.streams.live.rule import Rule
from workbench.engine.streams.live.runner import Match
from workbench.engine.streams.live.stream import Stream
from workbench.engine.tables import types
from workbench.extension.stream.readings import Rates
from workbench.extension.table import cells

SHOWN_ROWS, SHOWN_EVENTS, SHOWN_COLUMNS = 8, 12, 30
CHARTED_ROWS, MOST_LINES = 300, 8

RECORDS = {
    "late": "Events that came after the watermark had passed them. All: `rule.late()`.",
    "rejected": "Events that could not be used. All: `stream.rejects()`.",
    "dropped": 'Events that found the buffer full are not kept. `overflow="block"` loses none.',
    "failures": "Actions and subscribers that failed. All: `stream.failures()`.",
    "unsent": "Actions that were recorded and not sent. All: `stream.unsent()`.",
}

type Data = dict[str, Any]


class Latest(NamedTuple):
    """A rule's last rows, how many it has given, and the events behind the very last."""

    rows: pa.Table
    total: int
    matches: list[Match]


def read_latest(rule: Rule) -> Latest:
    rows = rule.results(last=CHARTED_ROWS, partial=True).to_arrow()
    return Latest(rows, rule.rows.total, rule.latest()[-SHOWN_ROWS:])


def read_records(kind: str, stream: Stream, rules: Sequence[Rule]) -> Any:
    """A table, or a list of dicts, with the latest last."""
    match kind:
        case "late":
            return [
                {"rule": rule.name, **event} if len(rules) > 1 else event
                for rule in rules
                for event in rule.runner.late.read(SHOWN_ROWS)
            ]
        case "rejected":
            return stream.rejects(last=SHOWN_ROWS).to_arrow()
        case "failures":
            return stream.failures(last=SHOWN_ROWS).to_arrow()
        case "unsent":
            return stream.unsent(last=SHOWN_ROWS).to_arrow()
    return []


def as_table(rows: pa.Table | Sequence[dict[str, Any]]) -> pa.Table:
    return rows if isinstance(rows, pa.Table) else table_of(rows)


def columns_of(rows: pa.Table | Sequence[Data], *, newest_first: bool = True) -> list[Data]:
    table = as_table(rows)
    table = table.select(range(min(table.num_columns, SHOWN_COLUMNS)))
    step = -1 if newest_first else 1
    return [{**vars(it), "cells": it.cells[::step]} for it in cells.static_columns(table)]


def matches(latest: Latest) -> Data:
    """Newest first. `events` has all their events, and `stretches` says which are whose."""
    rows, behind = latest.rows[-SHOWN_ROWS:], [it.events[-SHOWN_EVENTS:] for it in latest.matches]
    if len(rows) < len(behind):  # the stream was told to keep fewer
        rows = table_of([match.row for match in latest.matches])
    behind = [[]] * (len(rows) - len(behind)) + behind  # a checkpoint has rows and no events
    ends = itertools.accumulate(map(len, behind), initial=0)
    return {
        "total": latest.total,
        "columns": columns_of(rows),
        "events": columns_of([event for events in behind for event in events], newest_first=False),
        "stretches": list(itertools.pairwise(ends))[::-1],
    }


def numeric_columns(rule: Rule) -> list[str]:
    columns = rule.runner.plan.columns
    names = list(columns)[_leading(rule) + len(rule.outline.syntax.keys) :]
    return [name for name in names if types.kind_of(columns[name].type) == "number"]


def chartable(rule: Rule | None) -> list[str]:
    """Before the first event any column may turn out to be numeric."""
    if rule is None:
        return []
    return numeric_columns(rule) if rule.events else list(rule.runner.plan.columns)


def _leading(rule: Rule) -> int:
    """How many columns place a row in time. The keys come next."""
    return len(rule.outline.bounds) or 1


def rate_chart(rates: Rates) -> Data:
    """Times are in milliseconds since 1970, in this chart and the next."""
    times = [round(point[0] * 1000) for point in rates.points]
    series = [
        {"name": name, "x": times, "y": [round(point[at], 2) for point in rates.points]}
        for at, name in enumerate(["events/s", "rows/s"], 1)
    ]
    return {"kind": "rates", "series": series}


def column_chart(rule: Rule, rows: pa.Table, column: str) -> Data:
    """A line for each key, or dots where the keys are too many."""
    leading = _leading(rule)
    ends = rows.column(leading - 1)
    times = ends.cast(pa.timestamp("ms", "UTC"), safe=False).cast(pa.int64()).to_pylist()
    keys = [rows.column(leading + at).to_pylist() for at in range(len(rule.outline.syntax.keys))]
    lines: dict[str, list[tuple[int, float]]] = {}
    for time, value, *key in zip(times, rows[column].to_pylist(), *keys, strict=True):
        if value is not None and math.isfinite(value):
            name = ", ".join(map(str, key)) if key else column
            lines.setdefault(name, []).append((time, float(value)))
    kind = "lines" if len(lines) <= MOST_LINES else "dots"
    if kind == "dots":
        lines = {column: [point for points in lines.values() for point in points]}
    series = [
        {"name": cells.one_line(name), "x": [x for x, _ in points], "y": [y for _, y in points]}
        for name, points in sorted(lines.items())
    ]
    return {"kind": kind, "series": series}


def clock(time: datetime.datetime | None) -> str | None:
    return None if time is None else f"{time:%Y-%m-%d %H:%M:%S}"


def state_of(rule: Rule) -> str:
    if rule.error is not None:
        return "failed"
    return "stopped" if rule.is_stopped else "ended" if rule.stream.is_ended else "running"


def summary(rule: Rule) -> Data:
    counts = rule.counts_so_far()
    return {
        "name": rule.name,
        "state": state_of(rule),
        "watermark": clock(rule.watermark),
        **counts,
    }


def problems(stream: Stream, rules: Sequence[Rule]) -> list[Data]:
    """What went wrong, and what may have."""
    sources = stream.sources.values()
    failures = [it.error for it in rules] + [it.error for it in sources] + [stream.keeper.failure]
    found = [{"level": "error", "text": str(error)} for error in failures if error is not None]
    for source in sources:
        if source.state == "waiting":
            found.append({"level": "warning", "text": f"`{source.name}`: {source.reader.trouble}"})
    for rule in rules:
        if rule.events and rule.error is None and (unseen := rule.unseen_fields):
            fields = ", ".join(f"`{name}`" for name in unseen)
            text = f"`{rule.name}` reads {fields}, which no event has had so far."
            found.append({"level": "warning", "text": text})
    return found
