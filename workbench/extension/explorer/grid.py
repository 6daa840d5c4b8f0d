"""One page of a pivot, as the browser and the static forms show it."""

import collections
import re
from collections.abc import Mapping, Sequence
from typing import Any

from workbench.engine.cubes.axes import Heading
from workbench.engine.cubes.fields import label_of
from workbench.engine.cubes.pivot import Pivot
from workbench.extension.explorer import numbers
from workbench.extension.explorer.members import Ticks
from workbench.extension.explorer.tokens import Tokens
from workbench.extension.table.cells import one_line
from workbench.extension.views.static import StaticColumn, describe_stretch, html_table, text_table

PAGE_ROWS = 50
PAGE_CELLS_ACROSS = 40
INDENT = "  "
_COARSER_PERIOD = re.compile(r"(?:^|(?<= / ))(\d{4})(?:-Q\d|-\d\d)? / (?=\1-[Q\d]\d)")
_SHOWN_AS = {"share": "Share of parent", "change": "Change", "percent_change": "Change in %"}


class Stretch:
    """A page of an axis, after the parents of its first heading and before the grand total."""

    def __init__(self, axis: Sequence[Heading], page: int, size: int) -> None:
        totals = [heading for heading in axis[-1:] if heading.is_total]
        count = len(axis) - len(totals)
        self.page = min(page, max(0, count - 1) // size)
        first = self.page * size
        self.headings = [*_parents(axis, first), *axis[first : min(first + size, count)], *totals]
        self.extent = {"first": first, "size": size, "total": count}


def _parents(axis: Sequence[Heading], at: int) -> list[Heading]:
    """The headings that the one at a position lies under, from the outermost."""
    found, depth = [], axis[at].depth
    while depth:
        at -= 1
        if axis[at].depth < depth:
            found.append(axis[at])
            depth = axis[at].depth
    return found[::-1]


def full_label(heading: Heading) -> str:
    """One label for each field. A quarter or a month names its year, so it stands for that too.

    >>> members = ("North", "2025", "2025-Q1", "2025-02")
    >>> full_label(Heading(members, members))
    'North / 2025-02'
    """
    labels = [one_line(label_of(member)) for member in heading.members] or [heading.label]
    return _COARSER_PERIOD.sub("", " / ".join(labels))


def is_finest(heading: Heading, axis: Sequence[Heading]) -> bool:
    """Whether no other heading shows a part of this one."""
    return len(axis) == 1 if heading.is_total else not heading.expanded


class Grid:
    """The cells of one page. In a row, each column has one cell for each measure."""

    def __init__(
        self,
        pivot: Pivot,
        formats: Mapping[str, str],
        page: int = 0,
        page_size: int = PAGE_ROWS,
        column_page: int = 0,
    ) -> None:
        self._view, self._measures = pivot.view, pivot.measures
        count = len(self._measures)
        self.rows = Stretch(pivot.rows, page, page_size)
        self.columns = Stretch(pivot.columns, column_page, max(1, PAGE_CELLS_ACROSS // count))
        self._places = [(it, name) for it in self.columns.headings for name in self._measures]
        self._values = [
            [pivot.value(row, *place) for place in self._places] for row in self.rows.headings
        ]
        writers = [
            numbers.formatter(
                (value for row in self._values for value in row[at::count]),
                formats.get(name),
                self._view.show,
            )
            for at, name in enumerate(self._measures)
        ]
        self._texts = [
            [writers[at % count](value) for at, value in enumerate(row)] for row in self._values
        ]

    def draw(
        self, tokens: Tokens, cells: Sequence[Mapping[str, Any]], *, heat: bool
    ) -> dict[str, Any]:
        view = self._view
        sort = view.sort_by and {
            "column": tokens.of(tuple(view.sort_column or ())),
            "measure": view.sort_by,
            "direction": "descending" if view.descending else "ascending",
        }
        return {
            "corner": self._corner,
            "rows": [_describe(heading, tokens) for heading in self.rows.headings],
            "columns": [_describe(heading, tokens) for heading in self.columns.headings],
            "measures": self._measures,
            "texts": self._texts,
            "heat": self._heat() if heat else None,
            "sort": sort,
            "chosen": [place for cell in cells if (place := self._find(**cell))],
            "rowPages": self.rows.extent,
            "columnPages": self.columns.extent,
        }

    def html(self) -> str:
        return html_table(self._static_columns(), self._footer())

    def text(self) -> str:
        return text_table(self._static_columns(), self._footer()).rstrip()

    @property
    def _corner(self) -> str:
        return one_line(" / ".join(self._view.rows))

    def _find(self, row: list[Any], column: list[Any], measure: str | None) -> list[int] | None:
        """Where a cell is, if it is on this page."""
        rows = [list(heading.path) for heading in self.rows.headings]
        places = [(list(heading.path), name) for heading, name in self._places]
        place = column, measure or self._measures[0]
        return [rows.index(row), places.index(place)] if row in rows and place in places else None

    def _heat(self) -> list[list[int]]:
        """From -100 to 100 for each cell, among those of its measure and level. Totals have 0."""
        rows, columns = self.rows.headings, self.columns.headings
        peers: dict[Any, dict[tuple[int, int], float]] = collections.defaultdict(dict)
        for down, row in enumerate(rows):
            for across, (column, measure) in enumerate(self._places):
                value = self._values[down][across]
                if is_finest(row, rows) and is_finest(column, columns) and numbers.is_number(value):
                    peers[row.depth, column.depth, measure][down, across] = float(value)
        heat = [[0] * len(self._places) for _ in rows]
        for cells in peers.values():
            least, most = min(cells.values()), max(cells.values())
            zero = max(least, 0)  # the scale starts at the least value, unless that is negative
            reach = max(most - zero, -least) or 1
            for (down, across), value in cells.items():
                heat[down][across] = round(100 * ((value - zero) / reach))
        return heat

    def _static_columns(self) -> list[StaticColumn]:
        labels = [INDENT * row.depth + one_line(row.label) for row in self.rows.headings]
        columns = [StaticColumn(self._corner, labels)]
        for across, (column, measure) in enumerate(self._places):
            names = [full_label(column)] if self._view.columns else []
            names += [one_line(measure)] if len(self._measures) > 1 or not names else []
            texts = [row[across] for row in self._texts]
            columns.append(StaticColumn(" / ".join(names), texts, right_aligned=True))
        return columns

    def _footer(self) -> str:
        view = self._view
        is_unnamed = view.columns and len(self._measures) == 1
        parts = [self._measures[0] if is_unnamed else None, _SHOWN_AS.get(view.show)]
        state = {"filters": view.filters, "exclude": view.exclude}
        parts += [
            f"{name}: {Ticks(state, name).summary()}" for name in {**view.filters, **view.exclude}
        ]
        for noun, stretch in (("row", self.rows), ("column", self.columns)):
            if stretch.extent["total"] > stretch.extent["size"]:
                parts.append(describe_stretch(noun, **stretch.extent))
        return " · ".join(one_line(part) for part in parts if part)


def _describe(heading: Heading, tokens: Tokens) -> dict[str, Any]:
    return {
        "id": tokens.of(heading.path),
        "label": one_line(heading.label),
        "depth": heading.depth,
        "expandable": heading.expandable,
        "expanded": heading.expanded,
        "total": heading.is_total,
    }
