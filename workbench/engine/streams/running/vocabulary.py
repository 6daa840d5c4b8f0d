"""Numbers for texts, which stay the same from one batch to the next."""

import numpy as np
import pyarrow as pa

from workbench.engine.columns.codes import translate
from workbench.engine.columns.hashing import ADDRESS, LENGTH, Numbering
from workbench.engine.columns.kernels import NULL, part_of_kernel, pointer, signed
from workbench.engine.expressions.tree import Variable
from workbench.engine.streams.running.columns import Rows
from workbench.engine.tables import types
from workbench.engine.tables.storage import normalise_array

_PERCENT, _UNDERSCORE = b"%_"


class Vocabulary:
    """Gives each text a number from 1, and null 0."""

    def __init__(self) -> None:
        self._numbering = Numbering()
        self._holders: list[pa.Array] = []  # the numbering points into these
        self._dictionaries: dict[Variable, tuple[pa.Array, np.ndarray]] = {}

    def __len__(self) -> int:
        return len(self._numbering)

    @property
    def address(self) -> int:
        """Where `order` and `is_like` find the texts, until more are numbered."""
        return self._numbering.address

    def number(self, text: pa.Array) -> np.ndarray:
        if text.type not in (pa.string(), types.STRING):
            text = normalise_array(text, types.STRING)
        known = len(self._numbering)
        ids = self._numbering.number_text(text)
        if len(self._numbering) > known:
            self._holders.append(text)
        return ids

    def number_column(self, rows: Rows, variable: Variable) -> np.ndarray:
        if variable not in rows.codes:
            return self.number(rows[variable])
        codes, values = rows.codes[variable]
        if self._dictionaries.get(variable, (None,))[0] is not values:
            self._dictionaries[variable] = values, self.number(values)
        return translate(codes, self._dictionaries[variable][1], np.empty(len(codes), np.int32))


@part_of_kernel
def _text(texts: int, number: int) -> tuple[int, int]:
    entry = pointer(texts + 32 * number, np.int64)
    return entry[ADDRESS], entry[LENGTH]


@part_of_kernel
def order(texts: int, one: int, other: int) -> int:
    """Below, at or above zero as the first text sorts before, with or after the second."""
    if one == NULL or other == NULL:
        return NULL
    (left, left_length), (right, right_length) = _text(texts, one), _text(texts, other)
    for at in range(min(left_length, right_length)):
        step = signed(pointer(left, np.uint8)[at]) - signed(pointer(right, np.uint8)[at])
        if step:
            return step
    return left_length - right_length


@part_of_kernel
def _after_character(address: int, length: int, at: int) -> int:
    at += 1
    while at < length and pointer(address, np.uint8)[at] & 0xC0 == 0x80:
        at += 1
    return at


@part_of_kernel
def is_like(texts: int, text_number: int, pattern_number: int) -> int:
    if text_number == NULL or pattern_number == NULL:
        return NULL
    (address, length), (start, size) = _text(texts, text_number), _text(texts, pattern_number)
    text, pattern = pointer(address, np.uint8), pointer(start, np.uint8)
    at, place, wildcard, resume = signed(0), 0, -1, signed(0)
    while at < length:
        if place < size and pattern[place] == _PERCENT:
            wildcard, resume, place = place, at, place + 1
        elif place < size and pattern[place] == _UNDERSCORE:
            at, place = _after_character(address, length, at), place + 1
        elif place < size and pattern[place] == text[at]:
            at, place = at + 1, place + 1
        elif wildcard >= 0:  # let the latest `%` take one more character
            at = resume = _after_character(address, length, resume)
            place = wildcard + 1
        else:
            return 0
    while place < size and pattern[place] == _PERCENT:
        place += 1
    return signed(place == size)
