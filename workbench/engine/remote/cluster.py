"""A Dask cluster: running tasks on it, while the caller's job hears of progress and interrupts."""

import contextlib
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any, NamedTuple

import dask
import distributed

from workbench.engine import jobs
from workbench.engine.columns import threads
from workbench.engine.errors import LimitError, RemoteError, WorkbenchError
from workbench.engine.jobs import current_job
from workbench.engine.remote import parquet, worker
from workbench.engine.remote.frames import SpreadFrame
from workbench.engine.remote.sources import Effort, TooLarge
from workbench.engine.remote.spread import SpreadFiles, SpreadSource
from workbench.engine.tables.dask_frames import DaskSource
from workbench.engine.tables.source import Source


class Capacity(NamedTuple):
    threads: int
    bytes_a_thread: int


class Cluster:
    def __init__(self, client: Any) -> None:
        if not isinstance(client, distributed.Client):
            raise RemoteError(
                f"`client` must be a Dask client, not of type {type(client).__name__}.",
                hint="Write `wb.Workspace(client=distributed.Client(cluster))`.",
            )
        if client.asynchronous:
            raise RemoteError("An asynchronous Dask client cannot be used.")
        self.client = client

    def partitioned(self, source: Source) -> SpreadSource | None:
        """The source as workers read it, or None if it is one for the client."""
        if isinstance(source, SpreadSource):
            return source
        if isinstance(source, DaskSource):
            return SpreadFrame(self, source)
        files = parquet.files_of(source)
        return None if files is None else SpreadFiles(self, files)

    def capacity(self) -> Capacity:
        """A cluster without workers may be about to start some, and counts as one thread."""
        with self.errors():
            workers = self.client.scheduler_info(n_workers=-1).get("workers", {}).values()
        unlimited = jobs.default_memory_limit()
        shares = [(each["memory_limit"] or unlimited) // each["nthreads"] for each in workers]
        count = sum(each["nthreads"] for each in workers)
        return Capacity(max(count, 1), min(shares, default=unlimited))

    def run(
        self,
        stage: str,
        function: Callable[..., Any],
        *arguments: Sequence[Any],
        most_bytes: int | None = None,
    ) -> tuple[list[Any], list[Effort]]:
        """Map a function, as `map` does, and wait. The values stay with the workers, as futures."""
        name = "workbench-" + stage.lower().replace(" ", "-")
        with self.errors(), warnings.catch_warnings():
            # Scattered data would be lost with its worker, so small tables go in the graph.
            warnings.filterwarnings("ignore", "Sending large graph")
            futures, accounts = self._submit(name, worker.Work(function), arguments)
        efforts: dict[Any, Effort] = {}
        size = 0

        def take(key: Any, outcome: worker.Outcome) -> None:
            nonlocal size
            outcome.result()
            efforts[key] = outcome.effort
            size += outcome.effort.bytes_made
            if most_bytes is not None and size > most_bytes:
                raise TooLarge

        self.follow(stage, accounts, take, also_cancel=futures)
        return futures, [efforts[account.key] for account in accounts]

    def _submit(
        self, name: str, work: worker.Work, arguments: Sequence[Sequence[Any]]
    ) -> tuple[list[Any], list[Any]]:
        """One graph with the tasks of delayed arguments, so that their values are not all kept."""
        token = uuid.uuid4().hex
        shared = dask.delayed(work.itself)(dask_key_name=f"workbench-plan-{token}")
        perform, account_of = dask.delayed(worker.perform), dask.delayed(worker.account_of)
        tasks = [
            perform(*given, work=shared, dask_key_name=(f"{name}-{token}", at))
            for at, given in enumerate(zip(*arguments, strict=True))
        ]
        accounts = [
            account_of(task, dask_key_name=(f"workbench-account-{token}", at))
            for at, task in enumerate(tasks)
        ]
        futures = self.client.compute([*tasks, *accounts], optimize_graph=False)
        return futures[: len(tasks)], futures[len(tasks) :]

    def fetch(self, futures: Sequence[Any]) -> list[Any]:
        """The values of finished tasks. Those that went down with a worker are made again."""
        values: dict[Any, worker.Outcome] = {}
        self.follow("Gathering", futures, values.__setitem__)
        return [values[future.key].result() for future in futures]

    def follow(
        self,
        stage: str,
        futures: Sequence[Any],
        take: Callable[[Any, Any], None],
        also_cancel: Sequence[Any] = (),
    ) -> None:
        """Hand each future's key and value to `take`. On any failure, all are cancelled."""
        job, done = current_job(), 0

        def wait() -> None:
            nonlocal done
            finished = distributed.as_completed(futures, loop=self.client.loop)
            for batch in finished.batches():
                for future, value in zip(batch, self.client.gather(batch), strict=True):
                    take(future.key, value)
                done += len(batch)

        def poll() -> None:
            self._check_connection()
            job.report(stage, done / len(futures))

        def stop() -> None:
            with contextlib.suppress(Exception):  # the client may be closed
                self.client.cancel([*futures, *also_cancel])
            for future in futures:
                future.release()

        job.report(stage, 0)
        with self.errors():
            threads.wait([threads.start(wait)], poll=poll, stop=stop)

    def _check_connection(self) -> None:
        if self.client.status != "running":
            raise RemoteError(
                "The Dask client is closed, or has lost its scheduler.",
                hint="Make a new client, and a workspace with it.",
            )

    @contextlib.contextmanager
    def errors(self) -> Iterator[None]:
        self._check_connection()
        try:
            yield
        except WorkbenchError, TooLarge:
            raise
        except (distributed.KilledWorker, MemoryError) as error:
            raise LimitError(
                "A task ended every worker that tried it, most likely for lack of memory.",
                hint="Give the workers more memory or fewer threads, or write smaller row groups.",
            ) from error
        except (Exception, CancelledError) as error:  # tasks may run any code, such as a frame's
            self._check_connection()
            reason = f"{type(error).__name__}: {str(error).partition('\n')[0]}"
            hint = ""
            if isinstance(error, (ImportError, AttributeError, RuntimeError)):  # as from unpickling
                hint = "The scheduler and the workers need the same release of Workbench."
            raise RemoteError(f"A task failed on the cluster. {reason}", hint=hint) from error
