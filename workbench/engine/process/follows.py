"""Which activity, or which resource, directly follows which."""

from typing import NamedTuple

import numpy as np

from workbench.engine.columns.codes import encode_integers
from workbench.engine.process.groups import tally
from workbench.engine.process.traces import Traces


class Steps(NamedTuple):
    """The distinct pairs, sorted, and the pair that ends at each event (-1 if there is none)."""

    source: np.ndarray
    target: np.ndarray
    of_event: np.ndarray


class Follows(NamedTuple):
    """Each pair of activity codes, with how often it occurs and in how many cases."""

    source: np.ndarray
    target: np.ndarray
    count: np.ndarray  # type: ignore[assignment]
    cases: np.ndarray


def number_steps(codes: np.ndarray, offsets: np.ndarray) -> Steps:
    """`offsets` cuts the codes into cases. A code below zero takes part in no pair."""
    if not len(codes):
        return Steps(*np.empty((3, 0), np.int32))
    previous = np.empty(len(codes) + 1, np.int32)
    previous[1:] = codes
    previous[offsets] = -1

    def pairs(part: int, start: int, stop: int) -> np.ndarray:
        # A negative half makes the whole negative, and all of those become -1.
        return np.maximum(previous[start:stop].astype(np.int64) << 32 | codes[start:stop], -1)

    distinct, numbers = encode_integers(len(codes), pairs)
    source, target = np.divmod(distinct[1:], 1 << 32)
    return Steps(source, target, np.subtract(numbers, 1, dtype=np.int32))


def count_follows(traces: Traces) -> Follows:
    """
    >>> [part.tolist() for part in count_follows(Traces.of(["abab", "ab"]))]
    [[0, 1], [1, 0], [3, 1], [2, 1]]
    """
    source, target, of_event = number_steps(traces.codes, traces.offsets)
    return Follows(source, target, *tally(of_event, len(source), traces.offsets, traces.weights))
