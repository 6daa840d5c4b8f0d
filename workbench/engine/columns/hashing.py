"""Numbering the distinct values of a column in the order that they appear."""

import numpy as np
import pyarrow as pa

from workbench.engine.columns.kernels import (
    address_of,
    checked_multiply,
    kernel,
    load_word,
    part_of_kernel,
    pointer,
    prefetch,
    signed,
)

FIRST_CAPACITY = 1 << 11
SLOTS_A_VALUE = 8
BATCH_ROWS = 32
# A table of up to this many values stays in the cache without help.
CACHED_VALUES = 1 << 12
# Text up to this length fits, with its length, in a value's two words.
LONGEST_INLINE = 15
STRIDE = 48
# A value's words, and for text where its bytes are.
FIRST, SECOND, ADDRESS, LENGTH = range(4)

_MIXER = -0x61C8864680B583EB
_OTHER_MIXER = 0x2545F4914F6CDD1D


@part_of_kernel
def _mix(first: int, second: int) -> int:
    word = first ^ checked_multiply(second, _OTHER_MIXER)[0]
    return checked_multiply(word ^ ((word >> 32) & 0xFFFFFFFF), _MIXER)[0]


# These two read a fixed stride at a time, with the last loads overlapping, because a loop whose
# length follows the text's is mispredicted on nearly every row.
@part_of_kernel
def _digest(address: int, length: int) -> int:
    digest, last = length, address + length - 16
    for start in range(address, address + length, STRIDE):
        for offset in range(0, STRIDE, 16):
            place = min(start + offset, last)
            digest = _mix(digest ^ load_word(place), load_word(place + 8))
    return digest


@part_of_kernel
def _same_bytes(one: int, other: int, length: int) -> bool:
    difference = 0
    for start in range(0, length, STRIDE):
        for offset in range(0, STRIDE, 16):
            place = min(start + offset, length - 16)
            difference |= load_word(one + place) ^ load_word(other + place)
            difference |= load_word(one + place + 8) ^ load_word(other + place + 8)
    return difference == 0


@part_of_kernel
def _inline_words(address: int, length: int, end: int) -> tuple[int, int]:
    first, second = 0, 0
    if address + 16 <= end:
        first, second = load_word(address), load_word(address + 8)
    else:  # a wide load would pass the end of the buffer
        for at in range(length):
            byte = signed(pointer(address, np.uint8)[at])
            if at < 8:
                first |= byte << (8 * at)
            else:
                second |= byte << (8 * at - 64)
    mask = ~(-1 << (8 * (length & 7)))
    if length < 8:
        return first & mask, length << 56
    return first, (second & mask) | (length << 56)


@part_of_kernel
def _find_slots(
    source: int, text: int, end: int, rows: int, table: int, bits: int, batch: int
) -> None:
    """Write each row's two words and its first slot to `batch`, and start to fetch that slot."""
    words, found = pointer(source, np.int64), pointer(batch, np.int64)
    for row in range(rows):
        first, second = words[row], 0
        if text:
            address, length = text + first, words[row + 1] - first
            if length <= LONGEST_INLINE:
                first, second = _inline_words(address, length, end)
            else:
                first, second = _digest(address, length), -length
        slot = (_mix(first, second) >> (64 - bits)) & ((1 << bits) - 1)
        prefetch(table + 4 * slot)
        found[3 * row], found[3 * row + 1], found[3 * row + 2] = first, second, slot


@kernel("int64(int64, int64, int64, int64, int64, int64, int64, int64, int64[::1])")
def _number(
    source: int,
    text: int,
    end: int,
    rows: int,
    out: int,
    table: int,
    bits: int,
    known: int,
    state: np.ndarray,
) -> int:
    """Number integers, or with `text` the strings that `source` has the offsets of.

    Returns how many rows are done, which is fewer than all when the table is full.
    """
    offsets, ids = pointer(source, np.int64), pointer(out, np.int32)
    slots, values = pointer(table, np.int32), pointer(known, np.int64)
    batch = signed(state.ctypes.data) + 16
    found, mask = pointer(batch, np.int64), (1 << bits) - 1
    for start in range(0, rows, BATCH_ROWS):
        size = min(BATCH_ROWS, rows - start)
        _find_slots(source + 8 * start, text, end, size, table, bits, batch)
        for at in range(size if state[0] > CACHED_VALUES else 0):
            prefetch(known + 32 * slots[found[3 * at + 2]])
        for at in range(size if state[0] > CACHED_VALUES and text else 0):
            if found[3 * at + 1] < 0:
                prefetch(values[4 * slots[found[3 * at + 2]] + ADDRESS])
        for at in range(size):
            first, second, slot = found[3 * at], found[3 * at + 1], found[3 * at + 2]
            row, id = start + at, signed(slots[slot])
            while id:
                if (values[4 * id + FIRST] == first) & (values[4 * id + SECOND] == second) and (
                    second >= 0
                    or _same_bytes(text + offsets[row], values[4 * id + ADDRESS], -second)
                ):
                    break
                slot = (slot + 1) & mask
                id = signed(slots[slot])
            if id == 0:
                if state[0] == state[1]:
                    return row
                id = slots[slot] = state[0] = state[0] + 1
                values[4 * id + FIRST], values[4 * id + SECOND] = first, second
                if text:
                    values[4 * id + ADDRESS] = text + offsets[row]
                    values[4 * id + LENGTH] = offsets[row + 1] - offsets[row]
            ids[row] = id
    return rows


@kernel("void(int64[:, ::1], int64, int32[::1], int64)")
def _rehash(values: np.ndarray, count: int, slots: np.ndarray, bits: int) -> None:
    mask = (1 << bits) - 1
    for id in range(1, count + 1):
        slot = (_mix(values[id, FIRST], values[id, SECOND]) >> (64 - bits)) & mask
        while slots[slot]:
            slot = (slot + 1) & mask
        slots[slot] = id


class Numbering:
    """A hash table that gives each distinct value a number from 1. One thread uses it at a time.

    It remembers where text is, so the text's buffers must outlive it.
    """

    def __init__(self) -> None:
        self._state = np.zeros(2 + 3 * BATCH_ROWS, np.int64)  # the count, the capacity, a batch
        self._values = np.zeros((1, 4), np.int64)
        self._grow(FIRST_CAPACITY)

    def __len__(self) -> int:
        return int(self._state[0])

    @property
    def values(self) -> np.ndarray:
        """A row for each value, in the order of their numbers."""
        return self._values[1 : len(self) + 1]

    @property
    def address(self) -> int:
        """Where the row of the number 0 would be, until the table grows."""
        return address_of(self._values)

    def number_integers(self, integers: np.ndarray) -> np.ndarray:
        return self._number_all(np.ascontiguousarray(integers, np.int64), len(integers), 0, 0)

    def number_text(self, text: pa.Array) -> np.ndarray:
        """Null gets the number 0."""
        _, offsets, data = text.buffers()
        width = np.int64 if text.type == pa.large_string() else np.int32
        starts = np.frombuffer(offsets, width, len(text) + 1, text.offset * width().itemsize)
        address = data.address if data is not None and data.address else 1
        end = address + (data.size if data is not None else 0)
        ids = self._number_all(starts.astype(np.int64, copy=False), len(text), address, end)
        if text.null_count:
            ids *= text.is_valid().to_numpy(zero_copy_only=False)
        return ids

    def _number_all(self, source: np.ndarray, rows: int, text: int, end: int) -> np.ndarray:
        ids = np.empty(rows, np.int32)
        done = 0
        while True:
            rest = address_of(source) + 8 * done, text, end, rows - done, address_of(ids) + 4 * done
            table = address_of(self._slots), self._bits, address_of(self._values)
            done += _number(*rest, *table, self._state)
            if done == rows:
                return ids
            self._grow(int(self._state[1]) * 4)

    def _grow(self, capacity: int) -> None:
        values = np.empty((capacity + 1, 4), np.int64)
        values[: len(self) + 1] = self._values[: len(self) + 1]
        self._values = values
        # A large table is kept fuller, so that more of it stays in the cache.
        sparseness = SLOTS_A_VALUE if capacity <= 1 << 15 else SLOTS_A_VALUE // 2
        self._slots = np.zeros(capacity * sparseness, np.int32)
        self._bits = len(self._slots).bit_length() - 1
        self._state[1] = capacity
        _rehash(values, len(self), self._slots, self._bits)
