"""Sources, the shapes of results, errors, and the query functions."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import workbench as wb
from workbench.engine.text import QUERY_FUNCTIONS

PER_ROW = ("languages", "sentiment", "summaries")
LISTS = ("tokens", "sentences", "entities", "modality", "keywords", "top_keywords")
ROWS = {"row": [7, 8, 9, 10], "body": ["Anna must pay $5", None, "Sehr gut", "Anna must pay $5"]}


@pytest.mark.parametrize(
    "make", [pl.DataFrame, lambda rows: pd.DataFrame(rows).astype({"body": "category"})]
)
@pytest.mark.parametrize("analysis", PER_ROW + LISTS)
def test_any_source(make, analysis):
    found, expected = (wb.Text(it(ROWS), "body", keep="body") for it in (make, pa.table))
    assert getattr(found, analysis)().to_list() == getattr(expected, analysis)().to_list()


@pytest.mark.parametrize(
    "make",
    [list, pd.Series, pl.Series, pa.array, np.array],
    ids=["list", "pandas", "polars", "arrow", "numpy"],
)
@pytest.mark.parametrize("texts", [["good", None], [None] * 200 + ["good"], [None], []])
def test_texts_without_a_table(make, texts):
    found = wb.Text(make(texts)).sentiment().to_arrow()["sentiment"].to_pylist()
    assert found == [it and 0.4404 for it in texts]
    assert len(wb.LLM().sentiment(make(texts), preview=True).to_list()) == texts.count("good")


def test_nan_is_a_missing_text():
    for source in (pd.DataFrame({"text": [np.nan]}), [np.nan]):
        assert wb.Text(source).sentiment().to_list()[0]["sentiment"] is None


def test_results_join_back():
    table = pa.table(ROWS)
    assert wb.Text(table, "body").sentiment().names == ["row", "body", "sentiment"]
    found = wb.Text(table, "body", keep="row").entities().to_arrow()
    assert found.column_names == ["input_row", "row", "type", "entity", "start", "end"]
    assert found["input_row"].to_pylist() == [7, 7, 10, 10]
    assert found["row"].to_pylist() == [0, 0, 3, 3]


@pytest.mark.parametrize("texts", [[], [None], [""], [" ", "?"]])
def test_nothing_to_read(texts):
    text = wb.Text(pa.table({"body": pa.array(texts, pa.string())}))
    assert [len(getattr(text, name)()) for name in PER_ROW] == [len(texts)] * 3
    assert [len(getattr(text, name)()) for name in LISTS if name != "sentences"] == [0] * 5
    assert len(text.tokens(lemmas=True, tags=True)) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: wb.Text(table, "bodi"), "Did you mean `body`"),
        (lambda table: wb.Text(table), "Name the column"),
        (lambda table: wb.Text(table, "row"), "holds numbers, not text"),
        (lambda table: wb.Text(table, "body", language="german"), "not the code of a language"),
        (lambda table: wb.Text(table, "body").keywords(0), "`top` must be a whole number"),
        (lambda table: wb.Text(table, "body").top_keywords(by="shop"), "no column `shop`"),
        (lambda table: wb.Text(table, "body").sentiment(model=5), "takes a model's name"),
        (lambda _: wb.Text(["Sehr gut"]).sentiment(model="english"), "No text is in a language"),
    ],
)
def test_errors(call, message):
    with pytest.raises(wb.TextError, match=message):
        call(pa.table(ROWS))


def values(expression, texts):
    table = pa.table({"body": pa.array(texts, pa.string())})
    return wb.aql(f"FOR t IN texts RETURN {expression}", tables={"texts": table}).to_list()


@pytest.mark.parametrize("name", QUERY_FUNCTIONS)
def test_a_value_does_not_depend_on_its_batch(name):
    texts = [*wb.datasets.feedback(6).body, "gut", "good", "Très bon", "", "tent pole zip", None]
    expression = f"{{value: {name}(t.body)}}"
    together = values(expression, texts)
    assert together == [values(expression, [text])[0] for text in texts]
    assert together[-1] == {"value": None}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("TOKENS(t.body)[2]", "pay"),
        ("LEMMAS(t.body)[4]", "tent"),
        ("WITHOUT_STOP_WORDS(t.body)[1]", "pay"),
        ("PARTS_OF_SPEECH(t.body)[1].tag", "AUX"),
        ("ENTITIES(t.body)[0]", {"type": "PERSON", "entity": "Anna", "start": 0, "end": 4}),
        ("MODALITY(t.body)[*].modality", ["must"]),
        ("KEYWORDS(t.body, 1)", ["tents"]),
        ("SUMMARY(t.body, 1)", "Anna must pay for tents."),
        ("LENGTH(SENTENCES(t.body))", 2),
        ("LANGUAGE(t.body)", "en"),
        ("SENTIMENT(t.body) > 0", True),
        ('SENTIMENT(t.body, "fr")', None),
    ],
)
def test_query_functions(expression, expected):
    assert values(expression, ["Anna must pay for tents. Good tents!"]) == [expected]


def test_each_row_may_have_its_own_language():
    rows = [{"body": "war", "language": language} for language in ("de", "en", "de")]
    found = wb.aql("FOR r IN rows RETURN SENTIMENT(r.body, r.language)", tables={"rows": rows})
    assert found.to_list() == [0, -0.5994, 0]


@pytest.mark.parametrize("expression", ["TOKENS(1)", 'TOKENS(t.body, "xx")', "SUMMARY(t.body, 0)"])
def test_query_errors(expression):
    with pytest.raises(wb.QueryError):
        values(expression, ["a"])
