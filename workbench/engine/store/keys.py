"""Keys: columns whose values are never null, and tell the rows of a table apart."""

import collections
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import StoreError, suggest
from workbench.engine.store.matching import Codes, row_codes

type Names = str | Sequence[str]


def column_names(given: Names, known: Sequence[str], option: str, owner: str) -> list[str]:
    """An option that is one column's name or several, checked against the columns of `owner`."""
    names = list(given) if isinstance(given, (list, tuple)) else [given]
    if not names or not all(isinstance(name, str) for name in names):
        raise StoreError(
            f"`{option}` must be a column's name or a list of them, not {given!r:.60}."
        )
    for name in map(str, names):
        if name not in known:
            message = f"`{option}` names `{name}`, which is not a column of {owner}."
            raise StoreError(message, hint=suggest(name, known, "columns"))
    return list(dict.fromkeys(map(str, names)))


def refuse_repeated_names(names: Sequence[str], owner: str) -> None:
    for name, count in collections.Counter(names).items():
        if count > 1:
            raise StoreError(f"{count} columns of {owner} are named `{name}`.", hint="Rename them.")


def rows_by_code(keys: pa.Table, codes: Codes, owner: str) -> np.ndarray:
    """For each code its row, or -1. Raises if a key is null or repeated."""
    refuse_nulls(keys, owner)
    rows: np.ndarray = np.full(codes.size, -1, np.int32 if len(keys) < 1 << 31 else np.int64)
    rows[codes.numbers] = np.arange(len(keys), dtype=rows.dtype)
    if np.count_nonzero(rows >= 0) < len(keys):
        first = int(np.argmax(rows[codes.numbers] != np.arange(len(keys))))
        second = np.flatnonzero(codes.numbers == codes.numbers[first])[1]
        raise StoreError(
            f"Duplicate key {shown(keys, first)} in rows {first} and {second} of {owner}.",
            hint="Drop the duplicates, or add a column to `key`.",
        )
    return rows


def require_unique(keys: pa.Table, owner: str) -> None:
    rows_by_code(keys, row_codes(keys.columns), owner)


def refuse_nulls(keys: pa.Table, owner: str) -> None:
    for name, column in zip(keys.column_names, keys.columns, strict=True):
        if column.null_count or pa.types.is_floating(column.type):
            row = pc.index(column.is_null(nan_is_null=True), True).as_py()
            if row >= 0:
                raise StoreError(f"The key `{name}` is null in row {row} of {owner}.")


def shown(keys: pa.Table, row: int) -> str:
    return ", ".join(f"`{name}` = {keys[name][row]!s:.60}" for name in keys.column_names)
