"""From the tables that a traversal names to its graph, its start and its weights."""

from collections.abc import Sequence

import numpy as np

from workbench.engine.aql import clauses
from workbench.engine.aql.catalog import Reference
from workbench.engine.aql.loops import table_named_by
from workbench.engine.aql.traversal.arcs import BACKWARD, BOTH, FORWARD
from workbench.engine.aql.traversal.ends import usual_ends
from workbench.engine.aql.traversal.options import Options
from workbench.engine.aql.traversal.tables import Documents, Mentions, Table
from workbench.engine.aql.usage import VERTEX_KEYS
from workbench.engine.aql.values import ValueBinder
from workbench.engine.errors import QueryError, suggest
from workbench.engine.expressions import syntax
from workbench.engine.expressions.binder import pointing_at
from workbench.engine.expressions.conversions import a_kind
from workbench.engine.expressions.syntax import Node
from workbench.engine.tables import types
from workbench.engine.tables.coding import plain

ID_ENDS, PLAIN_ENDS = ("_from", "_to"), ("source", "target")
WAYS = {"OUTBOUND": FORWARD, "INBOUND": BACKWARD, "ANY": BOTH}


def edge_tables(
    binder: ValueBinder, clause: clauses.Traversal, options: Options, mentions: Mentions
) -> tuple[list[Table], tuple[int, ...]]:
    """Each table once, and the ways in which its edges are followed."""
    tables, ways = [], dict[Reference, int]()
    for entry in clause.tables:
        with pointing_at(entry.table.span):
            reference, way = _reference(binder, entry.table), WAYS[entry.direction]
            if reference not in ways:
                source = binder.catalog.source(reference)
                ends = _ends(reference.shown, source.names, options)
                tables.append(Table(reference.shown, source, ends, mentions))
            if ways.setdefault(reference, way) != way:
                message = f"`{reference.shown}` is named twice, with different directions."
                raise QueryError(message, hint="To follow its edges both ways, write ANY.")
    return tables, tuple(ways.values())


def _reference(binder: ValueBinder, node: Node) -> Reference:
    if (reference := table_named_by(binder, node)) is None:
        hint = "To follow some of a table's edges, run that query first and pass its result."
        raise QueryError("A traversal needs a table here, not a value.", hint=hint)
    # ArangoDB reads a string here as the name of a collection.
    name = binder.catalog.bound(node.name) if isinstance(node, syntax.Bind) else reference.name
    if isinstance(name, str) and binder.catalog.has_table(name):
        return Reference("table", name)
    return reference


def _ends(table: str, names: Sequence[str], options: Options) -> tuple[str, str]:
    # An empty list of rows does not say which columns it has.
    if options.ends is not None:
        for name in options.ends if names else ():
            _require(name, table, names)
        return options.ends
    for ends in (ID_ENDS, PLAIN_ENDS):
        if not names or set(ends) <= set(names):
            return ends
    if usual := usual_ends(names):
        return usual[0]
    raise QueryError(
        f"The edge table `{table}` has no columns `_from` and `_to`, nor `source` and `target`.",
        hint='Name its two ends, as in `OPTIONS { from: "payer", to: "payee" }`. '
        + suggest("", names, "columns"),
    )


def _require(name: str, table: str, names: Sequence[str]) -> None:
    if name not in names:
        hint = suggest(name, names, "columns")
        raise QueryError(f"`{table}` has no column named `{name}`.", hint=hint)


def has_ids(edges: Sequence[Table], options: Options) -> bool:
    """Whether the edges hold `table/key`, rather than plain keys."""
    if options.ends is not None or options.vertices is not None:
        return False
    kinds = {table.keys == ID_ENDS: table.name for table in edges if table.names}
    if len(kinds) > 1:
        message = f"`{kinds[True]}` holds ids, and `{kinds[False]}` plain keys."
        raise QueryError(message, hint="Give both `_from` and `_to`, or `source` and `target`.")
    return False not in kinds


def vertex_table(binder: ValueBinder, options: Options, mentions: Mentions) -> Table | None:
    if options.vertices is None:
        return None
    with pointing_at(options.vertices.span):
        reference = _reference(binder, options.vertices)
        source = binder.catalog.source(reference)
        key = options.key or next((name for name in VERTEX_KEYS if name in source.names), None)
        if key is None:
            hint = 'Name it, as in `key: "code"`. ' + suggest("", source.names, "columns")
            raise QueryError(f"Which column of `{reference.shown}` has the keys?", hint=hint)
        _require(key, reference.shown, source.names)
        return Table(reference.shown, source, [key], mentions)


def weights_of(edges: Documents, options: Options) -> np.ndarray | None:
    if (name := options.weight) is None or not edges.names():
        return None
    _require(name, "`, `".join(table.name for table in edges.tables), edges.names())
    parts = []
    for table in edges.tables:
        column = table.column(name)
        type = table.types.get(name, types.NULL)
        if type != types.NULL and not types.is_number(type):
            raise QueryError(f"A weight is a number, and `{name}` is {a_kind(type)}.")
        column = column if types.is_number(column.type) else plain(column)
        weights = column.cast(types.FLOAT, safe=False).to_numpy()
        if np.isnan(least := weights.min(initial=0)):
            weights = np.where(np.isnan(weights), options.default_weight, weights)
            least = weights.min()
        if least < 0:
            message = f"`{table.name}` has the negative weight {least:g} in `{name}`."
            raise QueryError(message, hint="Shortest paths need weights from 0 up.")
        parts.append(weights)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
