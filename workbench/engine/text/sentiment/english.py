"""VADER's rules as a kernel over word codes.

Unlike VADER's, a negation or booster here stops at punctuation, and "gooood" counts as "good".
"""

import functools
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from vaderSentiment.vaderSentiment import BOOSTER_DICT, NEGATE, SPECIAL_CASES

from workbench.engine.columns.kernels import kernel, part_of_kernel
from workbench.engine.text.sentiment import lexicons
from workbench.engine.text.sentiment.pieces import (
    AFTER_CONTRAST,
    BEFORE_CONTRAST,
    CAPITALS,
    NEGATION,
    cut,
    ends_clause,
    scale,
    spellings,
    stripped,
)
from workbench.engine.text.tokens import WordTable, fold

_NAMED = ("no", "or nor", "kind", "of", "least", "at very", "never", "so this", "without", "doubt")
_NO, _OR, _KIND, _OF, _LEAST, _AT, _NEVER, _SO, _WITHOUT, _DOUBT = (1 << it for it in range(10))
_BUT, _NEGATES, _UPPER, _RATED, _ENDS_CLAUSE = (1 << bit for bit in range(10, 15))
_NEVER_SO = 1.25
_BOOSTERS = WordTable(BOOSTER_DICT, float)
# A phrase is the numbers of its words, a byte for each.
_PHRASES = {**SPECIAL_CASES, **BOOSTER_DICT}
_PHRASE_WORDS = sorted({word for it in _PHRASES if " " in it for word in it.split()})
_NUMBER_OF = {word: number for number, word in enumerate(_PHRASE_WORDS, 1)}
_NUMBER_SHIFT = 16


def _packed(phrases: Mapping[str, float]) -> np.ndarray:
    """A row for each phrase of several words: its number and its value."""
    long = {tuple(it.split()): value for it, value in phrases.items() if " " in it}
    numbers = [int.from_bytes(bytes(_NUMBER_OF[word] for word in words)) for words in long]
    return np.column_stack([numbers, list(long.values())])


_IDIOMS, _DAMPERS = _packed(SPECIAL_CASES), _packed(BOOSTER_DICT)
# Where an idiom may lie around a rated word. The last that matches counts.
_IDIOM_PLACES = np.array([(-3, -1), (-3, 0), (-2, 0), (-2, 1), (-1, 1), (0, 2), (0, 3)])


@part_of_kernel
def _phrase(roles: np.ndarray, first: int, stop: int) -> int:
    packed = 0
    for at in range(first, stop):
        if at >= len(roles) or roles[at] >> _NUMBER_SHIFT == 0:
            return 0
        packed = packed << 8 | roles[at] >> _NUMBER_SHIFT
    return packed


@part_of_kernel
def _with_phrases(valence: float, roles: np.ndarray, at: int) -> float:
    for first, stop in _IDIOM_PLACES:
        phrase = _phrase(roles, at + first, at + stop)
        for row in range(len(_IDIOMS) if phrase else 0):
            valence = _IDIOMS[row, 1] if phrase == _IDIOMS[row, 0] else valence
    for first in range(at - 3, at - 1):
        phrase = _phrase(roles, first, first + 2)
        for row in range(len(_DAMPERS) if phrase else 0):
            valence += _DAMPERS[row, 1] if phrase == _DAMPERS[row, 0] else 0.0
    return valence


@part_of_kernel
def _negation(distance: int, one: int, two: int, three: int) -> float:
    """The factor from the word so far back, given the roles of the three words before."""
    if distance == 1:
        return NEGATION if one & _NEGATES else 1.0
    if distance == 2:
        if two & _NEVER and one & _SO:
            return _NEVER_SO
        return NEGATION if two & _NEGATES and not (two & _WITHOUT and one & _DOUBT) else 1.0
    if (three & _NEVER and two & _SO) or one & _SO:
        return _NEVER_SO
    return NEGATION if three & _NEGATES and not (three & _WITHOUT and (one | two) & _DOUBT) else 1.0


@part_of_kernel
def _in_context(own: float, roles: np.ndarray, boosts: np.ndarray, at: int, stress: float) -> float:
    role, following = roles[at], roles[at + 1] if at + 1 < len(roles) else 0
    if boosts[at] or (role & _KIND and following & _OF):
        return 0.0
    reach = 0
    while reach < min(at, 3) and not roles[at - reach - 1] & _ENDS_CLAUSE:
        reach += 1
    one = roles[at - 1] if reach > 0 else 0
    two = roles[at - 2] if reach > 1 else 0
    three = roles[at - 3] if reach > 2 else 0
    valence = 0.0 if role & _NO and following & _RATED else own
    if (one | two) & _NO or (three & _NO and one & _OR):
        valence = own * NEGATION
    if role & _UPPER:
        valence += stress if valence > 0 else -stress
    for distance in range(1, reach + 1):
        if roles[at - distance] & _RATED:
            continue
        boost = -boosts[at - distance] if valence < 0 else boosts[at - distance]
        if boost and roles[at - distance] & _UPPER:
            boost += stress if valence > 0 else -stress
        valence += boost * (1.05 - 0.05 * distance)
        valence *= _negation(distance, one, two, three)
        if distance == 3:
            valence = _with_phrases(valence, roles, at)
    return valence * NEGATION if one & _LEAST and not two & _AT else valence


@kernel("void(int64[::1], int64[::1], float64[::1], float64[::1], float64[::1])")
def _add_up(
    offsets: np.ndarray,
    roles: np.ndarray,
    valences: np.ndarray,
    boosts: np.ndarray,
    out: np.ndarray,
) -> None:
    for text in range(len(out)):
        first, stop = offsets[text], offsets[text + 1]
        own_roles, own_boosts = roles[first:stop], boosts[first:stop]
        capitals = 0
        for role in own_roles:
            capitals += role & _UPPER != 0
        stress = CAPITALS if capitals < stop - first else 0.0
        total, weight = 0.0, 1.0
        for at in range(stop - first):
            if own_roles[at] & _BUT and weight == 1.0:
                total, weight = total * BEFORE_CONTRAST, AFTER_CONTRAST
            elif own_roles[at] & _RATED:
                valence = valences[first + at]
                total += weight * _in_context(valence, own_roles, own_boosts, at, stress)
        out[text] = total


@functools.cache
def _roles() -> WordTable:
    roles = {word: number << _NUMBER_SHIFT for word, number in _NUMBER_OF.items()}
    groups = [*(names.split() for names in _NAMED), ["but"], NEGATE]
    for bit, words in enumerate(groups):
        roles |= {word: roles.get(word, 0) | 1 << bit for word in words}
    return WordTable(roles)


def score(texts: pa.Array, lexicon: WordTable) -> np.ndarray:
    pieces = cut(texts, lexicons.emoji_in_words())
    bare = stripped(pieces.words)
    # What is short without its punctuation may be an emoticon.
    written = pc.if_else(pc.greater(pc.utf8_length(bare), 2), bare, pieces.words)
    words = spellings(fold(written), lexicon.numbers)
    valences, boosts = lexicon.of(words), _BOOSTERS.of(words)
    roles = _roles().of(words) | _RATED * (valences != 0)
    roles |= _NEGATES * pc.match_substring(words, "n't").to_numpy(zero_copy_only=False)
    roles |= _UPPER * pc.utf8_is_upper(written).to_numpy(zero_copy_only=False)
    roles |= _ENDS_CLAUSE * ends_clause(pieces.words)
    codes, sums = pieces.codes, np.empty(len(texts))
    _add_up(pieces.offsets, roles.take(codes), valences.take(codes), boosts.take(codes), sums)
    return scale(sums, pieces)
