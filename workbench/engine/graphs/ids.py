"""Users' vertex ids, and the numbers from 0 that stand for them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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
    codes, ids = coding.encode_ids(alike, columns[0][0])
    numbers = codes.view(np.uint32)
    if ids.null_count:
        ids = ids[1:]
        numbers = np.where(numbers == 0, np.uint32(len(ids)), numbers - np.uint32(1))
    return ids, np.split(numbers, np.cumsum([len(column) for column in alike[:-1]], dtype=int))


def _of_one_type(columns: Sequence[Named]) -> list[pa.ChunkedArray]:
    for name, column in columns:
        if pa.types.is_nested(type := types.normalise(column.type)):
            raise GraphError(f"The column `{name}` holds {types.kind_of(type)}s, not vertex ids.")
    try:
        return coding.of_one_type([column for _, column in columns])
    except pa.ArrowException:
        kinds = ", ".join(f"`{name}` is {types.normalise(it.type)}" for name, it in columns)
        hint = "Convert the columns to one type."
        raise GraphError(f"The vertex ids differ in type: {kinds}.", hint=hint) from None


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
    if len(ids) and isinstance(vertex, str) != (ids.type == types.STRING):
        hint = f"The ids are {types.kind_of(ids.type)}s, like {ids[0].as_py()!r:.60}."
    elif isinstance(vertex, str) and ids.type == types.STRING:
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
