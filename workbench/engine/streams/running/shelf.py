"""The events that a rule's state still refers to, each by its number."""

import bisect
import functools
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from workbench.engine.expressions.tree import Variable
from workbench.engine.streams.epl.plan import Plan
from workbench.engine.streams.running import taking
from workbench.engine.streams.running.columns import Rows, field_of
from workbench.engine.tables import types

# Small batches are joined, so that a number is found among few.
JOINED_ROWS = 1 << 15
JOIN_RATIO = 8


def should_join(older: int, newer: int) -> bool:
    """Whether two neighbouring batches of these sizes become one."""
    return older < JOIN_RATIO * newer and older + newer <= JOINED_ROWS


def as_rows(
    plan: Plan, count: int, column: Callable[[str], pa.Array], first: int = 0, **options: dict
) -> Rows:
    def fetch(variable: Variable) -> pa.Array:
        name, *inner = plan.fields[variable]
        # A field that no event has had may have no column.
        return (
            pa.nulls(count) if variable.type == types.NULL else field_of(column(name), tuple(inner))
        )

    return Rows(count, fetch, first, **options)


def _own(column: pa.Array) -> pa.Array:
    """A copy, as a frame's numbers can be overwritten. Its text cannot."""
    return column if column.type == types.STRING else pa.concat_arrays([column])


class Shelf:
    """Events are numbered from 1, in order. The number 0 stands for no event."""

    def __init__(self, schema: pa.Schema, batches: Sequence[pa.RecordBatch] = ()) -> None:
        self.schema = schema
        self.count = 0
        self.nbytes = 0
        self._batches: list[pa.RecordBatch] = []
        self._columns: list[Callable[[str], pa.Array]] = []
        self._firsts: list[int] = []
        for batch in batches:
            self.add(batch)

    def add(self, batch: pa.RecordBatch) -> int:
        """Returns the number of the batch's first event."""
        first = start = self.count + 1
        self.count += len(batch)
        self.nbytes += batch.nbytes
        while self._batches and should_join(len(self._batches[-1]), len(batch)):
            start = self._firsts.pop()
            self._columns.pop()
            batch = pa.concat_batches([self._batches.pop(), batch])
        self._batches.append(batch)
        self._columns.append(functools.cache(lambda name: taking.takeable(batch.column(name))))
        self._firsts.append(start)
        return first

    def take(self, numbers: np.ndarray) -> Callable[[str], pa.Array]:
        """A function that gives these events' values in a column, with null for the number 0."""
        given, numbers = numbers, np.empty(len(numbers), np.int64)
        low, high, jumps = taking.survey(given, numbers) if len(numbers) else (0, 0, 0)
        if not high:
            return lambda name: pa.nulls(len(numbers), self.schema.field(name).type)
        missing = None
        if not low:
            missing = numbers == 0
            numbers = np.where(missing, high, numbers)
            low = int(numbers.min())
        first, last = (bisect.bisect(self._firsts, end) - 1 for end in (low, high))
        if first < last:
            return self._take_from_several(numbers, missing)
        column, start = self._columns[first], self._firsts[first]
        if missing is not None:
            places = pa.array(numbers - start, mask=missing)
            return lambda name: column(name).take(places)
        if not jumps:
            return lambda name: _own(column(name).slice(low - start, len(numbers)))
        numbers -= start
        return lambda name: taking.take(column(name), numbers)

    def _take_from_several(
        self, numbers: np.ndarray, missing: np.ndarray | None
    ) -> Callable[[str], pa.Array]:
        owners = np.searchsorted(self._firsts, numbers, side="right") - 1
        order = np.argsort(owners.astype(np.min_scalar_type(len(self._firsts))), kind="stable")
        ends = np.cumsum(np.bincount(owners)).tolist()
        numbers = numbers[order]
        parts = [
            (self._columns[at], numbers[start:stop] - self._firsts[at])
            for at, (start, stop) in enumerate(zip([0, *ends], ends, strict=False))
            if stop > start
        ]
        back = np.empty_like(order)
        back[order] = np.arange(len(order))
        places = pa.array(back, mask=missing)

        def column(name: str) -> pa.Array:
            pieces = [taking.take(whole(name), within) for whole, within in parts]
            return pa.concat_arrays(pieces).take(places)

        return column

    def events(self, numbers: np.ndarray) -> pa.RecordBatch:
        return pa.record_batch(list(map(self.take(numbers), self.schema.names)), schema=self.schema)
