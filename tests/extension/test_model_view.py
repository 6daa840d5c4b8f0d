import json

import pandas as pd
import pytest

import workbench as wb
from workbench.extension.models.widget import ModelView

MARKUP = "<img src=x>"


@pytest.fixture(scope="module")
def model():
    labels = [f"{MARKUP}{row % 15}" for row in range(150)]
    frame = pd.DataFrame({MARKUP: [row % 15 for row in range(150)], "<b>": 1, "<i>": labels})
    return wb.automl(frame, "<i>", trials=3, folds=2, algorithms=["linear", "decision_tree"])


def test_names_and_labels_stay_text(model):
    view = ModelView(model)
    figures = json.dumps([view.draw()["importances"], view.draw()["fit"]])
    assert MARKUP not in view.static_html() + figures
    assert "&lt;img src=x&gt;" in view.static_html()
    assert "Left out: <b> (it never changes)" in view.static_text()


def test_rare_classes_share_a_row_of_the_confusion(model):
    counts = ModelView(model).draw()["fit"]["data"][0]["text"]
    assert len(counts) == 13
    assert sum(int(count) for row in counts for count in row) == 150


def test_ranking_by_another_metric(model):
    view = ModelView(model, metric="accuracy")
    scores = [float(row[1]) for row in view.draw()["rows"]]
    assert scores == sorted(scores, reverse=True)
    with pytest.raises(wb.ModelError, match="no metric `rmse`"):
        view.metric = "rmse"
    assert view.metric == "accuracy"


def test_a_model_that_learnt_nothing_says_so(model):
    rows = [{"x": row // 2, "y": row % 2} for row in range(100)]
    useless = wb.automl(rows, "y", trials=1, algorithms="decision_tree")
    assert "no better than the baseline" in ModelView(useless).static_text()
    assert "no better" not in ModelView(model).static_text()
