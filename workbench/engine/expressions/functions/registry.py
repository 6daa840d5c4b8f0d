"""How a function says what it takes."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from workbench.engine.errors import QueryError
from workbench.engine.expressions import logic, tree
from workbench.engine.expressions.arithmetic import is_numeric
from workbench.engine.expressions.conversions import convert, widened
from workbench.engine.expressions.tree import Constant, Expr, apply
from workbench.engine.tables import types


class WrongArgument(Exception):
    """Raised with what was wanted instead, as in "a number"."""


class Cases(NamedTuple):
    """The few values that an argument can have, each after the condition for it."""

    values: Sequence[tuple[Expr, Any]]
    otherwise: Callable[[types.Type], Expr] = Constant


@dataclass(frozen=True)
class Fixed:
    """An argument that the function gets as a Python value.

    It must be the same for all rows, unless `vary` lists its cases. A null that is not accepted
    makes a scalar function's value null.
    """

    wanted: str
    accepted: type | tuple[type, ...]
    vary: Callable[[Expr], Cases] | None = None


def _on_or_off(flag: Expr) -> Cases:
    return Cases([(logic.truthy(flag), True), (tree.TRUE, False)])


type Reader = Callable[[Expr], Expr] | Fixed

# The function gets the model itself.
MODEL = Fixed("a bound model, like `@model`,", object)
FIXED_TEXT = Fixed("a string", str)
FLAG = Fixed("true or false", (int, type(None)), _on_or_off)
# The string and date functions give null for any null argument.
STRICT_FLAG = Fixed("true or false", int, _on_or_off)


@dataclass(frozen=True)
class Function[T]:
    """`readers` check and convert the arguments. The last one also reads any further ones."""

    name: str
    readers: tuple[Reader, ...]
    build: Callable[..., T]
    parameters: tuple[inspect.Parameter, ...]

    def reader(self, position: int) -> Reader:
        return self.readers[min(position, len(self.readers) - 1)]

    def build_each_case(self: Function[Expr], arguments: list[Any]) -> Expr:
        for at, cases in enumerate(arguments):
            if isinstance(cases, Cases):
                results = [
                    (
                        condition,
                        self.build_each_case([*arguments[:at], value, *arguments[at + 1 :]]),
                    )
                    for condition, value in cases.values
                ]
                chosen = cases.otherwise(results[0][1].type)
                for condition, result in reversed(results):
                    chosen = logic.choose(condition, result, chosen, f"The value of {self.name}")
                return chosen
        return self.build(*arguments)

    @property
    def signature(self) -> str:
        def spell(parameter: inspect.Parameter) -> str:
            if parameter.kind is parameter.VAR_POSITIONAL:
                return "..."
            return parameter.name if parameter.default is parameter.empty else f"[{parameter.name}]"

        return f"{self.name}({', '.join(map(spell, self.parameters))})"

    def check_count(self, count: int) -> None:
        named = [p for p in self.parameters if p.kind is not p.VAR_POSITIONAL]
        fewest = sum(p.default is p.empty for p in named)
        unlimited = len(named) < len(self.parameters)
        if count >= fewest and (unlimited or count <= len(named)):
            return
        wanted = f"at least {fewest}" if unlimited else str(fewest)
        if not unlimited and len(named) > fewest:
            wanted += f" to {len(named)}"
        noun = "argument" if wanted in ("1", "at least 1") else "arguments"
        message = f"{self.name} takes {wanted} {noun}, not {count}."
        raise QueryError(message, hint=f"Write `{self.signature}`.")


class Functions[T](dict[str, Function[T]]):
    def define[F: Callable[..., Any]](self, names: str, *readers: Reader) -> Callable[[F], F]:
        """Register a function under each of the names, which spaces separate."""

        def register(build: F) -> F:
            parameters = tuple(inspect.signature(build).parameters.values())
            for name in names.split():
                self[name] = Function(name, readers, build, parameters)
            return build

        return register


SCALARS: Functions[Expr] = Functions()
define = SCALARS.define
NEVER_THE_SAME = ("RAND", "DATE_NOW")


def as_is(value: Expr) -> Expr:
    return value


def as_number(value: Expr) -> Expr:
    if not is_numeric(value.type):
        raise WrongArgument("a number")
    return convert(value, widened(value.type))


def as_real(value: Expr) -> Expr:
    return convert(as_number(value), types.FLOAT)


def as_integer(value: Expr) -> Expr:
    value = as_number(value)
    if value.type == types.INTEGER:
        return value
    if isinstance(value, Constant) and isinstance(value.value, float) and abs(value.value) < 2**63:
        return tree.integer(int(value.value))
    # As a length or a position, any huge number does the same.
    sql = (
        f"CASE WHEN abs({{0}}) < {2**62} THEN CAST(trunc({{0}}) AS BIGINT)"
        f" ELSE CAST(sign({{0}}) AS BIGINT) * {2**62} END"
    )
    return apply(sql, types.INTEGER, value)


def as_array(value: Expr) -> Expr:
    if value.type == types.NULL:
        return Constant(types.array_of(types.NULL))
    if not types.is_array(value.type):
        raise WrongArgument("an array")
    return value


def as_object(value: Expr) -> Expr:
    if value.type != types.NULL and not types.is_object(value.type):
        raise WrongArgument("an object")
    return value
