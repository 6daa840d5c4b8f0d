"""The valence of words and emoji, from -4 to 4."""

import functools
import importlib.resources
import re
from collections.abc import Container
from typing import Any

from workbench.engine.text import wordlists

_GERMAN_ENDINGS = (
    *("", "e", "em", "en", "er", "es", "n", "s", "t", "te", "ten", "ter", "tes", "tem", "et"),
    *("ere", "eren", "erer", "eres", "ste", "sten", "ster", "stes", "este", "esten", "ester"),
)
_WITHOUT_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss"})


_STRETCHED = re.compile(r"(\D)\1{2,}")


def unstretched(word: str, known: Container[str]) -> str:
    """
    >>> unstretched("gooood", {"good"}), unstretched("looove", {"love"})
    ('good', 'love')
    """
    if word in known or not _STRETCHED.search(word):
        return word
    doubled = _STRETCHED.sub(r"\1\1", word)
    return doubled if doubled in known else _STRETCHED.sub(r"\1", word)


@functools.cache
def vader() -> Any:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    # Its constructor opens the files in a way that Python has deprecated.
    analyzer = SentimentIntensityAnalyzer.__new__(SentimentIntensityAnalyzer)
    analyzer.lexicon_full_filepath = _vader_file("vader_lexicon.txt")
    analyzer.emoji_full_filepath = _vader_file("emoji_utf8_lexicon.txt")
    analyzer.lexicon, analyzer.emojis = analyzer.make_lex_dict(), analyzer.make_emoji_dict()
    return analyzer


def _vader_file(name: str) -> str:
    return (importlib.resources.files("vaderSentiment") / name).read_text("utf-8")


@functools.cache
def english() -> dict[str, float]:
    return wordlists.valences("en") | vader().lexicon


def in_both_spellings[T](table: dict[str, T]) -> dict[str, T]:
    return {word.translate(_WITHOUT_UMLAUTS): value for word, value in table.items()} | table


@functools.cache
def german() -> dict[str, float]:
    stems = wordlists.valences("de")
    forms = {stem + end: valence for stem, valence in stems.items() for end in _GERMAN_ENDINGS}
    neutral = wordlists.listed("de", "neutral") | wordlists.listed("de", "stop")
    return in_both_spellings({w: v for w, v in (forms | stems).items() if w not in neutral})


@functools.cache
def emoticons() -> dict[str, float]:
    """The entries of VADER's list that belong to no language."""
    entries = vader().lexicon.items()
    return {sign: v for sign, v in entries if sum(map(str.isalnum, sign)) <= 1 < len(sign)}


@functools.cache
def emoji_in_words() -> dict[int, str]:
    names = {ord(sign): f" {name} " for sign, name in vader().emojis.items() if len(sign) == 1}
    for word, signs in wordlists.groups("en", "emoji").items():
        names |= dict.fromkeys(map(ord, signs), f" {word} ")
    return names | {0x2019: "'", 0xFE0F: ""}


@functools.cache
def emoji_as_emoticons() -> dict[int, str]:
    def emoticon(name: str) -> str:
        valence = sum(vader().lexicon.get(word, 0) for word in name.split())
        return " :) " if valence > 0 else " :( " if valence < 0 else " "

    return {point: emoticon(name) for point, name in emoji_in_words().items()}
