"""`COLLECT` and `RETURN DISTINCT`."""

import itertools

from workbench.engine.aggregates.functions import Aggregation, Measure, first
from workbench.engine.aggregates.ranking import ROW_NUMBER
from workbench.engine.aql import clauses, plan
from workbench.engine.aql.plan import Output, SortKey
from workbench.engine.aql.rows import Members, Rows, map_leaves
from workbench.engine.aql.values import ValueBinder
from workbench.engine.aql.windows import add_window
from workbench.engine.errors import QueryError, suggest
from workbench.engine.expressions import syntax, tree
from workbench.engine.expressions.functions.objects import attribute
from workbench.engine.expressions.tree import Column, Expr
from workbench.engine.tables import types

MOST_GROUPING_SETS = 4096
MOST_KEYS_IN_SETS = 62


def bind_collect(before: ValueBinder, clause: clauses.Collect) -> Rows:
    """The rows after a COLLECT."""
    old = before.rows
    names, sets = _keys_and_sets(clause.grouping)
    aggregate = plan.Aggregate(old.plan, old.order, sets=sets)
    rows = Rows(
        aggregate,
        variables={name: old.variables[name] for name in old.variables if name in old.lasting},
        lasting=old.lasting,
        dropped=old.dropped | old.loop_variables().keys(),
        grouping_id=None if sets is None else aggregate.grouping_id,
        enclosing=old.enclosing,
    )
    for key in names:
        value = _bare_key(before, key.name) if key.value is None else before.bind(key.value)
        rows.declare(key.name, _add_key(aggregate, value, key.name.name))
    rows.order = aggregate.output_order()

    def measure(call: syntax.Call) -> Expr:
        aggregation = before.aggregation(call)
        return aggregation.then(aggregate.measure(aggregation.measure))

    after = ValueBinder(before.environment, rows)
    after.windows_refused = before.windows_refused
    for entry in clause.aggregates:
        value = after.aggregate_entry(entry, measure)
        rows.declare(entry.name, rows.computed(value, entry.name.name))
    if clause.into is not None:
        rows.declare(clause.into.name, Members(aggregate, _member(before, clause.into)))
    aggregate.input = old.plan  # subqueries in the keys and measures have added steps
    return rows


def _add_key(aggregate: plan.Aggregate, value: Expr, label: str) -> Expr:
    def add(part: Expr) -> Expr:
        column = Column(part.type, label=label)
        aggregate.keys[column] = part
        return column

    # A key that a set leaves out is null as a whole, so there an object stays in one piece.
    whole = aggregate.sets is not None or (isinstance(value, tree.Object) and not value.args)
    return add(value) if whole else map_leaves(value, add)


def _keys_and_sets(
    grouping: clauses.Grouping,
) -> tuple[list[clauses.Assignment], tuple[tuple[int, ...], ...] | None]:
    keys = list(grouping.lists[0])
    everything = tuple(range(len(keys)))
    if grouping.kind == "KEYS":
        return keys, None
    if grouping.kind == "CUBE":
        _check_size(grouping, len(keys), 2 ** len(keys))
        choices = itertools.product((True, False), repeat=len(keys))
        return keys, tuple(tuple(itertools.compress(everything, kept)) for kept in choices)
    if grouping.kind == "ROLLUP":
        _check_size(grouping, len(keys), len(keys) + 1)
        return keys, tuple(everything[:length] for length in range(len(keys), -1, -1))

    by_name: dict[str, clauses.Assignment] = {}
    for key in itertools.chain.from_iterable(grouping.lists):
        if key.name.name in by_name and key.value is not None:
            message = f"The key `{key.name.name}` is assigned twice."
            raise QueryError(message, key.span, hint="After its first set, write only its name.")
        by_name.setdefault(key.name.name, key)
    _check_size(grouping, len(by_name), len(grouping.lists))
    position = {name: at for at, name in enumerate(by_name)}
    sets = (sorted({position[key.name.name] for key in listed}) for listed in grouping.lists)
    return list(by_name.values()), tuple(map(tuple, sets))


def _check_size(grouping: clauses.Grouping, keys: int, sets: int) -> None:
    if sets > MOST_GROUPING_SETS:
        raise QueryError(
            f"{keys} keys make {sets:,} grouping sets, and the limit is {MOST_GROUPING_SETS:,}.",
            grouping.span,
            hint="Use ROLLUP, or list the sets that you need with GROUPING SETS.",
        )
    if keys > MOST_KEYS_IN_SETS:
        raise QueryError(f"Grouping sets take at most {MOST_KEYS_IN_SETS} keys.", grouping.span)


def _bare_key(binder: ValueBinder, key: syntax.Name) -> Expr:
    rows = binder.rows
    if key.name in rows.variables:
        return binder.bind(key)
    columns: dict[str, list[str]] = {}
    for variable in rows.row_variables:
        row = binder.as_expr(rows.variables[variable])
        if types.is_object(row.type):
            for name in getattr(row, "columns", ()) or row.type.names:
                columns.setdefault(name, []).append(variable)
    owners = columns.get(key.name, [])
    if len(owners) == 1:
        return attribute(binder.as_expr(rows.variables[owners[0]]), key.name)
    if owners:
        message = f"`{key.name}` is a column of both `{owners[0]}` and `{owners[1]}`."
        raise QueryError(message, key.span, hint=f"Write `{key.name} = {owners[0]}.{key.name}`.")
    hint = suggest(key.name, [*columns, *rows.variables], "choices")
    raise QueryError(f"There is no variable or column named `{key.name}`.", key.span, hint=hint)


def _member(binder: ValueBinder, into: clauses.Into) -> Expr:
    if into.projection is not None:
        return binder.bind(into.projection)
    if into.keep is not None:
        return tree.make_object({name.name: binder.bind(name) for name in into.keep})
    variables = binder.rows.loop_variables()
    return tree.make_object({name: binder.as_expr(value) for name, value in variables.items()})


def distinct(rows: Rows, value: Expr) -> Output:
    """Each value once, in the order of first appearance."""
    match rows.order:
        case (SortKey(column, False),) if _is_position(rows.plan, column):
            place: Expr = column
        case _ if rows.plan.is_partitioned():
            return _distinct_without_numbering(rows, value)
        case _:
            place = add_window(rows, Aggregation(ROW_NUMBER), (), (), None)
    aggregate = plan.Aggregate(rows.plan, ())
    value = _add_key(aggregate, value, "value")
    earliest = aggregate.measure(Measure("min", types.INTEGER, (place,)))
    return Output(aggregate, (SortKey(earliest),), value)


def _distinct_without_numbering(rows: Rows, value: Expr) -> Output:
    """Numbering needs all rows in one place. Each value's first sort keys order it as well."""
    aggregate = plan.Aggregate(rows.plan, rows.order)
    value = _add_key(aggregate, value, "value")
    order = tuple(
        SortKey(aggregate.measure(first(column).measure), descending)
        for column, descending in rows.order
    )
    return Output(aggregate, order, value)


def _is_position(rows: plan.Plan, column: Column) -> bool:
    return any(isinstance(step, plan.Scan) and step.position == column for step in rows.walk())
