"""Sorting lines while they are read, by holding back a window of them.

After every `size` lines comes a flush, which lets go of all but the `size` greatest lines held. A
line below one that has gone is late. Many flushes' worth of lines are sorted at once, and the
flushes are then played out on their ranks, so a small window costs no more than a large one.
"""

from typing import NamedTuple

import numpy as np

from workbench.engine.errors import LimitError
from workbench.engine.sorting.layout import ABSENT, HELD, LATE, LINE_OVERHEAD, WRITTEN
from workbench.engine.sorting.lines import Lines, count_lines
from workbench.engine.sorting.native import kernel

# More marks make the window that the warning names tighter: 8 overshoot by a quarter at most.
MARKS_PER_SCALE = 8

_play_flushes = kernel("play_flushes")


class Released(NamedTuple):
    """`in_order` continues the lines released before. `late` is sorted, but only in itself."""

    in_order: memoryview
    late: memoryview


class Window:
    r"""
    >>> window = Window(1, memory=1 << 20)
    >>> [bytes(text) for text in window.add(memoryview(b"3\n2\n4\n1\n"))]
    [b'2\n3\n', b'1\n']
    >>> [bytes(text) for text in window.finish()], window.late, window.size
    ([b'4\n', b''], 1, 2)
    """

    def __init__(self, size: int, *, memory: int) -> None:
        self.size = size
        self.read = 0
        self.late = 0
        self._memory = memory
        self._until_flush = size
        self._late_since_flush = 0
        self._held = Lines.join([])
        self._waiting: list[memoryview] = []
        self._waiting_lines = 0
        self._waiting_bytes = 0
        self._written = 0
        # Some of the lines written, by how many had been. They thin out with age.
        self._marks = {0: b""}
        self._needed_size = size

    def add(self, text: memoryview) -> Released:
        """Take whole lines."""
        count = count_lines(text)
        self.read += count
        self._waiting.append(text)
        self._waiting_lines += count
        self._waiting_bytes += len(text)
        lines = len(self._held) + self._waiting_lines
        if len(self._held.text) + self._waiting_bytes + lines * LINE_OVERHEAD > self._memory:
            raise LimitError(
                f"A window of {self.size:,} of these lines does not fit in memory.",
                hint="Use a smaller --window, or neither --progressive nor --statistics.",
            )
        if self._waiting_lines < self._until_flush:
            return Released(memoryview(b""), memoryview(b""))
        return self._release()

    def finish(self) -> Released:
        """The remaining lines. `size` is then enough to take the same input with no line late."""
        late = self._release().late  # too few are waiting for a flush
        while self.size < self._needed_size:
            self.size *= 2
        return Released(self._held.text, late)

    def _release(self) -> Released:
        last_written = self._marks[self._written] + b"\n"
        lines = Lines.join([last_written, self._held.text, *self._waiting])
        first_new = 1 + len(self._held)
        self._waiting, self._waiting_lines, self._waiting_bytes = [], 0, 0

        order = lines.order()
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order))
        fates = np.full(len(order), ABSENT, np.int8)
        progress = np.array([self.size, self._until_flush, self._late_since_flush], np.int64)
        _play_flushes(ranks, lines.starts, first_new, len(lines), fates, progress)
        self.size, self._until_flush, self._late_since_flush = progress.tolist()

        written, self._held, late = (lines.take(order[fates == f]) for f in (WRITTEN, HELD, LATE))
        if len(late):
            late_ranks = np.flatnonzero(fates == LATE)
            written_below = self._written + np.cumsum(fates == WRITTEN)[late_ranks]
            not_above = np.where(late_ranks > ranks[0], written_below, self._marked_up_to(late))
            self._note_late(self.read - len(lines) + order[late_ranks], not_above)
        self._mark(written)
        return Released(written.text, late.text)

    def _note_late(self, earlier: np.ndarray, not_above: np.ndarray) -> None:
        """Each late line followed `earlier` lines, at least `not_above` of them no greater."""
        self.late += len(earlier)
        # A window is enough for a line if it holds all the greater lines that came before, or if
        # the line comes before the second flush, which is the first to write.
        enough = np.minimum(earlier - not_above, earlier // 2 + 1)
        self._needed_size = max(self._needed_size, int(enough.max()))

    def _marked_up_to(self, late: Lines) -> np.ndarray:
        """For each line, how many written lines the marks prove to be no greater."""
        counts = sorted(self._marks)
        cuts = late.count_below(Lines.of(self._marks[count] for count in counts))
        return np.array(counts)[np.searchsorted(cuts, np.arange(len(late)), side="right") - 1]

    def _mark(self, written: Lines) -> None:
        """Keep the last few multiples of each power of two."""
        before, old = self._written, self._marks
        self._written = total = before + len(written)
        counts = {0} | {
            max(0, (total >> scale) - back) << scale
            for scale in range(total.bit_length())
            for back in range(MARKS_PER_SCALE)
        }
        self._marks = {
            count: written[count - before - 1] if count > before else old[count] for count in counts
        }
