"""Number functions. Outside its domain a function gives null."""

import math

from workbench.engine.expressions import logic, tree
from workbench.engine.expressions.arithmetic import calculate, without_nan
from workbench.engine.expressions.conversions import convert, unify
from workbench.engine.expressions.functions.registry import (
    as_integer,
    as_number,
    as_real,
    define,
)
from workbench.engine.expressions.tree import Constant, Expr, apply
from workbench.engine.tables import types

LONGEST_RANGE = 100_000_000
ZERO = tree.integer(0)

_ON_ONE_FLOAT = {
    "SQRT": "CASE WHEN {0} >= 0 THEN sqrt({0}) END",
    "LOG": "CASE WHEN {0} > 0 THEN ln({0}) END",
    "LOG2": "CASE WHEN {0} > 0 THEN log2({0}) END",
    "LOG10": "CASE WHEN {0} > 0 THEN log10({0}) END",
    "EXP": "CASE WHEN isfinite(exp({0})) THEN exp({0}) END",
    "SIN": "CASE WHEN isfinite({0}) THEN sin({0}) END",
    "COS": "CASE WHEN isfinite({0}) THEN cos({0}) END",
    "TAN": "CASE WHEN isfinite({0}) THEN tan({0}) END",
}


def _define_on_float(name: str, sql: str) -> None:
    @define(name, as_real)
    def on_float(number: Expr) -> Expr:
        return apply(sql, types.FLOAT, number, op=name.lower())


for _name, _sql in _ON_ONE_FLOAT.items():
    _define_on_float(_name, _sql)


@define("POW", as_real)
def power(base: Expr, exponent: Expr) -> Expr:
    result = apply("pow({0}, {1})", types.FLOAT, base, exponent)
    return apply("CASE WHEN isfinite({0}) THEN {0} END", types.FLOAT, result)


@define("ATAN2", as_real)
def atan2(y: Expr, x: Expr) -> Expr:
    return apply("atan2({0}, {1})", types.FLOAT, y, x)


@define("PI")
def pi() -> Expr:
    return tree.real(math.pi)


@define("RAND")
def rand() -> Expr:
    return apply("random()", types.FLOAT, op="random")


def as_amount(value: Expr) -> Expr:
    return value if types.is_duration(value.type) else as_number(value)


@define("ABS", as_amount)
def absolute(number: Expr) -> Expr:
    return apply("abs({0})", number.type, number, op="abs")


def _whole(name: str, number: Expr) -> Expr:
    if types.is_integer(number.type):
        return number
    if types.is_decimal(number.type):
        return apply(f"CAST({name}({{0}}) AS HUGEINT)", types.WIDE_INTEGER, number)
    return apply(f"{name}({{0}})", types.FLOAT, number, op=name)


@define("FLOOR", as_number)
def floor(number: Expr) -> Expr:
    return _whole("floor", number)


@define("CEIL", as_number)
def ceil(number: Expr) -> Expr:
    return _whole("ceil", number)


@define("ROUND", as_number, as_integer)
def round_half_up(number: Expr, digits: Expr = ZERO) -> Expr:
    places = digits.value if isinstance(digits, Constant) else None
    if isinstance(places, int) and types.is_integer(number.type):
        return number if places >= 0 else _round_integer(number, 10 ** min(-places, 37))
    if isinstance(places, int) and types.is_decimal(number.type) and 0 <= places <= 18:
        scaled = _half_up(calculate("*", number, tree.integer(10**places)))
        return calculate("/", scaled, tree.integer(10**places))
    number = convert(number, types.FLOAT)
    if places == 0:
        return _half_up(number)

    def at_digits(shared: Expr) -> Expr:
        # Powers of ten are exact only from 1 upward.
        factor = apply("pow(10, least(abs({0}), 308))", types.FLOAT, digits)
        finer = apply("{0} * {1}", types.FLOAT, shared, factor)
        coarser = apply("{0} / {1}", types.FLOAT, shared, factor)
        sql = (
            "CASE WHEN {0} < 0 THEN {4} * {1}"
            " WHEN abs({2}) < 1e15 THEN {3} / {1} WHEN {0} >= 0 THEN {5} END"
        )
        parts = (digits, factor, finer, _half_up(finer), _half_up(coarser), shared)
        return apply(sql, types.FLOAT, *parts)

    return tree.share(number, at_digits)


def _half_up(number: Expr) -> Expr:
    sql = "CAST(floor({0}) AS DOUBLE) + CAST({0} - floor({0}) >= 0.5 AS DOUBLE)"
    return apply(sql, types.FLOAT, number, op="round")


def _round_integer(number: Expr, step: int) -> Expr:
    shifted = calculate("+", number, tree.integer(step // 2))
    return apply(f"{{0}} - ({{0}} % {step} + {step}) % {step}", shifted.type, shifted)


@define("RANGE", as_number)
def number_range(start: Expr, stop: Expr, step: Expr | None = None) -> Expr:
    if step is None:
        start, stop = as_integer(start), as_integer(stop)
        step = apply("CASE WHEN {0} > {1} THEN -1 ELSE 1 END", types.INTEGER, start, stop)
    start, stop, step = unify([start, stop, step], "A range")
    # The small excess keeps the end of RANGE(0, 0.3, 0.1).
    steps = without_nan(calculate("/", calculate("-", stop, start), step))
    too_long = logic.fail(tree.text(f"A range is longer than {LONGEST_RANGE:,}."), types.INTEGER)
    whole_steps = "CAST(floor(greatest({0}, -1) + 1e-9) AS BIGINT)"
    sql = (
        f"CASE WHEN {{0}} >= {LONGEST_RANGE} THEN {{1}}"
        f" WHEN {{0}} IS NOT NULL THEN {whole_steps} END"
    )
    last = apply(sql, types.INTEGER, steps, too_long)
    nth = tree.function_of(types.INTEGER, lambda n: calculate("+", start, calculate("*", n, step)))
    sql = "list_transform(generate_series(0, {0}), {1})"
    return apply(sql, types.array_of(nth.type), last, nth)
