"""Filters. Each gives a new log, which remembers the one before it."""

import functools
import numbers
import reprlib
from collections.abc import Callable
from typing import Any, Concatenate, Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa

from workbench.engine.errors import ProcessError, suggest
from workbench.engine.jobs import as_job
from workbench.engine.process import pairs, selecting
from workbench.engine.process.clock import Duration, Instant
from workbench.engine.process.events import Events
from workbench.engine.process.log.base import LogBase, result
from workbench.engine.tables.result import Result

type Keep = Literal["cases", "events"]

_SHORT = reprlib.Repr(maxlist=20, maxtuple=20, maxstring=200, maxother=80)


class Step(NamedTuple):
    """How a log came from the one before it."""

    before: Filters
    keeps: str
    call: str = ""


def _recorded[L: Filters, **P](
    method: Callable[Concatenate[L, P], L],
) -> Callable[Concatenate[L, P], L]:
    @functools.wraps(method)
    def run(self: L, /, *arguments: P.args, **options: P.kwargs) -> L:
        log = as_job(self._filtered)(method, arguments, options)
        spelt = [*map(_SHORT.repr, arguments)]
        spelt += [f"{name}={_SHORT.repr(value)}" for name, value in options.items()]
        assert log._step is not None
        log._step = log._step._replace(call=f"{method.__name__}({', '.join(spelt)})")
        return log

    return run


def one_of(option: str, given: Any, choices: Any) -> None:
    if not isinstance(given, str) or given not in choices:
        hint = suggest(str(given), choices, "choices")
        raise ProcessError(f"`{option}` cannot be {given!r}.", hint=hint)


def _between(values: np.ndarray, low: Any, high: Any) -> np.ndarray:
    for limit in (low, high):
        if not isinstance(limit, numbers.Real | None):
            raise ProcessError(f"A limit must be a number, not {limit!r}.")
    kept = np.ones(len(values), bool) if low is None else values >= low
    return kept if high is None else kept & (values <= high)


class Filters(LogBase):
    """Wherever a filter takes an activity, it takes a list too. `exclude` keeps the others."""

    _step: Step | None = None

    def _with(self, events: Events) -> Self:
        log = self.of(events)
        log._step = self._step
        return log

    def _filtered(
        self, method: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]
    ) -> Any:
        """Every filter passes here, so that a log on a cluster can hand it to its shares."""
        return method(self, *arguments, **options)

    def _keep(self, keeps: Keep, kept: np.ndarray, exclude: bool) -> Self:
        keep = self.events.keep_cases if keeps == "cases" else self.events.keep_events
        log = self._with(keep(~kept if exclude else kept))
        log._step = Step(self, keeps)
        return log

    def _keep_marked(self, marked: np.ndarray, keep: Keep, exclude: bool) -> Self:
        one_of("keep", keep, ("cases", "events"))
        kept = marked if keep == "events" else self.events.count_in_cases(marked) > 0
        return self._keep(keep, kept, exclude)

    def undo(self) -> Self:
        """The log before the last filter."""
        if self._step is None:
            raise ProcessError("The log has no filter to undo.")
        return self._step.before  # type: ignore[return-value]

    @property
    def filters(self) -> Result:
        """The filters in order, with what each keeps and how much it left."""
        steps: list[tuple[Step, Events]] = []
        log: Filters = self
        while log._step is not None:
            steps.insert(0, (log._step, log.events))
            log = log._step.before
        return result(
            filter=pa.array([step.call for step, _ in steps], pa.string()),
            keeps=pa.array([step.keeps for step, _ in steps], pa.string()),
            cases=pa.array([events.case_count for _, events in steps], pa.int64()),
            events=pa.array([len(events) for _, events in steps], pa.int64()),
        )

    @_recorded
    def filter_activities(
        self, activities: Any, *, keep: Keep = "events", exclude: bool = False
    ) -> Self:
        """The events of these activities or, with `keep="cases"`, the cases that have any."""
        return self._keep_marked(self.events.does(activities), keep, exclude)

    @_recorded
    def filter_start(self, activities: Any, *, exclude: bool = False) -> Self:
        """The cases that start with one of these activities."""
        return self._keep("cases", self.events.does(activities)[self.events.firsts], exclude)

    @_recorded
    def filter_end(self, activities: Any, *, exclude: bool = False) -> Self:
        """The cases that end with one of these activities."""
        return self._keep("cases", self.events.does(activities)[self.events.lasts], exclude)

    @_recorded
    def filter_length(
        self, at_least: int | None = None, at_most: int | None = None, *, exclude: bool = False
    ) -> Self:
        """The cases with this many events."""
        return self._keep("cases", _between(self.events.lengths, at_least, at_most), exclude)

    @_recorded
    def filter_duration(
        self,
        at_least: Duration | None = None,
        at_most: Duration | None = None,
        *,
        exclude: bool = False,
    ) -> Self:
        """The cases that take this long, such as `at_least="3 days"`."""
        low, high = (
            None if limit is None else self.events.clock.parse_duration(limit, option)
            for option, limit in (("at_least", at_least), ("at_most", at_most))
        )
        return self._keep("cases", _between(self.events.durations, low, high), exclude)

    @_recorded
    def filter_time(
        self,
        since: Instant | None = None,
        before: Instant | None = None,
        *,
        keep: Literal["overlapping", "contained", "started", "completed", "events"] = "overlapping",
        exclude: bool = False,
    ) -> Self:
        """The cases that meet a period as `keep` says, or the events that end in it."""
        one_of("keep", keep, ("overlapping", "contained", "started", "completed", "events"))
        events = self.events
        low = None if since is None else events.clock.parse_instant(since, "since")
        high = None if before is None else events.clock.parse_instant(before, "before") - 1
        if keep == "events":
            return self._keep("events", _between(events.ends, low, high), exclude)
        starts, ends = events.case_starts, events.ends[events.lasts]
        after_low = _between(starts if keep in ("contained", "started") else ends, low, None)
        until_high = _between(ends if keep in ("contained", "completed") else starts, None, high)
        return self._keep("cases", after_low & until_high, exclude)

    @_recorded
    def filter_variants(
        self,
        variants: Any = None,
        *,
        top: int | None = None,
        coverage: float | None = None,
        exclude: bool = False,
    ) -> Self:
        """The cases of some variants: by number or sequence, the `top` few, or enough of the
        commonest to cover a share of the cases."""
        kept = selecting.choose_variants(self.events, variants, top, coverage)
        return self._keep_variants(kept, exclude)

    def _keep_variants(self, kept: np.ndarray, exclude: bool) -> Self:
        events = self.events
        return self._keep(
            "cases", kept[events.variant_numbers - 1][events.variant_of_case], exclude
        )

    @_recorded
    def filter_attribute(
        self,
        name: str,
        values: Any = ...,
        *,
        at_least: Any = None,
        at_most: Any = None,
        keep: Keep = "cases",
        exclude: bool = False,
    ) -> Self:
        """The cases with an event whose attribute has one of these values, or lies in a range."""
        marked = selecting.with_attribute(self.events, name, values, at_least, at_most)
        return self._keep_marked(marked, keep, exclude)

    @_recorded
    def filter_follows(
        self,
        first: Any,
        then: Any,
        *,
        directly: bool = False,
        within: Duration | None = None,
        resource: Literal["any", "same", "different"] = "any",
        exclude: bool = False,
    ) -> Self:
        """The cases in which `then` comes after `first`. `within` is from end to end."""
        by = {"any": pairs.ANYONE, "same": pairs.SAME, "different": pairs.DIFFERENT}
        one_of("resource", resource, by)
        events = self.events
        earlier = pairs.latest_before(events, events.does(first), by[resource])
        marked = events.does(then) & (earlier >= 0)
        if directly:
            marked &= earlier == np.arange(len(events)) - 1
        if within is not None:
            limit, ends = events.clock.parse_duration(within, "within"), events.ends
            these = np.flatnonzero(marked)
            gaps = events.clock.elapsed(ends[these]) - events.clock.elapsed(ends[earlier[these]])
            marked[these] = gaps <= limit
        return self._keep_marked(marked, "cases", exclude)

    @_recorded
    def filter_rework(self, activity: Any, *, at_least: int = 2, exclude: bool = False) -> Self:
        """The cases that do an activity at least this many times."""
        counts = self.events.count_in_cases(self.events.does(activity))
        return self._keep("cases", _between(counts, at_least, None), exclude)

    @_recorded
    def filter_cases(self, cases: Any, *, exclude: bool = False) -> Self:
        """The cases with these ids, or those in the column `case` of any table."""
        return self._keep("cases", selecting.choose_cases(self.events, cases), exclude)
