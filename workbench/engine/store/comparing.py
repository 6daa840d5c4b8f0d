"""Two tables' rows paired by key, and the cells in which the pairs differ."""

import functools
import importlib
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns import threads
from workbench.engine.errors import StoreError
from workbench.engine.store import keys, matching
from workbench.engine.store.encoding import convert_column
from workbench.engine.tables import types
from workbench.engine.tables.storage import normalise_column

KINDS = ("ADDED", "MODIFIED", "DELETED")
ADDED, MODIFIED, DELETED = range(3)
# Loading the kernels takes longer than Arrow needs for small tables.
KERNELS = "workbench.engine.store.joining"
ROWS_WORTH_KERNELS = 100_000
MOST_ROWS_HASHED = 1 << 30
BEFORE, AFTER = "`before`", "`after`"


class Comparison(NamedTuple):
    """One row a changed key, in the order of the keys. `kinds` indexes KINDS.

    `before` and `after` have the other columns, null on the side that lacks the row.
    `changed` says for each of those columns in which MODIFIED rows it differs.
    """

    kinds: np.ndarray
    keys: pa.Table
    before: Mapping[str, pa.ChunkedArray]
    after: Mapping[str, pa.ChunkedArray]
    changed: Mapping[str, np.ndarray]

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(
            self.kinds[rows],
            self.keys.take(rows),
            {name: values.take(rows) for name, values in self.before.items()},
            {name: values.take(rows) for name, values in self.after.items()},
            {name: marks[rows] for name, marks in self.changed.items()},
        )


def compare(before: pa.Table, after: pa.Table, key: Sequence[str]) -> Comparison:
    """A column that one side lacks is null there."""
    before, after = _movable(before), _movable(after)
    every_name = dict.fromkeys(after.column_names + before.column_names)
    names = [name for name in every_name if name not in key]
    old_keys, new_keys = common_keys(before.select(key), after.select(key))
    is_large = min(len(before), len(after)) >= ROWS_WORTH_KERNELS and len(before) < MOST_ROWS_HASHED
    kernels = importlib.import_module(KERNELS) if is_large else None
    partners = _pair_by_hash(kernels, old_keys, new_keys) if kernels else None
    if partners is None:
        partners = _pair_by_code(old_keys, new_keys)
    deleted = _unpaired(partners, len(before))

    tasks = [
        functools.partial(_changed_rows, kernels, _column(before, n), _column(after, n), partners)
        for n in names
    ]
    unequal = threads.run_all("Comparing the columns", tasks, len(after))
    is_changed = partners < 0
    for rows in unequal:
        is_changed[rows] = True
    present = np.flatnonzero(is_changed)

    changed_keys = pa.concat_tables([new_keys.take(present), old_keys.take(deleted)])
    order = _order(changed_keys)
    old_at = np.concatenate([partners[present], deleted])[order]
    new_at = np.concatenate([present, np.full(len(deleted), -1)])[order]
    kinds = np.select([old_at < 0, new_at < 0], [ADDED, DELETED], MODIFIED)
    changed = {
        name: np.isin(new_at, rows, kind="table") for name, rows in zip(names, unequal, strict=True)
    }
    return Comparison(
        kinds,
        changed_keys.take(order),
        _values(before, names, old_at),
        _values(after, names, new_at),
        changed,
    )


def _pair_by_code(old: pa.Table, new: pa.Table) -> np.ndarray:
    """For each new key its row among the old, or -1. Raises for a null or a duplicate."""
    old_codes, new_codes = matching.shared_codes(old, new)
    old_rows = keys.rows_by_code(old, old_codes, BEFORE)
    keys.rows_by_code(new, new_codes, AFTER)
    return old_rows[new_codes.numbers]


def _pair_by_hash(kernels: ModuleType, old: pa.Table, new: pa.Table) -> np.ndarray | None:
    """The same, faster. None for other types, and wherever a key is null or two hashes clash."""
    for column in old.columns + new.columns:
        if column.null_count or types.is_float(column.type) or not kernels.has_cells(column.type):
            return None
    olds, news = ([_whole(column) for column in side.columns] for side in (old, new))
    is_one_integer = len(olds) == 1 and olds[0].type == types.INTEGER
    if is_one_integer and (partners := kernels.partners_in_order(*olds, *news)) is not None:
        return partners
    partners = kernels.partners_by_hash(olds, news)
    if partners is None:
        return None
    is_new = partners < 0
    added = new.filter(is_new)
    has_duplicates = len(old) - len(_unpaired(partners, len(old))) + len(added) < len(new)
    if has_duplicates or len(np.unique(matching.row_codes(added.columns).numbers)) < len(added):
        return None
    # The hash of a single 64-bit number is one to one.
    pairs = () if is_one_integer else zip(olds, news, strict=True)
    return None if any(len(kernels.suspects(*pair, partners)) for pair in pairs) else partners


def _unpaired(partners: np.ndarray, old_rows: int) -> np.ndarray:
    is_alone = np.ones(old_rows + 1, bool)  # the extra place takes the -1 of new keys
    is_alone[partners] = False
    return np.flatnonzero(is_alone[:-1])


def _changed_rows(
    kernels: ModuleType | None, old: pa.ChunkedArray, new: pa.ChunkedArray, partners: np.ndarray
) -> np.ndarray:
    """The new rows that have a partner, with another value in this column."""
    if _share_categories(old, new):
        old, new = (pa.chunked_array([column.chunk(0).indices]) for column in (old, new))
    old, new = normalise_column(old), normalise_column(new)
    if kernels and old.type == new.type and kernels.has_cells(old.type):
        old, new = pa.chunked_array([_whole(old)]), pa.chunked_array([_whole(new)])
        rows = kernels.suspects(old.chunk(0), new.chunk(0), partners)
    else:
        rows = np.flatnonzero(partners >= 0)
    return rows[_differs(old.take(partners[rows]), new.take(rows))]


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def common_keys(first: pa.Table, second: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Two tables' key columns in the same types."""
    firsts, seconds = {}, {}
    for name in first.column_names:
        one, other = normalise_column(first[name]), normalise_column(second[name])
        try:
            firsts[name], seconds[name] = _in_one_type(one, other)
        except pa.ArrowException:
            raise StoreError(
                f"The key `{name}` is {one.type} on one side and {other.type} on the other.",
                hint="Give it one type first.",
            ) from None
    return pa.table(firsts), pa.table(seconds)


def _column(table: pa.Table, name: str) -> pa.ChunkedArray:
    if name not in table.column_names:
        return pa.chunked_array([pa.nulls(len(table))])
    return table[name]


def _movable(table: pa.Table) -> pa.Table:
    """Columns that Arrow can take rows from, as it cannot from Polars' text. Codes stay codes."""
    columns = [
        column
        if pa.types.is_dictionary(column.type) and column.num_chunks == 1
        else normalise_column(column)
        for column in table.columns
    ]
    return pa.table(columns, names=table.column_names)


def _values(table: pa.Table, names: Sequence[str], rows: np.ndarray) -> dict[str, pa.ChunkedArray]:
    positions = pa.array(rows, mask=rows < 0)
    return {name: normalise_column(_column(table, name).take(positions)) for name in names}


def _in_one_type(
    first: pa.ChunkedArray, second: pa.ChunkedArray
) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """Raises an ArrowException if no type holds the values of both."""
    if first.type == second.type:
        return first, second
    if first.null_count == len(first):
        return pa.chunked_array([pa.nulls(len(first), second.type)]), second
    if second.null_count == len(second):
        return first, pa.chunked_array([pa.nulls(len(second), first.type)])
    schemas = [pa.schema([("value", _in_utc(column.type))]) for column in (first, second)]
    common = pa.unify_schemas(schemas, promote_options="permissive").types[0]
    return convert_column(first, common), convert_column(second, common)


def _in_utc(type: pa.DataType) -> pa.DataType:
    return pa.timestamp(type.unit, "UTC") if types.is_timestamp(type) and type.tz else type


def _differs(old: pa.ChunkedArray, new: pa.ChunkedArray) -> np.ndarray:
    try:
        return matching.differs(*_in_one_type(old, new))
    except pa.ArrowException:
        # Python compares exactly where no type holds both, as for large integers and floats.
        pairs = zip(_python_values(old), _python_values(new), strict=True)
        return np.fromiter((one != other for one, other in pairs), bool, len(new))


def _share_categories(first: pa.ChunkedArray, second: pa.ChunkedArray) -> bool:
    if not (pa.types.is_dictionary(first.type) and first.type == second.type):
        return False
    categories = normalise_column(pa.chunked_array([first.chunk(0).dictionary]))
    return (
        first.chunk(0).dictionary == second.chunk(0).dictionary
        and not pa.types.is_nested(categories.type)
        and len(categories.drop_null().unique()) == len(categories)
    )


def _python_values(column: pa.ChunkedArray) -> list[object]:
    return pc.if_else(column.is_null(nan_is_null=True), None, column).to_pylist()


def _order(rows: pa.Table) -> np.ndarray:
    flat = [at for at, type in enumerate(rows.schema.types) if not pa.types.is_nested(type)]
    if not flat:
        return np.arange(len(rows))
    return pc.sort_indices(rows, [(pc.field(at), "ascending") for at in flat]).to_numpy()
