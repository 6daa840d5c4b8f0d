"""Lines of bytes, held end to end and ordered bytewise.

Seven bytes of each line make an integer key for `sort_pairs`. Lines that tie are sorted again on
later bytes, past whatever they all share, so no byte is looked at more than a few times.
"""

from collections.abc import Buffer, Iterable, Sequence
from typing import Any, Self

import numpy as np

from workbench.engine.columns.kernels import (
    address_of,
    inlined,
    kernel,
    load_word,
    pointer,
)
from workbench.engine.sorting.memory import advance, memchr, memcmp, memmove, swap_bytes, words_of
from workbench.engine.sorting.order import WORK_WORDS, sort_pairs

LINE_FEED = 10
WORD = 8
KEY_BYTES = WORD - 1
SIGN_BIT = np.iinfo(np.int64).min
FIRST_STRIDE = 32


@inlined
def _key(address: int, length: int) -> int:
    """Seven bytes, then the length up to 8, so that a line sorts before its continuations."""
    kept_bits = 8 * min(length, KEY_BYTES)
    word = load_word(address) & ((1 << kept_bits) - 1)
    return (swap_bytes(word) | min(length, WORD)) ^ SIGN_BIT


@inlined
def _skip_shared(text: int, starts: Any, order: Any, first: int, last: int, depth: int) -> int:
    """How many leading bytes the lines order[first:last] share, given that `depth` are known."""
    model = text + starts[order[first]]
    # Strides double, so that one odd line at the end does not waste a long look at the rest.
    stride = FIRST_STRIDE
    while True:
        goal = shared = depth + stride
        for at in range(first, last):
            start = starts[order[at]]
            shared = min(shared, starts[order[at] + 1] - 1 - start)
            place = depth
            while place < shared:
                differing = load_word(model + place) ^ load_word(text + start + place)
                if differing:
                    while differing & 0xFF == 0:
                        differing >>= 8
                        place += 1
                    shared = min(shared, place)
                    break
                place += WORD
            if shared == depth:
                break
        if shared < goal:
            return shared
        depth, stride = shared, 2 * stride


@kernel("void(int64, int64[::1], int64[::1], int64[::1])")
def _order(text: int, line_starts: np.ndarray, result: np.ndarray, spare: np.ndarray) -> None:
    count = len(result)
    starts, order, keys = words_of(line_starts), words_of(result), words_of(spare)
    spare_keys, spare_items = advance(keys, count), advance(keys, 2 * count)
    work, ties = advance(keys, 3 * count), advance(keys, 3 * count + WORK_WORDS)
    ties[0], ties[1], ties[2] = 0, count, 0
    top = 3
    while top:
        top -= 3
        first, last = ties[top], ties[top + 1]
        depth = _skip_shared(text, starts, order, first, last, ties[top + 2])
        for at in range(first, last):
            start = starts[order[at]] + depth
            keys[at] = _key(text + start, starts[order[at] + 1] - 1 - start)
        sort_pairs(keys, order, spare_keys, spare_items, first, last, work)
        while first < last:
            end = first + 1
            while end < last and keys[end] == keys[first]:
                end += 1
            if end - first > 1 and keys[first] & 0xFF == WORD:
                ties[top], ties[top + 1], ties[top + 2] = first, end, depth + KEY_BYTES
                top += 3
            first = end


@kernel("int64(int64, int64)")
def _count(address: int, size: int) -> int:
    text = pointer(address, np.uint8)
    count = 0
    # Counting in single bytes, a stretch at a time, lets the compiler take many at once.
    for start in range(0, size - 127, 128):
        found = np.uint8(0)
        for at in range(128):
            found = np.uint8(found + (text[start + at] == LINE_FEED))
        count += int(found)
    for at in range(size - size % 128, size):
        count += text[at] == LINE_FEED
    return count


@kernel("void(int64, int64, int64[::1])")
def _find_starts(text: int, size: int, starts: np.ndarray) -> None:
    start = starts[0] = 0
    for line in range(1, len(starts)):
        start = starts[line] = memchr(text + start, LINE_FEED, size - start) + 1 - text


@kernel("int64(int64[::1], int64[::1], int64[::1])")
def _lay_out(starts: np.ndarray, lines: np.ndarray, new_starts: np.ndarray) -> int:
    size = new_starts[0] = 0
    for at in range(len(lines)):
        size = new_starts[at + 1] = size + starts[lines[at] + 1] - starts[lines[at]]
    return size


@kernel("void(int64, int64[::1], int64[::1], int64, int64[::1])")
def _copy(
    text: int, starts: np.ndarray, lines: np.ndarray, new_text: int, new_starts: np.ndarray
) -> None:
    for at in range(len(lines)):
        size = new_starts[at + 1] - new_starts[at]
        memmove(new_text + new_starts[at], text + starts[lines[at]], size)


@kernel("void(int64, int64[::1], int64, int64[::1], int64[::1])")
def _bisect(
    text: int, starts: np.ndarray, bounds: int, bound_starts: np.ndarray, counts: np.ndarray
) -> None:
    low = 0
    for at in range(len(counts)):
        bound, bound_size = bounds + bound_starts[at], bound_starts[at + 1] - bound_starts[at] - 1
        high = len(starts) - 1
        while low < high:
            middle = (low + high) >> 1
            size = starts[middle + 1] - starts[middle] - 1
            sign = memcmp(text + starts[middle], bound, min(size, bound_size))
            if sign < 0 or (sign == 0 and size < bound_size):
                low = middle + 1
            else:
                high = middle
        counts[at] = low


def count_lines(text: Buffer) -> int:
    array = np.frombuffer(text, np.uint8)
    return _count(address_of(array), len(array))


class Lines:
    r"""Immutable lines, each ending in a line feed that plays no part in their order.

    >>> list(Lines.join([b"b\n\na\r\n", b"a\n"]).sorted())
    [b'', b'a', b'a\r', b'b']
    """

    def __init__(self, text: np.ndarray, starts: np.ndarray) -> None:
        # `starts` ends with the end of the last line. A word of slack follows, for wide loads.
        self._text = text
        self.starts = starts

    @classmethod
    def join(cls, pieces: Sequence[Buffer]) -> Self:
        """The whole lines in these pieces of text."""
        text = np.concatenate([np.frombuffer(piece, np.uint8) for piece in (*pieces, bytes(WORD))])
        starts = np.empty(count_lines(text.data) + 1, np.int64)
        _find_starts(address_of(text), len(text), starts)
        return cls(text, starts)

    @classmethod
    def of(cls, lines: Iterable[bytes]) -> Self:
        return cls.join([b"\n".join([*lines, b""])])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, line: int) -> bytes:
        line = range(len(self))[line]
        return self._text[self.starts[line] : self.starts[line + 1] - 1].tobytes()

    @property
    def text(self) -> memoryview:
        return self.text_between(0, len(self))

    def text_between(self, start: int, stop: int) -> memoryview:
        return self._text.data[self.starts[start] : self.starts[stop]]

    def between(self, start: int, stop: int) -> Lines:
        return Lines(self._text, self.starts[start : stop + 1])

    def order(self) -> np.ndarray:
        """The line numbers in the order of their lines, and of equal lines ascending."""
        order = np.arange(len(self), dtype=np.int64)
        if len(self) > 1:
            # Keys, two spares, and three words for each pair of lines that may tie.
            spare = np.empty(5 * len(self) + WORK_WORDS, np.int64)
            _order(address_of(self._text), self.starts, order, spare)
        return order

    def take(self, lines: np.ndarray) -> Lines:
        """A copy of these lines, whose numbers must come from `order`."""
        starts = np.empty(len(lines) + 1, np.int64)
        text = np.empty(_lay_out(self.starts, lines, starts) + WORD, np.uint8)
        _copy(address_of(self._text), self.starts, lines, address_of(text), starts)
        return Lines(text, starts)

    def sorted(self) -> Lines:
        return self.take(self.order())

    def count_below(self, bounds: Lines) -> np.ndarray:
        """How many of these sorted lines are less than each of the sorted bounds."""
        counts = np.empty(len(bounds), np.int64)
        _bisect(
            address_of(self._text), self.starts, address_of(bounds._text), bounds.starts, counts
        )
        return counts
