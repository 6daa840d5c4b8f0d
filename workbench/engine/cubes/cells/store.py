"""The filled cells: sorted keys beside their values, and a buffer of recent writes."""

import math
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.engine.cubes.cells.keys import KeyLayout, group, search

# A merge copies every cell, so it waits for a fixed share of them to be written.
CELLS_PER_BUFFERED_WRITE = 128
SMALLEST_BUFFER = 256


class Cells(NamedTuple):
    """`paths` has a row a dimension and a column a cell."""

    paths: np.ndarray
    values: np.ndarray


class CellStore:
    """Values under paths of codes, each below its dimension's size. NaN stands for empty.

    Where a path is given twice, the last value wins. The arrays are never changed in place,
    so a scan or an iteration is not disturbed by writes.

    >>> store = CellStore([2, 3], Cells(np.array([[1, 0], [2, 1]]), np.array([5.0, 0.0])))
    >>> store.write((0, 0), 7)
    >>> store.write((1, 2), math.nan)
    >>> store.look_up(np.array([[0, 0, 1], [0, 1, 2]])).tolist()
    [7.0, 0.0, nan]
    """

    def __init__(self, sizes: Sequence[int], cells: Cells) -> None:
        self.layout = KeyLayout(sizes)
        self._keys, self._values = _in_order(self.layout.pack(cells.paths), cells.values)
        self._count = len(self._values)
        self._buffer: dict[tuple[int, ...], float] = {}
        self._lock = threading.RLock()

    def __len__(self) -> int:
        return self._count

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.packed())

    def packed(self) -> tuple[np.ndarray, np.ndarray]:
        """The keys in order, and their values."""
        with self._lock:
            self._merge()
            return self._keys, self._values

    def look_up(self, paths: np.ndarray) -> np.ndarray:
        values = np.full(paths.shape[1], math.nan)
        with self._lock:
            places, found = search(self._keys, self.layout.pack(paths))
            values[found] = self._values[places[found]]
            if self._buffer:
                for at, path in enumerate(paths.T.tolist()):
                    values[at] = self._buffer.get(tuple(path), values[at])
        return values

    def write(self, path: tuple[int, ...], value: float) -> None:
        """Insert, update or, with NaN, delete."""
        with self._lock:
            (before,) = self.look_up(np.array([path]).T)
            self._count += math.isnan(before) - math.isnan(value)
            self._buffer[path] = float(value)
            if len(self._buffer) > SMALLEST_BUFFER + self._count // CELLS_PER_BUFFERED_WRITE:
                self._merge()

    def _merge(self) -> None:
        if not self._buffer:
            return
        written = self.layout.pack(np.array(list(self._buffer)).T)
        keys, values = _in_order(written, np.array(list(self._buffer.values())))
        places, found = search(self._keys, keys)
        replaced, filled = places[found], ~np.isnan(values)
        places = (places - np.searchsorted(replaced, places))[filled]

        def merged(old: np.ndarray, new: np.ndarray) -> np.ndarray:
            return np.insert(np.delete(old, replaced), places, new[filled])

        all_keys = np.stack(list(map(merged, self._keys, keys, strict=True)))
        self._keys, self._values = all_keys, merged(self._values, values)
        self._buffer = {}


def _in_order(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order, _ = group(keys)
    return keys.take(order, axis=1), values[order]
