"""A final RETURN in which a function gathers all rows, so that the query gives one."""

from collections.abc import Collection, Iterator

from workbench.engine.aql.rows import Rows
from workbench.engine.aql.usage import uses
from workbench.engine.errors import QueryError
from workbench.engine.expressions import syntax
from workbench.engine.expressions.syntax import Node


def rows_are_gone(rows: Rows, node: Node, calls: Collection[syntax.Call]) -> QueryError:
    """For a `node` that uses the rows, besides in what the `calls` gather."""
    call, name = next(iter(calls)), row_variable(rows, node, calls)
    used = "a value of each row" if name is None else f"`{name.name}`"
    return QueryError(
        f"{call.function} gathers all rows into one, so the rest of RETURN cannot use {used}.",
        (name or call).span,
        hint="For a result in each row, call it in a LET, or give it an array of arrays.",
    )


def row_variable(rows: Rows, node: Node, calls: Collection[syntax.Call]) -> syntax.Name | None:
    """The first of the loop's variables that is used outside what the calls gather."""
    variables = rows.loop_variables()
    names = _names(node, {call.arguments[0] for call in calls})
    return next((name for name in names if name.name in variables), None)


def _names(node: Node, skipped: Collection[Node]) -> Iterator[syntax.Name]:
    if node in skipped:
        return
    if isinstance(node, syntax.Name):
        yield node
    for child in uses(node):
        yield from _names(child, skipped)
