"""What came next in a log, after the same last steps."""

from typing import NamedTuple

import numpy as np

from workbench.engine.jobs import current_job
from workbench.engine.process.traces import Traces

# A longer history is only used while it occurs this often, so that one case is not a certainty.
LEAST_SUPPORT = 5
UNKNOWN = -1


class Continuation(NamedTuple):
    """`counts` has a place for each activity, and a last one for the end of the case."""

    counts: np.ndarray
    matched: int


def continuations(traces: Traces, prefixes: list[tuple[int, ...]]) -> list[Continuation]:
    """For each prefix of activity codes, what followed the longest ending that is common enough.

    >>> traces = Traces.of(["abc"] * 5 + ["dbd"] * 2)
    >>> [(each.counts.tolist(), each.matched) for each in continuations(traces, [(0, 1), (3, 1)])]
    [([0, 0, 5, 0, 0], 2), ([0, 0, 5, 2, 0], 1)]
    """
    border = len(traces.activities)
    codes = np.insert(traces.codes, traces.offsets, border)
    weights = np.repeat(traces.weights, np.diff(traces.offsets) + 1)
    backwards = [(*reversed(prefix), border) for prefix in prefixes]
    found: dict[int, Continuation] = {}
    # Each entry has the places whose steps up to there are the last `depth` steps of the members.
    pending = [(np.arange(len(codes) - 1), list(range(len(prefixes))), 0)]
    while pending:
        current_job().check()
        places, members, depth = pending.pop()
        by_step: dict[int, list[int]] = {}
        for member in members:
            steps = backwards[member]
            by_step.setdefault(steps[depth] if depth < len(steps) else UNKNOWN, []).append(member)
        before, settled = codes[places - depth], []
        for step, sharing in by_step.items():
            narrower = places[before == step]
            if depth == 0 or weights[narrower].sum() >= LEAST_SUPPORT:
                pending.append((narrower, sharing, depth + 1))
            else:
                settled += sharing
        if settled:
            counts = np.bincount(codes[places + 1], weights[places], border + 1).astype(np.int64)
            for member in settled:
                matched = min(depth, len(prefixes[member])) if len(places) else 0
                found[member] = Continuation(counts, matched)
    return [found[member] for member in range(len(prefixes))]
