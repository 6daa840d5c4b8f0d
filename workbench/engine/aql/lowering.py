"""A plan as one SQL statement, with only the columns and the sorting that it needs."""

from collections.abc import Iterable, Mapping, Sequence

from workbench.engine.aggregates.functions import Measure
from workbench.engine.aql import plan
from workbench.engine.aql.plan import Order, Plan, SortKey, columns_in, variables_in
from workbench.engine.expressions import logic, sql
from workbench.engine.expressions.comparisons import sort_key
from workbench.engine.expressions.sql import name_of
from workbench.engine.expressions.tree import Column, Expr, Variable
from workbench.engine.tables import types
from workbench.engine.tables.database import Session


class Lowering:
    """`finished` has the results of the steps that the kernels have already run."""

    def __init__(self, session: Session, finished: Mapping[Plan, plan.Scan]) -> None:
        self._session = session
        self._finished = finished

    def statement(self, rows: Plan, order: Order, values: Sequence[Expr]) -> str:
        if self.delivers(rows, order) and not any(map(sql.reads_a_table, values)):
            order = ()
        source = self._select(rows, variables_in([*values, *columns_in(order)]))
        outputs = [f"{self._render(value)} AS r{at}" for at, value in enumerate(values)]
        return f"SELECT {_listed(outputs)} FROM ({source}){self._order_by(order)}"

    def delivers(self, rows: Plan, order: Order) -> bool:
        """Whether DuckDB gives the rows in this order without being asked to sort."""
        if not order:
            return True
        rows = self._finished.get(rows, rows)
        if isinstance(rows, plan.Scan):
            return order in ((SortKey(rows.position),), rows.sorted_by[: len(order)])
        if not isinstance(rows, (plan.Filter, plan.Extend, plan.Limit)):
            return False
        is_correlated = not rows.used() <= rows.input.columns()
        if is_correlated or any(map(sql.reads_a_table, rows.expressions())):
            return False
        if isinstance(rows, plan.Limit) and not self.delivers(rows.input, rows.order):
            return False
        if isinstance(rows, plan.Project):
            inner = [rows.values.get(key.column) for key in order]
            renamed = [column for column in inner if isinstance(column, Column)]
            if len(renamed) < len(inner):
                return False
            order = tuple(map(SortKey, renamed, (key.descending for key in order), strict=True))
        return self.delivers(rows.input, order)

    def _render(self, expr: Expr) -> str:
        return sql.render(expr, self._session)

    def _order_by(self, order: Order) -> str:
        keys = [
            f"{self._render(sort_key(column))} {'DESC NULLS LAST' if descending else 'NULLS FIRST'}"
            for column, descending in order
        ]
        return f" ORDER BY {', '.join(keys)}" if keys else ""

    def _select(self, rows: Plan, wanted: set[Variable]) -> str:
        """SQL that gives those of the wanted columns that these rows have."""
        rows = self._finished.get(rows, rows)
        wanted = wanted & rows.columns()
        match rows:
            case plan.Scan():
                return self._scan(rows, wanted)
            case plan.Join():
                return self._join(rows, wanted)
            case plan.Filter():
                source = self._select(rows.input, wanted | rows.used())
                condition = self._render(logic.for_where(rows.condition))
                return f"SELECT {_names(wanted)} FROM ({source}) WHERE {condition}"
            case plan.Limit():
                order = () if self.delivers(rows.input, rows.order) else rows.order
                source = self._select(rows.input, wanted | set(columns_in(order)))
                limit = f"LIMIT {'ALL' if rows.count is None else rows.count} OFFSET {rows.skip}"
                return f"SELECT {_names(wanted)} FROM ({source}){self._order_by(order)} {limit}"
            case plan.Aggregate():
                return self._aggregate(rows, wanted)
            case plan.Step():
                return self._extend(rows, wanted)
        return "SELECT 1"

    def _scan(self, rows: plan.Scan, wanted: set[Variable]) -> str:
        if not wanted and rows.scan.row_count is not None:
            return f"SELECT 1 FROM range({rows.scan.row_count})"
        columns = [column for column in rows.names if column in wanted]
        names = [rows.names[column] for column in columns]
        numbered = rows.position in wanted or not columns
        outputs = []
        for at, (column, name) in enumerate(zip(columns, names, strict=True)):
            value = sql.adapt(f"s{at}", column.type)
            if rows.scan.schema.field(name).type != column.type:  # a sum from the kernels
                value = f"CAST({value} AS {types.sql_type(column.type)})"
            outputs.append(f"{value} AS {name_of(column)}")
        if numbered:
            outputs.append(f"s{len(columns)} AS {name_of(rows.position)}")
        aliases = ", ".join(f"s{at}" for at in range(len(outputs)))
        source = rows.scan.select(self._session, names, numbered=numbered)
        return f"SELECT {_listed(outputs)} FROM ({source}) AS scanned({aliases})"

    def _join(self, rows: plan.Join, wanted: set[Variable]) -> str:
        taken = rows.right.outer_variables() & rows.left.columns()
        left, right = self._select(rows.left, wanted | taken), self._select(rows.right, wanted)
        return f"SELECT {_names(wanted)} FROM ({left}), {'LATERAL ' if taken else ''}({right})"

    def _extend(self, rows: plan.Step, wanted: set[Variable]) -> str:
        made = [column for column in rows.made() if column in wanted]
        used = rows.used()
        if isinstance(rows, plan.Unnest) and not made:
            made = [rows.element]
        if not made:
            return self._select(rows.input, wanted)
        if isinstance(rows, plan.Extend):
            used = variables_in(rows.values[column] for column in made)
        passed = wanted.difference(made)
        added = [f"{self._new_column(rows, column)} AS {name_of(column)}" for column in made]
        source = self._select(rows.input, passed | used)
        return f"SELECT {_listed([*_sorted_names(passed), *added])} FROM ({source})"

    def _new_column(self, rows: plan.Step, column: Column) -> str:
        match rows:
            case plan.Extend():
                return self._render(rows.values[column])
            case plan.Unnest() if column == rows.element:
                return f"unnest({name_of(rows.array)})"
            case plan.Unnest():
                return f"generate_subscripts({name_of(rows.array)}, 1)"
            case plan.Lookup():
                return f"({self._select(rows.subquery, {rows.value})})"
        assert isinstance(rows, plan.Window)
        partition = ", ".join(map(self._render, rows.partition))
        window = f"PARTITION BY {partition}" if partition else ""
        window += f"{self._order_by(rows.order)} {rows.frame}"
        arguments = list(map(self._render, rows.measure.args))
        return self._call(rows.measure, arguments, rows.ties, f" OVER ({window})")

    def _call(self, measure: Measure, arguments: list[str], order: Order, over: str = "") -> str:
        inside = ("DISTINCT " if measure.distinct else "") + ", ".join(arguments)
        call = f"{measure.function}({inside}{measure.settings}{self._order_by(order)}){over}"
        return measure.finish.format(call)

    def _aggregate(self, rows: plan.Aggregate, wanted: set[Variable]) -> str:
        # Arguments become columns first, or SQL would give some aggregates to the outer query.
        inputs: dict[Column, Expr] = {Column(key.type): value for key, value in rows.keys.items()}
        keys = list(map(name_of, inputs))
        outputs = [f"{name} AS {name_of(key)}" for name, key in zip(keys, rows.keys, strict=True)]
        shared: dict[Expr, Column] = {}

        def as_input(value: Expr) -> Column:
            if value.volatile or value not in shared:
                shared[value] = Column(value.type)
                inputs[shared[value]] = value
            return shared[value]

        for column, measure in rows.measures.items():
            if column in wanted:
                order = rows.order if measure.ordered else ()
                order = tuple(SortKey(as_input(key.column), key.descending) for key in order)
                arguments = [name_of(as_input(argument)) for argument in measure.args]
                outputs.append(f"{self._call(measure, arguments, order)} AS {name_of(column)}")

        grouping = f" GROUP BY {', '.join(keys)}" if keys else ""
        if rows.sets is not None:
            sets = ", ".join(f"({', '.join(keys[at] for at in kept)})" for kept in rows.sets)
            grouping = f" GROUP BY GROUPING SETS ({sets})"
            mask = f"grouping({', '.join(keys)})" if keys else "0"
            outputs.append(f"CAST({mask} AS BIGINT) AS {name_of(rows.grouping_id)}")
        source = self._select(plan.Project(rows.input, inputs), set(inputs))
        return f"SELECT {', '.join(outputs) or 'count(*)'} FROM ({source}){grouping}"


def _listed(outputs: Sequence[str]) -> str:
    return ", ".join(outputs) or "1"


def _sorted_names(columns: Iterable[Variable]) -> list[str]:
    return sorted(map(name_of, columns))


def _names(columns: Iterable[Variable]) -> str:
    return _listed(_sorted_names(columns))
