"""The numbers that a pivot's two axes call for."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from workbench.engine.cubes.axes import OTHER, Axis, Path
from workbench.engine.cubes.fields import Member
from workbench.engine.cubes.measures import COUNT_ROWS, Measure
from workbench.engine.cubes.queries import OTHERS, Key, Question
from workbench.engine.cubes.selection import Cell
from workbench.engine.cubes.snapshot import Snapshot
from workbench.engine.errors import LimitError

# Up to this many groups, one query also finds those under closed headings.
MOST_GROUPS_AT_ONCE = 5000
MOST_CELLS = 2_000_000

_ABSENT = object()


class Grid:
    """`top` lists the members of the outermost row field that are not "Other"."""

    def __init__(
        self,
        snapshot: Snapshot,
        axes: tuple[Axis, Axis],
        measures: Sequence[Measure],
        cell: Cell,
        top: Sequence[Member] | None = None,
    ) -> None:
        self._axes = axes
        self._measures = [*measures, COUNT_ROWS]
        self._cell = cell
        self._likely = [field.name for axis in axes for field in axis.fields]
        self._keys = [
            [Key(axis.fields[at], axis.elements(at)) for at in range(axis.depth)] for axis in axes
        ]
        if top is not None:
            self._keys[0][0] = Key(self._keys[0][0].field, top)
        self._values: dict[tuple[Path, Path], tuple[Any, ...]] = {}
        self._filled: tuple[dict[Path, list[Member]], ...] = defaultdict(list), defaultdict(list)
        for question, depths in self._questions(snapshot):
            self._store(question, depths, snapshot.answer(question, MOST_CELLS + 1))

    def value(self, row: Path, column: Path, measure: int) -> Any:
        """The measure in this position, or None for an empty cell."""
        values = self._values.get((row, column))
        return None if values is None else values[measure]

    def filled_below(self, axis: int, members: Path) -> list[Member]:
        return self._filled[axis].get(members, [])

    def _depths(self) -> list[tuple[int, ...]]:
        return list(itertools.product(*(range(len(keys), -1, -1) for keys in self._keys)))

    def whole_question(self) -> Question:
        """A hierarchy is a key of every set, as its totals have an element of their own."""
        rows, columns = self._keys
        keys = [*rows, *columns]
        sets = (
            tuple(
                at
                for at, key in enumerate(keys)
                if at < down or len(rows) <= at < len(rows) + across or key.field.hierarchy
            )
            for down, across in self._depths()
        )
        return Question(keys, list(dict.fromkeys(sets)), self._measures, self._cell, self._likely)

    def _questions(self, snapshot: Snapshot) -> Iterator[tuple[Question, tuple[int, ...] | None]]:
        whole = self.whole_question()
        if snapshot.most_groups(key.field.name for key in whole.keys) <= MOST_GROUPS_AT_ONCE:
            yield whole, None
            return
        for depths in self._depths():
            keys, cell = [], self._cell
            for axis, listed, depth in zip(self._axes, self._keys, depths, strict=True):
                keys += listed[:depth]
                cell = cell.within(_narrowed(axis.open_members(depth), cell, snapshot))
            yield (
                Question(keys, [tuple(range(len(keys)))], self._measures, cell, self._likely),
                depths,
            )

    def _store(self, question: Question, depths: tuple[int, ...] | None, answer: pa.Table) -> None:
        if len(self._values) + len(answer) > MOST_CELLS:
            raise LimitError(
                f"The pivot has more than {MOST_CELLS:,} cells.", hint="Filter it, or use `top=`."
            )
        masks, *columns = (column.to_pylist() for column in answer.columns)
        count = len(question.keys)
        members = [
            _members(key, columns[at], masks, 1 << (count - 1 - at))
            for at, key in enumerate(question.keys)
        ]
        split = len(self._keys[0]) if depths is None else depths[0]
        places = zip(*members, strict=True) if members else [()] * len(answer)
        for place, values in zip(places, zip(*columns[count:], strict=True), strict=True):
            row, column = _leading(place[:split]), _leading(place[split:])
            if row is None or column is None or not values[-1]:
                continue
            if depths is not None and (len(row), len(column)) != depths:
                continue
            self._values[row, column] = values
            if row and not column:
                self._filled[0][row[:-1]].append(row[-1])
            if column and not row:
                self._filled[1][column[:-1]].append(column[-1])


def _narrowed(opened: dict[str, Path], cell: Cell, snapshot: Snapshot) -> dict[str, Path]:
    """The open members that exist and that the cell keeps."""
    narrowed = {}
    for name, members in opened.items():
        allowed = set(cell.filters.get(name, snapshot.members(name)))
        narrowed[name] = tuple(member for member in members if member in allowed)
    return narrowed


def _members(key: Key, values: list[Any], masks: list[int], bit: int) -> list[Any]:
    if key.listed is not None:
        rest = _ABSENT if key.field.hierarchy else OTHER
        values = [rest if at in (None, OTHERS) else key.listed[at] for at in values]
    return [_ABSENT if mask & bit else value for value, mask in zip(values, masks, strict=True)]


def _leading(place: Path) -> Path | None:
    """The members before the first absent one. None if any comes after it."""
    if _ABSENT not in place:
        return place
    length = place.index(_ABSENT)
    return place[:length] if place.count(_ABSENT) == len(place) - length else None
