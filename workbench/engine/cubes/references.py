"""The cell that a share or a change is measured against."""

import functools
from collections.abc import Callable, Sequence

from workbench.engine.cubes.axes import OTHER, Axis, Heading, Path
from workbench.engine.cubes.fields import PERIODS, previous_period

# The members of a cell's row, and those of its column.
type Place = tuple[Path, Path]


class References:
    """`unsorted` gives the headings of an axis in the members' own order."""

    def __init__(
        self, axes: tuple[Axis, Axis], unsorted: Callable[[int], Sequence[Heading]]
    ) -> None:
        self._axes = axes
        self._unsorted = unsorted
        down, across = axes
        dated = (field.column for field in (*across.fields, *down.fields) if field.period)
        self._date_column = next(dated, None)

    def parent(self, row: Heading, column: Heading) -> Place:
        """The cell above in the rows or, without row fields, in the columns."""
        at = 0 if self._axes[0].fields else 1
        axis, heading = self._axes[at], (row, column)[at]
        is_root = len(heading.path) == 1 and axis.fields[0].hierarchy is not None
        parent = heading.members if is_root else axis.members_at(heading.path[:-1])
        return (row.members, parent) if at else (parent, column.members)

    def previous(self, row: Heading, column: Heading) -> Place | None:
        """The cell of the period before or, with no dates on the axes, of the heading before."""
        if self._date_column is not None:
            return self._period_before(row.members, column.members)
        if self._axes[1].fields:
            before = self._elder_siblings.get(column.path)
            return None if before is None else (row.members, before)
        before = self._elder_siblings.get(row.path)
        return None if before is None else (before, column.members)

    def weight_in_parent(self, row: Heading, column: Heading) -> float:
        at = 0 if self._axes[0].fields else 1
        return self._axes[at].weight_in_parent((row, column)[at])

    def periods_fixed_by(self, place: Place) -> frozenset[str]:
        """The date fields whose member follows from a cell's own: its period and coarser ones."""
        periods = self._periods_in(*place)
        count = max((list(PERIODS).index(period) + 1 for period in periods), default=0)
        return frozenset(f"{self._date_column}.{period}" for period in list(PERIODS)[:count])

    def _periods_in(self, row: Path, column: Path) -> dict[str, int]:
        """Where each period is among a cell's members."""
        fields = [*self._axes[0].fields[: len(row)], *self._axes[1].fields[: len(column)]]
        return {
            field.period: at
            for at, field in enumerate(fields)
            if field.period and field.column == self._date_column
        }

    def _period_before(self, row: Path, column: Path) -> Place | None:
        members, places = [*row, *column], self._periods_in(row, column)
        finest = next((period for period in reversed(PERIODS) if period in places), None)
        if finest is None or not all(isinstance(members[at], str) for at in places.values()):
            return None
        earlier = previous_period(finest, members[places[finest]])
        for period in earlier.keys() & places.keys():
            members[places[period]] = earlier[period]
        return tuple(members[: len(row)]), tuple(members[len(row) :])

    @functools.cached_property
    def _elder_siblings(self) -> dict[Path, Path]:
        latest: dict[Path, Path] = {}
        elders = {}
        for heading in self._unsorted(1 if self._axes[1].fields else 0):
            if heading.path and heading.path[-1] is not OTHER:
                if heading.path[:-1] in latest:
                    elders[heading.path] = latest[heading.path[:-1]]
                latest[heading.path[:-1]] = heading.members
        return elders
