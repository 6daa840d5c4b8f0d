"""Shortest paths from one vertex: breadth first, or Dijkstra's where edges have lengths."""

from typing import NamedTuple, Self

import numpy as np

from workbench.engine.columns.heap import SPARE_PLACES, drop_top, push
from workbench.engine.columns.kernels import (
    kernel,
    part_of_kernel,
    part_of_loop,
    prefetch,
    signed,
    unsigned,
)
from workbench.engine.graphs.adjacency import ADJACENCY, Adjacency

NO_GOAL = -1
SEARCH = "float64[::1], float64[::1], uint32[::1], uint32[::1], float64[::1], uint32[::1]"
VERTICES_AHEAD = 4


class Search(NamedTuple):
    """What a search writes. It needs infinite `distances` to start from.

    `counts` are the numbers of shortest paths, and `order` lists the vertices, nearest first.
    """

    distances: np.ndarray
    counts: np.ndarray
    previous: np.ndarray
    order: np.ndarray
    heap_keys: np.ndarray
    heap_vertices: np.ndarray

    @classmethod
    def over(cls, routes: Adjacency) -> Self:
        size, heap_size = routes.vertex_count, len(routes.amounts) + 1 + SPARE_PLACES
        previous, order = np.empty((2, size), np.uint32)
        heap = np.empty(heap_size), np.empty(heap_size, np.uint32)
        return cls(np.full(size, np.inf), np.empty(size), previous, order, *heap)


@part_of_loop
def _fetch_edges(routes: tuple, vertex: int) -> None:
    offsets, neighbours, lengths = routes
    prefetch(signed(neighbours.ctypes.data) + 4 * offsets[vertex])
    if len(lengths):
        prefetch(signed(lengths.ctypes.data) + 8 * offsets[vertex])


@part_of_kernel
def _dijkstra(routes: tuple, search: tuple, start: int, goal: int) -> int:
    offsets, neighbours, lengths = routes
    distances, counts, previous, order, keys, vertices = search
    keys[0], vertices[0] = 0, start
    waiting, reached = 1, 0
    while waiting:
        distance, vertex = keys[0], vertices[0]
        waiting -= 1
        drop_top(keys, vertices, waiting)
        _fetch_edges(routes, vertices[0] if waiting else vertex)
        if distance > distances[vertex]:
            continue
        order[reached] = vertex
        reached += 1
        if vertex == goal:
            break
        for edge in range(unsigned(offsets[vertex]), unsigned(offsets[vertex + 1])):
            other, further = neighbours[edge], distance + lengths[edge]
            if further < distances[other]:
                distances[other], counts[other], previous[other] = further, counts[vertex], vertex
                push(keys, vertices, waiting, further, other)
                waiting += 1
            elif further == distances[other] and further > distance:
                counts[other] += counts[vertex]
    return reached


@part_of_kernel
def _breadth_first(routes: tuple, search: tuple, start: int, goal: int) -> int:
    offsets, neighbours, _ = routes
    distances, counts, previous, order, _, _ = search
    order[0] = start
    done, reached = 0, 1
    while done < reached and (goal == NO_GOAL or distances[goal] == np.inf):
        vertex = order[unsigned(done)]
        done += 1
        _fetch_edges(routes, order[unsigned(min(done + VERTICES_AHEAD, reached - 1))])
        further, count = distances[vertex] + 1, counts[vertex]
        for edge in range(unsigned(offsets[vertex]), unsigned(offsets[vertex + 1])):
            other = neighbours[edge]
            if further < distances[other]:
                distances[other], counts[other], previous[other] = further, count, vertex
                order[unsigned(reached)] = other
                reached += 1
            elif further == distances[other]:
                counts[other] += count
    return reached


@part_of_kernel
def search_from(routes: tuple, search: tuple, start: int, goal: int) -> int:
    """Gives the number of vertices in `order`. With a goal, only its path is sure to be final."""
    distances, counts, previous = search[:3]
    distances[start], counts[start], previous[start] = 0, 1, start
    if len(routes[2]):
        return _dijkstra(routes, search, start, goal)
    return _breadth_first(routes, search, start, goal)


@kernel(f"int64(Tuple(({ADJACENCY})), Tuple(({SEARCH})), int64, int64)")
def _search(routes: tuple, search: tuple, start: int, goal: int) -> int:
    return search_from(routes, search, start, goal)


def nearest_first(routes: Adjacency, start: int) -> tuple[np.ndarray, Search]:
    """The vertices that can be reached."""
    search = Search.over(routes)
    return search.order[: _search(tuple(routes), tuple(search), start, NO_GOAL)], search


def shortest_path(routes: Adjacency, start: int, goal: int) -> tuple[np.ndarray, Search]:
    """The vertices of one shortest path, or none."""
    search = Search.over(routes)
    _search(tuple(routes), tuple(search), start, goal)
    path = [goal] if search.distances[goal] < np.inf else []
    while path and path[-1] != start:
        path.append(search.previous[path[-1]])
    return np.array(path[::-1], np.int64), search
