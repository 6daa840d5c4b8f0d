"""Expressions rewritten so that the interpreter can run them: all values become 64-bit words."""

import dataclasses
from abc import ABC, abstractmethod

import pyarrow as pa

from workbench.engine.expressions import logic, program, tree
from workbench.engine.expressions.conversions import convert
from workbench.engine.expressions.functions import kinds
from workbench.engine.expressions.program import Unsupported, fits_a_register
from workbench.engine.expressions.tree import Constant, Expr, Variable
from workbench.engine.streams.running.columns import constant_value
from workbench.engine.streams.running.vocabulary import Vocabulary
from workbench.engine.tables import types
from workbench.engine.tables.types import BOOL, FLOAT, INTEGER, Type

# These give the same on the numbers of texts as on the texts.
_ON_NUMBERED_TEXT = ("equal", "not_equal", "among", "same", "is_null", "if", "coalesce")
_ONLY_BENEATH_IS_TRUE = ("equal", "not_equal", "among", "less", "less_equal")


def word_type(type: Type) -> Type:
    return FLOAT if types.is_float(type) else BOOL if type == BOOL else INTEGER


def has_words(type: Type) -> bool:
    return fits_a_register(type) or type in (types.STRING, types.NULL)


def comparable(value: Expr) -> Expr:
    """A value in a form whose words are equal where the values are, and but for text in order."""
    if types.is_number(value.type) and not fits_a_register(value.type):
        value = convert(value, FLOAT)
    return program.ordered(value) if has_words(value.type) else kinds.as_text(value)


def identity(value: Expr) -> Expr:
    """Like `comparable`, but exact for numbers that a float cannot hold."""
    return comparable(value) if has_words(value.type) else kinds.as_text(value)


def presence(value: Expr) -> Expr:
    """An integer that is null where the value is."""
    return logic.choose(logic.is_null(value), tree.NULL, tree.integer(1))


class Lowering(ABC):
    """Text becomes its number in `texts`. A subclass says where the other values come from."""

    def __init__(self, texts: Vocabulary) -> None:
        self.texts = texts
        self._lowered: dict[Expr, Expr] = {}

    @abstractmethod
    def variable(self, variable: Variable) -> Expr: ...

    @abstractmethod
    def outside(self, expr: Expr) -> Expr:
        """The words of something that the interpreter has no instruction for."""

    def lower(self, expr: Expr) -> Expr:
        if expr not in self._lowered:
            self._lowered[expr] = self._lower(expr)
        return self._lowered[expr]

    def _lower(self, expr: Expr) -> Expr:
        if not has_words(expr.type):
            raise Unsupported
        if tree.is_null_constant(expr):
            return Constant(word_type(expr.type))
        if isinstance(expr, Constant):
            if expr.type != types.STRING:
                return Constant(word_type(expr.type), value=expr.value)
            return tree.integer(int(self.texts.number(pa.array([expr.value], types.STRING))[0]))
        if isinstance(expr, Variable):
            return self.variable(expr)
        op = tree.op_of(expr)
        if op == "let":
            (parameter, body), value = expr.args[0].args, expr.args[1]
            assert isinstance(parameter, Variable)
            return self.lower(tree.substitute(body, {parameter: value}))
        if _has_instruction(expr):
            operands = expr.args[:1] if op == "coarse" else expr.args
            return self.operation(expr, tuple(map(self.lower, operands)))
        if not expr.variables:
            return self.lower(constant_value(expr))
        return self.outside(expr)

    def operation(self, expr: Expr, operands: tuple[Expr, ...]) -> Expr:
        if tree.op_of(expr) in _ONLY_BENEATH_IS_TRUE:
            return dataclasses.replace(expr, args=operands)
        return dataclasses.replace(expr, type=word_type(expr.type), args=operands)


def _has_instruction(expr: Expr) -> bool:
    op = tree.op_of(expr)
    if op not in program.OPERATIONS:
        return False
    if op == "cast" and types.is_float(expr.args[0].type) and not types.is_float(expr.type):
        return False
    if op in _ON_NUMBERED_TEXT:
        return all(has_words(arg.type) for arg in expr.args)
    operands = expr.args[:1] if op == "coarse" else expr.args
    return all(fits_a_register(arg.type) or arg.type == types.NULL for arg in operands)
