"""From a query's clauses to its plan."""

import importlib
from collections.abc import Sequence

from workbench.engine.aql import clauses, collect, gathering, loops, plan, pushdown, windows
from workbench.engine.aql.catalog import Catalog
from workbench.engine.aql.habits import refuse_habits
from workbench.engine.aql.plan import Output
from workbench.engine.aql.rows import LARGEST_INLINED, Rows, Value
from workbench.engine.aql.values import Environment, Evaluator, ValueBinder
from workbench.engine.expressions import syntax
from workbench.engine.expressions.binder import pointing_at
from workbench.engine.expressions.conversions import MixedTypesError
from workbench.engine.expressions.syntax import Node
from workbench.engine.expressions.tree import Expr

# Importing it loads kernels that no other query needs.
TRAVERSAL_MODULE = "workbench.engine.aql.traversal.binding"


def bind_query(query: clauses.Query, catalog: Catalog, evaluator: Evaluator) -> Output:
    binder = ValueBinder(Environment(catalog, evaluator, _bind_subquery), Rows())
    return _QueryBinder(binder, is_outermost=True).bind(query)


def _bind_subquery(query: clauses.Query, outer: ValueBinder) -> Output:
    binder = ValueBinder(outer.environment, outer.rows.for_subquery())
    binder.current = outer.current
    return _QueryBinder(binder, is_outermost=False).bind(query)


class _QueryBinder:
    def __init__(self, values: ValueBinder, *, is_outermost: bool) -> None:
        self._values = values
        self._is_outermost = is_outermost
        # Before the outermost query's first FOR, a LET names a constant.
        self._in_preamble = is_outermost

    @property
    def _rows(self) -> Rows:
        return self._values.rows

    def bind(self, query: clauses.Query) -> Output:
        for at, clause in enumerate(query.clauses):
            allows_windows = isinstance(clause, (clauses.Let, clauses.Sort))
            self._values.windows_refused = "" if allows_windows else type(clause).__name__.upper()
            with pointing_at(clause.span):
                self._clause(clause, (*query.clauses[at + 1 :], query.value))
        self._values.windows_refused = ""
        value = self._returned(query.value)
        if self._values.gathered:
            return Output(plan.Start(), (), value)
        if query.distinct:
            return collect.distinct(self._rows, value)
        return Output(self._rows.plan, self._rows.order, value)

    def _returned(self, node: Node) -> Expr:
        if not self._is_outermost:
            return self._values.bind(node)
        calls: dict[syntax.Call, Expr] = {}
        self._values.gathered = calls
        try:
            value = self._values.bind(node)
        except MixedTypesError:
            # In `[id, DISCOVER_PROCESS(...)]`, the types are the lesser mistake.
            if calls and gathering.row_variable(self._rows, node, calls):
                raise gathering.rows_are_gone(self._rows, node, calls) from None
            raise
        if calls and value.variables:
            raise gathering.rows_are_gone(self._rows, node, calls)
        return value

    def _clause(self, clause: Node, scope: Sequence[Node]) -> None:
        values, rows = self._values, self._rows
        refuse_habits(clause)
        match clause:
            case clauses.For():
                self._in_preamble = False
                with pointing_at(clause.source.span):
                    rows.declare(clause.name, loops.bind_for(values, clause, scope))
                rows.row_variables.append(clause.name.name)
            case clauses.Traversal():
                self._in_preamble = False
                importlib.import_module(TRAVERSAL_MODULE).bind_traversal(values, clause, scope)
            case clauses.Filter():
                condition = values.condition(clause.condition)
                pushdown.push_filter(rows.plan, condition)
                rows.plan = plan.Filter(rows.plan, condition)
            case clauses.Let():
                self._let(clause)
            case clauses.Sort():
                keys = values.sortings(clause.keys)
                rows.sort(rows.sort_keys(keys))
            case syntax.Limit():
                skip, count = values.limit(clause)
                if count is not None:
                    pushdown.push_limit(rows.plan, rows.order, skip + count)
                    rows.plan = pushdown.stopping_early(rows, skip + count)
                rows.plan = plan.Limit(rows.plan, rows.order, skip, count)
            case clauses.Collect():
                self._in_preamble = False
                values.rows = collect.bind_collect(values, clause)
            case clauses.Window():
                windows.bind_window_clause(values, clause)

    def _let(self, clause: clauses.Let) -> None:
        value: Value = self._values.value(clause.value)
        if isinstance(value, Output) and _is_volatile(value):
            value = self._values.as_expr(value)  # so that every use sees the same rows
        if isinstance(value, Expr):
            is_constant = self._in_preamble and not value.variables
            if is_constant and (value.volatile or value.size >= LARGEST_INLINED):
                value = self._values.evaluate(value)
            value = self._rows.computed(value, clause.name.name)
        self._rows.declare(clause.name, value)
        if self._in_preamble and not (isinstance(value, Expr) and value.variables):
            self._rows.lasting.add(clause.name.name)


def _is_volatile(subquery: Output) -> bool:
    return subquery.value.volatile or any(step.volatile for step in subquery.plan.walk())
