"""Expressions as they are written, before names and types are known."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from workbench.engine.errors import QueryError, Span

DEEPEST_NESTING = 200


@dataclass(frozen=True, eq=False)
class Node:
    span: Span
    depth: int = field(init=False, repr=False)

    def __post_init__(self) -> None:
        depth = 1 + max((child.depth for child in self.children()), default=0)
        if depth > DEEPEST_NESTING:
            raise QueryError(
                f"The query nests more than {DEEPEST_NESTING} levels deep.",
                self.span,
                hint="Name its parts with LET.",
            )
        object.__setattr__(self, "depth", depth)

    def children(self) -> Iterator[Node]:
        for part in vars(self).values():
            yield from _nodes_in(part)

    def walk(self) -> Iterator[Node]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(node.children())


def _nodes_in(value: object) -> Iterator[Node]:
    if isinstance(value, Node):
        yield value
    elif type(value) is tuple:
        for item in value:
            yield from _nodes_in(item)


@dataclass(frozen=True, eq=False)
class Literal(Node):
    value: Any


@dataclass(frozen=True, eq=False)
class Name(Node):
    name: str


@dataclass(frozen=True, eq=False)
class Bind(Node):
    """`@name`, or `@@name`, whose `name` then starts with `@`."""

    name: str


@dataclass(frozen=True, eq=False)
class Attribute(Node):
    base: Node
    name: str
    name_span: Span


@dataclass(frozen=True, eq=False)
class Index(Node):
    base: Node
    index: Node


@dataclass(frozen=True, eq=False)
class Unary(Node):
    operator: str
    operand: Node


@dataclass(frozen=True, eq=False)
class Binary(Node):
    operator: str
    left: Node
    right: Node


@dataclass(frozen=True, eq=False)
class Logical(Node):
    operator: str
    operands: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Conditional(Node):
    condition: Node
    then: Node
    otherwise: Node


@dataclass(frozen=True, eq=False)
class ArrayLiteral(Node):
    items: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class ObjectLiteral(Node):
    entries: tuple[tuple[Node, Node], ...]


@dataclass(frozen=True, eq=False)
class Sorting(Node):
    key: Node
    descending: bool


@dataclass(frozen=True, eq=False)
class Bound(Node):
    """One end of a frame: "PRECEDING", "FOLLOWING" or "CURRENT ROW". No distance is unbounded."""

    side: str
    distance: Node | None


@dataclass(frozen=True, eq=False)
class Frame(Node):
    unit: str
    start: Bound
    end: Bound


@dataclass(frozen=True, eq=False)
class Over(Node):
    partition: tuple[Node, ...]
    order: tuple[Sorting, ...]
    frame: Frame | None


@dataclass(frozen=True, eq=False)
class Call(Node):
    name: Name
    arguments: tuple[Node, ...]
    over: Over | None = None

    @property
    def function(self) -> str:
        return self.name.name.upper()


@dataclass(frozen=True, eq=False)
class Quantifier(Node):
    """ANY, ALL, NONE, or with a count AT LEAST or EXACTLY (a number or a range)."""

    kind: str
    count: Node | None = None


@dataclass(frozen=True, eq=False)
class Quantified(Node):
    """`array ANY > value`"""

    array: Node
    quantifier: Quantifier
    operator: str
    value: Node


@dataclass(frozen=True, eq=False)
class ArrayTest(Node):
    """`array[? quantifier FILTER condition]`"""

    array: Node
    quantifier: Quantifier
    condition: Node | None


@dataclass(frozen=True, eq=False)
class Element(Node):
    """The value that the rest of an expansion starts from."""


@dataclass(frozen=True, eq=False)
class Limit(Node):
    skip: Node | None
    count: Node


@dataclass(frozen=True, eq=False)
class Expansion(Node):
    """`array[* FILTER condition LIMIT limit RETURN projection]`, and `rest` on each element."""

    array: Node
    flatten: int
    condition: Node | None
    limit: Limit | None
    projection: Node | None
    rest: Node
