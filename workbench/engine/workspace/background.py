"""A query that runs while the notebook goes on."""

from concurrent import futures

from workbench.engine.errors import TimedOut
from workbench.engine.jobs import Job
from workbench.engine.tables.result import Result


class BackgroundQuery:
    def __init__(self, job: Job, future: futures.Future[Result]) -> None:
        self._job = job
        self._future = future

    @property
    def stage(self) -> str:
        return self._job.stage

    @property
    def fraction(self) -> float | None:
        """How much of the current stage is done, where that is known."""
        return 1.0 if self.done() else self._job.fraction

    def done(self) -> bool:
        return self._future.done()

    def cancel(self) -> None:
        self._job.cancel()

    def result(self, timeout: float | None = None) -> Result:
        """Wait for the result, or raise the query's error. A time-out leaves the query running."""
        try:
            return self._future.result(timeout)
        except TimeoutError:
            raise TimedOut(f"The query is still running after {timeout:g} s more.") from None

    def __repr__(self) -> str:
        if not self.done():
            return f"<BackgroundQuery: {self.stage.lower()}>"
        error = self._future.exception()
        return f"<BackgroundQuery: {'done' if error is None else type(error).__name__}>"
