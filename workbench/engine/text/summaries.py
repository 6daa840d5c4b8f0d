"""Extractive summaries: the sentences that cover most of what a text keeps mentioning."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns.kernels import kernel
from workbench.engine.columns.offsets import offsets_of
from workbench.engine.tables import types
from workbench.engine.text import keywords
from workbench.engine.text.corpus import Corpus

# A chosen sentence leaves its terms this share of their weight, so that the next adds something.
WEIGHT_LEFT = 0.3
# Greetings and headings are short, so each sentence counts as this many terms longer.
PADDING = 4
# Writers tend to start with the point.
FIRST_SENTENCE = 1.2


@kernel("void(int64[::1], int64[::1], int32[::1], int64, float64[::1], boolean[::1])")
def _choose(
    firsts: np.ndarray,
    offsets: np.ndarray,
    terms: np.ndarray,
    wanted: int,
    weights: np.ndarray,
    chosen: np.ndarray,
) -> None:
    for text in range(len(firsts) - 1):
        first, stop = firsts[text], firsts[text + 1]
        if stop - first <= wanted:
            chosen[first:stop] = True
            continue
        # A term that one sentence alone has says little about the whole.
        for term in terms[offsets[first] : offsets[stop]]:
            weights[term] = -0.75
        for term in terms[offsets[first] : offsets[stop]]:
            weights[term] += 1
        for _ in range(wanted):
            best, highest = first, -1.0
            for sentence in range(first, stop):
                score = 0.0
                for at in range(offsets[sentence], offsets[sentence + 1]):
                    score += weights[terms[at]]
                score /= np.sqrt(offsets[sentence + 1] - offsets[sentence] + PADDING)
                score *= FIRST_SENTENCE if sentence == first else 1.0
                if score > highest and not chosen[sentence]:
                    best, highest = sentence, score
            chosen[best] = True
            for at in range(offsets[best], offsets[best + 1]):
                weights[terms[at]] *= WEIGHT_LEFT


def summaries(corpus: Corpus, sentences: int) -> pa.Array:
    """So many sentences of each text, in their own order."""
    terms = keywords.count_terms(*keywords.term_codes(corpus), corpus.sentence_offsets)
    firsts = np.searchsorted(corpus.sentence_offsets, corpus.tokens.offsets)
    chosen, weights = np.zeros(len(terms.lengths), bool), np.zeros(len(terms.names))
    _choose(firsts, terms.offsets, terms.codes, min(sentences, len(chosen)), weights, chosen)
    found = corpus.sentences(chosen)
    offsets = offsets_of(np.bincount(found.owners, minlength=len(corpus)))
    lists = pa.LargeListArray.from_arrays(offsets, found.table["sentence"].combine_chunks())
    return pc.binary_join(lists, pa.scalar(" ", types.STRING))
