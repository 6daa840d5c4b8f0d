"""Sentiment for German, where a negation reaches through its clause and may come last."""

import functools

import numpy as np
import pyarrow as pa

from workbench.engine.columns.kernels import kernel, part_of_kernel
from workbench.engine.text import wordlists
from workbench.engine.text.sentiment import lexicons
from workbench.engine.text.sentiment.pieces import (
    AFTER_CONTRAST,
    BEFORE_CONTRAST,
    BOOST,
    NEGATION,
    cut,
    ends_clause,
    scale,
    spellings,
    stripped,
)
from workbench.engine.text.tokens import Tokens, WordTable, fold, strings

# Each list in words/de.toml is a role, and a bit.
_LISTS = ("negations", "late_negations", "boosters", "dampers", "contrasts", "joints", "only")
_LISTS_OF_RATED = ("rated_verbs", "never_negated")
_NEGATES, _NEGATES_LATE, _BOOSTS, _DAMPS, _CONTRASTS, _JOINS, _ONLY = (1 << it for it in range(7))
_VERB, _STANDS_ALONE, _ENDS_CLAUSE = (1 << it for it in range(7, 10))
REACH = 4


@part_of_kernel
def _is_negated(roles: np.ndarray, valences: np.ndarray, at: int) -> bool:
    for before in range(at - 1, max(at - REACH, 0) - 1, -1):
        if roles[before] & (_ENDS_CLAUSE | _JOINS | _CONTRASTS):
            break
        if roles[before] & _NEGATES:
            return not roles[before + 1] & _ONLY
    # "Es gefällt mir nicht": a later negation counts if it ends the clause or follows a verb.
    is_negated = False
    for after in range(at + 1, min(at + 2 * REACH, len(roles))):
        if roles[after - 1] & _ENDS_CLAUSE or roles[after] & (_JOINS | _CONTRASTS):
            break
        if valences[after] and not roles[after] & _STANDS_ALONE:
            return is_negated and roles[at] & _VERB != 0
        if is_negated and not roles[after] & (_ONLY | _BOOSTS | _STANDS_ALONE):
            return roles[at] & _VERB != 0
        is_negated |= roles[after] & _NEGATES_LATE != 0
    return is_negated


@kernel("void(int64[::1], int64[::1], float64[::1], float64[::1])")
def _add_up(offsets: np.ndarray, roles: np.ndarray, valences: np.ndarray, out: np.ndarray) -> None:
    for text in range(len(out)):
        own_roles = roles[offsets[text] : offsets[text + 1]]
        own = valences[offsets[text] : offsets[text + 1]]
        total, weight = 0.0, 1.0
        for at in range(len(own)):
            role, valence = own_roles[at], own[at]
            if role & _CONTRASTS and weight == 1.0:
                total, weight = total * BEFORE_CONTRAST, AFTER_CONTRAST
            # In "furchtbar nett", the first word only stresses the second.
            is_adverb = role & _BOOSTS and not role & _ENDS_CLAUSE and at + 1 < len(own)
            if valence == 0 or (is_adverb and own[at + 1]):
                continue
            before = own_roles[at - 1] if at else 0
            if not before & _ENDS_CLAUSE:
                valence += (
                    np.sign(valence) * BOOST * ((before & _BOOSTS > 0) - (before & _DAMPS > 0))
                )
            if not role & _STANDS_ALONE and _is_negated(own_roles, own, at):
                valence *= NEGATION
            total += weight * valence
        out[text] = total


@functools.cache
def _roles() -> WordTable:
    roles: dict[str, int] = {}
    for bit, name in enumerate((*_LISTS, *_LISTS_OF_RATED)):
        roles |= {word: roles.get(word, 0) | 1 << bit for word in wordlists.listed("de", name)}
    return WordTable(lexicons.in_both_spellings(roles))


@functools.cache
def _valences() -> tuple[WordTable, WordTable]:
    return WordTable(lexicons.german(), float), WordTable(lexicons.emoticons(), float)


def _rate_pairs(pieces: Tokens, words: pa.Array, roles: np.ndarray, valences: np.ndarray) -> None:
    """Give a listed pair's valence to its second word, and nothing to its first."""
    pairs = {
        tuple(pair.split()): float(valence)
        for valence, listed in wordlists.groups("de", "pairs").items()
        for pair in listed
    }
    firsts, seconds = (WordTable(dict.fromkeys(side, 1), bool) for side in zip(*pairs, strict=True))
    codes, spelt = pieces.codes, strings(words)
    may_start = firsts.of(words)[codes] & (roles & _ENDS_CLAUSE == 0)
    for at in np.flatnonzero(may_start[:-1] & seconds.of(words)[codes[1:]]).tolist():
        if valence := pairs.get((spelt[codes[at]], spelt[codes[at + 1]])):
            valences[at], valences[at + 1] = 0, valence
            roles[at] = 0


def score(texts: pa.Array) -> np.ndarray:
    pieces = cut(texts, lexicons.emoji_as_emoticons())
    words = spellings(fold(stripped(pieces.words)), lexicons.german())
    of_words, of_emoticons = _valences()
    emoticons = of_emoticons.of(pieces.folded)
    valences = np.where(emoticons, emoticons, of_words.of(words))
    roles = _roles().of(words) | _STANDS_ALONE * (emoticons != 0)
    roles |= _ENDS_CLAUSE * ends_clause(pieces.words)
    roles, valences = roles[pieces.codes], valences[pieces.codes]
    roles[pieces.offsets[1:][pieces.counts > 0] - 1] |= _ENDS_CLAUSE
    _rate_pairs(pieces, words, roles, valences)
    sums = np.empty(len(texts))
    _add_up(pieces.offsets, roles, valences, sums)
    return scale(sums, pieces)
