"""A field's members in the filter: which are found by a search, and which are ticked."""

from collections.abc import Sequence
from typing import Any

from workbench.engine.cubes.cube import Cube
from workbench.engine.cubes.fields import find, label_of
from workbench.engine.cubes.hierarchy import Hierarchy
from workbench.engine.cubes.selection import as_members
from workbench.extension.explorer.history import State
from workbench.extension.explorer.tokens import Tokens
from workbench.extension.table.cells import one_line, shorten

PAGE_MEMBERS = 100
MOST_NAMED = 2
SUMMARY_CHARACTERS = 30


class Members:
    """All the members of a field, ready to be searched. A hierarchy's are in outline order."""

    def __init__(self, cube: Cube, field: str) -> None:
        self._hierarchy = find(field, cube.fields, "field").hierarchy
        self._depths = {} if self._hierarchy is None else _outline(self._hierarchy)
        self._all = list(self._depths) or cube.members(field)
        self._texts = [label_of(member).casefold() for member in self._all]

    def find(self, search: str) -> Sequence[Any]:
        wanted = search.strip().casefold()
        if not wanted:
            return self._all
        return [it for it, text in zip(self._all, self._texts, strict=True) if wanted in text]

    def draw(self, search: str, page: int, ticks: Ticks, tokens: Tokens) -> dict[str, Any]:
        found, first = self.find(search), page * PAGE_MEMBERS
        listed = [
            {
                "id": tokens.of(member),
                "label": one_line(label_of(member)),
                "depth": self._depths.get(member, 0),
                "ticked": member in ticks,
            }
            for member in found[first : first + PAGE_MEMBERS]
        ]
        return {
            "found": listed,
            "pages": {"first": first, "size": PAGE_MEMBERS, "total": len(found)},
            "search": search.strip(),
            "kept": ticks.count(len(self._all)),
            "total": len(self._all),
            "nested": self._hierarchy is not None,
        }


def _outline(hierarchy: Hierarchy) -> dict[Any, int]:
    """Each element's depth. One with several parents stands under the first."""
    depths: dict[Any, int] = {}
    pending = [(root, 0) for root in reversed(hierarchy.roots)]
    while pending:
        element, depth = pending.pop()
        if element not in depths:
            depths[element] = depth
            pending += [(child, depth + 1) for child in reversed(hierarchy.children(element))]
    return depths


class Ticks:
    """A field's part of `filters` and `exclude`: only the members listed, or all but those.

    >>> ticks = Ticks({"filters": {}, "exclude": {"city": ["Oslo"]}}, "city")
    >>> "Oslo" in ticks, "Lyon" in ticks, ticks.summary()
    (False, True, 'not Oslo')
    >>> ticks.tick("Lyon", False)
    {'filters': {}, 'exclude': {'city': ['Oslo', 'Lyon']}}
    """

    def __init__(self, state: State, field: str) -> None:
        self._state, self._field = state, field
        self._only = field in state["filters"]
        self._listed = dict.fromkeys(as_members(state["exclude"].get(field, ())))
        if self._only:
            kept = as_members(state["filters"][field])
            self._listed = dict.fromkeys(member for member in kept if member not in self._listed)

    def __contains__(self, member: Any) -> bool:
        return (member in self._listed) == self._only

    def count(self, among: int) -> int:
        return len(self._listed) if self._only else among - len(self._listed)

    def summary(self) -> str:
        count = len(self._listed)
        if count == 0:
            return "none" if self._only else "all"
        if count > MOST_NAMED:
            return f"{count:,} members" if self._only else f"all but {count:,}"
        names = shorten(one_line(", ".join(map(label_of, self._listed))), SUMMARY_CHARACTERS)
        return names if self._only else f"not {names}"

    def tick(self, member: Any, ticked: bool, hierarchy: Hierarchy | None = None) -> State:
        others = [listed for listed in self._listed if listed != member]
        if hierarchy is not None and ticked and self._only:
            # Ticked beside its parent, an element would count twice.
            below = hierarchy.weights(member)
            others = [
                it for it in others if it not in below and member not in hierarchy.weights(it)
            ]
        return self.keep([*others, member] if ticked == self._only else others, only=self._only)

    def keep(self, members: Sequence[Any], *, only: bool) -> State:
        """The change that keeps only these members, or all but these."""
        changes, trait = self.clear(), "filters" if only else "exclude"
        changes[trait] = {**self._state[trait], self._field: list(members)}
        return changes

    def clear(self) -> State:
        return {
            trait: {field: it for field, it in self._state[trait].items() if field != self._field}
            for trait in ("filters", "exclude")
        }
