"""Kernels that grow a tree of paths. Each node is a path: its parent's, and one more edge.

A node comes after its parent, and the children of one node lie side by side.
"""

import numpy as np

from workbench.engine.aql.traversal.arcs import ALONG, NEIGHBOUR
from workbench.engine.columns.kernels import inlined, kernel, prefetch, signed

# The rows of `nodes`. CHILD is the first child, or else OPEN or CLOSED.
PARENT, VERTEX, EDGE, DEPTH, CONTEXT, CHILD, KEPT = range(7)
FIELDS = 7
OPEN, CLOSED = -1, 0
# What may not repeat.
NOTHING, EDGES_OF_PATH, VERTICES_OF_PATH, ALL_VERTICES = range(4)
# The settings in `state`. With JUDGED, the caller looks at new nodes before the tree grows on.
UNIQUE, LEAST_DEPTH, MOST_DEPTH, MOST_KEPT, JUDGED, GROUP = range(6)
# What changes in it: the nodes so far, where to go on, and the node whose path is in `marks`.
SIZE, CURSOR, MARKED, WORK, ROOM_WANTED = range(6, 11)
STATE_WORDS = 11
# The rows of `progress`, which has a column for each context.
FOUND, VISITING, VISITED = range(3)

WORK_A_CALL = 1 << 22
MOST_AHEAD = 1 << 15
LOOK_AHEAD = 16

_GROWER = (
    "boolean(int32[:, ::1], int64[::1], int32[:, ::1], uint8[::1], int64[:, ::1], int64[::1],"
    " int64)"
)


@inlined
def _mark_path(nodes: np.ndarray, marks: np.ndarray, state: np.ndarray, node: int) -> None:
    """Mark a node's path in place of the last one. What the two share stays."""
    field = EDGE if state[UNIQUE] == EDGES_OF_PATH else VERTEX
    old, shared = state[MARKED], node
    while old != shared:
        if old > shared:
            marks[nodes[field, old] + 1] = 0
            old = signed(nodes[PARENT, old])
        else:
            shared = signed(nodes[PARENT, shared])
        state[WORK] += 1
    state[MARKED] = step = node
    while step != shared:
        marks[nodes[field, step] + 1] = 1
        step = signed(nodes[PARENT, step])


@inlined
def _expand(
    nodes: np.ndarray,
    offsets: np.ndarray,
    steps: np.ndarray,
    marks: np.ndarray,
    state: np.ndarray,
    node: int,
) -> bool:
    """Give a node its children. False if they might not fit."""
    unique, size = state[UNIQUE], state[SIZE]
    first, last = offsets[nodes[VERTEX, node]], offsets[nodes[VERTEX, node] + 1]
    if size + last - first > nodes.shape[1]:
        state[ROOM_WANTED] = size + last - first
        return False
    if first < last and unique in (EDGES_OF_PATH, VERTICES_OF_PATH):
        _mark_path(nodes, marks, state, node)
    depth, context = nodes[DEPTH, node] + 1, nodes[CONTEXT, node]
    child = OPEN if depth < state[MOST_DEPTH] else CLOSED
    is_kept = depth >= state[LEAST_DEPTH]
    first_bit = context % state[GROUP] * (len(offsets) - 1)
    for arc in range(first, last):
        vertex, edge = steps[arc, NEIGHBOUR], steps[arc, ALONG]
        if unique == ALL_VERTICES:
            bit = first_bit + vertex
            if marks[bit >> 3] >> (bit & 7) & 1:
                continue
            marks[bit >> 3] |= 1 << (bit & 7)
        elif unique != NOTHING and marks[(edge if unique == EDGES_OF_PATH else vertex) + 1]:
            continue
        nodes[PARENT, size], nodes[VERTEX, size], nodes[EDGE, size] = node, vertex, edge
        nodes[DEPTH, size], nodes[CONTEXT, size] = depth, context
        nodes[CHILD, size], nodes[KEPT, size] = child, is_kept
        size += 1
    nodes[CHILD, node] = state[SIZE] if size > state[SIZE] else CLOSED
    state[SIZE] = size
    state[WORK] += 1 + last - first
    return True


@kernel(_GROWER)
def widen(
    nodes: np.ndarray,
    offsets: np.ndarray,
    steps: np.ndarray,
    marks: np.ndarray,
    progress: np.ndarray,
    state: np.ndarray,
    most_new: int,
) -> bool:
    """Grow breadth first for a while, and say whether the tree is finished.

    A caller that judges the new nodes also counts those that it keeps.
    """
    known = state[SIZE]
    while state[CURSOR] < state[SIZE]:
        node, size = state[CURSOR], state[SIZE]
        if state[WORK] > WORK_A_CALL or size - known > most_new:
            return False
        if state[JUDGED] and node >= known:
            return False
        if node + 2 * LOOK_AHEAD < size:
            prefetch(signed(offsets.ctypes.data) + 8 * nodes[VERTEX, node + 2 * LOOK_AHEAD])
            prefetch(signed(steps.ctypes.data) + 8 * offsets[nodes[VERTEX, node + LOOK_AHEAD]])
        context = nodes[CONTEXT, node]
        if nodes[CHILD, node] == OPEN and progress[FOUND, context] < state[MOST_KEPT]:
            if not _expand(nodes, offsets, steps, marks, state, node):
                return False
            if not state[JUDGED] and nodes[DEPTH, node] + 1 >= state[LEAST_DEPTH]:
                progress[FOUND, context] += state[SIZE] - size
        state[CURSOR] += 1
    return True


@inlined
def _following(nodes: np.ndarray, size: int, node: int) -> int:
    """The next node depth first, or -1."""
    if nodes[CHILD, node] > 0:
        return signed(nodes[CHILD, node])
    step = node
    while nodes[PARENT, step] >= 0:
        if step + 1 < size and nodes[PARENT, step + 1] == nodes[PARENT, step]:
            return step + 1
        step = signed(nodes[PARENT, step])
    return -1


@kernel(_GROWER)
def deepen(
    nodes: np.ndarray,
    offsets: np.ndarray,
    steps: np.ndarray,
    marks: np.ndarray,
    progress: np.ndarray,
    state: np.ndarray,
    most_new: int,
) -> bool:
    """Like `widen`, but depth first, so that it can stop at the first paths in that order."""
    known, contexts, is_finished = state[SIZE], progress.shape[1], True
    for turn in range(contexts):
        context = (state[CURSOR] + turn) % contexts
        node = progress[VISITING, context]
        while node >= 0 and progress[FOUND, context] < state[MOST_KEPT]:
            if state[JUDGED] and node >= known:
                is_finished = False
                break
            # Judging costs the same for one node as for thousands, so some are made ahead.
            enough = state[SIZE] + state[JUDGED] * min(progress[VISITED, context], MOST_AHEAD)
            parent = node
            while nodes[CHILD, node] == OPEN or (node < parent < known and state[SIZE] < enough):
                is_busy = state[WORK] > WORK_A_CALL or state[SIZE] - known > most_new
                if nodes[CONTEXT, parent] != context or nodes[DEPTH, parent] != nodes[DEPTH, node]:
                    break
                if nodes[CHILD, parent] == OPEN and (
                    is_busy or not _expand(nodes, offsets, steps, marks, state, parent)
                ):
                    state[CURSOR] = context
                    return False
                parent += 1
            progress[VISITED, context] += 1
            progress[FOUND, context] += nodes[KEPT, node]
            node = progress[VISITING, context] = _following(nodes, state[SIZE], node)
    return is_finished


@kernel("int32[::1](int32[:, ::1], int64)")
def kept_depth_first(nodes: np.ndarray, size: int) -> np.ndarray:
    # A node's place first counts the kept nodes from it down, then says where the next one goes.
    places = np.zeros(size + 1, np.int32)
    for node in range(size - 1, -1, -1):
        places[node + 1] += nodes[KEPT, node]
        places[nodes[PARENT, node] + 1] += places[node + 1]
    order = np.empty(places[0], np.int32)
    places[0] = 0
    for node in range(size):
        place = places[nodes[PARENT, node] + 1]
        places[nodes[PARENT, node] + 1] += places[node + 1]
        places[node + 1] = place + nodes[KEPT, node]
        if nodes[KEPT, node]:
            order[place] = node
    return order


@kernel("void(int32[:, ::1], int64, int32[::1], int64[::1], int32[::1])")
def unfold(
    nodes: np.ndarray, field: int, chosen: np.ndarray, offsets: np.ndarray, out: np.ndarray
) -> None:
    """Write a field of the last nodes on each chosen path, as many as `offsets` has room for."""
    for row in range(len(chosen)):
        node = chosen[row]
        for at in range(offsets[row + 1] - 1, offsets[row] - 1, -1):
            out[at] = nodes[field, node]
            node = nodes[PARENT, node]
