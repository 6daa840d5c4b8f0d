"""Values of one type as values of another, and the type that several values share."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence

import pyarrow as pa

from workbench.engine.errors import QueryError
from workbench.engine.expressions import tree
from workbench.engine.expressions.tree import Constant, Expr, apply
from workbench.engine.tables import types
from workbench.engine.tables.types import Type

INTEGER_DIGITS = 19
MICROSECONDS_A_DAY = 86_400_000_000


class MixedTypesError(QueryError):
    """Values that must share a type do not."""


def a_kind(type: Type) -> str:
    """A type with its article, for messages."""
    kind = types.kind_of(type)
    return kind if kind == "null" else f"{'an' if kind[0] in 'ao' else 'a'} {kind}"


def widened(type: Type) -> Type:
    """The type in which numbers of this type are computed."""
    if type in (pa.uint64(), types.WIDE_INTEGER):
        return types.WIDE_INTEGER
    if types.is_integer(type) or type in (types.BOOL, types.NULL):
        return types.INTEGER
    return types.FLOAT if types.is_float(type) else type


def digits_of(type: Type) -> tuple[int, int]:
    """The digits of an exact number before and after the point."""
    if types.is_decimal(type):
        return type.precision - type.scale, type.scale
    return INTEGER_DIGITS + (widened(type) == types.WIDE_INTEGER), 0


def decimal_type(whole_digits: int, scale: int) -> Type:
    return pa.decimal128(min(whole_digits + scale, types.MOST_DECIMAL_DIGITS), scale)


def common_type(left: Type, right: Type) -> Type:
    """The type that holds values of both. Raises TypeError with the two kinds that clash."""
    if left == right or right == types.NULL:
        return left
    if left == types.NULL:
        return right
    kind = types.kind_of(left)
    if kind != types.kind_of(right):
        raise TypeError(a_kind(left), a_kind(right))
    if kind == "number":
        return _common_number(widened(left), widened(right))
    if kind == "array":
        return types.array_of(common_type(left.value_type, right.value_type))
    if kind == "object":
        fields = {field.name: field.type for field in left}
        for field in right:
            fields[field.name] = common_type(fields.get(field.name, types.NULL), field.type)
        return types.object_of(fields.items())
    unit = "ns" if "ns" in (getattr(left, "unit", ""), getattr(right, "unit", "")) else "us"
    if kind == "timestamp":
        zones = {type.tz for type in (left, right) if types.is_timestamp(type) and type.tz}
        return pa.timestamp(unit, "UTC" if len(zones) > 1 else next(iter(zones), None))
    return pa.duration(unit) if kind == "duration" else pa.time64(unit)


def _common_number(left: Type, right: Type) -> Type:
    if types.FLOAT in (left, right):
        return types.FLOAT
    if types.is_decimal(left) or types.is_decimal(right):
        return decimal_type(*map(max, digits_of(left), digits_of(right), strict=True))
    return left if left == right else types.WIDE_INTEGER


def unify(values: Iterable[Expr], where: str) -> list[Expr]:
    """The values in one type. `where` names what holds them, as in "An array"."""
    values = list(values)
    try:
        type = functools.reduce(common_type, (value.type for value in values), types.NULL)
    except TypeError as clash:
        first, second = clash.args
        message = f"{where} must have one type, but this mixes {first} and {second}."
        raise MixedTypesError(message, hint="Convert with TO_STRING or TO_NUMBER.") from None
    return [convert(value, type) for value in values]


def make_array(items: Sequence[Expr]) -> tree.Array:
    items = unify(items, "An array")
    return tree.Array(types.array_of(items[0].type if items else types.NULL), tuple(items))


def convert(value: Expr, type: Type) -> Expr:
    """A value in a type that `common_type` or `widened` gave for it."""
    if value.type == type:
        return value
    if tree.is_null_constant(value):
        return Constant(type)
    if types.is_array(type):
        return _convert_array(value, type)
    if types.is_object(type):
        return rebuild(value, lambda fields: _convert_fields(fields, type))
    if types.is_timestamp(type) or types.is_duration(type):
        return from_ticks(ticks(value, type.unit), type)
    if isinstance(value, Constant) and isinstance(value.value, (int, float)):
        if pa.types.is_time(type):
            return Constant(type, value=value.value * 1000)
        return Constant(type, value=float(value.value) if type == types.FLOAT else int(value.value))
    op = "cast" if type in (types.INTEGER, types.FLOAT) else ""
    return apply(f"CAST({{0}} AS {types.sql_type(type)})", type, value, op=op)


def _convert_array(array: Expr, type: Type) -> Expr:
    if isinstance(array, tree.Array):
        return tree.Array(type, tuple(convert(item, type.value_type) for item in array.args))
    if isinstance(array, tree.Values) and not pa.types.is_nested(type.value_type):
        return tree.Values(type, array=array.array.cast(type.value_type, safe=False))
    return map_array(array, lambda element: convert(element, type.value_type))


def _convert_fields(fields: Mapping[str, Expr], type: Type) -> Expr:
    converted = {part.name: convert(fields.get(part.name, tree.NULL), part.type) for part in type}
    return tree.make_object(converted)


def map_array(array: Expr, change: Callable[[Expr], Expr]) -> Expr:
    function = tree.function_of(array.type.value_type, change)
    if function.args[0] == function.args[1]:
        return array
    type = types.array_of(function.type)
    return apply("list_transform({0}, {1})", type, array, function, op="map")


def filter_array(array: Expr, keep: Callable[[Expr], Expr]) -> Expr:
    function = tree.function_of(array.type.value_type, keep)
    return apply("list_filter({0}, {1})", array.type, array, function)


def fields_of(value: Expr) -> dict[str, Expr]:
    """The attributes of an object. Those of a null object are null."""
    if isinstance(value, tree.Object):
        return value.fields
    return {
        field.name: apply(f"struct_extract_at({{0}}, {at + 1})", field.type, value)
        for at, field in enumerate(value.type)
    }


def rebuild(value: Expr, build: Callable[[dict[str, Expr]], Expr]) -> Expr:
    """Something built from an object's attributes, or null for a null object."""
    if isinstance(value, tree.Object):
        return build(value.fields)
    if value.type == types.NULL:
        return tree.NULL
    return tree.share(value, lambda shared: unless_null(shared, build(fields_of(shared))))


def unless_null(guard: Expr, value: Expr) -> Expr:
    return apply("CASE WHEN {0} IS NOT NULL THEN {1} END", value.type, guard, value)


def ticks(value: Expr, unit: str) -> Expr:
    """An instant or a duration as a count of "us" or "ns"."""
    own_unit = getattr(value.type, "unit", "us")
    if isinstance(value, Constant):
        count: Expr = Constant(types.INTEGER, value=value.value)
    elif value.type == types.DATE:
        count = apply("{0} - DATE '1970-01-01'", types.INTEGER, value, op="cast")
    elif tree.op_of(value) == "from_ticks":
        count = value.args[0]
    else:
        sql = f"epoch_{own_unit}({{0}})" if types.is_timestamp(value.type) else "{0}"
        count = apply(sql, types.INTEGER, value, op="cast")
    if value.type == types.DATE:
        count = scale(count, MICROSECONDS_A_DAY)
    if own_unit == unit:
        return count
    return scale(count, 1000) if unit == "ns" else floor_divide(count, tree.integer(1000))


def from_ticks(count: Expr, type: Type) -> Expr:
    if isinstance(count, Constant):
        return Constant(type, value=count.value)
    maker = "make_timestamp_ns({0})" if type.unit == "ns" else "make_timestamp({0})"
    return apply(maker if types.is_timestamp(type) else "{0}", type, count, op="from_ticks")


def scale(count: Expr, factor: int) -> Expr:
    if isinstance(count, Constant) and isinstance(count.value, int):
        return tree.integer(count.value * factor)
    return apply("{0} * {1}", types.INTEGER, count, tree.integer(factor), op="multiply")


def floor_divide(count: Expr, divisor: Expr) -> Expr:
    sql = "{0} // {1} - CAST({0} % {1} < 0 AS BIGINT)"
    return apply(sql, types.INTEGER, count, divisor, op="floor_divide")
