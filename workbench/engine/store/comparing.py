"""Two tables' rows paired by key, and the cells in which the pairs differ."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns import threads
from workbench.engine.errors import StoreError
from workbench.engine.store import keys, matching
from workbench.engine.store.encoding import convert_column
from workbench.engine.tables import types
from workbench.engine.tables.storage import normalise_array

KINDS = ("ADDED", "MODIFIED", "DELETED")
ADDED, MODIFIED, DELETED = range(3)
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
    every_name = dict.fromkeys(after.column_names + before.column_names)
    names = [name for name in every_name if name not in key]
    old_keys, new_keys = common_keys(before.select(key), after.select(key))
    old_codes, new_codes = matching.shared_codes(old_keys, new_keys)
    old_rows, new_rows = threads.run_all(
        "Pairing the rows",
        [
            lambda: keys.rows_by_code(old_keys, old_codes, BEFORE),
            lambda: keys.rows_by_code(new_keys, new_codes, AFTER),
        ],
        len(after),
    )
    partners = old_rows[new_codes.numbers]
    deleted = old_rows[(new_rows < 0) & (old_rows >= 0)]
    is_added = partners < 0
    is_aligned = np.array_equal(old_codes.numbers, new_codes.numbers)
    # An added row is compared with the first old one, as null positions would slow `take`.
    lined_up = np.maximum(partners, 0)

    def differences(name: str) -> np.ndarray:
        if not len(before):
            return np.zeros(len(after), bool)
        old = _column(before, name)
        return _differs(old if is_aligned else old.take(lined_up), _column(after, name))

    tasks = [functools.partial(differences, name) for name in names]
    unequal = threads.run_all("Comparing the columns", tasks, len(after))
    present = np.flatnonzero(functools.reduce(np.logical_or, unequal, is_added))

    changed_keys = pa.concat_tables([new_keys.take(present), old_keys.take(deleted)])
    order = _order(changed_keys)
    old_at = np.concatenate([partners[present], deleted])[order]
    new_at = np.concatenate([present, np.full(len(deleted), -1)])[order]
    kinds = np.select([old_at < 0, new_at < 0], [ADDED, DELETED], MODIFIED)
    modified = np.flatnonzero(kinds == MODIFIED)
    changed = {name: np.zeros(len(kinds), bool) for name in names}
    for name, marks in zip(names, unequal, strict=True):
        changed[name][modified] = marks[new_at[modified]]
    return Comparison(
        kinds,
        changed_keys.take(order),
        _values(before, names, old_at),
        _values(after, names, new_at),
        changed,
    )


def common_keys(first: pa.Table, second: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Two tables' key columns in the same types."""
    firsts, seconds = {}, {}
    for name in first.column_names:
        one, other = _plain(first[name]), _plain(second[name])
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
    column = table[name]
    # Categories are moved as codes. Arrow cannot move Polars' kind of text at all.
    is_coded = pa.types.is_dictionary(column.type) and column.num_chunks == 1
    return column if is_coded else _plain(column)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    type = types.normalise(column.type)
    return pa.chunked_array([normalise_array(chunk, type) for chunk in column.chunks], type)


def _values(table: pa.Table, names: Sequence[str], rows: np.ndarray) -> dict[str, pa.ChunkedArray]:
    positions = pa.array(rows, mask=rows < 0)
    return {name: _plain(_column(table, name).take(positions)) for name in names}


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
    if _share_categories(old, new):
        old, new = (pa.chunked_array([column.chunk(0).indices]) for column in (old, new))
    old, new = _plain(old), _plain(new)
    try:
        return matching.differs(*_in_one_type(old, new))
    except pa.ArrowException:
        # Python compares exactly where no type holds both, as for large integers and floats.
        pairs = zip(_python_values(old), _python_values(new), strict=True)
        return np.fromiter((one != other for one, other in pairs), bool, len(new))


def _share_categories(first: pa.ChunkedArray, second: pa.ChunkedArray) -> bool:
    if not (pa.types.is_dictionary(first.type) and first.type == second.type):
        return False
    categories = _plain(pa.chunked_array([first.chunk(0).dictionary]))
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
