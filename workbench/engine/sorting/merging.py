"""Merging sorted runs of lines.

Runs are cut at the same bounds, and the parts between two bounds are sorted together. Where runs
hardly overlap, most stretches lie in a single run and pass through untouched.
"""

import functools
import itertools
import random
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future

import numpy as np

from workbench.engine.columns import threads
from workbench.engine.jobs import current_job
from workbench.engine.sorting.lines import Lines

SAMPLES_PER_BLOCK = 8


def just_above(line: bytes) -> bytes:
    """The least line that is greater."""
    return line + b"\0"


def in_parallel[T](tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
    """The results in order. Only a few tasks run ahead of the reader."""
    job = current_job()
    running: deque[Future[T]] = deque()
    for task in tasks:
        job.check()
        running.append(threads.start(task))
        if len(running) > job.threads:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def merge(runs: Sequence[Lines], block_bytes: int) -> Iterator[memoryview]:
    """The text of all the lines in order, sorted about `block_bytes` at a time."""
    runs = [run for run in runs if len(run)]
    if len(runs) <= 1:
        yield from (run.text for run in runs)
        return
    bounds = _choose_bounds(runs, block_bytes)
    packed = Lines.of(bounds)
    cuts = np.array([np.append(0, run.count_below(packed)) for run in runs]).T

    def stretch(at: int) -> list[memoryview]:
        starts, stops = cuts[at], cuts[at + 1]
        parts = np.flatnonzero(starts < stops)
        pieces = [runs[part].text_between(starts[part], stops[part]) for part in parts]
        all_equal = at > 0 and bounds[at] == just_above(bounds[at - 1])
        return pieces if len(pieces) <= 1 or all_equal else [Lines.join(pieces).sorted().text]

    tasks = (functools.partial(stretch, at) for at in range(len(bounds)))
    yield from itertools.chain.from_iterable(in_parallel(tasks))


def _choose_bounds(runs: Sequence[Lines], block_bytes: int) -> list[bytes]:
    """Lines about a block apart, and the ends of each run. The last bound is above every line."""
    samples = sorted(_sample(runs, max(1, block_bytes // SAMPLES_PER_BLOCK)))
    spaced = samples[SAMPLES_PER_BLOCK::SAMPLES_PER_BLOCK]
    bounds = set(spaced)
    # A line that fills whole blocks gets a stretch of its own, which needs no sorting.
    bounds.update(just_above(line) for line, next in itertools.pairwise(spaced) if line == next)
    for run in runs:
        bounds.update((run[0], just_above(run[-1])))
    return sorted(bounds)


def _sample(runs: Sequence[Lines], spacing: int) -> Iterator[bytes]:
    """A line from every `spacing` bytes. Offsets vary, or like runs would give like samples."""
    offsets = random.Random(0)
    for run in runs:
        places = np.arange(run.starts[0] + offsets.randrange(spacing), run.starts[-1], spacing)
        lines = np.searchsorted(run.starts, places, side="right") - 1
        yield from (run[line] for line in set(lines.tolist()))
