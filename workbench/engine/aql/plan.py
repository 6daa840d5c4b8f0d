"""The logical plan. Rows have no order in it: steps that need one name it."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from workbench.engine.aggregates.functions import Measure
from workbench.engine.errors import QueryError
from workbench.engine.expressions.tree import Column, Expr, Variable
from workbench.engine.tables import source, types

MOST_STEPS = 1000


class SortKey(NamedTuple):
    column: Column
    descending: bool = False


type Order = tuple[SortKey, ...]


def columns_in(order: Order) -> list[Column]:
    return [key.column for key in order]


def variables_in(exprs: Iterable[Expr]) -> set[Variable]:
    return {variable for expr in exprs for variable in expr.variables}


@dataclass(eq=False)
class Plan:
    def __post_init__(self) -> None:
        # A subquery counts each time that it is read, so a short query can have a huge plan.
        parts = [part for part in vars(self).values() if isinstance(part, Plan)]
        self.size: int = 1 + sum(part.size for part in parts)
        if self.size > MOST_STEPS:
            message = f"The query takes more than {MOST_STEPS:,} steps."
            raise QueryError(message, hint="Split it into several queries.")

    @property
    def inputs(self) -> tuple[Plan, ...]:
        return ()

    def made(self) -> Iterable[Column]:
        """The columns that this step adds."""
        return ()

    def expressions(self) -> Iterable[Expr]:
        """What this step computes or orders by."""
        return ()

    def used(self) -> set[Variable]:
        return variables_in(self.expressions())

    @property
    def volatile(self) -> bool:
        return any(expr.volatile for expr in self.expressions())

    def columns(self) -> set[Variable]:
        """The columns that come out of this step."""
        return {*self.made()}.union(*(step.columns() for step in self.inputs))

    def walk(self) -> Iterator[Plan]:
        """Every step, inputs first."""
        for step in self.inputs:
            yield from step.walk()
        yield self

    def is_partitioned(self) -> bool:
        return any(isinstance(step, Scan) and step.scan.is_partitioned for step in self.walk())

    def outer_variables(self) -> set[Variable]:
        """What the plan takes from the query around it."""
        steps = list(self.walk())
        used = {variable for step in steps for variable in step.used()}
        return used.difference(*(step.made() for step in steps))


@dataclass(eq=False)
class Start(Plan):
    """One row with no columns."""


@dataclass(eq=False)
class Scan(Plan):
    """`sorted_by` is an order that the rows are known to have, besides that of `position`."""

    label: str
    scan: source.Scan
    names: dict[Column, str]
    sorted_by: Order = ()
    position: Column = field(default_factory=lambda: Column(types.INTEGER))

    def made(self) -> Iterable[Column]:
        return [*self.names, self.position]


@dataclass(eq=False)
class Join(Plan):
    """Every combination. The right side may use the left's columns."""

    left: Plan
    right: Plan

    @property
    def inputs(self) -> tuple[Plan, ...]:
        return self.left, self.right


@dataclass(eq=False)
class Step(Plan):
    input: Plan

    @property
    def inputs(self) -> tuple[Plan, ...]:
        return (self.input,)


@dataclass(eq=False)
class Filter(Step):
    condition: Expr

    def expressions(self) -> Iterable[Expr]:
        return (self.condition,)


@dataclass(eq=False)
class Extend(Step):
    values: dict[Column, Expr]

    def made(self) -> Iterable[Column]:
        return self.values

    def expressions(self) -> Iterable[Expr]:
        return self.values.values()


@dataclass(eq=False)
class Project(Extend):
    """Only the new columns come out, so one subquery can be read twice."""

    def columns(self) -> set[Variable]:
        return set(self.values)


@dataclass(eq=False)
class Unnest(Step):
    array: Column
    element: Column
    position: Column = field(default_factory=lambda: Column(types.INTEGER))

    def made(self) -> Iterable[Column]:
        return self.element, self.position

    def expressions(self) -> Iterable[Expr]:
        return (self.array,)


@dataclass(eq=False)
class Limit(Step):
    order: Order
    skip: int
    count: int | None

    def expressions(self) -> Iterable[Expr]:
        return columns_in(self.order)


@dataclass(eq=False)
class Window(Step):
    """`frame` is SQL. `ties` orders the rows that the function sees within the frame."""

    column: Column
    measure: Measure
    partition: tuple[Expr, ...]
    order: Order
    frame: str = ""
    ties: Order = ()

    def made(self) -> Iterable[Column]:
        return (self.column,)

    def expressions(self) -> Iterable[Expr]:
        return [*self.measure.args, *self.partition, *columns_in(self.order + self.ties)]


@dataclass(eq=False)
class Lookup(Step):
    """Adds the one value that a subquery gives for each row."""

    column: Column
    subquery: Plan
    value: Column

    def made(self) -> Iterable[Column]:
        return (self.column,)

    def used(self) -> set[Variable]:
        return self.subquery.outer_variables()

    @property
    def volatile(self) -> bool:
        return any(step.volatile for step in self.subquery.walk())


@dataclass(eq=False)
class Aggregate(Step):
    """`sets` lists the positions of the keys in each grouping set, where there are such sets."""

    order: Order
    keys: dict[Column, Expr] = field(default_factory=dict)
    measures: dict[Column, Measure] = field(default_factory=dict)
    sets: tuple[tuple[int, ...], ...] | None = None
    grouping_id: Column = field(default_factory=lambda: Column(types.INTEGER))

    def measure(self, measure: Measure) -> Column:
        """The column of a measure, which is added if it is new."""
        for column, known in self.measures.items():
            if known == measure and not any(arg.volatile for arg in measure.args):
                return column
        column = Column(measure.type, label=measure.function)
        self.measures[column] = measure
        return column

    def made(self) -> Iterable[Column]:
        return [*self.keys, *self.measures, *([] if self.sets is None else [self.grouping_id])]

    def expressions(self) -> Iterable[Expr]:
        arguments = [arg for measure in self.measures.values() for arg in measure.args]
        ordered = any(measure.ordered for measure in self.measures.values())
        return [*self.keys.values(), *arguments, *columns_in(self.order if ordered else ())]

    def columns(self) -> set[Variable]:
        return set(self.made())

    def id_of(self, kept: tuple[int, ...]) -> int:
        """The grouping id of a set: a bit for each key that it leaves out."""
        last = len(self.keys) - 1
        return sum(1 << (last - at) for at in range(len(self.keys)) if at not in kept)

    def output_order(self) -> Order:
        sets = [] if self.sets is None else [self.grouping_id]
        return tuple(SortKey(column) for column in (*sets, *self.keys))


def stacked(rows: Plan, steps: Iterable[Step]) -> Plan:
    """The same steps, one after another, on other rows."""
    for step in steps:
        rows = dataclasses.replace(step, input=rows)
    return rows


class Stoppable(NamedTuple):
    """Rows that are made one by one. `limited` takes the steps that lead from them to a LIMIT."""

    rows: Plan
    order: Order
    limited: Callable[[Sequence[Step], int], Plan | None]


@dataclass(frozen=True)
class Output:
    """A plan, the order of its rows, and the value that each row gives."""

    plan: Plan
    order: Order
    value: Expr

    def outer_variables(self) -> set[Variable]:
        own = self.value.variables.union(columns_in(self.order)) - self.plan.columns()
        return self.plan.outer_variables() | own

    def with_value(self, value: Expr) -> Output:
        return dataclasses.replace(self, value=value)
