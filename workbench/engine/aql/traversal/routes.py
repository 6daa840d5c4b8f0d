"""Best paths between pairs of vertices, by Dijkstra's search from both ends."""

from functools import partial
from typing import NamedTuple

import numpy as np

from workbench.engine.aql.traversal.arcs import ALONG, NEIGHBOUR, Arcs
from workbench.engine.columns import threads
from workbench.engine.columns.heap import SPARE_PLACES, drop_top, push
from workbench.engine.columns.kernels import kernel, part_of_kernel, signed
from workbench.engine.jobs import current_job

# What a search knows of a vertex. It holds only while its stamp is that of the search.
STAMP, PREVIOUS, ARRIVAL = range(3)
# What the kernel and its caller tell each other while it runs.
STOP, PAIRS_DONE = range(2)
# Up to this many arcs for all pairs together, a search is over before anyone could interrupt it.
BRIEF = 1 << 20

_ARCS = "int64[::1], int32[:, ::1]"
_READ_ONLY = "Array(float64, 1, 'C', readonly=True)"


class Routes(NamedTuple):
    """A row for each vertex of each path. `edges` lead to the vertices, and are -1 at a start."""

    pairs: np.ndarray
    vertices: np.ndarray
    edges: np.ndarray


@part_of_kernel
def _begin(known: np.ndarray, costs: np.ndarray, vertex: int, stamp: int) -> None:
    known[vertex, STAMP], known[vertex, PREVIOUS], known[vertex, ARRIVAL] = stamp, -1, -1
    costs[vertex] = 0.0


@part_of_kernel
def _write_route(
    rows: list[tuple[int, int, int]], pair: int, known: np.ndarray, meeting: int
) -> None:
    first, vertex = len(rows), meeting
    while vertex >= 0:
        rows.append((pair, vertex, signed(known[0, vertex, ARRIVAL])))
        vertex = signed(known[0, vertex, PREVIOUS])
    rows[first:] = rows[first:][::-1]
    vertex = meeting
    while known[1, vertex, PREVIOUS] >= 0:
        following = signed(known[1, vertex, PREVIOUS])
        rows.append((pair, following, signed(known[1, vertex, ARRIVAL])))
        vertex = following


@kernel(
    f"int32[:, ::1]({_ARCS}, {_ARCS}, {_READ_ONLY}, int64[:, ::1], int32[:, :, ::1],"
    " float64[:, ::1], int64, int64[::1])"
)
def _search(
    onward_offsets: np.ndarray,
    onward_steps: np.ndarray,
    back_offsets: np.ndarray,
    back_steps: np.ndarray,
    weights: np.ndarray,
    pairs: np.ndarray,
    known: np.ndarray,
    costs: np.ndarray,
    most_rows: int,
    signals: np.ndarray,
) -> np.ndarray:
    rows = [(0, 0, 0)][:0]
    room = len(onward_steps) + 1 + SPARE_PLACES  # pages that are never written cost nothing
    keys, queued = np.empty((2, room)), np.empty((2, room), np.int32)
    stamps, work, waiting = np.zeros(2, np.int64), np.zeros(2, np.int64), np.zeros(2, np.int64)
    for at in range(len(pairs)):
        pair, start, goal = pairs[at, 0], pairs[at, 1], pairs[at, 2]
        # With the start of the pair before, the search from there goes on where it stopped.
        for side in range(1 if at and start == pairs[at - 1, 1] else 0, 2):
            origin = goal if side else start
            stamps[side], waiting[side], keys[side, 0], queued[side, 0] = at + 1, 1, 0.0, origin
            _begin(known[side], costs[side], origin, at + 1)
        best, meeting = np.inf, -1
        if known[0, goal, STAMP] == stamps[0]:
            best, meeting = costs[0, goal], goal
        work[:] = 0
        while waiting[0] and waiting[1] and keys[0, 0] + keys[1, 0] < best:
            if signals[STOP]:
                break
            side = 0 if work[0] <= work[1] else 1
            cost, vertex, other = keys[side, 0], queued[side, 0], 1 - side
            waiting[side] -= 1
            drop_top(keys[side], queued[side], waiting[side])
            if cost > costs[side, vertex]:
                continue
            offsets = back_offsets if side else onward_offsets
            steps = back_steps if side else onward_steps
            work[side] += 1 + offsets[vertex + 1] - offsets[vertex]
            for arc in range(offsets[vertex], offsets[vertex + 1]):
                neighbour, edge = signed(steps[arc, NEIGHBOUR]), steps[arc, ALONG]
                total = cost + (weights[edge] if len(weights) else 1.0)
                record = known[side, neighbour]
                if record[STAMP] == stamps[side] and costs[side, neighbour] <= total:
                    continue
                record[STAMP], record[PREVIOUS], record[ARRIVAL] = stamps[side], vertex, edge
                costs[side, neighbour] = total
                push(keys[side], queued[side], waiting[side], total, neighbour)
                waiting[side] += 1
                is_met = known[other, neighbour, STAMP] == stamps[other]
                if is_met and (meeting < 0 or total + costs[other, neighbour] < best):
                    best, meeting = total + costs[other, neighbour], neighbour
        if meeting >= 0:
            _write_route(rows, pair, known, meeting)
        signals[PAIRS_DONE] = at + 1
        if signals[STOP] or len(rows) > most_rows:
            break
    found = np.empty((3, len(rows)), np.int32)
    for row in range(len(rows)):
        found[0, row], found[1, row], found[2, row] = rows[row]
    return found


def best_routes(
    onward: Arcs,
    back: Arcs,
    weights: np.ndarray | None,
    starts: np.ndarray,
    goals: np.ndarray,
    most_rows: int,
) -> Routes:
    """One best path for each pair that has one. A negative code stands for no vertex.

    `back` has the arcs of `onward` reversed, and `weights` a number from 0 up for each edge. The
    search gives up with the path that takes it past `most_rows`.
    """
    wanted = np.flatnonzero((starts >= 0) & (goals >= 0))
    pairs = np.column_stack([wanted, starts[wanted], goals[wanted]]).astype(np.int64)
    pairs = pairs[np.lexsort((pairs[:, 2], pairs[:, 1]))]
    vertices = len(onward.offsets) - 1
    scratch = np.zeros((2, vertices, 3), np.int32), np.empty((2, vertices))
    signals = np.zeros(2, np.int64)
    weights = np.empty(0) if weights is None else weights
    search = partial(_search, *onward, *back, weights, pairs, *scratch, most_rows, signals)
    if len(onward.steps) * len(pairs) <= BRIEF:
        return Routes(*search())
    job = current_job()

    def poll() -> None:
        job.report("Finding shortest paths", signals[PAIRS_DONE] / len(pairs))

    return Routes(
        *threads.wait([threads.start(search)], poll=poll, stop=lambda: signals.fill(1))[0]
    )
