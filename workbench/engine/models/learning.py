"""One run of AutoML, from a request to a model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench.engine.errors import ModelError, suggest
from workbench.engine.models import explaining, metrics, reporting
from workbench.engine.models.budget import Budget
from workbench.engine.models.families import BOOSTING, FAMILIES, LINEAR, Proposer
from workbench.engine.models.folds import Fold, count_folds, describe, make_folds
from workbench.engine.models.lesson import Settings
from workbench.engine.models.model import Model
from workbench.engine.models.options import Request, check_choice
from workbench.engine.models.parts import Parts, Report
from workbench.engine.models.preparing import prepare
from workbench.engine.models.problem import Problem
from workbench.engine.models.reporting import LOGISTIC
from workbench.engine.models.search import Search
from workbench.engine.models.selection import Judge

BLOCKS = 5
# Boosting grows a tree for each class in every round.
MOST_BOOSTED_CLASSES = 150


def learn(source: Any, request: Request, budget: Budget) -> Model:
    problem, labels, ignored = prepare(source, request, budget.seconds)
    metric = request.metric or metrics.METRICS[problem.task][0]
    splits = make_folds(problem, request.folds or count_folds(problem, budget.scale))
    judge = _judge(problem, splits, metric, request.ensemble)
    fixed = _fixed_settings(problem, metric, request.polynomial)
    proposer = Proposer(_algorithms(request.algorithms, problem.classes), fixed, request.seed)
    search = Search(problem, splits, judge, proposer, budget)
    choice = search.run()

    answers, predicted = judge.answer_unseen(search.trials)
    report = Report(
        metric=metric,
        scores=metrics.scores(problem.task, judge.truth, answers, predicted),
        validation=describe(problem, splits),
        rows=len(problem.truth),
        ignored=ignored,
        leaderboard=reporting.leaderboard(problem, splits, judge, search.trials, choice),
        fit=reporting.fit_table(judge.truth, answers, predicted, labels),
        importances=reporting.importances_later(problem, splits, judge, choice),
    )
    algorithm = reporting.name_of(problem, list(choice.shares))
    background = explaining.background_of(problem.values[:, : len(problem.inputs)], request.seed)
    fitted = search.ensemble_of(choice)
    names = (request.target, algorithm, problem.inputs, labels)
    return Model(Parts(*names, choice.favour, fitted, background, report))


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


def _algorithms(names: list[str] | None, classes: int) -> list[str]:
    if names is None:
        return [name for name in FAMILIES if name != BOOSTING or classes <= MOST_BOOSTED_CLASSES]
    if not names:
        raise ModelError("`algorithms` is empty.", hint=suggest("", FAMILIES, "choices"))
    for name in names:
        check_choice(name, [*FAMILIES, LOGISTIC], "algorithm")
    return list(dict.fromkeys(LINEAR if name == LOGISTIC else name for name in names))


def _fixed_settings(problem: Problem, metric: str, polynomial: bool | None) -> Settings:
    loss = "absolute" if metric in ("mae", "mape") else "squared"
    fixed: Settings = {"loss": None if problem.classes else loss}
    if all(len(it.categories) <= 2 for it in problem.inputs):
        fixed["categories"] = None
    return fixed if polynomial is None else fixed | {"polynomial": bool(polynomial)}
