"""Keywords and summaries."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import workbench as wb


@pytest.fixture(scope="module")
def posts():
    random = np.random.default_rng(0)
    words = [f"word{at}" for at in range(40)]
    texts = [" ".join(random.choice(words, random.integers(30))) for _ in range(60)]
    return pd.DataFrame({"body": random.choice(texts, 200), "shop": random.choice([*"abc"], 200)})


def weights(texts):
    vectorizer = TfidfVectorizer()
    matrix = vectorizer.fit_transform(texts).toarray()
    return pd.DataFrame(matrix, columns=vectorizer.get_feature_names_out())


@pytest.mark.parametrize("top", [3, 20])
def test_keywords_equal_scikit_learns(posts, top):
    expected = weights(posts.body)
    found = wb.Text(posts, "body", language="en").keywords(top).to_pandas()
    for row, own in expected.iterrows():
        mine = found[found.row == row]
        assert mine.score.tolist() == pytest.approx(own[own > 0].nlargest(top).tolist())
        assert mine.score.tolist() == pytest.approx(own[mine.keyword].tolist())


def test_keywords_of_groups(posts):
    expected = weights(posts.body).groupby(posts.shop).mean()
    found = wb.Text(posts, "body", language="en").top_keywords(4, by="shop").to_pandas()
    for shop, own in expected.iterrows():
        mine = found[found.shop == shop].set_index("keyword").score
        assert mine.to_dict() == pytest.approx(own.nlargest(4).to_dict())


def test_an_array_in_a_query_is_a_collection_of_its_own(posts):
    query = 'FOR p IN posts COLLECT shop = p.shop INTO g RETURN KEYWORDS(g[*].p.body, 3, "en")'
    expected = [
        weights(own).mean().nlargest(3).index.tolist() for _, own in posts.groupby("shop").body
    ]
    assert wb.aql(query, tables={"posts": posts}).to_list() == expected


def test_stop_words_numbers_and_addresses_are_no_keywords():
    text = wb.Text(["The tents and the tent's pole, 12 at a@b.org"])
    assert [row["keyword"] for row in text.keywords().to_list()] == ["tents", "tent", "pole"]
    assert [row["keyword"] for row in text.keywords(lemmas=True).to_list()] == ["tent", "pole"]


def test_a_summary_covers_the_recurring_topics_in_order():
    sentences = [
        "Hello team.",
        "The warehouse roof leaks, and rain has damaged stock in the warehouse.",
        "I had lunch with Tom.",
        "Rain came through the warehouse roof again.",
        "The insurer wants photos before the insurer pays the claim.",
        "The claim needs photos.",
    ]
    found = wb.Text([" ".join(sentences), "Short.", "", None]).summaries(2).to_list()
    expected = [f"{sentences[1]} {sentences[4]}", "Short.", "", None]
    assert [row["summary"] for row in found] == expected
