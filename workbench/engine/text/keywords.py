"""TF-IDF as scikit-learn defines it: smoothed, and with each text's weights of unit length."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns.kernels import kernel
from workbench.engine.columns.offsets import offsets_of
from workbench.engine.text import lemmas
from workbench.engine.text.corpus import Corpus, Findings
from workbench.engine.text.matching import matches
from workbench.engine.text.scanner import WORD
from workbench.engine.text.tokens import fold, ranges, without_possessive

# Up to this many keywords, picking the best again and again beats sorting.
FEW = 16


class Terms(NamedTuple):
    """The distinct terms of each text end to end, in the order that they appear."""

    names: pa.Array
    offsets: np.ndarray
    codes: np.ndarray
    counts: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)


def term_codes(corpus: Corpus, *, as_lemmas: bool = False) -> tuple[pa.Array, np.ndarray]:
    """The terms, and each token's place among them, or -1 if it cannot be a keyword."""
    tokens = corpus.tokens
    is_long = matches(tokens.words, r"^..|\p{Han}")
    is_term = (tokens.kinds == WORD) & ~corpus.is_stop_word & is_long[tokens.codes]
    words, places = lemmas.coded(corpus) if as_lemmas else (tokens.words, tokens.codes)
    coded = pc.dictionary_encode(without_possessive(fold(words)) if as_lemmas else tokens.bare)
    return coded.dictionary, np.where(is_term, coded.indices.to_numpy()[places], np.int32(-1))


@kernel("int64(int64[::1], int32[::1], int64[::1], int64[::1], int32[::1], float64[::1])")
def _count(
    offsets: np.ndarray,
    terms: np.ndarray,
    latest: np.ndarray,
    out_offsets: np.ndarray,
    codes: np.ndarray,
    counts: np.ndarray,
) -> int:
    size = 0
    for text in range(len(offsets) - 1):
        for term in terms[offsets[text] : offsets[text + 1]]:
            if term >= 0 and latest[term] >= out_offsets[text]:
                counts[latest[term]] += 1
            elif term >= 0:
                latest[term], codes[size], counts[size] = size, term, 1
                size += 1
        out_offsets[text + 1] = size
    return size


def count_terms(names: pa.Array, terms: np.ndarray, offsets: np.ndarray) -> Terms:
    """Count the terms of each stretch of tokens."""
    codes, counts = np.empty(len(terms), np.int32), np.empty(len(terms))
    ends = np.zeros(len(offsets), np.int64)
    size = _count(offsets, terms, np.full(len(names), -1), ends, codes, counts)
    return Terms(names, ends, codes[:size], counts[:size])


def terms_of(corpus: Corpus, *, as_lemmas: bool = False) -> Terms:
    return count_terms(*term_codes(corpus, as_lemmas=as_lemmas), corpus.tokens.offsets)


def weigh(terms: Terms, repeats: np.ndarray, totals: np.ndarray | int) -> np.ndarray:
    """Each text stands for `repeats` documents, in a collection of `totals`."""
    owners = np.repeat(np.arange(len(repeats)), terms.lengths)
    frequencies = np.bincount(terms.codes, repeats[owners], len(terms.names))
    weights = terms.counts * (np.log((1 + totals) / (1 + frequencies)) + 1)[terms.codes]
    return weights / np.sqrt(np.bincount(owners, weights * weights))[owners]


@kernel("void(int64[::1], float64[::1], int64[::1], int64[::1])")
def _pick(offsets: np.ndarray, scores: np.ndarray, ends: np.ndarray, out: np.ndarray) -> None:
    for text in range(len(offsets) - 1):
        for rank in range(ends[text], ends[text + 1]):
            best = offsets[text]
            for at in range(offsets[text], offsets[text + 1]):
                best = at if scores[at] > scores[best] else best
            out[rank], scores[best] = best, -1.0


def _best(
    names: pa.Array, offsets: np.ndarray, codes: np.ndarray, scores: np.ndarray, top: int
) -> Findings:
    """The highest scores of each stretch. Of equal ones, the earlier wins."""
    lengths = np.minimum(np.diff(offsets), min(top, len(scores)))
    rounded = scores.astype(float).round(12)
    if top <= FEW:
        places = np.empty(lengths.sum(), np.int64)
        _pick(offsets, rounded, offsets_of(lengths), places)
    else:
        order = np.lexsort((-rounded, np.repeat(np.arange(len(lengths)), np.diff(offsets))))
        places = order[ranges(offsets[:-1], lengths)]
    table = pa.table({"keyword": names.take(codes[places]), "score": scores[places].astype(float)})
    return Findings(np.repeat(np.arange(len(lengths)), lengths), table)


def of_each_text(terms: Terms, repeats: np.ndarray, top: int) -> Findings:
    weights = weigh(terms, repeats, int(repeats.sum()))
    return _best(terms.names, terms.offsets, terms.codes, weights, top)


def of_groups(
    terms: Terms, texts: np.ndarray, groups: np.ndarray, top: int, *, apart: bool = False
) -> Findings:
    """The terms with the highest mean weight in each group. Rows have `texts` and `groups`.

    Terms are rare or common among all rows or, with `apart`, among those of the group.
    """
    count, width = len(terms.lengths), max(len(terms.names), 1)
    sizes = np.bincount(groups[texts >= 0])
    pairs = pc.value_counts((groups.astype(np.int64) * count + texts)[texts >= 0])
    groups, texts = np.divmod(pairs.field("values").to_numpy(), max(count, 1))
    order = np.argsort(groups, kind="stable")
    groups, texts, repeats = groups[order], texts[order], pairs.field("counts").to_numpy()[order]

    lengths = terms.lengths[texts]
    places = ranges(terms.offsets[texts], lengths)
    coded = pc.dictionary_encode(np.repeat(groups, lengths) * width + terms.codes[places])
    owners, codes = np.divmod(coded.dictionary.to_numpy(), width)
    cells = coded.indices.to_numpy()
    if apart:
        own = Terms(coded.dictionary, offsets_of(lengths), cells, terms.counts[places])
        weights = weigh(own, repeats, sizes[owners])
    else:
        weights = weigh(terms, np.bincount(texts, repeats, count), int(sizes.sum()))[places]
    means = np.bincount(cells, weights * np.repeat(repeats, lengths), len(codes)) / sizes[owners]
    return _best(terms.names, offsets_of(np.bincount(owners)), codes, means, top)
