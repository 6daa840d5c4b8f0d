"""AQL's expressions: variables, subqueries, aggregates and windows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from workbench.engine.aggregates import functions
from workbench.engine.aggregates.functions import AGGREGATES, Aggregation
from workbench.engine.aggregates.ranking import WINDOW_FUNCTIONS
from workbench.engine.aql import clauses, gathering, plan, usage, windows
from workbench.engine.aql.catalog import Catalog
from workbench.engine.aql.plan import Output
from workbench.engine.aql.rows import Collection, Members, Rows, Value
from workbench.engine.aql.vocabulary import FUNCTIONS
from workbench.engine.columns.memo import ColumnMemo
from workbench.engine.errors import QueryError, suggest
from workbench.engine.expressions import comparisons, literals, syntax, tree, tuples
from workbench.engine.expressions.binder import ExpressionBinder, pointing_at, read
from workbench.engine.expressions.functions.domain import Computation
from workbench.engine.expressions.functions.registry import Fixed
from workbench.engine.expressions.syntax import Node
from workbench.engine.expressions.tree import Column, Expr
from workbench.engine.tables import types

MOST_COMPUTED_NAMES = 1000


class Evaluator(Protocol):
    memo: ColumnMemo

    def constant(self, output: Output, *, needed_to_plan: bool) -> Expr:
        """The value of the one row that a plan gives."""


@dataclass(frozen=True)
class Environment:
    """What all parts of one query share. `subquery` binds a query inside another.

    Some columns are costly to build. `lengths` and `attributes` have their parts on their own.
    """

    catalog: Catalog
    evaluator: Evaluator
    subquery: Callable[[clauses.Query, ValueBinder], Output]
    lengths: dict[Column, Column] = field(default_factory=dict)
    attributes: dict[Column, Mapping[str, Expr]] = field(default_factory=dict)


class ValueBinder(ExpressionBinder):
    """Binds expressions against `rows`, to which windows and subqueries add steps.

    `windows_refused` names the clause being bound, if it allows no OVER. Inside an AGGREGATE
    entry, `aggregate` takes over the calls of aggregates. In the final RETURN, `gathered` has the
    calls that have gathered all rows.
    """

    def __init__(self, environment: Environment, rows: Rows) -> None:
        super().__init__()
        self.environment = environment
        self.catalog = environment.catalog
        self.rows = rows
        self.windows_refused = ""
        self.aggregate: Callable[[syntax.Call], Expr] | None = None
        self.gathered: dict[syntax.Call, Expr] | None = None
        self._collections: dict[Node, Collection] = {}

    def function_names(self) -> Sequence[str]:
        return list(FUNCTIONS)

    def evaluate(self, expr: Expr) -> Expr:
        output = Output(plan.Start(), (), expr)
        return self.environment.evaluator.constant(output, needed_to_plan=True)

    def possible_names(self, name: Expr) -> list[str]:
        """Runs the query so far, because a result's columns must be known before it is made."""
        rows = self.rows.everywhere(name)
        if Output(rows.plan, (), name).outer_variables():
            return super().possible_names(name)
        if name.volatile or any(step.volatile for step in rows.plan.walk()):
            raise QueryError("The name of an attribute cannot depend on RAND.")
        if types.is_array(name.type):
            name = rows.unnest(name, "name")
        aggregate = plan.Aggregate(rows.plan, ())
        output = Output(aggregate, (), aggregate.measure(functions.unique(name).measure))
        found = self.environment.evaluator.constant(output, needed_to_plan=True)
        if isinstance(found, tree.Values) and len(found.array) > MOST_COMPUTED_NAMES:
            message = f"This makes more than {MOST_COMPUTED_NAMES:,} attributes."
            raise QueryError(message, hint="Return the names as values, one a row.")
        return sorted(text for text in literals.to_python(found) if text is not None)

    def sortings(self, sortings: Sequence[syntax.Sorting]) -> list[tuple[Expr, bool]]:
        return [(self.bind(tuples.as_key(item.key)), item.descending) for item in sortings]

    def value(self, node: Node) -> Value:
        """Bind an expression, leaving an array that is still rows as it is."""
        return self.collection(node) or self.bind(node)

    def as_expr(self, value: Value) -> Expr:
        return value if isinstance(value, Expr) else self.reduce(value, functions.push(value.value))

    def collection(self, node: Node, *, counted: bool = False) -> Collection | None:
        """The rows of an array. If they are only `counted`, their values may be left out."""
        # Remembered, because a caller that cannot use it binds the node again.
        if node not in self._collections:
            with pointing_at(node.span):
                if (found := self._find_collection(node, counted)) is None:
                    return None
            if self.current is not None:
                return found
            self._collections[node] = found
        return self._collections[node]

    def _find_collection(self, node: Node, counted: bool) -> Collection | None:
        if self._is_table(node):
            node = usage.rows_of(node)
        match node:
            case clauses.Query():
                query = usage.without_values(node) if counted else node
                return self.environment.subquery(query, self)
            case syntax.Name() if node.name in self.rows.variables:
                value = self.rows.variables[node.name]
                return None if isinstance(value, Expr) else value
            case syntax.Expansion(flatten=0, condition=None, limit=None):
                return self._expanded(node)
        return None

    def _is_table(self, node: Node) -> bool:
        if isinstance(node, syntax.Name):
            is_variable = node.name in self.rows.variables or node.name in self.rows.dropped
            return not is_variable and self.catalog.has_table(node.name)
        return isinstance(node, syntax.Bind) and node.name.startswith("@")

    def _expanded(self, node: syntax.Expansion) -> Collection | None:
        if self._is_table(node.array) and (column := usage.column_of(node)) is not None:
            return self.environment.subquery(column, self)
        if node.projection is not None or (inner := self.collection(node.array)) is None:
            return None
        value = self.project(node, inner.value)
        return inner.with_value(value) if value.variables <= inner.value.variables else None

    def map_elements(self, array: Expr, change: Callable[[Expr], Expr], node: Node) -> Expr:
        if not _needs_current_as_rows(node):
            return super().map_elements(array, change, node)
        outer, refused = self.rows, self.windows_refused
        self.rows = inner = outer.for_subquery()
        self.windows_refused = refused or "this `[*]`"
        try:
            value = change(inner.unnest(array, "CURRENT"))
        finally:
            self.rows, self.windows_refused = outer, refused
        return self.as_expr(Output(inner.plan, inner.order, value))

    def reduce(self, collection: Collection, aggregation: Aggregation) -> Expr:
        """An aggregate over all of a collection."""
        if isinstance(collection, Members):
            return aggregation.then(collection.aggregate.measure(aggregation.measure))
        aggregate = plan.Aggregate(collection.plan, collection.order)
        result = aggregate.measure(aggregation.measure)
        outer = aggregate.outer_variables()
        if not outer:
            output = Output(aggregate, (), aggregation.then(result))
            return self.environment.evaluator.constant(output, needed_to_plan=False)
        if any(isinstance(variable, tree.Parameter) for variable in outer):
            hint = "Loop over the array with FOR instead."
            raise QueryError("A subquery cannot use CURRENT here.", hint=hint)
        column = Column(result.type, label="subquery")
        self.rows.plan = plan.Lookup(self.rows.plan, column, aggregate, result)
        return aggregation.then(column)

    def resolve(self, node: Node) -> Expr:
        if collection := self.collection(node):
            return self.as_expr(collection)
        if isinstance(node, syntax.Bind):
            return self.catalog.constant(node.name)
        assert isinstance(node, syntax.Name)
        if node.name not in self.rows.variables:
            raise self._unknown_variable(node.name)
        return self.as_expr(self.rows.variables[node.name])

    def _unknown_variable(self, name: str) -> QueryError:
        if name in self.rows.dropped and self.aggregate is not None:
            message = f"`{name}` differs from row to row, so it must be inside an aggregate."
            return QueryError(message, hint="Write SUM(...), MAX(...) or the like around it.")
        if name in self.rows.dropped:
            hint = "Make what you need a key, or add it to AGGREGATE."
            return QueryError(f"The variable `{name}` is gone after COLLECT.", hint=hint)
        hint = suggest(name, self.rows.variables, "variables")
        if name.upper() == "CURRENT":
            hint = "The element inside `[* ...]` and `[? ...]` is `CURRENT`, in capitals."
        if name in self.catalog.binds:
            hint = f"To use the value from outside the query, write `@{name}`."
        for variable, row in self.rows.variables.items():
            if isinstance(row, tree.Object) and name in row.columns:
                hint = f"Did you mean `{variable}.{name}`?"
        return QueryError(f"There is no variable named `{name}`.", hint=hint)

    def bind(self, node: Node) -> Expr:
        if isinstance(node, syntax.Expansion) and (collection := self.collection(node)):
            return self.as_expr(collection)
        if isinstance(node, syntax.Attribute) and isinstance(node.base, syntax.Name):
            row = self.rows.variables.get(node.base.name)
            parts = self.environment.attributes.get(row, {}) if isinstance(row, Column) else {}
            if node.name in parts:
                return parts[node.name]
        return super().bind(node)

    def binary(self, node: syntax.Binary) -> Expr:
        if node.operator in ("IN", "NOT IN") and (collection := self.collection(node.right)):
            distinct = functions.unique(collection.value).measure
            candidates = self.reduce(collection, Aggregation(distinct))
            return comparisons.compare(node.operator, self.bind(node.left), candidates)
        return super().binary(node)

    def call(self, node: syntax.Call) -> Expr:
        name = node.function
        if node.over is not None and name in FUNCTIONS:
            return windows.bind_over(self, node, node.over)
        if name in WINDOW_FUNCTIONS:
            hint = f"Write `{name}(...) OVER (ORDER BY ...)`."
            raise QueryError(f"{name} works only with OVER.", hint=hint)
        if name == "GROUPING_ID":
            return self._grouping_id(node)
        if self.aggregate is not None and name in AGGREGATES:
            return self.aggregate(node)
        return self.plain_call(node)

    def plain_call(self, node: syntax.Call) -> Expr:
        if node.function in ("COUNT", "LENGTH") and not node.arguments:
            hint = "Count rows with `COLLECT WITH COUNT INTO n`, or with `COUNT() OVER ()`."
            raise QueryError(f"{node.function}() counts rows only in AGGREGATE.", hint=hint)
        if node.arguments and (result := self._call_on_collection(node)) is not None:
            return result
        value = super().call(node)
        if node.function == "DATE_NOW":
            return self.evaluate(value)  # so that other processes are told the same moment
        if node.function in ("COUNT", "LENGTH") and len(value.args) == 1:
            array = value.args[0]
            return (
                self.environment.lengths.get(array, value) if isinstance(array, Column) else value
            )
        return value

    def computed(self, node: syntax.Call, computation: Computation) -> Expr:
        if computation.gathers and self.gathered is not None and self.current is None:
            if node not in self.gathered:
                self.gathered[node] = self._gather(node, computation)
            return self.gathered[node]
        value = computation.as_expr(node)
        if value.variables or value.volatile:
            return value
        # Or DuckDB would hand Python a copy of the arguments for each row.
        output = Output(plan.Start(), (), value)
        return self.environment.evaluator.constant(output, needed_to_plan=False)

    def _gather(self, node: syntax.Call, computation: Computation) -> Expr:
        part, *settings = computation.args
        if plan.variables_in(settings):
            raise gathering.rows_are_gone(self.rows, node, [node])
        parts = functions.push(part).measure
        whole = Aggregation(parts, lambda array: computation.of_parts(array).as_expr(node))
        return self.reduce(Output(self.rows.plan, (), part), whole)

    def _call_on_collection(self, node: syntax.Call) -> Expr | None:
        name, (array, *settings) = node.function, node.arguments
        if (name not in AGGREGATES and name != "FIRST") or name in ("PUSH", "CORR"):
            return None
        if settings and (name != "PERCENTILE" or self.bind(settings[0]).variables):
            return None
        counts = name in ("COUNT", "LENGTH")
        if (collection := self.collection(array, counted=counts)) is None:
            return None
        if name == "FIRST":
            return self.reduce(collection, functions.first(collection.value))
        if counts:
            return self.reduce(collection, functions.count())
        function = AGGREGATES[name]
        reader = function.reader(0)
        assert not isinstance(reader, Fixed)
        value = read(name, reader, collection.value)
        aggregation = function.build(value, *self.arguments(function, node.arguments, 1))
        return self.reduce(collection, aggregation)

    def aggregation(self, node: syntax.Call) -> Aggregation:
        """A call of an aggregate over the rows."""
        function = AGGREGATES[node.function]
        arguments = node.arguments
        if function.build is functions.count_distinct:
            arguments = tuple(map(tuples.as_key, arguments))
        with pointing_at(node.span):
            return function.build(*self.arguments(function, arguments))

    def _grouping_id(self, node: syntax.Call) -> Expr:
        if node.arguments:
            raise QueryError("GROUPING_ID takes no arguments.")
        if self.rows.grouping_id is None:
            raise QueryError(
                "GROUPING_ID needs a COLLECT with CUBE, ROLLUP or GROUPING SETS before it."
            )
        return self.rows.grouping_id

    def aggregate_entry(self, entry: clauses.Let, aggregate: Callable[[syntax.Call], Expr]) -> Expr:
        """Bind an entry of AGGREGATE, with `aggregate` binding the calls of aggregates in it."""
        calls = 0

        def counted(call: syntax.Call) -> Expr:
            nonlocal calls
            try:
                value = aggregate(call)
            except QueryError as error:
                # In LENGTH(UNIQUE(x)) and SUM(FOR ...), the outer call is a plain function.
                inner = (node for argument in call.arguments for node in argument.walk())
                if not any(map(_may_give_array, inner)):
                    raise
                try:
                    return self.plain_call(call)
                except QueryError:
                    raise error from None
            calls += 1
            return value

        self.aggregate = counted
        try:
            value = self.bind(entry.value)
        finally:
            self.aggregate = None
        if not calls:
            message = f"`{entry.name.name}` is not an aggregate."
            hint = "Use SUM, AVG, COUNT, MIN, MAX or the like."
            raise QueryError(message, entry.value.span, hint=hint)
        return value


def _may_give_array(node: Node) -> bool:
    is_aggregate = isinstance(node, syntax.Call) and node.function in AGGREGATES
    return is_aggregate or isinstance(node, (clauses.Query, syntax.Expansion))


def _needs_current_as_rows(node: Node) -> bool:
    """Whether a subquery, or the name of an attribute, uses CURRENT. A lambda can do neither."""
    users: list[Node] = []
    for part in node.walk():
        match part:
            case clauses.Query():
                users.append(part)
            case syntax.ObjectLiteral():
                users += [name for name, _ in part.entries]
            case syntax.Call(function="ZIP"):
                users += part.arguments[:1]
    names = (part for user in users for part in user.walk() if isinstance(part, syntax.Name))
    return any(name.name == "CURRENT" for name in names)
