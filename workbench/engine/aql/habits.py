"""Habits from SQL and pandas that are valid AQL with a meaning that no one intends."""

from workbench.engine.aql import clauses
from workbench.engine.errors import QueryError
from workbench.engine.expressions import syntax
from workbench.engine.expressions.syntax import Node


def refuse_habits(clause: Node) -> None:
    if isinstance(clause, clauses.Sort):
        for item in clause.keys:
            if _is_text_or_number(item.key):
                hint = "Sort by a value of the row, like `SORT row.price`."
                raise QueryError("Sorting by a constant would do nothing.", item.span, hint=hint)
    elif isinstance(clause, clauses.Filter):
        _refuse_bare_alternatives(clause.condition)


def _refuse_bare_alternatives(condition: Node) -> None:
    """`x == 1 OR 2` holds for every row."""
    if not isinstance(condition, syntax.Logical):
        return
    first, *others = condition.operands
    compares = isinstance(first, syntax.Binary) and first.operator in ("==", "!=", "LIKE")
    for operand in others:
        if compares and _is_text_or_number(operand):
            message = "This value is not compared with anything."
            hint = "To match one of several values, write `x IN [a, b]`."
            raise QueryError(message, operand.span, hint=hint)
    for operand in condition.operands:
        _refuse_bare_alternatives(operand)


def _is_text_or_number(node: Node) -> bool:
    return isinstance(node, syntax.Literal) and type(node.value) in (str, int, float)
