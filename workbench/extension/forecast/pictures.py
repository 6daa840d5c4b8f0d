"""A series' three views, thinned to what a screen can show, as plotly figures or as SVG."""

import base64
import html
from typing import Any, NamedTuple

import numpy as np

from workbench.extension.anomalies.pictures import ANOMALY, BUCKETS, MOST_MARKS, VALUE, outline
from workbench.extension.forecast.study import Series
from workbench.extension.table.figures import escape

FORECAST, BAND = "#f08c2e", "rgba(240,140,46,0.2)"
# A long history opens on its end, where the forecast would otherwise be a sliver.
FEWEST_RECENT, RECENT_HORIZONS = 400, 8
CHART_HEIGHT, PANEL_HEIGHT = 300, 140
WIDTH, HEIGHT, LEFT, MARGIN = 800, 240, 72, 24


class Layer(NamedTuple):
    """A `line`, `dots`, or a `band` whose points run out along one edge and back on the other."""

    kind: str
    name: str
    colour: str
    steps: np.ndarray
    values: np.ndarray
    panel: int = 0


class Picture(NamedTuple):
    series: Series
    layers: list[Layer]
    span: list[Any] | None
    is_whole: bool

    def figure(self) -> dict[str, Any]:
        traces, named = [], set()
        for layer in self.layers:
            traces.append({**self._trace(layer), "showlegend": layer.name not in named})
            named.add(layer.name)
        panels = max((layer.panel for layer in self.layers), default=0) + 1
        is_number = self.series.history.calendar.unit == "step"
        x_axis = {"type": "linear" if is_number else "date", "anchor": "free", "zeroline": False}
        layout: dict[str, Any] = {
            "xaxis": x_axis | ({"range": self.span} if self.span else {}),
            "legend": {
                "orientation": "h",
                "x": 0,
                "y": 1,
                "yanchor": "bottom",
                "traceorder": "normal",
            },
            "showlegend": panels == 1,
            "height": max(CHART_HEIGHT, PANEL_HEIGHT * panels),
            "hovermode": "x",
            "margin": {"b": 32},
        }
        titles = {layer.panel: layer.name for layer in reversed(self.layers)}
        for panel in range(panels):
            top = 1 - panel / panels
            layout[f"yaxis{panel + 1 if panel else ''}"] = {
                "domain": [max(0, top - 1 / panels) + 0.04 * (panel < panels - 1), top],
                "title": {"text": escape(titles[panel]) if panels > 1 else ""},
                "hoverformat": ",.6~g",
                "fixedrange": True,
            }
        return {"data": traces, "layout": layout}

    def _trace(self, layer: Layer) -> dict[str, Any]:
        colour = layer.colour
        styles: dict[str, dict[str, Any]] = {
            "line": {"mode": "lines", "line": {"color": colour, "width": 1.6}},
            "dots": {"mode": "markers", "marker": {"color": colour, "size": 7}},
            "band": {"mode": "none", "fill": "toself", "fillcolor": colour, "hoverinfo": "skip"},
        }
        return {
            **styles["dots" if len(layer.steps) == 1 else layer.kind],
            "name": escape(layer.name),
            "legendgroup": escape(layer.name),
            "x": self.series.places(layer.steps),
            "y": np.nan_to_num(layer.values).tolist(),
            "yaxis": f"y{layer.panel + 1 if layer.panel else ''}",
        }

    def image(self, description: str) -> str:
        """The first panel, for a saved notebook."""
        layers = [layer for layer in self.layers if not layer.panel]
        if not layers:
            return ""
        steps, values = (
            np.concatenate(part) for part in zip(*(it[3:5] for it in layers), strict=True)
        )
        ends, low, high = np.array([steps.min(), steps.max()]), values.min(), values.max()
        bottom, right, shapes = HEIGHT - MARGIN, WIDTH - MARGIN, []
        for kind, _, colour, own_steps, own_values, _ in layers:
            across = np.interp(own_steps, ends, [LEFT, right])
            down = np.interp(own_values, [low, high], [bottom, MARGIN])
            points = [f"{x:.0f},{y:.0f}" for x, y in zip(across, down, strict=True)]
            if kind == "dots":
                style = f'stroke="{colour}" stroke-width="7" stroke-linecap="round"'
                shapes.append(f'<path d="M{"h0M".join(points)}h0" {style}/>')
            else:
                style = f'fill="{colour}"' if kind == "band" else f'fill="none" stroke="{colour}"'
                shapes.append(f'<path d="M{" ".join(points)}" {style}/>')
        first, last = self.series.places(ends)
        for x, y, anchor, text in [
            (LEFT - 8, MARGIN + 4, "end", f"{high:,.6g}"),
            (LEFT - 8, bottom + 4, "end", f"{low:,.6g}"),
            (LEFT, HEIGHT - 6, "start", first),
            (right, HEIGHT - 6, "end", last),
        ]:
            shapes.append(f'<text x="{x}" y="{y}" text-anchor="{anchor}">{text}</text>')
        root = f'width="{WIDTH}" height="{HEIGHT}" style="font: 11px sans-serif" fill="#888"'
        svg = f'<svg xmlns="http://www.w3.org/2000/svg" {root}>{"".join(shapes)}</svg>'
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
        return f'<img alt="{html.escape(description)}" src="{source}">'


class _Canvas:
    """Collects the parts of layers that lie in a stretch of the x axis."""

    def __init__(self, series: Series, span: list[Any] | None, horizon: int) -> None:
        self._series, self._span = series, span
        self._layers: list[Layer] = []
        size = len(series.values)
        self._first, self._last = size - max(FEWEST_RECENT, RECENT_HORIZONS * horizon), np.inf
        if span:
            first, last = sorted(map(series.step_at, span))
            self._first, self._last = first - 1, last + 2

    def add(self, layer: Layer) -> None:
        if len(layer.steps):
            self._layers.append(layer)

    def inside(self, steps: np.ndarray) -> np.ndarray:
        return (self._first <= steps) & (steps <= self._last)

    def _thinned(self, start: int, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, stop = np.clip([self._first - start, self._last - start + 1], 0, len(values))
        places = int(first) + outline(values[int(first) : int(stop)], BUCKETS)
        return start + places, values[places]

    def _known(self, start: int, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        steps, shown = self._thinned(start, values)
        return steps[~np.isnan(shown)], shown[~np.isnan(shown)]

    def line(self, name: str, colour: str, start: int, values: np.ndarray, panel: int = 0) -> None:
        self.add(Layer("line", name, colour, *self._thinned(start, values), panel))

    def forecast(self, start: int, level: float, *figures: np.ndarray) -> None:
        """The mean and its bounds, fanning out from the last point before them."""
        if not len(figures[0]):
            return
        mean, lower, upper = (np.append(self._series.values[start - 1], it) for it in figures)
        out, back = self._known(start - 1, upper), self._known(start - 1, lower)
        steps, values = (np.append(a, b[::-1]) for a, b in zip(out, back, strict=True))
        self.add(Layer("band", f"{level:g}% interval", BAND, steps, values))
        self.add(Layer("line", "forecast", FORECAST, *self._known(start - 1, mean)))

    def picture(self) -> Picture:
        is_whole = self._first <= 0 and self._last >= len(self._series.values)
        return Picture(self._series, self._layers, self._span, is_whole)


def of_forecast(
    series: Series, horizon: int, level: float, span: list[Any] | None, *, anomalies: bool
) -> Picture:
    canvas = _Canvas(series, span, horizon)
    canvas.line(series.history.value, VALUE, 0, series.values)
    canvas.forecast(len(series.values), level, *series.predict(horizon, level))
    if anomalies:
        steps = series.anomalies[canvas.inside(series.anomalies)][:MOST_MARKS]
        canvas.add(Layer("dots", "anomaly", ANOMALY, steps, series.values[steps]))
    return canvas.picture()


def of_backtest(series: Series, horizon: int, level: float, span: list[Any] | None) -> Picture:
    canvas, steps = _Canvas(series, span, horizon), series.backtest(horizon, level).steps
    canvas.line(series.history.value, VALUE, 0, series.values)
    rows = np.flatnonzero(steps["series"] == series.row)
    starts = steps["period"][rows] - steps["step"][rows] + 1 - series.history.starts[0]
    for start in np.unique(starts):
        window = rows[starts == start]
        # A step that lacks a regressor has no row.
        figures = np.full((3, horizon), np.nan)
        figures[:, steps["step"][window] - 1] = [
            steps[name][window] for name in ("forecast", "lower", "upper")
        ]
        canvas.forecast(int(start), level, *figures)
    return canvas.picture()


def of_components(series: Series, horizon: int, span: list[Any] | None) -> Picture:
    canvas = _Canvas(series, span, horizon)
    canvas.line(series.history.value, VALUE, 0, series.values)
    parts = [(name, it) for name, it in series.components.items() if name == "trend" or it.any()]
    for panel, (name, values) in enumerate(parts):
        canvas.line(
            name.replace("_", " "), FORECAST, len(series.values) - len(values), values, panel
        )
    return canvas.picture()
