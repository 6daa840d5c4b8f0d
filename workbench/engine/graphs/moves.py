"""The two ways in which vertices change community: Louvain's moves and Leiden's refinement.

A vertex's `volumes` are the weights that leave and enter it, scaled so that `_expected` gives the
weight that chance would put between two sets. Ties are above 0, and lead to other vertices.
"""

import numpy as np

from workbench.engine.columns.kernels import kernel, part_of_loop, prefetch, signed, unsigned
from workbench.engine.graphs.adjacency import ADJACENCY, Adjacency
from workbench.engine.graphs.lanes import STEPS_A_CALL
from workbench.engine.jobs import current_job

OUT, IN, PULL, CUT = range(4)
HEAD, WAITING, VACANT = range(3)
# A move must gain more than rounding could, as a share of the vertex's ties, or moves never end.
LEAST_GAIN = 1e-10
VERTICES_AHEAD = 4
TIES = f"Tuple(({ADJACENCY}))"


@part_of_loop
def _expected(volumes: np.ndarray, vertex: int, sets: np.ndarray, at: int) -> float:
    return volumes[vertex, OUT] * sets[at, IN] + volumes[vertex, IN] * sets[at, OUT]


@part_of_loop
def _fetch_ahead(ties: tuple, labels: np.ndarray, order: np.ndarray, at: int) -> None:
    """Vertices come in random order, so each step of the way to their labels would miss."""
    offsets, neighbours, weights = ties
    last = len(order) - 1
    prefetch(signed(offsets.ctypes.data) + 8 * order[min(at + 3 * VERTICES_AHEAD, last)])
    edge = offsets[order[min(at + 2 * VERTICES_AHEAD, last)]]
    prefetch(signed(neighbours.ctypes.data) + 4 * edge)
    prefetch(signed(weights.ctypes.data) + 8 * edge)
    prefetch(signed(weights.ctypes.data) + 8 * edge + 64)
    prefetch(signed(labels.ctypes.data) + 4 * order[min(at + VERTICES_AHEAD, last)])


@kernel(
    f"void({TIES}, float64[:, ::1], uint32[::1], float64[:, ::1], uint32[:, ::1], boolean[::1], "
    "int64[::1])"
)
def _move(
    ties: tuple,
    volumes: np.ndarray,
    labels: np.ndarray,
    sets: np.ndarray,
    lists: np.ndarray,
    queued: np.ndarray,
    state: np.ndarray,
) -> None:
    offsets, neighbours, weights = ties
    queue, sizes, vacant, near = lists[0, :-1], lists[1], lists[2], lists[3]
    head, waiting, steps = state[HEAD], state[WAITING], 0
    while waiting and steps < STEPS_A_CALL:
        _fetch_ahead(ties, labels, queue, head)
        vertex = queue[head]
        head, waiting = (head + 1 if head + 1 < len(queue) else 0), waiting - 1
        queued[vertex] = False
        start, stop = unsigned(offsets[vertex]), unsigned(offsets[vertex + 1])
        found, strength = 0, 0.0
        for edge in range(start, stop):
            label = near[unsigned(found)] = labels[neighbours[edge]]
            found += signed(sets[label, PULL] == 0)
            sets[label, PULL] += weights[edge]
            strength += weights[edge]
        steps += 1 + signed(stop - start)

        own = best = labels[vertex]
        sets[own, OUT] -= volumes[vertex, OUT]
        sets[own, IN] -= volumes[vertex, IN]
        most = sets[own, PULL] - _expected(volumes, vertex, sets, own) + LEAST_GAIN * strength
        if most < 0 and sizes[own] > 1:
            best, most = vacant[state[VACANT] - 1], 0.0
        for at in range(found):
            label = near[at]
            gain = sets[label, PULL] - _expected(volumes, vertex, sets, label)
            sets[label, PULL] = 0
            if gain > most:
                best, most = label, gain
        sets[best, OUT] += volumes[vertex, OUT]
        sets[best, IN] += volumes[vertex, IN]
        if best == own:
            continue

        labels[vertex] = best
        state[VACANT] -= sizes[best] == 0
        sizes[best] += 1
        sizes[own] -= 1
        if sizes[own] == 0:
            sets[own, OUT] = sets[own, IN] = 0
            vacant[state[VACANT]] = own
            state[VACANT] += 1
        for edge in range(start, stop):
            other = neighbours[edge]
            if (labels[other] != best) & (not queued[other]):
                tail = head + waiting
                queue[tail if tail < len(queue) else tail - len(queue)] = other
                queued[other], waiting = True, waiting + 1
    state[HEAD], state[WAITING] = head, waiting


def sum_volumes(volumes: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    return np.stack([np.bincount(labels, column, count) for column in volumes.T], axis=1)


def move(ties: Adjacency, volumes: np.ndarray, labels: np.ndarray, order: np.ndarray) -> None:
    """Move vertices, and then their neighbours, to the communities that gain most by them."""
    size = len(labels)
    sets = np.zeros((size, 4))
    sets[:, :PULL] = sum_volumes(volumes, labels, size)
    sizes = np.bincount(labels, minlength=size)
    vacant = np.flatnonzero(sizes == 0)
    lists = np.empty((4, size + 1), np.uint32)
    lists[0, :size], lists[1, :size], lists[2, : len(vacant)] = order, sizes, vacant
    queued, state = np.ones(size, bool), np.array([0, size, len(vacant)])
    while state[WAITING]:
        current_job().check()
        _move(tuple(ties), volumes, labels, sets, lists, queued, state)


@kernel(f"int64({TIES}, uint32[::1], {ADJACENCY}, float64[:, ::1])")
def _keep_inside(
    ties: tuple,
    labels: np.ndarray,
    kept_offsets: np.ndarray,
    kept_neighbours: np.ndarray,
    kept_weights: np.ndarray,
    sets: np.ndarray,
) -> int:
    offsets, neighbours, weights = ties
    kept = 0
    for vertex in range(len(labels)):
        cut = 0.0
        for edge in range(unsigned(offsets[vertex]), unsigned(offsets[vertex + 1])):
            is_inside = labels[neighbours[edge]] == labels[vertex]
            kept_neighbours[unsigned(kept)] = neighbours[edge]
            kept_weights[unsigned(kept)] = weights[edge]
            kept, cut = kept + is_inside, cut + weights[edge] * is_inside
        kept_offsets[vertex + 1], sets[vertex, CUT] = kept, cut
    return kept


@part_of_loop
def _is_well_tied(sets: np.ndarray, part: int, wholes: np.ndarray, whole: int) -> bool:
    """Whether a part has at least the ties to the rest of its community that chance would give."""
    expected = _expected(sets, part, wholes, whole) - _expected(sets, part, sets, part)
    return sets[part, CUT] >= expected


@kernel(
    f"void({TIES}, uint32[::1], float64[:, ::1], uint32[::1], uint32[::1], float64[:, ::1], "
    "boolean[::1], uint32[::1])"
)
def _merge(
    inside: tuple,
    labels: np.ndarray,
    wholes: np.ndarray,
    order: np.ndarray,
    parts: np.ndarray,
    sets: np.ndarray,
    alone: np.ndarray,
    near: np.ndarray,
) -> None:
    offsets, neighbours, weights = inside
    for place in range(len(order)):
        _fetch_ahead(inside, labels, order, place)
        vertex = order[place]
        whole = labels[vertex]
        if not (alone[vertex] and _is_well_tied(sets, vertex, wholes, whole)):
            continue
        found = 0
        for edge in range(unsigned(offsets[vertex]), unsigned(offsets[vertex + 1])):
            part = near[unsigned(found)] = parts[neighbours[edge]]
            found += signed(sets[part, PULL] == 0)
            sets[part, PULL] += weights[edge]
        best, most, joining = vertex, 0.0, 0.0
        for at in range(found):
            part = near[at]
            pull, sets[part, PULL] = sets[part, PULL], 0
            gain = pull - _expected(sets, vertex, sets, part)
            if gain > most and _is_well_tied(sets, part, wholes, whole):
                best, most, joining = part, gain, pull
        if best != vertex:
            parts[vertex], alone[best] = best, False
            sets[best, OUT] += sets[vertex, OUT]
            sets[best, IN] += sets[vertex, IN]
            sets[best, CUT] += sets[vertex, CUT] - 2 * joining


def refine(
    ties: Adjacency, volumes: np.ndarray, labels: np.ndarray, order: np.ndarray
) -> np.ndarray:
    """Well-connected parts of the communities, grown from single vertices."""
    size = len(labels)
    sets = np.zeros((size, 4))
    sets[:, :PULL] = volumes
    inside = (
        np.zeros_like(ties.offsets),
        np.empty_like(ties.neighbours),
        np.empty_like(ties.amounts),
    )
    _keep_inside(tuple(ties), labels, *inside, sets)
    parts, near = np.arange(size, dtype=np.uint32), np.empty(size + 1, np.uint32)
    wholes = sum_volumes(volumes, labels, size)
    _merge(inside, labels, wholes, order, parts, sets, np.ones(size, bool), near)
    return parts
