"""Betweenness and closeness, which search from every vertex."""

import numpy as np

from workbench.engine.columns.kernels import kernel, part_of_kernel, signed, unsigned
from workbench.engine.errors import LimitError
from workbench.engine.graphs.adjacency import ADJACENCY, Adjacency
from workbench.engine.graphs.lanes import STEPS_A_CALL, run_lanes
from workbench.engine.graphs.searches import NO_GOAL, SEARCH, Search, search_from

ROUTES = f"Tuple(({ADJACENCY}))"
SEARCHES_A_WORD = 64
REACHED, TOTAL, RECIPROCALS = range(3)


@kernel(f"int64({ROUTES}, int64[::1], Tuple(({SEARCH})), float64[::1], int64, int64)")
def _add_dependencies(
    routes: tuple, starts: np.ndarray, search: tuple, totals: np.ndarray, item: int, stride: int
) -> int:
    """Brandes' algorithm. On the way back, a vertex's count becomes its credit for each path."""
    offsets, neighbours, lengths = routes
    distances, counts, _, order, _, _ = search
    steps = 0
    while item < len(starts) and steps < STEPS_A_CALL:
        reached = search_from(routes, search, starts[item], NO_GOAL)
        for at in range(reached - 1, 0, -1):
            vertex = order[at]
            distance, credit = distances[vertex], 0.0
            for edge in range(unsigned(offsets[vertex]), unsigned(offsets[vertex + 1])):
                other = neighbours[edge]
                further = distance + (lengths[edge] if len(lengths) else 1.0)
                onward = counts[other]
                credit += onward if (distances[other] == further) & (further > distance) else 0.0
            totals[vertex] += counts[vertex] * credit
            counts[vertex] = credit + 1 / counts[vertex]
            steps += offsets[vertex + 1] - offsets[vertex]
        for at in range(reached):
            distances[order[at]] = np.inf
        item, steps = item + stride, steps + reached
    return item


def betweenness(routes: Adjacency, starts: np.ndarray) -> np.ndarray:
    """For each vertex, its shares of the shortest paths from `starts`, summed."""
    lanes = run_lanes(
        "Computing betweenness",
        len(starts),
        len(starts) * len(routes.neighbours),
        lambda: (tuple(Search.over(routes)), np.zeros(routes.vertex_count)),
        lambda state, *items: _add_dependencies(tuple(routes), starts, *state, *items),
    )
    totals = np.sum([totals for _, totals in lanes], axis=0)
    if not np.isfinite(totals).all():
        raise LimitError("Two vertices have more than 1e308 shortest paths between them.")
    return totals


@kernel(f"int64({ROUTES}, Tuple(({SEARCH})), float64[:, ::1], int64, int64)")
def _add_distances(routes: tuple, search: tuple, sums: np.ndarray, start: int, stride: int) -> int:
    offsets, distances, order = routes[0], search[0], search[3]
    steps = 0
    while start < len(sums) and steps < STEPS_A_CALL:
        for at in range(search_from(routes, search, start, NO_GOAL)):
            vertex = order[at]
            distance, distances[vertex] = distances[vertex], np.inf
            sums[vertex, REACHED] += at > 0
            sums[vertex, TOTAL] += distance
            sums[vertex, RECIPROCALS] += 1 / distance if distance else 0.0
            steps += 1 + offsets[vertex + 1] - offsets[vertex]
        start += stride
    return start


@part_of_kernel
def _count_bits(word: int) -> int:
    count = 0
    while word:  # LLVM turns this loop into one instruction
        word &= word - unsigned(1)
        count += 1
    return count


@kernel(f"int64({ROUTES}, uint64[:, ::1], uint32[:, ::1], float64[:, ::1], int64, int64)")
def _add_hops(
    routes: tuple, words: np.ndarray, lists: np.ndarray, sums: np.ndarray, batch: int, stride: int
) -> int:
    """Search breadth first from 64 vertices at once, each with a bit of every vertex's words."""
    offsets, neighbours, _ = routes
    seen, fresh, arriving = words[0], words[1], words[2]
    frontier, coming, visited = lists[0], lists[1], lists[2]
    steps = 0
    while batch * SEARCHES_A_WORD < len(sums) and steps < STEPS_A_CALL:
        first = batch * SEARCHES_A_WORD
        size = visits = min(SEARCHES_A_WORD, len(sums) - first)
        for bit in range(size):
            frontier[bit] = visited[bit] = first + bit
            seen[first + bit] = fresh[first + bit] = unsigned(1) << unsigned(bit)
        hops = 0
        while size:
            hops, found = hops + 1, 0
            for at in range(size):
                vertex = frontier[at]
                searches = fresh[vertex]
                for edge in range(unsigned(offsets[vertex]), unsigned(offsets[vertex + 1])):
                    other = neighbours[edge]
                    new, before = searches & ~seen[other], arriving[other]
                    arriving[other] = before | new
                    coming[unsigned(found)] = other
                    found += signed((new != 0) & (before == 0))
                steps += 1 + offsets[vertex + 1] - offsets[vertex]
            for at in range(found):
                vertex = frontier[at] = coming[at]
                if not seen[vertex]:
                    visited[visits] = vertex
                    visits += 1
                fresh[vertex], arriving[vertex] = arriving[vertex], 0
                seen[vertex] |= fresh[vertex]
                count = _count_bits(fresh[vertex])
                sums[vertex, REACHED] += count
                sums[vertex, TOTAL] += count * hops
                sums[vertex, RECIPROCALS] += count / hops
            size = found
        for at in range(visits):
            seen[visited[at]] = 0
        batch += stride
    return batch


def closeness(routes: Adjacency) -> tuple[np.ndarray, np.ndarray]:
    """Wasserman and Faust's closeness, and harmonic centrality, from the distances to a vertex."""
    size = routes.vertex_count
    has_lengths = len(routes.amounts) > 0
    items = size if has_lengths else -(-size // SEARCHES_A_WORD)

    def prepare() -> tuple:
        if has_lengths:
            return tuple(Search.over(routes)), np.zeros((size, 3))
        words, lists = np.zeros((3, size), np.uint64), np.empty((3, size + 1), np.uint32)
        return words, lists, np.zeros((size, 3))

    add = _add_distances if has_lengths else _add_hops
    lanes = run_lanes(
        "Computing closeness",
        items,
        items * len(routes.neighbours),
        prepare,
        lambda state, *items: add(tuple(routes), *state, *items),
    )
    reached, total, reciprocals = np.sum([state[-1] for state in lanes], axis=0).T
    scores = np.divide(reached, total, out=np.zeros(size), where=total > 0)
    return scores * reached / max(size - 1, 1), reciprocals
