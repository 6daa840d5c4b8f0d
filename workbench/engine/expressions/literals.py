"""Python and Arrow values as constants."""

import os
import uuid
from collections.abc import KeysView, Mapping, ValuesView
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import QueryError, TableError
from workbench.engine.expressions import tree
from workbench.engine.expressions.tree import Constant, Expr
from workbench.engine.tables import types
from workbench.engine.tables.frames import to_arrow_column
from workbench.engine.tables.storage import normalise_array
from workbench.engine.tables.types import Type

_SEQUENCES = (list, tuple, set, frozenset, range, KeysView, ValuesView)


def from_literal(value: bool | int | float | str | None) -> Constant:
    match value:
        case None:
            return tree.NULL
        case bool():
            return tree.TRUE if value else tree.FALSE
        case int() if abs(value) < 10**types.MOST_DECIMAL_DIGITS:
            return tree.integer(value)
        case str():
            value.encode()  # refuses half a surrogate pair
            return tree.text(value)
    return Constant(types.FLOAT, value=None if value != value else float(value))


def from_python(value: Any, name: str) -> Expr:
    """The constant for a value that the user bound to `name`."""
    if not hasattr(type(value), "predict_table"):
        return _constant(value, name)
    # A registry's model follows new versions, but a query must keep to one.
    model = value.pinned() if hasattr(value, "pinned") else value
    return tree.BoundModel(types.NULL, model=model)


def _constant(value: Any, name: str) -> Expr:
    try:
        return _from_python(value, name)
    except TableError as error:
        raise QueryError(error.message.replace("The column", "The array", 1)) from None
    except pa.ArrowException, TypeError, OverflowError, UnicodeError:
        message = f"`{name}` holds a value of type {type(value).__name__} that a query cannot use."
        raise QueryError(message) from None


def _from_python(value: Any, name: str) -> Expr:
    if value is None or type(value) in (bool, int, float, str):
        return from_literal(value)
    if isinstance(value, Mapping):
        return tree.make_object({str(key): _constant(value[key], name) for key in value})
    if isinstance(value, _SEQUENCES):
        value = pd.Series(list(value), dtype=object)
    elif isinstance(value, (np.ndarray, pd.api.extensions.ExtensionArray)):
        value = pd.Series(value if value.ndim == 1 else value.tolist())
    if isinstance(value, (pd.Series, pd.Index)):
        value = to_arrow_column(value, name)
    elif hasattr(value, "__arrow_c_stream__"):
        value = pa.chunked_array(value)
    if isinstance(value, (pa.Array, pa.ChunkedArray)):
        return from_array(value)
    if isinstance(value, (uuid.UUID, os.PathLike)):
        return tree.text(str(value))
    try:
        return from_scalar(to_arrow_column(pd.Series([value]), name)[0])
    except TableError:
        raise TypeError from None


def from_array(array: pa.Array | pa.ChunkedArray) -> tree.Values:
    type = types.normalise(array.type)
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    array = normalise_array(array, type)
    if types.is_float(type):
        array = pc.if_else(pc.is_nan(array), None, array)
    return tree.Values(types.array_of(type), array=array)


def from_scalar(scalar: pa.Scalar, declared: Type | None = None) -> Expr:
    """`declared` is the type that the value keeps if it is null."""
    type = types.normalise(scalar.type)
    if not scalar.is_valid:
        return Constant(declared or type)
    if types.is_array(type):
        return from_array(scalar.values)
    if types.is_object(type):
        return tree.make_object({name: from_scalar(scalar[name]) for name in type.names})
    if types.is_instant(type) or types.is_duration(type) or pa.types.is_time(type):
        return Constant(type, value=scalar.cast(type).value)
    value = scalar.as_py()
    return Constant(type, value=None if value != value else value)


def elements(array: Expr) -> list[Expr] | None:
    """The elements of an array, if they are known one by one."""
    if isinstance(array, tree.Values):
        return [from_scalar(scalar) for scalar in array.array]
    return list(array.args) if isinstance(array, tree.Array) else None


def to_python(expr: Expr) -> Any:
    """The value of a constant. Raises LookupError for anything that has to be computed."""
    if isinstance(expr, tree.Object):
        return {name: to_python(value) for name, value in expr.fields.items()}
    if (items := elements(expr)) is not None:
        return [to_python(item) for item in items]
    if not isinstance(expr, Constant):
        raise LookupError
    if types.is_duration(expr.type) and expr.value is not None:
        return pa.scalar(expr.value, expr.type).as_py()
    return expr.value
