import pytest

import workbench as wb
from workbench.extension.text import widget
from workbench.extension.text.widget import TextView

TEXTS = ["I love the tent", "I love the tent", "<b>Anna</b> hates the stove", "Sehr gut", None]


def bars(view, title):
    return dict(next(it["bars"] for it in view.draw()["panels"] if it["title"] == title))


def test_filters_narrow_every_panel():
    view = TextView(wb.Text(TEXTS))
    assert bars(view, "Languages") == {"en": 3, "de": 1}
    view.mood = "positive"
    assert bars(view, "Keywords") == {"love": 2, "tent": 2, "gut": 1}
    view.update(mood=None, entity="PERSON")
    assert bars(view, "Sentiment") == {"negative": 1}
    with pytest.raises(wb.TextError, match="no mood"):
        view.mood = "happy"


def test_text_stays_text_in_the_saved_form():
    saved = TextView(wb.Text(TEXTS)).static_html()
    assert '&lt;b&gt;<mark title="PERSON">Anna</mark>&lt;/b&gt;' in saved


def test_a_large_column_is_sampled_and_an_empty_one_shows(monkeypatch):
    assert "0 rows" in repr(TextView(wb.Text(wb.datasets.feedback(0), "body")))
    monkeypatch.setattr(widget, "MOST_BYTES", 2_000)
    assert "a sample of" in repr(TextView(wb.Text(wb.datasets.feedback(100), "body")))
