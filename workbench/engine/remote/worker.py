"""What surrounds each task on a Dask worker: a job, a database, and the account that it gives."""

import dataclasses
import functools
import gc
import time
from collections.abc import Callable, Mapping
from typing import Any

import distributed
import psutil
import pyarrow as pa
from dask.sizeof import sizeof

from workbench.engine import jobs
from workbench.engine.aql.execution import Execution, Executor
from workbench.engine.columns.memo import ColumnMemo
from workbench.engine.errors import Cancelled, WorkbenchError
from workbench.engine.expressions.callbacks import CallingDatabase
from workbench.engine.expressions.functions import domain
from workbench.engine.jobs import Job
from workbench.engine.remote.partitions import Partition
from workbench.engine.remote.sources import Effort

# The shares of a worker's memory for running tasks, and for what is known about their columns.
TASKS_SHARE = 0.35
MEMO_SHARE = 0.05
# Above this share, freed memory goes back to the system after each task.
RELEASE_SHARE = 0.4
# Garbage is collected again only once memory has grown by this share.
GROWTH_SHARE = 0.1

_NO_EFFORT = Effort(0, 0, 0)
_after_collecting = 0


@dataclasses.dataclass
class Outcome:
    """A task's value or its error. Raised, an error would be logged with its stack by Dask."""

    value: Any = None
    effort: Effort = _NO_EFFORT
    error: WorkbenchError | None = None

    def __sizeof__(self) -> int:
        return self.effort.bytes_made

    def result(self) -> Any:
        if self.error is not None:
            raise self.error
        return self.value


class Work:
    """A function for tasks to call. It travels to each worker once, rather than with each task."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.declared: Mapping[str, str] = dict(domain.DECLARED)

    def itself(self) -> Work:
        return self


def perform(given: Any, *more: Any, work: Work) -> Outcome:
    """Call the function on a partition, on an earlier task's value, or on a list of those."""
    started = time.perf_counter()
    domain.DECLARED.update(work.declared)
    worker = distributed.get_worker()
    key = worker.get_current_task()

    def check(*_: object) -> None:
        task = worker.state.tasks.get(key)
        if task is None or task.state == "cancelled":
            raise _Abandoned("The task was cancelled.")

    memory = int(TASKS_SHARE * _memory_limit() / worker.state.nthreads)
    try:
        with Job(1, memory, on_progress=check).running():
            value = work.function(_value_of(given), *more)
    except _Abandoned:
        raise distributed.Reschedule from None  # in case it is wanted again after all
    except WorkbenchError as error:
        return Outcome(error=error)
    finally:
        _release_memory()
    tables = value if isinstance(value, list) and value and isinstance(value[0], pa.Table) else ()
    rows = len(tables[0]) if tables else 0
    size = sum(table.nbytes for table in tables) if tables else sizeof(value)
    bytes_read = given.bytes_read if isinstance(given, Partition) else None
    return Outcome(value, Effort(rows, size, time.perf_counter() - started, bytes_read))


class _Abandoned(Cancelled):
    """The client no longer wants this task's value."""


def _value_of(given: Any) -> Any:
    if isinstance(given, list):
        return list(map(_value_of, given))
    return given.result() if isinstance(given, Outcome) else given


def account_of(outcome: Outcome) -> Outcome:
    return dataclasses.replace(outcome, value=None)


def _release_memory() -> None:
    """Arrow keeps freed memory for reuse, and Dask pauses a worker that seems to be full."""
    global _after_collecting
    limit, process = _memory_limit(), psutil.Process()
    if process.memory_info().rss > RELEASE_SHARE * limit:
        pa.default_memory_pool().release_unused()
    used = process.memory_info().rss
    _after_collecting = min(_after_collecting, used)
    if used > max(RELEASE_SHARE * limit, _after_collecting + GROWTH_SHARE * limit):
        gc.collect()  # slow, but tables in cycles are too few objects to set it off
        pa.default_memory_pool().release_unused()
        _after_collecting = process.memory_info().rss


def _memory_limit() -> int:
    return distributed.get_worker().memory_manager.memory_limit or jobs.default_memory_limit()


@functools.cache
def _resources(memory_limit: int) -> tuple[CallingDatabase, ColumnMemo]:
    database = CallingDatabase(threads=1, memory_limit=int(TASKS_SHARE * memory_limit))
    return database, ColumnMemo(int(MEMO_SHARE * memory_limit))


def execution(executor: Executor = "auto") -> Execution:
    return Execution(*_resources(_memory_limit()), executor, "run")
