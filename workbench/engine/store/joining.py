"""Kernels that pair the rows of large tables by key, and look for cells whose bytes differ."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.columns import threads
from workbench.engine.columns.kernels import (
    address_of,
    inlined,
    kernel,
    load_word,
    pointer,
    prefetch,
    signed,
    unsigned,
)
from workbench.engine.tables import types

# 2**64 divided by the golden ratio, as a signed number.
MULTIPLIER = -0x61C8864680B583EB
LOOK_AHEAD = 16
INSERTS_PER_CALL = 1 << 20  # an interrupt can only land between calls
STAGE = "Pairing the rows"


class Cells(NamedTuple):
    """Where a column's bytes are. A `width` of 0 means that `offsets` gives each cell's."""

    data: int
    offsets: int
    width: int


def has_cells(type: pa.DataType) -> bool:
    """Whether values of this normalised type are equal if their bytes are."""
    return (
        type in (types.STRING, types.BINARY) or types.is_number(type) or pa.types.is_temporal(type)
    )


def _cells(array: pa.Array) -> Cells:
    buffers = array.buffers()
    if array.type in (types.STRING, types.BINARY):
        return Cells(
            buffers[2].address if buffers[2] else 0, buffers[1].address + array.offset * 8, 0
        )
    width = array.type.byte_width
    return Cells(buffers[1].address + array.offset * width, 0, width)


@inlined
def _cell(data: int, offsets: int, width: int, row: int) -> tuple[int, int]:
    if width:
        return data + row * width, width
    ends = pointer(offsets, np.int64)
    return data + ends[row], ends[row + 1] - ends[row]


@inlined
def _last_word(address: int, size: int) -> int:
    """The last eight bytes of a cell, or all of a shorter one. It reads nothing past the end."""
    if size >= 8:
        return load_word(address + size - 8)
    word = 0
    for at in range(size):
        word = word << 8 | signed(pointer(address, np.uint8)[at])
    return word


@inlined
def _mix(state: int, word: int) -> int:
    product = unsigned(state ^ word) * unsigned(MULTIPLIER)
    product = (product ^ product >> unsigned(32)) * unsigned(MULTIPLIER)
    return signed(product ^ product >> unsigned(29))


@kernel("void(i8, i8, i8, i8[::1], i8, i8)")
def _hash(data: int, offsets: int, width: int, hashes: np.ndarray, start: int, stop: int) -> None:
    for row in range(start, stop):
        address, size = _cell(data, offsets, width, row)
        state = hashes[row] if width else _mix(hashes[row], size)
        for at in range(0, size - 8, 8):
            state = _mix(state, load_word(address + at))
        hashes[row] = _mix(state, _last_word(address, size))


@kernel("b1(i8[::1], i4[::1], i8, i8)")
def _insert(hashes: np.ndarray, slots: np.ndarray, slots_at: int, start: int) -> bool:
    """Insert rows from `start` on. False if two have the same hash."""
    mask = len(slots) - 1
    for row in range(start, min(start + INSERTS_PER_CALL, len(hashes))):
        prefetch(slots_at + 4 * (hashes[min(row + LOOK_AHEAD, len(hashes) - 1)] & mask))
        slot = hashes[row] & mask
        while slots[slot] >= 0:
            if hashes[slots[slot]] == hashes[row]:
                return False
            slot = (slot + 1) & mask
        slots[slot] = row
    return True


@kernel("void(i8[::1], i4[::1], i8[::1], i4[::1], i8, i8, i8, i8)")
def _probe(
    known: np.ndarray,
    slots: np.ndarray,
    wanted: np.ndarray,
    partners: np.ndarray,
    known_at: int,
    slots_at: int,
    start: int,
    stop: int,
) -> None:
    mask, partner = len(slots) - 1, -1
    for row in range(start, stop):
        # Most tables keep most of their order, so the next row is the first guess.
        partner += 1
        if partner == len(known) or known[partner] != wanted[row]:
            prefetch(slots_at + 4 * (wanted[min(row + 2 * LOOK_AHEAD, stop - 1)] & mask))
            prefetch(known_at + 8 * slots[wanted[min(row + LOOK_AHEAD, stop - 1)] & mask])
            slot = wanted[row] & mask
            while slots[slot] >= 0 and known[slots[slot]] != wanted[row]:
                slot = (slot + 1) & mask
            partner = slots[slot]
        partners[row] = partner


@kernel("void(i8, i8, i8, i8, i8, i4[::1], b1[::1])")
def _compare(
    old_data: int,
    old_offsets: int,
    width: int,
    new_data: int,
    new_offsets: int,
    partners: np.ndarray,
    unequal: np.ndarray,
) -> None:
    last = len(partners) - 1
    if width == 8:
        for row in range(len(partners)):
            if partners[row] >= 0:
                was = load_word(old_data + 8 * partners[row])
                unequal[row] = was != load_word(new_data + 8 * row)
        return
    for row in range(len(partners)):
        if not width:
            prefetch(old_offsets + 8 * partners[min(row + 2 * LOOK_AHEAD, last)])
        coming = max(partners[min(row + LOOK_AHEAD, last)], 0)
        prefetch(_cell(old_data, old_offsets, width, coming)[0])
        if partners[row] < 0:
            continue
        old, size = _cell(old_data, old_offsets, width, partners[row])
        new, new_size = _cell(new_data, new_offsets, width, row)
        differs = size != new_size or _last_word(old, size) != _last_word(new, size)
        if not differs:
            for at in range(0, size - 8, 8):
                differs |= load_word(old + at) != load_word(new + at)
        unequal[row] = differs


@kernel("b1(i8, i8, i8, i4[::1])")
def _merge(old_at: int, old_rows: int, new_at: int, partners: np.ndarray) -> bool:
    old, new = pointer(old_at, np.int64), pointer(new_at, np.int64)
    for row in range(1, old_rows):
        if old[row] <= old[row - 1]:
            return False
    partner = 0
    for row in range(len(partners)):
        if row and new[row] <= new[row - 1]:
            return False
        while partner < old_rows - 1 and old[partner] < new[row]:
            partner += 1
        partners[row] = partner if old[partner] == new[row] else -1
    return True


def partners_in_order(old: pa.Array, new: pa.Array) -> np.ndarray | None:
    """For each new 64-bit integer its row among the old, or -1. None unless both only rise."""
    partners = np.empty(len(new), np.int32)
    return partners if _merge(_cells(old).data, len(old), _cells(new).data, partners) else None


def _hashes(columns: Sequence[pa.Array]) -> np.ndarray:
    hashes = np.zeros(len(columns[0]), np.int64)
    places = [_cells(column) for column in columns]

    def work(_: int, start: int, stop: int) -> None:
        for cells in places:
            _hash(*cells, hashes, start, stop)

    threads.run_morsels(STAGE, threads.split(len(hashes)), work)
    return hashes


def partners_by_hash(old: Sequence[pa.Array], new: Sequence[pa.Array]) -> np.ndarray | None:
    """For each new row the old one with the same hash of its key, or -1.

    None if two old rows share a hash. Neither side may be empty, or have 2**30 rows.
    """
    known, wanted = _hashes(old), _hashes(new)
    slots = np.full(1 << (3 * len(known)).bit_length(), -1, np.int32)
    for start in range(0, len(known), INSERTS_PER_CALL):
        if not _insert(known, slots, address_of(slots), start):
            return None
    partners = np.empty(len(wanted), np.int32)
    addresses = address_of(known), address_of(slots)

    def work(_: int, start: int, stop: int) -> None:
        _probe(known, slots, wanted, partners, *addresses, start, stop)

    threads.run_morsels(STAGE, threads.split(len(wanted)), work)
    return partners


def suspects(old: pa.Array, new: pa.Array, partners: np.ndarray) -> np.ndarray:
    """The new rows that may differ from their partners. Both columns have one type, and rows."""
    unequal = np.zeros(len(new), bool)
    _compare(*_cells(old), *_cells(new)[:2], partners, unequal)
    if old.null_count or new.null_count:
        was, now = (side.is_valid().to_numpy(zero_copy_only=False) for side in (old, new))
        unequal |= (was[partners] != now) & (partners >= 0)
    return np.flatnonzero(unequal)
