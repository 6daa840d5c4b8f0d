"""What `workbench sort` does with its input, output and exit status."""

import argparse
import contextlib
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import psutil

from workbench.engine.errors import WorkbenchError
from workbench.engine.jobs import Job, default_memory_limit, default_threads
from workbench.engine.sorting.sorter import Sorter, whole_lines
from workbench.engine.sorting.window import Released, Window

STDIN, STDOUT = 0, 1
READ_BYTES = 1 << 20
# Lines past this much memory go through a temporary file: all of them, or only the late ones.
SORTING_MEMORY = 8 << 30
SPILL_MEMORY = 32 << 20
SPILL_THREADS = 4
# Each thread reserves a stack and a heap of its own.
THREAD_ADDRESS_SPACE = 80 << 20


def run(options: argparse.Namespace, arguments: list[str], started: int) -> int:
    memory = _memory_for_lines()
    window = Window(options.window, memory=memory)
    try:
        # A writer of our own, because an unbuffered sys.stdout may write only part of a block.
        with open(STDOUT, "wb", closefd=False) as output:
            texts = whole_lines(_read_input(), longest=memory // 4)
            if options.progressive:
                _sort_progressively(texts, window, output)
            elif options.statistics:
                parts = (text for released in _through(window, texts) for text in released)
                _sort(parts, memory, output)
            else:
                _sort(texts, memory, output)
    except BrokenPipeError:
        raise
    except (OSError, MemoryError, RuntimeError, WorkbenchError) as error:
        # A RuntimeError is a thread that could not start.
        reason = "out of memory" if isinstance(error, MemoryError) else error
        print(f"fatal: {reason}", file=sys.stderr)
        return 1

    if options.statistics:
        print(_statistics(window, arguments, time.perf_counter_ns() - started), file=sys.stderr)
    if options.progressive and window.late:
        advice = f"increase --window to at least {window.size}"
        print(f"last {window.late} records written out of order. {advice}", file=sys.stderr)
        return 1
    return 0


def _memory_for_lines() -> int:
    """Half of what may be used. The rest is for the copies that sorting makes."""
    usable = default_memory_limit()
    if sys.platform == "linux":
        process = psutil.Process()
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)  # ulimit -v
        if address_space != psutil.RLIM_INFINITY:
            taken = process.memory_info().vms + (default_threads() + 2) * THREAD_ADDRESS_SPACE
            usable = min(usable, max((address_space - taken) // 2, SPILL_MEMORY))
    return min(usable // 2, SORTING_MEMORY)


def _sort(texts: Iterable[memoryview], memory: int, output: BinaryIO) -> None:
    with Sorter(memory=memory) as sorter:
        for text in texts:
            sorter.add(text)
        output.writelines(sorter.finish())


def _sort_progressively(texts: Iterable[memoryview], window: Window, output: BinaryIO) -> None:
    job = Job(threads=min(default_threads(), SPILL_THREADS))
    with job.running(), Sorter(memory=SPILL_MEMORY) as spill:
        for in_order, late in _through(window, texts):
            output.write(in_order)
            output.flush()
            spill.add(late)
        output.writelines(spill.finish())


def _through(window: Window, texts: Iterable[memoryview]) -> Iterator[Released]:
    yield from map(window.add, texts)
    yield window.finish()


def _read_input() -> Iterator[bytes]:
    """What has arrived, as soon as it has."""
    if sys.platform == "linux":
        import fcntl

        # Larger pipes mean fewer turns between the processes. Files refuse, and need none.
        for descriptor in (STDIN, STDOUT):
            with contextlib.suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, READ_BYTES)
    while chunk := os.read(STDIN, READ_BYTES):
        yield chunk


def _statistics(window: Window, arguments: list[str], nanoseconds: int) -> str:
    figures = {
        "read": window.read,
        "duration": nanoseconds,
        "durationSeconds": nanoseconds / 1e9,
        "args": arguments,
        "window": window.size,
        "spillLimit": window.late,
    }
    return json.dumps(figures, separators=(",", ":"))
