"""What a click does to the explorer's state. Each function gives the traits that change."""

from collections.abc import Mapping, Sequence
from typing import Any

from workbench.engine.cubes.axes import Heading
from workbench.engine.cubes.cube import Cube
from workbench.engine.cubes.fields import Field
from workbench.engine.cubes.pivot import Pivot
from workbench.engine.cubes.selection import as_members
from workbench.extension.explorer.history import State
from workbench.extension.explorer.members import Ticks

# A field that is dropped behind others shows at once, unless that would open more than these.
MOST_OPENED = 12

_OTHER_AXIS = {"rows": "columns", "columns": "rows"}
_PAGE = {"rows": "page", "columns": "column_page"}


def first_state(cube: Cube, given: State) -> State:
    """The cube's own first view, unless an axis is given."""
    state = ({} if given.keys() & _OTHER_AXIS else cube.default_view()) | given
    axes = {axis: list(as_members(state.get(axis, ()))) for axis in _OTHER_AXIS}
    # As if every field had been on the rows, and those that are not had just left them.
    before = {"filters": {}, "exclude": {}, **state, "rows": list(cube.fields), "columns": []}
    return state | settle_hierarchies(before, axes, cube.fields)


def add_filter(state: State, field: Field) -> State:
    if field.name in state["filters"] or field.name in state["exclude"]:
        return {}
    ticks = Ticks(state, field.name)
    if field.hierarchy is None:
        return ticks.keep([], only=False)
    is_shown = field.name in (*state["rows"], *state["columns"])
    return ticks.keep(field.hierarchy.roots if is_shown else field.hierarchy.main_root(), only=True)


def place(state: State, pivot: Pivot, names: list[str], shelf: str, before: str | None) -> State:
    """Put fields on an axis or measures on their shelf, before the one named or else last."""
    order = state[shelf]
    at = order.index(before) if before in order else len(order)
    order = [*_without(order[:at], names), *names, *_without(order[at:], names)]
    if shelf == "measures":
        return {"measures": order}
    other = _OTHER_AXIS[shelf]
    changes = _set_axis(state, other, _without(state[other], names))
    changes |= _set_axis(state, shelf, order)
    headings = getattr(pivot, shelf)
    if order[: -len(names)] == state[shelf] and state[f"expand_{shelf}"] != "all":
        ends = [it for it in headings if not it.expandable and not it.is_total]
        if len(ends) <= MOST_OPENED:
            changes[f"expand_{shelf}"] = _open_paths(headings) + _paths(ends)
    return changes


def remove(state: State, name: str, shelf: str) -> State:
    if shelf == "filters":
        return Ticks(state, name).clear()
    if shelf != "measures":
        return _set_axis(state, shelf, _without(state[shelf], [name]))
    changes = {"measures": _without(state["measures"], [name])}
    return changes | (_UNSORTED if state["sort_by"] == name else {})


def settle_hierarchies(state: State, changes: State, fields: Mapping[str, Field]) -> State:
    """A hierarchy that leaves the axes is filtered to a root, and freed when it returns.

    With no filter, its plans would be added to its actuals, and its costs to its revenue.
    """
    after = state | changes
    filters = dict(after["filters"])
    for name, field in fields.items():
        was_shown, is_shown = (name in (*it["rows"], *it["columns"]) for it in (state, after))
        if field.hierarchy is None or was_shown == is_shown or name in after["exclude"]:
            continue
        root = field.hierarchy.main_root()
        if was_shown:
            filters.setdefault(name, root)
        elif filters.get(name) == root:
            del filters[name]
    return changes | {"filters": filters}


def swap(state: State) -> State:
    changes: State = {"sort_column": [], "top": None, "page": 0, "column_page": 0, "cells": []}
    for axis, other in _OTHER_AXIS.items():
        changes |= {axis: state[other], f"expand_{axis}": state[f"expand_{other}"]}
    return changes


def toggle(state: State, pivot: Pivot, axis: str, path: Sequence[Any]) -> State:
    paths = state[f"expand_{axis}"]
    if paths == "all":
        paths = _open_paths(getattr(pivot, axis))
    others = [list(it) for it in paths if list(it) != list(path)]
    return {f"expand_{axis}": others if len(others) < len(paths) else [*others, list(path)]}


def expand_level(pivot: Pivot) -> State:
    """Open every row that is shown, or once they are all open every column."""
    for axis in _OTHER_AXIS:
        expandable = [heading for heading in getattr(pivot, axis) if heading.expandable]
        if not all(heading.expanded for heading in expandable):
            return {f"expand_{axis}": _paths(expandable)}
    return {}


_UNSORTED: State = {"sort_by": None, "sort_column": [], "descending": False}


def sort(state: State, column: Sequence[Any], measure: str) -> State:
    """Descending, then ascending, then back to the order of the members."""
    same = state["sort_by"] == measure and state["sort_column"] == list(column)
    if same and not state["descending"]:
        return {**_UNSORTED, "page": 0}
    return {"sort_by": measure, "sort_column": list(column), "descending": not same, "page": 0}


def choose(state: State, cell: dict[str, Any], *, compare: bool) -> State:
    """A click on the one chosen cell lets it go."""
    kept = state["cells"][:1] if compare or state["cells"] == [cell] else []
    return {"cells": [] if kept == [cell] else [*kept, cell], "detail_page": 0}


def outdated_paths(before: State, now: State) -> State:
    """Clears the paths that were left as they were when code changed the fields of their axis."""
    changes = _set_axis(before, "rows", now["rows"]) | _set_axis(before, "columns", now["columns"])
    paths = changes.keys() & {"expand_rows", "expand_columns", "sort_column"}
    return {name: [] for name in paths if now[name] == before[name] != "all"}


def _set_axis(state: State, axis: str, fields: list[str]) -> State:
    before = state[axis]
    if fields == before:
        return {}
    changes: State = {axis: fields, _PAGE[axis]: 0, "cells": []}
    # A path names members of the outer fields, so it holds only while those stay.
    if not fields or fields[: len(before)] != before[: len(fields)]:
        changes[f"expand_{axis}"] = []
    if axis == "columns":
        changes["sort_column"] = []
    elif fields[:1] != before[:1]:
        changes["top"] = None
    return changes


def _without(names: Sequence[str], unwanted: Sequence[str]) -> list[str]:
    return [name for name in names if name not in unwanted]


def _paths(headings: Sequence[Heading]) -> list[list[Any]]:
    return [list(heading.path) for heading in headings]


def _open_paths(headings: Sequence[Heading]) -> list[list[Any]]:
    return _paths([heading for heading in headings if heading.expanded])
