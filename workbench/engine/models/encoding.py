"""Fitting the terms of an encoder to the rows that train, and to no others."""

import itertools
import math

import numpy as np

from workbench.engine.models import terms
from workbench.engine.models.inputs import CALENDAR, CATEGORY, FIRST_CODE, INSTANT
from workbench.engine.models.problem import Problem
from workbench.engine.models.terms import LARGEST, Encoder

# Trees take gaps as they are. The others need them filled, and "robust" also tames long tails.
# Trees split a category by its mean target, or into any two subsets.
BY_MEANS, BY_SUBSETS = FOR_TREES = ("means", "subsets")
STANDARD, ROBUST = "standard", "robust"
MOST_IN_SUBSETS = 255
CELLS_FOR_SCALES = 200_000
FLAGS_FOR_TREES, FLAGS_IN_ALL = 8, 400
MOST_MEANS = 8
# With fewer rows a category, a mean that includes a row's own target would give that away.
ROWS_FOR_PLAIN_MEANS, INNER_FOLDS = 300, 5
MOST_FACTORS = 20
CYCLES = {"month": 12, "weekday": 7, "hour": 24}


def fit_encoder(
    problem: Problem, rows: np.ndarray, scaling: str, polynomial: bool
) -> tuple[Encoder, np.ndarray, list[int]]:
    """The encoder, the terms to train on, and which of them are the codes of categories."""
    draft = _Draft(problem, rows, scaling)
    categories = [at for at, it in enumerate(problem.inputs) if it.kind == CATEGORY]
    most_flags = max(4, FLAGS_IN_ALL // max(len(categories), 1))
    for source in range(problem.values.shape[1]):
        if source in categories:
            draft.add_category(source, FLAGS_FOR_TREES if scaling in FOR_TREES else most_flags)
        else:
            draft.add_number(source)
    if scaling not in FOR_TREES:
        draft.add_cycles()
    if polynomial:
        draft.add_products()
    encoder = draft.finish()
    expanded = encoder.expand(draft.values)
    for term, column in draft.out_of_fold.items():
        expanded[:, term] = column
    return encoder, expanded, draft.codes


def most_terms(problem: Problem, polynomial: bool) -> int:
    """About how wide the terms get where categories become flags."""
    flags = min(FLAGS_IN_ALL, sum(len(it.categories) for it in problem.inputs))
    cycles = sum(CYCLES.values()) * sum(it.kind == INSTANT for it in problem.inputs)
    width = problem.values.shape[1] + flags + cycles
    return width + polynomial * min(width, MOST_FACTORS) ** 2 // 2


class _Draft:
    def __init__(self, problem: Problem, rows: np.ndarray, scaling: str) -> None:
        self._problem, self._scaling = problem, scaling
        self.values = problem.values.take(rows, axis=0)
        self.out_of_fold: dict[int, np.ndarray] = {}
        self.codes: list[int] = []
        self._steps: list[tuple[int, int, int, int]] = []
        self._numbers: list[tuple[float, ...]] = []
        self._tables = [np.zeros(0)]

        random = np.random.default_rng(problem.seed)
        size = min(len(rows), max(1000, CELLS_FOR_SCALES // self.values.shape[1]))
        self._sampled = random.choice(len(rows), size, replace=False)
        self._sample = self.values[self._sampled]
        self._aims = _aims(problem.truth[rows], problem.classes)
        groups = np.arange(len(rows)) if problem.groups is None else problem.groups[rows]
        self._inner = random.integers(INNER_FOLDS, size=groups.max() + 1)[groups]

    def finish(self) -> Encoder:
        steps, numbers = np.array(self._steps, np.int64), np.array(self._numbers, float)
        return Encoder(steps, numbers, np.concatenate(self._tables))

    def add_number(self, source: int) -> None:
        column = self._sample[:, source]
        if self._scaling == STANDARD:
            column = self.values[:, source]  # a sample could miss the few large values
        finite = np.sort(column[np.abs(column) < 1e150])
        if not len(finite):
            finite = np.zeros(1)
        low, centre, high = finite[np.arange(1, 4) * len(finite) // 4]
        scale = (high - low) or np.abs(finite - centre).mean() * 4 or 1
        if self._scaling in FOR_TREES:
            self._add(terms.SCALED, source, numbers=(centre, scale, math.nan, -LARGEST, LARGEST))
            return
        if self._scaling == STANDARD and finite[0] < finite[-1]:
            centre, scale = finite.mean(), finite.std() or 1
        ends = np.clip((finite[[0, -1]] - centre) / scale, -LARGEST, LARGEST)
        operation = terms.SCALED if self._scaling == STANDARD else terms.SQUASHED
        self._add(operation, source, numbers=(centre, scale, 0, *ends))
        if np.isnan(column).any():
            self._add(terms.IS_GAP, source)

    def add_category(self, source: int, most_flags: int) -> None:
        codes = self.values[:, source].astype(np.int64)
        size = len(self._problem.inputs[source].categories) + FIRST_CODE
        counts = np.bincount(codes, minlength=size)
        present = int(np.count_nonzero(counts))
        if self._scaling == BY_SUBSETS and present <= MOST_IN_SUBSETS:
            self.codes.append(len(self._steps))
            self._add_table(source, np.where(counts > 0, np.cumsum(counts > 0) - 1, np.nan))
            return
        are_few = present <= most_flags
        if are_few or self._scaling not in FOR_TREES:
            for code in np.argsort(-counts, kind="stable")[: min(present, most_flags)]:
                self._add(terms.IS_WITHIN, source, code, 1)
        if not are_few and self._scaling in FOR_TREES:
            self._add_table(source, counts / len(codes))
        if not are_few or (self._scaling in FOR_TREES and present > 3 and len(self._aims) == 1):
            is_plain = are_few or len(codes) >= ROWS_FOR_PLAIN_MEANS * present
            for aim in self._aims:
                self._add_means(source, codes, counts, aim, is_plain)

    def add_cycles(self) -> None:
        """A flag for each month, weekday and hour that occurs."""
        inputs = self._problem.inputs
        instants = sum(it.kind == INSTANT for it in inputs)
        parts = (part for part in CALENDAR for _ in range(instants))
        for source, part in enumerate(parts, len(inputs)):
            seen = np.intersect1d(np.floor(self._sample[:, source]), range(CYCLES.get(part, 0)))
            for value in seen if len(seen) > 1 else ():
                self._add(terms.IS_WITHIN, source, int(value), 1)

    def add_products(self) -> None:
        """Squares and pairs of the terms that go most with the target, numbers before flags."""
        sample = self.finish().expand(self._sample).astype(float)
        sample -= sample.mean(axis=0)
        covariances = np.abs(self._aims[:, self._sampled] @ sample).max(axis=0)
        strengths = covariances / (np.linalg.norm(sample, axis=0) + 1e-12)
        is_number = np.array([step[0] in (terms.SCALED, terms.SQUASHED) for step in self._steps])
        ranked = (it for it in np.lexsort((-strengths, ~is_number)) if it not in self.out_of_fold)
        factors = list(itertools.islice(ranked, MOST_FACTORS))
        for left, right in itertools.combinations_with_replacement(factors, 2):
            if is_number[left] or self._steps[left][1] != self._steps[right][1]:
                self._add(terms.PRODUCT, left, right)

    def _add_means(
        self, source: int, codes: np.ndarray, counts: np.ndarray, aim: np.ndarray, is_plain: bool
    ) -> None:
        """The aim's mean in each category, shrunk to 0 by how little the categories differ."""
        sums = np.bincount(codes, aim, len(counts))
        explained = (sums**2 / np.maximum(counts, 1)).sum() - np.count_nonzero(counts)
        between = np.clip(explained / len(codes), 0.01, 0.9)
        prior_rows = (1 - between) / between
        if not is_plain:
            cells = codes * INNER_FOLDS + self._inner
            other_sums = sums[codes] - np.bincount(cells, aim)[cells]
            other_counts = counts[codes] - np.bincount(cells)[cells]
            self.out_of_fold[len(self._steps)] = other_sums / (other_counts + prior_rows)
        self._add_table(source, sums / (counts + prior_rows))

    def _add_table(self, source: int, table: np.ndarray) -> None:
        self._add(terms.LOOKED_UP, source, sum(map(len, self._tables)), len(table))
        self._tables.append(table)

    def _add(
        self,
        operation: int,
        source: int,
        first: int = 0,
        length: int = 0,
        numbers: tuple[float, ...] = (0, 1, 0, 0, 0),
    ) -> None:
        self._steps.append((operation, source, first, length))
        self._numbers.append(numbers)


def _aims(truth: np.ndarray, classes: int) -> np.ndarray:
    """Standardised rows for the target, or for each of its commonest classes."""
    if classes > 2:
        commonest = np.argsort(-np.bincount(truth), kind="stable")[:MOST_MEANS]
        aims = (truth == commonest[:, None]).astype(float)
    else:
        aims = truth[None].astype(float)
    aims -= aims.mean(axis=1, keepdims=True)
    spreads = aims.std(axis=1, keepdims=True)
    return aims / np.where(spreads > 0, spreads, 1)
