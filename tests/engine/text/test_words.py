"""Tokens, sentences, lemmas, tags and languages."""

import re

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench as wb
from workbench.engine.text import tokens


def column(result, name):
    return result.to_arrow()[name].to_pylist()


@pytest.mark.parametrize(
    "expected",
    [
        "Don't | re-use | AT&T's | 1,200.50 | € | !",
        "Größe | z.B. | am | 15.03.2024 | um | 14:30",
        "( | https://a.example/b_(c)?d=1 | ) | , | jo.e+x@mail.example.org | .",
        "很 | 好 | 。 | привет | नमस्ते | cafe\u0301",
        "👨‍👩‍👧 | 👍🏽 | 🇩🇪 | 🇫🇷 | @anna | www.example.org",
    ],
)
def test_tokens(expected):
    expected = expected.split(" | ")
    glued = "".join(it if it in "),.!好。🇫🇷" else f" {it}" for it in expected)
    assert column(wb.Text([glued]).tokens(punctuation=True), "token") == expected


PIECES = st.sampled_from(
    [*"ab.Z1 '@:/-\n€ü好😀\u200d,!", "www.", ".com", "://", "Mr", " must ", " darf "]
)
TEXTS = st.lists(
    st.lists(PIECES | st.characters(codec="utf-8"), max_size=25).map("".join), min_size=1
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(TEXTS, st.sampled_from(["en", "de"]))
def test_spans_index_the_text_and_tokens_lose_no_letter(texts, language):
    text = wb.Text(texts, language=language)
    found = text.tokens(punctuation=True)
    analyses = {"token": found, "sentence": text.sentences(), "entity": text.entities()}
    for name, result in (analyses | {"cue": text.modality()}).items():
        for row in result.to_list():
            assert texts[row["row"]][row["start"] : row["end"]] == row[name]
    assert re.findall(r"\w", "".join(column(found, "token"))) == re.findall(r"\w", "".join(texts))


def test_tasks_and_slices_do_not_change_tokens(monkeypatch):
    table = pa.table(wb.datasets.feedback(200)).slice(7)
    whole = wb.Text(table, "body").tokens().to_arrow()
    monkeypatch.setattr(tokens, "BYTES_A_TASK", 50)
    assert wb.Text(table, "body").tokens().to_arrow() == whole


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Smith paid $3.50 at 5 p.m.", 'He said "Stop!" and left.', "Why?"],
        ["Wir liefern am 3. Mai, d.h. nach ca. zwei Tagen.", "Das ist die Nr. 7 der Liste."],
        ["the zip broke.", "it was new... and it was not cheap."],
        ["It is from Acme Inc.", "The rest is ours."],
    ],
)
def test_sentences(expected):
    assert column(wb.Text([" ".join(expected)]).sentences(), "sentence") == expected


def test_lemmas_and_stop_words_follow_each_texts_language():
    text = wb.Text(["The children die of boredom", "Die Kinder kauften die Häuser"])
    found = text.tokens(lemmas=True, stop_words=False)
    assert column(found, "lemma") == ["child", "die", "boredom", "Kind", "kaufen", "Haus"]


def test_parts_of_speech():
    text = wb.Text(
        ["She doesn't book a book.", "Der alte Hund schläft in Berlin.", "Très bon produit"]
    )
    english, german = "PRON AUX VERB DET NOUN", "DET ADJ NOUN VERB ADP PROPN"
    assert column(text.tokens(tags=True), "tag") == [*english.split(), *german.split(), *[None] * 3]


LANGUAGES = {
    "de": "gut|war gut|Toll!|Mist|die war ok|Top Ware|Alles super|DANKE SEHR|Lieferverzögerung|"
    "Hotel war sauber|Bad war dreckig|Support war top|Mein Account ist down|nix los|Geht so",
    "en": "lol|Bad|I hate war|great dvd player|so good!|Yaaaay|love it|not bad|worst gift ever|meh",
    "fr": "Très bon produit|La livraison était en retard et le colis abîmé",
    "es": "Muy bueno, gracias",
    "nl": "Het product is goed",
    "zh": "这个产品很好",
    None: ":)|12345|",
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_languages_of_short_texts(language):
    found = wb.Text(LANGUAGES[language].split("|")).languages().to_list()
    assert [row for row in found if row["language"] != language] == []
