"""A stream of batches, worked on by the job's threads."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures

from workbench.engine.columns.threads import POLL_SECONDS
from workbench.engine.jobs import current_job


def result_of[R](task: futures.Future[R]) -> R:
    """Wait for a task. If the job is stopped first, the task is left to finish unheard."""
    job = current_job()
    job.check()
    while not futures.wait([task], POLL_SECONDS).done:
        job.check()
    return task.result()


def in_parallel[T, R](work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map`, in order, taking only a few items ahead of the results that were asked for."""
    job = current_job()
    remaining = iter(items)
    first = list(itertools.islice(remaining, 2))
    if len(first) < 2:
        yield from map(work, first)
        return
    pool = futures.ThreadPoolExecutor(job.threads, thread_name_prefix="workbench-files")
    pending: deque[futures.Future[R]] = deque()
    try:
        for item in itertools.chain(first, remaining):
            job.check()
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * job.threads:
                yield result_of(pending.popleft())
        while pending:
            yield result_of(pending.popleft())
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
