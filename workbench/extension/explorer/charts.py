"""A pivot as a plotly figure: the finest rows and columns that are shown, for one measure."""

import itertools
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from workbench.engine.cubes.axes import Heading
from workbench.engine.cubes.fields import Field
from workbench.engine.cubes.pivot import Pivot
from workbench.extension.explorer.grid import full_label, is_finest
from workbench.extension.explorer.numbers import PERCENTAGES, is_number
from workbench.extension.explorer.tokens import Tokens
from workbench.extension.table.figures import escape

KINDS = ("auto", "bar", "stacked", "line")
MOST_POINTS = 400
MOST_SERIES = 8
# Each series repeats the labels, so long labels leave room for fewer points.
MOST_BYTES, BYTES_A_POINT = 60_000, 32
# With more periods than these, bars give way to lines.
MOST_BARS_IN_TIME = 6


class _Axis(NamedTuple):
    name: str
    finest: list[Heading]
    in_time: bool


def draw(
    pivot: Pivot, fields: Mapping[str, Field], measure: str, kind: str, tokens: Tokens
) -> dict[str, Any]:
    rows, columns = (_axis(pivot, fields, name) for name in ("rows", "columns"))
    # Time runs from left to right. Otherwise the longer axis does, as colours run out first.
    across, series = sorted((rows, columns), key=lambda it: (not it.in_time, -len(it.finest)))
    if kind == "auto":
        is_even = len({heading.depth for heading in across.finest}) == 1
        is_long = across.in_time and len(across.finest) > MOST_BARS_IN_TIME
        kind = "line" if is_even and is_long else "bar"
    if len(series.finest) > MOST_SERIES:  # better all the parents than some of their children
        outermost = (it for it in getattr(pivot, series.name) if len(it.path) == 1)
        series = series._replace(finest=list(outermost))
    lines = series.finest[:MOST_SERIES]
    labels = _labels_that_fit(across.finest[:MOST_POINTS], MOST_BYTES // len(lines))

    def trace(line: Heading) -> dict[str, Any]:
        points = across.finest[: len(labels)]
        cells = [(point, line) if across is rows else (line, point) for point in points]
        values = (pivot.value(row, column, measure) for row, column in cells)
        return {
            **({"type": "scatter", "mode": "lines+markers"} if kind == "line" else {"type": "bar"}),
            "name": escape(full_label(line)),
            "x": labels,
            "y": [float(value) if is_number(value) else None for value in values],
            "customdata": [[tokens.of(row.path), tokens.of(column.path)] for row, column in cells],
        }

    ticks = ".1~%" if pivot.view.show in PERCENTAGES else ""
    layout = {
        "barmode": "relative" if kind == "stacked" else "group",
        "showlegend": len(lines) > 1,
        "xaxis": {"type": "category"},
        "yaxis": {"title": {"text": escape(measure)}, "tickformat": ticks},
    }
    notes = [
        f"Only the first {len(drawn)} {axis.name} are drawn."
        for axis, drawn in ((across, labels), (series, lines))
        if len(drawn) < len(axis.finest)
    ]
    figure = {"data": [trace(line) for line in lines], "layout": layout}
    return {"kind": kind, "measure": measure, "figure": figure, "note": " ".join(notes)}


def _axis(pivot: Pivot, fields: Mapping[str, Field], name: str) -> _Axis:
    headings = getattr(pivot, name)
    candidates = (heading for heading in headings if is_finest(heading, headings))
    # An element with several parents has several headings.
    distinct = {it.members: it for it in itertools.islice(candidates, 2 * MOST_POINTS)}
    finest = list(distinct.values()) or headings[:1]
    shown = getattr(pivot.view, name)[: max(len(heading.members) for heading in finest)]
    return _Axis(name, finest, len(finest) > 1 and all(fields[field].period for field in shown))


def _labels_that_fit(headings: Sequence[Heading], room: int) -> list[str]:
    labels = [escape(full_label(heading)) for heading in headings]
    used = itertools.accumulate(len(json.dumps(label)) + BYTES_A_POINT for label in labels)
    return [label for label, size in zip(labels, used, strict=True) if size <= room]
