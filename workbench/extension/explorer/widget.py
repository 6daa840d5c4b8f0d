"""The cube explorer's Python half. The other is widgets/explorer/."""

import dataclasses
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pandas as pd
import traitlets

from workbench.engine.cubes import pivot as pivots
from workbench.engine.cubes.cube import Cube
from workbench.engine.cubes.explanation import Explanation
from workbench.engine.cubes.fields import find
from workbench.engine.cubes.selection import as_members
from workbench.engine.errors import CubeError
from workbench.engine.tables.result import Result
from workbench.engine.workspace import Workspace
from workbench.extension.explorer import charts, details, following, gestures, outlook
from workbench.extension.explorer.grid import PAGE_ROWS, Grid
from workbench.extension.explorer.history import History, State
from workbench.extension.explorer.members import Members, Ticks
from workbench.extension.explorer.tokens import Tokens
from workbench.extension.namespace import variable_of
from workbench.extension.views.view import View, action

if TYPE_CHECKING:
    from workbench.engine.forecasting.forecast import Forecast

_PIVOT_TRAITS = [field.name for field in dataclasses.fields(pivots.View)]
_UNDOABLE_TRAITS = [*_PIVOT_TRAITS, "heat", "formats", "chart"]


def explore(source: Any, *, workspace: Workspace | None = None, **state: Any) -> Any:
    """A pivot table of a cube or of any table, or the map of an event log or a process model,
    or the live view of a stream or a rule, or the chart of a forecast.

    The keywords are the traits of `Explorer`, `ProcessMap`, `LiveView` or `ForecastChart`.
    `workspace` is where a table's cube runs. Whatever else is shown has its own already.
    """
    # By module, so that exploring a table does not load process mining.
    if any(it.__module__.startswith("workbench.engine.process.") for it in type(source).__mro__):
        from workbench.extension.process.widget import ProcessMap

        return ProcessMap(source, **state)
    if type(source).__module__.startswith("workbench.engine.streams.live."):
        from workbench.extension.stream.widget import LiveView

        return LiveView(source, **state)
    if type(source).__module__ == "workbench.engine.forecasting.forecast":
        from workbench.extension.forecast.widget import ForecastChart

        return ForecastChart(source, **state)
    return Explorer(source, workspace=workspace, **state)


class Explorer(View):
    """A cube, pivoted by hand. Whatever a click can set is a trait, and a keyword here.

    The first twelve traits are the keywords of `Cube.pivot`. Each of `cells` is a dict with the
    paths `row` and `column`, and perhaps a `measure`: one shows its rows, and two their change.
    `forecast_row` is the path of a row whose next `horizon` periods are shown.
    """

    module = "explorer/explorer.js"

    rows = traitlets.List(traitlets.Unicode()).tag(sync=True)
    columns = traitlets.List(traitlets.Unicode()).tag(sync=True)
    measures = traitlets.List(traitlets.Unicode()).tag(sync=True)
    filters = traitlets.Dict().tag(state=True)
    exclude = traitlets.Dict().tag(state=True)
    expand_rows = traitlets.Union(
        [traitlets.Enum(["all"]), traitlets.List()], default_value=[]
    ).tag(state=True)
    expand_columns = traitlets.Union(
        [traitlets.Enum(["all"]), traitlets.List()], default_value=[]
    ).tag(state=True)
    sort_by = traitlets.Unicode(None, allow_none=True).tag(state=True)
    sort_column: traitlets.List[Any] = traitlets.List().tag(state=True)
    descending = traitlets.Bool(False).tag(state=True)
    top = traitlets.Int(None, allow_none=True).tag(sync=True)
    show = traitlets.Unicode("value").tag(sync=True)

    heat = traitlets.Bool(False).tag(sync=True)
    formats = traitlets.Dict(traitlets.Unicode()).tag(sync=True)
    chart = traitlets.Enum(charts.KINDS, None, allow_none=True).tag(sync=True)
    cells = traitlets.List(traitlets.Dict(), maxlen=2).tag(state=True)
    forecast_row = traitlets.Any(None).tag(state=True)
    horizon = traitlets.Int(12).tag(sync=True)

    page = traitlets.Int(0, min=0).tag(sync=True)
    page_size = traitlets.Int(PAGE_ROWS, min=1, max=100).tag(sync=True)
    column_page = traitlets.Int(0, min=0).tag(sync=True)
    detail_page = traitlets.Int(0, min=0).tag(sync=True)

    _catalog = traitlets.Dict().tag(sync=True)

    def __init__(self, source: Any, *, workspace: Workspace | None = None, **state: Any) -> None:
        self._closed = threading.Event()
        self._source, self._workspace = source, workspace
        self.cube = source if isinstance(source, Cube) else Cube(source, workspace=workspace)
        self._history = History()
        self._tokens = Tokens()
        self._remembered: dict[str, tuple[object, Any]] = {}
        self._drawn_view: dict[str, Any] = {}
        self._shown_cells: list[dict[str, Any]] = []
        self._shown_row: list[Any] | None = None
        super().__init__(**gestures.first_state(self.cube, state))
        if self.cube.is_live:
            following.follow(self._follow, self._closed)

    def close(self) -> None:
        self._closed.set()
        super().close()

    def _catch_up(self) -> None:
        with self._lock:
            if self.cube.is_outdated:
                self.cube.refresh()
            if self._drawn_from is self.cube.snapshot:
                return
            try:
                self.update()
            except CubeError:  # inferred fields have changed with the rows
                nothing = {name: self.trait_defaults(name) for name in [*_PIVOT_TRAITS, "cells"]}
                self.update(**nothing | gestures.first_state(self.cube, {}), formats={})

    def _follow(self) -> None:
        try:
            self._catch_up()
        except Exception as error:  # raised from this thread, it would show under any cell
            self._screen = {**self._screen, "problem": f"These numbers are out of date. {error}"}

    @traitlets.validate("filters", "exclude")
    def _list_members(self, proposal: Any) -> dict[str, list[Any]]:
        return {field: list(as_members(given)) for field, given in proposal.value.items()}

    @traitlets.validate("expand_rows", "expand_columns")
    def _list_paths(self, proposal: Any) -> Any:
        return "all" if proposal.value == "all" else [_path(it) for it in proposal.value]

    @traitlets.validate("cells")
    def _complete_cells(self, proposal: Any) -> list[dict[str, Any]]:
        return [_cell(**given) for given in proposal.value]

    @traitlets.validate("forecast_row")
    def _list_path(self, proposal: Any) -> list[Any] | None:
        return None if proposal.value is None else _path(proposal.value)

    # What is shown

    @property
    def pivot(self) -> pivots.Pivot:
        """The table, with all its pages."""
        view = self._state(_PIVOT_TRAITS)
        return self._remember("pivot", view, lambda: self.cube.pivot(**view))

    def to_pandas(self) -> pd.DataFrame:
        if self.cube.is_live:
            self._catch_up()
        return self.pivot.to_pandas()

    @property
    def aql(self) -> str:
        """A query that gives the table's values from a table named `source`."""
        return self.pivot.aql

    @property
    def python(self) -> str:
        """An expression that gives the pivot, from the notebook's variable for the source."""
        if self._source is self.cube:
            return self.pivot.python(variable_of(self.cube) or "cube")
        arguments = variable_of(self._source) or "source"
        if self._workspace is not None:
            arguments += f", workspace={variable_of(self._workspace) or 'workspace'}"
        return self.pivot.python(f"wb.Cube({arguments})")

    @property
    def figure(self) -> Any:
        """The chart, as a plotly figure of your own."""
        import plotly.graph_objects  # slow, and the widget does without it

        return plotly.graph_objects.Figure(self._draw_chart()["figure"])

    @property
    def detail(self) -> Result | Explanation | None:
        """The rows behind the chosen cell, or the explanation of the change between the two."""
        detail = self._detail()
        return None if detail is None else detail.content

    @property
    def forecast(self) -> Forecast | None:
        """That of `forecast_row`."""
        found = self._outlook()
        return None if found is None else found.forecast

    @action
    def undo(self) -> None:
        self.update(**self._history.back())

    @action
    def redo(self) -> None:
        self.update(**self._history.forward())

    # Drawing

    def draw(self) -> dict[str, Any]:
        view = self._state(_PIVOT_TRAITS)
        self._assign(gestures.outdated_paths(self._drawn_view or view, view))
        pivot, fields = self.pivot, self.cube.fields
        self._drawn_view = self._state(_PIVOT_TRAITS)
        for measure in self.formats:
            find(measure, self.cube.measures, "measure")
        grid = Grid(pivot, self.formats, self.page, self.page_size, self.column_page)
        self._forget_hidden_cells()
        self._forget_hidden_forecast()
        detail, ahead = self._detail(), self._outlook()
        self.detail_page = min(self.detail_page, detail.last_page if detail else 0)
        screen = {
            "grid": grid.draw(self._tokens, self.cells, heat=self.heat),
            "chart": self.chart and self._draw_chart(),
            "detail": detail and detail.draw(self.detail_page, self.formats),
            "forecast": ahead and ahead.screen,
            "forecasts": any(field.period for field in fields.values()),
            "size": len(self.cube),
            "ranks": any(fields[name].hierarchy is None for name in pivot.view.rows[:1]),
        }

        # Nothing can fail from here on. The traits come to say what the engine made of them.
        self.rows, self.columns = list(pivot.view.rows), list(pivot.view.columns)
        self.measures = list(pivot.measures)
        self.page, self.column_page = grid.rows.page, grid.columns.page
        self._grid, self._shown_cells, self._shown_row = grid, self.cells, self.forecast_row
        self._drawn_from = self.cube.snapshot
        self._history.record(self._state(_UNDOABLE_TRAITS))
        self._catalog = {
            "dimensions": list(self.cube.dimensions.items()),
            "measures": [*self.cube.measures],
        }
        return {**screen, "shelves": self._shelves(), "history": self._history.possible()}

    def static_html(self) -> str:
        return self._grid.html()

    def static_text(self) -> str:
        return self._grid.text()

    def _state(self, names: list[str] | None = None) -> State:
        return {name: getattr(self, name) for name in names or self._state_names()}

    def _remember[T](self, name: str, question: object, work_out: Callable[[], T]) -> T:
        """The last answer, while neither the question nor the cube has changed."""
        key = self.cube.snapshot, question
        if name not in self._remembered or self._remembered[name][0] != key:
            self._remembered[name] = key, work_out()
        return self._remembered[name][1]

    def _shelves(self) -> dict[str, list[dict[str, str]]]:
        state = self._state()
        filtered = [
            name for name in self.cube.fields if name in self.filters or name in self.exclude
        ]
        shelves = {
            it: [{"name": name} for name in state[it]] for it in ("rows", "columns", "measures")
        }
        summaries = [{"name": name, "summary": Ticks(state, name).summary()} for name in filtered]
        return {**shelves, "filters": summaries}

    def _draw_chart(self) -> dict[str, Any]:
        pivot = self.pivot
        kind = self.chart or "auto"
        return charts.draw(pivot, self.cube.fields, self._measure(), kind, self._tokens)

    def _measure(self) -> str:
        return (self.cells and self.cells[0]["measure"]) or self.pivot.measures[0]

    def _forget_hidden_forecast(self) -> None:
        if self.forecast_row is None or outlook.locate(self.pivot, self.forecast_row):
            return
        if self.forecast_row != self._shown_row:
            raise CubeError(f"The pivot does not show the row {self.forecast_row}.")
        self.forecast_row = None

    def _outlook(self) -> outlook.Outlook | None:
        row = None if self.forecast_row is None else outlook.locate(self.pivot, self.forecast_row)
        if row is None:
            return None
        question = outlook.ask(self.cube, self.pivot, row, self._measure(), self.horizon)
        return self._remember("outlook", question, lambda: outlook.Outlook(self.cube, question))

    def _forget_hidden_cells(self) -> None:
        """A cell that was chosen earlier may since have been collapsed, or filtered out."""
        shown = [cell for cell in self.cells if details.locate(self.pivot, cell)]
        for cell in self.cells:
            if cell not in shown and cell not in self._shown_cells:
                raise CubeError(f"The pivot does not show the cell {cell}.")
        self.cells = shown

    def _detail(self) -> details.Rows | details.Change | None:
        chosen = [it for cell in self.cells if (it := details.locate(self.pivot, cell))]
        return self._remember("detail", chosen, lambda: details.of(self.cube, chosen))

    # The browser's requests. It knows members and paths by their tokens.

    @action
    def _place(self, names: list[str], shelf: str, before: str | None = None) -> None:
        if shelf == "filters":
            self.update(**gestures.add_filter(self._state(), self.cube.fields[names[0]]))
        else:
            self._move(gestures.place(self._state(), self.pivot, names, shelf, before))

    @action
    def _remove(self, name: str, shelf: str) -> None:
        self._move(gestures.remove(self._state(), name, shelf))

    def _move(self, changes: State) -> None:
        self.update(**gestures.settle_hierarchies(self._state(), changes, self.cube.fields))

    @action
    def _swap(self) -> None:
        self.update(**gestures.swap(self._state()))

    @action
    def _toggle(self, axis: str, heading: int) -> None:
        self.update(**gestures.toggle(self._state(), self.pivot, axis, self._tokens[heading]))

    @action
    def _expand_level(self) -> None:
        self.update(**gestures.expand_level(self.pivot))

    @action
    def _sort(self, column: int, measure: str) -> None:
        self.update(**gestures.sort(self._state(), self._tokens[column], measure))

    @action
    def _choose(self, row: int, column: int, measure: str, compare: bool) -> None:
        cell = _cell(self._tokens[row], self._tokens[column], measure)
        self.update(**gestures.choose(self._state(), cell, compare=compare))

    @action
    def _forecast_row(self, heading: int) -> None:
        self.update(forecast_row=self._tokens[heading])

    def _members(self, field: str) -> Members:
        return self._remember("members", field, lambda: Members(self.cube, field))

    @action
    def _find_members(self, field: str, search: str, page: int) -> dict[str, Any]:
        return self._members(field).draw(search, page, Ticks(self._state(), field), self._tokens)

    @action
    def _tick(self, field: str, member: int, ticked: bool) -> None:
        hierarchy = self.cube.fields[field].hierarchy
        self.update(**Ticks(self._state(), field).tick(self._tokens[member], ticked, hierarchy))

    @action
    def _keep_one(self, field: str, member: int) -> None:
        self.update(**Ticks(self._state(), field).keep([self._tokens[member]], only=True))

    @action
    def _keep_found(self, field: str, search: str, keep: bool) -> None:
        ticks = Ticks(self._state(), field)
        if search.strip():
            self.update(**ticks.keep(self._members(field).find(search), only=keep))
        else:  # all is all but none, and needs no list
            self.update(**ticks.keep([], only=not keep))

    @action
    def _read_code(self, language: str) -> str:
        return self.aql if language == "aql" else self.python

    @action
    def _offer_export(self, format: str) -> int:
        return self.offer_export(self.pivot, format)

    @action
    def _offer_detail(self, format: str) -> int:
        detail = self._detail()
        if detail is None:
            raise CubeError("No cell is chosen.")
        return self.offer_export(detail.table, format)


def _path(given: Any) -> list[Any]:
    """A path of one member needs no brackets."""
    return list(given) if isinstance(given, list | tuple) else [given]


def _cell(row: Any = (), column: Any = (), measure: str | None = None, **unknown: Any) -> State:
    for key in unknown:
        raise CubeError(f"A cell has a `row`, a `column` and a `measure`, but no `{key}`.")
    return {"row": _path(row), "column": _path(column), "measure": measure}
