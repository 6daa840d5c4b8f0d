"""One column of one group, thinned to what a screen can show, as a plotly figure or as SVG."""

import base64
import html
from typing import Any, NamedTuple

import numpy as np

from workbench.extension.table.figures import escape

BUCKETS, MOST_MARKS = 700, 1_000
VALUE, EXPECTED, ANOMALY = "#3b82d9", "#9a9a9a", "#dd5560"
WIDTH, HEIGHT, LEFT, MARGIN = 800, 220, 64, 20


class Points(NamedTuple):
    """Finite points in order. `x` is in seconds on the local clock if `is_time`."""

    x: np.ndarray
    values: np.ndarray
    expected: np.ndarray
    scores: np.ndarray
    marks: np.ndarray
    is_time: bool
    is_line: bool

    def labels(self, rows: Any) -> list[Any]:
        if not self.is_time:
            return self.x[rows].tolist()
        instants = np.rint(self.x[rows] * 1e6).astype("datetime64[us]")
        return [text.replace("T", " ") for text in np.datetime_as_string(instants, "auto").tolist()]

    def thinned(self, buckets: int) -> np.ndarray:
        """A line needs only its outline, but a cloud of dots would look hollow."""
        rows = outline(self.values, buckets)
        if self.is_line or len(rows) == len(self.values):
            return rows
        return np.union1d(rows, np.linspace(0, len(self.values) - 1, 2 * buckets, dtype=int))

    def marked(self, most: int) -> np.ndarray:
        rows = np.flatnonzero(self.marks)
        return rows[np.argsort(-self.scores[rows], kind="stable")[:most]]


def outline(values: np.ndarray, buckets: int) -> np.ndarray:
    """The places of the ends and of each bucket's extremes, so that no spike is lost.

    >>> outline(np.array([1, 1, 9, 1, 1, 1, 1, 0, 1, 1]), 2).tolist()
    [0, 2, 5, 7, 9]
    """
    if len(values) <= 2 * buckets:
        return np.arange(len(values))
    width = -(-len(values) // buckets)
    grid = np.pad(values, (0, -len(values) % width), "edge").reshape(-1, width)
    starts = np.arange(len(grid)) * width
    extremes = starts + grid.argmin(axis=1), starts + grid.argmax(axis=1)
    return np.unique(np.concatenate([*extremes, [0, len(values) - 1]]))


def figure(points: Points, column: str, x_title: str, span: list[Any] | None) -> dict[str, Any]:
    def trace(name: str, rows: np.ndarray, y: np.ndarray, **style: Any) -> dict[str, Any]:
        return {"name": name, "x": points.labels(rows), "y": y[rows].tolist(), **style}

    marked = points.marked(MOST_MARKS)
    traces = [
        trace(
            escape(column),
            points.thinned(BUCKETS),
            points.values,
            mode="lines" if points.is_line else "markers",
            line={"color": VALUE, "width": 1.2},
            marker={"color": VALUE, "size": 4},
        ),
        trace(
            "expected",
            outline(points.expected, BUCKETS),
            points.expected,
            mode="lines",
            opacity=0.7,
            line={"color": EXPECTED, "width": 1},
        ),
        trace(
            "anomaly",
            marked,
            points.values,
            mode="markers",
            marker={"color": ANOMALY, "size": 8},
            customdata=np.column_stack([points.expected[marked], points.scores[marked]]).tolist(),
            hovertemplate="%{x}<br>%{y:,.5~g}, expected %{customdata[0]:,.5~g}"
            "<br>score %{customdata[1]:.1f}<extra></extra>",
        ),
    ]
    x_axis = {"title": {"text": escape(x_title)}, "zeroline": False}
    x_axis |= {"range": span} if span else {}
    legend = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"}
    return {"data": traces, "layout": {"xaxis": x_axis, "legend": legend}}


def image(points: Points, description: str) -> str:
    """An `img` element, which unlike inline SVG also shows in an untrusted notebook."""
    if not len(points.x):
        return ""
    low, high = points.values.min(), points.values.max()

    def places(rows: np.ndarray) -> list[tuple[int, int]]:
        x = np.interp(points.x[rows], points.x[[0, -1]], [LEFT, WIDTH - MARGIN])
        y = np.interp(points.values[rows], [low, high], [HEIGHT - MARGIN - 6, MARGIN])
        return list(zip(x.round().astype(int), y.round().astype(int), strict=True))

    def dots(rows: np.ndarray, colour: str, radius: float) -> str:
        circles = (f'<circle cx="{x}" cy="{y}" r="{radius}"/>' for x, y in places(rows))
        return f'<g fill="{colour}">{"".join(circles)}</g>'

    def text(x: int, y: int, anchor: str, content: object) -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="#888">{content}</text>'

    rows = points.thinned(BUCKETS // 2 if points.is_line else BUCKETS // 5)
    line = " ".join(f"{x},{y}" for x, y in places(rows))
    first, last = points.labels([0, -1])
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        'font-family="sans-serif" font-size="11">',
        f'<polyline points="{line}" fill="none" stroke="{VALUE}"/>'
        if points.is_line
        else dots(rows, VALUE, 1.5),
        dots(points.marked(MOST_MARKS // 5), ANOMALY, 3.5),
        text(LEFT - 8, MARGIN + 4, "end", f"{high:.4g}"),
        text(LEFT - 8, HEIGHT - MARGIN - 2, "end", f"{low:.4g}"),
        text(LEFT, HEIGHT - 4, "start", first),
        text(WIDTH - MARGIN, HEIGHT - 4, "end", last),
        "</svg>",
    ]
    data = base64.b64encode("".join(parts).encode()).decode()
    return f'<img alt="{html.escape(description)}" src="data:image/svg+xml;base64,{data}">'
