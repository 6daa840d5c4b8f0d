"""What a back end computed, checked and turned into predictions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.errors import ModelError, count_of
from workbench.engine.tables import types

# Half-precision exports are this far from summing to one.
SUM_TOLERANCE = 0.01


class Answers(NamedTuple):
    """`values` are the predictions, or with `probabilities` their positions among the classes.

    A row that is `unknown` has no prediction, whatever its value.
    """

    values: np.ndarray
    unknown: np.ndarray
    probabilities: np.ndarray | None = None

    def to_batch(self, schema: pa.Schema, classes: Sequence[Any] | None) -> pa.RecordBatch:
        type, mask = schema.field(0).type, self.unknown if self.unknown.any() else None
        if self.probabilities is None:
            return pa.record_batch([_column(self.values, type, mask)], schema=schema)
        chosen = self.probabilities[np.arange(len(self.values)), self.values]
        labels = pa.array(classes, type).take(pa.array(self.values, mask=mask))
        shares = (pa.array(column, mask=mask) for column in (chosen, *self.probabilities.T))
        return pa.record_batch([labels, *shares], schema=schema)

    def first(self, names: Sequence[str], classes: Sequence[Any] | None) -> dict[str, Any]:
        if self.unknown[0]:
            return dict.fromkeys(names)
        (value,) = self.values[:1].tolist()
        if self.probabilities is None or classes is None:
            return {names[0]: value}
        shares = self.probabilities[0].tolist()
        return dict(zip(names, (classes[value], shares[value], *shares), strict=True))


def _column(values: np.ndarray, type: types.Type, mask: np.ndarray | None) -> pa.Array:
    if not types.is_array(type):
        return pa.array(values, type, mask=mask)
    offsets = np.arange(len(values) + 1) * values.shape[1]
    nulls = None if mask is None else pa.array(mask)
    return pa.LargeListArray.from_arrays(offsets, pa.array(values.ravel()), mask=nulls)


def by_row(output: Any, rows: int, dtype: type | None = np.float64) -> np.ndarray:
    """An output as a matrix with a row for each that was asked about."""
    try:
        array = np.asarray(output, dtype)
    except TypeError, ValueError:
        raise ModelError("The model answered with something other than numbers.") from None
    if array.ndim == 0 or len(array) != rows:
        asked = count_of(rows, "row")
        raise ModelError(f"The model answered {asked} with a tensor of shape {list(array.shape)}.")
    return array.reshape(rows, -1)


def of_numbers(numbers: np.ndarray, type: types.Type) -> Answers:
    unknown = ~np.isfinite(numbers).all(axis=1)
    if types.is_array(type):
        return Answers(numbers, unknown)
    if numbers.shape[1] != 1:
        message = f"The model gave {numbers.shape[1]} numbers a row, where one was expected."
        raise ModelError(message, hint="If they are probabilities, name the `classes`.")
    return Answers(numbers[:, 0], unknown)


def of_probabilities(scores: np.ndarray, count: int, *, hint: str = "") -> Answers:
    """For two classes, one score a row is the probability of the second."""
    if scores.shape[1] == 1 and count == 2:
        scores = np.hstack([1 - scores, scores])
    if scores.shape[1] != count:
        given = count_of(scores.shape[1], "score")
        raise ModelError(f"The model gave {given} a row for {count} classes.")
    with np.errstate(invalid="ignore"):
        sums = scores @ np.ones(count)
    if (abs(sums - 1) > SUM_TOLERANCE).any() or (scores < -SUM_TOLERANCE).any():
        message = "The model's scores are not probabilities, which are from 0 to 1 and sum to 1."
        raise ModelError(message, hint=hint)
    return Answers(scores.argmax(axis=1), np.isnan(sums), scores)


def softmax(logits: np.ndarray) -> np.ndarray:
    """One logit a row is that of the second of two classes."""
    if logits.shape[1] == 1:
        logits = np.hstack([np.zeros_like(logits), logits])
    with np.errstate(invalid="ignore"):
        powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def positions_of(labels: np.ndarray, classes: Sequence[Any]) -> np.ndarray:
    """Where each label is among the classes. Numbers that are no class's kind are positions."""
    if labels.dtype.kind in "iu" and isinstance(classes[0], str | bool):
        classes = range(len(classes))
    if len(labels) > 1 and labels.dtype.kind in "iub" and not isinstance(classes[0], str):
        known = np.array(classes)
        order = known.argsort()
        places = order.take(known[order].searchsorted(labels), mode="clip")
        if (known[places] == labels).all():
            return places
    positions = {label: at for at, label in enumerate(classes)}
    try:
        return np.fromiter(map(positions.__getitem__, labels.tolist()), np.int64, len(labels))
    except KeyError as label:
        raise ModelError(f"The model predicted {label}, which is not in `classes`.") from None
