"""`wb.automl`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.errors import ModelError
from workbench.engine.jobs import as_job
from workbench.engine.models import choosing, explaining, inputs, metrics, options, reporting
from workbench.engine.models.budget import Budget
from workbench.engine.models.families import Proposer
from workbench.engine.models.folds import Fold, count_folds, describe, make_folds
from workbench.engine.models.model import Model
from workbench.engine.models.parts import Parts, Report
from workbench.engine.models.problem import Problem, sample_rows, trees_a_round
from workbench.engine.models.search import Search
from workbench.engine.models.selection import Judge
from workbench.engine.models.targets import read_target
from workbench.engine.tables import coding, types
from workbench.engine.tables.instants import name_rows, read_times
from workbench.engine.tables.sources import as_source

# More cells than this could not be learnt from in the time, so the rows are sampled.
CELLS_A_SECOND, MOST_CELLS, FEWEST_SAMPLED = 1_500_000, 100_000_000, 2000
MOST_FOLDS, MOST_TRIALS, BLOCKS = 100, 100_000, 5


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
    budget = Budget(seconds, trials)
    budget.report()

    (target,) = options.names_of([target], "target", single=True)
    clock, keys = options.names_of(time, "time", single=True), options.names_of(by, "by")
    table, features = _read(source, target, columns, clock, keys)
    rows, truth, labels = read_target(table[target], target, task)
    classes = 0 if labels is None else len(labels)
    cells = min(MOST_CELLS, budget.seconds * CELLS_A_SECOND / trees_a_round(classes) ** 0.5)
    sampled = sample_rows(truth, max(FEWEST_SAMPLED, int(cells / (len(features) + 4))), seed)
    rows, truth = rows[sampled], truth[sampled]
    times = _times_of(table[clock[0]], clock[0], rows) if clock else None
    if len(rows) < len(table):
        table = _take_in_order(table, rows)
    found, values, ignored = choosing.choose_inputs(table.select(features))
    dated = inputs.with_calendar(found, values)
    problem = Problem(found, dated, truth, classes, _groups_of(table, keys), times, seed)

    metric = metric or metrics.METRICS[problem.task][0]
    splits = make_folds(problem, folds or count_folds(problem, budget.scale))
    judge = _judge(problem, splits, metric, ensemble)
    fixed = options.fixed_settings(metric, polynomial, classes)
    proposer = Proposer(options.algorithms_of(algorithms, classes), fixed, seed)
    search = Search(problem, splits, judge, proposer, budget)
    search.run()

    choice = judge.choose(search.trials)
    answers, predicted = judge.answer_unseen(search.trials)
    report = Report(
        metric=metric,
        scores=metrics.scores(problem.task, judge.truth, answers, predicted),
        validation=describe(problem, splits),
        rows=len(rows),
        ignored=ignored,
        leaderboard=reporting.leaderboard(problem, splits, judge, search.trials, choice),
        fit=reporting.fit_table(judge.truth, answers, predicted, labels),
        importances=reporting.importances_later(problem, splits, judge, choice),
    )
    algorithm = reporting.name_of(problem, list(choice.shares))
    background = explaining.background_of(values, seed)
    fitted = search.finish(choice)
    return Model(Parts(target, algorithm, found, labels, choice.favour, fitted, background, report))


def _read(
    source: Any, target: str, columns: Any, clock: list[str], keys: list[str]
) -> tuple[pa.Table, list[str]]:
    """The columns that are needed, and the names of those to learn from."""
    opened = as_source(source)
    features = options.names_of(columns, "columns")
    inputs.require([target, *clock, *keys, *features], opened.names)
    if target in (*clock, *keys, *features):
        raise ModelError(f"The target `{target}` cannot also be in `columns`, `time` or `by`.")
    if columns is None:
        features = [name for name in opened.names if name not in (target, *keys)]
    needed = list(dict.fromkeys([target, *clock, *keys, *features]))
    return opened.scan(needed).read(), features


def _take_in_order(table: pa.Table, rows: np.ndarray) -> pa.Table:
    """Filtering, unlike taking, does not first join the chunks of each column."""
    is_kept = np.zeros(len(table), bool)
    is_kept[rows] = True
    return table.filter(is_kept)


def _times_of(column: pa.ChunkedArray, name: str, rows: np.ndarray) -> np.ndarray:
    type = types.normalise(column.type)
    if types.is_number(type) or types.is_duration(type):
        ticks = inputs.read_numbers(coding.plain(column))
        is_unknown = np.isnan(ticks)
    else:
        times = read_times(column, name, unit=None, dayfirst=None)
        ticks, is_unknown = times.ticks, np.zeros(len(column), bool)
        is_unknown[times.missing] = is_unknown[times.unreadable] = True
    if len(unknown := rows[is_unknown[rows]]):
        raise ModelError(f"`{name}` is not a time in {name_rows(unknown, column)}.")
    return ticks[rows]


def _groups_of(table: pa.Table, keys: Sequence[str]) -> np.ndarray | None:
    groups = np.zeros(len(table), np.int64)
    for name in keys:
        codes, values = coding.encode(table[name], name)
        combined = pa.chunked_array([groups * len(values) + codes])
        groups = coding.without_unused(coding.encode(combined, name)).codes.astype(np.int64)
    return groups if keys else None


def _judge(problem: Problem, folds: Sequence[Fold], metric: str, blends: bool) -> Judge:
    tested = np.concatenate([fold.test for fold in folds])
    if len(folds) > 1:
        blocks = np.repeat(np.arange(len(folds)) % BLOCKS, [len(fold.test) for fold in folds])
    elif problem.groups is not None:
        blocks = np.unique(problem.groups[tested], return_inverse=True)[1] % BLOCKS
    else:
        blocks = np.arange(len(tested)) % BLOCKS
    priors = np.bincount(problem.truth) / len(problem.truth) if problem.classes else np.ones(1)
    return Judge(problem.truth[tested], blocks, priors, metric, blends)
