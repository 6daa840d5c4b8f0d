"""Members with weighted children: an acyclic graph, not only a tree."""

import functools
import graphlib
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from workbench.engine.errors import CubeError, suggest
from workbench.engine.tables.sources import as_source

if TYPE_CHECKING:
    from workbench.engine.cubes.cells.graph import Graph

type Member = str | int

CYCLE_MEMBERS_SHOWN = 8


class Hierarchy:
    """Each key's children, as a list or with weights. A member may have several parents.

    `members` has the keys in their order, and any other member after its first parent.

    >>> accounts = Hierarchy({"profit": {"revenue": 1, "cost": -1}, "cost": ["rent", "wages"]})
    >>> accounts.members
    ['profit', 'revenue', 'cost', 'rent', 'wages']
    >>> accounts.weights("profit")["rent"]
    -1.0
    """

    def __init__(self, children: Mapping[Any, Mapping[Any, float] | Sequence[Any]]) -> None:
        if not isinstance(children, Mapping):
            raise CubeError("A hierarchy is a dict that gives each parent's children.")
        given = {_member(key): _weighted(key, below) for key, below in children.items()}
        self._children: dict[Member, dict[Member, float]] = {}
        for parent, below in given.items():
            self._children[parent] = below
            self._children.update((child, {}) for child in below if child not in given)
        _refuse_cycles({parent: below for parent, below in given.items() if below})
        with_parent = {child for below in given.values() for child in below}
        self.members: list[Member] = list(self._children)
        self.roots: list[Member] = [key for key in self.members if key not in with_parent]
        self._places = {member: place for place, member in enumerate(self.members)}

    @classmethod
    def from_table(cls, source: Any, *, child: str, parent: str, weight: str | None = None) -> Self:
        """One edge a row. A row without a parent is a root, and a missing weight is 1."""
        source = as_source(source)
        names = [child, parent] if weight is None else [child, parent, weight]
        for name in names:
            if name not in source.names:
                hint = suggest(name, source.names, "columns")
                raise CubeError(f"There is no column named `{name}`.", hint=hint)
        table = source.scan(list(dict.fromkeys(names))).read()
        weights = [None] * len(table) if weight is None else table[weight].to_pylist()
        edges = zip(table[child].to_pylist(), table[parent].to_pylist(), weights, strict=True)
        children: dict[Any, dict[Any, Any]] = {}
        for below, above, factor in edges:
            children.setdefault(below, {})
            if not _is_missing(above):
                factor = 1 if _is_missing(factor) else factor
                if children.setdefault(above, {}).setdefault(below, factor) != factor:
                    raise CubeError(f"`{below}` has two different weights under `{above}`.")
        return cls(children)

    def __contains__(self, member: object) -> bool:
        return member in self._children

    def __repr__(self) -> str:
        return f"<Hierarchy: {len(self.members):,} members, {len(self.roots):,} at the top>"

    def place(self, member: Member) -> int:
        """Where the member stands in `members`."""
        if member not in self:
            hint = suggest(str(member), map(str, self.members))
            raise CubeError(f"There is no element `{member}` in the hierarchy.", hint=hint)
        return self._places[member]

    def children(self, member: Member) -> list[Member]:
        return list(self._children[self.members[self.place(member)]])

    def main_root(self) -> list[Member]:
        """The root with the most beneath it, as a filter's list of members."""
        return sorted(self.roots, key=lambda root: -len(self.weights(root)))[:1]

    def edge_weight(self, parent: Member, child: Member) -> float:
        return self._children[parent][child]

    def outermost(self, members: Sequence[Member]) -> list[Member]:
        """Those of these members that are not beneath another of them."""
        beneath = {below for top in members for below in self.weights(top) if below != top}
        return [member for member in members if member not in beneath]

    def weights(self, member: Member) -> dict[Member, float]:
        """The member and all below it, each with the sum over its paths of their weights."""
        if not self.children(member):
            return {member: 1.0}
        (reach,) = self.graph.reach(np.array([self.place(member)]))
        pairs = zip(reach.places.tolist(), reach.weights.tolist(), strict=True)
        return {self.members[place]: weight for place, weight in pairs}

    @functools.cached_property
    def graph(self) -> Graph:
        """The edges as arrays, in which a member is its place."""
        from workbench.engine.cubes.cells.graph import Graph  # loads a kernel

        edges = self._children.values()
        return Graph(
            np.cumsum([0, *map(len, edges)]),
            np.array([self._places[child] for below in edges for child in below], np.int64),
            np.array([weight for below in edges for weight in below.values()], np.float64),
        )


def _is_missing(value: Any) -> bool:
    return value is None or value != value


def _member(value: Any) -> Member:
    if isinstance(value, str):
        return value
    # pandas turns a column of integers with gaps, as a root's parent leaves, into floats.
    is_number = isinstance(value, (int, float, np.integer)) and not isinstance(value, bool)
    if is_number and value.is_integer():
        return int(value)
    raise CubeError(f"An element of a hierarchy is text or an integer, not {value!r:.40}.")


def _weighted(parent: Any, children: Any) -> dict[Member, float]:
    if isinstance(children, Mapping):
        return {_member(child): _weight(parent, child, children[child]) for child in children}
    if isinstance(children, (str, bytes)) or not hasattr(children, "__iter__"):
        raise CubeError(f"The children of `{parent}` are a list or a dict, not {children!r:.40}.")
    return dict.fromkeys(map(_member, children), 1.0)


def _weight(parent: Any, child: Any, weight: Any) -> float:
    if hasattr(weight, "__float__") and math.isfinite(weight):
        return float(weight)
    raise CubeError(f"The weight of `{child}` under `{parent}` is {weight!r:.40}, not a number.")


def _refuse_cycles(children: Mapping[Member, Mapping[Member, float]]) -> None:
    try:
        graphlib.TopologicalSorter(children).prepare()
    except graphlib.CycleError as error:
        cycle = [f"`{member}`" for member in reversed(error.args[1])]
        if len(cycle) > CYCLE_MEMBERS_SHOWN:
            cycle[CYCLE_MEMBERS_SHOWN - 2 : -1] = ["…"]
        raise CubeError(f"The hierarchy has a cycle: {' → '.join(cycle)}.") from None
