"""`SELECT … GROUP BY` as the shape of a view. It is read as a rule is, with SQL's nulls."""

import functools

import pyarrow as pa

from workbench.engine.aggregates import functions
from workbench.engine.aggregates.functions import Measure
from workbench.engine.aql import plan
from workbench.engine.aql.catalog import Catalog
from workbench.engine.aql.execution import Execution
from workbench.engine.aql.plan import Output, SortKey
from workbench.engine.errors import QueryError
from workbench.engine.expressions import comparisons, logic, syntax, tree
from workbench.engine.expressions.functions.objects import attribute
from workbench.engine.expressions.tree import Column, Expr, Variable
from workbench.engine.streams.epl.fields import Layout
from workbench.engine.streams.epl.plan import Reading
from workbench.engine.streams.epl.planning import outline_rules, plan_rule
from workbench.engine.tables import types
from workbench.engine.tables.source import normalise_field
from workbench.engine.views.measures import KEPT_CURRENT
from workbench.engine.views.shape import Shape, Unread

# A rule needs a time for each row, and a view has no use for one.
_NO_TIME = "\0"


class SelectQuery:
    def __init__(self, text: str, catalog: Catalog) -> None:
        self._outline, *others = outline_rules(text, catalog.binds)
        rule = self._outline.syntax
        if others:
            raise QueryError("A view has one SELECT.", others[0].syntax.span)
        for clause in filter(None, (rule.window, rule.pattern, rule.watermark, *rule.actions)):
            hint = "Windows, patterns and actions belong in a rule."
            raise QueryError("A view covers all rows, and only aggregates.", clause.span, hint=hint)
        if rule.stream is None:
            raise QueryError("The view does not name the table that it reads.", hint="Add a FROM.")
        self.table = rule.stream
        parts = (*(item.value for item in rule.items), *rule.keys, rule.where, rule.having)
        nodes = (node for part in filter(None, parts) for node in part.walk())
        self.mentioned = {node.name for node in nodes if isinstance(node, syntax.Name)}

    def bind(self, schema: pa.Schema, execution: Execution) -> Shape:
        schema = pa.schema(map(normalise_field, schema))
        with_time = schema.append(pa.field(_NO_TIME, types.TIMESTAMP))
        rule = plan_rule(self._outline, Layout(with_time, _NO_TIME, "type", complete=True))
        paths = {variable: path for variable, path in rule.fields.items() if path != (_NO_TIME,)}
        read = {path[0]: Column(schema.field(path[0]).type) for path in paths.values()}
        columns: dict[str, Expr] = dict(read)
        scan = Unread(pa.schema(map(schema.field, read)))
        rows = plan.Scan(self.table.name, scan, {column: name for name, column in read.items()})
        fields: dict[Variable, Expr] = {
            variable: functools.reduce(attribute, path[1:], columns[path[0]])
            for variable, path in paths.items()
        }

        kept: plan.Plan = rows
        if rule.where != tree.TRUE:
            kept = plan.Filter(rows, tree.substitute(rule.where, fields))
        aggregate = plan.Aggregate(kept, ())
        aggregate.keys = {Column(key.type): tree.substitute(key, fields) for key in rule.keys}
        outputs = {name: value for name, value in rule.columns.items() if name != _NO_TIME}
        used = plan.variables_in([*outputs.values(), rule.having])
        readings = {
            variable: _read(aggregate, variable, reading, tree.substitute(reading.value, fields))
            for variable, reading in rule.readings.items()
            if variable in used
        }

        groups: plan.Plan = aggregate
        if rule.having != tree.TRUE:
            groups = plan.Filter(aggregate, tree.substitute(rule.having, readings))
        value = tree.substitute(tree.make_object(outputs), readings)
        return Shape(rows, aggregate, Output(groups, tuple(map(SortKey, aggregate.keys)), value))


def _read(aggregate: plan.Aggregate, variable: Variable, reading: Reading, value: Expr) -> Expr:
    match reading.function:
        case "latest":
            for column, key in aggregate.keys.items():
                if key == value:
                    return column
            name = getattr(reading.value, "label", "")
            message = f"`{name}` is neither in GROUP BY nor inside an aggregate."
            raise QueryError(message, hint="A view has one row for each group.")
        case "count":
            return aggregate.measure(functions.count(value).measure)
        case "distinct":
            return aggregate.measure(functions.count_distinct(value).measure)
        case "sum":
            known = aggregate.measure(functions.count(value).measure)
            total = aggregate.measure(functions.total(value).measure)
            return logic.choose(comparisons.compare(">", known, tree.integer(0)), total, tree.NULL)
        case "first" | "last" | "collect" | "top":
            raise QueryError(f"A view cannot keep `{reading.name}` current.", hint=KEPT_CURRENT)
    measure = Measure(reading.function, variable.type, (value,), percent=reading.setting)
    return aggregate.measure(measure)
