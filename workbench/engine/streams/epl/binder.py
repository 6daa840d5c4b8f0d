"""From a rule's outline and its stream's columns to a plan."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from workbench.engine.errors import QueryError, Span
from workbench.engine.expressions import logic, syntax, tree
from workbench.engine.expressions.conversions import convert
from workbench.engine.expressions.functions import domain, kinds
from workbench.engine.expressions.functions.registry import MODEL
from workbench.engine.expressions.program import fits_a_register
from workbench.engine.expressions.syntax import Node
from workbench.engine.expressions.tree import Column, Expr, Variable
from workbench.engine.streams.epl import aggregates, clauses, keywords
from workbench.engine.streams.epl.fields import Fields, Layout, path_of
from workbench.engine.streams.epl.outline import Outline
from workbench.engine.streams.epl.plan import EVERY_STEP, Path, Reading
from workbench.engine.streams.epl.sql_logic import SqlBinder, compare
from workbench.engine.tables import types


class Place(NamedTuple):
    """Where an expression stands: in "WHERE", in the "condition" of `step`, in the "output", or in
    the "argument" of an aggregate over `step`.
    """

    kind: str
    step: int = EVERY_STEP


class RuleBinder(SqlBinder):
    """Gives names their meaning in each place of a rule."""

    def __init__(self, outline: Outline, layout: Layout) -> None:
        super().__init__(outline.binder.catalog)
        self._outline = outline
        self._layout = layout
        self._steps = () if outline.pattern is None else outline.pattern.steps
        self._positions = {step.name: at for at, step in enumerate(self._steps)}
        self._place = Place("WHERE")
        self._in_step = False
        self._variables: dict[Reading, Variable] = {}
        self.fields = Fields(layout)
        self.time = self.fields.column((layout.time,), outline.syntax.span)
        self.aliases: dict[str, Expr] = {}

    @property
    def readings(self) -> dict[Variable, Reading]:
        return {variable: reading for reading, variable in self._variables.items()}

    @contextlib.contextmanager
    def standing_in(self, place: Place) -> Iterator[None]:
        outer, self._place = self._place, place
        try:
            yield
        finally:
            self._place = outer

    def step_condition(self, position: int) -> Expr:
        step = self._steps[position].syntax
        self._in_step = True
        # In the copy too, the first step's name means the event being tested.
        with self.standing_in(Place("condition", 0 if step.copies_first else position)):
            tests = list(map(self.condition, step.conditions))
        self._in_step = False
        if step.kinds:
            hint = "A pattern's steps name values of that field. Name another with `type=`."
            kind = kinds.as_text(self.fields.column((self._layout.type,), step.span, hint=hint))
            wanted = (kinds.as_text(self.bind(node)) for node in step.kinds)
            tests.insert(0, logic.any_of([compare("=", kind, name) for name in wanted]))
        return logic.all_of(tests)

    def read(self, reading: Reading, type: types.Type) -> Variable:
        return self._variables.setdefault(reading, Column(type, label=reading.name))

    def latest(self, step: int, value: Expr) -> Variable:
        return self.read(Reading("latest", f"latest {step}", step, value), value.type)

    def count_events(self, step: int) -> Variable:
        return self.read(Reading("count", f"events {step}", step), types.INTEGER)

    def bound(self, name: str) -> Variable:
        return self.read(Reading(name.rpartition("_")[2], name), self.time.type)

    def _bind(self, node: Node) -> Expr:
        path = path_of(node)
        value = super()._bind(node) if path is None else self._named(path, node.span)
        # The automaton has no decimals.
        is_exact = types.is_number(value.type) and not fits_a_register(value.type)
        return convert(value, types.FLOAT) if is_exact and self._in_step else value

    def _named(self, path: Path, span: Span) -> Expr:
        head, place = path[0], self._place
        if head in self._positions and len(path) > 1 and place.kind != "WHERE":
            position, value = self._positions[head], self.fields.column(path[1:], span)
            if position == place.step:
                return value
            if place.kind == "argument":
                raise QueryError(f"An aggregate covers one step, so it cannot read `{head}` too.")
            self._check_visible(position)
            return self.latest(position, value)
        if head in self._positions and place.kind == "WHERE" and not self.fields.has(head):
            hint = f"Put the condition in the step, as in `{head}: type[x > 1]`, or in HAVING."
            if len(path) > 1:
                raise QueryError(f"The rule's WHERE cannot see the step `{head}`.", hint=hint)
        if place.kind != "output":
            return self.fields.column(path, span)
        if len(path) == 1 and head in self.aliases:
            return self.aliases[head]
        if len(path) == 1 and head in self._outline.bounds and not self.fields.has(head):
            return self.bound(head)
        return self.latest(EVERY_STEP, self.fields.column(path, span))

    def _check_visible(self, position: int) -> None:
        step, pattern = self._steps[position], self._outline.pattern
        assert pattern is not None
        if step.negated:
            raise QueryError(f"`{step.name}` is a NOT step, which takes no event to read.")
        if self._place.kind != "condition":
            return
        if position == self._place.step:
            message = f"The condition of `{step.name}` cannot aggregate its own step."
            raise QueryError(message, hint="`PREV(x)` reads the event taken last.")
        if pattern.kind != "SEQ":
            message = f"A member of {pattern.kind} sees only its own event, not `{step.name}`."
            raise QueryError(message, hint="Compare members in HAVING.")
        if position > self._place.step:
            raise QueryError(f"`{step.name}` is a later step, which has taken no event yet.")

    def call(self, node: syntax.Call) -> Expr:
        if node.function == "PREV":
            return self._previous(node)
        if _takes_a_model(node):
            return self._prediction(node)
        if node.function not in keywords.AGGREGATES:
            return super().call(node)
        if self._place.kind == "WHERE":
            raise QueryError("An aggregate cannot stand in WHERE.", hint="Put it in HAVING.")
        if self._place.kind == "argument":
            raise QueryError("An aggregate cannot stand inside another aggregate, or in PREV.")
        step = self._step_covered(node)
        if step != EVERY_STEP or self._place.kind == "condition":
            self._check_visible(self._place.step if step == EVERY_STEP else step)
        if self._counts_events(node):
            return self.count_events(step)
        function = aggregates.FUNCTIONS[node.function]
        with self.standing_in(Place("argument", step)):
            aggregate = function.build(*self.arguments(function, node.arguments))
        name = self._outline.text[node.span.start : node.span.end]
        reading = Reading(aggregate.function, name, step, aggregate.value, aggregate.setting)
        return aggregate.then(self.read(reading, aggregate.type))

    def _prediction(self, node: syntax.Call) -> Expr:
        domain.load(node.function).check_count(len(node.arguments))
        model, row, *rest = node.arguments
        row = _spelt_out(row, self.model(node.function, model).features)
        value = super().call(dataclasses.replace(node, arguments=(model, row, *rest)))
        # A model would fill in a field that the stream lacks, and so make up a prediction.
        return tree.Constant(value.type) if self._reads_unseen(self.bind(row)) else value

    def _reads_unseen(self, value: Expr) -> bool:
        readings, paths = self.readings, self.fields.paths
        for variable in value.variables:
            if variable in readings:
                if self._reads_unseen(readings[variable].value):
                    return True
            elif any(paths[variable][: len(path)] == path for path in self.fields.unseen):
                return True
        return False

    def _counts_events(self, node: syntax.Call) -> bool:
        if node.function != "COUNT" or len(node.arguments) != 1:
            return False
        (argument,) = node.arguments
        is_step = isinstance(argument, syntax.Name) and argument.name in self._positions
        return is_step or isinstance(argument, clauses.Everything)

    def _step_covered(self, node: syntax.Call) -> int:
        # A step's bare name stands for its events in COUNT and in PREDICT.
        is_bare = self._counts_events(node) or any(map(_takes_a_model, node.walk()))
        shortest = 1 if is_bare else 2
        for argument in node.arguments:
            for path in filter(None, map(path_of, argument.walk())):
                if len(path) >= shortest and path[0] in self._positions:
                    return self._positions[path[0]]
        return EVERY_STEP

    def _previous(self, node: syntax.Call) -> Expr:
        pattern, place = self._outline.pattern, self._place
        if place.kind != "condition" or pattern is None or pattern.kind != "SEQ":
            raise QueryError("PREV can stand only in the condition of a step of SEQ.")
        if len(node.arguments) != 1:
            raise QueryError("PREV takes 1 argument.", hint="Write `PREV(field)`.")
        if (step := self._step_covered(node)) not in (EVERY_STEP, place.step):
            name = self._steps[step].name
            message = f"PREV reads the event taken last, whatever its step, so not `{name}`."
            raise QueryError(message, hint=f"Write `PREV(field)` or `{name}.field`.")
        with self.standing_in(Place("argument", place.step)):
            value = self.bind(node.arguments[0])
        return tree.NULL if tree.is_null_constant(value) else self.latest(EVERY_STEP, value)


def _takes_a_model(node: Node) -> bool:
    if not isinstance(node, syntax.Call) or node.function not in domain.DECLARED:
        return False
    return MODEL in domain.load(node.function).readers


def _spelt_out(row: Node, features: Sequence[str]) -> Node:
    """`*`, a step or a field that holds objects, as an object of just the features."""
    span = row.span
    values: Iterator[Node]
    if isinstance(row, clauses.Everything):
        values = (syntax.Name(span, name) for name in features)
    elif path_of(row) is not None:
        values = (syntax.Attribute(span, row, name, span) for name in features)
    else:
        return row
    keys = (syntax.Literal(span, name) for name in features)
    return syntax.ObjectLiteral(span, tuple(zip(keys, values, strict=True)))
