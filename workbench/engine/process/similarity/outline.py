"""What is compared of a process: its activities, and which can follow which."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.engine.errors import LimitError
from workbench.engine.jobs import current_job
from workbench.engine.process.discovery import MOST_ACTIVITIES
from workbench.engine.process.traces import Traces

TRACES_A_REPORT = 4096


class Outline(NamedTuple):
    """`direct[a, b]`: in some run, b comes straight after a. `eventual[a, b]`: at any time after.

    Both have one more row, for the start of a run, and one more column, for its end. An outline is
    `exact` unless the runs of a model could not be explored.
    """

    activities: Sequence[str]
    direct: np.ndarray
    eventual: np.ndarray
    exact: bool = True


def check_size(activities: Sequence[str]) -> None:
    if len(activities) > MOST_ACTIVITIES:
        raise LimitError(
            f"The process has {len(activities):,} activities, "
            f"and at most {MOST_ACTIVITIES:,} can be compared.",
            hint="Filter out rare activities.",
        )


def _blank(activities: Sequence[str]) -> Outline:
    check_size(activities)
    size = len(activities) + 1
    return Outline(activities, np.zeros((size, size), bool), np.zeros((size, size), bool))


def _add_run(outline: Outline, codes: np.ndarray) -> None:
    boundary = len(outline.activities)
    run = np.concatenate([[boundary], codes, [boundary]])
    outline.direct[run[:-1], run[1:]] = True
    present, firsts = np.unique(codes, return_index=True)
    lasts = len(codes) - 1 - np.unique(codes[::-1], return_index=True)[1]
    outline.eventual[present[:, None], present] |= firsts[:, None] < lasts
    outline.eventual[boundary, run] = outline.eventual[run, boundary] = True


def outline_of_sequence(names: Sequence[str]) -> Outline:
    """
    >>> outline_of_sequence(["b", "a"]).direct.astype(int).tolist()
    [[0, 0, 1], [1, 0, 0], [0, 1, 0]]
    """
    code_of = {name: code for code, name in enumerate(sorted(set(names)))}
    outline = _blank(list(code_of))
    _add_run(outline, np.array([code_of[name] for name in names], np.int64))
    return outline


def outline_of_traces(traces: Traces) -> Outline:
    outline = _blank(traces.activities)
    for trace in range(len(traces)):
        if trace % TRACES_A_REPORT == 0:
            current_job().report("Reading the variants", trace / len(traces))
        _add_run(outline, traces.codes[traces.offsets[trace] : traces.offsets[trace + 1]])
    return outline
