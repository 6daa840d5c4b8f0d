"""The figures of groups whose events lie in many shares."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.parts import Parts
from workbench.engine.process.groups import Summary, Tally
from workbench.engine.process.samples import Measured, Sample
from workbench.engine.remote import selection
from workbench.engine.tables.combinations import unite


class _Sums(NamedTuple):
    """For each group: its events, its cases and its timed values, and the total of those."""

    names: pa.Table
    counts: np.ndarray
    totals: np.ndarray
    extremes: list[int]  # of all timed values, if there are any


def _sums(sample: Sample) -> _Sums:
    size = len(sample.names)
    if sample.ticks is None or not len(sample.ticks):
        untimed = np.array([*sample.tally(), np.zeros(size, np.int64)])
        return _Sums(sample.names, untimed, np.zeros(size), [])
    keys, extremes = sample.keys.astype(np.int64) + 1, [sample.ticks.min(), sample.ticks.max()]
    timed, totals = (np.bincount(keys, it, size + 1)[1:] for it in (None, sample.ticks))
    return _Sums(sample.names, np.array([*sample.tally(), timed]), totals, extremes)


def _merged(parts: list[_Sums]) -> _Sums:
    names, places = unite([part.names for part in parts])
    counts, totals = np.zeros((3, len(names)), np.int64), np.zeros(len(names))
    for part, own in zip(parts, places, strict=True):
        counts[:, own] += part.counts
        totals[own] += part.totals
    extremes = sorted(value for part in parts for value in part.extremes)
    return _Sums(names, counts, totals, extremes[:1] + extremes[-1:])


def _grouped(sample: Sample, names: pa.Table) -> selection.Grouped:
    _, (_, places) = unite([names, sample.names])
    assert sample.ticks is not None
    return np.append(places, -1)[sample.keys], sample.ticks


class _SpreadSummary(Summary):
    def __init__(self, sums: _Sums, values: Callable[[], Parts[selection.Grouped]]) -> None:
        self.count, self.total = sums.counts[2], sums.totals
        self._values, self._extremes = values, sums.extremes

    def _neighbours(self, places: np.ndarray) -> np.ndarray:
        ranks = np.array([places, np.minimum(places + 1, self.count - 1)])
        filled = np.broadcast_to(self.count > 0, ranks.shape)
        found = np.zeros(ranks.shape, np.int64)
        if filled.any():
            wanted = filled.nonzero()[-1], ranks[filled]
            found[filled] = selection.values_at(self._values(), *wanted, self._extremes)
        return found


def measure(samples: Parts[Sample]) -> Measured:
    sums = samples.reduce(_sums, _merged)
    times = _SpreadSummary(sums, lambda: samples.map(_grouped, sums.names))
    return Measured(sums.names, Tally(*sums.counts[:2]), times)
