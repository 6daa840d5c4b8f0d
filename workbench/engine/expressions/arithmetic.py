"""`+ - * / %` on numbers, instants and durations."""

import itertools

import pyarrow as pa

from workbench.engine.errors import QueryError
from workbench.engine.expressions import tree
from workbench.engine.expressions.comparisons import read_like
from workbench.engine.expressions.conversions import (
    a_kind,
    common_type,
    convert,
    decimal_type,
    digits_of,
    from_ticks,
    ticks,
    widened,
)
from workbench.engine.expressions.tree import Constant, Expr, apply
from workbench.engine.tables import types
from workbench.engine.tables.types import Type

OPERATIONS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "remainder"}
_WITH_NULL_IF = ("divide", "remainder", "without_nan")


def is_numeric(type: Type) -> bool:
    return types.is_number(type) or type in (types.BOOL, types.NULL)


def _null_if(slot: str, value: Expr, other: str) -> str:
    """DuckDB's `nullif` works its operand out twice, which doubles with each level of nesting."""
    inner = (part for part in value.walk() if tree.op_of(part) in _WITH_NULL_IF)
    if not value.volatile and len(list(itertools.islice(inner, 3))) < 3:
        return f"nullif({slot}, {other})"
    return f"invoke(lambda operand: nullif(operand, {other}), {slot})"


def without_nan(value: Expr) -> Expr:
    sql = _null_if("{0}", value, "CAST('nan' AS DOUBLE)")
    return apply(sql, types.FLOAT, value, op="without_nan")


def as_float(value: Expr) -> Expr:
    """A number as an operand of float arithmetic, whose own result is checked for NaN."""
    return value.args[0] if tree.op_of(value) == "without_nan" else convert(value, types.FLOAT)


def calculate(operator: str, left: Expr, right: Expr) -> Expr:
    if is_numeric(left.type) and is_numeric(right.type):
        return _on_numbers(operator, left, right)
    if (result := _on_times(operator, left, right)) is not None:
        return result
    kinds = {types.kind_of(left.type), types.kind_of(right.type)}
    hint = ""
    if "timestamp" in kinds:
        hint = 'To shift a time, write `DATE_ADD(time, 7, "days")`.'
    elif "string" in kinds:
        hint = "Join text with CONCAT, or read it as a number with TO_NUMBER."
    message = f"`{operator}` cannot take {a_kind(left.type)} and {a_kind(right.type)}."
    raise QueryError(message, hint=hint)


def signed(operator: str, value: Expr) -> Expr:
    if not (is_numeric(value.type) or types.is_duration(value.type)):
        raise QueryError(f"`{operator}` cannot take {a_kind(value.type)}.")
    value = convert(value, widened(value.type))
    if operator == "+":
        return value
    if isinstance(value, Constant) and isinstance(value.value, (int, float)):
        return Constant(value.type, value=0 - value.value)
    zero = Constant(value.type, value=0)
    return apply("{0} - {1}", value.type, zero, value, op="subtract")


def _on_numbers(operator: str, left: Expr, right: Expr) -> Expr:
    type = common_type(widened(left.type), widened(right.type))
    sql = f"{{0}} {operator} " + (_null_if("{1}", right, "0") if operator in "/%" else "{1}")
    op = OPERATIONS[operator]
    if types.is_decimal(type) and operator == "*":
        scale = digits_of(left.type)[1] + digits_of(right.type)[1]
        if scale <= types.MOST_DECIMAL_DIGITS // 2:
            # The widest decimals, or DuckDB would keep the product in 64 bits.
            factors = [convert(x, decimal_type(38, digits_of(x.type)[1])) for x in (left, right)]
            return apply(sql, decimal_type(38, scale), *factors)
        type = types.FLOAT
    if operator == "/" or type == types.FLOAT:
        return without_nan(apply(sql, types.FLOAT, as_float(left), as_float(right), op=op))
    if types.is_decimal(type):
        whole_digits, scale = digits_of(type)
        type = decimal_type(whole_digits + 1, scale)
        sql = f"CAST({sql} AS {types.sql_type(type)})"
    return apply(sql, type, convert(left, type), convert(right, type), op=op)


def _on_times(operator: str, left: Expr, right: Expr) -> Expr | None:
    kinds = tuple("number" if is_numeric(x.type) else types.kind_of(x.type) for x in (left, right))
    if types.NULL in (left.type, right.type) and not {"timestamp", "duration"}.isdisjoint(kinds):
        return tree.NULL
    if kinds == ("timestamp", "timestamp"):
        left, right = read_like(left, right.type), read_like(right, left.type)
    unit = "ns" if "ns" in (getattr(x.type, "unit", "") for x in (left, right)) else "us"

    def on_ticks() -> Expr:
        return _on_numbers(operator, ticks(left, unit), ticks(right, unit))

    match kinds[0], operator, kinds[1]:
        case ("timestamp", "-", "timestamp") | ("duration", "+" | "-" | "%", "duration"):
            return from_ticks(on_ticks(), pa.duration(unit))
        case ("timestamp", "+" | "-", "duration"):
            return from_ticks(on_ticks(), pa.timestamp(unit, getattr(left.type, "tz", None)))
        case ("duration", "/", "duration"):
            return on_ticks()
        case ("duration", "*" | "/", "number"):
            return round_to_ticks(_on_numbers(operator, ticks(left, unit), right), left.type)
        case ("duration", "+", "timestamp") | ("number", "*", "duration"):
            return _on_times(operator, right, left)
    return None


def round_to_ticks(count: Expr, type: Type) -> Expr:
    if count.type != types.INTEGER:
        count = apply("CAST({0} AS BIGINT)", types.INTEGER, count)
    return from_ticks(count, type)
