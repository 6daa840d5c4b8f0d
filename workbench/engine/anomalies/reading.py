"""The columns that a detector is asked for, checked and as arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import AnomalyError, suggest
from workbench.engine.forecasting.spellings import spelt_in_full
from workbench.engine.tables import coding, types
from workbench.engine.tables.instants import name_rows, read_times
from workbench.engine.tables.storage import normalise_column

TICKS_A_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def names_of(given: Any, option: str) -> list[str]:
    if given is None:
        return []
    names = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    if not all(isinstance(name, str | int) for name in names):
        raise AnomalyError(f"`{option}` takes the name of a column, or a list of names.")
    return list(dict.fromkeys(map(str, names)))


def require(names: Sequence[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            hint = suggest(name, known, "columns")
            raise AnomalyError(f"There is no column `{name}`.", hint=hint)


def numbers_of(column: pa.ChunkedArray, name: str) -> np.ndarray:
    """Floats, with NaN for null. Durations count seconds."""
    type = types.normalise(column.type)
    if not (types.is_number(type) or types.is_duration(type) or type in (types.NULL, pa.bool_())):
        raise AnomalyError(f"The column `{name}` holds {types.kind_of(type)}s, not numbers.")
    column = normalise_column(column)
    if types.is_duration(type):
        return numbers_of(column.cast(pa.int64()), name) / TICKS_A_SECOND[type.unit]
    return column.cast(pa.float64(), safe=False).to_numpy()


def times_of(column: pa.ChunkedArray, name: str) -> tuple[np.ndarray, np.ndarray, bool]:
    """Sort keys, the same as floats with NaN where missing, and whether they are instants.

    Instants become seconds on their zone's clock, since daily patterns follow that.
    """
    column = spelt_in_full(coding.plain(column))
    type = types.normalise(column.type)
    if types.is_number(type) or types.is_duration(type):
        numbers = numbers_of(column, name)
        return numbers, numbers, False
    times = read_times(column, name, unit=None, dayfirst=None)
    if len(times.unreadable):
        raise AnomalyError(f"`{name}` is not a time in {name_rows(times.unreadable, column)}.")
    local = pa.array(times.ticks).cast(times.type)
    if times.type.tz:
        local = pc.local_timestamp(local)
    seconds = local.cast(pa.int64()).to_numpy() / TICKS_A_SECOND[times.type.unit]
    seconds[times.missing] = np.nan
    return times.ticks, seconds, True


def group_numbers(table: pa.Table, by: Sequence[str]) -> np.ndarray:
    """A number for each row's combination of keys, in the keys' order. Null is a key too."""
    numbers, count = np.zeros(len(table), np.uint32), 1
    for name in by:
        codes, values = coding.encode(table[name], name)
        if count == 1:
            numbers, count = codes, len(values)
        else:
            combined = pa.chunked_array([numbers.astype(np.int64) * len(values) + codes])
            numbers, values = coding.encode(combined, name)
            count = len(values)
    return numbers


def arrange(groups: np.ndarray, keys: np.ndarray | None) -> tuple[np.ndarray | slice, np.ndarray]:
    """The rows by group and then by key, and where each group starts."""
    counts = np.bincount(groups)
    offsets = np.concatenate([[0], np.cumsum(counts[counts > 0])]).astype(np.int64)
    in_order = (groups[1:] >= groups[:-1]).all()
    order = slice(None) if in_order else np.argsort(groups, kind="stable")
    if keys is not None:
        ordered = keys[order]
        rises = ordered[1:] >= ordered[:-1]
        rises[offsets[1:-1] - 1] = True
        if not rises.all():
            order = np.lexsort((keys, groups))
    return order, offsets
