"""The time that a search has, and its progress."""

import functools
import math
from contextlib import AbstractContextManager
from time import monotonic, process_time

import psutil
import threadpoolctl

from workbench.engine.jobs import current_job

# The rest is for what follows the last fit, and for a fit that overruns.
SHARE_PLANNED = 0.98
USUAL_SECONDS = 30.0


class Budget:
    """`scale` is the seconds by which sizes are chosen, also where only trials are counted."""

    def __init__(self, seconds: float | None, trials: int | None) -> None:
        self.seconds = seconds or (math.inf if trials else USUAL_SECONDS)
        self.scale = seconds or USUAL_SECONDS
        self.trials = trials or math.inf
        self.tried = 0
        self.stage = "Reading the columns"
        self._started = monotonic()
        self._job = current_job()
        self._spare_at_start = _spare_seconds()

    @property
    def spent(self) -> float:
        return monotonic() - self._started

    @property
    def left(self) -> float:
        return self.seconds * SHARE_PLANNED - self.spent

    @property
    def fraction(self) -> float:
        return min(1.0, max(self.spent / self.seconds, self.tried / self.trials))

    def start_work(self) -> None:
        """Loading is paid for from the budget, but may not take more than half of it."""
        self.seconds = max(self.seconds - self.spent, self.seconds / 2)
        self._started, self._spare_at_start = monotonic(), _spare_seconds()

    def report(self) -> None:
        self._job.report(self.stage, self.fraction)

    def free_threads(self) -> int:
        """The cores that other programs have left. More threads would wait for each other."""
        free = (_spare_seconds() - self._spare_at_start) / self.spent
        return max(1, min(self._job.threads, int(free + 0.25)))


def _spare_seconds() -> float:
    return psutil.cpu_times().idle + process_time()


_thread_pools = functools.cache(threadpoolctl.ThreadpoolController)


def limit_threads(library: str, count: int) -> AbstractContextManager[object]:
    return _thread_pools().limit(limits=count, user_api=library)


class Deadline:
    """The part of a budget that one fit gets."""

    def __init__(self, budget: Budget, seconds: float) -> None:
        self.budget = budget
        self._end = monotonic() + seconds

    def left(self) -> float:
        """Also reports progress, and raises if the job was cancelled."""
        self.budget.report()
        return self._end - monotonic()
