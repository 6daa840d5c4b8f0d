"""A model's importances and its fit, as plotly figures."""

from collections import Counter
from typing import Any

import numpy as np

from workbench.engine.models.model import Model
from workbench.extension.table.cells import one_line, shorten
from workbench.extension.table.figures import escape

COLUMNS_SHOWN, CLASSES_SHOWN, LABEL_CHARACTERS = 12, 12, 22
BLUE, GREY = "#3b82d9", "#9a9a9a"
SHADES = [[0, "rgba(59,130,217,0.04)"], [1, "rgba(59,130,217,0.55)"]]
OTHERS = "(others)"

type Figure = dict[str, Any]


def importances(model: Model) -> Figure:
    rows = model.importances.to_list()[:COLUMNS_SHOWN]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": [row["share"] for row in rows],
        "y": list(range(len(rows))),
        "customdata": [escape(one_line(row["column"])) for row in rows],
        "marker": {"color": BLUE},
        "hovertemplate": "%{customdata}: %{x:.1%}<extra></extra>",
    }
    x_axis = {"tickformat": ".0%", "showgrid": True, "rangemode": "nonnegative", "fixedrange": True}
    y_axis = _named_axis([row["column"] for row in rows]) | {"autorange": "reversed"}
    return {"data": [bars], "layout": {"xaxis": x_axis, "yaxis": y_axis}}


def fit(model: Model) -> Figure:
    figure = _predicted_against_actual(model) if model.classes is None else _confusion(model)
    across, up = ("actual", "predicted") if model.classes is None else ("predicted", "actual")
    figure["layout"]["xaxis"]["title"] = {"text": across}
    figure["layout"]["yaxis"]["title"] = {"text": up}
    return figure


def _predicted_against_actual(model: Model) -> Figure:
    actual, predicted = model.fit.to_arrow().to_pydict().values()
    ends = [min(actual), max(actual)]
    line = {"color": GREY, "width": 1, "dash": "dot"}
    perfect = {"x": ends, "y": ends, "mode": "lines", "line": line, "hoverinfo": "skip"}
    points = {
        "x": actual,
        "y": predicted,
        "mode": "markers",
        "marker": {"color": BLUE, "size": 5, "opacity": 0.5},
        "hovertemplate": "actual %{x:,.5~g}<br>predicted %{y:,.5~g}<extra></extra>",
    }
    layout = {"showlegend": False, "xaxis": {"zeroline": False}, "yaxis": {"zeroline": False}}
    return {"data": [perfect, points], "layout": layout}


def _confusion(model: Model) -> Figure:
    """Each row is shaded by its own shares, so that a rare class shows as clearly as any."""
    cells, classes = model.fit.to_list(), model.classes or ()
    sizes: Counter[Any] = Counter()
    for cell in cells:
        sizes[cell["actual"]] += cell["rows"]
    commonest = sorted(classes, key=lambda label: -sizes[label])[:CLASSES_SHOWN]
    places = {label: at for at, label in enumerate(it for it in classes if it in commonest)}
    names = [*map(str, places), *([OTHERS] if len(classes) > len(places) else [])]
    counts = np.zeros((len(names), len(names)), int)
    for cell in cells:
        counts[places.get(cell["actual"], -1), places.get(cell["predicted"], -1)] += cell["rows"]
    grid = {
        "type": "heatmap",
        "z": (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).tolist(),
        "text": [[f"{count:,}" for count in row] for row in counts],
        "texttemplate": "%{text}",
        "textfont": {"size": 12 if len(names) < 7 else 9},
        "hovertemplate": "%{text} rows, %{z:.1%} of the actual class<extra></extra>",
        "colorscale": SHADES,
        "showscale": False,
        "zmin": 0,
        "zmax": 1,
        "xgap": 2,
        "ygap": 2,
    }
    y_axis = _named_axis(names) | {"autorange": "reversed"}
    return {"data": [grid], "layout": {"xaxis": _named_axis(names), "yaxis": y_axis}}


def _named_axis(names: list[str]) -> dict[str, Any]:
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [escape(shorten(one_line(name), LABEL_CHARACTERS)) for name in names],
        "ticks": "",
        "ticklabelstandoff": 6,
        "showgrid": False,
        "zeroline": False,
        "fixedrange": True,
    }
