"""DBSCAN without lists of neighbours, so that memory is linear however dense the points are.

A node is tight if any two of its points are neighbours. Its core points are then one cluster, and
two tight nodes are joined by the first pair of neighbours that is found between them.
"""

import functools

import numpy as np

from workbench.engine.columns.disjoint_sets import root_of
from workbench.engine.columns.kernels import kernel, part_of_loop
from workbench.engine.jobs import current_job
from workbench.engine.spatial.neighbours import count_within
from workbench.engine.spatial.tree import (
    CHILD,
    DEEPEST,
    HIGH,
    ROW,
    START,
    STOP,
    TREE,
    Tree,
    for_stretches,
    squared_chord,
    to_box,
    to_point,
)

NOISE = -1
PAIRS_A_CALL = 200_000


@part_of_loop
def _gap(boxes: np.ndarray, one: int, other: int) -> float:
    square = 0.0
    for axis in range(3):
        before = boxes[one, axis] - boxes[other, HIGH + axis]
        square += max(before, boxes[other, axis] - boxes[one, HIGH + axis], 0.0) ** 2
    return square


@kernel("void(i8[:, ::1], b1[::1], b1[::1], i8[::1], i8[::1])")
def _join_tight(
    nodes: np.ndarray, tight: np.ndarray, core: np.ndarray, parents: np.ndarray, leaders: np.ndarray
) -> None:
    """Give each node one of its core points as leader, or -1, and join those of a tight node."""
    for node in range(len(nodes) - 1, -1, -1):
        child, leader = nodes[node, CHILD], -1
        if child:
            leader = max(leaders[child], leaders[child + 1])
            if tight[node] and min(leaders[child], leaders[child + 1]) >= 0:
                parents[leaders[child]] = leader
        else:
            for at in range(nodes[node, STOP] - 1, nodes[node, START] - 1, -1):
                if core[at]:
                    leader = max(leader, at)
                    parents[at] = leader if tight[node] else at
        leaders[node] = leader


@kernel(f"i8({TREE}, f8, f8[::1], b1[::1], i8[::1], i8[::1], i8[:, ::1], i8)")
def _join_pairs(
    points: np.ndarray,
    nodes: np.ndarray,
    boxes: np.ndarray,
    reach: float,
    widths: np.ndarray,
    core: np.ndarray,
    parents: np.ndarray,
    leaders: np.ndarray,
    pairs: np.ndarray,
    depth: int,
) -> int:
    """Work on a stack of pairs of nodes for a while. Gives how many pairs are left on it."""
    for _ in range(PAIRS_A_CALL):
        if depth == 0:
            break
        depth -= 1
        one, other = pairs[depth, 0], pairs[depth, 1]
        if min(leaders[one], leaders[other]) < 0 or _gap(boxes, one, other) > reach:
            continue
        both_tight = max(widths[one], widths[other]) <= reach
        if both_tight and root_of(parents, leaders[one]) == root_of(parents, leaders[other]):
            continue
        if nodes[one, CHILD] == 0 or (nodes[other, CHILD] and widths[other] > widths[one]):
            one, other = other, one
        child = nodes[one, CHILD]
        if child and one == other:
            pairs[depth, 0], pairs[depth, 1] = child, child + 1
            pairs[depth + 1, :], pairs[depth + 2, :] = child + 1, child
            depth += 3
        elif child:
            second_is_nearer = _gap(boxes, child + 1, other) < _gap(boxes, child, other)
            pairs[depth, 0], pairs[depth, 1] = child + 1 - second_is_nearer, other
            pairs[depth + 1, 0], pairs[depth + 1, 1] = child + second_is_nearer, other
            depth += 2
        else:
            for at in range(nodes[one, START], nodes[one, STOP]):
                x, y, z = points[at, 0], points[at, 1], points[at, 2]
                if not core[at] or to_box(boxes, other, x, y, z) > reach:
                    continue
                root = root_of(parents, at)
                for near in range(nodes[other, START], at if one == other else nodes[other, STOP]):
                    if core[near] & (to_point(points, near, x, y, z) <= reach):
                        near_root = root_of(parents, near)
                        parents[min(root, near_root)] = max(root, near_root)
                        root = max(root, near_root)
    return depth


@kernel("void(f8[:, ::1], b1[::1], i8[::1], i8[::1])")
def _first_rows(
    points: np.ndarray, core: np.ndarray, parents: np.ndarray, firsts: np.ndarray
) -> None:
    """For each core point, the first core row of its cluster."""
    for at in range(len(points)):
        if core[at]:
            root = root_of(parents, at)
            firsts[root] = min(firsts[root], np.int64(points[at, ROW]))
    for at in range(len(points)):
        firsts[at] = firsts[root_of(parents, at)]


@kernel(f"void({TREE}, f8, f8[::1], b1[::1], i8[::1], i8[::1], i8, i8)")
def _attach_borders(
    points: np.ndarray,
    nodes: np.ndarray,
    boxes: np.ndarray,
    reach: float,
    widths: np.ndarray,
    core: np.ndarray,
    leaders: np.ndarray,
    firsts: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """A point between clusters goes to the earliest, which is where scikit-learn puts it."""
    stack = np.empty(DEEPEST, np.int64)
    for border in range(start, stop):
        if core[border]:
            continue
        x, y, z = points[border, 0], points[border, 1], points[border, 2]
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            if leaders[node] < 0 or to_box(boxes, node, x, y, z) > reach:
                continue
            if widths[node] <= reach and firsts[leaders[node]] >= firsts[border]:
                continue
            child = nodes[node, CHILD]
            if child:
                stack[depth], stack[depth + 1] = child, child + 1
                depth += 2
                continue
            for at in range(nodes[node, START], nodes[node, STOP]):
                if core[at] and to_point(points, at, x, y, z) <= reach:
                    firsts[border] = min(firsts[border], firsts[at])


def dbscan(tree: Tree, rows: int, radius: float, min_samples: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's cluster and whether it is core. Clusters are in order of their first core row."""
    points, nodes, boxes = tree
    reach = squared_chord(radius)
    core = count_within(tree, points, reach, min_samples) >= min_samples
    widths = np.square(boxes[:, HIGH : HIGH + 3] - boxes[:, :3]).sum(axis=1)
    parents, leaders = np.arange(len(points)), np.empty(len(nodes), np.int64)
    _join_tight(nodes, widths <= reach, core, parents, leaders)

    pairs, depth = np.zeros((4 * DEEPEST, 2), np.int64), 1
    while depth:
        depth = _join_pairs(*tree, reach, widths, core, parents, leaders, pairs, depth)
        current_job().report("Joining clusters")

    firsts = np.full(len(points), rows)  # one past the last row means no cluster
    _first_rows(points, core, parents, firsts)
    attach = functools.partial(_attach_borders, *tree, reach, widths, core, leaders, firsts)
    for_stretches("Attaching border points", len(points), attach)

    is_first = np.zeros(rows + 1, bool)
    is_first[firsts] = True
    numbers = np.cumsum(is_first) - 1
    numbers[rows] = NOISE
    labels, is_core, order = np.full(rows, NOISE), np.zeros(rows, bool), tree.rows
    labels[order], is_core[order] = numbers[firsts], core
    return labels, is_core
