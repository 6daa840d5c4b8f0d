"""What happens in a log: its variants, paths, activities and cases."""

import functools
from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.errors import ProcessError
from workbench.engine.jobs import as_job
from workbench.engine.process import samples
from workbench.engine.process.follows import count_follows
from workbench.engine.process.log.base import LogBase, decoded, free_name, ranked, result, share
from workbench.engine.tables.result import Result


class Overview(LogBase):
    @as_job
    def variants(self) -> Result:
        """Each distinct sequence of activities, commonest first, with its cases' durations."""
        events, traces = self.events, self.traces
        durations = events.numbered().measure(samples.variants).times
        steps = pa.DictionaryArray.from_arrays(traces.codes, events.activities, safe=False)
        return result(
            variant=pa.LargeListArray.from_arrays(traces.offsets, steps.dictionary_decode()),
            cases=traces.weights,
            share=share(traces.weights, events.case_count),
            cumulative=share(np.cumsum(traces.weights), events.case_count),
            number=np.arange(1, len(traces) + 1),
            length=np.diff(traces.offsets),
            **self._figures(durations, "median", "mean"),
        )

    @as_job
    def dfg(self) -> Result:
        """The directly-follows graph: how often `target` comes straight after `source`."""
        follows, activities = count_follows(self.traces), self.events.activities
        table = result(
            source=activities.take(follows.source),
            target=activities.take(follows.target),
            count=follows.count,
            cases=follows.cases,
        )
        return ranked(table, follows.count)

    @as_job
    def activities(self) -> Result:
        """Each activity's counts, the waiting before it and, given starts, its service time."""
        events, figures = self.events, ("median", "mean", "p90", "total")
        _, counts, services = events.measure(samples.activities, events.has_starts)
        times = self._figures(events.measure(samples.waiting).times, *figures, prefix="waiting_")
        if events.has_starts:
            times |= self._figures(services, *figures, prefix="service_")
        table = result(
            activity=events.activities,
            count=counts.events,
            cases=counts.cases,
            starts=events.measure(samples.firsts).counts.events,
            ends=events.measure(samples.lasts).counts.events,
            **times,
        )
        return ranked(table, counts.events)

    @functools.cached_property
    @as_job
    def cases(self) -> Result:
        """One row a case, with every attribute that has one value within each case."""
        return self._cases_with(self._case_attributes)

    def _cases_with(self, attributes: Collection[str]) -> Result:
        events = self.events
        columns = {
            "case": events.cases,
            "start": events.clock.instants(events.case_starts),
            "end": events.clock.instants(events.ends[events.lasts]),
            "duration": events.clock.durations(events.durations),
            "events": events.lengths,
            "variant": events.variant_numbers[events.variant_of_case],
            "first": events.activities.take(events.codes[events.firsts]),
            "last": events.activities.take(events.codes[events.lasts]),
        }
        for name, coded in self._case_attributes.items():
            if name in attributes:
                columns[free_name(name, columns)] = decoded(coded)
        return Result(pa.table(columns))

    def timeline(self, case: Any) -> Result:
        """The events of one case, with the waiting before each and the time since it began."""
        (number,) = self.events.case_numbers(pa.array([case]))
        if number < 0:
            raise ProcessError(f"The log has no case `{case}`.")
        events = self.events.keep_cases(np.arange(len(self.events.cases)) == number)
        clock = events.clock
        table = LogBase(events).to_arrow()
        place = table.column_names.index("timestamp") + 1 if clock.timed else 2
        since_start = clock.elapsed(events.ends) - clock.elapsed(events.case_starts)
        for name, ticks in (("elapsed", since_start), ("waiting", events.waits)):
            table = table.add_column(
                place, free_name(name, table.column_names), clock.durations(ticks)
            )
        return Result(table)
