"""How the engine's objects show in a notebook. Widgets load with the first display."""

import contextlib
import functools
import pkgutil
from typing import TYPE_CHECKING, Any

from IPython.core.interactiveshell import ExecutionInfo, InteractiveShell

import workbench
from workbench.engine import jobs
from workbench.engine.errors import WorkbenchError
from workbench.engine.tables.profile import Profile
from workbench.extension import flight, graphs, llm, models, schema, serving, spatial, text
from workbench.extension.progress import watch_in_cell
from workbench.extension.views.static import StaticColumn, html_table

if TYPE_CHECKING:
    from workbench.engine.cubes.explanation import Explanation
    from workbench.engine.cubes.pivot import Pivot
    from workbench.engine.tables.result import Result
    from workbench.engine.tables.source import Source
    from workbench.extension.views.view import Bundle, View

PREVIEW_ROWS = 1_000
TEXT_HEADINGS = ("step", "executor")
MODEL_FIELDS = {"algorithm", "activities", "start_activities", "end_activities", "pnml"}
_CUBES = "workbench.engine.cubes"
_FORECASTS = "workbench.engine.forecasting"
_PROCESS_TYPES = {
    "log.log": "EventLog",
    "models.model": "ProcessModel",
    "conformance.result": "Conformance",
    "comparison": "Comparison",
}


@functools.cache
def register(shell: InteractiveShell) -> None:
    """Types are given by name, so that their modules need not be imported yet."""
    views = _CellViews(shell)
    formatters: Any = shell.display_formatter
    by_name = formatters.mimebundle_formatter.for_type_by_name
    by_name("workbench.engine.tables.result", "Result", lambda it: views.show(_result(it)))
    by_name("workbench.engine.tables.source", "Source", lambda it: views.show(_preview(it)))
    by_name("workbench.engine.anomalies.result", "Anomalies", lambda it: views.show(_anomalies(it)))
    by_name(f"{_FORECASTS}.forecast", "Forecast", lambda it: views.show(workbench.explore(it)))
    by_name("workbench.engine.views.view", "View", lambda it: views.show(_view(it)))
    by_name("workbench.engine.store.diff", "Diff", lambda it: views.show(workbench.DiffView(it)))
    by_name("workbench.engine.store.store", "Store", _store_page)
    by_name(f"{_CUBES}.cube", "Cube", lambda it: views.show(workbench.explore(it)))
    by_name(f"{_CUBES}.explanation", "Explanation", lambda it: views.show(_waterfall(it)))
    by_name(f"{_CUBES}.pivot", "Pivot", _pivot_page)
    by_name("workbench.engine.schemas.schema", "Schema", schema.bundle)
    for package in (flight, graphs, llm, models, serving, spatial, text):
        for shown, display in package.DISPLAYS.items():
            by_name(*shown.split(":"), functools.partial(views.show_with, display))
    for module, name in _PROCESS_TYPES.items():
        by_name(f"workbench.engine.process.{module}", name, lambda it: views.show(_process(it)))
    for module, name in {"stream": "Stream", "rule": "Rule"}.items():
        formatters.ipython_display_formatter.for_type_by_name(
            f"workbench.engine.streams.live.{module}", name, views.show_live
        )
    formatters.formatters["text/html"].for_type(Profile, _profile_html)
    if hasattr(shell, "kernel"):
        jobs.watch = watch_in_cell


class _CellViews:
    """Closes the views that a cell made when it runs again. An open one keeps its table alive."""

    def __init__(self, shell: InteractiveShell) -> None:
        self._views: dict[str, list[View]] = {}
        self._cell: str | None = None
        shell.events.register("pre_run_cell", self._start_cell)
        shell.events.register("post_run_cell", self._end_cell)

    def _start_cell(self, info: ExecutionInfo) -> None:
        self._cell = info.cell_id
        for view in self._views.pop(self._cell or "", []):
            view.close()

    def _end_cell(self, _outcome: object) -> None:
        self._cell = None  # what a callback shows later belongs to no cell

    def show(self, view: View) -> Bundle:
        self._keep(view)
        return view._repr_mimebundle_()

    def show_with(self, display: str, subject: Any) -> Any:
        """`display` is the `module:name` of a function that gives a view or a static bundle."""
        shown = pkgutil.resolve_name(display)(subject)
        return shown if isinstance(shown, dict) else self.show(shown)

    def show_live(self, subject: Any) -> None:
        from workbench.extension.stream.widget import LiveView

        view = LiveView(subject)
        self._keep(view)
        view._ipython_display_()

    def _keep(self, view: View) -> None:
        if self._cell:
            self._views.setdefault(self._cell, []).append(view)


def _anomalies(found: Any) -> View:
    from workbench.extension.anomalies.widget import AnomalyChart

    return AnomalyChart(found) if len(found) else _table(found)


def _view(view: Any) -> View:
    return _table(view.result(), f"The view {view.name}, as it was when this cell ran")


def _process(source: Any) -> View:
    return workbench.ProcessMap(source)


def _result(result: Result) -> View:
    """The one row that `DISCOVER_PROCESS` gives shows as its model."""
    table = result.to_arrow()
    if len(table) == 1:
        if result.bare:
            table = table.flatten()
        fields = {name.removeprefix("value."): name for name in table.column_names}
        if fields.keys() >= MODEL_FIELDS:
            # A table that only looks like a model is still a table.
            with contextlib.suppress(WorkbenchError):
                model = workbench.ProcessModel.from_pnml(table[fields["pnml"]][0].as_py())
                model.algorithm = str(table[fields["algorithm"]][0])
                return _process(model)
    return _table(result, getattr(result, "note", ""))  # a replay has one about its actions


def _table(source: Source, caption: str = "") -> View:
    return workbench.ResultTable(source, caption=caption)


def _preview(source: Source) -> View:
    """Only the first rows: a file may be larger than memory."""
    query = "FOR row IN source LIMIT @rows RETURN row"
    rows = workbench.aql(query, {"source": source}, {"rows": PREVIEW_ROWS + 1}).to_arrow()
    caption = f"Only the start of the {source.noun}" if len(rows) > PREVIEW_ROWS else ""
    return _table(rows[:PREVIEW_ROWS], caption)


def _waterfall(explanation: Explanation) -> View:
    from workbench.extension.explorer.waterfall import Waterfall

    return Waterfall(explanation)


def _store_page(store: Any) -> dict[str, str]:
    from workbench.extension.store.listing import listing

    return listing(store)


def _pivot_page(pivot: Pivot) -> dict[str, str]:
    from workbench.extension.explorer.grid import Grid

    grid = Grid(pivot, formats={})
    return {"text/html": grid.html(), "text/plain": grid.text()}


def _profile_html(profile: Profile) -> str:
    columns = [
        StaticColumn(heading, cells, right_aligned=heading not in TEXT_HEADINGS)
        for heading, *cells in zip(*profile.rows(), strict=True)
    ]
    return html_table(columns, profile.summary())
