"""The time that a search has, and its progress."""

import math
from time import monotonic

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

    @property
    def spent(self) -> float:
        return monotonic() - self._started

    @property
    def left(self) -> float:
        return self.seconds * SHARE_PLANNED - self.spent

    @property
    def fraction(self) -> float:
        return min(1.0, max(self.spent / self.seconds, self.tried / self.trials))

    def report(self) -> None:
        self._job.report(self.stage, self.fraction)


class Deadline:
    """The part of a budget that one fit gets."""

    def __init__(self, budget: Budget, seconds: float) -> None:
        self._budget = budget
        self._end = monotonic() + seconds

    def left(self) -> float:
        """Also reports progress, and raises if the job was cancelled."""
        self._budget.report()
        return self._end - monotonic()
