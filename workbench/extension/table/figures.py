"""A chart's rows, reduced in the kernel to a plotly figure of bounded size."""

import html
import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.tables import types
from workbench.engine.tables.storage import normalise_array
from workbench.extension.table import cells
from workbench.extension.table.charts import MOST_BARS, MOST_COLORS, Chart
from workbench.extension.views.static import NULL

MOST_LINE_POINTS = 500
MOST_DOTS = 4_000
HISTOGRAM_BINS = 40
# Lines with up to this many points mark each of them.
MARKED_POINTS = 60

_PERIOD_SECONDS = {
    "millisecond": 0.001,
    "second": 1,
    "minute": 60,
    "hour": 3_600,
    "day": 86_400,
    "week": 604_800,
    "month": 2_629_746,
    "quarter": 7_889_238,
    "year": 31_556_952,
}
_ARROW_AGGREGATES = {"average": "mean", "count": "sum"}

type Figure = dict[str, Any]


def draw(rows: pa.Table, chart: Chart) -> tuple[Figure, str]:
    """The figure, and a note on whatever was merged or left out for it."""
    notes: list[str] = []
    points = _points(rows, chart, notes)
    if chart.kind == "histogram":
        traces = [_histogram(points, notes)]
    else:
        reduce = _sample if chart.kind == "scatter" else _aggregate
        traces = _traces(reduce(points, chart, notes), chart)
    x_axis = {"title": {"text": _title(rows, chart.x)}}
    layout = {
        "xaxis": {**x_axis, "type": "category"} if _is_label(points["x"]) else x_axis,
        "yaxis": {"title": {"text": _title(rows, chart.y)}},
        "legend": {"title": {"text": escape(chart.color or "")}},
        "showlegend": chart.color is not None,
    }
    return {"data": traces, "layout": layout}, " ".join(notes)


def _points(rows: pa.Table, chart: Chart, notes: list[str]) -> pa.Table:
    """The columns `x`, `y` and `color`, without the rows that have no place in the chart."""
    x = _plottable(rows[chart.x])
    y = np.ones(len(x)) if chart.y is None else _plottable(rows[chart.y])
    color = pa.repeat(False, len(x)) if chart.color is None else _labels(rows[chart.color])
    points = pa.table({"x": x, "y": y, "color": color})
    placed = pc.is_finite(points["y"])
    if not _is_label(x):
        placed = pc.and_(placed, pc.is_finite(x) if types.is_float(x.type) else x.is_valid())
    points = points.filter(placed)
    if missing := rows.num_rows - points.num_rows:
        notes.append(f"{missing:,} of {rows.num_rows:,} rows have no value to show.")
    if chart.color is not None:
        points = _keep_largest(points, "color", np.ones(len(points)), MOST_COLORS, notes)
    return points


def _plottable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Floats, texts, or timestamps on the clock of the column's own zone."""
    type = types.normalise(column.type)
    column = pa.chunked_array([normalise_array(chunk, type) for chunk in column.chunks], type)
    if types.is_duration(type):
        ticks = column.cast(pa.int64()).cast(pa.float64(), safe=False)
        return pc.divide(ticks, cells.TICKS_PER_SECOND[type.unit])
    if types.is_number(type):
        return column.cast(pa.float64(), safe=False)
    if types.is_instant(type):
        local = column if type == types.DATE else pc.local_timestamp(column)
        return local.cast(pa.timestamp("us"), safe=False)
    return _labels(column)


def _labels(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(types.STRING).fill_null(NULL)


def _is_label(column: pa.ChunkedArray) -> bool:
    return column.type == types.STRING


def _keep_largest(points: pa.Table, key: str, sizes: Any, most: int, notes: list[str]) -> pa.Table:
    totals = pa.table({"key": points[key], "size": sizes}).group_by("key", use_threads=False)
    totals = totals.aggregate([("size", "sum")])
    if len(totals) <= most:
        return points
    noun = "colours with the most rows" if key == "color" else "largest values"
    notes.append(f"Only the {most} {noun} are shown, out of {len(totals):,}.")
    largest = totals.sort_by([("size_sum", "descending")])["key"][:most].combine_chunks()
    ranks = pc.index_in(points[key], largest)
    return points.take(pc.sort_indices(ranks)[: len(ranks) - ranks.null_count])


def _sample(points: pa.Table, chart: Chart, notes: list[str]) -> pa.Table:
    if len(points) <= MOST_DOTS:
        return points
    notes.append(f"A random sample of {MOST_DOTS:,} of {len(points):,} rows.")
    return points.take(np.random.default_rng(0).choice(len(points), MOST_DOTS, replace=False))


def _aggregate(points: pa.Table, chart: Chart, notes: list[str]) -> pa.Table:
    per = chart.x
    if not _is_label(points["x"]):
        x, step = _coarsen(points["x"], MOST_BARS if chart.kind == "bar" else MOST_LINE_POINTS)
        points, per = points.set_column(0, "x", x), f"{step} of {chart.x}" if step else per
    function = _ARROW_AGGREGATES.get(chart.aggregate, chart.aggregate)
    # One thread keeps the groups in the order of the rows.
    groups = points.group_by(["x", "color"], use_threads=False).aggregate([("y", function)])
    groups = groups.rename_columns({f"y_{function}": "y"})
    if len(groups) < len(points):
        measure = "Rows" if chart.y is None else f"{chart.aggregate.capitalize()} of {chart.y}"
        notes.insert(0, f"{measure} per {per}, over {len(points):,} rows.")
    if _is_label(points["x"]):
        most = MOST_BARS if chart.kind == "bar" else MOST_LINE_POINTS
        return _keep_largest(groups, "x", pc.abs(groups["y"]), most, notes)
    return groups.sort_by("x")


def _coarsen(x: pa.ChunkedArray, most: int) -> tuple[pa.ChunkedArray, str]:
    """Round down to at most about `most` distinct values, and name the step if there is one."""
    # The start of a long column is usually enough to show that there are too many.
    if all(len(pc.unique(part)) <= most for part in (x[: 100 * most], x)):
        return x, ""
    if types.is_float(x.type):
        step = _round_step(pc.max(x).as_py() / most - pc.min(x).as_py() / most)
        return pc.multiply(pc.floor(pc.divide(x, step)), step), f"{step:g}"
    seconds = (pc.max(x).value - pc.min(x).value) / 1e6
    fitting = (name for name, length in _PERIOD_SECONDS.items() if seconds / length <= most)
    period = next(fitting, "year")
    return pc.floor_temporal(x, unit=period), period


def _round_step(least: float) -> float:
    """
    >>> _round_step(0.3), _round_step(170)
    (0.5, 200.0)
    """
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)


def _histogram(points: pa.Table, notes: list[str]) -> dict[str, Any]:
    x, step = _coarsen(points["x"], HISTOGRAM_BINS)
    starts, counts = (part.to_numpy() for part in pc.value_counts(x).flatten())
    notes.insert(0, f"{len(points):,} rows" + (f" in bins of {step}." if step else "."))
    bars = {"type": "bar", "x": starts.tolist(), "y": counts.tolist()}
    return {**bars, "width": float(step), "offset": 0} if step else bars


def _traces(points: pa.Table, chart: Chart) -> list[dict[str, Any]]:
    traces = []
    for color in pc.unique(points["color"]):
        series = points.filter(pc.equal(points["color"], color))
        trace = {"name": escape(color.as_py() or ""), **_style(chart.kind, len(series))}
        traces.append({**trace, "x": _values(series["x"]), "y": _values(series["y"])})
    return traces


def _style(kind: str, size: int) -> dict[str, Any]:
    if kind == "bar":
        return {"type": "bar"}
    if kind == "line":
        return {"type": "scatter", "mode": "lines+markers" if size <= MARKED_POINTS else "lines"}
    return {"type": "scatter", "mode": "markers", "marker": {"opacity": 0.6}}


def _values(column: pa.ChunkedArray) -> list[Any]:
    if types.is_float(column.type):  # a sum may have overflowed, and JSON has no infinity
        return [value if math.isfinite(value) else None for value in column.to_pylist()]
    return [escape(text) for text in column.cast(types.STRING).to_pylist()]


def _title(rows: pa.Table, name: str | None) -> str:
    if name is None:
        return "rows"
    return escape(name) + (" (seconds)" if types.is_duration(rows[name].type) else "")


def escape(text: str) -> str:
    """plotly reads tags in its labels, and formulas between dollar signs."""
    return html.escape(text, quote=False).replace("$", "&#36;")
