"""What all parts of `EventLog` share: its events, and its rows as a table."""

import functools
import uuid
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.engine.columns.codes import Codes
from workbench.engine.errors import TableError
from workbench.engine.process.events import Events
from workbench.engine.process.groups import Summary
from workbench.engine.process.traces import Traces
from workbench.engine.tables.result import Result
from workbench.engine.tables.source import MemoryScan, Scan, Source

_PERCENTS = {"min": 0, "median": 50, "p90": 90, "max": 100}


def result(**columns: Any) -> Result:
    return Result(pa.table(columns))


def ranked(table: Result, by: np.ndarray) -> Result:
    """Largest first. Ties keep their order."""
    return Result(table.to_arrow().take(np.argsort(-by, kind="stable")))


def share(parts: np.ndarray, whole: Any) -> pa.Array:
    """Null where the whole is nothing."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return pa.array(parts / whole, from_pandas=True)


def free_name(name: str, taken: Any) -> str:
    return free_name(f"{name}_2", taken) if name in taken else name


class LogBase(Source):
    """As a source, a log has one row an event, in order of case and time."""

    def __init__(self, events: Events) -> None:
        self.events = events
        self._version = uuid.uuid4()

    def __len__(self) -> int:
        return len(self.events)

    @classmethod
    def of(cls, events: Events) -> Self:
        """A log of events that are loaded already."""
        log = object.__new__(cls)
        LogBase.__init__(log, events)
        return log

    @property
    def traces(self) -> Traces:
        return self.events.traces

    @property
    def version(self) -> Hashable:
        return self._version

    @property
    def names(self) -> Sequence[str]:
        return list(self._readers)

    def scan(self, columns: Sequence[str]) -> Scan:
        table = pa.table({name: self._readers[name]() for name in columns})
        return MemoryScan(table, table, len(self))

    def to_pandas(self) -> pd.DataFrame:
        """The events: `case`, `activity`, `timestamp`, any start and resource, and attributes."""
        return Result(self.to_arrow()).to_pandas()

    @property
    def _readers(self) -> dict[str, Callable[[], Any]]:
        events, resource = self.events, self.events.origin.columns.resource
        readers: dict[str, Callable[[], Any]] = {
            "case": lambda: events.cases.take(events.case_of_event),
            "activity": lambda: events.activities.take(events.codes),
        }
        if events.has_starts:
            readers["start_timestamp"] = lambda: events.clock.instants(events.starts)
        if events.clock.timed:
            readers["timestamp"] = lambda: events.clock.instants(events.ends)
        if resource is not None:
            readers["resource"] = functools.partial(events.attribute, resource)
        for name in events.origin.attributes:
            if name != resource:
                readers[free_name(name, readers)] = functools.partial(events.attribute, name)
        return readers

    def _case_attribute(self, name: str) -> Codes | None:
        """Each case's value (-1 for none), or None if some case has two different ones."""
        try:
            codes, values = self.events.coded(name)
        except TableError:
            return None
        highest = np.maximum.reduceat(codes, self.events.firsts)
        agree = (codes == np.repeat(highest, self.events.lengths)) | (codes < 0)
        return Codes(highest, values) if agree.all() else None

    @functools.cached_property
    def _case_attributes(self) -> dict[str, Codes]:
        found = ((name, self._case_attribute(name)) for name in self.events.origin.attributes)
        return {name: coded for name, coded in found if coded is not None}

    def _figures(self, summary: Summary, *names: str, prefix: str = "") -> dict[str, pa.Array]:
        """Columns of durations, from among total, mean, min, median, p90 and max."""
        percents = {name: _PERCENTS[name] for name in names if name in _PERCENTS}
        found = dict(zip(percents, summary.percentiles([*percents.values()]), strict=True))
        return {
            prefix + name: self.events.clock.durations(
                found[name] if name in found else getattr(summary, name)
            )
            for name in names
        }


def decoded(coded: Codes) -> pa.Array:
    return coded.values.take(pa.array(coded.codes, mask=coded.codes < 0))
