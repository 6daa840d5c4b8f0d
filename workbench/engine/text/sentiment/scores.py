"""Each text scored by the word list of its own language."""

import functools

import numpy as np
import pyarrow as pa

from workbench.engine.text.corpus import Corpus
from workbench.engine.text.languages import NO_LANGUAGE
from workbench.engine.text.sentiment import english, german, lexicons
from workbench.engine.text.tokens import WordTable


@functools.cache
def _english_list() -> WordTable:
    return WordTable(lexicons.english(), float)


def sentiment(corpus: Corpus) -> pa.Array:
    """From -1 to 1, or null in a language without a word list."""
    scores = np.full(len(corpus), np.nan)
    # A text without words may still have emoticons.
    is_english = (corpus.languages == "en") | (corpus.languages == NO_LANGUAGE)
    if is_english.any():
        scores[is_english] = english.score(corpus.texts.filter(is_english), _english_list())
    if (is_german := corpus.languages == "de").any():
        scores[is_german] = german.score(corpus.texts.filter(is_german))
    return pa.array(scores, from_pandas=True)
