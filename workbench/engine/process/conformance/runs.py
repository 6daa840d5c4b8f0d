"""What every check takes and gives: words in a net's labels, and runs of steps."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from workbench.engine.columns.offsets import offsets_of
from workbench.engine.columns.threads import MORSEL_ROWS, run_all
from workbench.engine.jobs import current_job
from workbench.engine.process.models.net import PetriNet
from workbench.engine.process.traces import Traces

# The states that the search for one variant may store.
BUDGET = 500_000
# The label of a silent transition, and of an activity that the net lacks.
NO_LABEL = -1
# A step is `transition << KIND_BITS | kind`. A log move has no transition. In token replay a
# transition that lacked tokens is FORCED, and an activity that the net lacks is a log move.
SYNCHRONOUS, LOG, FORCED, MODEL, SILENT = range(5)
KIND_BITS = 3
KIND_MASK = (1 << KIND_BITS) - 1


@dataclass(frozen=True, eq=False)
class Rows:
    """Row `r` is `values[offsets[r] : offsets[r + 1]]`. Values are int32 and offsets int64."""

    values: np.ndarray
    offsets: np.ndarray

    @classmethod
    def empty(cls, rows: int) -> Self:
        return cls(np.empty(0, np.int32), np.zeros(rows + 1, np.int64))

    @classmethod
    def joined(cls, parts: Sequence[Rows]) -> Self:
        parts = [cls.empty(0), *parts]
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.values for part in parts]), offsets_of(lengths))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def take(self, rows: np.ndarray) -> Rows:
        starts = self.offsets[rows]
        taken = offsets_of(self.offsets[rows + 1] - starts)
        values = np.empty(taken[-1], np.int32)
        for first, last in stretches(taken, MORSEL_ROWS):  # keeps the index arrays small
            bounds = taken[first : last + 1]
            shifts = np.repeat(starts[first:last] - bounds[:-1], np.diff(bounds))
            values[bounds[0] : bounds[-1]] = self.values[np.arange(bounds[0], bounds[-1]) + shifts]
        return Rows(values, taken)

    def chunks(self, size: int) -> Iterator[Rows]:
        """Consecutive rows with about `size` values in all."""
        for first, last in stretches(self.offsets, size):
            bounds = self.offsets[first : last + 1]
            yield Rows(self.values[bounds[0] : bounds[-1]], bounds - bounds[0])


def stretches(offsets: np.ndarray, size: int) -> Iterator[tuple[int, int]]:
    cuts = np.searchsorted(offsets, np.arange(size, offsets[-1], size))
    return itertools.pairwise(sorted({0, *cuts.tolist(), len(offsets) - 1}))


@dataclass(frozen=True, eq=False)
class Runs:
    """The steps that explain each word. A word that is not `finished` has none."""

    steps: Rows
    finished: np.ndarray

    @classmethod
    def unfinished(cls, words: int) -> Self:
        return cls(Rows.empty(words), np.zeros(words, bool))

    @classmethod
    def of(cls, steps: np.ndarray, lengths: np.ndarray) -> Self:
        """From what a kernel returns, in which an unfinished word has a negative length."""
        return cls(Rows(steps, offsets_of(np.maximum(lengths, 0))), lengths >= 0)

    @classmethod
    def joined(cls, parts: Sequence[Runs]) -> Self:
        finished = np.concatenate([np.empty(0, bool), *(part.finished for part in parts)])
        return cls(Rows.joined([part.steps for part in parts]), finished)

    def take(self, rows: np.ndarray) -> Runs:
        return Runs(self.steps.take(rows), self.finished[rows])

    def updated(self, rows: np.ndarray, better: Runs) -> Runs:
        """With the finished runs of `better` in place of those in `rows`."""
        if not better.finished.any():
            return self
        if better.finished.sum() == len(self.finished):
            return better
        chosen = np.arange(len(self.finished))
        chosen[rows[better.finished]] = len(chosen) + np.flatnonzero(better.finished)
        return Runs.joined([self, better]).take(chosen)


def label_codes(net: PetriNet, names: Sequence[str | None]) -> np.ndarray:
    code_of: dict[str | None, int] = {label: code for code, label in enumerate(net.labels)}
    return np.array([code_of.get(name, NO_LABEL) for name in names], np.int32)


def transition_labels(net: PetriNet) -> np.ndarray:
    return label_codes(net, [transition.label for transition in net.transitions])


def words_of(traces: Traces, net: PetriNet) -> Rows:
    return Rows(label_codes(net, traces.activities)[traces.codes], traces.offsets)


def run_in_chunks(
    stage: str,
    words: Rows,
    events_a_call: int,
    work: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]],
) -> Runs:
    """Call a kernel on the values and offsets of each chunk of words, on the job's threads."""
    current_job().check()
    tasks = [
        functools.partial(work, chunk.values, chunk.offsets)
        for chunk in words.chunks(events_a_call)
    ]
    # A chunk is sized to be worth a thread, however few its events.
    parts = run_all(stage, tasks, len(tasks) * MORSEL_ROWS)
    return Runs.joined([Runs.of(*part) for part in parts])
