"""`PREDICT` and `PREDICT_PROBABILITY`, the query functions that apply a model to each row."""

import functools
from typing import Any

import pyarrow as pa

from workbench.engine.errors import ModelError, QueryError, suggest
from workbench.engine.expressions import tree
from workbench.engine.expressions.conversions import fields_of
from workbench.engine.expressions.functions.domain import Computation, define
from workbench.engine.expressions.functions.registry import MODEL, Fixed, WrongArgument
from workbench.engine.expressions.logic import is_null
from workbench.engine.expressions.tree import Expr
from workbench.engine.serving.backend import require_features
from workbench.engine.tables import types
from workbench.engine.tables.storage import normalise_array

CLASS = Fixed("one of the model's classes", (str, int, float))


def _as_features(value: Expr) -> Expr:
    if value.type != types.NULL and not types.is_object(value.type):
        raise WrongArgument("a row or an object with the model's features")
    return value


@define("PREDICT", MODEL, _as_features)
def predict(model: Any, row: Expr) -> Computation:
    return _column_of(model, row, "prediction")


@define("PREDICT_PROBABILITY", MODEL, _as_features, CLASS)
def predict_probability(model: Any, row: Expr, label: Any = None) -> Computation:
    if model.classes is None:
        raise QueryError("This model gives no probabilities.", hint="Use PREDICT.")
    if label is None:
        return _column_of(model, row, "probability")
    classes = list(model.classes)
    if label not in classes:
        hint = suggest(repr(label), map(repr, classes), "classes")
        raise QueryError(f"The model has no class {label!r}.", hint=hint)
    # The last columns are the classes', in order.
    return _column_of(model, row, model.schema.names[classes.index(label) - len(classes)])


def _column_of(model: Any, row: Expr, name: str) -> Computation:
    if row.type == types.NULL:
        fields: dict[str, Expr] = dict.fromkeys(model.features, tree.NULL)
    else:
        fields = fields_of(row)
    try:
        require_features(model.features, fields)
    except ModelError as error:
        raise QueryError(error.message, hint=error.hint) from None
    type = types.normalise(model.schema.field(name).type)
    absent = tree.FALSE if isinstance(row, tree.Object) else is_null(row)
    compute = functools.partial(_predict, model, name, type)
    return Computation(type, compute, (absent, *(fields[name] for name in model.features)))


def _predict(model: Any, name: str, type: types.Type, absent: pa.Array, *columns: pa.Array) -> Any:
    """A row that is null, as after a join that found nothing, has no prediction."""
    rows = pa.table(columns, names=list(model.features))
    if absent.true_count == len(rows):
        return pa.nulls(len(rows), type)
    present = ~absent.to_numpy(zero_copy_only=False)
    answers = model.predict_table(rows.filter(present) if absent.true_count else rows)
    values = normalise_array(answers[name].combine_chunks(), type)
    if absent.true_count:
        return values.take(pa.array(present.cumsum() - 1, mask=~present))
    return values
