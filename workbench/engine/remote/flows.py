"""Rows that are spread over partitions, and the running of stages on them."""

import dataclasses
import functools
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from workbench.engine.aql import estimates, plan
from workbench.engine.aql.catalog import Catalog
from workbench.engine.aql.execution import Executor
from workbench.engine.aql.plan import Plan
from workbench.engine.errors import count_of
from workbench.engine.expressions.tree import Expr, Variable
from workbench.engine.remote import rebinding
from workbench.engine.remote.plans import Numbered
from workbench.engine.remote.sources import Demand, PartitionedScan, Pieces
from workbench.engine.remote.stages import Stage
from workbench.engine.remote.task import Binding, Role, Task
from workbench.engine.tables.profile import Step


class Query(NamedTuple):
    """`found` has the values of the subqueries that have run."""

    text: str
    catalog: Catalog
    found: Sequence[Expr]
    executor: Executor


@dataclasses.dataclass(frozen=True)
class Flow:
    """The rows of the last of `steps`, which have not run yet.

    Those of the first are in `pieces`, or else in the partitions of `scan`. Rows that are equal in
    the keys `together` are in one piece.
    """

    scan: PartitionedScan
    steps: tuple[Plan, ...]
    pieces: Any = None
    small: Mapping[tuple[int, int], pa.Table] = dataclasses.field(default_factory=dict)
    together: frozenset[Expr] = frozenset()

    def then(self, step: Plan, small: Mapping[tuple[int, int], pa.Table] | None = None) -> Flow:
        tables = {**self.small, **(small or {})}
        return dataclasses.replace(self, steps=(*self.steps, step), small=tables)

    @property
    def label(self) -> str:
        scans = (step for step in self.steps[0].walk() if isinstance(step, plan.Scan))
        return next(step.label for step in scans if step.scan is self.scan)


class Stages:
    """Makes and runs the stages of one plan, and adds what they did to `profile`."""

    def __init__(self, query: Query, numbered: Numbered, profile: list[Step]) -> None:
        self.numbered = numbered
        self._query = query
        self._profile = profile

    @functools.cached_property
    def _binding(self) -> Binding:
        text, catalog, found, _ = self._query
        return rebinding.record(text, catalog, found, self.numbered)

    def stage(
        self, role: Role, steps: Iterable[Plan], columns: Iterable[Variable] = (), **more: Any
    ) -> Stage:
        numbered = self.numbered
        path, wanted = tuple(map(numbered.number, steps)), numbered.numbers(columns)
        task = Task(self._binding, role, path, wanted, self._query.executor, **more)
        return Stage(task, numbered)

    def run(
        self,
        flow: Flow,
        role: Role,
        columns: Iterable[Variable],
        *,
        rows: int | None = None,
        most_bytes: int | None = None,
    ) -> Any:
        """The pieces that a flow's steps give. `rows` and `most_bytes` are as in a `Demand`."""
        stage = self.stage(role, flow.steps, columns, small=flow.small)
        scan, shown = flow.scan, flow.steps[: -1 if role == "keyed" else None]
        demand = Demand(scan.request, rows, most_bytes)
        if flow.pieces is None:
            work = functools.partial(scan.source.scatter, stage, scan.schema, demand)
        else:
            work, shown = functools.partial(flow.pieces.map, stage, most_bytes), shown[1:]
        description = "; ".join(map(estimates.describe, shown)) or "choose the columns"
        return self.timed(description, work, scan.source.place)

    def timed[P: Pieces](
        self, description: str, work: Callable[[], P], place: str = "workers"
    ) -> P:
        started = time.perf_counter()
        pieces = work()
        seconds, efforts = time.perf_counter() - started, pieces.efforts
        read = [effort.bytes_read for effort in efforts if effort.bytes_read is not None]
        rows = sum(effort.rows for effort in efforts)
        description += f" ({count_of(len(efforts), 'partition' if read else 'task')})"
        self._profile.append(
            Step(description, place, None, rows, seconds, 0, sum(read) or None, pieces.nbytes)
        )
        by_time = sorted(efforts, key=lambda effort: effort.seconds)
        if len(by_time) > 1:
            for name, effort in (("median", by_time[len(by_time) // 2]), ("slowest", by_time[-1])):
                rows, made, seconds, bytes_read = effort
                self._profile.append(
                    Step(f"the {name} of them", place, None, rows, seconds, 1, bytes_read, made)
                )
        return pieces

    def note(self, description: str, table: pa.Table, started: float) -> None:
        """Something that the client did."""
        seconds = time.perf_counter() - started
        step = Step(description, "client", None, len(table), seconds, bytes_made=table.nbytes)
        self._profile.append(step)
