"""Work on a pool of threads, while the caller stays free to hear an interrupt."""

import contextvars
from collections import deque
from collections.abc import Callable, Sequence
from concurrent import futures

from workbench.engine.jobs import current_job

POLL_SECONDS = 0.05
MORSEL_ROWS = 1 << 17
MOST_THREADS = 1024

# Threads start on demand, so the pool is only as large as the busiest moment needed.
_pool = futures.ThreadPoolExecutor(MOST_THREADS, thread_name_prefix="workbench")


def start[T](task: Callable[[], T]) -> futures.Future[T]:
    """Start a task on another thread, as part of the current job."""
    return _pool.submit(contextvars.copy_context().run, task)


def wait[T](
    tasks: Sequence[futures.Future[T]], *, poll: Callable[[], None], stop: Callable[[], None]
) -> list[T]:
    """Wait for the tasks, calling `poll` now and then. On any error, `stop` them all first."""
    try:
        while True:
            done, pending = futures.wait(tasks, POLL_SECONDS, futures.FIRST_EXCEPTION)
            for task in done:
                task.result()
            if not pending:
                return [task.result() for task in tasks]
            poll()
    except BaseException:
        # The tasks use memory that the caller is about to free.
        stop()
        while futures.wait(tasks, POLL_SECONDS).not_done:
            stop()
        raise


def run_all[T](stage: str, tasks: Sequence[Callable[[], T]], rows: int) -> list[T]:
    """Run tasks that each handle `rows` rows, on the job's threads if that is many."""
    if rows <= MORSEL_ROWS:
        return [task() for task in tasks]
    job = current_job()
    pending = deque(enumerate(tasks))
    results: dict[int, T] = {}

    def work() -> None:
        while True:
            try:
                at, task = pending.popleft()
            except IndexError:
                return
            results[at] = task()

    workers = [start(work) for _ in range(min(job.threads, len(tasks)))]
    wait(workers, poll=lambda: job.report(stage, len(results) / len(tasks)), stop=pending.clear)
    return [results[at] for at in range(len(tasks))]


def split(rows: int, parts: int | None = None) -> list[range]:
    """Cut rows into one stretch a thread, or fewer where the stretches would be small."""
    parts = max(1, min(parts or current_job().threads, rows // (MORSEL_ROWS // 2)))
    return [range(rows * part // parts, rows * (part + 1) // parts) for part in range(parts)]


def run_morsels(
    stage: str, stretches: Sequence[range], work: Callable[[int, int, int], object]
) -> None:
    """Call `work(part, start, stop)` over each stretch in order, with a thread a stretch."""
    job = current_job()
    total = sum(map(len, stretches))
    if total <= MORSEL_ROWS and len(stretches) == 1:
        job.check()
        work(0, stretches[0].start, stretches[0].stop)
        return

    finished = [0] * len(stretches)
    stopping = False

    def run(part: int) -> None:
        stretch = stretches[part]
        for first in stretch[::MORSEL_ROWS]:
            if stopping:
                return
            last = min(first + MORSEL_ROWS, stretch.stop)
            work(part, first, last)
            finished[part] += last - first

    def stop() -> None:
        nonlocal stopping
        stopping = True

    job.check()
    tasks = [_pool.submit(run, part) for part in range(len(stretches))]
    wait(tasks, poll=lambda: job.report(stage, sum(finished) / max(total, 1)), stop=stop)
