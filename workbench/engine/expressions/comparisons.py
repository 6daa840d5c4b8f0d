"""Equality, order and membership, by AQL's rules for null."""

import numpy as np
import pyarrow as pa

from workbench.engine.errors import QueryError
from workbench.engine.expressions import literals, logic, times, tree
from workbench.engine.expressions.conversions import (
    MICROSECONDS_A_DAY,
    a_kind,
    common_type,
    convert,
    from_ticks,
    make_array,
    map_array,
    rebuild,
    scale,
    ticks,
)
from workbench.engine.expressions.sql import LONGEST_PARAMETER
from workbench.engine.expressions.tree import Constant, Expr, apply, slots
from workbench.engine.tables import types
from workbench.engine.tables.types import Type

_MOST_MICROSECONDS = 2**63 // 1000
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def compare(operator: str, left: Expr, right: Expr) -> Expr:
    match operator:
        case "==":
            return equal(left, right)
        case "!=":
            return logic.negate(equal(left, right))
        case "IN":
            return member(left, right)
        case "NOT IN":
            return logic.negate(member(left, right))
    left, right = (sort_key(value) for value in comparable(left, right))
    if operator.startswith(">"):
        left, right = right, left
    sql, op = ("{0} <= {1}", "less_equal") if operator.endswith("=") else ("{0} < {1}", "less")
    return logic.is_true(apply(sql, types.BOOL, left, right, op=op))


def equal(left: Expr, right: Expr) -> Expr:
    for one, other in ((left, right), (right, left)):
        if tree.is_null_constant(one):
            return logic.is_null(other)
    left, right = comparable(left, right)
    if isinstance(left, Constant) or isinstance(right, Constant):
        return logic.is_true(apply("{0} = {1}", types.BOOL, left, right, op="equal"))
    return apply("{0} IS NOT DISTINCT FROM {1}", types.BOOL, left, right, op="same")


def comparable(left: Expr, right: Expr) -> tuple[Expr, Expr]:
    """Both values in one type."""
    left, right = read_like(left, right.type), read_like(right, left.type)
    left, right = _as_date_beside(left, right), _as_date_beside(right, left)
    type = _comparison_type(left.type, right.type)
    return _convert_to_compare(left, type), _convert_to_compare(right, type)


def _convert_to_compare(value: Expr, type: Type) -> Expr:
    """A time that nanoseconds cannot hold becomes the nearest that they can."""
    is_time = types.is_timestamp(type) or types.is_duration(type)
    if not is_time or type.unit != "ns" or getattr(value.type, "unit", "") == "ns":
        return convert(value, type)
    if tree.is_null_constant(value):
        return Constant(type)
    count, most = ticks(value, "us"), _MOST_MICROSECONDS
    if isinstance(count, Constant) and isinstance(count.value, int):
        count = tree.integer(max(-most, min(count.value, most)))
    else:
        sql = f"CASE WHEN {{0}} IS NOT NULL THEN greatest(-{most}, least({{0}}, {most})) END"
        count = apply(sql, types.INTEGER, count)
    return from_ticks(scale(count, 1000), type)


def _as_date_beside(value: Expr, other: Expr) -> Expr:
    """Midnight as a date, so that a file's statistics on a date column can skip rows."""
    if other.type == types.DATE and isinstance(value, Constant) and types.is_timestamp(value.type):
        a_day = MICROSECONDS_A_DAY * (1000 if value.type.unit == "ns" else 1)
        if isinstance(value.value, int) and value.value % a_day == 0:
            return Constant(types.DATE, value=value.value // a_day)
    return value


def _comparison_type(left: Type, right: Type) -> Type:
    try:
        return common_type(left, right)
    except TypeError as clash:
        first, second = clash.args
        hint = "Convert one side with TO_NUMBER or TO_STRING." if "a string" in clash.args else ""
        raise QueryError(f"Cannot compare {first} with {second}.", hint=hint) from None


def read_like(value: Expr, other: Type) -> Expr:
    """A value as it is meant beside one of type `other`: ISO text may stand for a time."""
    if value.type == types.STRING and types.is_instant(other):
        return _text_as_instant(value, other)
    if value.type == types.STRING and types.is_duration(other):
        return times.as_duration(value)
    if value.type == types.STRING and pa.types.is_time(other):
        return apply("CAST({0} AS TIME)", types.TIME, value)
    if not isinstance(value, Constant):
        if value.type != types.DATE or times.zone_of(other) == times.UTC:
            return value
        midnight, zone = times.in_microseconds(value), times.zone_of(other)
        return times.from_wall_clock(midnight, zone, pa.timestamp("us", other.tz))
    if value.value is None:
        return value
    if types.is_instant(value.type) and types.is_timestamp(other):
        zone = times.zone_of(other)
        zoneless = getattr(value.type, "tz", None) is None
        return times.localise(value, zone) if zoneless and zone != times.UTC else value
    if other == pa.float32() and isinstance(value.value, float):
        # A column's 0.1 is not the double 0.1.
        fits = abs(value.value) <= _LARGEST_FLOAT32
        return tree.real(float(np.float32(value.value))) if fits else value
    return value


def _text_as_instant(text: Expr, other: Type) -> Expr:
    if tree.is_null_constant(text):
        return Constant(other)
    instant = times.parse_instant(text, times.zone_of(other))
    if isinstance(text, Constant):
        if tree.is_null_constant(instant):
            raise QueryError(
                f'"{text.value}" is not a date, so it cannot be compared with a timestamp.',
                hint='Write it like "2026-12-31" or "2026-12-31T09:30:00".',
            )
        return instant
    complaint = "is not a date, so it cannot be compared with a timestamp."
    failure = logic.fail_on(text, complaint, instant.type)
    sql = "CASE WHEN {0} IS NOT NULL THEN coalesce({1}, {2}) END"
    return apply(sql, instant.type, text, instant, failure)


def member(value: Expr, array: Expr) -> Expr:
    if array.type == types.NULL:
        return tree.FALSE
    if not types.is_array(array.type):
        is_text = array.type == types.STRING
        hint = "To search in text, write `CONTAINS(text, part)`." if is_text else ""
        raise QueryError(f"IN needs an array on its right, not {a_kind(array.type)}.", hint=hint)
    value, array = comparable_with_elements(value, array)

    if not pa.types.is_nested(value.type) and (known := _split_off_nulls(array)):
        present, has_null = known

        def test(shared: Expr) -> Expr:
            return logic.any_of([_among(shared, present), logic.is_null(shared)])

        return tree.share(value, test) if has_null else _among(value, present)
    return logic.is_true(apply("list_position({1}, {0}) > 0", types.BOOL, value, array))


def in_whole_range(value: Expr, first: Expr, last: Expr) -> Expr:
    """`value IN first..last`, without building the range."""

    def test(shared: Expr) -> Expr:
        def between(low: Expr, high: Expr) -> Expr:
            return logic.all_of([compare(">=", shared, low), compare("<=", shared, high)])

        within = logic.any_of([between(first, last), between(last, first)])
        if types.is_integer(shared.type):
            return within
        return logic.all_of([within, logic.is_true(apply("{0} = floor({0})", types.BOOL, shared))])

    return tree.share(value, test)


def comparable_with_elements(value: Expr, array: Expr) -> tuple[Expr, Expr]:
    value = read_like(value, array.type.value_type)
    is_long = isinstance(array, tree.Values) and len(array.array) > LONGEST_PARAMETER
    if not is_long and (items := literals.elements(array)):
        array = make_array([read_like(item, value.type) for item in items])
    else:
        array = map_array(array, lambda element: read_like(element, value.type))
    type = _comparison_type(value.type, array.type.value_type)
    if getattr(type, "unit", "") == "ns" and array.type.value_type != type:
        if isinstance(array, tree.Array):
            array = make_array([_convert_to_compare(item, type) for item in array.args])
        else:
            array = map_array(array, lambda element: _convert_to_compare(element, type))
    return _convert_to_compare(value, type), convert(array, types.array_of(type))


def _split_off_nulls(array: Expr) -> tuple[Expr, bool] | None:
    """The non-null elements of a constant array, and whether it has null too."""
    if isinstance(array, tree.Values):
        return tree.Values(array.type, array=array.array.drop_null()), array.array.null_count > 0
    constants = [item for item in array.args if isinstance(item, Constant)]
    if isinstance(array, tree.Array) and len(constants) == len(array.args):
        present = tuple(item for item in constants if item.value is not None)
        has_null = len(present) < len(array.args)
        if len(present) > LONGEST_PARAMETER and array.type.value_type != types.WIDE_INTEGER:
            values = pa.array([item.value for item in present], array.type.value_type)
            return tree.Values(array.type, array=values), has_null
        return tree.Array(array.type, present), has_null
    return None


def _among(value: Expr, array: Expr) -> Expr:
    if isinstance(array, tree.Values):
        return logic.is_true(
            apply("list_contains({1}, {0})", types.BOOL, value, array, op="member")
        )
    if not array.args:
        return tree.FALSE
    sql = f"{{0}} IN ({slots(len(array.args), first=1)})"
    return logic.is_true(tree.Apply(types.BOOL, (value, *array.args), sql, "among"))


def sort_key(value: Expr) -> Expr:
    """A value that DuckDB orders as AQL orders this one.

    Inside arrays and objects DuckDB puts null last, and it takes attributes as they were written.
    """

    def null_first(part: Expr) -> Expr:
        return tree.make_object({"known": logic.negate(logic.is_null(part)), "key": sort_key(part)})

    def by_name(fields: dict[str, Expr]) -> Expr:
        return tree.make_object({name: null_first(fields[name]) for name in sorted(fields)})

    if types.is_array(value.type):
        return map_array(value, null_first)
    return rebuild(value, by_name) if types.is_object(value.type) else value
