"""Decision trees, random forests and extra trees, and their nodes as arrays."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import tree

from workbench.engine.columns import threads
from workbench.engine.jobs import current_job
from workbench.engine.models.budget import Deadline
from workbench.engine.models.lesson import Fitted, Lesson, Settings
from workbench.engine.models.problem import sample_rows
from workbench.engine.models.scorers import LEAF, NO_SUBSET, SUBSET, SUBSET_BYTES, Trees

MOST_LEAVES, MOST_LEAF_CELLS = 400_000, 2_000_000
FEWEST_TREES, FEWEST_ROWS = 24, 500
# A tree cannot be interrupted, so its rows are limited to about this many seconds.
LONGEST_TREE, SECONDS_A_CELL = 2.0, 8e-7
CELLS_FOR_THREADS = 5000


def fit_forest(
    lesson: Lesson, settings: Settings, deadline: Deadline, *, is_extra: bool = False
) -> Fitted:
    """Trees are grown one by one, as a forest of scikit-learn's could not stop at a deadline."""
    count, share = settings.get("trees", 1), settings.get("feature_share", 1.0)
    tried = max(1, round(share * lesson.encoder.width))
    seconds_a_row = (tried + 2 + lesson.outputs / 4) * SECONDS_A_CELL / (3 if is_extra else 1)
    seconds_a_tree = min(deadline.left() / min(count * 2, FEWEST_TREES), LONGEST_TREE)
    size = min(len(lesson.aims), max(FEWEST_ROWS, int(seconds_a_tree / seconds_a_row)))
    most_leaves = min(MOST_LEAVES, MOST_LEAF_CELLS / lesson.outputs) / count
    kind = tree.DecisionTreeClassifier if lesson.classes else tree.DecisionTreeRegressor

    def grow(number: int) -> Trees:
        random = np.random.default_rng([lesson.seed, number])
        seed = int(random.integers(2**31))
        rows = sample_rows(lesson.aims, size, seed)
        is_bagged = count > 1 and not is_extra and size == len(lesson.aims)
        draws = np.bincount(random.integers(size, size=size), minlength=size) if is_bagged else None
        fitted = kind(
            splitter="random" if is_extra else "best",
            max_depth=settings.get("depth"),
            max_features=tried,
            min_samples_leaf=max(settings["leaf_rows"], math.ceil(size / most_leaves / 1.5)),
            random_state=seed,
        ).fit(lesson.terms[rows], lesson.aims[rows], sample_weight=draws)
        return _as_arrays(fitted.tree_, lesson)

    workers = current_job().threads if size * tried > CELLS_FOR_THREADS else 1
    grown: list[Trees] = []
    while len(grown) < count:
        before = deadline.left()
        numbers = range(len(grown), min(len(grown) + workers, count))
        others = [threads.start(functools.partial(grow, number)) for number in numbers[1:]]
        grown += [grow(numbers[0]), *(task.result() for task in others)]
        if deadline.left() < before / 2:
            break
    forest = _join(grown)
    forest.leaves[:] /= len(grown)
    return Fitted(lesson.member(forest), settings | ({"trees": len(grown)} if count > 1 else {}))


def _as_arrays(fitted: Any, lesson: Lesson) -> Trees:
    is_leaf = fitted.children_left < 0
    nodes = make_nodes(
        is_leaf,
        fitted.feature,
        fitted.children_left,
        fitted.children_right,
        fitted.missing_go_to_left,
    )
    leaves = lesson.spread(fitted.value[is_leaf, 0])
    roots, subsets = np.zeros((1, 2), np.int32), np.zeros((0, SUBSET_BYTES), np.uint8)
    return Trees(nodes, round_down(fitted.threshold), leaves, roots, subsets)


def make_nodes(
    is_leaf: np.ndarray,
    features: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    gaps_go_left: np.ndarray,
) -> np.ndarray:
    nodes = np.full((len(is_leaf), SUBSET + 1), NO_SUBSET, np.int32)
    nodes[:, :SUBSET].T[:] = features, left, right, np.where(gaps_go_left, left, right)
    nodes[is_leaf] = LEAF
    nodes[is_leaf, 1] = np.arange(is_leaf.sum())
    return nodes


def round_down(thresholds: np.ndarray) -> np.ndarray:
    """Thresholds in float32 that part every float32 as the given ones do."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def _join(parts: Sequence[Trees]) -> Trees:
    """Renumbers the parts in place."""
    nodes = leaves = 0
    for part in parts:
        part.nodes[:, 1:SUBSET] += np.where(part.nodes[:, :1] == LEAF, leaves, nodes)
        part.roots[:, 0] += nodes
        nodes, leaves = nodes + len(part.nodes), leaves + len(part.leaves)
    return Trees._make(np.concatenate(arrays) for arrays in zip(*parts, strict=True))
