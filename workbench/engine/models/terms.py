"""The terms that an algorithm sees, each worked out from one input or from two earlier terms."""

import math
from typing import NamedTuple

import numpy as np

from workbench.engine.columns.kernels import kernel
from workbench.engine.models.checks import ensure, ensure_array

SCALED, SQUASHED, IS_GAP, IS_WITHIN, LOOKED_UP, PRODUCT = OPERATIONS = range(6)
# Terms stay far enough inside float32 for sums of their squares.
LARGEST = 1e15
NANOSECONDS_A_TERM = 5


@kernel("void(f8[:, ::1], i8[:, ::1], f8[:, ::1], f8[::1], f4[:, ::1])")
def _expand(
    values: np.ndarray, steps: np.ndarray, numbers: np.ndarray, table: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(values)):
        for term in range(len(steps)):
            operation, source, first = steps[term, 0], steps[term, 1], steps[term, 2]
            if operation == PRODUCT:
                result = np.float64(out[row, source]) * out[row, first]
            else:
                value = values[row, source]
                if operation == IS_GAP:
                    result = 1.0 if math.isnan(value) else 0.0
                elif operation == IS_WITHIN:
                    result = 1.0 if first <= value < first + steps[term, 3] else 0.0
                elif operation == LOOKED_UP:
                    result = table[first + (int(value) if 0 <= value < steps[term, 3] else 0)]
                elif math.isnan(value):
                    result = numbers[term, 2]
                elif math.isinf(value):
                    result = numbers[term, 3] if value < 0 else numbers[term, 4]
                else:
                    result = (value - numbers[term, 0]) / numbers[term, 1]
                if operation == SQUASHED:
                    result = math.asinh(result)
            out[row, term] = math.copysign(LARGEST, result) if abs(result) > LARGEST else result


class Encoder(NamedTuple):
    """A row of `steps` is an operation, its source, and the start and length of a range.

    A row of `numbers` is a centre, a scale, and the terms for a gap, -inf and +inf.
    """

    steps: np.ndarray
    numbers: np.ndarray
    table: np.ndarray

    @property
    def width(self) -> int:
        return len(self.steps)

    def expand(self, values: np.ndarray) -> np.ndarray:
        terms = np.empty((len(values), len(self.steps)), np.float32)
        _expand(values, self.steps, self.numbers, self.table, terms)
        return terms

    def check(self, sources: int) -> None:
        ensure_array(self.steps, np.int64, (None, 4), "the terms")
        ensure_array(self.numbers, np.float64, (self.width, 5), "the scales")
        ensure_array(self.table, np.float64, (None,), "the categories' values")
        ensure(np.isfinite(self.numbers[:, [0, 1, 3, 4]]), "the scales")
        ensure(self.numbers[:, 1] > 0, "the scales")
        ensure((self.steps >= 0) & (self.steps < 2**31), "the terms")
        operations, source, first, length = self.steps.T
        ensure(operations < len(OPERATIONS), "the operations")
        is_earlier = np.maximum(source, first) < np.arange(self.width)
        ensure(np.where(operations == PRODUCT, is_earlier, source < sources), "the terms' sources")
        fits = (length > 0) & (first + length <= len(self.table))
        ensure(fits[operations == LOOKED_UP], "the categories' places")
