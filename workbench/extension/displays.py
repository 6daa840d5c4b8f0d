"""How the engine's objects show in a notebook. Widgets load with the first display."""

import functools
from typing import TYPE_CHECKING, Any

from IPython.core.interactiveshell import ExecutionInfo, InteractiveShell

import workbench
from workbench.engine import jobs
from workbench.engine.tables.profile import Profile
from workbench.extension.progress import watch_in_cell
from workbench.extension.views.static import StaticColumn, html_table

if TYPE_CHECKING:
    from workbench.engine.cubes.explanation import Explanation
    from workbench.engine.cubes.pivot import Pivot
    from workbench.engine.tables.source import Source
    from workbench.extension.views.view import Bundle, View

PREVIEW_ROWS = 1_000
TEXT_HEADINGS = ("step", "executor")
_CUBES = "workbench.engine.cubes"


@functools.cache
def register(shell: InteractiveShell) -> None:
    """Types are given by name, so that their modules need not be imported yet."""
    views = _CellViews(shell)
    formatters: Any = shell.display_formatter
    by_name = formatters.mimebundle_formatter.for_type_by_name
    by_name("workbench.engine.tables.result", "Result", lambda it: views.show(_table(it)))
    by_name("workbench.engine.tables.source", "Source", lambda it: views.show(_preview(it)))
    by_name(f"{_CUBES}.cube", "Cube", lambda it: views.show(workbench.explore(it)))
    by_name(f"{_CUBES}.explanation", "Explanation", lambda it: views.show(_waterfall(it)))
    by_name(f"{_CUBES}.pivot", "Pivot", _pivot_page)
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
        if self._cell:
            self._views.setdefault(self._cell, []).append(view)
        return view._repr_mimebundle_()


def _table(source: Source, caption: str = "") -> View:
    return workbench.ResultTable(source, caption=caption)


def _preview(source: Source) -> View:
    """Only the first rows: a file may be larger than memory."""
    query = "FOR row IN source LIMIT @rows RETURN row"
    rows = workbench.aql(query, {"source": source}, {"rows": PREVIEW_ROWS + 1}).to_arrow()
    caption = "Only the start of the file" if len(rows) > PREVIEW_ROWS else ""
    return _table(rows[:PREVIEW_ROWS], caption)


def _waterfall(explanation: Explanation) -> View:
    from workbench.extension.explorer.waterfall import Waterfall

    return Waterfall(explanation)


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
