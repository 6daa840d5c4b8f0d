"""Expressions as DuckDB's SQL. Users' text travels as parameters."""

import decimal

import pyarrow as pa

from workbench.engine.expressions import tree
from workbench.engine.expressions.callbacks import CallingSession
from workbench.engine.expressions.tree import Expr
from workbench.engine.tables import types
from workbench.engine.tables.database import Session
from workbench.engine.tables.storage import to_stored
from workbench.engine.tables.types import Type

# A longer array is read as a table, which is much faster than passing it as a parameter.
LONGEST_PARAMETER = 64


def reads_a_table(expr: Expr) -> bool:
    return any(_is_long(node) for node in expr.walk())


def _is_long(expr: Expr) -> bool:
    return isinstance(expr, tree.Values) and len(expr.array) > LONGEST_PARAMETER


def name_of(variable: tree.Variable) -> str:
    return f"c{variable.id}"


def render(expr: Expr, session: Session, *, in_lambda: bool = False) -> str:
    # DuckDB allows no subquery inside a lambda.
    if tree.op_of(expr) == "member" and _is_long(expr.args[1]) and not in_lambda:
        value, array = expr.args
        return f"({render(value, session)} IN ({_select_elements(array, session)}))"

    in_lambda = in_lambda or isinstance(expr, tree.Lambda)
    args = [render(arg, session, in_lambda=in_lambda) for arg in expr.args]
    match expr:
        case tree.Variable():
            return name_of(expr)
        case tree.Apply():
            return f"({expr.sql.format(*args)})"
        case tree.Computed():
            assert isinstance(session, CallingSession)
            return f"{session.function(expr)}({', '.join(args)})"
        case tree.Constant():
            return _constant(expr, session)
        case tree.Lambda():
            return f"lambda {args[0]}: {args[1]}"
        case tree.Object():
            return _struct(args)
        case tree.Array():
            return f"CAST([{', '.join(args)}] AS {types.sql_type(expr.type)})"
    assert isinstance(expr, tree.Values)
    whole = pa.LargeListArray.from_arrays([0, len(expr.array)], expr.array)
    stored = to_stored(pa.chunked_array([whole]), expr.type)
    if _is_long(expr) and not in_lambda:
        source = f"(SELECT a FROM {session.register(pa.table({'a': stored}))})"
    else:
        source = session.parameter(stored[0].as_py())
    return f"CAST({source} AS {types.sql_type(expr.type)})"


def _select_elements(array: Expr, session: Session) -> str:
    assert isinstance(array, tree.Values)
    stored = to_stored(pa.chunked_array([array.array]), array.array.type)
    return f"SELECT a FROM {session.register(pa.table({'a': stored}))}"


def _struct(fields: list[str]) -> str:
    return "{" + ", ".join(f"f{at}: {field}" for at, field in enumerate(fields)) + "}"


def _constant(constant: tree.Constant, session: Session) -> str:
    value, type = constant.value, constant.type
    if value is None:
        literal = "NULL"
    elif types.is_timestamp(type):
        return f"make_timestamp{'_ns' if type.unit == 'ns' else ''}({value})"
    elif type == types.DATE:
        return f"(DATE '1970-01-01' + {value})"
    elif pa.types.is_time(type):
        literal = f"'{pa.scalar(value, type).cast(pa.string())}'"
    elif isinstance(value, (int, float, decimal.Decimal)):
        literal = f"'{value}'"
    else:
        literal = session.parameter(value)
    return f"CAST({literal} AS {types.sql_type(type)})"


def adapt(sql: str, type: Type) -> str:
    """A scanned value as expressions expect it: NaN is null, and fields are named by position."""
    if type == types.NULL:
        return "CAST(NULL AS INTEGER)"
    if types.is_float(type):
        return f"nullif({sql}, CAST('nan' AS {types.sql_type(type)}))"
    if types.is_array(type):
        element = adapt("element", type.value_type)
        return sql if element == "element" else f"list_transform({sql}, lambda element: {element})"
    if types.is_object(type):
        fields = [
            adapt(f"struct_extract_at({sql}, {at + 1})", field.type)
            for at, field in enumerate(type)
        ]
        return f"CASE WHEN {sql} IS NOT NULL THEN {_struct(fields)} END"
    return sql
