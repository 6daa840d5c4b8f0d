"""pandas DataFrames as sources. Columns are read live, so every edit shows."""

import datetime
import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.engine.errors import TableError
from workbench.engine.tables import types
from workbench.engine.tables.source import MemoryScan, Scan, Source
from workbench.engine.tables.storage import normalise_array

NOT_A_TIME = np.iinfo(np.int64).min
_KINDS: tuple[type | tuple[type, ...], ...] = (
    (bool, np.bool_),
    (datetime.datetime, np.datetime64),
    datetime.date,
    datetime.time,
    (datetime.timedelta, np.timedelta64),
)


class PandasSource(Source):
    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame

    @functools.cached_property
    def _columns(self) -> list[str]:
        return [_label_text(label) for label in self._frame.columns.tolist()]

    @functools.cached_property
    def _index_levels(self) -> dict[str, int]:
        labels = enumerate(self._frame.index.names)
        levels = {_label_text(label): level for level, label in labels if label is not None}
        return {name: level for name, level in levels.items() if name not in self._columns}

    @property
    def names(self) -> Sequence[str]:
        return [*self._index_levels, *self._columns]

    def scan(self, columns: Sequence[str]) -> Scan:
        arrays = [to_arrow_column(self._values(name), name) for name in columns]
        return MemoryScan(pa.table(arrays, names=columns), self._frame, len(self._frame))

    def labels(self, columns: Sequence[str]) -> list[object]:
        """The frame's own labels for those of these columns that are not in its index."""
        labels = self._frame.columns.tolist()
        return [labels[self._columns.index(name)] for name in columns if name in self._columns]

    def holds_objects(self, name: str) -> bool:
        """Whether a column's type follows from its values rather than from its dtype."""
        dtype = self._values(name).dtype
        return dtype == np.object_ or isinstance(dtype, pd.CategoricalDtype)

    def _values(self, name: str) -> pd.Series | pd.Index:
        if name in self._index_levels:
            return self._frame.index.get_level_values(self._index_levels[name])
        return self._frame.iloc[:, self._columns.index(name)]


def _label_text(label: object) -> str:
    if isinstance(label, tuple):
        return "_".join(str(part) for part in label if part != "")
    return str(label)


def to_arrow_column(values: pd.Series | pd.Index, name: str) -> pa.Array | pa.ChunkedArray:
    try:
        return _to_arrow(values)
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
        raise _unreadable(values, name, error) from None


def _to_arrow(values: pd.Series | pd.Index) -> pa.Array | pa.ChunkedArray:
    dtype = values.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
        return pa.array(values.to_numpy())  # NaN stays: marking it as null would take a pass
    if isinstance(dtype, pd.CategoricalDtype):
        codes = values.array.codes
        missing = codes < 0 if codes.min(initial=0) < 0 else None
        categories = _to_arrow(dtype.categories)
        if isinstance(categories, pa.ChunkedArray):
            single = categories.num_chunks == 1
            categories = categories.chunk(0) if single else categories.combine_chunks()
        indices, ordered = pa.array(codes, mask=missing), bool(dtype.ordered)
        return pa.DictionaryArray.from_arrays(indices, categories, ordered=ordered, safe=False)
    if isinstance(values.array, pd.arrays.DatetimeArray):
        ticks = values.array.asi8
        if ticks.min(initial=0) != NOT_A_TIME:
            return pa.array(ticks).view(pa.array(values.array[:0]).type)
    if isinstance(dtype, pd.PeriodDtype):
        return pa.array(values.array.to_timestamp())
    if isinstance(dtype, pd.IntervalDtype):
        return pa.array(values.astype("str"))
    if isinstance(dtype, pd.SparseDtype):
        return pa.array(np.asarray(values), from_pandas=True)
    return _from_objects(values) if dtype == np.object_ else pa.array(values, from_pandas=True)


def _from_objects(values: pd.Series | pd.Index) -> pa.Array | pa.ChunkedArray:
    try:
        array = pa.array(values, from_pandas=True)
    except OverflowError:  # integers beyond 64 bits
        return pa.array(values, pa.decimal128(types.MOST_DECIMAL_DIGITS, 0), from_pandas=True)
    if isinstance(array.type, pa.UuidType):
        return normalise_array(array, types.STRING)
    if pa.types.is_temporal(array.type) or pa.types.is_floating(array.type):
        # Arrow would read a bool as a float, a number as a time and a datetime as a date.
        kinds = {_kind_of(kind) for kind in set(map(type, values.dropna().tolist()))}
        if len(kinds) > 1:
            raise TypeError("its values differ in type")
    return array


def _kind_of(python_type: type) -> int | None:
    return next((at for at, kind in enumerate(_KINDS) if issubclass(python_type, kind)), None)


def _unreadable(values: pd.Series | pd.Index, name: str, error: Exception) -> TableError:
    first_of_type: dict[type, tuple[int, object]] = {}
    for row, (value, missing) in enumerate(zip(values, values.isna(), strict=True)):
        if not missing:
            first_of_type.setdefault(type(value), (row, value))
    hint = f"Give it one type first, as with `.astype({{{name!r}: 'str'}})`."
    if len(first_of_type) < 2:
        return TableError(f"The column `{name}` cannot be read: {error}.", hint=hint)
    examples = " and ".join(
        f"{kind.__name__} ({value!r:.40} at position {row})"
        for kind, (row, value) in list(first_of_type.items())[:3]
    )
    return TableError(f"The column `{name}` mixes types: {examples}.", hint=hint)
