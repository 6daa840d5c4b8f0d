"""A rule as it is written."""

from dataclasses import dataclass

from workbench.engine.expressions.syntax import Name, Node


@dataclass(frozen=True, eq=False)
class Duration(Node):
    microseconds: int


@dataclass(frozen=True, eq=False)
class Among(Node):
    """`value IN (items)`. A bound list stands for its elements."""

    value: Node
    items: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Everything(Node):
    """The `*` of `SELECT *`, `COUNT(*)` and `PREDICT(@model, *)`."""


@dataclass(frozen=True, eq=False)
class Item(Node):
    value: Node
    alias: Name | None


@dataclass(frozen=True, eq=False)
class Window(Node):
    kind: Name
    sizes: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Quantifier(Node):
    least: Node
    most: Node | None


@dataclass(frozen=True, eq=False)
class Step(Node):
    """With no `kinds`, an event of any type may fit.

    `copies_first` marks the `NOT A` of `NOT(A)`.
    """

    negated: bool
    name: Name | None
    kinds: tuple[Node, ...]
    conditions: tuple[Node, ...]
    quantifier: Quantifier | None
    copies_first: bool = False


@dataclass(frozen=True, eq=False)
class Pattern(Node):
    """`kind` is "SEQ", "AND" or "OR". The short forms are written out."""

    kind: str
    steps: tuple[Step, ...]
    strict: bool = False


@dataclass(frozen=True, eq=False)
class Action(Node):
    name: Name
    arguments: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Rule(Node):
    name: Name | None = None
    items: tuple[Item, ...] = ()
    stream: Name | None = None
    where: Node | None = None
    keys: tuple[Node, ...] = ()
    having: Node | None = None
    window: Window | None = None
    pattern: Pattern | None = None
    within: Node | None = None
    watermark: Node | None = None
    skip: Name | None = None
    actions: tuple[Action, ...] = ()
