"""The forecast of one row of a pivot."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from workbench.engine.cubes.axes import Heading
from workbench.engine.cubes.cube import Cube
from workbench.engine.cubes.pivot import Pivot
from workbench.engine.cubes.selection import Cell
from workbench.extension.explorer.grid import full_label


class Question(NamedTuple):
    label: str
    measure: str
    cell: Cell
    time: str | None
    horizon: int


def locate(pivot: Pivot, path: Sequence[Any]) -> Heading | None:
    return next((row for row in pivot.rows if row.path == tuple(path)), None)


def ask(cube: Cube, pivot: Pivot, row: Heading, measure: str, horizon: int) -> Question:
    """A row like "North / 2025" stands for all of North's past. The pivot's filters still hold."""
    view, fields = pivot.view, cube.fields
    periods = [name for name in view.rows if fields[name].period]
    filtered = pivot.cell(None, None)
    kept = {name: filtered.filters[name] for name in periods if name in filtered.filters}
    cell = pivot.cell(row, None).unfiltered(periods).within(kept)
    for name in filter(filtered.exclude.__contains__, periods):
        cell = cell.without(name, filtered.exclude[name])
    named = zip(view.rows, row.members, strict=False)
    members = tuple(member for name, member in named if name not in periods)
    label = full_label(Heading(members, members)) if members else "Total"
    dates = (fields[name] for name in (*view.columns, *view.rows, *fields))
    time = next((field.column for field in dates if field.period), None)
    return Question(label, measure, cell, time, horizon)


class Outlook:
    def __init__(self, cube: Cube, question: Question) -> None:
        from workbench.extension.forecast import pictures, study  # they load the models' kernels

        label, measure, cell, time, horizon = question
        self.forecast = found = cube.forecast(
            measure, horizon, time=time, filters=cell.filters, exclude=cell.exclude
        )
        own = study.Series(found.predictor, 0)
        picture = pictures.of_forecast(own, horizon, found.level, None, anomalies=False)
        notes = [*found.predictor.history.notes, own.note(horizon)]
        self.screen = {
            "title": f"Forecast for {label}",
            "subtitle": found.title,
            "note": " ".join(filter(None, notes)),
            "figure": picture.figure(),
        }
