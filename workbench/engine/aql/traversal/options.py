"""A traversal's depth and OPTIONS, checked."""

import math
from dataclasses import dataclass
from typing import Any

from workbench.engine.aql import clauses
from workbench.engine.aql.traversal import growth
from workbench.engine.aql.values import ValueBinder
from workbench.engine.errors import QueryError, suggest
from workbench.engine.expressions import syntax
from workbench.engine.expressions.syntax import Node

DEEPEST = 2**31 - 1

_LAYOUT = ("from", "to", "vertices", "key")
_WEIGHTS = ("weightAttribute", "defaultWeight")
_ORDER = ("order", "uniqueVertices", "uniqueEdges", "bfs")
# They tune an ArangoDB server, and change no result.
_IGNORED = ("parallelism", "maxProjections", "indexHint", "useCache")


@dataclass(frozen=True)
class Options:
    """`ends`, `vertices` and `key` say where plain keys are."""

    least_depth: int
    most_depth: int
    depth_first: bool
    unique: int
    weight: str | None
    default_weight: float
    ends: tuple[str, str] | None
    vertices: Node | None
    key: str | None


class _Entries:
    def __init__(self, binder: ValueBinder, clause: clauses.Traversal) -> None:
        self._binder = binder
        self.nodes: dict[str, Node] = {}
        known = (*(_ORDER if clause.goal is None else _WEIGHTS), *_LAYOUT)
        for key, value in clause.options.entries if clause.options else ():
            name = str(binder.constant(key, "The name of an option"))
            if name not in (*known, *_IGNORED):
                form = "A traversal" if clause.goal is None else "SHORTEST_PATH"
                hint = suggest(name, known, "options")
                raise QueryError(f"{form} has no option `{name}`.", key.span, hint=hint)
            self.nodes[name] = value

    def get(self, name: str, default: Any = None) -> Any:
        value = self._binder.constant(self.nodes[name], f"`{name}`") if name in self.nodes else None
        return default if value is None else value

    def error(self, name: str, complaint: str, hint: str = "") -> QueryError:
        return QueryError(f"`{name}` {complaint}.", self.nodes[name].span, hint=hint)

    def choice(self, name: str, *choices: str) -> str:
        """The first choice is the default."""
        if (value := self.get(name, choices[0])) not in choices:
            listed = " or ".join(f'"{choice}"' for choice in choices)
            raise self.error(name, f"is {listed}, not {value!r:.40}")
        return str(value)

    def column(self, name: str) -> str | None:
        if not isinstance(value := self.get(name), (str, type(None))):
            raise self.error(name, f"needs the name of a column, not {value!r:.40}")
        return value


def options_of(binder: ValueBinder, clause: clauses.Traversal) -> Options:
    entries = _Entries(binder, clause)
    orders = ("bfs", "dfs") if entries.get("bfs") else ("dfs", "bfs")
    depth_first = entries.choice("order", *orders) == "dfs"
    return Options(
        *_depths(binder, clause),
        depth_first=depth_first,
        unique=_uniqueness(entries, depth_first),
        weight=entries.column("weightAttribute"),
        default_weight=_default_weight(entries),
        ends=_ends(entries),
        vertices=entries.nodes.get("vertices"),
        key=entries.column("key"),
    )


def _depths(binder: ValueBinder, clause: clauses.Traversal) -> tuple[int, int]:
    if clause.goal is not None:
        return 0, DEEPEST
    if clause.depths is None:
        return 1, 1
    ends = clause.depths, clause.depths
    if isinstance(clause.depths, syntax.Binary) and clause.depths.operator == "..":
        ends = clause.depths.left, clause.depths.right
    least, most = (min(binder.count(end, "The depth"), DEEPEST) for end in ends)
    return least, most if least <= most else 0


def _uniqueness(entries: _Entries, depth_first: bool) -> int:
    vertices = entries.choice("uniqueVertices", "none", "path", "global")
    edges = entries.choice("uniqueEdges", "path", "none")
    if vertices == "global" and depth_first:
        hint = "Depth first, the vertices found would depend on the order of the edges."
        raise entries.error("uniqueVertices", 'can be "global" only with `order: "bfs"`', hint)
    if vertices == "none":
        return growth.EDGES_OF_PATH if edges == "path" else growth.NOTHING
    return growth.VERTICES_OF_PATH if vertices == "path" else growth.ALL_VERTICES


def _default_weight(entries: _Entries) -> float:
    weight = entries.get("defaultWeight", 1)
    if type(weight) not in (int, float) or math.isnan(weight):
        raise entries.error("defaultWeight", f"needs a number, not {weight!r:.40}")
    if weight < 0:
        raise entries.error("defaultWeight", "cannot be negative")
    return float(weight)


def _ends(entries: _Entries) -> tuple[str, str] | None:
    tail, head = entries.column("from"), entries.column("to")
    if entries.column("key") is not None and "vertices" not in entries.nodes:
        raise entries.error("key", "names a column of `vertices`, which is not given")
    if tail is None and head is None:
        return None
    if tail is None or head is None:
        given, lacking = ("to", "from") if tail is None else ("from", "to")
        raise entries.error(given, f"needs `{lacking}` beside it")
    return tail, head
