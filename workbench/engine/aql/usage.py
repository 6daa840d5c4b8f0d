"""Which columns of a table a query mentions, so that no others are read."""

from collections.abc import Sequence
from dataclasses import replace

from workbench.engine.aql import clauses
from workbench.engine.expressions import syntax
from workbench.engine.expressions.syntax import Node

# Where edges hold plain keys, a row stands for the vertex in the first of these that it has.
VERTEX_KEYS = ("_key", "node", "id")


def mentioned_columns(variable: str, scope: Sequence[Node]) -> set[str] | None:
    """The attributes of a row that `scope` may ask for. None where it uses the whole row."""
    groups: set[str] = set()
    mentioned: set[str] = set()
    pending = list(reversed(scope))
    while pending:
        node = pending.pop()
        if isinstance(node, syntax.Attribute) and _is_name(node.base, {variable}):
            mentioned.add(node.name)
        elif (name := _attribute_of_members(node, groups, variable)) is not None:
            mentioned.add(name)
        elif _is_name(node, {variable, *groups}):
            return None
        elif isinstance(node, clauses.Assignment) and node.value is None:
            mentioned.add(node.name.name)
            pending.append(node.name)
        elif isinstance(node, clauses.Into) and node.projection is None:
            if groups:  # the first COLLECT's groups may be gathered whole
                return None
            groups.add(node.name.name)
        elif isinstance(node, clauses.Collect):
            row_counts = [entry for entry in node.aggregates if _counts(entry.value, {variable})]
            pending.extend(part for part in reversed(uses(node)) if part not in row_counts)
        elif isinstance(node, clauses.Traversal) and not _names_a_key(node):
            ends = [end for end in (node.start, node.goal) if end and _is_name(end, {variable})]
            mentioned.update(("_id", *VERTEX_KEYS) if ends else ())
            pending.extend(part for part in reversed(uses(node)) if part not in ends)
        elif not _counts(node, groups):
            pending.extend(reversed(uses(node)))
    return mentioned


def uses(node: Node) -> list[Node]:
    """The parts of a node, without the name that it declares or calls."""
    declared = getattr(node, "name", None)
    return [child for child in node.children() if child is not declared]


def rows_of(table: Node) -> clauses.Query:
    """The loop that a table's name stands for where an array is expected."""
    row = syntax.Name(table.span, "a row")
    return clauses.Query(table.span, (clauses.For(table.span, row, table),), False, row)


def column_of(expansion: syntax.Expansion) -> clauses.Query | None:
    """`table[*].price` as a loop that mentions only that column. None for other expansions."""
    rows = rows_of(expansion.array)

    def of_row(path: Node) -> Node | None:
        if isinstance(path, syntax.Element):
            return rows.value
        if isinstance(path, syntax.Attribute) and (base := of_row(path.base)) is not None:
            return replace(path, base=base)
        return None

    value = of_row(expansion.rest) if expansion.projection is None else None
    return None if value is None else replace(rows, value=value)


def without_values(query: clauses.Query) -> clauses.Query:
    """A query with as many results, which does not mention a loop's row just to return it."""
    loops = {clause.name.name for clause in query.clauses if isinstance(clause, clauses.For)}
    is_grouped = any(isinstance(clause, clauses.Collect) for clause in query.clauses)
    if query.distinct or is_grouped or not _is_name(query.value, loops):
        return query
    return replace(query, value=syntax.Literal(query.value.span, True))


def _names_a_key(traversal: clauses.Traversal) -> bool:
    entries = traversal.options.entries if traversal.options else ()
    return any(getattr(name, "value", "key") == "key" for name, _ in entries)


def _is_name(node: Node, names: set[str]) -> bool:
    return isinstance(node, syntax.Name) and node.name in names


def _counts(node: Node, names: set[str]) -> bool:
    return (
        isinstance(node, syntax.Call)
        and node.function in ("COUNT", "LENGTH")
        and node.over is None
        and len(node.arguments) == 1
        and _is_name(node.arguments[0], names)
    )


def _attribute_of_members(node: Node, groups: set[str], variable: str) -> str | None:
    """The `price` of `group[*].row.price`."""
    if not (isinstance(node, syntax.Expansion) and _is_name(node.array, groups)):
        return None
    match node:
        case syntax.Expansion(
            condition=None,
            limit=None,
            projection=None,
            rest=syntax.Attribute(base=syntax.Attribute(base=syntax.Element()) as row) as column,
        ) if row.name == variable:
            return column.name
    return None
