"""Reading runs as moves on named activities, and counting their firings."""

import numpy as np

from workbench.engine.columns.kernels import kernel
from workbench.engine.columns.offsets import offsets_of
from workbench.engine.process.conformance.runs import (
    KIND_BITS,
    KIND_MASK,
    LOG,
    MODEL,
    SILENT,
    Rows,
    Runs,
)


@kernel("void(i4[::1], i8[::1], i8[::1], i8[:, ::1], i8[:, ::1])")
def _count(
    steps: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    by_run: np.ndarray,
    by_transition: np.ndarray,
) -> None:
    for run in range(len(weights)):
        for at in range(offsets[run], offsets[run + 1]):
            kind = steps[at] & KIND_MASK
            by_run[kind, run] += 1
            if kind != LOG:
                by_transition[kind, steps[at] >> KIND_BITS] += weights[run]


def count_steps(runs: Runs, weights: np.ndarray, transitions: int) -> tuple[np.ndarray, np.ndarray]:
    """For each kind of step, its count in each run and its weighted count at each transition."""
    by_run = np.zeros((SILENT + 1, len(weights)), np.int64)
    by_transition = np.zeros((SILENT + 1, transitions), np.int64)
    _count(runs.steps.values, runs.steps.offsets, weights, by_run, by_transition)
    return by_run, by_transition


@kernel("void(i4[::1], i8[::1], i4[::1], i8[::1], i4[::1], i8, i4[::1])")
def _name(
    steps: np.ndarray,
    offsets: np.ndarray,
    codes: np.ndarray,
    code_offsets: np.ndarray,
    activity_of: np.ndarray,
    first_kind: int,
    moves: np.ndarray,
) -> None:
    count = 0
    for run in range(len(offsets) - 1):
        event = code_offsets[run]
        for at in range(offsets[run], offsets[run + 1]):
            kind = steps[at] & KIND_MASK
            if first_kind <= kind <= MODEL:
                activity = activity_of[steps[at] >> KIND_BITS] if kind == MODEL else codes[event]
                moves[count] = activity << KIND_BITS | kind
                count += 1
            event += kind < MODEL


def name_moves(
    runs: Runs, variants: Rows, by_run: np.ndarray, activity_of: np.ndarray, *, first_kind: int
) -> Rows:
    """The visible steps from `first_kind` on, with an activity in place of each transition.

    `by_run` comes from `count_steps`, and `activity_of` has the code of each transition's label.
    """
    offsets = offsets_of(by_run[first_kind:SILENT].sum(axis=0))
    moves = np.empty(offsets[-1], np.int32)
    steps = runs.steps
    _name(
        steps.values,
        steps.offsets,
        variants.values,
        variants.offsets,
        activity_of,
        first_kind,
        moves,
    )
    return Rows(moves, offsets)
