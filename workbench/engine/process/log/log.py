"""An event log."""

import dataclasses
import importlib
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np

from workbench.engine.errors import ProcessError
from workbench.engine.jobs import as_job
from workbench.engine.placement import cluster_of, spread_of
from workbench.engine.process import quality, selecting
from workbench.engine.process.calendar import WorkingCalendar
from workbench.engine.process.comparison import Comparison
from workbench.engine.process.drivers import find_drivers
from workbench.engine.process.events import Events
from workbench.engine.process.loading.columns import GUESS, Guess
from workbench.engine.process.loading.load import load_events
from workbench.engine.process.loading.tables import is_xes
from workbench.engine.process.log.exporting import Exporting
from workbench.engine.process.log.filters import Filters
from workbench.engine.process.log.mining import Mining
from workbench.engine.process.log.overview import Overview
from workbench.engine.process.log.performance import Performance
from workbench.engine.process.log.rules import Rules
from workbench.engine.tables.result import Result

SLOW_PERCENTILE = 75

type Column = str | Guess | None


class EventLog(Overview, Filters, Performance, Rules, Mining, Exporting):
    """Cases and their events, from an XES file or any table. A log never changes.

    - `case`, `activity`: a column or a list of them. For XES, `activity` may name a classifier.
    - `timestamp`: when each event ended. With None, the events have only their rows' order.
    - `start`, `resource`: when each event began, and who did it.
    - `lifecycle`, `instance`: pair `start` and `complete` rows. With `lifecycle=None`, every row
      is an event.
    - `order`: breaks ties in time, in place of the order of the rows.
    - `unit`, `dayfirst`: for times given as numbers, or as `01/02/2026`.
    - `drop_invalid`: set aside rows without a case, an activity or a time, and do not fail.
    - `workspace`: if it has a cluster, the cases of a partitioned table stay on the workers.

    Columns that are not named are guessed from usual names, and `log.columns` has the outcome.

    >>> rows = [{"case": 1, "activity": name, "timestamp": f"2026-03-0{day}"} for day, name in
    ...         [(2, "Ship"), (1, "Order")]]
    >>> EventLog(rows).dfg().to_list()
    [{'source': 'Order', 'target': 'Ship', 'count': 1, 'cases': 1}]
    """

    on_cluster: ClassVar[bool] = False

    @as_job
    def __init__(
        self,
        source: Any,
        *,
        case: str | Sequence[str] | Guess = GUESS,
        activity: str | Sequence[str] | Guess = GUESS,
        timestamp: Column = GUESS,
        start: Column = GUESS,
        resource: Column = GUESS,
        lifecycle: Column = GUESS,
        instance: Column = GUESS,
        order: str | None = None,
        unit: Literal["s", "ms", "us", "ns"] | None = None,
        dayfirst: bool | None = None,
        drop_invalid: bool = False,
        workspace: Any = None,
    ) -> None:
        given = {
            "case": case,
            "activity": activity,
            "timestamp": timestamp,
            "start": start,
            "resource": resource,
            "lifecycle": lifecycle,
            "instance": instance,
            "order": order,
        }
        options: dict[str, Any] = {"unit": unit, "dayfirst": dayfirst, "drop_invalid": drop_invalid}
        cluster = cluster_of(workspace)
        spread = None if is_xes(source) else spread_of(cluster, source)
        if spread is None:
            super().__init__(load_events(source, given, **options))
            return
        loading = importlib.import_module("workbench.engine.remote.logs.loading")
        super().__init__(loading.load_events(spread, given, **options))
        self.__class__ = _spread_log()

    def to_local(self) -> EventLog:
        """The log with all its events in this process. One on a cluster fetches them."""
        return self

    @property
    def _rows_set_aside(self) -> int:
        return quality.set_aside(self.events)

    def __repr__(self) -> str:
        return f"<EventLog: {self.summary()}>"

    def summary(self) -> str:
        """The log's size, and how many rows of its source were set aside."""
        events = self.events
        sizes = {
            "cases": events.case_count,
            "events": len(events),
            "activities": len(events.activities),
            "variants": len(self.traces),
        }
        text = ", ".join(f"{count:,} {name}" for name, count in sizes.items())
        aside = self._rows_set_aside
        return f"{text}; {aside:,} rows set aside, see `.quality()`" if aside else text

    @property
    def columns(self) -> dict[str, str | list[str]]:
        """The source's column for each role that has one."""
        found: dict[str, str | list[str]] = {}
        for role, names in self.events.origin.columns._asdict().items():
            if isinstance(names, tuple):
                found[role] = names[0] if len(names) == 1 else list(names)
            elif names is not None:
                found[role] = names
        return found

    @as_job
    def quality(self, check: str | None = None) -> Result:
        """What is doubtful in the log and what became of it, or the rows behind one check."""
        if check is None:
            return quality.report(self.events)
        return quality.rows_behind(self.events, check)

    def with_calendar(
        self,
        *,
        hours: Sequence[str] = ("09:00", "17:00"),
        days: str = "Mon Tue Wed Thu Fri",
        holidays: Iterable[Any] = (),
    ) -> Self:
        """The same log, in which every duration counts only working time."""
        self.events.clock.require_times("A calendar")
        calendar = WorkingCalendar(hours, days, holidays)
        clock = dataclasses.replace(self.events.clock, calendar=calendar)
        return self._with(self.events.with_clock(clock))

    @as_job
    def drivers(self, cases: Any = None) -> Result:
        """The values of case attributes that go with the slowest quarter, or with given cases.

        `cases` is what `filter_cases` takes, or a conformance result for its deviating cases.
        """
        events = self.events
        if cases is not None:
            deviating = getattr(cases, "deviating", None)
            chosen = selecting.choose_cases(events, deviating() if callable(deviating) else cases)
        else:
            events.clock.require_times("Finding slow cases")
            durations = events.durations
            chosen = durations > (np.percentile(durations, SLOW_PERCENTILE) if len(events) else 0)
        return find_drivers(events, self._case_attributes, chosen)

    def compare(self, other: EventLog, *, names: Sequence[str] = ("a", "b")) -> Comparison:
        """This log and another, such as two filters of one log, on one map and in tables."""
        if not isinstance(other, EventLog):
            raise ProcessError(f"A log is compared with a log, not with {type(other).__name__}.")
        return Comparison(self, other, names)


def _spread_log() -> type[EventLog]:
    return importlib.import_module("workbench.engine.remote.logs.log").SpreadLog


def log_of(events: Events) -> EventLog:
    """The log of events that are loaded, here or on a cluster."""
    return (EventLog if isinstance(events, Events) else _spread_log()).of(events)
