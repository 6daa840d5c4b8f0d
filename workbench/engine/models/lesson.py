"""What one fit learns from, and how its scores become answers."""

from typing import Any, NamedTuple

import numpy as np

from workbench.engine.models import encoding
from workbench.engine.models.ensemble import Member
from workbench.engine.models.folds import Fold
from workbench.engine.models.problem import Problem
from workbench.engine.models.scorers import Scorer

type Settings = dict[str, Any]

# The score of a class that a fit has not seen, which a softmax turns into 0.
ABSENT = -1e4


class Fitted(NamedTuple):
    """`settings` are those that the fit ended up with, to be used again on all rows."""

    member: Member
    settings: Settings


class Lesson:
    """`aims` are standardised numbers, or places among the classes that are `present`."""

    def __init__(self, problem: Problem, fold: Fold, scaling: str, polynomial: bool) -> None:
        self.classes, self.seed = problem.classes, problem.seed
        fitted = encoding.fit_encoder(problem, fold.train, scaling, polynomial)
        self.encoder, self.terms, codes = fitted
        self.is_category = np.isin(np.arange(self.encoder.width), codes)
        self.tested_rows = len(fold.test)
        self._problem, self._fold = problem, fold
        truth = problem.truth[fold.train]
        if self.classes:
            self.present = np.flatnonzero(np.bincount(truth))
            self.aims = np.searchsorted(self.present, truth)
        else:
            self._centre, self._scale = float(truth.mean()), float(truth.std()) or 1.0
            self.present = np.zeros(1, np.int64)
            self.aims = (truth - self._centre) / self._scale

    @property
    def outputs(self) -> int:
        return self.classes or 1

    def test_set(self) -> tuple[np.ndarray, np.ndarray]:
        """The terms and aims of the test rows, but for those of absent classes."""
        rows = self._fold.test
        if self.classes:
            rows = rows[np.isin(self._problem.truth[rows], self.present)]
            aims = np.searchsorted(self.present, self._problem.truth[rows])
        else:
            aims = (self._problem.truth[rows] - self._centre) / self._scale
        return self.encoder.expand(self._problem.values[rows]), aims

    def spread(self, array: np.ndarray) -> np.ndarray:
        """Its last axis over all classes. A lone score belongs to the second of two classes."""
        wide = np.zeros((*array.shape[:-1], self.outputs))
        wide[..., self.present[-array.shape[-1] :]] = array
        return wide

    def member(self, scorer: Scorer, intercepts: np.ndarray | None = None) -> Member:
        """With `intercepts`, the scores of classes are logits, and otherwise probabilities."""
        base = np.zeros(self.outputs) if intercepts is None else self.spread(intercepts.ravel())
        if not self.classes:
            base = self._centre + self._scale * base
            return Member(self.encoder, scorer, base, self._scale, softmax=False)
        if intercepts is not None:
            base[np.setdiff1d(np.arange(self.classes), self.present)] = ABSENT
        return Member(self.encoder, scorer, base, 1.0, softmax=intercepts is not None)
