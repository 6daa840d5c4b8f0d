"""Dates, numbers and gaps that come as text, and single rows."""

import collections

import numpy as np
import pandas as pd
import pytest

import workbench as wb

DAYS = pd.date_range("2025-01-01", periods=200)
FRAME = pd.DataFrame({"day": DAYS, "y": (DAYS.day_of_week >= 5) + np.arange(200) / 100})


def learn(frame):
    return wb.automl(frame, "y", trials=1, folds=1)


def predictions(model, frame):
    return model.predict(frame).to_arrow()["prediction"].to_pylist()


@pytest.mark.parametrize(
    "layout", ["%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y %H:%M", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d"]
)
def test_written_dates_give_the_model_that_dates_give(layout, tmp_path):
    dated = FRAME.assign(day=FRAME["day"].mask(FRAME.index == 3))
    written = dated.assign(day=dated["day"].dt.strftime(layout).fillna("n/a"))
    reference = learn(dated)
    expected = predictions(reference, dated)
    learn(written).save(tmp_path / "model")
    model = wb.Model.load(tmp_path / "model")
    assert predictions(model, written) == predictions(model, dated) == expected
    assert predictions(reference, written) == expected
    # The first days fit either order, so the model must remember which it was.
    assert predictions(model, written[:9]) == expected[:9]
    assert model.predict_one(written.iloc[1]) == {"prediction": expected[1]}


def test_the_order_of_day_and_month_is_never_guessed():
    model = learn(FRAME)
    with pytest.raises(wb.ModelError, match="the day or the month first"):
        model.predict([{"day": "01/02/2025"}])
    assert model.predict_one({"day": "01.02.2025"}) == model.predict_one({"day": "2025-02-01"})
    months = pd.date_range("2000-01-01", periods=200, freq="MS").strftime("%d/%m/%Y")
    assert "day or the month" in learn(FRAME.assign(month=months)).ignored["month"]


def test_numbers_in_text_with_words_for_gaps():
    numbers = pd.DataFrame({"x": np.arange(100) / 8, "y": np.arange(100) / 4})
    numbers.loc[5, "x"] = numbers.loc[6, "y"] = np.nan
    written = numbers.astype(str).fillna({"x": "?", "y": "N/A"})
    model = learn(written)
    assert (model.task, model.rows) == ("regression", 99)
    assert model.evaluate(written) == learn(numbers).evaluate(numbers)


def test_a_blank_target_is_no_class():
    frame = pd.DataFrame({"x": range(40), "y": ["NA", "no", "", " "] * 10})
    model = learn(frame)
    assert (model.classes, model.rows) == (("NA", "no"), 20)
    assert model.evaluate(frame) == model.evaluate(frame[frame["y"].str.strip() != ""])


def test_a_row_that_lacks_columns_names_them():
    model = learn(FRAME.assign(a=FRAME["y"], b=-FRAME["y"]))
    with pytest.raises(wb.ModelError, match="no columns `day`, `b`"):
        model.predict_one(collections.defaultdict(float, a=1.0))
    with pytest.raises(wb.ModelError, match="too large"):
        model.predict_one({"day": None, "a": 10**400, "b": 1})
