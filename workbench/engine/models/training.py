"""`wb.automl`."""

import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from workbench.engine.errors import ModelError
from workbench.engine.jobs import as_job
from workbench.engine.models import metrics, options
from workbench.engine.models.budget import Budget

if TYPE_CHECKING:
    from workbench.engine.models.model import Model

MOST_FOLDS, MOST_TRIALS = 100, 100_000


@as_job
def automl(
    source: Any,
    target: str,
    *,
    seconds: float | None = None,
    trials: int | None = None,
    columns: str | Sequence[str] | None = None,
    time: str | None = None,
    by: str | Sequence[str] | None = None,
    task: str | None = None,
    metric: str | None = None,
    algorithms: str | Sequence[str] | None = None,
    ensemble: bool = True,
    polynomial: bool | None = None,
    folds: int | None = None,
    seed: int = 0,
) -> Model:
    """Find a good model of `target` from the other columns, within `seconds` (30) or `trials`.

    With `time`, models are tested on later rows than they learn from. With `by`, on other groups.
    `task` is "classification" or "regression", and by default follows from `metric` or the target.

    >>> rows = [{"size": size, "fits": size < 30} for size in range(60)]
    >>> automl(rows, "fits", trials=2).predict_one({"size": 12})["prediction"]
    True
    """
    options.check_seconds(seconds)
    options.check_count(seed, "seed", 0, 2**32 - 1)
    if trials is not None:
        options.check_count(trials, "trials", 1, MOST_TRIALS)
    if folds is not None:
        options.check_count(folds, "folds", 1, MOST_FOLDS)
    if task is not None:
        options.check_choice(task, metrics.TASKS, "task")
    if metric is not None and task not in (None, options.task_of(metric)):
        raise ModelError(f"`{metric}` is a metric for {options.task_of(metric)}, not for {task}.")
    task = task if metric is None else options.task_of(metric)
    request = options.Request(
        target=options.name_of(target, "target"),
        columns=None if columns is None else options.names_of(columns, "columns"),
        time=None if time is None else options.name_of(time, "time"),
        by=options.names_of(by, "by"),
        task=task,
        metric=metric,
        algorithms=None if algorithms is None else options.names_of(algorithms, "algorithms"),
        ensemble=ensemble,
        polynomial=polynomial,
        folds=folds,
        seed=seed,
    )
    budget = Budget(seconds, trials)
    budget.report()
    # Imported only now, so that loading scikit-learn and the kernels counts and shows progress.
    learning = importlib.import_module("workbench.engine.models.learning")
    budget.start_work()
    return learning.learn(source, request, budget)
