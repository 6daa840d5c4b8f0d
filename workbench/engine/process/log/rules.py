"""Compliance rules. Each gives the events that break it, which `filter_cases` takes."""

from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.jobs import as_job
from workbench.engine.process import pairs
from workbench.engine.process.clock import Duration
from workbench.engine.process.log.base import LogBase, result
from workbench.engine.tables.result import Result


class Rules(LogBase):
    @as_job
    def four_eyes(self, first: Any, second: Any) -> Result:
        """Where one resource did both activities in a case, in either order."""
        events = self.events
        one, other = events.does(first), events.does(second)
        earlier = np.maximum(
            np.where(other, pairs.latest_before(events, one, pairs.SAME), -1),
            np.where(one, pairs.latest_before(events, other, pairs.SAME), -1),
        )
        broken = np.flatnonzero(earlier >= 0)
        people, names = events.resources()
        return self._breaches(
            broken,
            resource=names.take(people[broken]),
            earlier=events.activities.take(events.codes[earlier[broken]]),
            earlier_timestamp=events.clock.instants(events.ends[earlier[broken]]),
        )

    @as_job
    def must_follow(self, first: Any, then: Any) -> Result:
        """Each `first` that has no `then` later in its case."""
        these = np.flatnonzero(self.events.does(first))
        answers = pairs.first_after(self.events, self.events.does(then), these)
        return self._breaches(these[answers < 0])

    @as_job
    def must_precede(self, first: Any, then: Any) -> Result:
        """Each `then` that has no `first` earlier in its case."""
        earlier = pairs.latest_before(self.events, self.events.does(first))
        return self._breaches(np.flatnonzero(self.events.does(then) & (earlier < 0)))

    @as_job
    def deadline(self, first: Any, then: Any, within: Duration) -> Result:
        """Each `first` whose next `then` ends too late, or has not come although it is due.

        One that was not yet due when the log ended breaks nothing.
        """
        events, clock = self.events, self.events.clock
        limit = clock.parse_duration(within, "within")
        these = np.flatnonzero(events.does(first))
        answers = pairs.first_after(events, events.does(then), these)
        answered = np.where(answers < 0, events.origin.last_tick, events.ends[answers])
        took = clock.elapsed(answered) - clock.elapsed(events.ends[these])
        late = took > limit
        is_missing = answers[late] < 0
        return self._breaches(
            these[late],
            breach=pa.array(["late", "missing"]).take(is_missing.astype(np.int8)),
            took=clock.durations(np.where(is_missing, np.nan, took[late])),
            overdue=clock.durations(took[late] - limit),
        )

    def _breaches(self, broken: np.ndarray, **details: Any) -> Result:
        events = self.events
        return result(
            case=events.cases.take(np.searchsorted(events.offsets, broken, "right") - 1),
            activity=events.activities.take(events.codes[broken]),
            timestamp=events.clock.instants(events.ends[broken]),
            **details,
        )
