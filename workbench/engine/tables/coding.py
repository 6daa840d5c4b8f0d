"""A column of any flat type as codes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns.codes import (
    Codes,
    encode_integers,
    encode_small,
    encode_text,
    narrowest,
)
from workbench.engine.errors import TableError
from workbench.engine.tables import types
from workbench.engine.tables.storage import normalise_column


def plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column in the normalised spelling of its type, with NaN as null."""
    column = normalise_column(column)
    return pc.if_else(pc.is_nan(column), None, column) if types.is_float(column.type) else column


def encode(column: pa.ChunkedArray, name: str) -> Codes:
    """
    >>> codes, values = encode(pa.chunked_array([[2.5, float("nan"), 1.0]]), "price")
    >>> codes.tolist(), values.to_pylist()
    ([2, 0, 1], [None, 1.0, 2.5])
    """
    type = types.normalise(column.type)
    if pa.types.is_nested(type):
        raise TableError(f"The column `{name}` holds {types.kind_of(type)}s, which are not keys.")
    if not len(column):
        return Codes(np.empty(0, np.uint8), pa.array([], type))
    if pa.types.is_dictionary(column.type):
        return _encode_dictionary(column.unify_dictionaries().combine_chunks(), name)
    if column.type in (pa.string(), pa.string_view(), types.STRING):
        return encode_text(column, len(column))
    if pa.types.is_signed_integer(column.type) and not column.null_count:
        integers = column.to_numpy()
        distinct, codes = encode_integers(len(column), lambda _, start, stop: integers[start:stop])
        return Codes(codes, pa.array(distinct, type))
    if type == types.NULL:
        return Codes(np.zeros(len(column), np.uint8), pa.nulls(1))
    return encode_small(plain(column).combine_chunks())


def _encode_dictionary(column: pa.DictionaryArray, name: str) -> Codes:
    entries, positions = column.dictionary, column.indices
    if column.null_count:
        positions = positions.cast(pa.int64()).fill_null(len(entries))
        entries = pa.concat_arrays([entries, pa.nulls(1, entries.type)])
    codes, values = encode(pa.chunked_array([entries]), name)
    return Codes(codes.astype(narrowest(len(values)))[positions.to_numpy()], values)


def without_unused(coded: Codes) -> Codes:
    """The same column, where every value belongs to some row."""
    used = np.zeros(len(coded.values), bool)
    used[coded.codes] = True
    if used.all():
        return coded
    renumbered = (np.cumsum(used) - 1).astype(coded.codes.dtype)
    return Codes(renumbered[coded.codes], coded.values.filter(used))
