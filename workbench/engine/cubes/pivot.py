"""A cube seen along two axes, with subtotals."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import timedelta
from decimal import Decimal
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from workbench.engine.cubes.axes import OTHER, Axis, Expansion, Heading, Path
from workbench.engine.cubes.fields import Member, find, label_of
from workbench.engine.cubes.grid import Grid
from workbench.engine.cubes.queries import literal
from workbench.engine.cubes.references import Place, References
from workbench.engine.cubes.selection import Cell
from workbench.engine.cubes.snapshot import Snapshot
from workbench.engine.errors import CubeError, LimitError, suggest
from workbench.engine.tables.result import Result

SHOWN_AS = ("value", "share", "change", "percent_change")
MOST_TABLE_CELLS = 20_000_000


@dataclass(frozen=True, kw_only=True)
class View:
    """The keywords of `Cube.pivot`."""

    rows: Sequence[str] = ()
    columns: Sequence[str] = ()
    measures: Sequence[str] = ()
    filters: Mapping[str, Any] = field(default_factory=dict)
    exclude: Mapping[str, Any] = field(default_factory=dict)
    expand_rows: Expansion = ()
    expand_columns: Expansion = ()
    sort_by: str | None = None
    sort_column: Sequence[Member] | None = None
    descending: bool = False
    top: int | None = None
    show: str = "value"


def _listed(names: Sequence[str] | str) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


class Pivot:
    """`rows` and `columns` are the headings. Parents hold their subtotals."""

    def __init__(self, snapshot: Snapshot, view: View) -> None:
        self.view = view
        self._snapshot = snapshot
        self.measures = _listed(view.measures) or list(snapshot.measures)[:1]
        self._computed = list(dict.fromkeys([*self.measures, *filter(None, [view.sort_by])]))
        self._measures = [find(name, snapshot.measures, "measure") for name in self._computed]
        self._selected = snapshot.cell(view.filters, view.exclude)
        self._axes = (
            self._axis(view.rows, view.expand_rows),
            self._axis(view.columns, view.expand_columns),
        )
        self._check()
        self._sort_column = self._heading(1, view.sort_column).members
        self._top = None if view.top is None else self._top_members(view.top)
        self._grid = Grid(snapshot, self._axes, self._measures, self._selected, self._top)
        self._earlier: dict[frozenset[str], Grid] = {}
        self._references = References(self._axes, self._headings)
        self.rows, self.columns = self._headings(0, self._in_order), self._headings(1)

    def _headings(
        self, axis: int, order: Callable[[list[Path]], list[Path]] = list
    ) -> list[Heading]:
        return self._axes[axis].headings(functools.partial(self._grid.filled_below, axis), order)

    def _axis(self, names: Sequence[str], expand: Expansion) -> Axis:
        fields = [self._snapshot.field(name) for name in _listed(names)]
        if expand == "all":
            return Axis(fields, "all", self._selected)
        if isinstance(expand, str) or not isinstance(expand, Iterable):
            raise CubeError('Expand "all", or a list of paths like `[["north"], ["north", 3]]`.')
        closed = Axis(fields, (), self._selected)
        paths = [closed.checked(path, self._snapshot.member) for path in expand]
        return Axis(fields, paths, self._selected)

    def _heading(self, at: int, given: Any) -> Heading:
        """A heading from itself, from its path, or from None for the total."""
        if isinstance(given, Heading):
            return given
        axis = self._axes[at]
        path = axis.checked(() if given is None else given, self._snapshot.member)
        return Heading(path, axis.members_at(path))

    def _check(self) -> None:
        view, names = self.view, [field.name for axis in self._axes for field in axis.fields]
        if view.show not in SHOWN_AS:
            hint = suggest(str(view.show), SHOWN_AS, "choices")
            raise CubeError(f"`show` cannot be {view.show!r}.", hint=hint)
        for name in names:
            if names.count(name) > 1:
                raise CubeError(f"`{name}` is on the pivot's axes twice.")
        if not self.measures:
            raise CubeError("The cube has no measures.")
        if view.top is None:
            return
        if type(view.top) is not int or view.top < 1:
            raise CubeError(f"`top` must be a whole number from 1 up, not {view.top!r}.")
        if not view.rows or self._axes[0].fields[0].hierarchy is not None:
            raise CubeError("`top` needs a first row field that is not a parent-child hierarchy.")

    def _top_members(self, count: int) -> list[Member]:
        """The members with the greatest values, in the column and measure that the rows sort by."""
        measure = self._snapshot.measures[self.view.sort_by or self.measures[0]]
        outermost = Axis(self._axes[0].fields[:1], (), self._selected)
        chosen = dict(
            zip(
                (f.name for f in self._axes[1].fields),
                ((m,) for m in self._sort_column),
                strict=False,
            )
        )
        grid = Grid(
            self._snapshot,
            (outermost, Axis((), (), Cell())),
            [measure],
            self._selected.within(chosen),
        )
        values = {member: grid.value((member,), (), 0) for member in grid.filled_below(0, ())}
        ranked = sorted(
            values, key=lambda member: (values[member] is not None, values[member]), reverse=True
        )
        return ranked[:count]

    def _in_order(self, places: list[Path]) -> list[Path]:
        view, rest = self.view, [place for place in places if place[-1] is OTHER]
        places = [place for place in places if place[-1] is not OTHER]
        if view.sort_by is None:
            is_ranked = self._top is not None and all(len(place) == 1 for place in places)
            return (places[::-1] if view.descending and not is_ranked else places) + rest
        values = {place: self._raw(place, self._sort_column, view.sort_by) for place in places}
        known = sorted(
            (p for p in places if values[p] is not None),
            key=values.__getitem__,
            reverse=view.descending,
        )
        return known + [place for place in places if values[place] is None] + rest

    def _raw(self, row: Path, column: Path, measure: str) -> Any:
        return self._grid.value(row, column, self._computed.index(measure))

    def _before(self, place: Place, measure: str) -> Any:
        """The period before may be one that a filter on the date, or `top`, keeps off the table."""
        fixed = self._references.periods_fixed_by(place)
        cell, down = self._selected.unfiltered(fixed), self._axes[0].fields
        top = None if down and down[0].name in fixed else self._top
        if cell == self._selected and top == self._top:
            return self._raw(*place, measure)
        if fixed not in self._earlier:
            self._earlier[fixed] = Grid(self._snapshot, self._axes, self._measures, cell, top)
        return self._earlier[fixed].value(*place, self._computed.index(measure))

    def value(self, row: Any, column: Any, measure: str) -> Any:
        """A number as the view shows it, or None for an empty cell. Takes headings or paths."""
        row, column = self._heading(0, row), self._heading(1, column)
        if measure not in self._computed:
            hint = suggest(str(measure), self._computed, "measures")
            raise CubeError(f"`{measure}` is not a measure of this pivot.", hint=hint)
        value = self._raw(row.members, column.members, measure)
        if value is None or self.view.show == "value":
            return value
        if not isinstance(value, (int, float, Decimal, timedelta)):
            raise CubeError(f"`{measure}` is not a number, so it has no {self.view.show}.")
        if self.view.show == "share":
            share = _ratio(value, self._raw(*self._references.parent(row, column), measure))
            if share is None or not self._snapshot.measures[measure].is_weighted_sum:
                return share
            return share * self._references.weight_in_parent(row, column)
        place = self._references.previous(row, column)
        before = None if place is None else self._before(place, measure)
        if before is None:
            return None
        change = value - before
        return change if self.view.show == "change" else _ratio(change, abs(before))

    def cell(self, row: Any, column: Any) -> Cell:
        """The rows behind a number, for `Cube.rows` and `Cube.explain`."""
        cell = self._selected
        headings = self._heading(0, row), self._heading(1, column)
        for axis, heading in zip(self._axes, headings, strict=True):
            for at, member in enumerate(heading.members):
                name = axis.fields[at].name
                cell = (
                    cell.without(name, self._top or ())
                    if member is OTHER
                    else cell.within({name: (member,)})
                )
        return cell

    def to_arrow(self) -> pa.Table:
        """A column of labels for each row field, then one for each column heading and measure."""
        if len(self.rows) * len(self.columns) * len(self.measures) > MOST_TABLE_CELLS:
            raise LimitError(
                f"The pivot has more than {MOST_TABLE_CELLS:,} cells.", hint="Filter it first."
            )
        columns: dict[str, pa.Array] = {}
        for at, row_field in enumerate(self._axes[0].fields):
            blank = None if at else "Total"
            labels = [
                label_of(row.members[at]) if at < len(row.members) else blank for row in self.rows
            ]
            columns[row_field.name] = pa.array(labels, pa.large_string())
        if any(field.hierarchy for field in self._axes[0].fields):
            # An element may show under several parents.
            paths = [" / ".join(map(label_of, row.path[:-1])) or None for row in self.rows]
            columns.setdefault("under", pa.array(paths, pa.large_string()))
        for column in self.columns:
            for measure in self.measures:
                name = self._column_name(column, measure)
                while name in columns:
                    name += " "
                columns[name] = pa.array([self.value(row, column, measure) for row in self.rows])
        return pa.table(columns)

    def _column_name(self, column: Heading, measure: str) -> str:
        if not self._axes[1].fields:
            return measure
        labels = [*map(label_of, column.path)] or ["Total"]
        return " / ".join(labels + [measure] * (len(self.measures) > 1))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def to_pandas(self) -> pd.DataFrame:
        return Result(self.to_arrow()).to_pandas()

    def export(
        self, target: str | os.PathLike[str] | IO[Any] | None = None, *, format: str | None = None
    ) -> str | bytes | None:
        return Result(self.to_arrow()).export(target, format=format)

    @property
    def aql(self) -> str:
        """A query over the cube's table, named `source`, with a row for each cell."""
        shown = self._measures[: len(self.measures)]
        question = replace(self._grid.whole_question(), measures=shown)
        lines = self._snapshot.writer(inline=True).collect(question, self._snapshot.table)
        outermost = [axis.fields[0] for axis in self._axes if axis.fields]
        for at, key in enumerate(question.keys):
            if key.field in outermost and key.field.hierarchy:  # its axis has no total
                lines.append(f"  FILTER k{at} >= 0")
        outputs = []
        for at, key in enumerate(question.keys):
            member = f"k{at}"
            if key.listed is not None:
                rest = "null" if key.field.hierarchy else '"Other"'
                member = f"k{at} < 0 ? {rest} : TO_STRING({literal(list(key.listed))}[k{at}])"
            outputs.append(f"{literal(key.field.name)}: {member}")
        outputs += [f"{literal(name)}: m{at}" for at, name in enumerate(self.measures)]
        return "\n".join([*lines, f"  RETURN {{ {', '.join(outputs)}, GROUPING_ID() }}"])

    def python(self, cube_name: str = "cube") -> str:
        """The call that gives this pivot."""
        settings = ((part.name, getattr(self.view, part.name)) for part in fields(View))
        lines = [
            f"    {name}={value!r},\n"
            for name, value in settings
            if value and (name, value) != ("show", "value")
        ]
        return f"{cube_name}.pivot(\n{''.join(lines)})"

    def __repr__(self) -> str:
        shape = f"{len(self.rows):,} rows by {len(self.columns):,} columns"
        return f"<Pivot: {shape} of {', '.join(self.measures)}>"


def _ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None
