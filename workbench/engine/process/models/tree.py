"""Process trees as plain data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

type Operator = Literal["sequence", "choice", "parallel", "loop"]

SYMBOLS = {"sequence": "->", "choice": "X", "parallel": "+", "loop": "*"}


@dataclass(frozen=True)
class Leaf:
    """An activity, or with no label a silent step."""

    label: str | None = None


@dataclass(frozen=True)
class Block:
    """A loop has two children: it does the first, then any number of times the second and first."""

    operator: Operator
    children: tuple[Tree, ...]


type Tree = Leaf | Block

SILENT = Leaf()


def fold[Node, Value](
    root: Node, expand: Callable[[Node], tuple[Sequence[Node], Callable[[list[Value]], Value]]]
) -> Value:
    """Recursion to any depth. `expand` gives a node's children and how to combine their values."""
    values: list[Value] = []
    pending = [root]
    # Each open node's way to combine, and the heights of the two stacks beneath its children.
    open_nodes: list[tuple[Callable[[list[Value]], Value], int, int]] = []
    while pending:
        children, combine = expand(pending.pop())
        open_nodes.append((combine, len(pending), len(values)))
        pending += reversed(children)
        while open_nodes and open_nodes[-1][1] == len(pending):
            combine, _, first = open_nodes.pop()
            values[first:] = [combine(values[first:])]
    return values[0]


def fold_tree[Value](
    tree: Tree, leaf: Callable[[str | None], Value], block: Callable[[Operator, list[Value]], Value]
) -> Value:
    def expand(node: Tree) -> tuple[Sequence[Tree], Callable[[list[Value]], Value]]:
        if isinstance(node, Leaf):
            return (), lambda _: leaf(node.label)
        return node.children, lambda values: block(node.operator, values)

    return fold(tree, expand)


def notation(tree: Tree) -> str:
    """
    >>> notation(Block("sequence", (Leaf("a"), Block("choice", (Leaf("b"), SILENT)))))
    "->('a', X('b', tau))"
    """
    return fold_tree(
        tree,
        lambda label: "tau" if label is None else repr(label),
        lambda operator, parts: f"{SYMBOLS[operator]}({', '.join(parts)})",
    )


def compose(operator: Operator, children: Sequence[Tree]) -> Tree:
    """A simplified block. The children of a loop after its first are alternatives.

    >>> notation(compose("choice", [SILENT, compose("loop", [Leaf("a"), SILENT])]))
    "*(tau, 'a')"
    """
    if operator == "loop":
        return _loop(children[0], compose("choice", children[1:]))
    flat: list[Tree] = []
    for child in children:
        same = isinstance(child, Block) and child.operator == operator
        flat += child.children if isinstance(child, Block) and same else [child]
    steps = [child for child in flat if child != SILENT]
    if operator == "choice" and steps and len(steps) < len(flat):
        steps = _optional(steps)
    if len(steps) <= 1:
        return steps[0] if steps else SILENT
    return Block(operator, tuple(steps))


def _loop_parts(tree: Tree) -> tuple[Tree, ...]:
    return tree.children if isinstance(tree, Block) and tree.operator == "loop" else ()


def _loop(body: Tree, redo: Tree) -> Tree:
    if inner := _loop_parts(body):
        body, redo = inner[0], compose("choice", [inner[1], redo])
    return SILENT if body == SILENT and redo == SILENT else Block("loop", (body, redo))


def _optional(options: list[Tree]) -> list[Tree]:
    """The options of a choice that may also be skipped."""
    for at, option in enumerate(options):
        if SILENT in (parts := _loop_parts(option)):
            repeated = parts[1] if parts[0] == SILENT else parts[0]
            return [*options[:at], _loop(SILENT, repeated), *options[at + 1 :]]
    return [SILENT, *options]
