"""The arrays that predict, and the metrics, against scikit-learn."""

import numpy as np
import pytest
from sklearn import linear_model, neighbors, tree
from sklearn import metrics as oracle

from workbench.engine.errors import ModelError
from workbench.engine.models import boosting, fitting, forests, metrics
from workbench.engine.models.budget import Budget, Deadline
from workbench.engine.models.ensemble import Ensemble
from workbench.engine.models.folds import Fold
from workbench.engine.models.inputs import Input
from workbench.engine.models.lesson import Lesson
from workbench.engine.models.problem import Problem

BOOSTING = {"rate": 0.3, "rounds": 12, "leaves": 9, "leaf_rows": 3, "penalty": 1.0}
BOOSTING |= {"feature_share": 0.7, "loss": "squared"}
each_task = pytest.mark.parametrize("classes", [0, 2, 4])


def no_deadline():
    return Deadline(Budget(None, 1), np.inf)


class Case:
    def __init__(self, classes, scaling, tested=300):
        random = np.random.default_rng(classes)
        values = random.normal(size=(400 + tested, 4)) * [1, 1e6, 1e-6, 1]
        truth = values[:, 0] * 3 + values[:, 3] ** 2 + random.normal(size=len(values)) + 50
        codes = random.integers(2, 14, len(values))
        truth += np.sin(codes * 5) * 3
        codes[-9:] = [0, 1, 14] * 3  # none of them is in a training row
        if classes:
            truth = np.argsort(np.argsort(truth)) * classes // len(truth)
        values[:, :3][random.random((len(values), 3)) < 0.1] = np.nan
        values[::50, 1], values[-1, 3] = np.inf, np.nan
        values = np.column_stack([values, codes])
        inputs = (*(Input(it, "number") for it in "abcd"), Input("e", "category", ("x",) * 13))
        problem = Problem(inputs, values, truth, classes, None, None, 0)
        fold = Fold(np.arange(400), np.arange(400, len(values)))
        self.lesson, self.truth = Lesson(problem, fold, scaling, False), truth[:400]
        self.values = values[400:]
        self.terms = self.lesson.encoder.expand(self.values)

    def check(self, member, estimator, tolerance=1e-9):
        if self.lesson.classes:
            expected = estimator.predict_proba(self.terms)
        else:
            expected = estimator.predict(self.terms)[:, None] * self.truth.std() + self.truth.mean()
        ensemble = Ensemble([member], [1.0])
        answers = ensemble.answer(self.values)
        np.testing.assert_allclose(answers, expected, atol=tolerance, rtol=0)
        assert (ensemble.answer(self.values[-1:]) == answers[-1:]).all()


@each_task
@pytest.mark.parametrize(("categories", "tested"), [("means", 300), ("subsets", 600)])
def test_boosting(classes, categories, tested):
    case = Case(classes, categories, tested)
    booster, rounds = boosting.train_booster(case.lesson, BOOSTING, no_deadline())
    # Enough test rows decide when to stop, and the rounds after the best are dropped.
    assert (rounds < booster.n_iter_) == (tested == 600)
    booster._predictors = booster._predictors[:rounds]
    case.check(boosting.fit_boosting(case.lesson, BOOSTING, no_deadline()).member, booster)


@pytest.mark.parametrize("change", ["hook", "name", "order", "meaning"])
def test_a_change_inside_scikit_learn_is_an_error(change, monkeypatch):
    train = boosting.train_booster

    def train_otherwise(lesson, settings, deadline):
        booster, rounds = train(lesson, settings, deadline)
        if change == "name":
            del booster._predictors
        elif change == "order":
            lesson.is_category = lesson.is_category[::-1]
        return booster, rounds

    monkeypatch.setattr(boosting, "train_booster", train_otherwise)
    if change == "hook":
        monkeypatch.delattr(boosting._Supervised, "_check_early_stopping_loss")
    elif change == "meaning":
        monkeypatch.setattr(boosting, "round_down", lambda it: forests.round_down(it + 1))
    with pytest.raises(ModelError, match="does not work with scikit-learn"):
        boosting.fit_boosting(Case(2, "subsets").lesson, BOOSTING, no_deadline())


def test_boosting_stops_at_its_deadline():
    fitted = boosting.fit_boosting(Case(2, "means").lesson, BOOSTING, Deadline(Budget(1, None), 0))
    assert fitted.settings["rounds"] == 1


@each_task
@pytest.mark.parametrize("is_extra", [False, True])
def test_forests(classes, is_extra, monkeypatch):
    kind = tree.DecisionTreeClassifier if classes else tree.DecisionTreeRegressor
    grown, fit = [], kind.fit
    monkeypatch.setattr(kind, "fit", lambda it, *xy, **how: grown.append(it) or fit(it, *xy, **how))

    class Forest:
        def predict(self, terms):
            method = kind.predict_proba if classes else kind.predict
            return np.mean([method(it, terms) for it in grown], axis=0)

        predict_proba = predict

    case = Case(classes, "means")
    settings = {"trees": 9, "leaf_rows": 2, "feature_share": 0.5}
    fitted = forests.fit_forest(case.lesson, settings, no_deadline(), is_extra=is_extra)
    assert len(grown) == 9
    case.check(fitted.member, Forest())


@each_task
def test_linear_models(classes):
    case = Case(classes, "standard")
    kind = linear_model.LogisticRegression if classes else linear_model.Ridge
    expected = kind(alpha=3).fit(case.lesson.terms.astype(float), case.lesson.aims)
    case.check(fitting.fit_linear(case.lesson, {"penalty": 3}, no_deadline()).member, expected)


@each_task
@pytest.mark.parametrize("weighted", [False, True])
def test_neighbours(classes, weighted):
    case = Case(classes, "robust")
    kind = neighbors.KNeighborsClassifier if classes else neighbors.KNeighborsRegressor
    expected = kind(7, weights=(lambda distances: distances**-2) if weighted else "uniform")
    expected.fit(case.lesson.terms, case.lesson.aims)
    settings = {"neighbours": 7, "weighted": weighted}
    case.check(fitting.fit_neighbours(case.lesson, settings, no_deadline()).member, expected, 1e-4)


@pytest.mark.parametrize("classes", [2, 5])
def test_metrics_of_classes(classes):
    random = np.random.default_rng(0)
    truth = random.integers(classes, size=200)
    answers = random.integers(1, 5, (200, classes)).astype(float)
    answers /= answers.sum(axis=1, keepdims=True)
    chosen, average = answers.argmax(axis=1), "binary" if classes == 2 else "macro"
    ranked = answers[:, 1] if classes == 2 else answers
    assert metrics.scores("classification", truth, answers) == pytest.approx(
        {
            "log_loss": oracle.log_loss(truth, answers),
            "accuracy": oracle.accuracy_score(truth, chosen),
            "balanced_accuracy": oracle.balanced_accuracy_score(truth, chosen),
            "f1": oracle.f1_score(truth, chosen, average=average),
            "precision": oracle.precision_score(truth, chosen, average=average),
            "recall": oracle.recall_score(truth, chosen, average=average),
            "auc": oracle.roc_auc_score(truth, ranked, multi_class="ovr"),
        }
    )


def test_metrics_of_numbers():
    truth, predicted = np.random.default_rng(0).normal(size=(2, 50))
    assert metrics.scores("regression", truth, predicted[:, None]) == pytest.approx(
        {
            "rmse": oracle.root_mean_squared_error(truth, predicted),
            "mae": oracle.mean_absolute_error(truth, predicted),
            "mape": oracle.mean_absolute_percentage_error(truth, predicted),
            "r2": oracle.r2_score(truth, predicted),
        }
    )
    undefined = metrics.scores("regression", np.zeros(3), np.ones((3, 1)))
    assert undefined == {"rmse": 1, "mae": 1, "mape": None, "r2": None}
