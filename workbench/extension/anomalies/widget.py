"""Anomalies on a chart. Its other half is widgets/anomalies/anomalies.js."""

import html
from typing import Any

import numpy as np
import pandas as pd
import traitlets

from workbench.engine.anomalies.result import Anomalies
from workbench.engine.errors import AnomalyError, suggest
from workbench.extension.anomalies import pictures
from workbench.extension.anomalies.pictures import Points
from workbench.extension.table.cells import one_line
from workbench.extension.views.static import NULL, StaticColumn, html_table, text_table
from workbench.extension.views.view import View, action

GROUPS_LISTED, ROWS_LISTED = 200, 5
POINTS_AROUND = 150
HEADINGS = ("value", "expected", "score")


class AnomalyChart(View):
    """One group and column at a time. Groups are ranked by their highest score, from 0.

    `span` is the stretch of the x axis on screen, which is drawn again in full detail.
    """

    module = "anomalies/anomalies.js"
    group = traitlets.Int(0, min=0).tag(sync=True)
    column = traitlets.Unicode(None, allow_none=True).tag(sync=True)
    span = traitlets.List[Any](None, allow_none=True, minlen=2, maxlen=2).tag(sync=True)

    def __init__(self, found: Anomalies, **state: Any) -> None:
        self._found, self._study = found, found.study
        self._rows = np.arange(len(found))[self._study.order]
        self._marks = found.to_arrow()["is_anomaly"].to_numpy()[self._rows]
        starts = self._study.groups.offsets[:-1]
        peaks = np.maximum.reduceat(np.nan_to_num(self._study.verdict.scores), starts)
        self._ranked = np.argsort(-peaks, kind="stable")
        self._counts = np.add.reduceat(self._marks, starts, dtype=int)
        self._keys = found.group_keys()
        super().__init__(**{"span": None, **state})

    def draw(self) -> dict[str, Any]:
        study, found = self._study, self._found
        if self.group >= len(self._ranked):
            raise AnomalyError(f"There are only {len(self._ranked):,} groups.")
        column, points = self._points()
        if self.span:
            low, high = sorted(self._coordinate(end, points.is_time) for end in self.span)
            inside = np.flatnonzero((points.x >= low) & (points.x <= high))
            start, stop = inside[[0, -1]] if len(inside) else np.searchsorted(points.x, [low, high])
            rows = slice(max(start - 1, 0), stop + 2)
            points = Points._make([*(array[rows] for array in points[:5]), *points[5:]])
        listed = sorted({*range(min(len(self._ranked), GROUPS_LISTED)), self.group})
        noun = "anomaly" if found.count == 1 else "anomalies"
        worst = points.marked(ROWS_LISTED)
        # An incident is listed once: its other rows score below the threshold.
        if (peaks := points.scores[worst] > found.threshold).any():
            worst = worst[peaks]
        numbers = (points.values[worst], points.expected[worst], points.scores[worst])
        return {
            "title": f"{found.count:,} {noun} in {len(found):,} rows",
            "subtitle": f"{found.method}, threshold {found.threshold:g}",
            "groups": [[rank, self._label(rank)] for rank in listed] if study.by else [],
            "columns": list(study.columns),
            "column": column,
            "headings": [one_line(study.time or "row"), *HEADINGS],
            "worst": [
                [x if points.is_time else f"{x:,.15g}", f"{a:,.6g}", f"{b:,.6g}", f"{score:,.1f}"]
                for x, a, b, score in zip(points.labels(worst), *numbers, strict=True)
            ],
            "places": points.x[worst].tolist(),
            "figure": pictures.figure(points, column, study.time or "row", self.span),
        }

    @action
    def look_at(self, place: float) -> None:
        """Zoom to the points around a place on the x axis."""
        _, points = self._points()
        middle = np.searchsorted(points.x, place)
        ends = np.clip([middle - POINTS_AROUND, middle + POINTS_AROUND], 0, len(points.x) - 1)
        self.span = points.labels(ends)

    def static_html(self) -> str:
        column, points = self._points()
        caption = f"{column}, {self._label(self.group)}" if self._study.by else column
        heading = f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(caption)}</p>'
        return heading + pictures.image(points, caption) + html_table(*self._static_table())

    def static_text(self) -> str:
        return text_table(*self._static_table())

    def _static_table(self) -> tuple[list[StaticColumn], str]:
        screen = self._screen
        columns = [
            StaticColumn(heading, [row[at] for row in screen["worst"]], right_aligned=at > 0)
            for at, heading in enumerate(screen["headings"])
        ]
        return columns, f"{screen['title']} ({screen['subtitle']})"

    def _label(self, rank: int) -> str:
        group = int(self._ranked[rank])
        parts = (key[group].as_py() for key in self._keys.columns)
        name = ", ".join(NULL if part is None else one_line(str(part)) for part in parts)
        return f"{name} ({self._counts[group]:,})"

    def _points(self) -> tuple[str, Points]:
        """Until one is chosen, the column is the one behind the group's highest score."""
        study, group = self._study, self._ranked[self.group]
        groups, verdict = study.groups, study.verdict
        rows = slice(*groups.offsets[group : group + 2])
        scores, causes = verdict.scores[rows], verdict.causes[rows]
        column = self.column or study.columns[causes[np.nan_to_num(scores).argmax()]]
        if column not in study.columns:
            hint = suggest(column, study.columns, "columns")
            raise AnomalyError(f"The column `{column}` was not looked at.", hint=hint)
        place = study.columns.index(column)
        x = groups.times[rows] if study.time and groups.times is not None else self._rows[rows] + 1
        values, marks = groups.values[place, rows], self._marks[rows] & (causes == place)
        shown = np.isfinite(values) & np.isfinite(x)
        arrays = x, values, verdict.expected[place, rows], scores, marks
        is_line = study.time is not None or self._found.method == "seasonal"
        return column, Points._make([*(it[shown] for it in arrays), groups.in_seconds, is_line])

    @staticmethod
    def _coordinate(end: Any, is_time: bool) -> float:
        try:
            return pd.Timestamp(end).timestamp() if is_time else float(end)
        except TypeError, ValueError:
            raise AnomalyError(f"{end!r:.40} is not a place on the x axis.") from None
