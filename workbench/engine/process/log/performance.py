"""Where the time goes, and who does the work."""

import dataclasses
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from workbench.engine.columns.codes import Codes, encode_integers
from workbench.engine.errors import LimitError, ProcessError
from workbench.engine.jobs import as_job
from workbench.engine.process import samples
from workbench.engine.process.clock import Duration
from workbench.engine.process.events import Events
from workbench.engine.process.groups import gather, tally
from workbench.engine.process.log.base import LogBase, ranked, result, share
from workbench.engine.process.samples import Sample
from workbench.engine.tables.result import Result

MOST_MOMENTS = 1_000_000


class Performance(LogBase):
    @as_job
    def paths(self) -> Result:
        """The directly-follows graph with the waiting on each path, commonest first."""
        table, counts, _ = self._paths(samples.paths)
        return ranked(table, counts)

    @as_job
    def bottlenecks(self) -> Result:
        """Each path with the waiting on it, ranked by the total. `share` is of all waiting."""
        self.events.clock.require_times("Finding bottlenecks")
        table, _, total = self._paths(samples.paths)
        return ranked(table, total)

    def _paths(self, sample: Callable[..., Sample]) -> tuple[Result, np.ndarray, np.ndarray]:
        """The table, and for ranking it the counts and the totals."""
        names, counts, waits = self.events.measure(sample)
        table = result(
            source=names["source"],
            target=names["target"],
            count=counts.events,
            cases=counts.cases,
            **self._figures(waits, "total"),
            share=share(waits.total, waits.total.sum()),
            **self._figures(waits, "median", "mean", "p90"),
        )
        return table, counts.events, waits.total

    @as_job
    def throughput(self, by: str | None = None) -> Result:
        """How long cases take, in all or for each value of a case attribute.

        `by` may also be the `variant`, `first` or `last` of `log.cases`.
        """
        events = self.events
        events.clock.require_times("Throughput time")
        if by is None:
            durations, values = events.measure(samples.all_cases).times, {}
        else:
            events = events.numbered() if by == "variant" else events
            names, _, durations = events.measure(_durations_by, by)
            values = {by: names[0]}
        figures = self._figures(durations, "min", "median", "mean", "p90", "max")
        return Result(pa.table({**values, "cases": durations.count, **figures}))

    def _cases_by(self, name: str) -> Codes:
        events = self.events
        if name not in events.origin.table.names:
            if name == "variant":
                return Codes(events.variant_of_case, pa.array(events.variant_numbers))
            if name in ("first", "last"):
                edges = events.firsts if name == "first" else events.lasts
                return Codes(events.codes[edges], events.activities)
        events.origin.column(name)
        if (coded := self._case_attribute(name)) is None:
            hint = f"Use `log.filter_attribute({name!r}, ...)` for the cases with one value."
            raise ProcessError(f"`{name}` has several values within a case.", hint=hint)
        return coded

    @as_job
    def rework(self) -> Result:
        """Activities done more than once in a case. `total` is the time up to each repeat's end."""
        events = self.events
        _, repeats, times = events.measure(samples.repeats)
        table = result(
            activity=events.activities,
            repeats=repeats.events,
            cases=repeats.cases,
            share=share(repeats.cases, events.measure(samples.activities).counts.cases),
            **self._figures(times, "total"),
        )
        return Result(ranked(table, repeats.events).to_arrow()[: np.count_nonzero(repeats.events)])

    @as_job
    def resources(self) -> Result:
        """Each resource's workload. Given starts, also how much of its `active` time is `busy`."""
        events, clock = self.events, self.events.clock
        codes, names = events.resources()
        counts = tally(codes, len(names), events.offsets)
        rows, offsets = gather(codes, len(names))
        present = counts.events > 0
        firsts = offsets[:-1][present]
        starts, ends = events.starts[rows], events.ends[rows]
        first, last = np.minimum.reduceat(starts, firsts), np.maximum.reduceat(ends, firsts)
        active = clock.elapsed(last) - clock.elapsed(first)
        columns = {
            "resource": names.filter(present),
            "events": counts.events[present],
            "cases": counts.cases[present],
            "activities": _count_distinct(events.codes[rows], offsets)[present],
            "first": clock.instants(first),
            "last": clock.instants(last),
            "active": clock.durations(active),
        }
        if events.has_starts:
            busy = _covered(clock.elapsed(starts), clock.elapsed(ends), firsts)
            columns |= {"busy": clock.durations(busy), "utilisation": share(busy, active)}
        return ranked(result(**columns), counts.events[present])

    @as_job
    def handovers(self) -> Result:
        """How often work passes from one resource to another, and how long it then waits."""
        table, counts, _ = self._paths(samples.handovers)
        return ranked(table, counts)

    def open_cases(self, every: Duration = "1 day") -> Result:
        """How many cases are open at each moment, and how many began and ended since the last."""
        events, clock = self.events, self.events.clock
        step = dataclasses.replace(clock, calendar=None).parse_duration(every, "every")
        moments = np.empty(0, np.int64)
        if len(events):
            spans = np.concatenate(events.shares.gather(_span))
            first, last = spans.min(), spans.max()
            if step * MOST_MOMENTS <= int(last - first) or not step:
                raise LimitError(f"`every={every!r}` would give over {MOST_MOMENTS:,} rows.")
            moments = clock.moments(first, last, step)
        began, ended = events.shares.reduce(_cases_until, np.add.reduce, moments)
        return result(
            timestamp=clock.instants(moments),
            open=began - ended,
            started=np.diff(began, prepend=0),
            completed=np.diff(ended, prepend=0),
        )


def _durations_by(events: Events, name: str) -> Sample:
    coded = Performance.of(events)._cases_by(name)
    used, keys = np.unique(coded.codes, return_inverse=True)
    values = coded.values.take(pa.array(used, mask=used < 0))
    return Sample(pa.table({name: values}), keys, ticks=events.durations)


def _span(events: Events) -> np.ndarray:
    ticks = [events.starts.min(), events.ends.max()] if len(events) else []
    return np.array(ticks, np.int64)


def _cases_until(events: Events, moments: np.ndarray) -> np.ndarray:
    """How many have begun by each moment, and how many have ended."""
    edges = events.case_starts, events.ends[events.lasts]
    return np.array([np.searchsorted(np.sort(ticks), moments, "right") for ticks in edges])


def _count_distinct(codes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """How many different codes each run has."""
    runs = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    pairs, _ = encode_integers(len(codes), lambda _, at, stop: runs[at:stop] << 32 | codes[at:stop])
    return np.bincount(pairs >> 32, minlength=len(offsets) - 1)


def _covered(starts: np.ndarray, ends: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """For each run of intervals, the time that at least one of them covers.

    >>> _covered(np.array([0, 1, 7, 0]), np.array([5, 2, 9, 3]), np.array([0, 3])).tolist()
    [7, 3]
    """
    runs = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(starts)))
    # Sorting starts and ends apart changes the intervals, but not what they cover.
    starts, ends = (ticks[np.lexsort((ticks, runs))] for ticks in (starts, ends))
    previous_ends = np.roll(ends, 1)
    previous_ends[firsts] = starts[firsts]
    return np.add.reduceat(ends - np.maximum(starts, previous_ends), firsts)
