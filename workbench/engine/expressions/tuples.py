"""Arrays written out as arguments. They need not be built, so their elements may differ in type.

Each function here rewrites an expression into one without the array, or gives it back as it is.
"""

from dataclasses import replace

from workbench.engine.expressions import syntax
from workbench.engine.expressions.syntax import ArrayLiteral, Node


def spread(call: syntax.Call) -> syntax.Call:
    """`CONCAT([a, b])` as `CONCAT(a, b)`, and the like."""
    match call.function, call.arguments:
        case "CONCAT" | "MERGE", (ArrayLiteral(items=(_, _, *_) as items),):
            return replace(call, arguments=tuple(items))
        case "CONCAT_SEPARATOR", (separator, ArrayLiteral(items=(_, _, *_) as items)):
            return replace(call, arguments=(separator, *items))
        case "FLATTEN", (ArrayLiteral() as array,):
            return replace(call, arguments=(_evened(array, 1),))
        case "FLATTEN", (ArrayLiteral() as array, syntax.Literal(value=int(levels)) as depth):
            return replace(call, arguments=(_evened(array, levels), depth))
    return call


def _evened(array: ArrayLiteral, levels: int) -> ArrayLiteral:
    """`[1, [2]]` as `[1, 2]`, if flattening the levels that are written out leaves no arrays."""
    items = array.items
    for _ in range(min(levels, array.depth)):
        items = tuple(part for item in items for part in _parts(item))
    is_flat = all(isinstance(item, (syntax.Literal, syntax.ObjectLiteral)) for item in items)
    return replace(array, items=items) if is_flat else array


def _parts(node: Node) -> tuple[Node, ...]:
    return node.items if isinstance(node, ArrayLiteral) else (node,)


def without_array(node: Node) -> Node:
    """A comparison or a call on written arrays, in terms of their elements."""
    match node:
        case syntax.Call(
            function="ZIP",
            arguments=(ArrayLiteral(items=left), ArrayLiteral(items=right)),
            over=None,
        ) if len(left) == len(right):
            return syntax.ObjectLiteral(node.span, tuple(zip(left, right, strict=True)))
        case syntax.Binary(
            operator="==" | "!=", left=ArrayLiteral(items=left), right=ArrayLiteral(items=right)
        ) if len(left) == len(right) > 1:
            pairs = zip(left, right, strict=True)
            tests = tuple(replace(node, left=one, right=other) for one, other in pairs)
            return syntax.Logical(node.span, "AND" if node.operator == "==" else "OR", tests)
        case syntax.Binary(
            operator="IN" | "NOT IN", left=ArrayLiteral(items=left), right=ArrayLiteral() as rows
        ) if len(left) > 1 and rows.items and all(len(_parts(x)) == len(left) for x in rows.items):
            operator, connective = ("==", "OR") if node.operator == "IN" else ("!=", "AND")
            tests = tuple(replace(node, operator=operator, right=row) for row in rows.items)
            return syntax.Logical(node.span, connective, tests)
        case syntax.Call(arguments=(array,), over=None) if items := _literals(array):
            count = syntax.Literal(node.span, len(items))
            return {"LENGTH": count, "FIRST": items[0], "LAST": items[-1]}.get(node.function, node)
        case syntax.Index(index=syntax.Literal(value=int(at))) if items := _literals(node.base):
            return items[at] if at < len(items) else node
    return node


def _literals(node: Node) -> tuple[syntax.Literal, ...]:
    """The elements of an array of literals that differ in type."""
    if not isinstance(node, ArrayLiteral):
        return ()
    items = tuple(item for item in node.items if isinstance(item, syntax.Literal))
    kinds = {type(item.value) for item in items} - {type(None), float}
    return items if len(items) == len(node.items) and len(kinds) > 1 else ()


def as_key(node: Node) -> Node:
    """An array that is only sorted or told apart, as an object that compares in the same way."""
    if not (isinstance(node, ArrayLiteral) and node.items):
        return node
    names = (syntax.Literal(node.span, f"{at:06}") for at in range(len(node.items)))
    return syntax.ObjectLiteral(node.span, tuple(zip(names, node.items, strict=True)))
