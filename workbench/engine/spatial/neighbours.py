"""The points of a tree that are near other points."""

import functools
from typing import NamedTuple

import numpy as np

from workbench.engine.columns.kernels import kernel, part_of_loop, signed
from workbench.engine.columns.offsets import offsets_of
from workbench.engine.errors import LimitError
from workbench.engine.jobs import current_job
from workbench.engine.spatial.tree import (
    CHILD,
    DEEPEST,
    ROW,
    START,
    STOP,
    TREE,
    Tree,
    for_stretches,
    squared_chord,
    to_box,
    to_far_corner,
    to_metres,
    to_point,
)


class Matches(NamedTuple):
    """Each query's matches lie end to end, nearest first. A row of -1 stands for no match."""

    counts: np.ndarray
    rows: np.ndarray
    metres: np.ndarray


@kernel(f"void({TREE}, f8[:, ::1], f8, i8, i8[::1], i8, i8)")
def _count(
    points: np.ndarray,
    nodes: np.ndarray,
    boxes: np.ndarray,
    queries: np.ndarray,
    reach: float,
    enough: int,
    counts: np.ndarray,
    first: int,
    last: int,
) -> None:
    stack = np.empty(DEEPEST, np.int64)
    for query in range(first, last):
        x, y, z = queries[query, 0], queries[query, 1], queries[query, 2]
        stack[0], depth, count = 0, 1, 0
        while depth and count < enough:
            depth -= 1
            node = stack[depth]
            child = nodes[node, CHILD]
            if child == 0:
                for at in range(nodes[node, START], nodes[node, STOP]):
                    count += to_point(points, at, x, y, z) <= reach
                continue
            left, right = to_box(boxes, child, x, y, z), to_box(boxes, child + 1, x, y, z)
            if max(left, right) <= reach and to_far_corner(boxes, node, x, y, z) <= reach:
                count += nodes[node, STOP] - nodes[node, START]
                continue
            stack[depth] = child + (right >= left)
            depth += max(left, right) <= reach
            stack[depth] = child + (right < left)
            depth += min(left, right) <= reach
        counts[query] = min(count, enough)


def count_within(tree: Tree, queries: np.ndarray, reach: float, enough: int) -> np.ndarray:
    """How many points are within a squared chord of each query. Counting stops at `enough`."""
    counts = np.empty(len(queries), np.int64)
    count = functools.partial(_count, *tree, queries, reach, enough, counts)
    for_stretches("Counting neighbours", len(queries), count)
    return counts


@part_of_loop
def _is_before(square: float, row: float, other_square: float, other_row: float) -> bool:
    return square < other_square or (square == other_square and row < other_row)


@part_of_loop
def _replace_worst(
    squares: np.ndarray, rows: np.ndarray, top: int, size: int, square: float, row: int
) -> None:
    """The `size` matches from `top` on are a heap, with the worst first."""
    at = 0
    while 2 * at + 1 < size:
        child = top + 2 * at + 1
        if child + 1 < top + size:
            child += _is_before(squares[child], rows[child], squares[child + 1], rows[child + 1])
        if not _is_before(square, row, squares[child], rows[child]):
            break
        squares[top + at], rows[top + at] = squares[child], rows[child]
        at = child - top
    squares[top + at], rows[top + at] = square, row


@kernel(f"void({TREE}, f8[:, ::1], f8, b1, i8[::1], i8[::1], f8[::1], i8, i8)")
def _closest(
    points: np.ndarray,
    nodes: np.ndarray,
    boxes: np.ndarray,
    queries: np.ndarray,
    reach: float,
    skip_own: bool,
    offsets: np.ndarray,
    rows: np.ndarray,
    squares: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Fill each query's stretch of `rows`, and of `squares`, which ends up in metres."""
    stack, gaps = np.empty(DEEPEST, np.int64), np.empty(DEEPEST)
    nobody = np.iinfo(np.int64).max
    for query in range(first, last):
        x, y, z = queries[query, 0], queries[query, 1], queries[query, 2]
        own = signed(queries[query, ROW])
        top, size = offsets[own], offsets[own + 1] - offsets[own]
        if size == 0:
            continue
        for at in range(top, top + size):
            squares[at], rows[at] = reach, nobody
        stack[0], gaps[0], depth = 0, 0.0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            if not _is_before(gaps[depth], boxes[node, ROW], squares[top], rows[top]):
                continue
            child = nodes[node, CHILD]
            if child:
                left, right = to_box(boxes, child, x, y, z), to_box(boxes, child + 1, x, y, z)
                stack[depth], gaps[depth] = child + (right >= left), max(left, right)
                stack[depth + 1], gaps[depth + 1] = child + (right < left), min(left, right)
                depth += 2
                continue
            for at in range(nodes[node, START], nodes[node, STOP]):
                square = to_point(points, at, x, y, z)
                if square <= squares[top]:
                    row = signed(points[at, ROW])
                    is_better = _is_before(square, row, squares[top], rows[top])
                    if is_better and not (skip_own and row == own):
                        _replace_worst(squares, rows, top, size, square, row)
        for end in range(top + size - 1, top - 1, -1):
            worst_square, worst_row = squares[top], rows[top]
            _replace_worst(squares, rows, top, end - top, squares[end], rows[end])
            squares[end] = to_metres(worst_square)
            rows[end] = -1 if worst_row == nobody else worst_row


def search(
    tree: Tree, queries: Tree, query_rows: int, k: int | None, radius: float, bytes_a_match: float
) -> Matches:
    """Up to `k` matches for each row of a table, or with no `k` all within the radius.

    With `k`, every row has at least one entry. A tree that searches itself skips each row's own.
    """
    skip_own, reach = queries is tree, squared_chord(radius)
    enough = len(tree.points) if k is None else min(k + skip_own, len(tree.points))
    counts = np.zeros(query_rows, np.int64)
    if radius == np.inf:
        counts[queries.rows] = enough - skip_own
    else:
        counts[queries.rows] = count_within(tree, queries.points, reach, enough) - skip_own
    if k is not None:
        np.maximum(counts, 1, out=counts)
    offsets = offsets_of(counts)
    if offsets[-1] * bytes_a_match > current_job().memory_limit:
        message = f"The {offsets[-1]:,} matches would not fit in memory."
        raise LimitError(message, hint="Use a smaller `radius` or `k`, or fewer rows.")
    rows, metres = np.full(offsets[-1], -1), np.zeros(offsets[-1])
    find = functools.partial(
        _closest, *tree, queries.points, reach, skip_own, offsets, rows, metres
    )
    for_stretches("Finding neighbours", len(queries.points), find)
    return Matches(counts, rows, np.minimum(metres, radius, out=metres))
