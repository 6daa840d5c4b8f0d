"""From the columns of a table to a model's input tensors."""

import importlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import ModelError, count_of, suggest
from workbench.engine.serving.tensors import TEXT, Tensor
from workbench.engine.tables import types
from workbench.engine.tables.storage import normalise_array

type Features = Sequence[str] | Mapping[str, str | Sequence[str]] | None

# Importing this module loads numba, which takes longer than packing a small table.
PACKING_MODULE = "workbench.engine.serving.packing"
VALUES_WORTH_A_KERNEL = 2**18

_PLAIN_TYPES = (pa.float64(), pa.float32(), pa.int64(), pa.int32())
_PLAIN_NUMBERS = {float, int, bool, np.float64, np.float32, np.int64}


class Packed(NamedTuple):
    """A tensor, and which of its rows have a gap that the model cannot take."""

    array: np.ndarray
    gaps: np.ndarray


class Feed(NamedTuple):
    """An input, and the columns whose values make each of its rows."""

    tensor: Tensor
    columns: tuple[str, ...]
    takes_nan: bool

    def of_table(self, rows: pa.Table) -> Packed:
        columns = [rows[name] for name in self.columns]
        if self.tensor.dtype == np.float32 and all(it.type in _PLAIN_TYPES for it in columns):
            return self._of_numbers(columns)
        parts = [self._values(name, rows[name]) for name in self.columns]
        # Columns are copied whole and then turned, which is faster than filling strides.
        with np.errstate(over="ignore"):
            turned = np.concatenate([part.array.T for part in parts], dtype=self.tensor.dtype)
        gaps = np.logical_or.reduce([part.gaps for part in parts])
        return self._shaped(np.ascontiguousarray(turned.T), gaps)

    def _of_numbers(self, columns: list[pa.ChunkedArray]) -> Packed:
        """What most models take, and so worth a way of its own."""
        arrays = [column.to_numpy() for column in columns]
        gaps = np.zeros(len(arrays[0]), bool)
        if len(gaps) * len(arrays) < VALUES_WORTH_A_KERNEL:
            with np.errstate(over="ignore"):
                return self._shaped(np.array(arrays, np.float32).T.copy(), gaps)
        floats = [it if it.dtype.kind == "f" else it.astype(np.float64) for it in arrays]
        matrix, is_finite = importlib.import_module(PACKING_MODULE).pack(floats)
        return self._shaped(matrix, gaps, is_finite=is_finite)

    def of_plain_row(self, row: Mapping[str, Any]) -> Packed | None:
        """None unless the row can skip Arrow, which would take most of a prediction's time."""
        values, dtype = [row[name] for name in self.columns], self.tensor.dtype
        kinds = set(map(type, values))
        if kinds == {str} and dtype == TEXT:
            return self._shaped(np.array([values], TEXT), np.zeros(1, bool))
        if not kinds <= _PLAIN_NUMBERS or dtype == TEXT:
            return None
        try:
            return self._shaped(self._any_shape().checked([values]), np.zeros(1, bool))
        except ModelError:  # the table's way says what is wrong, and in which column
            return None

    def _any_shape(self) -> Tensor:
        return self.tensor._replace(shape=None)

    def _shaped(self, matrix: np.ndarray, gaps: np.ndarray, *, is_finite: bool = False) -> Packed:
        tensor, (rows, width) = self.tensor, matrix.shape
        if matrix.dtype.kind == "f" and not (is_finite or np.isfinite(matrix).all()):
            if (infinite := np.isinf(matrix).any(axis=0)).any():
                name = self.columns[infinite.argmax() if width == len(self.columns) else 0]
                raise ModelError(f"`{name}` has a number that is too large for {tensor.dtype}.")
            if not self.takes_nan:
                gaps = gaps | np.isnan(matrix).any(axis=1)
        if tensor.shape is None:
            return Packed(matrix, gaps)
        sizes = [-1 if size is None else size for size in tensor.shape[1:]]
        try:
            return Packed(matrix.reshape(rows, *sizes), gaps)
        except ValueError:
            given = count_of(width, "value")
            raise ModelError(f"`{tensor.name}` is {tensor}, but a row has {given}.") from None

    def _values(self, name: str, column: pa.ChunkedArray) -> Packed:
        """A matrix, with one column unless the table's holds arrays."""
        array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        array = normalise_array(array, types.normalise(array.type))
        is_blank = array.type == types.NULL and len(self.columns) == 1 and self.tensor.width != 1
        if types.is_array(array.type) or is_blank:
            return self._of_arrays(name, array)
        values, gaps = self._of_scalars(name, array)
        return Packed(values[:, None], gaps)

    def _of_arrays(self, name: str, arrays: pa.Array) -> Packed:
        width, elements = self.tensor.width if len(self.columns) == 1 else None, arrays
        known = arrays.is_valid().to_numpy(zero_copy_only=False)
        if not known.any():
            filler, _ = self._of_scalars(name, pa.nulls(len(arrays) * (width or 1)))
            return Packed(filler.reshape(len(arrays), -1), ~known)
        while types.is_array(elements.type):
            if pc.count_distinct(pc.list_value_length(elements)).as_py() > 1:
                raise ModelError(f"The arrays in `{name}` differ in length.")
            elements = elements.flatten()
        if not len(elements) or len(elements) % known.sum():
            raise ModelError(f"The arrays in `{name}` are empty or incomplete.")
        values, gaps = (it.reshape(known.sum(), -1) for it in self._of_scalars(name, elements))
        # A null array borrows its neighbour's values, and never gets a prediction.
        source = np.maximum(np.cumsum(known) - 1, 0)
        return Packed(values[source], gaps.any(axis=1)[source] | ~known)

    def _of_scalars(self, name: str, array: pa.Array) -> Packed:
        """A gap among floats is NaN, which some models take. Others are marked, and filled."""
        dtype, type = self.tensor.dtype, array.type
        gaps = np.zeros(len(array), bool)
        is_numeric = types.is_number(type) or type == types.BOOL
        if type != types.NULL and not (type == types.STRING if dtype == TEXT else is_numeric):
            wanted = f"`{self.tensor.name}` is {self.tensor}"
            raise ModelError(f"`{name}` holds {types.kind_of(type)}s, but the input {wanted}.")
        if dtype.kind == "f":
            floats = array if types.is_float(type) else array.cast(types.FLOAT, safe=False)
            return Packed(floats.to_numpy(zero_copy_only=False), gaps)
        gaps = array.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)
        if gaps.all():
            return Packed(np.full(len(array), "" if dtype == TEXT else 0, dtype), gaps)
        # A value that occurs cannot be one that the model refuses.
        array = pc.if_else(gaps, array[gaps.argmin()], array) if gaps.any() else array
        if types.is_decimal(type):
            array = array.cast(types.FLOAT)
        try:
            return Packed(self._any_shape().checked(array.to_numpy(zero_copy_only=False)), gaps)
        except ModelError:
            raise ModelError(f"`{name}` has a value that is no {dtype}.") from None


def feeds_for(inputs: Sequence[Tensor], features: Features, *, takes_nan: bool) -> list[Feed]:
    """Without `features`, each input takes the column of its own name."""
    names = [tensor.name for tensor in inputs]
    if features is None:
        features = {}
    elif not isinstance(features, Mapping):
        listed = _names_in(features)
        if len(inputs) == 1:
            features = {names[0]: listed}
        elif len(listed) == len(inputs):
            features = {} if set(listed) == set(names) else dict(zip(names, listed, strict=True))
        else:
            message = f"The model has {len(inputs)} inputs, but {len(listed)} features are named."
            raise ModelError(message, hint=f'Write `features={{"{names[0]}": [...], ...}}`.')
    for name in features:
        if name not in names:
            hint = suggest(str(name), names, "inputs")
            raise ModelError(f"The model has no input `{name}`.", hint=hint)
    feeds = [Feed(it, _names_in(features.get(it.name, it.name)), takes_nan) for it in inputs]
    for tensor, columns, _ in feeds:
        if len(columns) > 1 and tensor.width not in (None, len(columns)):
            raise ModelError(f"`{tensor.name}` is {tensor}, but {len(columns)} features are named.")
    return feeds


def _names_in(given: Any) -> tuple[str, ...]:
    names = (given,) if isinstance(given, str) or not np.iterable(given) else tuple(given)
    is_ordered = not isinstance(given, set | frozenset)
    if not (names and is_ordered and all(isinstance(name, str) for name in names)):
        raise ModelError("`features` must list the names of columns, in the model's order.")
    return tuple(map(str, names))
