"""The bytes behind text cells. A glance at them is several times as fast as Arrow's functions."""

import numpy as np
import pyarrow as pa


def bounds(cells: pa.Array) -> np.ndarray:
    """Where each cell starts in `characters`, and where the last one ends."""
    width = "int32" if cells.type == pa.string() else "int64"
    return np.frombuffer(cells.buffers()[1], width)[cells.offset : cells.offset + len(cells) + 1]


def characters(cells: pa.Array) -> np.ndarray:
    """Never empty, so that it can always be indexed with `mode="clip"`."""
    return np.frombuffer(cells.buffers()[2] or b"\x7f", np.uint8)


def first_bytes(cells: pa.Array) -> np.ndarray:
    """An empty cell gives a byte of a neighbour."""
    return characters(cells).take(bounds(cells)[:-1], mode="clip")


def last_bytes(cells: pa.Array) -> np.ndarray:
    return characters(cells).take(bounds(cells)[1:] - 1, mode="clip")
