"""All the paths from some vertices, within a depth and a limit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.engine.aql.traversal import growth
from workbench.engine.aql.traversal.arcs import Arcs
from workbench.engine.aql.traversal.growth import CHILD, CONTEXT, DEPTH, EDGE, KEPT, PARENT, VERTEX
from workbench.engine.aql.traversal.routes import Routes
from workbench.engine.columns.offsets import offsets_of
from workbench.engine.errors import LimitError
from workbench.engine.jobs import current_job

MOST_PATHS = 50_000_000
# The vertices, over all paths, that conditions on whole paths may read.
MOST_STEPS_READ = 100_000_000
# Conditions are tested in rounds, which take milliseconds however few paths they have.
MOST_ROUNDS = 10_000
# Past this depth, going from one path to the next of the same length can be a long way.
SHALLOW = 64
BYTES_A_PATH = 64
FIRST_CAPACITY = 1 << 12
# One call of a judge sees about this many vertices, over all its paths.
LARGEST_BATCH = 1 << 21
# With "global", the bits that say which vertices each start has seen.
MOST_VISITED_BITS = 1 << 28


@dataclass(frozen=True)
class Paths:
    """Some nodes of a tree, in order."""

    nodes: np.ndarray
    chosen: np.ndarray

    @classmethod
    def of_routes(cls, routes: Routes) -> Paths:
        nodes = np.zeros((growth.FIELDS, len(routes.pairs)), np.int32)
        nodes[CONTEXT], nodes[VERTEX], nodes[EDGE] = routes
        return cls(nodes, np.arange(len(routes.pairs), dtype=np.int32))

    def __len__(self) -> int:
        return len(self.chosen)

    def last(self, field: int) -> np.ndarray:
        return self.nodes[field].take(self.chosen)

    def offsets(self, field: int) -> np.ndarray:
        return offsets_of(self.last(DEPTH) + (field == VERTEX))

    def every(self, field: int, offsets: np.ndarray) -> np.ndarray:
        """The vertices or edges of all paths, end to end."""
        values = np.empty(offsets[-1], np.int32)
        growth.unfold(self.nodes, field, self.chosen, offsets, values)
        return values


class Judge(NamedTuple):
    """`holds` gives the positions of the paths that meet a condition."""

    holds: Callable[[Paths], np.ndarray]
    reads_whole_paths: bool


@dataclass(frozen=True)
class Rules:
    """With `most`, only that many paths from each start are sure to be found, the first ones."""

    least_depth: int
    most_depth: int
    unique: int
    depth_first: bool
    prune: Judge | None = None
    keep: Judge | None = None
    most: int | None = None


def most_paths() -> int:
    return min(MOST_PATHS, current_job().memory_limit // BYTES_A_PATH)


def too_many(count: int, what: str) -> LimitError:
    return LimitError(
        f"The traversal takes more than {count:,} {what}.",
        hint="Lower its depth, or add a PRUNE or a LIMIT. To reach each vertex once, add"
        ' `OPTIONS { order: "bfs", uniqueVertices: "global" }`.',
    )


def _should_deepen(rules: Rules) -> bool:
    if rules.most is not None:
        return rules.depth_first
    # The whole tree is wanted, so it grows in the way that is faster.
    marks_paths = rules.unique in (growth.EDGES_OF_PATH, growth.VERTICES_OF_PATH)
    return marks_paths and rules.most_depth > SHALLOW and rules.prune is None


class PathTree:
    """The paths from each of `starts`, whose position is their context. -1 is no vertex."""

    def __init__(self, arcs: Arcs, edges: int, starts: np.ndarray, rules: Rules) -> None:
        self._arcs = arcs
        self._rules = rules
        self._steps_read = 0
        self._vertices = vertices = len(arcs.offsets) - 1
        self._nodes = np.empty((growth.FIELDS, 0), np.int32)
        self._progress = np.zeros((3, len(starts)), np.int64)
        self._progress[growth.VISITING] = -1
        self._deepens = _should_deepen(rules)
        group, marks = max(len(starts), 1), max(vertices, edges) + 1
        if rules.unique == growth.ALL_VERTICES:
            group = min(group, MOST_VISITED_BITS // (vertices + 1) + 1)
            marks = group * vertices // 8 + 1
        self._marks = np.zeros(marks, np.uint8)
        self._state = state = np.zeros(growth.STATE_WORDS, np.int64)
        state[growth.UNIQUE], state[growth.GROUP], state[growth.MARKED] = rules.unique, group, -1
        state[growth.LEAST_DEPTH], state[growth.MOST_DEPTH] = rules.least_depth, rules.most_depth
        state[growth.MOST_KEPT] = MOST_PATHS + 1 if rules.most is None else rules.most
        state[growth.JUDGED] = bool(rules.prune or rules.keep)
        for first in range(0, len(starts), group):
            contexts = first + np.flatnonzero(starts[first : first + group] >= 0)
            self._grow_from(contexts, starts[contexts])

    @property
    def _size(self) -> int:
        return int(self._state[growth.SIZE])

    def paths(self) -> Paths:
        nodes = self._nodes
        if not (self._rules.depth_first or self._deepens):
            return Paths(nodes, np.flatnonzero(nodes[KEPT, : self._size]).astype(np.int32))
        chosen = growth.kept_depth_first(nodes, self._size)
        if not self._rules.depth_first:
            chosen = chosen[np.argsort(nodes[DEPTH, chosen], kind="stable")]
        return Paths(nodes, chosen)

    def _grow_from(self, contexts: np.ndarray, vertices: np.ndarray) -> None:
        job, state, first = current_job(), self._state, self._size
        self._plant(contexts, vertices)
        grow = growth.deepen if self._deepens else growth.widen
        judged, is_finished, rounds = first, False, 0
        while not is_finished or judged < self._size:
            job.report(f"Following paths ({self._size:,} so far)")
            self._make_room(max(self._size, state[growth.ROOM_WANTED]))
            if state[growth.JUDGED]:
                self._judge(judged)
                if (rounds := rounds + 1) > MOST_ROUNDS:
                    raise too_many(MOST_ROUNDS, "rounds of testing its paths")
            judged, state[growth.WORK] = self._size, 0
            # Batches grow with the tree, so that a LIMIT that is soon met wastes little.
            most_new = LARGEST_BATCH if self._rules.most is None else max(judged, FIRST_CAPACITY)
            is_finished = grow(
                self._nodes, *self._arcs, self._marks, self._progress, state, most_new
            )
            if not state[growth.JUDGED]:
                judged = self._size
        self._make_room(self._size)
        if self._rules.unique == growth.ALL_VERTICES and contexts.size < self._progress.shape[1]:
            self._marks[self._bits(first) >> 3] = 0

    def _plant(self, contexts: np.ndarray, vertices: np.ndarray) -> None:
        first, rules = self._size, self._rules
        self._make_room(first + len(contexts))
        roots = self._nodes[:, first : first + len(contexts)]
        roots[PARENT], roots[EDGE], roots[DEPTH] = -1, -1, 0
        roots[VERTEX], roots[CONTEXT], roots[KEPT] = vertices, contexts, rules.least_depth == 0
        roots[CHILD] = growth.OPEN if rules.most_depth else growth.CLOSED
        self._state[growth.SIZE] += len(contexts)
        if self._deepens:
            self._progress[growth.VISITING, contexts] = first + np.arange(len(contexts))
        elif not self._state[growth.JUDGED]:
            self._progress[growth.FOUND, contexts] = roots[KEPT]
        if rules.unique == growth.ALL_VERTICES:
            bits = self._bits(first)
            np.bitwise_or.at(self._marks, bits >> 3, (1 << (bits & 7)).astype(np.uint8))

    def _bits(self, first: int) -> np.ndarray:
        nodes = self._nodes[:, first : self._size]
        slots = nodes[CONTEXT].astype(np.int64) % self._state[growth.GROUP]
        return slots * self._vertices + nodes[VERTEX]

    def _make_room(self, size: int) -> None:
        if self._size > most_paths():
            raise too_many(most_paths(), "paths")
        if size > self._nodes.shape[1]:
            # Pages that are never written cost nothing, so growing far saves copying.
            capacity = max(min(16 * size, most_paths() + FIRST_CAPACITY), size, FIRST_CAPACITY)
            nodes = np.empty((growth.FIELDS, capacity), np.int32)
            nodes[:, : self._size] = self._nodes[:, : self._size]
            self._nodes = nodes

    def _judge(self, first: int) -> None:
        nodes, rules = self._nodes, self._rules
        new = np.arange(first, self._size, dtype=np.int32)
        if rules.prune is not None:
            asked = new[nodes[CHILD, first : self._size] == growth.OPEN]
            nodes[CHILD, asked[self._ask(rules.prune, asked)]] = growth.CLOSED
        if rules.keep is not None:
            asked = new[nodes[KEPT, first : self._size] == 1]
            nodes[KEPT, asked] = self._ask(rules.keep, asked)
        if rules.most is not None and not self._deepens:
            np.add.at(self._progress[growth.FOUND], nodes[CONTEXT, new], nodes[KEPT, new])

    def _ask(self, judge: Judge, nodes: np.ndarray) -> np.ndarray:
        verdicts, size = np.zeros(len(nodes), bool), LARGEST_BATCH
        if judge.reads_whole_paths and len(nodes):
            lengths = self._nodes[DEPTH, nodes] + 1
            size = max(size // int(lengths.max()), 1)
            self._steps_read += int(lengths.sum())
            if self._steps_read > MOST_STEPS_READ:
                raise too_many(MOST_STEPS_READ, "steps, over the paths that it tests")
        for first in range(0, len(nodes), size):
            verdicts[first + judge.holds(Paths(self._nodes, nodes[first : first + size]))] = True
        return verdicts
