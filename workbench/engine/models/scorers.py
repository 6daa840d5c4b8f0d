"""Fitted trees, weights and neighbours as plain arrays, which add their scores to a matrix.

`cost` is about the nanoseconds that a single row takes.
"""

import math
from typing import NamedTuple

import numpy as np

from workbench.engine.columns.kernels import kernel, unsigned
from workbench.engine.models.checks import ensure, ensure_array, ensure_finite

FEATURE, LEFT, RIGHT, IF_GAP, SUBSET = range(5)
LEAF = NO_SUBSET = -1
SUBSET_BYTES = 32
ROWS_ABREAST, WALKS_ABREAST = 128, 256
NANOSECONDS_A_STEP = 10


@kernel("void(f4[:, ::1], i4[:, ::1], f4[::1], f8[:, ::1], i4[:, ::1], u1[:, ::1], f8[:, ::1])")
def _add_trees(
    terms: np.ndarray,
    nodes: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    roots: np.ndarray,
    subsets: np.ndarray,
    out: np.ndarray,
) -> None:
    # Many walks take one step each in turn, without branches, so that their loads overlap.
    places = np.empty(WALKS_ABREAST, np.uint32)
    rows = np.empty(WALKS_ABREAST, np.uint32)
    walking = np.empty(WALKS_ABREAST, np.uint32)
    for start in range(0, len(terms), ROWS_ABREAST):
        stop = min(start + ROWS_ABREAST, len(terms))
        abreast = WALKS_ABREAST // (stop - start)
        for first in range(0, len(roots), abreast):
            last = min(first + abreast, len(roots))
            walk = active = 0
            for tree in range(first, last):
                for row in range(start, stop):
                    places[walk], rows[walk], walking[active] = roots[tree, 0], row, walk
                    active += nodes[roots[tree, 0], FEATURE] != LEAF
                    walk += 1
            while active:
                kept = 0
                for at in range(active):
                    lane = walking[at]
                    node = places[lane]
                    term = terms[rows[lane], unsigned(nodes[node, FEATURE])]
                    side = LEFT + (term > thresholds[node]) + (IF_GAP - LEFT) * math.isnan(term)
                    is_subset = len(subsets) > 0 and nodes[node, SUBSET] != NO_SUBSET
                    if is_subset and 0 <= term < SUBSET_BYTES * 8:
                        bits = subsets[unsigned(nodes[node, SUBSET]), unsigned(term) >> unsigned(3)]
                        side = RIGHT - (bits >> (int(term) & 7) & 1)
                    child = unsigned(nodes[node, unsigned(side)])
                    places[lane], walking[unsigned(kept)] = child, lane
                    kept += nodes[child, FEATURE] != LEAF
                active = kept
            walk = 0
            for tree in range(first, last):
                output = unsigned(roots[tree, 1])
                for row in range(start, stop):
                    leaf = unsigned(nodes[places[walk], LEFT])
                    out[unsigned(row), output] += leaves[leaf, 0]
                    for at in range(1, leaves.shape[1]):
                        out[unsigned(row), output + unsigned(at)] += leaves[leaf, at]
                    walk += 1


class Trees(NamedTuple):
    """A node is a term, three later nodes and a row of `subsets`, or -1 and a row of `leaves`.

    A subset has a bit for each category that goes left. A node without one has a threshold.
    A row of `roots` is a tree's first node, and the first score that its leaves add to.
    """

    nodes: np.ndarray
    thresholds: np.ndarray
    leaves: np.ndarray
    roots: np.ndarray
    subsets: np.ndarray

    @property
    def cost(self) -> float:
        depth = math.log2(len(self.nodes) / len(self.roots) + 1) + 1
        return len(self.roots) * (depth * NANOSECONDS_A_STEP + self.leaves.shape[1])

    def add(self, terms: np.ndarray, scores: np.ndarray) -> None:
        _add_trees(terms, *self, scores)

    def check(self, width: int, outputs: int) -> None:
        ensure_array(self.nodes, np.int32, (None, 5), "the nodes")
        ensure_array(self.subsets, np.uint8, (None, SUBSET_BYTES), "the subsets")
        count = len(self.nodes)
        ensure_array(self.thresholds, np.float32, (count,), "the thresholds")
        ensure_finite(self.leaves, np.float64, (None, None), "the leaves")
        ensure(self.leaves.size, "the leaves")
        ensure_array(self.roots, np.int32, (None, 2), "the roots")
        limits = [count, outputs - self.leaves.shape[1] + 1]
        ensure(len(self.roots) and (self.roots >= 0) & (self.roots < limits), "the roots")
        is_leaf = self.nodes[:, FEATURE] == LEAF
        leaves = self.nodes[is_leaf, LEFT]
        ensure((leaves >= 0) & (leaves < len(self.leaves)), "the leaves")
        splits = np.flatnonzero(~is_leaf)
        features, children = self.nodes[splits, FEATURE], self.nodes[splits, LEFT:SUBSET]
        subsets = self.nodes[splits, SUBSET]
        ensure((subsets >= NO_SUBSET) & (subsets < len(self.subsets)), "the subsets")
        ensure((features >= 0) & (features < width), "the splits")
        ensure((children > splits[:, None]) & (children < count), "the branches")


@kernel("void(f4[:, ::1], f8[:, ::1], f8[:, ::1])")
def _add_weighted(terms: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    # Unlike BLAS, this gives a row the same sum alone as in a batch.
    for row in range(len(terms)):
        for output in range(len(weights)):
            total = 0.0
            for term in range(weights.shape[1]):
                total += terms[row, term] * weights[output, term]
            out[row, output] += total


class Weights(NamedTuple):
    """A row for each score, and a column for each term."""

    weights: np.ndarray

    @property
    def cost(self) -> float:
        return self.weights.size

    def add(self, terms: np.ndarray, scores: np.ndarray) -> None:
        _add_weighted(terms, self.weights, scores)

    def check(self, width: int, outputs: int) -> None:
        ensure_finite(self.weights, np.float64, (outputs, width), "the weights")


@kernel("void(f4[:, ::1], f4[:, ::1], f8[:, ::1], i8, b1, f8[:, ::1])")
def _add_neighbours(
    terms: np.ndarray,
    points: np.ndarray,
    answers: np.ndarray,
    count: int,
    is_weighted: bool,
    out: np.ndarray,
) -> None:
    squares = np.empty(points.shape[1], np.float32)
    nearest, least = np.empty(count, np.int64), np.empty(count, np.float64)
    for row in range(len(terms)):
        for point in range(len(squares)):
            squares[point] = 0
        for term in range(len(points)):
            value = terms[row, term]
            for point in range(len(squares)):
                gap = points[term, point] - value
                squares[point] += gap * gap
        for point in range(len(squares)):
            if point < count or squares[point] < least[count - 1]:
                at = min(point, count - 1)
                while at and least[at - 1] > squares[point]:
                    nearest[at], least[at] = nearest[at - 1], least[at - 1]
                    at -= 1
                nearest[at], least[at] = point, squares[point]
        total = 0.0
        for at in range(count):
            least[at] = 1 / (least[at] + 1e-12) if is_weighted else 1.0
            total += least[at]
        for at in range(count):
            for output in range(answers.shape[1]):
                out[row, output] += answers[nearest[at], output] * least[at] / total


class Neighbours(NamedTuple):
    """`points` has a column a point. `vote` is how many vote, and 1 to weigh them by 1/d²."""

    points: np.ndarray
    answers: np.ndarray
    vote: np.ndarray

    @property
    def cost(self) -> float:
        return self.points.size / 2 + len(self.answers) * 2 + int(self.vote[0]) ** 2 * 4

    def add(self, terms: np.ndarray, scores: np.ndarray) -> None:
        count, is_weighted = self.vote.tolist()
        _add_neighbours(terms, self.points, self.answers, count, bool(is_weighted), scores)

    def check(self, width: int, outputs: int) -> None:
        ensure_finite(self.points, np.float32, (width, None), "the neighbours")
        ensure_finite(self.answers, np.float64, (self.points.shape[1], outputs), "the answers")
        ensure_array(self.vote, np.int64, (2,), "the votes")
        ensure(0 < self.vote[0] <= len(self.answers), "the votes")


type Scorer = Trees | Weights | Neighbours
