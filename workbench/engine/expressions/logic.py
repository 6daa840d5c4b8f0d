"""Truth, nulls and choices. Every condition here is true or false, never null."""

from collections.abc import Sequence

from workbench.engine.expressions import tree
from workbench.engine.expressions.conversions import convert, ticks, unify, widened
from workbench.engine.expressions.tree import Constant, Expr, apply, slots
from workbench.engine.tables import types

FAILURE_MARK = "workbench: "

_NEVER_NULL = {"is_true", "is_null", "same", "not", "and", "or"}


def is_true(condition: Expr) -> Expr:
    """SQL's three-valued condition, with null as false."""
    if tree.op_of(condition) in _NEVER_NULL:
        return condition
    if isinstance(condition, Constant):
        return tree.TRUE if condition.value else tree.FALSE
    return apply("coalesce({0}, false)", types.BOOL, condition, op="is_true")


def for_where(condition: Expr) -> Expr:
    """The same rows in a WHERE, in the form in which DuckDB finds joins and prunes scans."""
    op = tree.op_of(condition)
    if op == "is_true":
        return condition.args[0]
    if op in ("and", "or"):
        return _connect(op, [for_where(operand) for operand in condition.args])
    return condition


def is_null(value: Expr) -> Expr:
    if tree.is_null_constant(value):
        return tree.TRUE
    if isinstance(value, (tree.Object, tree.Array, tree.Values, Constant)):
        return tree.FALSE
    return apply("{0} IS NULL", types.BOOL, value, op="is_null")


def negate(condition: Expr) -> Expr:
    if isinstance(condition, Constant):
        return tree.FALSE if condition.value else tree.TRUE
    return apply("NOT {0}", types.BOOL, condition, op="not")


def all_of(conditions: Sequence[Expr]) -> Expr:
    return _connect("and", conditions) if conditions else tree.TRUE


def conjuncts(condition: Expr) -> list[Expr]:
    if tree.op_of(condition) != "and":
        return [condition]
    return [part for operand in condition.args for part in conjuncts(operand)]


def any_of(conditions: Sequence[Expr]) -> Expr:
    return _connect("or", conditions) if conditions else tree.FALSE


def _connect(op: str, conditions: Sequence[Expr]) -> Expr:
    if len(conditions) == 1:
        return conditions[0]
    return tree.Apply(types.BOOL, tuple(conditions), slots(len(conditions), f" {op.upper()} "), op)


def truthy(value: Expr) -> Expr:
    if value.type == types.BOOL:
        return is_true(value)
    if types.is_duration(value.type):
        value = ticks(value, value.type.unit)
    if types.is_number(value.type):
        value = convert(value, widened(value.type))
        zero = convert(tree.integer(0), value.type)
        return is_true(apply("{0} <> {1}", types.BOOL, value, zero, op="not_equal"))
    if value.type == types.STRING:
        return is_true(apply("{0} <> ''", types.BOOL, value))
    return negate(is_null(value))


def choose(condition: Expr, then: Expr, otherwise: Expr, where: str = "A value") -> Expr:
    then, otherwise = unify([then, otherwise], where)
    if isinstance(condition, Constant):
        return then if condition.value else otherwise
    sql = "CASE WHEN {0} THEN {1} ELSE {2} END"
    return apply(sql, then.type, condition, then, otherwise, op="if")


def coalesce(values: Sequence[Expr], where: str = "A value") -> Expr:
    values = unify(values, where)
    return apply(f"coalesce({slots(len(values))})", values[0].type, *values, op="coalesce")


def short_circuit(operator: str, operands: Sequence[Expr]) -> Expr:
    """`AND` gives the first falsy operand and `OR` the first truthy one, or else the last."""
    if all(operand.type == types.BOOL and operand == is_true(operand) for operand in operands):
        return all_of(operands) if operator == "AND" else any_of(operands)
    where = f"The value of {operator}"
    *leading, result = unify(operands, where)

    def pick(first: Expr, rest: Expr) -> Expr:
        if operator == "AND":
            return tree.share(first, lambda value: choose(truthy(value), rest, value))
        return tree.share(first, lambda value: choose(truthy(value), value, rest))

    for operand in reversed(leading):
        result = pick(operand, result)
    return result


def fail(message: Expr, type: types.Type) -> Expr:
    """Stop the query with a message, if this value is ever needed."""
    sql = f"CAST(error('{FAILURE_MARK}' || {{0}}) AS {types.sql_type(type)})"
    return apply(sql, type, message)


def fail_on(text: Expr, complaint: str, type: types.Type) -> Expr:
    """Like `fail`, with a message that starts by quoting a text."""
    sql = """'"' || left(replace({0}, chr(10), ' '), 80) || '" ' || {1}"""
    return fail(apply(sql, types.STRING, text, tree.text(complaint)), type)
