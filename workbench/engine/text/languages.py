"""Which language a text is in, judged by that text alone.

Stop words settle most texts. Dictionaries settle most of the rest, on which a character model is
weak because they are short. py3langid gets the texts whose words neither dictionary knows.
"""

import functools
from typing import Any

import numpy as np
import pyarrow.compute as pc

from workbench.engine.errors import TextError
from workbench.engine.jobs import current_job
from workbench.engine.text import wordlists
from workbench.engine.text.scanner import WORD
from workbench.engine.text.sentiment import lexicons
from workbench.engine.text.tokens import Tokens, look_up, matches, ranges, strings

NO_LANGUAGE = ""
# Evidence for English is positive, and for German negative.
STOP_WORD, DICTIONARY_WORD, LEANING = 3, 2, 1
# The lead in log-probability that py3langid's choice needs over English and German.
CLEAR_LEAD = 6.0
CHARACTERS_JUDGED = 2_000
_OTHER_SCRIPT = r"[^\x{0}-\x{36F}\x{1E00}-\x{206F}]"
_ENGLISH, _GERMAN, _OTHER = 1, 2, 3


def check(language: Any) -> str | None:
    from babel import localedata

    is_code = isinstance(language, str) and language.isalpha() and language.islower()
    if language is None or (is_code and localedata.exists(language)):
        return language
    hint = 'Use a code such as "en" or "de", or leave it out to detect each text\'s language.'
    raise TextError(f"{language!r:.40} is not the code of a language.", hint=hint)


@functools.cache
def stop_words() -> dict[str, frozenset[str]]:
    others = wordlists.groups("other", "stop")
    own = {language: wordlists.listed(language, "stop") for language in wordlists.LANGUAGES}
    return own | {language: frozenset(words) for language, words in others.items()}


@functools.cache
def _markers() -> dict[str, int]:
    """The stop words that belong to English alone, to German alone, or to neither."""
    english, german, *others = stop_words().values()
    other = frozenset().union(*others)
    shared = wordlists.listed("de", "homographs") | {"a", "i", "me", "per", "via", "on", "us"}
    shared |= {"these", "her", "such", "all", "not", "son", "plus", "men", "met", "die", "con"}
    markers = dict.fromkeys(other - english - german - shared, _OTHER)
    markers |= dict.fromkeys(english - german - other - shared, _ENGLISH)
    return markers | dict.fromkeys(german - english - other - shared, _GERMAN)


def detect(tokens: Tokens) -> np.ndarray:
    """The code of each text's language, or NO_LANGUAGE for one without a word."""
    markers = look_up(tokens.folded_strings, _markers(), np.int8)
    is_foreign = matches(tokens.words, _OTHER_SCRIPT)
    markers[is_foreign] = _OTHER
    # A single letter may be an emoticon's, and digits make a word a product's code.
    is_telling = is_foreign | matches(tokens.folded, r"^(\D\D+|i)$")
    is_word = (tokens.kinds == WORD) & is_telling[tokens.codes]
    marked = markers[tokens.codes] * is_word
    words = tokens.sums(is_word)
    english, german, other = (tokens.sums(marked == it) for it in (_ENGLISH, _GERMAN, _OTHER))

    found = np.full(len(words), NO_LANGUAGE, "U3")
    found[(english >= 2 + 3 * (german + other)) & (english * 10 >= words)] = "en"
    found[(german >= 2 + 3 * (english + other)) & (german * 10 >= words)] = "de"
    unsure = np.flatnonzero((found == NO_LANGUAGE) & (words > 0))
    if not len(unsure):
        return found
    evidence, known = _consult_dictionaries(tokens, unsure, is_word)
    found[unsure] = np.where(evidence < 0, "de", "en")
    own = np.maximum(english, german)[unsure]
    is_strange = (known * 3 <= words[unsure] * 2) | (other[unsure] > own)
    for text, lean in zip(unsure[is_strange], evidence[is_strange], strict=True):
        current_job().check()
        sample = pc.utf8_slice_codeunits(tokens.texts[text], 0, CHARACTERS_JUDGED).as_py()
        is_other = other[text] * 2 >= words[text]
        found[text] = _by_characters(sample, lean, 0 if is_other else CLEAR_LEAD)
    return found


def _consult_dictionaries(
    tokens: Tokens, texts: np.ndarray, is_word: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each of the texts, the sum of its words' evidence and how many words are known."""
    places = ranges(tokens.offsets[texts], tokens.counts[texts])
    owners = np.repeat(np.arange(len(texts)), tokens.counts[texts])[is_word[places]]
    judge = _Judge()

    def weigh(codes: np.ndarray) -> np.ndarray:
        return np.array(list(map(judge.evidence, strings(tokens.folded.take(codes)))), float)

    weights, at = tokens.for_distinct(places[is_word[places]], weigh)
    evidence = np.bincount(owners, np.nan_to_num(weights)[at], len(texts))
    return evidence, np.bincount(owners, ~np.isnan(weights)[at], len(texts))


class _Judge:
    def __init__(self) -> None:
        self._markers, self._homographs = _markers(), wordlists.listed("de", "homographs")
        self._english, self._german = wordlists.dictionary("en"), wordlists.dictionary("de")
        self._english_moods, self._german_moods = lexicons.english(), lexicons.german()
        self._english_stops, self._german_stops = stop_words()["en"], stop_words()["de"]

    def evidence(self, word: str) -> float:
        """NaN for a word that neither language has."""
        if marker := self._markers.get(word):
            return {_ENGLISH: STOP_WORD, _GERMAN: -STOP_WORD, _OTHER: np.nan}[marker]
        if word in self._homographs:
            return -LEANING
        leans_english = word in self._english_moods or word in self._english_stops
        leans_german = word in self._german_moods or word in self._german_stops
        noun = word.capitalize()
        is_english = leans_english or self._english.get(word) or self._english.get(noun)
        is_german = leans_german or self._german.get(noun) or self._german.get(word)
        if is_english and is_german:
            return LEANING * (leans_english - leans_german)
        if is_english or is_german:
            return DICTIONARY_WORD if is_english else -DICTIONARY_WORD
        head, _, tail = word.replace("'", "-").rpartition("-")
        return self.evidence(max(head, tail, key=len)[:40]) if head else np.nan


def _by_characters(text: str, evidence: float, lead: float) -> str:
    import py3langid

    ranking = py3langid.rank(text)
    scores, (best, top) = dict(ranking), ranking[0]
    # Nigerian Pidgin and Luxembourgish are how the model reads slang, and "zxx" is no language.
    if best not in ("en", "de", "pcm", "lb", "zxx"):
        if top - max(scores["en"], scores["de"]) > lead + 2 * abs(evidence):
            return best
    return "de" if scores["de"] - scores["en"] > 4 * evidence else "en"
