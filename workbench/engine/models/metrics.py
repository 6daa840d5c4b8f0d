"""Scores of answers: a column of numbers, or a column of probabilities for each class.

With two classes, precision, recall and F1 are those of the second. With more, they and AUC are
the mean over the classes that occur.
"""

import math

import numpy as np

CLASSIFICATION, REGRESSION = TASKS = ("classification", "regression")
# The first of each is the default.
METRICS = {
    CLASSIFICATION: (
        "log_loss",
        "accuracy",
        "balanced_accuracy",
        "f1",
        "precision",
        "recall",
        "auc",
    ),
    REGRESSION: ("rmse", "mae", "mape", "r2"),
}
LOWER_IS_BETTER = {"log_loss", "rmse", "mae", "mape"}
LEAST_PROBABILITY = 1e-15


def score(metric: str, truth: np.ndarray, answers: np.ndarray, chosen: np.ndarray | None) -> float:
    """NaN where the rows do not define it. `chosen` has the classes, if not the likeliest."""
    if metric in METRICS[REGRESSION]:
        return _of_numbers(metric, truth, answers[:, 0])
    if metric == "log_loss":
        given = answers[np.arange(len(truth)), truth]
        return float(-np.log(np.maximum(given, LEAST_PROBABILITY)).mean())
    classes = answers.shape[1]
    if metric == "auc":
        scored = [1] if classes == 2 else np.unique(truth)
        return float(np.mean([_auc(truth == it, answers[:, it]) for it in scored]))
    return _of_classes(metric, truth, answers.argmax(1) if chosen is None else chosen, classes)


def scores(
    task: str, truth: np.ndarray, answers: np.ndarray, chosen: np.ndarray | None = None
) -> dict[str, float | None]:
    found = {metric: score(metric, truth, answers, chosen) for metric in METRICS[task]}
    return {metric: value if math.isfinite(value) else None for metric, value in found.items()}


def badness(metric: str, value: float | None) -> float:
    """A key that sorts the best score first."""
    if value is None or math.isnan(value):
        return math.inf
    return value if metric in LOWER_IS_BETTER else -value


def _of_numbers(metric: str, truth: np.ndarray, predicted: np.ndarray) -> float:
    errors = np.abs(predicted - truth)
    if metric == "mae":
        return float(errors.mean())
    if metric == "mape":
        counted = truth != 0
        return float((errors[counted] / np.abs(truth[counted])).mean()) if any(truth) else math.nan
    square = float(np.square(errors).mean())
    if metric == "rmse":
        return math.sqrt(square)
    variance = float(truth.var())
    return 1 - square / variance if variance else math.nan


def _of_classes(metric: str, truth: np.ndarray, chosen: np.ndarray, classes: int) -> float:
    right = np.bincount(truth[truth == chosen], minlength=classes)
    actual, said = np.bincount(truth, minlength=classes), np.bincount(chosen, minlength=classes)
    if metric == "accuracy":
        return float(right.sum() / len(truth))
    if metric == "balanced_accuracy":
        return float((right[actual > 0] / actual[actual > 0]).mean())
    totals = {"precision": said, "recall": actual, "f1": (said + actual) / 2}[metric]
    each = right / np.maximum(totals, 0.5)
    return float(each[1] if classes == 2 else each[actual + said > 0].mean())


def _auc(is_positive: np.ndarray, probabilities: np.ndarray) -> float:
    positive, negative = np.sort(probabilities[is_positive]), np.sort(probabilities[~is_positive])
    if not len(positive) or not len(negative):
        return math.nan
    below, not_above = (np.searchsorted(negative, positive, side) for side in ("left", "right"))
    return float((below.sum() + not_above.sum()) / (2 * len(positive) * len(negative)))
