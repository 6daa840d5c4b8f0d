"""The rows that reach a clause, and the variables that they carry."""

import dataclasses
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from workbench.engine.aql import plan
from workbench.engine.aql.plan import Order, Output, Plan, SortKey, Stoppable
from workbench.engine.errors import QueryError
from workbench.engine.expressions import syntax, tree
from workbench.engine.expressions.tree import Column, Expr

# A constant up to this size is written out wherever its variable is used.
LARGEST_INLINED = 1000


@dataclass(frozen=True)
class Members:
    """The rows of each group of a COLLECT, as an array that has not been built."""

    aggregate: plan.Aggregate
    value: Expr

    def with_value(self, value: Expr) -> Members:
        return dataclasses.replace(self, value=value)


# Arrays that are still rows. Looping over one, or aggregating it, never builds the array.
type Collection = Output | Members
type Value = Expr | Collection


def map_leaves(value: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Change each part of a value that is not an object, in the order that objects sort."""
    if not isinstance(value, tree.Object):
        return change(value)
    fields = value.fields
    changed = {name: map_leaves(fields[name], change) for name in sorted(fields)}
    return tree.make_object({name: changed[name] for name in fields}, value.columns)


@dataclass
class Rows:
    """`lasting` names the variables that outlive a COLLECT, and `dropped` those that did not.

    `enclosing` has the rows of the queries around this one, outermost first.
    """

    plan: Plan = field(default_factory=plan.Start)
    order: Order = ()
    variables: dict[str, Value] = field(default_factory=dict)
    lasting: set[str] = field(default_factory=set)
    dropped: set[str] = field(default_factory=set)
    row_variables: list[str] = field(default_factory=list)
    grouping_id: Column | None = None
    enclosing: tuple[Plan, ...] = ()
    stoppable: Stoppable | None = None

    def for_subquery(self) -> Rows:
        return Rows(
            variables=dict(self.variables),
            lasting=set(self.variables),
            dropped=set(self.dropped),
            grouping_id=self.grouping_id,
            enclosing=(*self.enclosing, self.plan),
        )

    def everywhere(self, value: Expr) -> Rows:
        """These rows for all those of the enclosing queries that they or a value depend on."""
        rows = Rows(self.plan)
        for outer in reversed(self.enclosing):
            if Output(rows.plan, (), value).outer_variables():
                rows.plan = plan.Join(outer, rows.plan)
        return rows

    def declare(self, name: syntax.Name, value: Value) -> None:
        if name.name in self.variables:
            message = f"The variable `{name.name}` is assigned twice."
            raise QueryError(message, name.span, hint="Give one of them another name.")
        self.variables[name.name] = value

    def loop_variables(self) -> dict[str, Value]:
        return {name: value for name, value in self.variables.items() if name not in self.lasting}

    def _add_column(self, value: Expr, added: dict[Column, Expr], label: str) -> Column:
        if isinstance(value, Column):
            return value
        column = Column(value.type, label=label)
        added[column] = value
        return column

    def columns(self, values: Iterable[Expr], label: str = "") -> list[Column]:
        added: dict[Column, Expr] = {}
        columns = [self._add_column(value, added, label) for value in values]
        self._extend(added)
        return columns

    def computed(self, value: Expr, label: str) -> Expr:
        """The value, computed once a row. Constants and the shape of objects stay visible."""
        added: dict[Column, Expr] = {}

        def compute(leaf: Expr) -> Expr:
            is_constant = not (leaf.variables or leaf.volatile) and leaf.size < LARGEST_INLINED
            return leaf if is_constant else self._add_column(leaf, added, label)

        value = map_leaves(value, compute)
        self._extend(added)
        return value

    def _extend(self, added: dict[Column, Expr]) -> None:
        if added:
            self.plan = plan.Extend(self.plan, added)

    def sort_keys(self, keys: Iterable[tuple[Expr, bool]]) -> Order:
        varying = [(key, descending) for key, descending in keys if key.variables or key.volatile]
        columns = self.columns(key for key, _ in varying)
        return tuple(map(SortKey, columns, (descending for _, descending in varying), strict=True))

    def sort(self, keys: Order) -> None:
        self.order = then_by(keys, self.order)

    def unnest(self, array: Expr, label: str) -> Column:
        """Repeat each row for each element of an array, and give the element."""
        (column,) = self.columns([array])
        element = Column(array.type.value_type, label=label)
        self.plan = step = plan.Unnest(self.plan, column, element)
        self.order += (SortKey(step.position),)
        return element

    def join(self, other: Plan, order: Order) -> None:
        self.plan = other if isinstance(self.plan, plan.Start) else plan.Join(self.plan, other)
        self.order += order


def then_by(first: Order, ties: Order) -> Order:
    by_column: dict[Column, SortKey] = {}
    for key in first + ties:
        by_column.setdefault(key.column, key)
    return tuple(by_column.values())
