"""One row of raw values as a row of floats, in well under a millisecond for thousands of them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.errors import ModelError
from workbench.engine.models.inputs import NUMBER, Input, require

# NumPy turns these into the same floats as `Input.read_one` does, and None into NaN.
_PLAIN = {float, int, bool, type(None), np.float64, np.float32, np.int64, np.int32, np.bool_}


class RowReader:
    def __init__(self, inputs: Sequence[Input]) -> None:
        self._inputs = inputs
        self._names = [it.name for it in inputs]
        self._others = [(at, it) for at, it in enumerate(inputs) if it.kind != NUMBER]

    def read(self, row: Mapping[str, Any]) -> np.ndarray:
        values = self._values(row)
        for at, it in self._others:
            values[at] = it.read_one(values[at])
        if not _PLAIN.issuperset(map(type, values)):
            for at, it in enumerate(self._inputs):
                if it.kind == NUMBER:
                    values[at] = it.read_one(values[at])
        try:
            return np.array([values], float)
        except OverflowError:
            raise ModelError("The row has a number that is too large for a model.") from None

    def _values(self, row: Mapping[str, Any]) -> list[Any]:
        if isinstance(row, pd.Series):
            row = dict(zip(row.index.tolist(), row.tolist(), strict=True))
        elif not isinstance(row, Mapping):
            raise ModelError(f"A row is a dict of column names and values, not {row!r:.40}.")
        elif type(row) is not dict:
            row = dict(row)  # a defaultdict would make up the missing values
        try:
            return list(map(row.__getitem__, self._names))
        except KeyError:
            row = {str(name): value for name, value in row.items()}
        require(self._names, list(row))
        return [row[name] for name in self._names]
