"""Typed expressions. Each operation carries its SQL, and a name if the kernels know it too."""

import collections
import dataclasses
import functools
import itertools
import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from workbench.engine.errors import QueryError
from workbench.engine.tables import types
from workbench.engine.tables.types import Type

LARGEST_EXPRESSION = 100_000
# DuckDB's planning time doubles with each lambda inside another.
DEEPEST_LAMBDAS = 14
# An operand up to this size is written twice rather than bound to a name.
LARGEST_REPEATED = 24

_SLOT = re.compile(r"(?<!\{)\{(\d+)\}")
_ids = itertools.count()


@dataclass(frozen=True)
class Expr:
    type: Type
    args: tuple[Expr, ...] = ()

    def __post_init__(self) -> None:
        if self.size > LARGEST_EXPRESSION or self.lambda_depth > DEEPEST_LAMBDAS:
            raise QueryError("This expression is too large.", hint="Name its parts with LET.")

    @functools.cached_property
    def size(self) -> int:
        return 1 + sum(arg.size for arg in self.args)

    @functools.cached_property
    def lambda_depth(self) -> int:
        return isinstance(self, Lambda) + max((arg.lambda_depth for arg in self.args), default=0)

    @functools.cached_property
    def variables(self) -> frozenset[Variable]:
        """The columns and parameters that the value depends on."""
        return frozenset().union(*(arg.variables for arg in self.args))

    @functools.cached_property
    def volatile(self) -> bool:
        """Whether two evaluations may differ."""
        return any(arg.volatile for arg in self.args)

    def walk(self) -> Iterator[Expr]:
        yield self
        for arg in self.args:
            yield from arg.walk()


@dataclass(frozen=True)
class Variable(Expr):
    label: str = field(default="", compare=False)
    id: int = field(default_factory=_ids.__next__)

    @property
    def variables(self) -> frozenset[Variable]:
        return frozenset([self])

    def __hash__(self) -> int:
        return self.id


class Column(Variable):
    """A column of the rows in a plan."""


class Parameter(Variable):
    """The argument of a `Lambda`."""


@dataclass(frozen=True)
class Constant(Expr):
    """One value in its stored form: instants and durations are counts of their unit."""

    value: Hashable = None


@dataclass(frozen=True)
class Values(Expr):
    """An array that was given as data rather than written in the query."""

    array: pa.Array = field(default=None, compare=False)
    id: int = field(default_factory=_ids.__next__)


@dataclass(frozen=True)
class Apply(Expr):
    """`sql` has `{0}`, `{1}`, ... for the arguments."""

    sql: str = ""
    op: str = ""

    @functools.cached_property
    def volatile(self) -> bool:
        return self.op == "random" or any(arg.volatile for arg in self.args)


@dataclass(frozen=True)
class Computed(Expr):
    """Python's `compute` takes an Arrow array for each argument, and gives one."""

    compute: Callable[..., pa.Array] = field(kw_only=True)


@dataclass(frozen=True)
class BoundModel(Expr):
    """A model that the user bound. It is no value, and only an argument of PREDICT."""

    model: Any = field(default=None, compare=False)


@dataclass(frozen=True)
class Lambda(Expr):
    """`args` are the parameter and the body."""

    @functools.cached_property
    def variables(self) -> frozenset[Variable]:
        parameter, body = self.args
        return body.variables - parameter.variables


@dataclass(frozen=True)
class Array(Expr):
    """An array whose elements are known one by one."""


@dataclass(frozen=True)
class Object(Expr):
    """An object that is never null. For a table's row, `columns` names the unread ones too."""

    columns: tuple[str, ...] = field(default=(), compare=False)

    @property
    def fields(self) -> dict[str, Expr]:
        return dict(zip(self.type.names, self.args, strict=True))


NULL = Constant(types.NULL)
TRUE = Constant(types.BOOL, value=True)
FALSE = Constant(types.BOOL, value=False)


def integer(value: int) -> Constant:
    fits = -(2**63) <= value < 2**63
    return Constant(types.INTEGER if fits else types.WIDE_INTEGER, value=value)


def real(value: float) -> Constant:
    return Constant(types.FLOAT, value=value)


def text(value: str) -> Constant:
    return Constant(types.STRING, value=value)


def is_null_constant(expr: Expr) -> bool:
    return expr.type == types.NULL or (isinstance(expr, Constant) and expr.value is None)


def op_of(expr: Expr) -> str:
    return expr.op if isinstance(expr, Apply) else ""


def make_object(fields: Mapping[str, Expr], columns: tuple[str, ...] = ()) -> Object:
    type = types.object_of((name, value.type) for name, value in fields.items())
    return Object(type, tuple(fields.values()), columns)


def function_of(type: Type, body: Callable[[Expr], Expr]) -> Lambda:
    parameter = Parameter(type)
    result = body(parameter)
    return Lambda(result.type, (parameter, result))


def share(value: Expr, body: Callable[[Expr], Expr]) -> Expr:
    """`body(value)`, where a large value is computed once however often the body uses it."""
    if value.size <= LARGEST_REPEATED and not value.volatile:
        return body(value)
    function = function_of(value.type, body)
    return Apply(function.type, (function, value), "invoke({0}, {1})", "let")


def apply(sql: str, type: Type, *args: Expr, op: str = "") -> Expr:
    uses = collections.Counter(_SLOT.findall(sql))
    repeated = [at for at in range(len(args)) if uses[str(at)] > 1]

    def build(args: tuple[Expr, ...], pending: list[int]) -> Expr:
        if not pending:
            return Apply(type, args, sql, op)
        at, *rest = pending
        return share(args[at], lambda arg: build((*args[:at], arg, *args[at + 1 :]), rest))

    return build(args, repeated)


def slots(count: int, separator: str = ", ", first: int = 0) -> str:
    """Places for arguments in SQL.

    >>> slots(2, " AND ")
    '{0} AND {1}'
    """
    return separator.join(f"{{{at}}}" for at in range(first, first + count))


def substitute(expr: Expr, values: Mapping[Variable, Expr]) -> Expr:
    if isinstance(expr, Variable):
        return values.get(expr, expr)
    if expr.variables.isdisjoint(values):
        return expr
    return dataclasses.replace(expr, args=tuple(substitute(arg, values) for arg in expr.args))
