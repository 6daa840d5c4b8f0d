"""Records of 64-bit words in memory that kernels can grow, and lists that link them.

A pool is the address of its header. Its records are known by index, as growing moves them, and
the index 0 stands for none.
"""

import ctypes
import weakref

import numpy as np

from workbench.engine.columns.kernels import (
    address_of,
    kernel,
    part_of_kernel,
    part_of_loop,
    pointer,
    types,
)

ADDRESS, USED, CAPACITY, WIDTH, FREE, LIVE, MOST_BYTES, HEADER_WORDS = range(8)
# The first words of a record that is on a list. The record 0 closes a pool's own list to a ring.
NEXT, PREVIOUS = range(2)

_reallocate = types.ExternalFunction("PyMem_RawRealloc", types.int64(types.int64, types.int64))
_free = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_RawFree", ctypes.pythonapi))


@part_of_kernel
def record(pool: int, index: int) -> int:
    header = pointer(pool, np.int64)
    return header[ADDRESS] + 8 * index * header[WIDTH]


@part_of_loop
def clear(address: int, start: int, stop: int) -> None:
    words = pointer(address, np.int64)
    for at in range(start, stop):
        words[at] = 0


@part_of_loop
def copy(source: int, target: int, start: int, stop: int) -> None:
    for at in range(start, stop):
        pointer(target, np.int64)[at] = pointer(source, np.int64)[at]


@part_of_kernel
def _grow(pool: int, count: int) -> None:
    header = pointer(pool, np.int64)
    capacity = min(2 * count, header[MOST_BYTES] // (8 * header[WIDTH]))
    address = _reallocate(header[ADDRESS], 8 * capacity * header[WIDTH]) if capacity >= count else 0
    if not address:
        raise MemoryError
    header[ADDRESS], header[CAPACITY] = address, capacity


@part_of_loop
def reserve(pool: int, count: int) -> None:
    if count > pointer(pool, np.int64)[CAPACITY]:
        _grow(pool, count)


@part_of_loop
def append(pool: int) -> int:
    """The index of one more record at the end, whose words are not set."""
    header = pointer(pool, np.int64)
    index = header[USED]
    reserve(pool, index + 1)
    header[USED] = index + 1
    return index


@part_of_loop
def allocate(pool: int) -> int:
    """The index of a spare record, whose words are not set."""
    header = pointer(pool, np.int64)
    header[LIVE] += 1
    index = header[FREE]
    if not index:
        return append(pool)
    header[FREE] = pointer(record(pool, index), np.int64)[NEXT]
    return index


@part_of_kernel
def release(pool: int, index: int) -> None:
    header = pointer(pool, np.int64)
    pointer(record(pool, index), np.int64)[NEXT] = header[FREE]
    header[FREE] = index
    header[LIVE] -= 1


@part_of_kernel
def oldest(pool: int) -> int:
    return pointer(record(pool, 0), np.int64)[NEXT]


@part_of_kernel
def link_last(pool: int, index: int) -> None:
    ring, words = pointer(record(pool, 0), np.int64), pointer(record(pool, index), np.int64)
    last = ring[PREVIOUS]
    words[NEXT], words[PREVIOUS], ring[PREVIOUS] = 0, last, index
    pointer(record(pool, last), np.int64)[NEXT] = index


@part_of_kernel
def unlink(pool: int, index: int) -> None:
    words = pointer(record(pool, index), np.int64)
    pointer(record(pool, words[PREVIOUS]), np.int64)[NEXT] = words[NEXT]
    pointer(record(pool, words[NEXT]), np.int64)[PREVIOUS] = words[PREVIOUS]


@kernel("void(int64, int64)")
def _extend(pool: int, count: int) -> None:
    header = pointer(pool, np.int64)
    reserve(pool, count)
    clear(header[ADDRESS], header[USED] * header[WIDTH], count * header[WIDTH])
    header[USED] = count


class Pool:
    """A pool from Python's side, on a `header` that is part of a larger array."""

    def __init__(self, header: np.ndarray, width: int, most_bytes: int) -> None:
        self.header = header
        self.width = header[WIDTH] = width
        header[MOST_BYTES] = most_bytes
        self._address = address_of(header)
        weakref.finalize(self, lambda: _free(int(header[ADDRESS]))).atexit = False
        self.extend(1)

    def extend(self, count: int) -> None:
        """Have at least this many records, with zeros in the new ones."""
        if count > self.header[USED]:
            _extend(self._address, count)

    @property
    def records(self) -> np.ndarray:
        """A view that holds until the pool grows."""
        address, count = self.header[[ADDRESS, USED]].tolist()
        return np.asarray(_View(address, (count, self.width), self))

    @property
    def nbytes(self) -> int:
        return int(8 * self.width * self.header[CAPACITY])

    def fill(self, records: np.ndarray) -> None:
        """Put records into a new pool, from the index 1."""
        self.extend(len(records) + 1)
        self.records[1:] = records
        self.header[LIVE] = len(records)

    def link(self, indices: np.ndarray) -> None:
        """Make these records the pool's own list."""
        ring = np.concatenate([[0], indices])
        self.records[ring, NEXT], self.records[ring, PREVIOUS] = np.roll(ring, -1), np.roll(ring, 1)

    def empty(self) -> None:
        self.header[USED] = 1


class _View:
    def __init__(self, address: int, shape: tuple[int, int], owner: object) -> None:
        self._owner = owner
        self.__array_interface__ = {
            "data": (address, False),
            "shape": shape,
            "typestr": np.dtype(np.int64).str,
            "version": 3,
        }
