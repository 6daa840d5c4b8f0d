"""The rows that a search works on."""

from typing import NamedTuple

import numpy as np

from workbench.engine.models.inputs import Input
from workbench.engine.models.metrics import CLASSIFICATION, REGRESSION

# Rough costs of a hundred rounds of boosting, by which the sizes of a search are chosen.
SECONDS_A_HUNDRED_TREES, SECONDS_A_CELL = 0.1, 5e-7


class Problem(NamedTuple):
    """`values` have their calendar parts. `classes` is 0 where the truth is a number."""

    inputs: tuple[Input, ...]
    values: np.ndarray
    truth: np.ndarray
    classes: int
    groups: np.ndarray | None
    times: np.ndarray | None
    seed: int

    @property
    def task(self) -> str:
        return CLASSIFICATION if self.classes else REGRESSION

    @property
    def effort(self) -> float:
        """About the seconds that plain boosting takes on all rows."""
        cells = self.values.size + 4 * len(self.truth)
        return trees_a_round(self.classes) * (SECONDS_A_HUNDRED_TREES + cells * SECONDS_A_CELL)


def trees_a_round(classes: int) -> int:
    return classes if classes > 2 else 1


def sample_rows(truth: np.ndarray, size: int, seed: int) -> np.ndarray:
    """About `size` rows in order, among them some of every class where `truth` has classes."""
    if size >= len(truth):
        return np.arange(len(truth))
    random = np.random.default_rng(seed)
    is_kept = np.zeros(len(truth), bool)
    is_kept[random.choice(len(truth), size, replace=False, shuffle=False)] = True
    if truth.dtype.kind == "i":
        counts = np.bincount(truth)
        is_lost = np.bincount(truth[is_kept], minlength=len(counts)) == 0
        rows = np.flatnonzero(is_lost[truth])
        is_kept[rows[np.unique(truth[rows], return_index=True)[1]]] = True
    return np.flatnonzero(is_kept)
