"""Finding, within each case, an event of one kind that comes after one of another."""

import numpy as np

from workbench.engine.columns.kernels import kernel
from workbench.engine.process.events import Events

ANYONE, SAME, DIFFERENT = range(3)


@kernel("void(int64[::1], bool_[::1], int32[::1], int64, int64[::1], int64[::1])")
def _latest_before(
    offsets: np.ndarray,
    marked: np.ndarray,
    people: np.ndarray,
    by: int,
    latest_by: np.ndarray,
    out: np.ndarray,
) -> None:
    for case in range(len(offsets) - 1):
        latest = latest_by_another = -1
        for event in range(offsets[case], offsets[case + 1]):
            person = people[event]
            if person < 0:
                continue
            if by == SAME:
                out[event] = latest_by[person] if latest_by[person] >= offsets[case] else -1
            elif by == DIFFERENT and latest >= 0 and people[latest] == person:
                out[event] = latest_by_another
            else:
                out[event] = latest
            if marked[event]:
                if latest >= 0 and people[latest] != person:
                    latest_by_another = latest
                latest = latest_by[person] = event


def latest_before(events: Events, marked: np.ndarray, by: int = ANYONE) -> np.ndarray:
    """For each event, the last marked one before it in its case, or -1.

    With SAME or DIFFERENT, the two must have known resources that are so.
    """
    people, count = np.zeros(len(events), np.int32), 1
    if by != ANYONE:
        people, names = events.resources()
        count = len(names)
    out = np.full(len(events), -1)
    _latest_before(events.offsets, marked, people, by, np.full(count, -1), out)
    return out


def first_after(events: Events, marked: np.ndarray, these: np.ndarray) -> np.ndarray:
    """For each of these events, the first marked one after it in its case, or -1."""
    candidates = np.append(np.flatnonzero(marked), len(events))
    found = candidates[np.searchsorted(candidates, these, "right")]
    case_stops = events.offsets[np.searchsorted(events.offsets, these, "right")]
    return np.where(found < case_stops, found, -1)
