"""The classes of each token, which the rules in words/entities.toml speak of."""

import functools
import zoneinfo

import numpy as np
import pyarrow as pa

from workbench.engine.text import scanner, wordlists
from workbench.engine.text.corpus import Corpus
from workbench.engine.text.languages import stop_words
from workbench.engine.text.matching import matches
from workbench.engine.text.tokens import Tokens, WordTable, strings

_DAY, _MONTH = r"(0?[1-9]|[12]\d|3[01])", r"(0?[1-9]|1[0-2])"
_YEAR, _CLOCK = r"(1[89]|2[01])\d\d", r"([01]?\d|2[0-4]):[0-5]\d(:[0-5]\d(\.\d+)?)?"
_AMOUNT, _CODE = r"\d([\d.,']*\d)?", "(eur|usd|gbp|chf|euro)"
# Shapes of folded words with digits.
_NUMERIC = {
    "day": f"{_DAY}(st|nd|rd|th)?",
    "hour": r"([01]?\d|2[0-4])(\.[0-5]\d)?(-\d\d?)?",
    "year": _YEAR,
    "amount": f"{_AMOUNT}(k|m|bn|mn|b)?",
    "price": f"{_AMOUNT}{_CODE}|{_CODE}{_AMOUNT}",
    "digits": r"\d+([-./]\d+)*",
    "date": rf"{_YEAR}[-/]{_MONTH}[-/]{_DAY}(t{_CLOCK}z?)?|{_DAY}\.{_MONTH}\.{_YEAR}"
    rf"|\d\d\.(0\d|1[0-2])\.\d\d|({_DAY}/{_MONTH}|{_MONTH}/{_DAY})/({_YEAR}|\d\d)"
    rf"|({_DAY}-{_MONTH}|{_MONTH}-{_DAY}|{_DAY}-[a-z]{{3}})-{_YEAR}",
    "day_month": rf"{_DAY}\.{_MONTH}",
    "clock": rf"{_CLOCK}(-{_CLOCK}|h|z)?|(1[0-2]|0?[1-9])([:.][0-5]\d)?(am|pm)",
    "trunk": r"0\d{1,5}([-./]\d+)*",
    "phone": r"(1-)?[2-9]\d\d-\d{3}-\d{4}|[2-9]\d\d\.\d{3}\.\d{4}|01[5-7]\d{8,9}|07\d{9}"
    r"|0[1-9]\d{1,3}[-/]\d{5,8}(-\d+)?",
    "postcode": r"\d{5}",
    "house": r"\d{1,4}[a-z]?(-\d{1,3})?",
}
# Shapes of folded words with a capital.
_CAPITALISED = {
    "initial": r"\pL|(\pL\.)+",
    "street": r".{3,}(stra(ß|ss)e|str|allee|gasse|weg|platz|damm|ring|ufer)",
    "town": r".{3,}(burg|berg|heim|hausen|dorf|stadt|stedt|furt|bach|ingen|feld|kirchen|hafen|au)",
    "noun": r".{2,}(ung|ungen|heit|keit|schaft|tion|tionen|tät|ment|nis|nummer|team|service)",
}
_LISTED = (*wordlists.groups("entities", "classes"), "given")
_DERIVED = ("capital", "name", "rare", "url", "email", "place", "company", "continued")
_POSITIONAL = ("token", "glued", "first", "line", "after_number", "de")
# There is room for 63 classes.
BITS = {
    name: 1 << bit
    for bit, name in enumerate([*_NUMERIC, *_CAPITALISED, *_LISTED, *_DERIVED, *_POSITIONAL])
}
_NEVER_NAMES = ("title", "role", "greeting", "legal", "firm", "weekday", "currency")
# A longer word that the German dictionary lacks is most likely a compound.
LONGEST_UNKNOWN_NAME = 9
_STARTS_PHRASE, _IN_PHRASE = 1, 2


@functools.cache
def _known_names() -> dict[str, int]:
    """Places and companies: ours, the countries in CLDR, and the cities that name time zones."""
    from babel import Locale

    places = set(wordlists.listed("names", "places"))
    for language in wordlists.LANGUAGES:
        territories = Locale(language).territories.items()
        places |= {name for code, name in territories if code.isalpha() and code[0] not in "XZ"}
    regions = ("Africa/", "America/", "Asia/", "Australia/", "Europe/")
    zones = (zone for zone in zoneinfo.available_timezones() if zone.startswith(regions))
    cities = {zone.rpartition("/")[2].replace("_", " ") for zone in zones}
    english = wordlists.dictionary("en")
    places |= {city for city in cities if not english.get(city.lower(), "").islower()}
    known = {name.lower(): BITS["place"] for name in places}
    known |= dict.fromkeys(wordlists.listed("names", "companies"), BITS["company"])
    unsure = wordlists.listed("names", "maybe_place") | wordlists.listed("names", "given")
    return {name: bit for name, bit in known.items() if name not in unsure}


@functools.cache
def _listed() -> WordTable:
    groups = wordlists.groups("entities", "classes")
    given, places = (
        wordlists.listed("names", "maybe_given"),
        wordlists.listed("names", "maybe_place"),
    )
    groups["unsure"] += [*given, *places]
    groups |= {"given": [*given, *wordlists.listed("names", "given")], "place": [*places]}
    table = dict(_known_names())
    for name, words in groups.items():
        table |= {word: table.get(word, 0) | BITS[name] for word in words}
    return WordTable(table)


@functools.cache
def _common_words() -> WordTable:
    words = stop_words()["en"] | stop_words()["de"] | wordlists.listed("entities", "openers")
    return WordTable(dict.fromkeys(words, True), bool)


@functools.cache
def _phrase_roles() -> WordTable:
    roles: dict[str, int] = {}
    for first, second, *_ in (name.split() for name in _known_names() if " " in name):
        roles[first] = roles.get(first, 0) | _STARTS_PHRASE
        roles[second] = roles.get(second, 0) | _IN_PHRASE
    return WordTable(roles, np.uint8)


def _of_shapes(words: pa.Array, chosen: np.ndarray, shapes: dict[str, str]) -> np.ndarray:
    own, classes = words.filter(chosen), np.zeros(len(words), np.int64)
    classes[chosen] = sum(BITS[name] * matches(own, f"^({it})$") for name, it in shapes.items())
    return classes


def _of_words(tokens: Tokens, has_digit: np.ndarray) -> np.ndarray:
    is_capital = matches(tokens.words, r"^\p{Lu}")
    classes = _listed().of(tokens.bare) | BITS["token"] | BITS["capital"] * is_capital
    classes |= _of_shapes(tokens.bare, has_digit, _NUMERIC) | _of_shapes(
        tokens.bare, is_capital, _CAPITALISED
    )
    classes |= BITS["currency"] * matches(tokens.bare, r"^\p{Sc}$")
    classes[~is_capital] &= ~(BITS["place"] | BITS["company"] | BITS["given"] | BITS["legal"])
    classes[tokens.among(["plc", "e.v.", "ggmbh"])] |= BITS["legal"]

    is_stop = _common_words().of(tokens.bare)
    excluded = sum(BITS[name] for name in (*_NEVER_NAMES, "initial"))
    classes[is_capital & ~is_stop & ~has_digit & (classes & excluded == 0)] |= BITS["name"]
    return classes


def _is_rare(word: str, is_german: bool) -> bool:
    """Whether a capitalised word is no ordinary word of its language."""
    english = wordlists.dictionary("en")
    if word in wordlists.listed("names", "surnames"):
        return True
    if english.get(word.rpartition("-")[2], "").islower():
        return False
    if not is_german:
        return True
    german, noun = wordlists.dictionary("de"), word.capitalize()
    if word in german or "-" in word:
        return False
    if noun not in german:
        return len(word) <= LONGEST_UNKNOWN_NAME
    # The dictionary has names too, but of those only the genitive.
    is_inflected = german[noun] not in (noun, noun.removesuffix("s"))
    return not is_inflected and noun.removesuffix("s") in english


def _mark_rare(tokens: Tokens, classes: np.ndarray) -> None:
    """Acronyms and months are not rare."""

    def judge(is_german: bool, codes: np.ndarray) -> np.ndarray:
        is_rare = [_is_rare(word, is_german) for word in strings(tokens.bare.take(codes))]
        return np.array(is_rare, bool) & matches(tokens.words.take(codes), r"\p{Ll}")

    for is_german in (False, True):
        telling = BITS["name"] | BITS["month"] | BITS["de"] | BITS["noun"] * is_german
        names = np.flatnonzero(classes & telling == BITS["name"] | BITS["de"] * is_german)
        is_rare, at = tokens.for_distinct(names, functools.partial(judge, is_german))
        classes[names[is_rare[at]]] |= BITS["rare"]


def _mark_phrases(tokens: Tokens, classes: np.ndarray) -> None:
    """Give the first token of "New York" the class of the whole."""
    words, known = strings(tokens.bare), _known_names()
    roles = _phrase_roles().of(tokens.bare)[tokens.codes]
    may_start = (roles & _STARTS_PHRASE > 0) & (classes & BITS["capital"] > 0)
    for at in np.flatnonzero(may_start[:-1] & (roles[1:] & _IN_PHRASE > 0)).tolist():
        stop = min(at + 4, tokens.offsets[tokens.owners[at] + 1])
        phrase = [words[code] for code in tokens.codes[at:stop].tolist()]
        for length in range(len(phrase), 1, -1):
            if bit := known.get(" ".join(phrase[:length])):
                classes[at] |= bit
                classes[at + 1 : at + length] |= BITS["continued"]
                break


def classify(corpus: Corpus) -> np.ndarray:
    tokens = corpus.tokens
    has_digit = matches(tokens.bare, r"\d")
    classes = _of_words(tokens, has_digit)[tokens.codes]
    classes[tokens.kinds == scanner.URL] = BITS["url"] | BITS["token"]
    classes[tokens.kinds == scanner.EMAIL] = BITS["email"] | BITS["token"]
    is_near = tokens.gaps < scanner.NEW_LINE
    after_number = np.roll(has_digit[tokens.codes], 1) & is_near
    for name, chosen in (
        ("glued", tokens.gaps == scanner.GLUED),
        ("first", corpus.starts_sentence),
        ("line", ~is_near),
        ("after_number", after_number),
        ("de", np.repeat(corpus.languages == "de", tokens.counts)),
    ):
        np.bitwise_or(classes, BITS[name], out=classes, where=chosen)
    _mark_phrases(tokens, classes)
    _mark_rare(tokens, classes)
    return classes
