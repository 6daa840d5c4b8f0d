"""What the English and German rules share: text cut at spaces, and the scale of scores."""

import string
from collections.abc import Container

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.text.matching import matches_among, matches_beyond_ascii, may_have_triples
from workbench.engine.text.sentiment.lexicons import unstretched
from workbench.engine.text.tokens import Tokens, strings

# VADER's constants (Hutto and Gilbert, 2014).
BOOST, CAPITALS, NEGATION = 0.293, 0.733, -0.74
BEFORE_CONTRAST, AFTER_CONTRAST = 0.5, 1.5
_EXCLAMATION, _QUESTION, _MANY_QUESTIONS, _SATURATION = 0.292, 0.18, 0.96, 15

_MAY_BE_EMOJI = r"[\x{A9}\x{AE}\x{2019}\x{203C}-\x{3299}\x{1F000}-\x{1FAFF}]"
_CLAUSE_END = r"([.,;:!?\x{2013}][[:punct:]\x{201C}\x{201D}]*|^-+)$"
_TRIPLE = "|".join(letter * 3 for letter in string.ascii_lowercase)
_PUNCTUATION = string.punctuation + "\u201c\u201d\u201e\u00ab\u00bb\u2026"


def cut(texts: pa.Array, emoji: dict[int, str]) -> Tokens:
    has_emoji = pa.array(matches_beyond_ascii(texts, _MAY_BE_EMOJI))
    spelt = [text.translate(emoji) for text in strings(texts.filter(has_emoji))]
    if spelt:
        texts = pc.replace_with_mask(texts, has_emoji, pa.array(spelt, texts.type))
    return Tokens(texts, at_spaces=True)


def stripped(pieces: pa.Array) -> pa.Array:
    return pc.utf8_trim(pieces, _PUNCTUATION)


def spellings(words: pa.Array, known: Container[str]) -> pa.Array:
    """The words, with "gooood" as "good"."""
    is_stretched = pa.array(matches_among(words, may_have_triples(words), _TRIPLE))
    plain = [unstretched(word, known) for word in strings(words.filter(is_stretched))]
    return pc.replace_with_mask(words, is_stretched, pa.array(plain, words.type))


def ends_clause(pieces: pa.Array) -> np.ndarray:
    has_signs = ~pc.ascii_is_alnum(pieces).to_numpy(zero_copy_only=False)
    return matches_among(pieces, has_signs, _CLAUSE_END)


def scale(sums: np.ndarray, pieces: Tokens) -> np.ndarray:
    """Sums of valences, stressed by punctuation, as scores from -1 to 1."""
    signs = [pc.count_substring(pieces.words, sign).to_numpy() for sign in "!?"]
    exclamations, questions = pieces.count(np.column_stack(signs))
    stress = np.minimum(exclamations, 4) * _EXCLAMATION
    stress += np.where(questions > 3, _MANY_QUESTIONS, (questions > 1) * questions * _QUESTION)
    sums = sums + np.sign(sums.round(9)) * stress
    return (sums / np.sqrt(sums * sums + _SATURATION)).round(4) + 0.0
