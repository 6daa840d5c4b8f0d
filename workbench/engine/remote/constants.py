"""A query's constants as Arrow tables of one value, which keep their types exactly."""

import pyarrow as pa

from workbench.engine.aql.execution import unknown_value
from workbench.engine.expressions import literals, tree
from workbench.engine.expressions.tree import Constant, Expr
from workbench.engine.tables import types


def encode(constant: Expr) -> pa.Table:
    """A table without rows stands for a value that was left unknown."""
    is_known = not isinstance(constant, tree.Apply)
    return pa.table({"value": _as_array(constant) if is_known else pa.nulls(0, constant.type)})


def decode(table: pa.Table) -> Expr:
    return _from_scalar(table[0][0]) if len(table) else unknown_value(table[0].type)


def _as_array(constant: Expr) -> pa.Array:
    if isinstance(constant, tree.Values):
        return pa.LargeListArray.from_arrays([0, len(constant.array)], constant.array)
    if isinstance(constant, tree.Object) and constant.args:
        return pa.StructArray.from_arrays(list(map(_as_array, constant.args)), constant.type.names)
    return pa.array([constant.value if isinstance(constant, Constant) else {}], constant.type)


def _from_scalar(scalar: pa.Scalar) -> Expr:
    if not scalar.is_valid:
        return Constant(scalar.type)
    if scalar.type == types.WIDE_INTEGER:
        return tree.integer(int(scalar.as_py()))
    if types.is_object(scalar.type):
        return tree.make_object({name: _from_scalar(scalar[name]) for name in scalar.type.names})
    return literals.from_scalar(scalar)
