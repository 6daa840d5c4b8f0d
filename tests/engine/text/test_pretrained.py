"""These download two models, and run where the `transformers` extra is installed."""

import importlib.util

import pytest

import workbench as wb
from workbench.engine.errors import MissingExtra
from workbench.engine.text.pretrained import polarities

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
NAMES = "dslim/bert-base-NER"
IS_INSTALLED = importlib.util.find_spec("transformers") is not None
needs_extra = pytest.mark.skipif(not IS_INSTALLED, reason="needs the transformers extra")


@pytest.mark.skipif(IS_INSTALLED, reason="the transformers extra is installed")
def test_a_missing_extra_is_named():
    with pytest.raises(MissingExtra, match=r"\[transformers\]"):
        wb.Text(["This is good"]).sentiment(model=SENTIMENT)


def test_labels_are_never_guessed():
    assert polarities("m", ["POSITIVE", "neutral", "Negative"]).tolist() == [1, 0, -1]
    with pytest.raises(wb.TextError, match="not sentiments"):
        polarities("m", ["LABEL_0", "LABEL_1"])


@needs_extra
def test_the_end_of_a_long_text_counts_and_german_is_left_out():
    praise = "This is a wonderful film. " * 85
    texts = [praise, praise + "This is a dreadful film. " * 170, "Die Lieferung war sehr gut", None]
    short, long, *others = wb.Text(texts).sentiment(model=SENTIMENT).to_arrow()[-1].to_pylist()
    assert (short > 0.5, long < 0, others) == (True, True, [None, None])


@needs_extra
def test_names_are_found_once_all_through_a_long_text():
    sentence = "Then Oyelaran Adeyemi paid $5 in Trondheim. "
    found = wb.Text([sentence * 45]).entities(model=NAMES).to_list()
    assert [row["entity"] for row in found] == ["Oyelaran Adeyemi", "$5", "Trondheim"] * 45


@needs_extra
def test_a_model_for_something_else_is_refused(tmp_path):
    text = wb.Text(["This is good"])
    with pytest.raises(wb.TextError, match="not trained for"):
        text.entities(model=SENTIMENT)
    with pytest.raises(wb.TextError, match="cannot be loaded"):
        text.sentiment(model=tmp_path)
