"""Array functions. Null is an element like any other."""

from workbench.engine.errors import QueryError
from workbench.engine.expressions import comparisons, logic, tree
from workbench.engine.expressions.conversions import (
    filter_array,
    make_array,
    map_array,
    rebuild,
    unify,
)
from workbench.engine.expressions.functions.kinds import as_text, to_array
from workbench.engine.expressions.functions.registry import (
    FLAG,
    Fixed,
    as_array,
    as_integer,
    as_is,
    as_number,
    define,
)
from workbench.engine.expressions.functions.strings import as_length, char_length
from workbench.engine.expressions.tree import Constant, Expr, apply, slots
from workbench.engine.tables import types
from workbench.engine.tables.types import INTEGER


def or_empty(array: Expr) -> Expr:
    return array if _is_never_null(array) else logic.coalesce([array, make_array([])])


def _is_never_null(array: Expr) -> bool:
    if tree.op_of(array) == "map":
        return _is_never_null(array.args[0])
    if tree.op_of(array) == "coalesce":
        return _is_never_null(array.args[-1])
    return isinstance(array, (tree.Array, tree.Values))


@define("COUNT", as_is)
def count(array: Expr) -> Expr:
    if array.type != types.NULL and not types.is_array(array.type):
        raise QueryError(
            "COUNT needs an array here, not one value a row.",
            hint="Count rows with `COLLECT ... AGGREGATE n = COUNT()`, or characters with LENGTH.",
        )
    return length(array)


@define("LENGTH", as_is)
def length(value: Expr) -> Expr:
    if types.is_array(value.type):
        return apply("len({0})", INTEGER, value)
    if types.is_object(value.type):
        return rebuild(value, lambda fields: tree.integer(len(fields)))
    return as_number(value) if value.type == types.BOOL else char_length(as_text(value))


def element_at(array: Expr, index: Expr) -> Expr:
    """A negative index counts from the end."""
    sql = f"{{0}}[CASE WHEN {{1}} < 0 THEN {{1}} WHEN {{1}} < {2**62} THEN {{1}} + 1 END]"
    return apply(sql, array.type.value_type, array, index)


@define("FIRST", as_array)
def first(array: Expr) -> Expr:
    return apply("{0}[1]", array.type.value_type, array)


@define("LAST", as_array)
def last(array: Expr) -> Expr:
    return apply("{0}[-1]", array.type.value_type, array)


@define("NTH", as_array, as_integer)
def nth(array: Expr, index: Expr) -> Expr:
    return apply("{0}[CASE WHEN {1} >= 0 THEN {1} + 1 END]", array.type.value_type, array, index)


@define("SLICE", as_array, as_integer)
def slice_array(array: Expr, start: Expr, length: Expr | None = None) -> Expr:
    def cut(shared: Expr) -> Expr:
        sql = "CASE WHEN {1} < 0 THEN greatest(len({0}) + {1}, 0) ELSE {1} END"
        skipped = apply(sql, INTEGER, shared, start)
        sql = (
            "CASE WHEN {2} < 0 THEN greatest(len({0}) + {2}, 0)"
            " ELSE {1} + least(len({0}), {2}) END"  # `least` skips null: no length means all
        )
        end = apply(sql, INTEGER, shared, skipped, length or Constant(INTEGER))
        return apply("list_slice({0}, {1} + 1, {2})", array.type, shared, skipped, end)

    return tree.share(array, cut)


def _concatenate(*arrays: Expr) -> Expr:
    parts = unify(arrays, "An array")
    return apply(f"list_concat({slots(len(parts))})", parts[0].type, *parts)


@define("APPEND", as_array, to_array, FLAG)
def append(array: Expr, values: Expr, only_new: bool = False) -> Expr:
    joined = _concatenate(or_empty(array), values)
    if not only_new:
        return joined
    sql = "list_filter({0}, lambda element, nth: list_position({0}, element) = nth)"
    return apply(sql, joined.type, joined)


@define("PUSH", as_array, as_is, FLAG)
def push(array: Expr, value: Expr, only_new: bool = False) -> Expr:
    longer = append(array, make_array([value]))
    return logic.choose(comparisons.member(value, array), array, longer) if only_new else longer


@define("REVERSE", as_is)
def reverse(value: Expr) -> Expr:
    if value.type == types.NULL:
        return value
    if types.is_array(value.type):
        return apply("list_reverse({0})", value.type, value)
    return apply("reverse({0})", types.STRING, as_text(value))


@define("SORTED", as_array)
def sort(array: Expr) -> Expr:
    def by_key(shared: Expr) -> Expr:
        keys = map_array(shared, comparisons.sort_key)
        if keys == shared:
            return apply("list_sort({0}, 'ASC', 'NULLS FIRST')", array.type, shared)
        sql = "list_select({0}, list_grade_up({1}, 'ASC', 'NULLS FIRST'))"
        return apply(sql, array.type, shared, keys)

    return tree.share(array, by_key)


def _with_null_if(condition: Expr, array: Expr) -> Expr:
    """DuckDB's set functions drop null."""
    sql = "CASE WHEN {0} THEN list_prepend(NULL, {1}) ELSE {1} END"
    return apply(sql, array.type, condition, array)


def _has_null(array: Expr) -> Expr:
    return apply("list_count({0}) < len({0})", types.BOOL, array)


@define("UNIQUE SORTED_UNIQUE", as_array)
def unique(array: Expr) -> Expr:
    def distinct(shared: Expr) -> Expr:
        present = sort(apply("list_distinct({0})", array.type, shared))
        return _with_null_if(_has_null(shared), present)

    return tree.share(array, distinct)


@define("COUNT_DISTINCT COUNT_UNIQUE", as_array)
def count_distinct(array: Expr) -> Expr:
    return apply("CAST(list_unique({0}) AS BIGINT)", INTEGER, array)


@define("FLATTEN", as_array, Fixed("a whole number", int))
def flatten(array: Expr, depth: int = 1) -> Expr:
    while depth > 0 and types.is_array(inner := array.type.value_type):
        # A null among the arrays is an element, and stays.
        filled = map_array(array, _null_as_element)
        array = apply("flatten({0})", inner, filled)
        depth -= 1
    return array


def _null_as_element(array: Expr) -> Expr:
    return logic.coalesce([array, make_array([tree.NULL])])


@define("POSITION", as_array, as_is, FLAG)
def position(array: Expr, value: Expr, give_index: bool = False) -> Expr:
    if not give_index:
        return comparisons.member(value, array)
    value, array = comparisons.comparable_with_elements(value, array)
    return apply("CAST(coalesce(list_position({0}, {1}), 0) AS BIGINT) - 1", INTEGER, array, value)


@define("REMOVE_VALUE", as_array, as_is, as_length)
def remove_value(array: Expr, value: Expr, limit: Expr | None = None) -> Expr:
    if limit is None:
        return filter_array(array, lambda element: comparisons.compare("!=", element, value))
    matches = map_array(array, lambda element: comparisons.equal(element, value))
    places = "list_slice(list_where(generate_series(1, len({0})), {1}), 1, {2})"
    sql = f"list_filter({{0}}, lambda element, nth: NOT list_contains({places}, nth))"
    return apply(sql, array.type, array, matches, limit)


@define("UNION", as_array)
def union(array: Expr, other: Expr, *others: Expr) -> Expr:
    arrays = (array, other, *others)
    missing = logic.any_of([logic.is_null(part) for part in arrays])
    return logic.choose(missing, tree.NULL, _concatenate(*arrays))


@define("UNION_DISTINCT", as_array)
def union_distinct(array: Expr, other: Expr, *others: Expr) -> Expr:
    return unique(union(array, other, *others))


def _counted(arrays: list[Expr], times: int) -> Expr:
    """The values that occur in exactly `times` of the arrays, found by hashing."""
    arrays = unify(arrays, "An array")
    everything = union(*(apply("list_distinct({0})", part.type, part) for part in arrays))
    entries = "coalesce(map_entries(list_histogram({0})), [])"
    kept = f"list_filter({entries}, lambda entry: entry.value = {times})"
    sql = f"CASE WHEN {{0}} IS NOT NULL THEN list_transform({kept}, lambda entry: entry.key) END"
    return sort(apply(sql, everything.type, everything))


@define("INTERSECTION", as_array)
def intersection(array: Expr, other: Expr, *others: Expr) -> Expr:
    arrays = [array, other, *others]
    return _with_null_if(logic.all_of(list(map(_has_null, arrays))), _counted(arrays, len(arrays)))


@define("MINUS", as_array)
def minus(array: Expr, other: Expr, *others: Expr) -> Expr:
    removed = union(other, *others) if others else other
    keeps_null = logic.all_of([_has_null(array), logic.negate(_has_null(removed))])
    return _with_null_if(keeps_null, _counted([array, removed, removed], 1))
