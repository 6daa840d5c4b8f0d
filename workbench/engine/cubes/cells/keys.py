"""Paths of codes: packed into words, put in order, and searched for.

Paths are an int32 array with a row a dimension and a column a cell. Keys have a row a word.
"""

from collections.abc import Sequence

import numpy as np

from workbench.engine.columns.kernels import kernel, part_of_kernel
from workbench.engine.columns.ranking import rank

WORD_BITS = 63  # without the sign, words compare as paths do


@kernel("void(int32[:, ::1], int64[:, ::1], int64[:, ::1])")
def _pack(paths: np.ndarray, fields: np.ndarray, keys: np.ndarray) -> None:
    for dimension in range(len(paths)):
        codes, words, shift = paths[dimension], keys[fields[dimension, 0]], fields[dimension, 1]
        for cell in range(len(codes)):
            words[cell] |= codes[cell] << shift


class KeyLayout:
    """Each dimension takes the bits that its size needs, the first one the highest.

    >>> layout = KeyLayout([1000] * 7)
    >>> keys = layout.pack(np.array([[1, 2, 3, 4, 5, 6, 999]]).T)
    >>> len(keys), layout.unpack(keys).T.tolist()
    (2, [[1, 2, 3, 4, 5, 6, 999]])
    """

    def __init__(self, sizes: Sequence[int]) -> None:
        self.fields = np.empty((len(sizes), 3), np.int64)  # word, shift, mask
        word, shift = 0, WORD_BITS
        for dimension, size in enumerate(sizes):
            bits = max(size - 1, 0).bit_length()
            if bits > shift:
                word, shift = word + 1, WORD_BITS
            shift -= bits
            self.fields[dimension] = word, shift, (1 << bits) - 1
        self._words = word + 1

    def pack(self, paths: np.ndarray) -> np.ndarray:
        keys = np.zeros((self._words, paths.shape[1]), np.int64)
        _pack(np.ascontiguousarray(paths, np.int32), self.fields, keys)
        return keys

    def unpack(self, keys: np.ndarray) -> np.ndarray:
        paths = np.empty((len(self.fields), keys.shape[1]), np.int32)
        for codes, (word, shift, mask) in zip(paths, self.fields, strict=True):
            codes[:] = (keys[word] >> shift) & mask
        return paths


def group(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For the distinct keys in order, the last cell with each; and every cell's place among them.

    >>> [part.tolist() for part in group(np.array([[1, 0, 1, 1], [5, 9, 2, 5]]))]
    [[1, 2, 3], [2, 0, 1, 2]]
    """
    distinct, ranks = rank(keys[0])
    for words in keys[1:]:
        if len(distinct) < len(ranks):
            distinct, ranks = rank(ranks.astype(np.int64) << 32 | rank(words)[1])
    last = np.empty(len(distinct), np.int64)
    last[ranks] = np.arange(len(ranks))
    return last, ranks


@part_of_kernel
def _compare(keys: np.ndarray, cell: int, probes: np.ndarray, probe: int) -> int:
    for word in range(len(keys)):
        if keys[word, cell] != probes[word, probe]:
            return keys[word, cell] - probes[word, probe]
    return 0


@kernel("void(int64[:, ::1], int64[:, ::1], int64[::1], boolean[::1])")
def _search(keys: np.ndarray, probes: np.ndarray, places: np.ndarray, found: np.ndarray) -> None:
    for probe in range(len(places)):
        low, high = 0, keys.shape[1]
        while low < high:
            middle = (low + high) // 2
            if _compare(keys, middle, probes, probe) < 0:
                low = middle + 1
            else:
                high = middle
        places[probe] = low
        found[probe] = low < keys.shape[1] and _compare(keys, low, probes, probe) == 0


def search(keys: np.ndarray, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each probe belongs among sorted keys, and whether it is there."""
    places, found = np.empty(probes.shape[1], np.int64), np.empty(probes.shape[1], bool)
    _search(keys, probes, places, found)
    return places, found
