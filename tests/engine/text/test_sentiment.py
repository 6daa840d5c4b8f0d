import os
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from vaderSentiment.vaderSentiment import BOOSTER_DICT, NEGATE, SPECIAL_CASES

import workbench as wb
from tests.support import TABLES
from workbench.engine.text.sentiment import english, lexicons
from workbench.engine.text.tokens import WordTable

RATED = TABLES.with_name("text") / "sentiment.parquet"


def scores(*texts, **options):
    return wb.Text(texts, **options).sentiment().to_arrow()["sentiment"].to_pylist()


def test_the_kernel_equals_vader_within_a_clause():
    draw, vader = random.Random(0), lexicons.vader()
    rated = ["good", "BAD", "Love", "hate", "kind", "shit", ":)", "😁", "(great)", "no", "doubt"]
    rules = ["least", "at", "very", "never", "so", "this", "without", "or", "of", "box", "VERY"]
    groups = [rated, rated, rules, NEGATE, [*BOOSTER_DICT], [*SPECIAL_CASES]]
    clauses = [
        " ".join(draw.choice(draw.choice(groups)) for _ in range(draw.randrange(9))).replace(
            ":)", "=)"
        )
        + draw.choice(["", "!", "!!!!!", "??", "????"])
        for _ in range(3_000)
    ]
    texts = [*clauses, "The plot was good but the cast is awful"]
    found = english.score(pa.array(texts, pa.large_string()), WordTable(vader.lexicon, float))
    expected = [vader.polarity_scores(text)["compound"] for text in texts]
    assert found.tolist() == pytest.approx(expected, abs=1.1e-4)


def test_a_negation_stops_at_punctuation_and_stretched_words_count():
    assert scores("Not today. Good boots", "gooood boots") == scores("Good boots") * 2


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("Die Lieferung war sehr gut", 1),
        ("war gut", 1),
        ("Die Ware war im Karton", 0),
        ("nicht schlecht", 1),
        ("Keine Probleme, gerne wieder", 1),
        ("Das Zelt gefällt mir gar nicht", -1),
        ("Funktioniert nicht mit meinem Handy", -1),
        ("Nicht nur schön, sondern auch praktisch", 1),
        ("Gute Ware zum nicht kleinen Preis", 1),
        ("Leider nicht angekommen", -1),
        ("Sieht schön aus, aber war sofort kaputt", -1),
        ("Furchtbar nette Leute", 1),
        ("Schoene Gruesse und vielen Dank", 1),
        ("Stress pur", -1),
        ("Not am Mann", 0),
        ("Das war es dann 👎", -1),
    ],
)
def test_german(text, sign):
    assert np.sign(scores(text)) == sign


def test_words_of_both_languages_are_german_unless_spelt_as_english():
    for text in ("Super Service", "Top Hotel", "Chaos pur"):
        assert scores(text) == scores(text, language="de") != scores(text, language="en")
    for text in ("Super service", "Bad Service", "Total chaos"):
        assert scores(text) == scores(text, language="en") != scores(text, language="de")


@pytest.mark.parametrize("language", ["en", "de"])
def test_emoji_whose_names_say_nothing(language):
    assert np.sign(scores("👍", "👎", "😡", "🤮", language=language)).tolist() == [1, -1, -1, -1]


def test_other_languages_get_null_and_emoticons_need_none():
    assert scores("Le colis est un fail total, je suis très déçu", None, "") == [None, None, 0]
    assert scores("good", language="fr") == [None]
    assert scores(":(")[0] < 0


@pytest.mark.skipif(not RATED.exists() and not os.environ.get("CI"), reason="needs rated sentences")
def test_ratings_are_followed_at_least_as_well_as_by_vader():
    found = wb.Text(RATED, "text").sentiment().to_pandas()
    found["vader"] = [lexicons.vader().polarity_scores(text)["compound"] for text in found.text]
    assert pd.isna(found.sentiment).mean() < 0.002
    for _, own in found.groupby("source"):
        assert own.sentiment.fillna(0).corr(own.rating) >= own.vader.corr(own.rating)
