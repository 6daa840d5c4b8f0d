"""The pages of variants, of cases and of one case's events, and the dotted chart."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.process.clock import Clock
from workbench.engine.process.drawing.text import brief_duration
from workbench.engine.process.events import Events
from workbench.engine.tables.files.writing.spelling import as_text
from workbench.extension.process.study import Study
from workbench.extension.table.cells import shorten

PAGE_ROWS = 15
MOST_STEPS, MOST_DOTS, LONGEST_NAME = 60, 20_000, 80
# The commonest activities get a colour each, and the rest share the last.
COLOURS = (
    *("#3b82d9", "#f08c2e", "#2fa37c", "#dd5560", "#9170d6", "#35b3c9", "#d3ad1c", "#d670b0"),
    *("#7fae3a", "#a9714b", "#5560c9", "#f2a08b", "#1d7f8c", "#b0308a", "#8fc2f2", "#8a8a2e"),
    "#98a2ae",
)

type Screen = dict[str, Any]


def colours_of(ranked: Sequence[str]) -> dict[str, str]:
    return {name: COLOURS[min(rank, len(COLOURS) - 1)] for rank, name in enumerate(ranked)}


def _stretch(page: int, total: int) -> tuple[slice, Screen]:
    page = min(page, max(total - 1, 0) // PAGE_ROWS)
    first = page * PAGE_ROWS
    stretch = {"page": page, "first": first, "size": PAGE_ROWS, "total": total}
    return slice(first, min(first + PAGE_ROWS, total)), stretch


def _durations(ticks: np.ndarray, clock: Clock) -> list[str]:
    return [brief_duration(it, clock) if clock.timed else "" for it in ticks.tolist()]


def _local(ticks: np.ndarray, clock: Clock) -> pa.Array:
    return pc.local_timestamp(clock.instants(ticks))


def _times(ticks: np.ndarray, clock: Clock, length: int = len("2026-01-01 09:00")) -> list[str]:
    return [(text or "")[:length] for text in _local(ticks, clock).cast(pa.string()).to_pylist()]


def _steps(events: Events, variant: int, colours: dict[str, str]) -> Screen:
    """A sequence, with each run of one activity as a single step."""
    traces = events.traces
    codes = traces.codes[traces.offsets[variant] : traces.offsets[variant + 1]]
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    repeats = np.diff(starts, append=len(codes))
    names = [traces.activities[code] for code in codes[starts[:MOST_STEPS]]]
    steps = [
        [shorten(name, LONGEST_NAME), colours[name], int(times)]
        for name, times in zip(names, repeats, strict=False)
    ]
    return {"steps": steps, "more": int(repeats[MOST_STEPS:].sum())}


def variants(study: Study, page: int, colours: dict[str, str], chosen: int | None) -> Screen:
    events = study.log.events
    rows, stretch = _stretch(page, len(study.variants))
    table = study.variants[rows]
    medians = table["median"].cast(pa.int64()).fill_null(0).to_numpy()
    durations = _durations(medians * (events.clock.per_second / 10**6), events.clock)
    figures = table.select(["number", "cases", "share", "cumulative"]).to_pylist()
    listed = [
        {**row, **_steps(events, row["number"] - 1, colours), "duration": duration}
        for row, duration in zip(figures, durations, strict=True)
    ]
    return {"stretch": stretch, "rows": listed, "chosen": None if chosen is None else chosen + 1}


def cases(study: Study, page: int, colours: dict[str, str]) -> Screen:
    events = study.log.events
    rows, stretch = _stretch(page, len(events.cases))
    numbers = study.slowest_first[rows]
    columns = {
        "case": as_text(events.cases.take(numbers)).to_pylist(),
        "start": _times(events.case_starts[numbers], events.clock),
        "duration": _durations(study.durations[numbers], events.clock),
        "events": events.lengths[numbers].tolist(),
    }
    sequences = [_steps(events, variant, colours) for variant in events.variant_of_case[numbers]]
    listed = [row | steps for row, steps in zip(_rows(columns), sequences, strict=True)]
    return {"stretch": stretch, "rows": listed}


def _rows(columns: dict[str, list[Any]]) -> list[Screen]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def timeline(study: Study, case: int, page: int, colours: dict[str, str]) -> Screen:
    """`waited`, `began` and `ended` are shares of the case's duration."""
    events = study.log.events.keep_cases(np.arange(len(study.durations)) == case)
    rows, stretch = _stretch(page, len(events))
    clock, waits, resource = events.clock, events.waits[rows], events.origin.columns.resource
    zero, span = clock.elapsed(events.case_starts), max(study.durations[case], 1)
    began, ended = (clock.elapsed(ticks[rows]) - zero for ticks in (events.starts, events.ends))
    names = [events.labels[code] for code in events.codes[rows]]
    columns = {
        "activity": names,
        "colour": [colours[name] for name in names],
        "time": _times(events.ends[rows], clock, len("2026-01-01 09:00:00")),
        "waiting": _durations(waits, clock),
        "waited": ((began - waits) / span).tolist(),
        "began": (began / span).tolist(),
        "ended": (ended / span).tolist(),
    }
    if resource is not None:
        columns["resource"] = as_text(events.attribute(resource)[rows].combine_chunks()).to_pylist()
    return {"stretch": stretch, "rows": _rows(columns)}


def dotted_chart(study: Study, colours: dict[str, str]) -> Screen:
    """A dot an event, and a line of dots a case. Of a large log, evenly spaced cases."""
    events = study.log.events
    by_start = np.argsort(events.case_starts, kind="stable")
    every = -(-len(events) // MOST_DOTS) or 1
    line_of = np.zeros(len(events.cases), np.int64)
    line_of[by_start[::every]] = np.arange(1, len(by_start) + 1, every)
    lines = np.repeat(line_of, events.lengths)
    rows = np.flatnonzero(lines)
    rows = rows[:: len(rows) // (2 * MOST_DOTS) + 1]  # a few cases may be very long

    named = list(colours)[: len(COLOURS) - 1]
    groups = np.array([named.index(it) if it in named else len(named) for it in events.labels])
    traces = []
    for group in np.unique(groups).tolist():
        these = rows[groups[events.codes[rows]] == group]
        # plotly reads tags and entities in names.
        name = html.escape(shorten([*named, "Other activities"][group], 30), quote=False)
        trace = {"type": "scatter", "mode": "markers", "name": name, "y": lines[these].tolist()}
        times = _local(events.ends[these], events.clock).cast(pa.timestamp("ms"), safe=False)
        marker = {"color": COLOURS[group], "size": 4}
        traces.append(trace | {"x": times.cast(pa.int64()).to_pylist(), "marker": marker})
    layout = {
        "xaxis": {"type": "date"},
        "yaxis": {"title": {"text": "Cases, by their start"}, "autorange": "reversed"},
        "legend": {"itemsizing": "constant"},
    }
    sampled = f"A sample: {len(rows):,} of {len(events):,} events."
    note = sampled if len(rows) < len(events) else ""
    return {"figure": {"data": traces, "layout": layout}, "note": note}
