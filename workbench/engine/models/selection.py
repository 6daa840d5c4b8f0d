"""Choosing an ensemble from the trials' answers, and scoring that choice on rows it did not see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.engine.models import metrics
from workbench.engine.models.ensemble import Member
from workbench.engine.models.families import Candidate
from workbench.engine.models.lesson import Settings

POOL_A_FAMILY, PICKS, MOST_MEMBERS = 3, 12, 7
MOST_RESAMPLES, RESAMPLED_ROWS = 16, 15_000
# What keeps a single prediction well under a millisecond.
MOST_NANOSECONDS = 450_000
LEAST_PROBABILITY = 1e-5
# For these metrics it pays to name a rare class before it is the likeliest.
TILTED = ("f1", "balanced_accuracy")
TILTS = (0, 0.15, 0.3, 0.45, 0.6, 0.8, 1)


@dataclass(eq=False)
class Trial:
    """`losses` and `badness` have an entry for leaving out each block, and a last for all rows.

    `members` has one for each fold, and is emptied once the trial can no longer be chosen.
    """

    candidate: Candidate
    settled: Settings
    members: list[Member]
    answers: np.ndarray
    rows: int
    seconds: float
    cost: float
    losses: list[float]
    badness: list[float]
    scores: dict[str, float | None]


class Choice(NamedTuple):
    shares: dict[Trial, float]
    favour: np.ndarray

    def answers(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.sum([trial.answers[rows] * share for trial, share in self.shares.items()], axis=0)

    def classes(self, answers: np.ndarray) -> np.ndarray:
        return (answers * self.favour).argmax(axis=1)


class Judge:
    """Knows the truth of the tested rows, which `blocks` cuts into independent parts."""

    def __init__(
        self, truth: np.ndarray, blocks: np.ndarray, priors: np.ndarray, metric: str, blends: bool
    ) -> None:
        self.truth, self.metric = truth, metric
        self._priors, self._blends = priors, blends
        self._blocks = [np.flatnonzero(blocks == it) for it in np.unique(blocks)]
        # With a single block there is nothing to leave out.
        others = [np.flatnonzero(blocks != it) for it in np.unique(blocks)]
        self._views = [rows if len(rows) else np.arange(len(truth)) for rows in others]
        self._views.append(np.arange(len(truth)))

    def weigh(self, answers: np.ndarray) -> tuple[list[float], list[float]]:
        """A trial's `losses` and `badness`."""
        misses = self._misses(self.truth, answers)
        losses = [float(self._loss(misses[rows])) for rows in self._views]
        return losses, [self._badness(rows, answers[rows], None) for rows in self._views]

    def loss(self, truth: np.ndarray, answers: np.ndarray) -> float:
        """Log loss for classes, and the metric's own kind of error for numbers."""
        return float(self._loss(self._misses(truth, answers)))

    def pool(self, trials: Sequence[Trial], view: int = -1) -> list[Trial]:
        """The best trial by the metric, then the best few of each family."""
        leader = min(trials, key=lambda trial: (trial.badness[view], trial.losses[view]))
        families: dict[str, list[Trial]] = {}
        for trial in sorted(trials, key=lambda trial: trial.losses[view]):
            families.setdefault(trial.candidate.algorithm, []).append(trial)
        best = (trial for ranked in families.values() for trial in ranked[:POOL_A_FAMILY])
        return list(dict.fromkeys([leader, *best]))

    def choose(self, trials: Sequence[Trial], view: int = -1) -> Choice:
        pool, rows = self.pool(trials, view), self._views[view]
        mixes = [self._blend(pool, rows)] if self._blends else []
        options = []
        for shares in (*mixes, {pool[0]: 1.0}):
            answers = Choice(shares, self._priors).answers(rows)
            for tilt in TILTS if self.metric in TILTED else TILTS[:1]:
                choice = Choice(shares, self._priors**-tilt)
                options.append((self._badness(rows, answers, choice.classes(answers)), choice))
        return min(options, key=lambda option: option[0])[1]

    def answer_unseen(self, trials: Sequence[Trial]) -> tuple[np.ndarray, np.ndarray]:
        """Each block's answers and classes, from the choice that the other blocks lead to."""
        answers = np.empty(trials[0].answers.shape)
        classes = np.empty(len(answers), np.int64)
        for view, rows in enumerate(self._blocks):
            choice = self.choose(trials, view)
            answers[rows] = choice.answers(rows)
            classes[rows] = choice.classes(answers[rows])
        return answers, classes

    def _blend(self, pool: Sequence[Trial], rows: np.ndarray) -> dict[Trial, float]:
        """Few rows favour some trial by chance, so blends of resampled rows are mixed in."""
        misses = np.array([self._misses(self.truth, trial.answers)[rows] for trial in pool])
        costs = np.array([trial.cost for trial in pool])
        shares = plain = self._pick(misses)
        if resamples := min(MOST_RESAMPLES, RESAMPLED_ROWS // len(rows)):
            draws = np.random.default_rng(0).integers(len(rows), size=(resamples, len(rows)))
            steady = np.mean([self._pick(misses[:, drawn]) for drawn in draws], axis=0)
            for weight in (1, 0.5, 0.25):
                shares = _trim(weight * steady + (1 - weight) * plain, costs)
                if self._loss(shares @ misses) <= self._loss(misses).min():
                    break
        shares = _trim(shares, costs)
        order = np.argsort(-shares, kind="stable")
        return {pool[at]: float(shares[at]) for at in order if shares[at]}

    def _pick(self, misses: np.ndarray) -> np.ndarray:
        """Caruana's selection: add, again and again, the trial that helps the mean most."""
        picks, total = np.zeros(len(misses)), np.zeros(misses.shape[1])
        steps = []
        for count in range(1, PICKS + 1):
            losses = self._loss((total + misses) / count)
            pick = losses.argmin()
            picks[pick] += 1
            total += misses[pick]
            steps.append((losses[pick], picks / count))
        return min(steps, key=lambda step: step[0])[1]

    def _misses(self, truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """One number a row that decides its loss, and that mixes as the answers do."""
        if self.metric in metrics.METRICS[metrics.CLASSIFICATION]:
            return answers[np.arange(len(truth)), truth]
        errors = answers[:, 0] - truth
        return errors / np.where(truth == 0, np.inf, truth) if self.metric == "mape" else errors

    def _loss(self, misses: np.ndarray) -> np.ndarray:
        if self.metric in metrics.METRICS[metrics.CLASSIFICATION]:
            return -np.log(np.maximum(misses, LEAST_PROBABILITY)).mean(axis=-1)
        if self.metric in ("mae", "mape"):
            return np.abs(misses).mean(axis=-1)
        return np.sqrt(np.square(misses).mean(axis=-1))

    def _badness(self, rows: np.ndarray, answers: np.ndarray, chosen: np.ndarray | None) -> float:
        score = metrics.score(self.metric, self.truth[rows], answers, chosen)
        return metrics.badness(self.metric, score)


def _trim(shares: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Only the largest shares, as far as a single prediction has time for them."""
    kept = np.zeros(len(shares))
    for at in np.argsort(-shares, kind="stable")[:MOST_MEMBERS]:
        if not kept.any() or costs[kept > 0].sum() + costs[at] <= MOST_NANOSECONDS:
            kept[at] = shares[at]
    return kept / kept.sum()
