"""Which rows train and which rows test."""

from typing import NamedTuple

import numpy as np

from workbench.engine.errors import ModelError
from workbench.engine.models.problem import Problem

HELD_OUT_SHARE, MOST_HELD_OUT = 0.15, 30_000
# Every trial keeps a probability for each class and held-out row.
MOST_ANSWERS = 1_000_000
FEWEST_TO_HOLD_OUT = 3000


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray


def count_folds(problem: Problem, seconds: float) -> int:
    """As many as leave time for a search. 1 is a single set of held-out rows."""
    rows, fits = len(problem.truth), seconds / problem.effort
    if fits >= (60 if rows < FEWEST_TO_HOLD_OUT else 120):
        return 5
    return 3 if rows < FEWEST_TO_HOLD_OUT or (fits >= 50 and rows < 20_000) else 1


def make_folds(problem: Problem, count: int) -> list[Fold]:
    """No group is on both sides of a fold, and every test row is later than all training rows."""
    rows = len(problem.truth)
    share = min(HELD_OUT_SHARE, MOST_HELD_OUT / rows, MOST_ANSWERS / rows / (problem.classes or 1))
    pairs = []
    if problem.times is None:
        piles = _deal(problem, count if count > 1 else round(1 / share))
        last = piles.max()
        pairs = [(piles != at, piles == at) for at in range(0 if count > 1 else last, last + 1)]
    else:
        starts = _period_starts(problem.times, count, share)
        for at, start in enumerate(starts):
            is_earlier = problem.times < start
            is_tested = ~is_earlier
            if at + 1 < len(starts):
                is_tested &= problem.times < starts[at + 1]
            pairs.append(_part_groups(problem, is_earlier, is_tested, at))
    folds = [Fold(np.flatnonzero(train), np.flatnonzero(test)) for train, test in pairs]
    folds = [fold for fold in folds if len(fold.train) and len(fold.test)]
    if not folds:
        message = "The rows cannot be split into some to train on and others to test on."
        raise ModelError(message, hint="`time` needs several times, and `by` several groups.")
    return folds


def _deal(problem: Problem, count: int) -> np.ndarray:
    """Each row's pile, dealt by group or evenly by class. A class's only row is in none."""
    random = np.random.default_rng(problem.seed)
    if problem.groups is not None:
        sizes = np.bincount(problem.groups)
        return _deal_in_order(-sizes, count, random)[problem.groups]
    if not problem.classes:
        return random.permutation(len(problem.truth)) % count
    piles = _deal_in_order(problem.truth.astype(np.int16), count, random)
    piles[np.bincount(problem.truth)[problem.truth] == 1] = -1
    return piles


def _deal_in_order(keys: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    shuffled = random.permutation(len(keys))
    piles = np.empty(len(keys), np.int64)
    piles[shuffled[np.argsort(keys[shuffled], kind="stable")]] = np.arange(len(keys)) % count
    return piles


def _period_starts(times: np.ndarray, count: int, share: float) -> np.ndarray:
    """The later half of the rows in `count` periods, or one last period with `share` of them."""
    shares = np.linspace(0.5, 1, count, endpoint=False) if count > 1 else [1 - share]
    ordered = np.sort(times)
    second = min(np.searchsorted(ordered, ordered[0], "right"), len(times) - 1)
    return np.unique(ordered[[max(int(it * len(times)), second) for it in shares]])


def _part_groups(
    problem: Problem, is_earlier: np.ndarray, is_tested: np.ndarray, turn: int
) -> tuple[np.ndarray, np.ndarray]:
    """Of the groups on both sides, one in four stays in the test and the others in training."""
    if problem.groups is None:
        return is_earlier, is_tested
    shared = np.intersect1d(problem.groups[is_earlier], problem.groups[is_tested])
    shuffled = np.random.default_rng(problem.seed).permutation(shared)
    tested = np.roll(shuffled, -turn)[::4]
    trains = is_earlier & ~np.isin(problem.groups, tested)
    return trains, is_tested & ~np.isin(problem.groups, np.setdiff1d(shared, tested))


def describe(problem: Problem, folds: list[Fold]) -> str:
    kinds = [("later rows", problem.times), ("unseen groups", problem.groups)]
    kind = " of ".join(name for name, given in kinds if given is not None)
    if len(folds) == 1:
        text = f"{len(folds[0].test):,} held-out rows"
    else:
        text = f"{len(folds)}-fold cross-validation"
    return f"{text} ({kind})" if kind else text
