"""A model's scores, leaderboard, importances and fit. Its other half is widgets/models/model.js."""

import html
from typing import Any

import traitlets

from workbench.engine.errors import ModelError, count_of, suggest
from workbench.engine.models import metrics
from workbench.engine.models.model import Model
from workbench.extension.models import pictures
from workbench.extension.table.cells import one_line
from workbench.extension.views.static import StaticColumn, html_table, text_table
from workbench.extension.views.view import View

ROWS_LISTED, MOST_LISTED, IGNORED_LISTED = 6, 500, 5


class ModelView(View):
    """The leaderboard is ranked by `metric`, and lists only the best unless `expanded`."""

    module = "models/model.js"
    metric = traitlets.Unicode().tag(sync=True)
    expanded = traitlets.Bool(False).tag(sync=True)

    def __init__(self, model: Model, **state: Any) -> None:
        self._model = model
        self._figures = {"importances": pictures.importances(model), "fit": pictures.fit(model)}
        super().__init__(**{"metric": model.metric, **state})

    def draw(self) -> dict[str, Any]:
        model = self._model
        if self.metric not in model.scores:
            hint = suggest(self.metric, model.scores, "metrics")
            raise ModelError(f"The model has no metric `{self.metric}`.", hint=hint)
        ranked = model.leaderboard.to_list()
        ranked.sort(key=lambda row: metrics.badness(self.metric, row[self.metric]))
        listed = [
            [
                row["algorithm"].replace("_", " "),
                _number(row[self.metric]),
                f"{row['share']:.0%}" if row["share"] else "",
                row["settings"],
            ]
            for row in ranked[: MOST_LISTED if self.expanded else ROWS_LISTED]
        ]
        verdict = "" if self._beats_baseline() else ", no better than the baseline"
        algorithm = model.algorithm.replace("_", " ").capitalize()
        return {
            "title": f"{algorithm} for {one_line(model.target)}",
            "subtitle": f"{count_of(model.rows, 'row')}, scored by {model.validation}{verdict}",
            "scores": [[name, _number(value)] for name, value in model.scores.items()],
            "headings": ["algorithm", self.metric, "share", "settings"],
            "rows": listed,
            "more": f"Show all {len(ranked):,}" if len(ranked) > ROWS_LISTED else "",
            "ignored": self._ignored(),
            **self._figures,
        }

    def static_html(self) -> str:
        heading = f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(self._heading())}</p>'
        return heading + "".join(html_table(*table) for table in self._static_tables())

    def static_text(self) -> str:
        tables = (text_table(*table) for table in self._static_tables())
        return "\n\n".join([self._heading(), *tables])

    def _heading(self) -> str:
        screen = self._screen
        scores = ", ".join(f"{name} {value}" for name, value in screen["scores"])
        return f"{screen['title']} ({screen['subtitle']}): {scores}"

    def _static_tables(self) -> list[tuple[list[StaticColumn], str]]:
        screen = self._screen
        leaderboard = [
            StaticColumn(heading, [row[at] for row in screen["rows"]], right_aligned=at in (1, 2))
            for at, heading in enumerate(screen["headings"])
        ]
        rows = self._model.importances.to_list()[:ROWS_LISTED]
        importances = [
            StaticColumn("column", [one_line(row["column"]) for row in rows]),
            StaticColumn("importance", [f"{row['share']:.0%}" for row in rows], right_aligned=True),
        ]
        return [(leaderboard, "The best of the search"), (importances, screen["ignored"])]

    def _beats_baseline(self) -> bool:
        metric, rows = self._model.metric, self._model.leaderboard.to_list()
        baseline = next(row[metric] for row in rows if row["algorithm"] == "baseline")
        own = self._model.scores[metric]
        return metrics.badness(metric, own) < metrics.badness(metric, baseline)

    def _ignored(self) -> str:
        reasons = [f"{one_line(name)} ({reason})" for name, reason in self._model.ignored.items()]
        more = f" and {len(reasons) - IGNORED_LISTED:,} more" if reasons[IGNORED_LISTED:] else ""
        return f"Left out: {', '.join(reasons[:IGNORED_LISTED])}{more}" if reasons else ""


def _number(value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:#.3g}"
