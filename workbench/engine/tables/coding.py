"""A column of any flat type as codes."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns.codes import (
    Codes,
    encode_integers,
    encode_small,
    encode_text,
    narrowest,
    translate,
)
from workbench.engine.columns.kernels import kernel, unsigned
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


def of_one_type(columns: Sequence[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
    """Flat columns of ids in a type that holds them all exactly, or else an ArrowException.

    Readers guess each column's type on its own. So floats beside integers are integers with gaps,
    and whole numbers beside text are text that happens to have no letter.

    >>> ends = pa.chunked_array([[1.0, None]]), pa.chunked_array([["1", "A1"]])
    >>> [column.to_pylist() for column in of_one_type(ends)]
    [['1', None], ['1', 'A1']]
    """
    first = columns[0].type
    # Arrow cannot join ordered categories that differ.
    is_ordered = pa.types.is_dictionary(first) and first.ordered
    if all(column.type == first for column in columns) and not is_ordered:
        return list(columns)
    plains = [plain(column) for column in columns]
    filled = {at: it for at, it in enumerate(plains) if it.null_count < len(it)} or {0: plains[0]}
    has_text = any(column.type == types.STRING for column in filled.values())
    if has_text or any(types.is_integer(column.type) for column in filled.values()):
        filled = {at: _as_whole(column, has_text) for at, column in filled.items()}
    schemas = [pa.schema({"id": column.type}) for column in filled.values()]
    type = pa.unify_schemas(schemas, promote_options="permissive").field("id").type
    return [
        filled[at].cast(type) if at in filled else pa.chunked_array([pa.nulls(len(column), type)])
        for at, column in enumerate(plains)
    ]


def _as_whole(column: pa.ChunkedArray, as_text: bool) -> pa.ChunkedArray:
    if types.is_float(column.type):
        column = column.cast(types.INTEGER)
    return column.cast(types.STRING) if as_text and types.is_integer(column.type) else column


def encode_ids(columns: Sequence[pa.ChunkedArray], name: str) -> Codes:
    """Codes of 32 bits for columns of one type, end to end. Every value belongs to some row."""
    ids = pa.chunked_array([chunk for it in columns for chunk in it.chunks], columns[0].type)
    coded = _encode_dense(ids) or encode(ids, name)
    if pa.types.is_dictionary(ids.type) or ids.null_count:
        coded = without_unused(coded)
    return Codes(coded.codes.astype(np.int32, copy=False), coded.values)


@kernel("void(int32[::1], boolean[::1])")
def _mark(places: np.ndarray, used: np.ndarray) -> None:
    for place in places:
        used[unsigned(place)] = True


def _encode_dense(column: pa.ChunkedArray) -> Codes | None:
    """Integers that lie close together, as most ids do, need no hashing."""
    if not pa.types.is_integer(column.type) or column.null_count or not len(column):
        return None
    least, greatest = pc.min_max(column).as_py().values()
    if greatest - least >= min(2 * len(column), 1 << 31) or greatest >= 1 << 63:
        return None
    places = np.empty(len(column), np.int32)
    start = 0
    for chunk in column.chunks:
        stretch = places[start : start + len(chunk)]
        np.subtract(chunk.to_numpy(), least, out=stretch, dtype=np.int64, casting="unsafe")
        start += len(chunk)
    used = np.zeros(greatest - least + 1, bool)
    _mark(places, used)
    if not used.all():
        translate(places, np.cumsum(used, dtype=np.int32) - 1, places)
    return Codes(places, pa.array(np.flatnonzero(used) + least, column.type))
