"""Work whose cost for each item is not known ahead, shared among threads."""

import functools
from collections.abc import Callable

from workbench.engine.columns import threads
from workbench.engine.jobs import current_job

# A kernel returns after about this many steps, so that an interrupt is heard.
STEPS_A_CALL = 1 << 22
FEWEST_STEPS_FOR_THREADS = 1 << 18


def run_lanes[T](
    stage: str,
    items: int,
    steps: int,
    prepare: Callable[[], T],
    advance: Callable[[T, int, int], int],
) -> list[T]:
    """Each of n lanes takes every n-th item, with a state of its own. Gives those states.

    `advance(state, item, n)` does some of a lane's items and returns the next. `steps` is a rough
    cost of all items. No lane takes another's items, so sums of floats repeat from run to run.
    """
    job = current_job()
    count = max(1, min(job.threads, items, steps // FEWEST_STEPS_FOR_THREADS))
    reached = list(range(count))
    stopping = False

    def report() -> None:
        job.report(stage, min(1, sum(reached) / count / max(items, 1)))

    def run(lane: int) -> T:
        state = prepare()
        while reached[lane] < items and not stopping:
            if count == 1:
                report()
            reached[lane] = advance(state, reached[lane], count)
        return state

    def stop() -> None:
        nonlocal stopping
        stopping = True

    if count == 1:
        return [run(0)]
    job.check()
    tasks = [threads.start(functools.partial(run, lane)) for lane in range(count)]
    return threads.wait(tasks, poll=report, stop=stop)
