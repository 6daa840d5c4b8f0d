"""`ANOMALY_SCORE`, the query function that scores each number of an array."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.anomalies import methods, reading
from workbench.engine.anomalies.detection import mark
from workbench.engine.columns.offsets import offsets_of
from workbench.engine.expressions.conversions import convert
from workbench.engine.expressions.functions.domain import Computation, define
from workbench.engine.expressions.functions.registry import WrongArgument, as_array
from workbench.engine.expressions.tree import NULL, Expr
from workbench.engine.tables import types

SCORES = types.array_of(types.FLOAT)


def _as_numbers(value: Expr) -> Expr:
    value = as_array(value)
    if not types.is_number(value.type.value_type) and value.type.value_type != types.NULL:
        raise WrongArgument("an array of numbers")
    return value


def _as_method(value: Expr) -> Expr:
    if value.type not in (types.STRING, types.NULL):
        raise WrongArgument('the name of a method, such as "mad"')
    return convert(value, types.STRING)


@define("ANOMALY_SCORE", _as_numbers, _as_method)
def anomaly_score(values: Expr, method: Expr = NULL) -> Computation:
    return Computation(SCORES, _scores, (values, _as_method(method)))


def _scores(arrays: pa.Array, chosen: pa.Array) -> pa.Array:
    lengths = pc.list_value_length(arrays).fill_null(0).to_numpy()
    values = reading.numbers_of(pa.chunked_array([arrays.flatten()]), "values")
    scores = np.empty(len(values))
    chosen = chosen.fill_null("auto")
    for name in chosen.unique().to_pylist():
        methods.check_method(name, ["auto", *methods.THRESHOLDS])
        method = "seasonal" if name == "auto" else name
        uses = pc.equal(chosen, name).to_numpy(zero_copy_only=False)
        rows = np.flatnonzero(np.repeat(uses, lengths))
        groups = methods.Groups(values[None, rows], offsets_of(lengths[uses]), rows.astype(float))
        scores[rows] = mark(groups, method, methods.THRESHOLDS[method])[0].scores
    flat = pa.array(scores, from_pandas=True)
    return pa.LargeListArray.from_arrays(offsets_of(lengths), flat, mask=arrays.is_null()).cast(
        SCORES
    )
