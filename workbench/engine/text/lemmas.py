"""The dictionary form of each token, looked up once for each distinct word."""

import functools

import numpy as np
import pyarrow as pa

from workbench.engine.jobs import current_job
from workbench.engine.tables import types
from workbench.engine.text import wordlists
from workbench.engine.text.corpus import Corpus
from workbench.engine.text.scanner import WORD
from workbench.engine.text.tokens import strings

WORDS_A_REPORT = 10_000
LONGEST_WORD = 100


def coded(corpus: Corpus) -> tuple[pa.Array, np.ndarray]:
    """Some words, and the place among them of each token's lemma."""
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    tokens = corpus.tokens
    parts, places = [tokens.words], tokens.codes.astype(np.int64)
    is_word = (tokens.kinds == WORD) & (tokens.sizes <= LONGEST_WORD)[tokens.codes]
    for language, own in corpus.tokens_by_language():
        if language not in SUPPORTED_LANGUAGES:
            continue
        for is_first in (False, True):
            chosen = own & is_word & (corpus.starts_sentence == is_first)
            look_up = functools.partial(_lemmas, tokens.words, language, is_first)
            found, at = tokens.for_distinct(chosen, look_up)
            places[chosen] = at + sum(map(len, parts))
            parts.append(found)
    return pa.concat_arrays(parts), places


def _lemmas(words: pa.Array, language: str, is_first: bool, codes: np.ndarray) -> pa.Array:
    import simplemma

    found = []
    for at, word in enumerate(strings(words.take(codes))):
        if at % WORDS_A_REPORT == 0:
            current_job().report("Finding lemmas", at / len(codes))
        # A sentence's first capital says nothing, except that German nouns always have one.
        lower = word.lower()
        is_plain = language != "de" or lower in wordlists.listed("de", "stop")
        if is_first and is_plain and lower in wordlists.dictionary(language):
            word = lower
        found.append(simplemma.lemmatize(word, language))
    return pa.array(found, types.STRING)
