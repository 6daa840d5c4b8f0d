"""A log as arrays: the events of each case lie together, in the order of their ends."""

import dataclasses
import functools
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns.codes import Codes
from workbench.engine.columns.offsets import offsets_of
from workbench.engine.errors import ProcessError, suggest
from workbench.engine.parts import Parts, Whole
from workbench.engine.process.clock import Clock
from workbench.engine.process.follows import Steps, number_steps
from workbench.engine.process.origin import Origin
from workbench.engine.process.samples import Measured, Sample
from workbench.engine.process.traces import Traces
from workbench.engine.process.variants import Variants, find_variants
from workbench.engine.tables import coding, types
from workbench.engine.tables.files.writing.spelling import as_text


@dataclass(frozen=True, eq=False)
class Events:
    """Case `c` has the events from `offsets[c]` to `offsets[c + 1]`, and at least one.

    `cases` and `activities` are sorted, distinct and of the source's types, and all occur. For
    each event, `codes` has its activity, `starts` and `ends` its ticks (one array where the log
    has no starts), and `rows` its row in the origin.
    """

    cases: pa.Array
    offsets: np.ndarray
    activities: pa.Array
    codes: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    rows: np.ndarray
    clock: Clock
    origin: Origin

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def case_count(self) -> int:
        return len(self.cases)

    @property
    def shares(self) -> Parts[Events]:
        """Pieces of whole cases. A log on a cluster has several."""
        return Whole(self)

    def measure(self, sample: Callable[..., Sample], *arguments: Any) -> Measured:
        """The figures of the groups that one of `samples` makes."""
        return sample(self, *arguments).measured()

    @property
    def has_starts(self) -> bool:
        return self.starts is not self.ends

    @functools.cached_property
    def labels(self) -> tuple[str, ...]:
        """The activities as text, as models name them."""
        return tuple(as_text(self.activities).to_pylist())

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def firsts(self) -> np.ndarray:
        return self.offsets[:-1]

    @property
    def lasts(self) -> np.ndarray:
        return self.offsets[1:] - 1

    @property
    def case_of_event(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.cases), dtype=np.int32), self.lengths)

    @property
    def case_starts(self) -> np.ndarray:
        if self.has_starts:
            return np.minimum.reduceat(self.starts, self.firsts)
        return self.starts[self.firsts]

    @property
    def durations(self) -> np.ndarray:
        """Of each case, from its first start to its last end."""
        return self.clock.elapsed(self.ends[self.lasts]) - self.clock.elapsed(self.case_starts)

    @property
    def services(self) -> np.ndarray:
        return self.clock.elapsed(self.ends) - self.clock.elapsed(self.starts)

    @property
    def waits(self) -> np.ndarray:
        """From the end of the event before to each event's start. Zero where they overlap."""
        waits = self.clock.elapsed(self.starts).copy()
        waits[1:] -= self.clock.elapsed(self.ends)[:-1]
        waits[self.firsts] = 0
        return np.maximum(waits, 0, out=waits)

    @property
    def steps(self) -> Steps:
        return number_steps(self.codes, self.offsets)

    @property
    def traces(self) -> Traces:
        return self._variants.traces

    @property
    def variant_of_case(self) -> np.ndarray:
        return self._variants.of_case

    @functools.cached_property
    def variant_numbers(self) -> np.ndarray:
        """What users call each of the traces. A share has the numbers of the whole log."""
        return np.arange(1, len(self.traces) + 1)

    def numbered(self) -> Self:
        """The same events, where `variant_numbers` is right in every share."""
        return self

    @functools.cached_property
    def _variants(self) -> Variants:
        return find_variants(self.labels, self.codes, self.offsets)

    def code_of(self, activity: Any) -> int:
        """-1 for an activity that a filter has removed. An error for one the log never had."""
        label = str(activity)
        if label in self.labels:
            return self.labels.index(label)
        if label in self.origin.labels:
            return -1
        hint = suggest(label, self.labels, "activities")
        raise ProcessError(f"The log has no activity `{label}`.", hint=hint)

    def does(self, activities: Any) -> np.ndarray:
        """For each event, whether its activity is this one, or one of these."""
        wanted = np.zeros(len(self.activities) + 1, bool)
        wanted[[self.code_of(activity) for activity in one_or_many(activities)]] = True
        return wanted[self.codes]

    def count_in_cases(self, chosen: np.ndarray) -> np.ndarray:
        return np.add.reduceat(chosen, self.firsts, dtype=np.int64)

    def attribute(self, name: str) -> pa.ChunkedArray:
        return coding.plain(self.origin.column(name)).take(self.rows)

    def coded(self, name: str) -> Codes:
        """An attribute of each event as int32 codes. Null is -1, and not among the values."""
        codes, values = coding.encode(self.origin.column(name), name)
        codes = np.subtract(codes.take(self.rows), values.null_count, dtype=np.int32)
        return Codes(codes, values.drop_null())

    def resources(self) -> Codes:
        name = self.origin.columns.resource
        if name is None:
            hint = "Name the column of who did each event: `wb.EventLog(source, resource=...)`."
            raise ProcessError("The log has no resources.", hint=hint)
        return self.coded(name)

    def case_numbers(self, ids: pa.Array | pa.ChunkedArray) -> np.ndarray:
        """The position of each id among the cases, or -1. Ids of another type match as text."""
        ids = coding.plain(pa.chunked_array(ids)).combine_chunks()
        if ids.type == self.cases.type:
            found = pc.index_in(ids, self.cases)
        else:
            found = pc.index_in(as_text(ids), as_text(self.cases))
            if types.is_float(ids.type) or types.is_float(self.cases.type):
                # One missing value makes pandas hold a column of integers as floats.
                whole = pc.index_in(_as_whole(ids), _as_whole(self.cases), skip_nulls=True)
                found = pc.coalesce(found, whole)
        return found.fill_null(-1).to_numpy()

    def with_clock(self, clock: Clock) -> Self:
        return dataclasses.replace(self, clock=clock)

    def keep_activities(self, labels: Collection[str]) -> Self:
        kept = np.array([label in labels for label in self.labels], bool)
        return self if kept.all() else self.keep_events(kept[self.codes])

    def keep_cases(self, kept: np.ndarray) -> Self:
        lengths = self.lengths
        return self._keep(np.repeat(kept, lengths), lengths * kept)

    def keep_events(self, kept: np.ndarray) -> Self:
        return self._keep(kept, self.count_in_cases(kept))

    def _keep(self, kept: np.ndarray, lengths: np.ndarray) -> Self:
        codes, activities = coding.without_unused(Codes(self.codes[kept], self.activities))
        ends = self.ends[kept]
        return dataclasses.replace(
            self,
            cases=self.cases.filter(lengths > 0),
            offsets=offsets_of(lengths[lengths > 0]),
            activities=activities,
            codes=codes,
            starts=self.starts[kept] if self.has_starts else ends,
            ends=ends,
            rows=self.rows[kept],
        )


def _as_whole(ids: pa.Array) -> pa.Array:
    """Ids as text, in which a float is spelt as an integer, or is null if it is not one."""
    if types.is_float(ids.type):
        is_whole = pc.and_(pc.equal(pc.floor(ids), ids), pc.less(pc.abs(ids), 2.0**63))
        ids = pc.if_else(is_whole, ids, None).cast(types.INTEGER)
    return as_text(ids)


def one_or_many(given: Any) -> list[Any]:
    """
    >>> one_or_many("Pay"), one_or_many({7})
    (['Pay'], [7])
    """
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
