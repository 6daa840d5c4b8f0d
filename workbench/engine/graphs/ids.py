"""Users' vertex ids, and the numbers from 0 that stand for them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns.codes import Codes, translate
from workbench.engine.columns.kernels import kernel
from workbench.engine.errors import GraphError, suggest
from workbench.engine.tables import coding, types
from workbench.engine.tables.storage import normalise_column

MOST_IDS_SEARCHED_FOR_A_HINT = 10_000

type Named = tuple[str, pa.ChunkedArray]


def number_ids(columns: Sequence[Named]) -> tuple[pa.Array, list[np.ndarray]]:
    """The distinct ids in order, and each column's places among them. Null is one past the last.

    >>> ids, numbers = number_ids([("a", pa.chunked_array([["y", None, "x"]]))])
    >>> ids.to_pylist(), numbers[0].tolist()
    (['x', 'y'], [1, 2, 0])
    """
    alike = _of_one_type(columns)
    joined = pa.chunked_array([chunk for it in alike for chunk in it.chunks], alike[0].type)
    coded = _encode_dense(joined) or coding.encode(joined, columns[0][0])
    if pa.types.is_dictionary(joined.type) or joined.null_count:
        coded = coding.without_unused(coded)
    numbers, ids = coded.codes.astype(np.uint32, copy=False), coded.values
    if ids.null_count:
        ids = ids[1:]
        numbers = np.where(numbers == 0, np.uint32(len(ids)), numbers - np.uint32(1))
    return ids, np.split(numbers, np.cumsum([len(column) for column in alike[:-1]], dtype=int))


@kernel("void(uint32[::1], boolean[::1])")
def _mark(places: np.ndarray, used: np.ndarray) -> None:
    for place in places:
        used[place] = True


def _encode_dense(column: pa.ChunkedArray) -> Codes | None:
    """Integers that lie close together, as most ids do, need no hashing."""
    if not pa.types.is_integer(column.type) or column.null_count or not len(column):
        return None
    least, greatest = pc.min_max(column).as_py().values()
    if greatest - least > len(column) or greatest >= 1 << 63:
        return None
    places = np.empty(len(column), np.uint32)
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


def _of_one_type(columns: Sequence[Named]) -> list[pa.ChunkedArray]:
    for name, column in columns:
        if pa.types.is_nested(type := types.normalise(column.type)):
            raise GraphError(f"The column `{name}` holds {types.kind_of(type)}s, not vertex ids.")
    if len({column.type for _, column in columns}) == 1 and not _is_ordered(columns[0][1].type):
        return [column for _, column in columns]
    plain = [coding.plain(column) for _, column in columns]
    filled = [column for column in plain if column.null_count < len(column)] or plain[:1]
    try:
        type = _common_type([column.type for column in filled])
        return [
            column.cast(type)
            if column.null_count < len(column)
            else pa.chunked_array([pa.nulls(len(column), type)])
            for column in plain
        ]
    except pa.ArrowException:
        kinds = ", ".join(f"`{name}` is {types.normalise(it.type)}" for name, it in columns)
        hint = "Convert the columns to one type."
        raise GraphError(f"The vertex ids differ in type: {kinds}.", hint=hint) from None


def _is_ordered(type: pa.DataType) -> bool:
    """Arrow cannot join ordered categories that differ."""
    return pa.types.is_dictionary(type) and type.ordered


def _common_type(found: Sequence[pa.DataType]) -> pa.DataType:
    # pandas turns integers with gaps into floats, so floats beside integers must be whole.
    if any(map(types.is_integer, found)):
        found = [types.INTEGER if types.is_float(type) else type for type in found]
    schemas = [pa.schema({"id": type}) for type in found]
    return pa.unify_schemas(schemas, promote_options="permissive").field("id").type


def find(ids: pa.Array, vertices: Sequence[Any]) -> np.ndarray:
    """The numbers of vertices that a user names."""
    if (numbers := _look_up(ids, vertices)) is not None:
        return numbers
    numbers = np.empty(len(vertices), np.int64)
    half = len(vertices) // 2
    if half:  # halving finds the unknown one, and parts values that Arrow cannot hold together
        numbers[:half], numbers[half:] = find(ids, vertices[:half]), find(ids, vertices[half:])
        return numbers
    vertex = vertices[0]
    hint = f"The ids are like {ids[0].as_py()!r:.60}." if len(ids) else "The graph is empty."
    if isinstance(vertex, str) and ids.type == types.STRING:
        hint = suggest(vertex, ids[:MOST_IDS_SEARCHED_FOR_A_HINT].to_pylist()) or hint
    raise GraphError(f"There is no vertex {vertex!r:.60}.", hint=hint)


def _look_up(ids: pa.Array, vertices: Sequence[Any]) -> np.ndarray | None:
    try:
        # Arrow would guess too narrow a type for these.
        is_huge = ids.type == pa.uint64() and all(type(it) is int for it in vertices)
        is_fine = types.is_timestamp(ids.type) and all(isinstance(it, datetime) for it in vertices)
        given = pa.chunked_array([vertices], ids.type if is_huge or is_fine else None)
        wanted = normalise_column(given)
        if types.kind_of(wanted.type) != types.kind_of(ids.type):
            return None
        wanted = wanted.cast(ids.type)
    except pa.ArrowException, OverflowError, TypeError:
        return None
    if len(wanted) == 1:
        numbers = np.array([pc.index(ids, wanted[0]).as_py()])
    else:
        numbers = pc.index_in(wanted, ids).fill_null(-1).to_numpy()
    return numbers if (numbers >= 0).all() else None
