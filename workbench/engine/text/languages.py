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
from workbench.engine.text.matching import matches_among, matches_beyond_ascii
from workbench.engine.text.scanner import WORD
from workbench.engine.text.sentiment import lexicons
from workbench.engine.text.tokens import Tokens, WordTable, ranges, strings

NO_LANGUAGE = ""
# Evidence for English is positive, and for German negative.
STOP_WORD, DICTIONARY_WORD, LEANING = 3, 2, 1
# The lead in log-probability that py3langid's choice needs over English and German.
CLEAR_LEAD = 6.0
# The model takes its 140 languages for equally likely, and reads slang as one of the rare ones.
RARITY = 15.0
CHARACTERS_JUDGED = 2_000
_OTHER_SCRIPT = r"[^\x{0}-\x{36F}\x{1E00}-\x{206F}]"
_ENGLISH, _GERMAN, _OTHER, _ENGLISH_HINT, _GERMAN_HINT = range(1, 6)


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
    shared |= {"these", "her", "such", "all", "not", "son", "plus", "men", "met", "na", "con"}
    markers = dict.fromkeys(other - english - german - shared, _OTHER)
    markers |= dict.fromkeys(english - german - other - shared, _ENGLISH)
    return markers | dict.fromkeys(german - english - other - shared, _GERMAN)


@functools.cache
def _markers_and_hints() -> WordTable:
    """Hints are the other listed words, which several languages may have."""
    english = {*stop_words()["en"], *lexicons.english()}
    german = {*stop_words()["de"], *lexicons.german()}
    hints = dict.fromkeys(english - german, _ENGLISH_HINT)
    hints |= dict.fromkeys(german - english | wordlists.listed("de", "homographs"), _GERMAN_HINT)
    return WordTable(hints | _markers(), np.int8)


def detect(tokens: Tokens) -> np.ndarray:
    """The code of each text's language, or NO_LANGUAGE for one without a word."""
    markers = _markers_and_hints().of(tokens.folded)
    is_foreign = matches_beyond_ascii(tokens.words, _OTHER_SCRIPT)
    markers[is_foreign] = _OTHER
    # A single letter may be an emoticon's, and digits make a word a product's code.
    is_plain = pc.ascii_is_alpha(tokens.words).to_numpy(zero_copy_only=False) & (tokens.sizes > 1)
    is_spelt = is_plain | matches_among(tokens.folded, ~is_plain, r"^(\D\D+|i)$")
    is_word = (tokens.word_kinds == WORD) & (is_foreign | is_spelt)
    kinds = np.array([_ENGLISH, _GERMAN, _OTHER, _ENGLISH_HINT, _GERMAN_HINT], np.int8)
    counts = tokens.count(np.column_stack([is_word, (markers * is_word)[:, None] == kinds]))
    words, english, german, other, english_hints, german_hints = counts

    found = np.full(len(words), NO_LANGUAGE, "U3")
    for name, own, hints, rivals, rival_hints in (
        ("en", english, english_hints, german, german_hints),
        ("de", german, german_hints, english, english_hints),
    ):
        is_clear = (own >= 2 + 3 * (rivals + other)) & (own * 10 >= words)
        needed = np.maximum(2 + (own == 0), words / 8) + 2 * rival_hints
        found[is_clear | ((rivals + other == 0) & (own + hints >= needed))] = name
    unsure = np.flatnonzero((found == NO_LANGUAGE) & (words > 0))
    if not len(unsure):
        return found
    evidence, known = _consult_dictionaries(tokens, unsure, is_word)
    # Where both languages have all the words, as in "Super Service", the German list is the safe
    # one: it rates only what German has borrowed, and never reads "Bad" or "Not" as English.
    is_tied = (evidence == 0) & (known == words[unsure]) & (known > 1)
    found[unsure] = np.where((evidence < 0) | is_tied, "de", "en")
    own = np.maximum(english, german)[unsure]
    # Unknown words are mostly names, so a stop word or two clear words outweigh a few of them.
    has_unknowns = (known * 3 <= words[unsure] * 2) & (
        abs(evidence) < np.maximum(3, words[unsure] / 2)
    )
    is_strange = has_unknowns | (other[unsure] > own)
    for text, lean in zip(unsure[is_strange], evidence[is_strange], strict=True):
        current_job().check()
        sample = pc.utf8_slice_codeunits(tokens.texts[text], 0, CHARACTERS_JUDGED).as_py()
        lead = 0 if other[text] * 2 >= words[text] else CLEAR_LEAD
        lead += 2 * abs(lean) if other[text] == 0 else abs(lean) / 2
        found[text] = _by_characters(sample, lean, lead)
    return found


def _consult_dictionaries(
    tokens: Tokens, texts: np.ndarray, is_word: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each of the texts, the sum of its words' evidence and how many words are known."""
    places = ranges(tokens.offsets[texts], tokens.counts[texts])
    chosen = is_word[tokens.codes[places]]
    owners = np.repeat(np.arange(len(texts)), tokens.counts[texts])[chosen]
    judge = _Judge()

    def weigh(codes: np.ndarray) -> np.ndarray:
        words = strings(tokens.folded.take(codes))
        is_lower = pc.utf8_is_lower(tokens.words.take(codes)).to_pylist()
        return np.fromiter(map(judge.evidence, words, is_lower, strict=True), float)

    weights, at = tokens.for_distinct(places[chosen], weigh)
    evidence = np.bincount(owners, np.nan_to_num(weights)[at], len(texts))
    return evidence, np.bincount(owners, ~np.isnan(weights)[at], len(texts))


class _Judge:
    def __init__(self) -> None:
        self._markers, self._homographs = _markers(), wordlists.listed("de", "homographs")
        self._natives = wordlists.listed("de", "natives")
        self._english, self._german = wordlists.dictionary("en"), wordlists.dictionary("de")
        self._english_moods, self._german_moods = lexicons.english(), lexicons.german()
        self._english_stops, self._german_stops = stop_words()["en"], stop_words()["de"]

    def evidence(self, word: str, is_lower: bool) -> float:
        """NaN for a word that neither language has."""
        if marker := self._markers.get(word):
            return {_ENGLISH: STOP_WORD, _GERMAN: -STOP_WORD, _OTHER: np.nan}[marker]
        if word in self._natives:
            return -DICTIONARY_WORD
        leans_english = word in self._english_moods or word in self._english_stops
        leans_german = word in self._german_moods or word in self._german_stops
        if word in self._homographs:
            return -LEANING * (1.5 if leans_german else 0.5)
        if word in self._english_stops and not leans_german and not self._german.get(word):
            return STOP_WORD
        noun = word.capitalize()
        is_english = leans_english or self._english.get(word) or self._english.get(noun)
        is_german = leans_german or self._german.get(noun) or self._german.get(word)
        if is_english and is_german:
            # German has borrowed many English nouns, but writes them with a capital.
            lacks_capital = is_lower and not self._german.get(word)
            lean = leans_english - leans_german + lacks_capital / 2
            return LEANING * lean * (1.5 if lean < 0 else 1)
        if is_english or is_german:
            may_be_name = len(word) <= 3 or (is_english and not is_lower)
            is_weak = may_be_name and not (leans_english or leans_german)
            weight = LEANING if is_weak else DICTIONARY_WORD
            return weight if is_english else -weight
        parts = word.replace("'", "-").split("-")
        core = max(parts, key=len) if len(parts) > 1 else lexicons.unstretched(word, self._english)
        return np.nan if core == word else self.evidence(core, is_lower)


def _by_characters(text: str, evidence: float, lead: float) -> str:
    import py3langid

    ranking = py3langid.rank(text)
    scores = dict(ranking)
    widespread = wordlists.listed("other", "widespread")
    others = {name: score for name, score in ranking[:10] if name not in ("en", "de", "zxx")}
    others = {name: it - RARITY * (name not in widespread) for name, it in others.items()}
    best = max(others, key=others.__getitem__)
    if others[best] - max(scores["en"], scores["de"]) > lead:
        return best
    return "de" if scores["de"] - scores["en"] > 4 * evidence + LEANING else "en"
