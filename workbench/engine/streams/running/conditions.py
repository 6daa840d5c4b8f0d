"""A pattern's conditions: what one event settles is worked out for a whole batch beforehand, and
what reads earlier events becomes a small program for each step.
"""

import dataclasses
import itertools

import numpy as np
import pyarrow as pa

from workbench.engine.columns.kernels import address_of
from workbench.engine.errors import QueryError
from workbench.engine.expressions import interpreter, logic, program, tree
from workbench.engine.expressions.program import Keyed, Program, Unsupported
from workbench.engine.expressions.tree import Column, Expr, Variable
from workbench.engine.streams.epl.plan import Plan, Reading
from workbench.engine.streams.epl.steps import Pattern
from workbench.engine.streams.running import measures as kinds
from workbench.engine.streams.running import pattern_kernel as kernel
from workbench.engine.streams.running.columns import blank_rows
from workbench.engine.streams.running.layout import Layout, Measure, measure_of
from workbench.engine.streams.running.lowering import Lowering, has_words, identity, word_type
from workbench.engine.streams.running.vocabulary import Vocabulary
from workbench.engine.streams.running.words import Feeds, Words
from workbench.engine.tables import types
from workbench.engine.tables.types import BOOL, INTEGER

NO_LIMIT = 2**62


class Conditions:
    """`sources` has what the programs read: measures of the attempt, and words of the event."""

    def __init__(self, plan: Plan, pattern: Pattern, texts: Vocabulary) -> None:
        self._plan, self._pattern = plan, pattern
        parts = [logic.conjuncts(condition) for condition in plan.conditions]
        self.own = [logic.all_of(list(filter(self._is_own, tests))) for tests in parts]
        self._across = [list(itertools.filterfalse(self._is_own, tests)) for tests in parts]
        self._lowering = _AcrossSteps(plan, texts)
        self._programs = [self._compile(at) for at in range(len(parts))]
        self.sources = list(self._lowering.sources.values())
        self._keep_alive: list[np.ndarray] = []

    def _is_own(self, test: Expr) -> bool:
        return test.variables.isdisjoint(self._plan.readings)

    def fits(self, feeds: Feeds) -> Expr:
        """The bits of the steps whose own part an event passes."""
        bits = feeds.lower(self.own[-1])
        for test in reversed(self.own[:-1]):
            bits = program.combine(bits, feeds.lower(test), 2, 1 << len(self.own))
        return bits

    def _compile(self, position: int) -> tuple[Program, int] | None:
        if not self._across[position]:
            return None
        try:
            condition = self._lowering.lower(logic.all_of(self._across[position]))
            compiled = Program(self._lowering.stand_ins)
            return compiled, compiled.compile(condition)
        except Unsupported:
            raise QueryError(
                "This condition puts values of different events into a function that takes those"
                " of one.",
                self._pattern.steps[position].syntax.conditions[0].span,
                hint="Across events, use comparisons, arithmetic, LIKE, ABS, COALESCE and SECONDS,"
                " or test the finished match in HAVING.",
            ).locate(self._plan.outline.text) from None

    def table(self, layout: Layout, inputs: dict[Expr, int]) -> np.ndarray:
        steps = self._pattern.steps
        table = np.zeros((len(steps), kernel.STEP_WORDS), np.int64)
        for at, (step, row) in enumerate(zip(steps, table, strict=True)):
            row[kernel.LEAST], row[kernel.MOST] = step.least, step.most or NO_LIMIT
            for later in range(at + 1, len(steps)):
                row[kernel.FORBIDDEN if steps[later].negated else kernel.ONWARD] |= 1 << later
                if not steps[later].negated and steps[later].least:
                    break
            if (compiled := self._programs[at]) is not None:
                row[kernel.CODE :] = self._locate(*compiled, layout, inputs)
        return table

    def _locate(
        self, compiled: Program, outcome: int, layout: Layout, inputs: dict[Expr, int]
    ) -> tuple[int, ...]:
        """The kernel fills the registers that the program would load."""
        code, reads = [], []
        for operation, register, first, *rest in compiled.instructions:
            if operation != interpreter.LOAD:
                code.append((operation, register, first, *rest))
                continue
            source = self._lowering.sources[id(compiled.inputs[first])]
            if isinstance(source, Measure):
                reads.append((register, layout.measures.index(source)))
            else:
                reads.append((register, ~inputs[source]))
        arrays = np.array(code, np.int64), np.array(reads, np.int64), *compiled.new_registers()
        self._keep_alive += arrays
        code_at, reads_at, registers, scratch = map(address_of, arrays)
        return code_at, len(code), reads_at, len(reads), registers, scratch, outcome

    def shared_value(self) -> Expr | None:
        """A value of each event that is the same for all that can meet in an attempt, if the
        conditions say so, as `paid WHERE order = placed.id` does. Other attempts can be skipped.
        """
        pattern = self._pattern
        if pattern.kind != "SEQ" or pattern.strict or pattern.steps[0].most != 1:
            return None
        fields: dict[int, Expr] = {}
        for at, tests in enumerate(self._across[1:], 1):
            for own, earlier in filter(None, map(self._equality, tests)):
                if earlier.step == 0:
                    fields.setdefault(0, earlier.value)
                if fields.get(earlier.step) == earlier.value and pattern.steps[earlier.step].least:
                    fields.setdefault(at, own)
            if at not in fields:
                return None
        if not fields or len(set(fields.values())) == 1:
            return fields.get(0)
        if not self._types_tell_apart(fields):
            return None
        value = fields[0]
        for at in list(fields)[1:]:
            value = logic.choose(self.own[at], fields[at], value)
        return value

    def _equality(self, test: Expr) -> tuple[Expr, Reading] | None:
        if tree.op_of(test) != "is_true" or tree.op_of(test.args[0]) != "equal":
            return None
        for own, other in itertools.permutations(test.args[0].args):
            reading = self._plan.readings.get(other) if isinstance(other, Variable) else None
            if own in self._plan.fields and reading is not None and reading.function == "latest":
                return own, reading
        return None

    def _types_tell_apart(self, fields: dict[int, Expr]) -> bool:
        binder = self._plan.outline.binder
        names = [
            {str(binder.constant(kind, "A type")) for kind in step.syntax.kinds}
            for step in self._pattern.steps
        ]
        return all(
            fields[one] == fields[other]
            or (names[one] and names[other] and not names[one] & names[other])
            for one, other in itertools.combinations(fields, 2)
        )


class _AcrossSteps(Lowering):
    """Any part that reads one event is computed with that event's batch, and kept as a word."""

    def __init__(self, plan: Plan, texts: Vocabulary) -> None:
        super().__init__(texts)
        self._readings = plan.readings
        self.stand_ins: dict[Variable, pa.ChunkedArray] = {}
        self.sources: dict[int, Measure | Expr] = {}

    def _read(self, source: Measure | Expr, type: types.Type) -> Column:
        column = Column(word_type(type))
        stand_in = self.stand_ins[column] = pa.chunked_array([pa.nulls(1, INTEGER)])
        self.sources[id(stand_in)] = source
        return column

    def _lower(self, expr: Expr) -> Expr:
        if not expr.variables or not has_words(expr.type):
            return super()._lower(expr)
        readings = {v: self._readings[v] for v in expr.variables if v in self._readings}
        if not readings:
            return self._read(expr, expr.type)
        sources = {(reading.function, reading.step) for reading in readings.values()}
        (function, step), *others = sources
        if others or function != "latest" or len(readings) < len(expr.variables):
            return super()._lower(expr)
        value = tree.substitute(expr, {v: reading.value for v, reading in readings.items()})
        name = next(iter(readings.values())).name
        return self._read(
            Measure(name, kinds.LATEST, step, value, setting=self._unset(expr)), expr.type
        )

    def _unset(self, expr: Expr) -> int:
        """The word of an expression whose step has taken no event."""
        feeds = Feeds(self.texts)
        return int(Words(feeds, tree.TRUE, [feeds.lower(expr)])(blank_rows(1))[0, 0])

    def variable(self, variable: Variable) -> Expr:
        return self._read(measure_of(self._readings[variable], as_word=True), variable.type)

    def outside(self, expr: Expr) -> Expr:
        op = tree.op_of(expr)
        if op in ("less", "less_equal") and expr.args[0].type == types.STRING:
            order = Keyed(INTEGER, tuple(map(self.lower, expr.args)), kernel.TEXT_ORDER)
            return dataclasses.replace(expr, args=(order, tree.integer(0)))
        if op in ("equal", "not_equal") and not any(has_words(arg.type) for arg in expr.args):
            return self.lower(dataclasses.replace(expr, args=tuple(map(identity, expr.args))))
        if op == "like":
            return Keyed(BOOL, tuple(map(self.lower, expr.args)), kernel.TEXT_LIKE)
        if len(expr.args) == 1 and tree.op_of(expr.args[0]) in ("if", "coalesce"):
            return self.lower(_inside_choice(expr))
        raise Unsupported


def _inside_choice(call: Expr) -> Expr:
    """`f(COALESCE(a, b))` as a choice between `f(a)` and `f(b)`, and likewise for CASE."""
    (choice,) = call.args

    def of(value: Expr) -> Expr:
        return dataclasses.replace(call, args=(value,))

    if tree.op_of(choice) == "if":
        return logic.choose(choice.args[0], of(choice.args[1]), of(choice.args[2]))
    result = of(choice.args[-1])
    for value in reversed(choice.args[:-1]):
        result = logic.choose(logic.is_null(value), result, of(value))
    return result
