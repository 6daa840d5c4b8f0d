"""What the chosen cells hold: the rows behind one, or the change between two."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from workbench.engine.cubes.cube import Cube
from workbench.engine.cubes.pivot import Pivot
from workbench.engine.cubes.selection import Cell
from workbench.engine.errors import CubeError
from workbench.engine.tables.result import Result
from workbench.extension.explorer import waterfall
from workbench.extension.explorer.grid import full_label
from workbench.extension.table import cells

PAGE_ROWS = 10
MOST_COLUMNS = 40
MOST_FETCHED = 10_000  # rows from a cluster, until all are asked for


class Choice(NamedTuple):
    """A cell of a pivot. `labels` are those of its row and its column, but for totals."""

    cell: Cell
    measure: str
    labels: tuple[str, ...]


def locate(pivot: Pivot, wanted: Mapping[str, Any]) -> Choice | None:
    """The cell with these paths, if the pivot shows it."""
    headings = []
    for axis, path in ((pivot.rows, wanted["row"]), (pivot.columns, wanted["column"])):
        path = tuple(path)
        headings += [heading for heading in axis if heading.path == path]
    measure = wanted["measure"] or pivot.measures[0]
    if len(headings) < 2 or measure not in pivot.measures:
        return None
    labels = tuple(full_label(heading) for heading in headings if not heading.is_total)
    return Choice(pivot.cell(*headings), measure, labels)


def of(cube: Cube, chosen: Sequence[Choice]) -> Rows | Change | None:
    if not chosen:
        return None
    return Rows(cube, *chosen) if len(chosen) == 1 else Change(cube, *chosen)


class Rows:
    def __init__(self, cube: Cube, choice: Choice) -> None:
        self._snapshot, self._choice = cube.snapshot, choice
        limit = MOST_FETCHED if self._snapshot.facts.on_cluster else None
        self._first = self._snapshot.rows_in(choice.cell, limit)
        is_cut = len(self._first) == limit
        self._count = self._snapshot.count_in(choice.cell) if is_cut else len(self._first)
        self.last_page = max(0, len(self._first) - 1) // PAGE_ROWS

    @functools.cached_property
    def table(self) -> Result:
        is_whole = len(self._first) == self._count
        return self._first if is_whole else self._snapshot.rows_in(self._choice.cell)

    @property
    def content(self) -> Result:
        return self.table

    def draw(self, page: int, formats: Mapping[str, str]) -> dict[str, Any]:
        rows, fetched = self._first.to_arrow().slice(page * PAGE_ROWS, PAGE_ROWS), len(self._first)
        shown = rows.select(range(min(rows.num_columns, MOST_COLUMNS)))
        cuts = [f"{fetched:,} of {self._count:,} rows"] * (fetched < self._count)
        cuts += [f"{MOST_COLUMNS} columns"] * (rows.num_columns > MOST_COLUMNS)
        cut = f"The first {' and '.join(cuts)}" if cuts else ""
        return {
            "title": _name(self._choice.labels),
            "subtitle": cut,
            "columns": [vars(column) for column in cells.static_columns(shown)],
            "pages": {"first": page * PAGE_ROWS, "size": PAGE_ROWS, "total": fetched},
        }


class Change:
    def __init__(self, cube: Cube, before: Choice, after: Choice) -> None:
        if before.measure != after.measure:
            raise CubeError("A change is between two cells of the same measure.")
        self._before, self._after = before, after
        self.content = cube.explain(before.measure, before.cell, after.cell)
        self.table = Result(pa.Table.from_pandas(self.content.to_pandas()))
        self.last_page = 0

    def draw(self, page: int, formats: Mapping[str, str]) -> dict[str, Any]:
        before, after = self._before.labels, self._after.labels
        # What the two cells share goes in the title, and what tells them apart under their bars.
        shared = [label for label in before if label in after]
        first, last = (_name([it for it in own if it not in shared]) for own in (before, after))
        screen = waterfall.describe(self.content, formats.get(self._before.measure), (first, last))
        return {**screen, "title": ", ".join([screen["title"], *shared])}


def _name(labels: Sequence[str]) -> str:
    return ", ".join(labels) or "Total"
