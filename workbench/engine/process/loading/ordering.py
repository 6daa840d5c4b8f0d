"""Putting each case's events in order of time. Ties keep the order that they have."""

import numpy as np

from workbench.engine.columns import threads
from workbench.engine.columns.kernels import kernel

# A case whose insertion sort takes more moves an event than this is sorted by NumPy.
MOST_MOVES_AN_EVENT = 64


@kernel("void(int64[::1], int32[::1], int64[::1], uint8[::1])")
def _sort_cases(
    offsets: np.ndarray, rows: np.ndarray, times: np.ndarray, gave_up: np.ndarray
) -> None:
    for case in range(len(gave_up)):
        first, stop = offsets[case], offsets[case + 1]
        moves_left = MOST_MOVES_AN_EVENT * (stop - first)
        for event in range(first + 1, stop):
            row, time, at = rows[event], times[event], event
            while at > first and times[at - 1] > time:
                rows[at], times[at] = rows[at - 1], times[at - 1]
                at -= 1
            rows[at], times[at] = row, time
            moves_left -= event - at
            if moves_left < 0:
                gave_up[case] = 1
                break


def sort_cases(offsets: np.ndarray, rows: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    """Sort `rows` in place, and return the ticks of the rows in their new order.

    >>> rows = np.array([0, 1, 2, 3], np.int32)
    >>> sort_cases(np.array([0, 3, 4]), rows, np.array([7, 5, 5, 1])).tolist(), rows.tolist()
    ([5, 5, 7, 1], [1, 2, 0, 3])
    """
    times = np.empty(len(rows), np.int64)
    gave_up = np.zeros(len(offsets) - 1, np.uint8)

    def sort(part: int, start: int, stop: int) -> None:
        first, last = np.searchsorted(offsets[:-1], [start, stop])
        events = slice(offsets[first], offsets[last])
        times[events] = ticks.take(rows[events])
        _sort_cases(offsets[first : last + 1], rows, times, gave_up[first:last])
        for case in first + np.flatnonzero(gave_up[first:last]):
            events = slice(offsets[case], offsets[case + 1])
            order = np.argsort(times[events], kind="stable")
            rows[events], times[events] = rows[events][order], times[events][order]

    threads.run_morsels("Ordering the events", threads.split(len(rows)), sort)
    return times
