"""Lines of bytes, held end to end and ordered bytewise."""

from collections.abc import Buffer, Iterable, Sequence
from typing import Self

import numpy as np

from workbench.engine.sorting.layout import SLACK, WORK_WORDS
from workbench.engine.sorting.native import kernel

_bisect_lines = kernel("bisect_lines")
_copy_lines = kernel("copy_lines")
_count_feeds = kernel("count_feeds")
_find_starts = kernel("find_starts")
_lay_out = kernel("lay_out")
_order_lines = kernel("order_lines")


def count_lines(text: Buffer) -> int:
    array = np.frombuffer(text, np.uint8)
    return _count_feeds(array, len(array))


class Lines:
    r"""Immutable lines, each ending in a line feed that plays no part in their order.

    >>> list(Lines.join([b"b\n\na\r\n", b"a\n"]).sorted())
    [b'', b'a', b'a\r', b'b']
    """

    def __init__(self, text: np.ndarray, starts: np.ndarray) -> None:
        # `starts` ends with the end of the last line. Some slack follows, for wide loads.
        self._text = text
        self.starts = starts

    @classmethod
    def join(cls, pieces: Sequence[Buffer]) -> Self:
        """The whole lines in these pieces of text."""
        text = np.concatenate([np.frombuffer(piece, np.uint8) for piece in (*pieces, bytes(SLACK))])
        starts = np.empty(count_lines(text.data) + 1, np.int64)
        _find_starts(text, starts, len(starts) - 1)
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
            _order_lines(self._text, self.starts, len(self), order, spare)
        return order

    def take(self, lines: np.ndarray) -> Lines:
        """A copy of these lines, whose numbers must come from `order`."""
        starts = np.empty(len(lines) + 1, np.int64)
        text = np.empty(_lay_out(self.starts, lines, len(lines), starts) + SLACK, np.uint8)
        _copy_lines(self._text, self.starts, lines, len(lines), text)
        return Lines(text, starts)

    def sorted(self) -> Lines:
        return self.take(self.order())

    def count_below(self, bounds: Lines) -> np.ndarray:
        """How many of these sorted lines are less than each of the sorted bounds."""
        counts = np.empty(len(bounds), np.int64)
        _bisect_lines(
            self._text, self.starts, len(self), bounds._text, bounds.starts, len(bounds), counts
        )
        return counts
