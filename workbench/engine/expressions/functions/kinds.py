"""Tests of a value's type, and conversions between types."""

import json

from workbench.engine.expressions import comparisons, logic, times, tree
from workbench.engine.expressions.conversions import (
    convert,
    floor_divide,
    make_array,
    map_array,
    rebuild,
    ticks,
    unless_null,
)
from workbench.engine.expressions.functions.registry import FLAG, as_is, as_number, define
from workbench.engine.expressions.tree import Constant, Expr, apply, slots
from workbench.engine.tables import types

define("TO_BOOL", as_is)(logic.truthy)
define("IS_NULL", as_is)(logic.is_null)


def _define_kind_test(kind: str) -> None:
    @define(f"IS_{kind.upper()}", as_is)
    def is_kind(value: Expr) -> Expr:
        matches = types.kind_of(value.type) == kind
        return logic.negate(logic.is_null(value)) if matches else tree.FALSE


for _kind in ("bool", "number", "string", "array", "object"):
    _define_kind_test(_kind)


@define("TYPENAME", as_is)
def typename(value: Expr) -> Expr:
    kind = tree.text(types.kind_of(value.type))
    return logic.choose(logic.is_null(value), tree.text("null"), kind)


@define("NOT_NULL", as_is)
def not_null(value: Expr, *others: Expr) -> Expr:
    reachable = []
    for candidate in (value, *others):
        reachable.append(candidate)
        if logic.is_null(candidate) == tree.FALSE:
            break
    return logic.coalesce(reachable, "The value of NOT_NULL")


@define("IN_RANGE", as_is, as_is, as_is, FLAG, FLAG)
def in_range(value: Expr, low: Expr, high: Expr, with_low: bool, with_high: bool) -> Expr:
    def test(shared: Expr) -> Expr:
        above = comparisons.compare(">=" if with_low else ">", shared, low)
        return logic.all_of([above, comparisons.compare("<=" if with_high else "<", shared, high)])

    return tree.share(value, test)


@define("TO_NUMBER", as_is)
def to_number(value: Expr) -> Expr:
    match types.kind_of(value.type):
        case "string":
            # DuckDB alone would also read "inf", "nan" and "1_000".
            number = r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*"
            is_number = f"regexp_full_match({{0}}, '{number}')"
            sql = f"CASE WHEN {is_number} THEN TRY_CAST({{0}} AS DOUBLE) END"
            parsed = apply(sql, types.FLOAT, value)
            return apply("CASE WHEN isfinite({0}) THEN {0} END", types.FLOAT, parsed)
        case "timestamp" | "duration":
            return milliseconds(value)
        case "array":
            only = to_number(apply("{0}[1]", value.type.value_type, value))
            sql = "CASE len({0}) WHEN 0 THEN 0 WHEN 1 THEN {1} END"
            return apply(sql, only.type, value, only)
        case "null" | "bool" | "number":
            return as_number(value)
    return Constant(types.FLOAT)


def milliseconds(time: Expr) -> Expr:
    return floor_divide(ticks(time, "us"), tree.integer(1000))


@define("TO_ARRAY", as_is)
def to_array(value: Expr) -> Expr:
    empty = make_array([])
    if types.is_object(value.type):
        value = rebuild(value, lambda fields: make_array(list(fields.values())))
    elif not types.is_array(value.type):
        value = tree.share(value, lambda shared: unless_null(shared, make_array([shared])))
    return logic.coalesce([value, empty])


@define("TO_STRING", as_is)
def as_text(value: Expr) -> Expr:
    type = value.type
    if type in (types.STRING, types.NULL):
        return convert(value, types.STRING)
    if types.is_timestamp(type):
        return times.iso_text(value)
    if types.is_duration(type):
        seconds = apply("{0} / 1e6", types.FLOAT, ticks(value, "us"))
        return apply(
            "regexp_replace({0}, '^(-?)(.*)', '\\1PT\\2S')", types.STRING, as_text(seconds)
        )
    if types.is_array(type) or types.is_object(type):
        return tree.share(value, lambda shared: unless_null(shared, _json_text(shared)))
    sql = "CAST({0} AS VARCHAR)"
    if types.is_float(type):
        whole = "CAST(CAST({0} AS HUGEINT) AS VARCHAR)"
        for zeros in (4, 5):  # as in JSON, an exponent starts below 0.000001
            sql = rf"regexp_replace({sql}, '(\d)\.?(\d*)e-0{zeros + 1}', '0.{'0' * zeros}\1\2')"
        other = f"replace({sql}, 'e-0', 'e-')"
        sql = f"CASE WHEN {{0}} = trunc({{0}}) AND abs({{0}}) < 1e21 THEN {whole} ELSE {other} END"
    elif types.is_decimal(type) and type.scale:
        sql = f"rtrim(rtrim({sql}, '0'), '.')"
    return apply(sql, types.STRING, value)


def _json_text(value: Expr) -> Expr:
    def join_fields(fields: dict[str, Expr]) -> Expr:
        pieces: list[Expr] = [tree.text("{")]
        for at, (name, field) in enumerate(fields.items()):
            label = ("," if at else "") + json.dumps(name, ensure_ascii=False) + ":"
            pieces += [tree.text(label), _json_text(field)]
        pieces.append(tree.text("}"))
        return apply(f"concat({slots(len(pieces))})", types.STRING, *pieces)

    kind = types.kind_of(value.type)
    if kind == "array":
        sql = "'[' || array_to_string({0}, ',') || ']'"
        text = apply(sql, types.STRING, map_array(value, _json_text))
    elif kind == "object":
        text = rebuild(value, join_fields)
    elif kind in ("null", "bool", "number"):
        text = as_text(value)
    else:
        text = apply("CAST(to_json({0}) AS VARCHAR)", types.STRING, as_text(value))
    return logic.coalesce([text, tree.text("null")])
