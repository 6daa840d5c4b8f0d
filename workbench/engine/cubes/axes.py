"""The headings down the side of a pivot, or across its top."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from workbench.engine.cubes.fields import Field, Member, label_of
from workbench.engine.cubes.selection import Cell
from workbench.engine.errors import CubeError, LimitError

MOST_HEADINGS = 500_000

type Path = tuple[Member, ...]
type Expansion = Sequence[Sequence[Member]] | Literal["all"]


class _Other:
    def __repr__(self) -> str:
        return "Other"


# The member that stands for all those outside the top.
OTHER = _Other()


@dataclass(frozen=True, slots=True)
class Heading:
    """`path` leads here from the outermost member, and `members` has one for each field so far.

    They differ in a parent-child hierarchy, where a path takes several steps in one field.
    """

    path: Path
    members: Path
    expandable: bool = False
    expanded: bool = False

    @property
    def is_total(self) -> bool:
        return not self.path

    @property
    def depth(self) -> int:
        return max(len(self.path) - 1, 0)

    @property
    def label(self) -> str:
        return label_of(self.path[-1]) if self.path else "Total"


TOTAL = Heading((), ())


class Axis:
    def __init__(self, fields: Sequence[Field], expand: Expansion, cell: Cell) -> None:
        self.fields = fields
        self._cell = cell
        self._expand_all = expand == "all"
        paths = set() if self._expand_all else {tuple(path) for path in expand}
        self._expanded = {
            path for path in paths if all(path[:n] in paths for n in range(1, len(path)))
        }
        self._open = [
            (),
            *(self.members_at(path) for path in sorted(self._expanded, key=repr) if path),
        ]

    def _elements_below(self, members: Path) -> list[Member]:
        """The children of the last member, if it is a parent in a hierarchy."""
        hierarchy = (
            self.fields[len(members) - 1].hierarchy
            if 0 < len(members) <= len(self.fields)
            else None
        )
        return hierarchy.children(members[-1]) if hierarchy and members[-1] in hierarchy else []

    def _step(self, members: Path, member: Member) -> Path:
        return (*(members[:-1] if self._elements_below(members) else members), member)

    def members_at(self, path: Sequence[Member]) -> Path:
        members: Path = ()
        for member in path:
            members = self._step(members, member)
        return members

    def checked(self, path: Any, member: Callable[[Field, Any], Member]) -> Path:
        """A path as a user gave it, with each step read as a member of its field."""
        steps: list[Member] = []
        members: Path = ()
        for given in path if isinstance(path, (list, tuple)) else [path]:
            at = len(members) - bool(self._elements_below(members))
            if at >= len(self.fields):
                raise CubeError(f"The path {path!r} has more steps than its axis has fields.")
            steps.append(member(self.fields[at], given))
            members = self._step(members, steps[-1])
        return tuple(steps)

    def weight_in_parent(self, heading: Heading) -> float:
        hierarchy = self.fields[len(heading.members) - 1].hierarchy if heading.path else None
        if hierarchy is None or not self._elements_below(self.members_at(heading.path[:-1])):
            return 1
        return hierarchy.edge_weight(*heading.path[-2:])

    def _top_elements(self, field: Field) -> Sequence[Member]:
        assert field.hierarchy is not None
        return self._cell.filters.get(field.name, field.hierarchy.roots)

    @property
    def depth(self) -> int:
        """How many of the fields show."""
        reach = (len(members) + (not self._elements_below(members)) for members in self._open)
        return len(self.fields) if self._expand_all else min(max(reach), len(self.fields))

    def elements(self, at: int) -> list[Member] | None:
        """The elements that may show of the field in this place, if it is a hierarchy."""
        field = self.fields[at]
        if field.hierarchy is None:
            return None
        if self._expand_all:
            return field.hierarchy.members
        below = (self._elements_below(members) for members in self._open if len(members) == at + 1)
        return list(
            dict.fromkeys(
                [*self._top_elements(field), *(child for part in below for child in part)]
            )
        )

    def open_members(self, depth: int) -> dict[str, tuple[Member, ...]]:
        """The members of the outer fields under which this many fields show."""
        if self._expand_all:
            return {}
        parents = [members for members in self._open if len(members) >= depth - 1]
        return {
            field.name: tuple(dict.fromkeys(members[at] for members in parents))
            for at, field in enumerate(self.fields[: max(depth - 1, 0)])
            if field.hierarchy is None and field.period is None
        }

    def headings(
        self,
        filled_below: Callable[[Path], Sequence[Member]],
        order: Callable[[list[Path]], list[Path]],
    ) -> list[Heading]:
        """Parents come before their children, and the total last."""

        def children(parent: Heading) -> Iterator[Heading]:
            elements = self._elements_below(parent.members)
            outer = parent.members[:-1] if elements else parent.members
            members = filled_below(outer)
            if (field := self.fields[len(outer)]).hierarchy is not None:
                filled = set(members)
                members = [
                    element
                    for element in elements or self._top_elements(field)
                    if element in filled
                ]
            for place in reversed(order([(*outer, member) for member in members])):
                path = (*parent.path, place[-1])
                has_more = len(place) < len(self.fields) or bool(self._elements_below(place))
                expandable = has_more and place[-1] is not OTHER
                yield Heading(
                    path,
                    place,
                    expandable,
                    expandable and (self._expand_all or path in self._expanded),
                )

        headings: list[Heading] = []
        pending = list(children(TOTAL)) if self.fields else []
        while pending:
            headings.append(heading := pending.pop())
            if len(headings) > MOST_HEADINGS:
                raise LimitError(
                    f"The pivot has more than {MOST_HEADINGS:,} headings.",
                    hint="Filter it, or use `top=`.",
                )
            if heading.expanded:
                pending.extend(children(heading))
        # A hierarchy's top elements are its totals. Revenue and cost do not add up to anything.
        has_total = not self.fields or self.fields[0].hierarchy is None or not headings
        return [*headings, TOTAL] if has_total else headings
