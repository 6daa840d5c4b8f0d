"""An event log whose cases lie on a cluster."""

import functools
import os
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.engine.errors import ProcessError
from workbench.engine.jobs import as_job
from workbench.engine.process import selecting
from workbench.engine.process.conformance import BUDGET, Conformance
from workbench.engine.process.events import Events
from workbench.engine.process.log.filters import Filters, Step
from workbench.engine.process.log.log import EventLog
from workbench.engine.process.models.model import as_model
from workbench.engine.remote.logs import conformance
from workbench.engine.remote.logs.events import needs_local_log
from workbench.engine.remote.logs.fetching import fetch_events, in_case_order
from workbench.engine.tables.result import Result
from workbench.engine.tables.source import Scan


def _filter(
    share: Events, name: str, arguments: tuple[Any, ...], options: dict[str, Any]
) -> Events:
    return getattr(EventLog.of(share), name)(*arguments, **options).events


def _keep_cases_of(share: Events, other: Events, exclude: bool) -> Events:
    return EventLog.of(share).filter_cases(other.cases, exclude=exclude).events


def _table(
    share: Events, name: str, arguments: tuple[Any, ...], options: dict[str, Any]
) -> pa.Table:
    return getattr(EventLog.of(share), name)(*arguments, **options).to_arrow()


def _case_attributes(share: Events) -> set[str]:
    return set(EventLog.of(share)._case_attributes)


def _of_each_share(method: Callable[..., Result]) -> Any:
    """A method whose rows are each about one case."""

    @as_job
    @functools.wraps(method)
    def run(self: SpreadLog, *arguments: Any, **options: Any) -> Result:
        tables = self.events.shares.gather(_table, method.__name__, arguments, options)
        return Result(in_case_order(tables))

    return run


class SpreadLog(EventLog):
    """What `wb.EventLog` gives for a partitioned table in a workspace with a cluster."""

    events: Any
    on_cluster = True

    @as_job
    def to_local(self) -> EventLog:
        return EventLog.of(fetch_events(self.events))

    @property
    def _rows_set_aside(self) -> int:
        return self.events.set_aside

    # As a table

    @property
    def names(self) -> Sequence[str]:
        return EventLog.of(self.events.blank).names

    def scan(self, columns: Sequence[str]) -> Scan:
        raise needs_local_log()

    def to_pandas(self) -> pd.DataFrame:
        return self.to_local().to_pandas()

    def to_pm4py(self) -> pd.DataFrame:
        return self.to_local().to_pm4py()

    def export(self, path: str | os.PathLike[str]) -> None:
        self.to_local().export(path)

    # Filters

    def _filtered(
        self, method: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]
    ) -> Any:
        name = method.__name__
        if name == "filter_variants":  # their numbers are those of the whole log
            return method(self, *arguments, **options)
        if name == "filter_cases":
            return self._keep_cases(*arguments, **options)
        events = self.events.changed(_filter, name, arguments, options)
        blank = method(EventLog.of(events.blank), *arguments, **options)
        return self._after(events, blank._step.keeps)

    def _after(self, events: Any, keeps: str) -> Self:
        log = self._with(events)
        log._step = Step(self, keeps)
        return log

    def _keep_variants(self, kept: np.ndarray, exclude: bool) -> Self:
        def keep(share: Events) -> Events:
            return Filters.of(share)._keep_variants(kept, exclude).events

        return self._after(self.events.numbered().changed(keep), "cases")

    def _keep_cases(self, cases: Any, *, exclude: bool = False) -> Self:
        events = self.events
        if isinstance(cases, SpreadLog) and cases.events.origin is events.origin:
            # Two filters of one log have each case in the same share.
            kept = events.changed(_keep_cases_of, exclude, each=cases.events.shares)
        else:
            ids = selecting.case_ids(
                events.blank, cases.cases if isinstance(cases, SpreadLog) else cases
            )
            kept = events.changed(_filter, "filter_cases", (ids,), {"exclude": exclude})
        return self._after(kept, "cases")

    # Tables about cases

    @functools.cached_property
    @as_job
    def cases(self) -> Result:
        shares = self.events.numbered().shares
        shared = shares.reduce(_case_attributes, lambda names: set.intersection(*names))
        return Result(in_case_order(shares.gather(_table, "_cases_with", (shared,), {})))

    @as_job
    def timeline(self, case: Any) -> Result:
        found = self.filter_cases([case])
        if not len(found):
            raise ProcessError(f"The log has no case `{case}`.")
        return found.to_local().timeline(case)

    four_eyes = _of_each_share(EventLog.four_eyes)
    must_follow = _of_each_share(EventLog.must_follow)
    must_precede = _of_each_share(EventLog.must_precede)
    deadline = _of_each_share(EventLog.deadline)

    # Conformance

    @as_job
    def replay(self, model: Any) -> Conformance:
        return conformance.check(self.events, as_model(model), "replay", BUDGET)

    @as_job
    def align(self, model: Any, *, budget: int = BUDGET) -> Conformance:
        return conformance.check(self.events, as_model(model), "align", budget)
