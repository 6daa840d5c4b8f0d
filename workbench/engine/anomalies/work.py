"""Groups that lie end to end, shared among threads."""

import functools
import itertools
from collections.abc import Callable

import numpy as np

from workbench.engine.columns import threads

STAGE = "Looking for anomalies"


def for_groups(offsets: np.ndarray, work: Callable[[int, int], None]) -> None:
    """Call `work(first, stop)` on runs of groups, each of about half a morsel of rows."""
    rows = int(offsets[-1])
    cuts = np.searchsorted(offsets, np.arange(0, rows, threads.MORSEL_ROWS // 2))
    cuts = np.unique([*cuts, len(offsets) - 1])
    tasks = [functools.partial(work, *pair) for pair in itertools.pairwise(cuts)]
    threads.run_all(STAGE, tasks, rows)
