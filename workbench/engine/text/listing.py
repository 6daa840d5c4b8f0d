"""Tokens as the rows of a table."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.text import lemmas, scanner, tagging
from workbench.engine.text.corpus import Corpus, Findings


def token_rows(
    corpus: Corpus, columns: Sequence[str], *, punctuation: bool = False, stop_words: bool = True
) -> Findings:
    """`columns` are some of `token`, `lemma`, `tag`, `start` and `end`."""
    tokens = corpus.tokens
    is_kept = np.full(len(tokens.codes), True) if punctuation else tokens.kinds != scanner.STOP
    if not stop_words:
        is_kept &= ~corpus.is_stop_word
    kept = np.flatnonzero(is_kept)
    owners, codes = tokens.owners[kept], tokens.codes[kept]
    found = {}
    if "token" in columns:
        found["token"] = tokens.words.take(codes)
    if "lemma" in columns:
        words, places = lemmas.coded(corpus)
        found["lemma"] = words.take(places[kept])
    if "tag" in columns:
        found["tag"] = tagging.parts_of_speech(corpus).take(kept)
    if "start" in columns:
        found["start"] = tokens.characters_before(owners, tokens.starts[kept])
        found["end"] = found["start"] + pc.utf8_length(tokens.words).to_numpy()[codes]
    return Findings(owners, pa.table(found))
