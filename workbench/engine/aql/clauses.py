"""AQL's clauses as they are written."""

from dataclasses import dataclass

from workbench.engine.expressions.syntax import Name, Node, ObjectLiteral, Sorting


@dataclass(frozen=True, eq=False)
class Assignment(Node):
    """`name = value`. A bare key of a COLLECT has no value."""

    name: Name
    value: Node | None


@dataclass(frozen=True, eq=False)
class For(Node):
    name: Name
    source: Node


@dataclass(frozen=True, eq=False)
class EdgeTable(Node):
    direction: str
    table: Node


@dataclass(frozen=True, eq=False)
class Traversal(Node):
    """`name` is the vertex. With a `goal`, this is a SHORTEST_PATH."""

    name: Name
    edge: Name | None
    path: Name | None
    depths: Node | None
    start: Node
    goal: Node | None
    tables: tuple[EdgeTable, ...]
    prune: Node | None
    options: ObjectLiteral | None

    @property
    def variables(self) -> list[Name]:
        return [name for name in (self.name, self.edge, self.path) if name is not None]


@dataclass(frozen=True, eq=False)
class Filter(Node):
    condition: Node


@dataclass(frozen=True, eq=False)
class Let(Node):
    name: Name
    value: Node


@dataclass(frozen=True, eq=False)
class Sort(Node):
    keys: tuple[Sorting, ...]


@dataclass(frozen=True, eq=False)
class Grouping(Node):
    """The keys of a COLLECT. "KEYS", "CUBE" and "ROLLUP" have one list, "SETS" one a set."""

    kind: str
    lists: tuple[tuple[Assignment, ...], ...]


@dataclass(frozen=True, eq=False)
class Into(Node):
    name: Name
    projection: Node | None
    keep: tuple[Name, ...] | None


@dataclass(frozen=True, eq=False)
class Collect(Node):
    grouping: Grouping
    aggregates: tuple[Let, ...]
    into: Into | None


@dataclass(frozen=True, eq=False)
class Window(Node):
    key: Node | None
    bounds: Node
    aggregates: tuple[Let, ...]


@dataclass(frozen=True, eq=False)
class Query(Node):
    clauses: tuple[Node, ...]
    distinct: bool
    value: Node
