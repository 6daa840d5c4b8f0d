"""Gradient boosting that keeps a deadline.

scikit-learn has no public way to stop a fit or to read its trees, so this uses private names.
Each fit is compared with its public predictions, so a release that changes them is an error.
"""

import itertools
import math
from time import monotonic
from typing import Any

import numpy as np
import sklearn
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from workbench.engine.columns.offsets import offsets_of
from workbench.engine.errors import ModelError
from workbench.engine.models.budget import Deadline, limit_threads
from workbench.engine.models.forests import make_nodes, round_down
from workbench.engine.models.lesson import Fitted, Lesson, Settings
from workbench.engine.models.problem import trees_a_round
from workbench.engine.models.scorers import NANOSECONDS_A_STEP, NO_SUBSET, SUBSET, Trees

# With fewer test rows, stopping by them would be noisy, and would flatter the score.
FEWEST_TO_STOP_BY = 500
MOST_ROUNDS, MOST_NANOSECONDS = 2000, 250_000
# Rounds times the learning rate: what a fit usually needs, and how long to wait for a gain.
USUAL_DISTANCE, PATIENCE = 25, 1.5
HIGHEST_RATE, ROUNDS_TO_TIME = 0.3, 4
SECONDS_A_TREE_TO_READ = 3e-5
CELLS_A_THREAD = 200_000
ROUNDS_COMPARED, ROWS_COMPARED = 3, 64


class _Supervisor:
    """Stops a fit, and raises its learning rate if the time allows too few rounds."""

    def __init__(self, deadline: Deadline, wanted: float) -> None:
        self._deadline, self._wanted = deadline, wanted
        self._started = 0.0
        self.losses: list[float] = []
        self.best = 0

    def should_stop(self, booster: Any, loss: float | None) -> bool:
        done, left = len(self.losses), self._deadline.left()
        self.losses.append(-done if loss is None else loss)
        if not done:
            self._started = monotonic()
            return False
        if done == 1 or self.losses[done] < self.losses[self.best]:
            self.best = done
        pace = (monotonic() - self._started) / done
        if done == ROUNDS_TO_TIME and (possible := done + max(left, 0) / pace) < self._wanted:
            booster.learning_rate = _raised(booster.learning_rate, self._wanted / possible)
        reading = done * booster.n_trees_per_iteration_ * SECONDS_A_TREE_TO_READ
        return left < pace + reading or done - self.best > PATIENCE / booster.learning_rate


class _Supervised:
    supervisor: _Supervisor
    _loss: Any

    def _check_early_stopping_loss(
        self, *, raw_predictions_val: Any, y_val: Any, **_others: Any
    ) -> bool:
        loss = None if y_val is None else self._loss(y_val, raw_predictions_val)
        return self.supervisor.should_stop(self, loss)


class _Classifier(_Supervised, HistGradientBoostingClassifier):
    pass


class _Regressor(_Supervised, HistGradientBoostingRegressor):
    pass


def fit_boosting(lesson: Lesson, settings: Settings, deadline: Deadline) -> Fitted:
    try:
        booster, rounds = train_booster(lesson, settings, deadline)
        if not rounds or not _predicts_alike(booster, min(rounds, ROUNDS_COMPARED), lesson):
            raise _unknown_release()
        member = lesson.member(_as_arrays(booster, rounds, lesson), booster._baseline_prediction)
    except (AttributeError, LookupError, TypeError) as error:
        raise _unknown_release() from error
    rate = float(f"{booster.learning_rate:.2g}")
    return Fitted(member, settings | {"rounds": rounds, "rate": rate})


def _predicts_alike(booster: Any, rounds: int, lesson: Lesson) -> bool:
    """Whether the first rounds, as we read them, score some rows as scikit-learn does."""
    terms = np.ascontiguousarray(lesson.terms[:: 1 + len(lesson.terms) // ROWS_COMPARED])
    scores = np.zeros((len(terms), lesson.outputs))
    _as_arrays(booster, rounds, lesson).add(terms, scores)
    scores += lesson.spread(booster._baseline_prediction.ravel())
    stages = booster.staged_decision_function if lesson.classes else booster.staged_predict
    with limit_threads("openmp", 1):
        expected = next(itertools.islice(stages(terms), rounds - 1, None))
    return np.allclose(scores, lesson.spread(expected.reshape(len(terms), -1)))


def _unknown_release() -> ModelError:
    message = f"Gradient boosting does not work with scikit-learn {sklearn.__version__}."
    return ModelError(message, hint="Upgrade Workbench, or name other `algorithms`.")


def train_booster(lesson: Lesson, settings: Settings, deadline: Deadline) -> tuple[Any, int]:
    """The estimator, and how many of its rounds to keep."""
    rate, rounds = settings["rate"], settings["rounds"]
    stopping: dict[str, np.ndarray] = {}
    wanted = rounds
    if lesson.tested_rows >= FEWEST_TO_STOP_BY:
        terms, aims = lesson.test_set()
        if len(aims) >= FEWEST_TO_STOP_BY:
            stopping = {"X_val": terms, "y_val": aims}
            rounds, wanted = MOST_ROUNDS, USUAL_DISTANCE / rate
    # A single row must stay quick to predict, however many classes there are.
    steps = (math.log2(settings["leaves"]) + 2) * trees_a_round(lesson.classes)
    rounds = max(10, min(rounds, int(MOST_NANOSECONDS / (steps * NANOSECONDS_A_STEP))))
    if rounds < wanted:
        rate, wanted = _raised(rate, wanted / rounds), rounds

    booster = (_Classifier if lesson.classes else _Regressor)(
        loss="log_loss" if lesson.classes else f"{settings['loss']}_error",
        learning_rate=rate,
        max_iter=rounds,
        max_leaf_nodes=settings["leaves"],
        min_samples_leaf=min(settings["leaf_rows"], max(1, len(lesson.aims) // 8)),
        l2_regularization=settings["penalty"],
        max_features=settings["feature_share"],
        categorical_features=lesson.is_category,
        early_stopping=True,
        validation_fraction=None,
        random_state=lesson.seed,
    )
    booster.supervisor = _Supervisor(deadline, wanted)
    threads = min(deadline.budget.free_threads(), 1 + lesson.terms.size // CELLS_A_THREAD)
    with limit_threads("openmp", threads):
        booster.fit(_without_empty_columns(lesson.terms), lesson.aims, **stopping)
    return booster, booster.supervisor.best


def _without_empty_columns(terms: np.ndarray) -> np.ndarray:
    """A column of nothing but gaps cannot be binned, so it becomes a constant."""
    empty = [at for at in np.flatnonzero(np.isnan(terms[0])) if np.isnan(terms[:, at]).all()]
    terms = terms.astype(float)
    terms[:, empty] = 0
    return terms


def _raised(rate: float, factor: float) -> float:
    return max(rate, min(HIGHEST_RATE, rate * factor))


def _as_arrays(booster: Any, rounds: int, lesson: Lesson) -> Trees:
    trees = [tree for trees in booster._predictors[:rounds] for tree in trees]
    joined = np.frombuffer(b"".join(tree.nodes.tobytes() for tree in trees), trees[0].nodes.dtype)
    sizes = np.array([len(tree.nodes) for tree in trees])
    firsts = offsets_of(sizes)[:-1]
    is_leaf, shift = joined["is_leaf"] == 1, np.repeat(firsts, sizes)
    # scikit-learn moves the categories in front of the other terms.
    features = np.argsort(~lesson.is_category, kind="stable")[joined["feature_idx"]]
    left, right = joined["left"] + shift, joined["right"] + shift
    nodes = make_nodes(is_leaf, features, left, right, joined["missing_go_to_left"])

    subsets = [tree.raw_left_cat_bitsets for tree in trees]
    first_subsets = offsets_of(np.array([len(it) for it in subsets]))[:-1]
    places = joined["bitset_idx"] + np.repeat(first_subsets, sizes)
    nodes[:, SUBSET] = np.where(joined["is_categorical"], places, NO_SUBSET)
    bits = np.concatenate(subsets).astype("<u4").view(np.uint8)

    outputs = np.tile(lesson.present[-booster.n_trees_per_iteration_ :], rounds)
    roots = np.column_stack([firsts, outputs]).astype(np.int32)
    leaves = joined["value"][is_leaf].reshape(-1, 1)
    return Trees(nodes, round_down(joined["num_threshold"]), leaves, roots, bits)
