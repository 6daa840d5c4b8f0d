"""One piece of work in progress: its resources, its deadline and its progress."""

import contextlib
import functools
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from workbench.engine.errors import Cancelled, TimedOut, WorkbenchError

CONTAINER_MEMORY_LIMIT = Path("/sys/fs/cgroup/memory.max")

type ProgressListener = Callable[[str, float | None], None]


def default_threads() -> int:
    return os.process_cpu_count() or 1


@functools.cache
def default_memory_limit() -> int:
    """Half of the memory of the machine or container, in bytes."""
    total = psutil.virtual_memory().total
    with contextlib.suppress(OSError, ValueError):  # no container, or one without a limit
        total = min(total, int(CONTAINER_MEMORY_LIMIT.read_text()))
    return total // 2


def parse_size(given: object) -> int | None:
    """The bytes in a number, or in text with a unit. None for anything else.

    >>> parse_size("1.5 kB"), parse_size("2MiB"), parse_size(7), parse_size("much")
    (1500, 2097152, 7, None)
    """
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMGT])(I?))?B?", str(given).upper())
    if match is None:
        return None
    number, prefix, is_binary = match.groups()
    return int(float(number) * (1024 if is_binary else 1000) ** " KMGT".index(prefix or " "))


@dataclass
class Job:
    """Long loops call `check` or `report`, which raise once the job should stop."""

    threads: int = field(default_factory=default_threads)
    memory_limit: int = field(default_factory=default_memory_limit)
    timeout: float | None = None
    on_progress: ProgressListener | None = None
    stage: str = "Starting"
    fraction: float | None = None
    # In bytes, for what one statement gives.
    largest_result: int | None = None
    _started: float = field(default_factory=time.monotonic)
    _cancelled: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        if not isinstance(self.timeout, (int, float, type(None))):
            raise WorkbenchError(f"`timeout` must be a number of seconds, not {self.timeout!r}.")

    def cancel(self) -> None:
        self._cancelled.set()

    def check(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled("The query was cancelled.")
        if self.timeout is not None and time.monotonic() - self._started > self.timeout:
            raise TimedOut(f"The query ran past its time-out of {self.timeout:g} s.")

    def report(self, stage: str, fraction: float | None = None) -> None:
        """Say what is going on. Call it from the thread that started the job."""
        self.check()
        self.stage, self.fraction = stage, fraction
        if self.on_progress is not None:
            self.on_progress(stage, fraction)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[Job | None] = ContextVar("job", default=None)


def current_job() -> Job:
    """The job that this thread is running, or one with the default resources."""
    return _current.get() or Job()


# Opened around work that no job covers. A notebook puts one here that shows the progress.
watch: Callable[[], AbstractContextManager[ProgressListener | None]] = contextlib.nullcontext


@contextlib.contextmanager
def own_job(threads: int, memory_limit: int) -> Iterator[None]:
    """Work that may take long is a job of its own, unless it is part of one."""
    if _current.get() is not None:
        yield
        return
    with watch() as listener, Job(threads, memory_limit, on_progress=listener).running():
        yield


def as_job[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """A public function that runs in `own_job`, with the default resources."""

    @functools.wraps(function)
    def run(*arguments: P.args, **options: P.kwargs) -> R:
        with own_job(default_threads(), default_memory_limit()):
            return function(*arguments, **options)

    return run
