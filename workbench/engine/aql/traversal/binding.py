"""From a traversal's clause to its place in the plan."""

import contextlib
import dataclasses
from collections.abc import Sequence

import pyarrow as pa

from workbench.engine.aql import clauses, plan
from workbench.engine.aql.rows import Rows
from workbench.engine.aql.traversal import growth, mentions, opening
from workbench.engine.aql.traversal.graph import Edges, Graph, GraphOfIds
from workbench.engine.aql.traversal.links import check_ids
from workbench.engine.aql.traversal.options import Options, options_of
from workbench.engine.aql.traversal.search import Condition, Search
from workbench.engine.aql.traversal.tables import Mentions
from workbench.engine.aql.traversal.variables import Variables
from workbench.engine.aql.usage import VERTEX_KEYS
from workbench.engine.aql.values import ValueBinder
from workbench.engine.errors import QueryError
from workbench.engine.expressions import literals, logic, tree
from workbench.engine.expressions.binder import pointing_at
from workbench.engine.expressions.conversions import a_kind, common_type
from workbench.engine.expressions.functions.objects import attribute
from workbench.engine.expressions.syntax import Name, Node
from workbench.engine.expressions.tree import Column, Constant, Expr
from workbench.engine.tables import types

_ID_HINT = 'Give the id itself, as in `CONCAT("table/", row._key)`.'


def bind_traversal(binder: ValueBinder, clause: clauses.Traversal, scope: Sequence[Node]) -> None:
    """Multiply the rows by their paths. `scope` is the rest of the query."""
    options = options_of(binder, clause)
    graph, ends = _open(binder, clause, options, [*filter(None, [clause.prune]), *scope])
    with pointing_at((clause.options or clause).span):
        weights = opening.weights_of(graph.edges, options)
    prune = _prune(binder, clause, graph, options, scope)
    depths = options.least_depth, options.most_depth
    variables = Variables(binder, graph, clause, scope, depths)

    rows = binder.rows
    search = Search(dataclasses.replace(rows), graph, options, ends, weights, variables, prune)
    joined = search.joined()
    rows.plan, rows.order = joined.plan, joined.order
    if clause.goal is None:
        rows.stoppable = plan.Stoppable(rows.plan, rows.order, search.limited)
    _declare(rows, clause, variables)


def _declare(rows: Rows, clause: clauses.Traversal, variables: Variables) -> None:
    for name, value in zip(clause.variables, variables.values, strict=True):
        rows.declare(name, value)
        rows.row_variables.append(name.name)


def _open(
    binder: ValueBinder, clause: clauses.Traversal, options: Options, scope: Sequence[Node]
) -> tuple[Graph, list[Expr]]:
    """The graph, and the ids of the start and any goal."""

    def mentioned(variable: Name | None, side: str) -> Mentions:
        of_path = mentions.of_path(clause.path, side, scope)
        return mentions.together(mentions.of_row(variable, scope), of_path)

    weight = set(filter(None, [options.weight]))
    of_edges = mentions.together(mentioned(clause.edge, "edges"), weight)
    of_vertices = mentioned(clause.name, "vertices")
    tables, ways = opening.edge_tables(binder, clause, options, of_edges)
    memo, nodes = binder.environment.evaluator.memo, list(filter(None, [clause.start, clause.goal]))
    has_ids = opening.has_ids(tables, options)
    vertices = opening.vertex_table(binder, options, of_vertices)
    keys = ["_id"] if has_ids else [*(vertices.keys if vertices else ()), *VERTEX_KEYS]
    ends = [_end(binder, node, keys) for node in nodes]
    # With plain keys, only a look at all edges tells whether the start is a vertex at depth 0.
    is_local = clause.goal is None and (has_ids or options.least_depth > 0)
    edges = Edges(tables, ways, _lone(ends[0]) if is_local else None, options.most_depth)
    if has_ids:
        for table in tables:  # if the edges hold no ids, that is the mistake rather than the start
            check_ids(table)
        _check_ends(nodes, ends, types.STRING)
        starts = _tables_named_by(binder, ends[0])
        return GraphOfIds(memo, binder.catalog, edges, starts, of_vertices), ends
    graph = Graph(memo, edges, vertices)
    _check_ends(nodes, ends, graph.network.ids.type)
    return graph, ends


def _lone(start: Expr) -> pa.Array | None:
    if isinstance(start, Constant) and start.value is not None:
        return pa.array([start.value], start.type)
    return None


def _check_ends(nodes: Sequence[Node], ends: Sequence[Expr], type: types.Type) -> None:
    for node, end in zip(nodes, ends, strict=True):
        try:
            common_type(end.type, type)
        except TypeError:
            message = f"A vertex is named by {a_kind(type)} here, not {a_kind(end.type)}."
            raise QueryError(message, node.span) from None


def _end(binder: ValueBinder, node: Node, keys: Sequence[str]) -> Expr:
    """A start or a goal, as a constant or a column. A row stands for the first of its `keys`."""
    with pointing_at(node.span):
        end = binder.bind(node)
        if types.is_object(end.type):
            end = _key_of(binder, end, keys)
        if pa.types.is_nested(end.type):
            message = f"One vertex is needed here, not {a_kind(end.type)}."
            raise QueryError(message, hint="Loop over them with FOR.")
        if end.variables or end.volatile:
            return binder.rows.columns([end])[0]
        return end if isinstance(end, Constant) else binder.evaluate(end)


def _key_of(binder: ValueBinder, row: Expr, keys: Sequence[str]) -> Expr:
    if (key := next((key for key in keys if key in row.type.names), None)) is not None:
        return attribute(row, key)
    if keys == ["_id"] and (id := _implied_id(binder, row)) is not None:
        return id
    hint = _ID_HINT if keys == ["_id"] else "Give the key itself."
    raise QueryError(f"This row has no `{keys[0]}` to say which vertex it is.", hint=hint)


def _implied_id(binder: ValueBinder, row: Expr) -> Expr | None:
    """The id of a traversal's vertex, or of a table's own row with a `_key`."""
    if isinstance(row, Column):
        return binder.environment.attributes.get(row, {}).get("_id")
    if not isinstance(row, tree.Object) or "_key" not in row.columns:
        return None
    key = attribute(row, "_key")
    steps = [binder.rows.plan, *binder.rows.enclosing]
    while steps and key.type in (types.STRING, types.INTEGER):
        step = steps.pop()
        if (
            isinstance(step, plan.Scan)
            and key in step.names
            and binder.catalog.has_table(step.label)
        ):
            prefix = tree.text(f"{step.label}/")
            return tree.apply("({0} || CAST({1} AS VARCHAR))", types.STRING, prefix, key)
        steps.extend(step.inputs)
    return None


def _tables_named_by(binder: ValueBinder, start: Expr) -> list[str] | None:
    """The tables that the paths start in. None where the rows cannot be looked at yet."""
    if isinstance(start, Constant):
        name, slash, _ = (literals.to_python(start) or "").partition("/")
        return [name] if slash else None
    if start.type == types.STRING:
        sql = "CASE WHEN contains({0}, '/') THEN split_part({0}, '/', 1) END"
        with contextlib.suppress(QueryError):
            return binder.possible_names(tree.apply(sql, types.STRING, start)) or None
    return None


def _prune(
    binder: ValueBinder,
    clause: clauses.Traversal,
    graph: Graph,
    options: Options,
    scope: Sequence[Node],
) -> Condition | None:
    # With "global", a path that is cut short would leave its vertices to other paths.
    is_global = options.unique == growth.ALL_VERTICES
    lasting = (
        [] if is_global or options.most_depth < 2 else mentions.lasting_conditions(clause, scope)
    )
    written = list(filter(None, [clause.prune]))
    if not written and not lasting:
        return None
    variables = Variables(binder, graph, clause, [*written, *lasting], (0, options.most_depth))
    condition = Condition(variables)
    rows = dataclasses.replace(binder.rows.for_subquery(), plan=condition.batch, enclosing=())
    _declare(rows, clause, variables)
    inner = ValueBinder(binder.environment, rows)
    inner.current, inner.windows_refused = binder.current, "PRUNE"
    tests = [*map(inner.condition, written), *(logic.negate(inner.condition(it)) for it in lasting)]
    return condition.close(plan.Filter(rows.plan, logic.any_of(tests)))
