"""Optimal alignments as shortest paths over (position, marking) in a reachability graph."""

import functools

import numpy as np

from workbench.engine.columns.kernels import kernel
from workbench.engine.columns.offsets import offsets_of
from workbench.engine.process.conformance.reachability import Graph
from workbench.engine.process.conformance.runs import (
    KIND_BITS,
    LOG,
    MODEL,
    NO_LABEL,
    SILENT,
    SYNCHRONOUS,
    Rows,
    Runs,
    run_in_chunks,
)

# A word with more pairs of a position and a marking is left to another method.
MOST_STATES = 1 << 25
STATES_A_CALL = 1 << 21
LABEL, TARGET, TRANSITION = range(3)
POSITION, MARKING, PARENT, STEP = range(4)


@kernel("Tuple((i4[::1], i8[::1]))(i8[::1], i4[:, ::1], i8, i4[::1], i8[::1])")
def _align(
    starts: np.ndarray, edges: np.ndarray, final: int, codes: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    markings = len(starts) - 1
    lengths = np.full(len(offsets) - 1, -1, np.int64)
    capacity = 1
    for word in range(len(lengths)):
        capacity = max(capacity, (offsets[word + 1] - offsets[word] + 1) * markings)
    capacity = min(capacity, MOST_STATES)
    seen = np.zeros(capacity, np.bool_)
    queue = np.empty((capacity, 4), np.int32)
    steps = [np.int32(0) for _ in range(0)]

    def visit(count: int, position: int, marking: int, parent: int, step: int) -> int:
        if seen[position * markings + marking]:
            return count
        seen[position * markings + marking] = True
        queue[count, POSITION], queue[count, MARKING] = position, marking
        queue[count, PARENT], queue[count, STEP] = parent, step
        return count + 1

    for word in range(len(lengths)):
        first, size = offsets[word], offsets[word + 1] - offsets[word]
        if (size + 1) * markings > capacity:
            continue
        count = visit(0, 0, 0, -1, 0)
        at = cheapest = 0
        while True:
            if at == count:  # the free moves are used up, so allow one more deviation
                for state in range(cheapest, at):
                    position, marking = queue[state, POSITION], queue[state, MARKING]
                    if position < size:
                        count = visit(count, position + 1, marking, state, LOG)
                    for edge in range(starts[marking], starts[marking + 1]):
                        step = edges[edge, TRANSITION] << KIND_BITS | MODEL
                        count = visit(count, position, edges[edge, TARGET], state, step)
                cheapest = at
            position, marking = queue[at, POSITION], queue[at, MARKING]
            if position == size and marking == final:
                break
            label = codes[first + position] if position < size else NO_LABEL
            if position < size and label == NO_LABEL:  # every alignment pays for this one
                count = visit(count, position + 1, marking, at, LOG)
            for edge in range(starts[marking], starts[marking + 1]):
                step = edges[edge, TRANSITION] << KIND_BITS
                if edges[edge, LABEL] == NO_LABEL:
                    count = visit(count, position, edges[edge, TARGET], at, step | SILENT)
                elif edges[edge, LABEL] == label:
                    count = visit(count, position + 1, edges[edge, TARGET], at, step | SYNCHRONOUS)
            at += 1

        begin = len(steps)
        while at:
            steps.append(queue[at, STEP])
            at = queue[at, PARENT]
        lengths[word] = len(steps) - begin
        for back in range(lengths[word] // 2):
            steps[begin + back], steps[-1 - back] = steps[-1 - back], steps[begin + back]
        seen[: (size + 1) * markings] = False
    return np.array(steps), lengths


class GraphSearch:
    """`graph` must be complete. `labels` are those of the transitions."""

    def __init__(self, graph: Graph, final: int, labels: np.ndarray) -> None:
        useful, label_of = graph.can_finish(), labels.tolist()
        rows = [
            [(label_of[each], target, each) for each, target in edges if target in useful]
            for edges in graph.edges
        ]
        starts = offsets_of(np.array([len(row) for row in rows]))
        edges = np.array([edge for row in rows for edge in row], np.int32).reshape(-1, 3)
        self._align = functools.partial(_align, starts, edges, final)
        self._events_a_call = max(1, STATES_A_CALL // len(rows))

    def align(self, words: Rows) -> Runs:
        return run_in_chunks("Aligning", words, self._events_a_call, self._align)
