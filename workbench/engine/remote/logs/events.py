"""What the client knows of a log whose events stay on the workers."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Collection
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from workbench.engine.columns.offsets import offsets_of
from workbench.engine.errors import ProcessError
from workbench.engine.jobs import as_job
from workbench.engine.process import quality
from workbench.engine.process.clock import Clock
from workbench.engine.process.events import Events
from workbench.engine.process.samples import Measured, Sample
from workbench.engine.process.traces import Traces
from workbench.engine.process.variants import Variants, find_variants
from workbench.engine.remote.held import Held
from workbench.engine.remote.logs import measuring
from workbench.engine.tables.combinations import unite
from workbench.engine.tables.files.writing.spelling import as_text

_OF_EVENTS = {*dir(Events), *(field.name for field in dataclasses.fields(Events))}


def needs_local_log() -> ProcessError:
    return ProcessError(
        "This needs a local log, and the events of this one are on the cluster.",
        hint="`log.to_local()` fetches them. Filter the log first, if it is large.",
    )


class _Survey(NamedTuple):
    """`sizes` are the events, the cases, the rows set aside and the shares that have starts."""

    sizes: np.ndarray
    activities: pa.Table


def _survey(share: Events) -> _Survey:
    sizes = [len(share), share.case_count, quality.set_aside(share), share.has_starts]
    return _Survey(np.array(sizes), pa.table({"activity": share.activities}))


def _merged_surveys(surveys: list[_Survey]) -> _Survey:
    sizes, activities = zip(*surveys, strict=True)
    return _Survey(np.sum(sizes, axis=0), unite(list(activities))[0])


def _united(parts: list[Traces], labels: tuple[str, ...]) -> Variants:
    """The variants of several logs as those of one, and where each of theirs went."""
    code_of = {label: code for code, label in enumerate(labels)}
    codes = [np.array([code_of[it] for it in own.activities], np.int32)[own.codes] for own in parts]
    offsets = offsets_of(np.concatenate([np.diff(own.offsets) for own in parts]))
    weights = np.concatenate([own.weights for own in parts])
    return find_variants(labels, np.concatenate(codes), offsets, weights)


def _own_traces(share: Events, labels: tuple[str, ...]) -> Traces:
    return _merged_traces(labels, [share.traces])


def _merged_traces(labels: tuple[str, ...], parts: list[Traces]) -> Traces:
    return _united(parts, labels).traces


def _numbered(share: Events, whole: Traces) -> Events:
    _, places = _united([whole, share.traces], whole.activities)
    numbers = np.empty(len(whole), np.int64)
    numbers[places[: len(whole)]] = np.arange(1, len(whole) + 1)
    own = numbers[places[len(whole) :]]
    numbered = copy.copy(share)  # which keeps the variants that it has found
    vars(numbered)["variant_numbers"] = own
    return numbered


class SpreadEvents:
    """Stands in for `Events`. To ask for anything with a value for each event is an error.

    `blank` is the log without any case, which has its types and its origin's columns.
    """

    def __init__(self, shares: Held[Events], blank: Events) -> None:
        survey = shares.reduce(_survey, _merged_surveys)
        self._count, self.case_count, self.set_aside, with_starts = survey.sizes.tolist()
        self.shares, self.has_starts = shares, with_starts > 0
        self.activities = survey.activities[0].combine_chunks()
        self.labels = tuple(as_text(self.activities).to_pylist())
        starts = blank.ends.copy() if self.has_starts else blank.ends
        self.blank = dataclasses.replace(blank, starts=starts)
        self.clock, self.origin = blank.clock, blank.origin

    def __len__(self) -> int:
        return self._count

    def __getattr__(self, name: str) -> Any:
        if name in _OF_EVENTS and not name.startswith("_"):
            raise needs_local_log()
        raise AttributeError(name)

    code_of = Events.code_of

    def measure(self, sample: Callable[..., Sample], *arguments: Any) -> Measured:
        return measuring.measure(self.shares.map(sample, *arguments))

    @functools.cached_property
    @as_job
    def traces(self) -> Traces:
        merge = functools.partial(_merged_traces, self.labels)
        return self.shares.reduce(_own_traces, merge, self.labels)

    def numbered(self) -> Self:
        numbered = copy.copy(self)
        numbered.shares = self.shares.map(_numbered, self.traces)
        return numbered

    def changed(self, change: Callable[..., Events], *arguments: Any, **each: Any) -> Self:
        return type(self)(self.shares.map(change, *arguments, **each), self.blank)

    def keep_activities(self, labels: Collection[str]) -> Self:
        is_whole = all(label in labels for label in self.labels)
        return self if is_whole else self.changed(Events.keep_activities, labels)

    def with_clock(self, clock: Clock) -> Self:
        return type(self)(self.shares.map(Events.with_clock, clock), self.blank.with_clock(clock))
