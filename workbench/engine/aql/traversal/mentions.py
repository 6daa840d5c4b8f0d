"""What a query asks of a path: which attributes, and what all its steps must meet."""

import itertools
from collections.abc import Iterator, Sequence

from workbench.engine.aql import clauses
from workbench.engine.aql.traversal.tables import Mentions
from workbench.engine.aql.usage import mentioned_columns, uses
from workbench.engine.expressions import syntax
from workbench.engine.expressions.functions.registry import NEVER_THE_SAME
from workbench.engine.expressions.syntax import Name, Node

SIDES = ("vertices", "edges")


def together(*parts: Mentions) -> Mentions:
    known = [part for part in parts if part is not None]
    return set().union(*known) if len(known) == len(parts) else None


def of_row(variable: Name | None, scope: Sequence[Node]) -> Mentions:
    return set() if variable is None else mentioned_columns(variable.name, scope)


def asks_for_id(variable: Name, scope: Sequence[Node]) -> bool:
    """Whether `scope` reads a vertex's `_id`, or starts or ends a traversal at it."""
    for node in (part for clause in scope for part in clause.walk()):
        match node:
            case (
                syntax.Attribute(base=Name(name=variable.name), name="_id")
                | clauses.Traversal(start=Name(name=variable.name))
                | clauses.Traversal(goal=Name(name=variable.name))
            ):
                return True
    return False


def of_path(path: Name | None, side: str, scope: Sequence[Node]) -> Mentions:
    """The attributes that `scope` may ask of the path's vertices or edges."""
    if path is None:
        return set()
    mentioned: Mentions = set()
    pending = list(scope)
    while pending and mentioned is not None:
        node = pending.pop()
        match node:
            case syntax.Attribute(
                base=syntax.Index(base=array) | syntax.Call(arguments=(array,)) as element
            ) if _side(array, path) == side and _picks_one(element):
                mentioned.add(node.name)
                pending.extend(part for part in uses(element) if part is not array)
            case syntax.Expansion() | syntax.ArrayTest() if _side(node.array, path) == side:
                mentioned = together(mentioned, _of_elements(node))
                pending.extend(part for part in uses(node) if part is not node.array)
            case syntax.Call(function="LENGTH" | "COUNT", arguments=(array,)) if _side(array, path):
                pending.extend(filter(None, [node.over]))
            case syntax.Attribute() if _side(node, path):
                mentioned = None if node.name == side else mentioned
            case Name(name=path.name) | clauses.Into(projection=None, keep=None):
                return None
            case clauses.Assignment(value=None):
                pending.append(node.name)
            case _:
                pending.extend(uses(node))
    return mentioned


def _side(node: Node, path: Name) -> str:
    match node:
        case syntax.Attribute(base=Name(name=path.name)):
            return node.name
    return ""


def _picks_one(node: Node) -> bool:
    return not isinstance(node, syntax.Call) or node.function in ("FIRST", "LAST")


def _of_elements(node: syntax.Expansion | syntax.ArrayTest) -> Mentions:
    projection = getattr(node, "projection", None)
    named = mentioned_columns("CURRENT", list(filter(None, [node.condition, projection])))
    if isinstance(node, syntax.ArrayTest) or projection is not None:
        return named
    firsts = (part for part in node.rest.walk() if isinstance(part, syntax.Attribute))
    names = [part.name for part in firsts if isinstance(part.base, syntax.Element)]
    elements = sum(isinstance(part, syntax.Element) for part in node.rest.walk())
    return together(named, set(names) if len(names) == elements else None)


def lasting_conditions(clause: clauses.Traversal, scope: Sequence[Node]) -> list[Node]:
    """The conditions of the next FILTERs that, once a path fails them, every longer one fails."""
    filters = itertools.takewhile(lambda node: isinstance(node, clauses.Filter), scope)
    conditions = (part for node in filters for part in _conjuncts(*node.children()))
    return [condition for condition in conditions if _is_about_each_step(condition, clause)]


def _conjuncts(node: Node) -> Iterator[Node]:
    if isinstance(node, syntax.Logical) and node.operator == "AND":
        for operand in node.operands:
            yield from _conjuncts(operand)
    else:
        yield node


def _is_about_each_step(condition: Node, clause: clauses.Traversal) -> bool:
    match condition:
        case syntax.Quantified(array=syntax.Expansion(limit=None) as steps):
            others = [condition.value, *(it for it in uses(steps) if it is not steps.array)]
            array = steps.array
        case syntax.ArrayTest(condition=Node() as test, array=array):
            others = [test]
        case _:
            return False
    if clause.path is None or not _side(array, clause.path):
        return False
    own = {name.name for name in clause.variables}
    return condition.quantifier.kind in ("ALL", "NONE") and not any(
        isinstance(part, Name) and (part.name in own or part.name.upper() in NEVER_THE_SAME)
        for other in others
        for part in other.walk()
    )
