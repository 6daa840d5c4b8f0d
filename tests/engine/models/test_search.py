import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, ensemble

import workbench as wb
from workbench.engine.jobs import Job
from workbench.engine.models import boosting, budget, encoding, folds, search
from workbench.engine.models.families import FAMILIES
from workbench.engine.models.inputs import Input
from workbench.engine.models.problem import Problem

QUICK = ["linear", "decision_tree", "nearest_neighbours"]


def noise(rows, columns="abc", seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, len(columns)))
    return pd.DataFrame(values, columns=list(columns))


def test_every_family_is_tried_and_the_result_beats_plain_boosting():
    frame = datasets.load_diabetes(as_frame=True).frame
    train, test = frame[:330], frame[330:]
    model = wb.automl(train, "target", trials=6, folds=3)
    board = model.leaderboard.to_pandas()
    assert set(board["algorithm"]) == {*FAMILIES, "ensemble", "baseline"}
    assert board["rmse"].is_monotonic_increasing
    assert board["algorithm"][0] == model.algorithm == "ensemble"
    assert board["share"].sum() == pytest.approx(1)
    peer = ensemble.HistGradientBoostingRegressor().fit(train.iloc[:, :-1], train["target"])
    assert model.evaluate(test)["r2"] > peer.score(test.iloc[:, :-1], test["target"])


def test_trials_repeat_with_their_seed():
    frame = noise(80).eval("y = a * b + c")
    first, again = (wb.automl(frame, "y", trials=12, algorithms=QUICK, seed=3) for _ in range(2))
    assert first.predict(frame).to_list() == again.predict(frame).to_list()


def test_polynomial_terms_fit_a_product():
    frame = noise(200).eval("y = a * b + c * c")
    options = {"algorithms": "linear", "trials": 3}
    assert wb.automl(frame, "y", polynomial=True, **options).scores["r2"] > 0.999
    assert wb.automl(frame, "y", polynomial=False, **options).scores["r2"] < 0.2


def test_scores_do_not_profit_from_picking_the_luckiest_trial():
    options = {"metric": "accuracy", "algorithms": QUICK, "trials": 20, "folds": 3}
    scores, best = [], []
    for seed in range(4):
        model = wb.automl(noise(60, "abcdy", seed).eval("y = y > y.median()"), "y", **options)
        scores.append(model.scores["accuracy"])
        best.append(model.leaderboard.to_list()[0]["accuracy"])
    assert np.mean(scores) < 0.55 < np.mean(best)


def test_an_encoder_ignores_the_rows_that_test():
    random = np.random.default_rng(0)
    values = np.column_stack([random.integers(2, 502, 1000), random.normal(size=1000)])
    inputs = (Input("code", "category", tuple(map(str, range(500)))), Input("x", "number"))
    problem = Problem(inputs, values, random.normal(size=1000), 0, None, None, 0)
    changed = problem._replace(values=values.copy(), truth=problem.truth.copy())
    changed.values[800:], changed.truth[800:] = 7, 1e6
    for scaling in ("means", "standard", "robust"):
        (first, terms, _), (second, _, _) = (
            encoding.fit_encoder(it, np.arange(800), scaling, False) for it in (problem, changed)
        )
        np.testing.assert_equal(tuple(first), tuple(second))
        # No term gives away the row's own target.
        assert np.abs(np.corrcoef(terms.T, problem.truth[:800])[-1, :-1]).max() < 0.2


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize(("has_times", "has_groups"), [(True, False), (False, True), (True, True)])
def test_folds_respect_time_and_groups(count, has_times, has_groups):
    times, groups = np.random.default_rng(0).integers(20, size=(2, 500))
    given = (groups if has_groups else None, times if has_times else None)
    made = folds.make_folds(Problem((), np.zeros((500, 1)), np.zeros(500), 0, *given, 0), count)
    assert len(made) == count
    for train, test in made:
        assert not has_times or times[train].max() < times[test].min()
        assert not has_groups or set(groups[train]).isdisjoint(groups[test])


def test_groups_and_times_lower_a_flattering_score():
    visits = noise(40, "ay").assign(patient=range(40)).sample(400, replace=True, random_state=0)
    options = {"algorithms": "nearest_neighbours", "trials": 1}
    assert wb.automl(visits, "y", **options).scores["r2"] > 0.9
    grouped = wb.automl(visits, "y", by="patient", **options)
    assert grouped.scores["r2"] < 0.1
    assert grouped.features == ("a",)

    walk = noise(300, "y").cumsum().assign(day=range(300))
    timed = wb.automl(walk, "y", time="day", **options)
    assert timed.scores["rmse"] > 3 * wb.automl(walk, "y", **options).scores["rmse"]
    # The last fit has the latest rows too.
    assert timed.predict_one({"day": 299})["prediction"] == pytest.approx(walk["y"][299])


@pytest.mark.parametrize("algorithm", FAMILIES)
def test_a_class_that_training_rows_lack(algorithm):
    frame = noise(40).assign(day=range(40), y=["old"] * 22 + ["new", "old"] * 8 + ["last", "z"])
    model = wb.automl(frame, "y", time="day", algorithms=algorithm, trials=1, folds=2)
    shares = model.predict(frame).to_pandas().filter(like="probability_")
    assert model.classes == ("last", "new", "old", "z")
    np.testing.assert_allclose(shares.sum(axis=1), 1)


def test_f1_finds_a_rare_class_without_bending_its_probability():
    frame = noise(3000, "abe").eval("y = a + e > 2.8").drop(columns="e")
    options = {"algorithms": "logistic", "trials": 1}
    plain, tuned = wb.automl(frame, "y", **options), wb.automl(frame, "y", metric="f1", **options)
    assert tuned.scores["f1"] > plain.scores["f1"] + 0.1
    mean = tuned.predict(frame).to_pandas()["probability_True"].mean()
    assert mean == pytest.approx(frame["y"].mean(), rel=0.05)


@pytest.mark.parametrize("rows", [200, 20_000])
def test_the_budget_covers_the_last_fit(rows, monkeypatch):
    ticks = itertools.count()
    for module in (budget, boosting):
        monkeypatch.setattr(module, "monotonic", lambda: next(ticks) / 300)
    model = wb.automl(noise(rows).eval("y = a * b"), "y", seconds=1.5)
    assert 1.1 < next(ticks) / 300 < 1.6
    assert model.scores["r2"] > 0.5


def test_time_that_the_last_fits_leave_goes_to_further_trials(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(budget, "monotonic", lambda: next(ticks) / 300)
    estimate = search.Search._seconds_to_refit
    monkeypatch.setattr(search.Search, "_seconds_to_refit", lambda *it: 10 * estimate(*it))
    frame = noise(100).eval("y = a * b")
    wb.automl(frame, "y", seconds=3, algorithms=["linear", "nearest_neighbours"], folds=2)
    assert 2.7 < next(ticks) / 300 < 3.3


def test_progress_and_cancelling():
    heard = []

    def listen(stage, fraction):
        heard.append((stage, fraction))
        if stage == "Trial 2: gradient boosting":
            job.cancel()

    job = Job(on_progress=listen)
    with job.running(), pytest.raises(wb.Cancelled):
        wb.automl(noise(200), "a", seconds=600)
    assert [stage for stage, _ in heard].count("Trial 2: gradient boosting") == 1
    assert all(0 <= fraction < 1 for _, fraction in heard if fraction is not None)


@pytest.mark.parametrize(
    ("values", "task"),
    [
        ([0, 1] * 20, "classification"),
        ([0.0, 1.0, 2.0, None] * 10, "classification"),
        (list(range(26)) * 6, "classification"),
        (list(range(40)), "regression"),
        ([0.5, 1.5] * 20, "regression"),
        (pd.Categorical(list(range(20)) * 2), "classification"),
        (pd.to_timedelta(range(40), "h"), "regression"),
    ],
)
def test_the_task_follows_from_the_target(values, task):
    assert wb.automl(noise(len(values)).assign(y=values), "y", trials=1).task == task


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"target": "yy"}, "no column `yy`"),
        ({"y": 3}, {}, "always 3"),
        ({"y": None}, {}, "has a value in 0 rows"),
        ({"y": [np.inf, *range(19)]}, {}, "infinite or too large in row 1,"),
        ({"y": list("abcdefghijklmnopqrst")}, {}, "20 classes in 20 rows"),
        ({"y": ["a", "b"] * 10}, {"metric": "rmse"}, "holds strings, not numbers"),
        ({"y": pd.Timestamp(0)}, {}, "holds timestamps"),
        ({"a": 1}, {}, "no column to learn from"),
        ({"t": 1}, {"time": "t"}, "cannot be split"),
        ({"t": [None, *range(19)]}, {"time": "t"}, "not a time in row 1,"),
        ({"g": 1}, {"by": "g"}, "cannot be split"),
        ({}, {"columns": ["a", "y"]}, "cannot also be"),
        ({}, {"seconds": 0}, "`seconds` must be"),
        ({}, {"trials": 1.5}, "`trials` must be"),
        ({}, {"metric": "aux"}, "Did you mean `auc`"),
        ({}, {"metric": "f1", "task": "regression"}, "metric for classification"),
        ({}, {"algorithms": "svm"}, "no algorithm `svm`"),
    ],
)
def test_bad_input(changes, options, message):
    with pytest.raises(wb.ModelError, match=message):
        wb.automl(noise(20, "ay").assign(**changes), **{"target": "y", "trials": 1, **options})
