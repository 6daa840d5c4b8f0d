"""The leaderboard, the fit and the importances of a finished search."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.models import explaining, metrics
from workbench.engine.models.ensemble import Ensemble
from workbench.engine.models.families import LINEAR
from workbench.engine.models.folds import Fold
from workbench.engine.models.problem import Problem, sample_rows
from workbench.engine.models.selection import Choice, Judge, Trial

ENSEMBLE, BASELINE, LOGISTIC = "ensemble", "baseline", "logistic"
POINTS_KEPT = 1000


def name_of(problem: Problem, trials: Sequence[Trial]) -> str:
    if len(trials) > 1:
        return ENSEMBLE
    algorithm = trials[0].candidate.algorithm
    return LOGISTIC if algorithm == LINEAR and problem.classes else algorithm


def leaderboard(
    problem: Problem, folds: Sequence[Fold], judge: Judge, trials: Sequence[Trial], choice: Choice
) -> pa.Table:
    """Every trial, their ensemble, and a baseline that ignores the columns, the best first."""
    answers = choice.answers()
    chosen = metrics.scores(problem.task, judge.truth, answers, choice.classes(answers))
    rows: list[dict[str, Any]] = []
    if len(choice.shares) > 1:
        settings = f"weighted mean of {len(choice.shares)}"
        rows.append({"algorithm": ENSEMBLE, **chosen, "settings": settings})
    for trial in sorted(trials, key=lambda trial: trial not in choice.shares):
        share = choice.shares.get(trial)
        rows.append(
            {
                "algorithm": name_of(problem, [trial]),
                **(chosen if share == 1 else trial.scores),
                "share": share,
                "rows": trial.rows,
                "seconds": trial.seconds,
                "settings": ", ".join(f"{name}={it}" for name, it in trial.settled.items()),
            }
        )
    guesses = np.concatenate([_guess(problem, fold) for fold in folds])
    guessed = metrics.scores(problem.task, judge.truth, guesses)
    settings = "the classes' shares" if problem.classes else "the mean"
    rows.append({"algorithm": BASELINE, **guessed, "settings": settings})
    rows.sort(key=lambda row: metrics.badness(judge.metric, row[judge.metric]))

    numbers = dict.fromkeys([judge.metric, *chosen, "share"], pa.float64())
    others = {"rows": pa.int64(), "seconds": pa.float64(), "settings": pa.string()}
    return pa.Table.from_pylist(rows, pa.schema({"algorithm": pa.string(), **numbers, **others}))


def _guess(problem: Problem, fold: Fold) -> np.ndarray:
    truth = problem.truth[fold.train]
    if not problem.classes:
        return np.full((len(fold.test), 1), truth.mean())
    return np.tile(np.bincount(truth, minlength=problem.classes) / len(truth), (len(fold.test), 1))


def fit_table(
    truth: np.ndarray, answers: np.ndarray, classes: np.ndarray, labels: pa.Array | None
) -> pa.Table:
    """The confusion of classes, or a sample of numbers and their predictions."""
    if labels is None:
        rows = sample_rows(truth, POINTS_KEPT, seed=0)
        return pa.table({"actual": truth[rows], "predicted": answers[rows, 0]})
    pairs, counts = np.unique(truth * len(labels) + classes, return_counts=True)
    actual, predicted = (labels.take(places) for places in np.divmod(pairs, len(labels)))
    return pa.table({"actual": actual, "predicted": predicted, "rows": counts})


def importances_later(
    problem: Problem, folds: Sequence[Fold], judge: Judge, choice: Choice
) -> Callable[[], pa.Table]:
    """Keeps each fold's own model and some of its test rows, so that the budget need not pay."""
    inputs, loss = problem.inputs, judge.loss
    kept = []
    for at, fold in enumerate(folds):
        members = [trial.members[at] for trial in choice.shares]
        size = explaining.SHUFFLED_ROWS[1]
        rows = fold.test[sample_rows(problem.truth[fold.test], size, problem.seed)]
        ensemble = Ensemble(members, list(choice.shares.values()))
        kept.append((ensemble, problem.values[rows, : len(inputs)], problem.truth[rows]))
    return explaining.Importances(inputs, kept, loss)
