"""Linear models and nearest neighbours."""

import threading

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from workbench.engine.models.budget import Deadline, limit_threads
from workbench.engine.models.lesson import Fitted, Lesson, Settings
from workbench.engine.models.problem import sample_rows, trees_a_round
from workbench.engine.models.scorers import Neighbours, Weights

FEWEST_ROWS = 200
STEPS, STEPS_AT_ONCE = 200, 40
# Rough seconds for a multiplication in a solver, and for a term of a distance.
SECONDS_A_PRODUCT, SECONDS_A_DISTANCE = 1e-9, 1e-9
MOST_POINT_CELLS = 300_000
# BLAS's threads belong to the whole process.
_blas_lock = threading.Lock()


def fit_linear(lesson: Lesson, settings: Settings, deadline: Deadline) -> Fitted:
    width = lesson.encoder.width
    passes = STEPS * (1 + trees_a_round(lesson.classes) / 8) if lesson.classes else 20 + width / 8
    rows = _rows_within(lesson, deadline.left() / (width * passes * SECONDS_A_PRODUCT))
    terms, aims = lesson.terms[rows].astype(float), lesson.aims[rows]
    with _blas_lock, limit_threads("blas", 1):
        if lesson.classes:
            fitted = LogisticRegression(
                alpha=settings["penalty"], max_iter=STEPS_AT_ONCE, warm_start=True
            )
            for _ in range(STEPS // STEPS_AT_ONCE):
                before = deadline.left()
                has_converged = fitted.fit(terms, aims).n_iter_.max() < STEPS_AT_ONCE
                if has_converged or deadline.left() < before / 2:
                    break
        else:
            fitted = Ridge(alpha=settings["penalty"], copy_X=False).fit(terms, aims)
    weights = np.ascontiguousarray(lesson.spread(np.atleast_2d(fitted.coef_).T).T)
    return Fitted(lesson.member(Weights(weights), np.atleast_1d(fitted.intercept_)), settings)


def fit_neighbours(lesson: Lesson, settings: Settings, deadline: Deadline) -> Fitted:
    cells = lesson.encoder.width + 4
    seconds_a_point = max(lesson.tested_rows, 1) * cells * SECONDS_A_DISTANCE
    rows = _rows_within(lesson, min(MOST_POINT_CELLS / cells, deadline.left() / seconds_a_point))
    aims = lesson.aims[rows]
    answers = aims[:, None]
    if lesson.classes:
        answers = lesson.spread(answers == np.arange(len(lesson.present)))
    vote = np.array([min(settings["neighbours"], len(rows)), settings["weighted"]], np.int64)
    points = np.ascontiguousarray(lesson.terms[rows].T)
    return Fitted(lesson.member(Neighbours(points, np.ascontiguousarray(answers), vote)), settings)


def fit_constant(lesson: Lesson, settings: Settings) -> Fitted:
    """For rows that all have one class."""
    weights = Weights(np.zeros((lesson.outputs, lesson.encoder.width)))
    return Fitted(lesson.member(weights, np.zeros(1)), settings)


def _rows_within(lesson: Lesson, affordable: float) -> np.ndarray:
    size = int(min(max(affordable, FEWEST_ROWS), len(lesson.aims)))
    return sample_rows(lesson.aims, size, lesson.seed)
