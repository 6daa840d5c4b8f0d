"""An explanation as a waterfall. Its other half is widgets/explorer/waterfall.js."""

import itertools
import textwrap
from typing import Any

from workbench.engine.cubes.explanation import Explanation
from workbench.engine.errors import CubeError
from workbench.extension.explorer import numbers
from workbench.extension.table.cells import one_line
from workbench.extension.table.figures import escape
from workbench.extension.views.static import StaticColumn, html_table, text_table
from workbench.extension.views.view import View

RISE, FALL, LEVEL = "#2fa37c", "#dd5560", "#3b82d9"
LINE_CHARACTERS = 14
_ENDS = ("Before", "After")


class Waterfall(View):
    """From one value to another, by the steps that explain the difference."""

    module = "explorer/waterfall.js"

    def __init__(self, explanation: Explanation) -> None:
        self._explanation = explanation
        super().__init__()

    def draw(self) -> dict[str, Any]:
        return describe(self._explanation)

    def static_html(self) -> str:
        return html_table(self._columns(), self._screen["subtitle"])

    def static_text(self) -> str:
        return text_table(self._columns(), self._screen["subtitle"])

    def _columns(self) -> list[StaticColumn]:
        labels, _, texts = zip(*_bars(self._explanation, None, _ENDS), strict=True)
        measure = one_line(self._explanation.measure)
        return [StaticColumn("step", labels), StaticColumn(measure, texts, right_aligned=True)]


def describe(
    explanation: Explanation, format: str | None = None, ends: tuple[str, str] = _ENDS
) -> dict[str, Any]:
    """The title, the subtitle and the figure. `ends` names the two cells."""
    labels, values, texts = zip(*_bars(explanation, format, ends), strict=True)
    before, *steps, after = values
    change = numbers.formatter(values, format, "change")(after - before)
    if before > 0:
        change += f" ({after / before - 1:+z,.1%})"
    trace = {
        "type": "waterfall",
        "measure": ["absolute", *["relative"] * len(steps), "total"],
        "x": list(range(len(values))),  # two bars may have the same label
        "y": [float(value) for value in values],
        "text": [escape(text) for text in texts],
        "hovertext": [escape(f"{it}: {text}") for it, text in zip(labels, texts, strict=True)],
        "hoverinfo": "text",
        "textposition": "outside",
        "cliponaxis": False,
        "increasing": {"marker": {"color": RISE}},
        "decreasing": {"marker": {"color": FALL}},
        "totals": {"marker": {"color": LEVEL}},
        "connector": {"line": {"color": "rgba(128, 128, 128, 0.5)", "width": 1}},
    }
    layout = {
        "xaxis": {
            "tickvals": trace["x"],
            "ticktext": [_wrap(it) for it in labels],
            "zeroline": False,
        },
        "yaxis": _value_axis(before, steps),
    }
    return {
        "title": f"Change in {one_line(explanation.measure)}",
        "subtitle": f"From {texts[0]} to {texts[-1]}: {change}",
        "figure": {"data": [trace], "layout": layout},
    }


def _bars(
    explanation: Explanation, format: str | None, ends: tuple[str, str]
) -> list[tuple[str, Any, str]]:
    """Each bar's label, value and text."""
    before, after = explanation.before, explanation.after
    values = [before, after, *(step for _, step in explanation.steps)]
    if not all(map(numbers.is_number, values)):
        raise CubeError("Only a change between finite numbers can be drawn.")
    level, change = (numbers.formatter(values, format, show) for show in ("value", "change"))
    steps = [(one_line(label), step, change(step)) for label, step in explanation.steps]
    return [(ends[0], before, level(before)), *steps, (ends[1], after, level(after))]


def _value_axis(before: Any, steps: list[Any]) -> dict[str, Any]:
    """Beside two tall bars the steps would be hairlines, so then the axis leaves out zero."""
    levels = [float(level) for level in itertools.accumulate(steps, initial=before)]
    low, high = min(levels), max(levels)
    reach = high - low
    return {"range": [low - reach / 2, high + reach / 6]} if 0 < reach < low else {}


def _wrap(label: str) -> str:
    """The field goes above its member."""
    parts = (textwrap.wrap(it, LINE_CHARACTERS, max_lines=2) for it in label.split(" = ", 1))
    return "<br>".join(escape(line) for lines in parts for line in lines)
