"""Sorting any amount of lines: in blocks on the job's threads, and through a file past a limit."""

import contextlib
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import IO, Self

from workbench.engine.columns import threads
from workbench.engine.errors import FileError, LimitError
from workbench.engine.jobs import current_job
from workbench.engine.sorting.lines import Lines
from workbench.engine.sorting.merging import just_above, merge

BLOCK_BYTES = 4 << 20


def whole_lines(chunks: Iterable[bytes], *, longest: int) -> Iterator[memoryview]:
    r"""The same bytes, cut only after line feeds. A last line without one gets one.

    >>> [bytes(text) for text in whole_lines([b"a\nb", b"c", b"d\ne"], longest=9)]
    [b'a\n', b'bcd\n', b'e\n']
    """
    unfinished = bytearray()
    for chunk in chunks:
        end = chunk.rfind(b"\n") + 1
        if end:
            start = 0
            if unfinished:
                start = chunk.find(b"\n") + 1
                yield memoryview(unfinished + chunk[:start])
                unfinished = bytearray()
            if start < end:
                yield memoryview(chunk)[start:end]
        unfinished += chunk[end:]
        if len(unfinished) > longest:
            raise LimitError(f"A line is longer than {longest:,} bytes, too long for this memory.")
    if unfinished:
        yield memoryview(unfinished + b"\n")


class Sorter:
    r"""Takes whole lines, and gives them back in order. It holds about `memory` bytes at most.

    >>> with Sorter(memory=1 << 20) as sorter:
    ...     sorter.add(memoryview(b"b\na\n"))
    ...     b"".join(sorter.finish())
    b'a\nb\n'
    """

    def __init__(self, *, memory: int) -> None:
        self._memory = memory
        self._threads = current_job().threads
        # Each thread needs several times its block while it sorts.
        self._block_bytes = max(1, min(BLOCK_BYTES, memory // (8 * self._threads)))
        self._block: list[memoryview] = []
        self._block_size = 0
        self._sorting: deque[Future[Lines]] = deque()
        self._runs: list[Lines] = []
        self._runs_size = 0
        self._file: IO[bytes] | None = None
        self._stored: list[_StoredRun] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._file is not None:
            with contextlib.suppress(OSError):  # a write that failed is tried again on closing
                self._file.close()

    def add(self, text: memoryview) -> None:
        if text:
            self._block.append(text)
            self._block_size += len(text)
        if self._block_size >= self._block_bytes:
            self._start_block()
            self._collect(leave=self._threads)
            if self._runs_size > self._memory:
                self._store_runs()

    def finish(self) -> Iterator[memoryview]:
        self._start_block()
        self._collect(leave=0)
        if not self._stored:
            return merge(self._runs, self._block_bytes)
        self._store_runs()
        return self._merge_stored()

    def _start_block(self) -> None:
        block, self._block, self._block_size = self._block, [], 0
        self._sorting.append(threads.start(lambda: Lines.join(block).sorted()))

    def _collect(self, *, leave: int) -> None:
        while len(self._sorting) > leave:
            run = self._sorting.popleft().result()
            self._runs.append(run)
            self._runs_size += len(run.text) + run.starts.nbytes

    def _store_runs(self) -> None:
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
            start = self._file.tell()
            self._file.writelines(merge(self._runs, self._block_bytes))
            self._file.flush()
        except OSError as error:
            raise FileError(
                f"The lines do not fit in memory, and a temporary file failed: {error.strerror}.",
                hint="Set TMPDIR to a folder with room for the whole input.",
            ) from None
        self._stored.append(_StoredRun(self._file, start, self._file.tell()))
        self._runs, self._runs_size = [], 0

    def _merge_stored(self) -> Iterator[memoryview]:
        runs = self._stored
        share = max(self._memory // (4 * len(runs)), self._block_bytes // 64, 1)
        while runs := [run for run in runs if run.fill(share)]:
            # Nothing that is still in the file is below the last line read from its run.
            bound = Lines.of([just_above(min(run.lines[-1] for run in runs))])
            yield from merge([run.take_below(bound) for run in runs], self._block_bytes)


class _StoredRun:
    """A sorted stretch of a file, and the lines at its front."""

    def __init__(self, file: IO[bytes], start: int, stop: int) -> None:
        self._file = file
        self._position = start
        self._stop = stop
        self.lines = Lines.join([])

    def fill(self, size: int) -> bool:
        """Read on if much less than `size` bytes is left, and say whether any line is."""
        if self._position < self._stop and 2 * len(self.lines.text) < size:
            self._file.seek(self._position)
            more = self._file.read(min(size, self._stop - self._position))
            rest_of_line = b"" if more.endswith(b"\n") else self._file.readline()
            self._position = self._file.tell()
            self.lines = Lines.join([self.lines.text, more, rest_of_line])
        return len(self.lines) > 0

    def take_below(self, bound: Lines) -> Lines:
        [count] = self.lines.count_below(bound)
        taken = self.lines.between(0, count)
        self.lines = self.lines.between(count, len(self.lines))
        return taken
