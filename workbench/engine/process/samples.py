"""The ways to put a log's events or cases in groups. Shares of a log merge by the groups' names."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.process.follows import Steps, number_steps
from workbench.engine.process.groups import Summary, Tally, gather, tally

if TYPE_CHECKING:
    from workbench.engine.process.events import Events


class Sample(NamedTuple):
    """`names` has a row for each group, in order. A key below zero belongs to no group.

    With `offsets`, which cut the keys into cases, they are counted. With `ticks`, they are timed.
    """

    names: pa.Table
    keys: np.ndarray
    offsets: np.ndarray | None = None
    ticks: np.ndarray | None = None

    def tally(self) -> Tally:
        if self.offsets is None:
            return Tally(*np.zeros((2, len(self.names)), np.int64))
        return tally(self.keys, len(self.names), self.offsets)

    def measured(self) -> Measured:
        if self.ticks is None:
            times = Summary(self.keys[:0], len(self.names), np.empty(0, np.int64))
        else:
            times = Summary(self.keys, len(self.names), self.ticks)
        return Measured(self.names, self.tally(), times)


class Measured(NamedTuple):
    names: pa.Table
    counts: Tally
    times: Summary


def _by_activity(
    events: Events,
    keys: np.ndarray,
    offsets: np.ndarray | None = None,
    ticks: np.ndarray | None = None,
) -> Sample:
    return Sample(pa.table({"activity": events.activities}), keys, offsets, ticks)


def _by_step(events: Events, steps: Steps, names: pa.Array) -> Sample:
    pairs = pa.table({"source": names.take(steps.source), "target": names.take(steps.target)})
    waits = events.waits if events.clock.timed else None
    return Sample(pairs, steps.of_event, events.offsets, waits)


def activities(events: Events, with_services: bool = False) -> Sample:
    services = events.services if with_services else None
    return _by_activity(events, events.codes, events.offsets, services)


def waiting(events: Events) -> Sample:
    """Before each activity."""
    keys = events.codes.copy()
    keys[events.firsts] = -1
    return _by_activity(events, keys, ticks=events.waits)


def counted(events: Events, these: np.ndarray) -> Sample:
    """The activities of some events."""
    return _by_activity(events, events.codes[these], np.array([0, len(these)]))


def firsts(events: Events) -> Sample:
    return counted(events, events.firsts)


def lasts(events: Events) -> Sample:
    return counted(events, events.lasts)


def repeats(events: Events) -> Sample:
    """The events whose activity came earlier in their case, with the time up to their end."""
    by_activity, starts = gather(events.codes, len(events.activities))
    cases = events.case_of_event[by_activity]
    is_repeat = np.zeros(len(events), bool)
    is_repeat[by_activity[1:]] = cases[1:] == cases[:-1]
    is_repeat[by_activity[starts[:-1]]] = False
    keys = np.where(is_repeat, events.codes, -1)
    return _by_activity(events, keys, events.offsets, events.waits + events.services)


def paths(events: Events) -> Sample:
    return _by_step(events, events.steps, events.activities)


def handovers(events: Events) -> Sample:
    codes, names = events.resources()
    steps = number_steps(codes, events.offsets)
    is_handover = np.append(steps.source != steps.target, False)
    renumbered = np.where(is_handover, np.cumsum(is_handover) - 1, -1)
    kept = is_handover[:-1]
    steps = Steps(steps.source[kept], steps.target[kept], renumbered[steps.of_event])
    return _by_step(events, steps, names)


def variants(events: Events) -> Sample:
    """The durations of each variant's cases."""
    names = pa.table({"variant": events.variant_numbers})
    return Sample(names, events.variant_of_case, ticks=events.durations)


def all_cases(events: Events, ticks: np.ndarray | None = None) -> Sample:
    """One group, with the cases' durations unless other `ticks` are given."""
    ticks = events.durations if ticks is None else ticks
    return Sample(pa.table({"all": [0]}), np.zeros(len(ticks), np.int32), ticks=ticks)
