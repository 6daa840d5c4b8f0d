"""German modal verbs, whose negation may be anywhere in the clause.

"Darf nicht" forbids, but "muss nicht" only lifts a duty.
"""

import re
from collections.abc import Iterator

from workbench.engine.text.modality.cues import (
    CANNOT,
    MAY,
    MUST,
    MUST_NOT,
    NEED_NOT,
    REACH,
    SHOULD,
    SHOULD_NOT,
    Cue,
    back_to,
    meanings,
    word_at,
)

_VERBS = meanings(
    {
        "muss muß musst müssen muessen müsst musste mussten müsste müssten": (MUST, NEED_NOT),
        "darf darfst dürfen duerfen dürft durfte durften": (MAY, MUST_NOT),
        "kann kannst können koennen könnt": (MAY, CANNOT),
        "soll sollst sollen sollt sollte sollten solltest": (SHOULD, SHOULD_NOT),
    }
)
_PREDICATES = meanings(
    {
        "verpflichtet verpflichten erforderlich vorgeschrieben verpflichtend": (MUST, NEED_NOT),
        "erlaubt gestattet zulässig berechtigt befugt": (MAY, MUST_NOT),
        "verboten untersagt unzulässig": (MUST_NOT, MAY),
    }
)
# These are modal only with "zu" and an infinitive.
_WITH_ZU = meanings(
    {"ist sind hat haben": (MUST, MUST_NOT), "braucht brauchen brauchst brauche": ("", NEED_NOT)}
)
_MEANINGS = _VERBS | _PREDICATES | _WITH_ZU
WORDS = set(_MEANINGS)

_NEGATION = re.compile(
    r"nicht|nichts|nie|niemals|niemand(e[mn])?|weder|kein(e[mnrs]?|e(rlei|sfalls|swegs))?"
)
_INFINITIVE = re.compile(r"[a-zäöüß]{2,}(en|ern|eln)|tun|sein")
_WITH_INFIX = re.compile(
    r"(ab|an|auf|aus|bei|bereit|dar|durch|ein|fest|frei|her|hin|mit|nach|sicher|statt|teil|um|vor"
    r"|weiter|zu|zurück|zusammen|offen|fern)zu[a-zäöüß]{3,}(en|ern|eln)"
)
_BORDERS = {",", ";", ":", "(", ")", ".", "!", "?", "\u2013", "aber", "sondern"}
_SUBORDINATORS = {"der", "die", "das", "den", "dem", "deren", "dessen", "welche", "welcher", "wenn"}
_SUBORDINATORS |= {"welches", "sofern", "soweit", "falls", "weil", "da", "dass", "solange", "auch"}
_LIMITS = {"später", "früher", "weniger"}
# After these, "zu" belongs to them and not to "ist" or "hat".
_TAKES_ZU = {"um", "ohne", "schwer", "leicht", "einfach", "gut", "kaum", "nichts", "viel", "etwas"}
_TAKES_ZU |= {"vergessen", "versucht", "begonnen", "beschlossen", "versprochen", "möglich", "schön"}


def _clause_end(words: list[str], written: list[str], at: int) -> int:
    """A clause also ends at an "und" that follows its verb or leads to another modal verb."""
    stop = min(at + REACH, len(words))
    for place in range(at + 1, stop):
        is_after_verb = _INFINITIVE.fullmatch(written[place - 1]) and place > at + 1
        if words[place] in _BORDERS or (words[place] == "und" and is_after_verb):
            return place
        if words[place] in _VERBS:
            joints = [it for it in range(at, place) if words[it] in ("und", "oder")]
            return joints[-1] if joints else place
    return stop


def _clause(words: list[str], written: list[str], at: int) -> list[int]:
    """The places of the clause around a word, leaving out a clause that is set into it."""
    start, stop = back_to(words, at, _BORDERS), _clause_end(words, written, at)
    joints = [place for place in range(start, at) if words[place] in ("und", "oder")]
    if joints and (joints[-1] >= at - 2 or not WORDS.isdisjoint(words[start : joints[-1]])):
        start = joints[-1] + 1
    places = list(range(start, stop))
    # The verb that would close the clause is still to come.
    is_open = words[at] not in _PREDICATES and not (
        stop - 1 > at and _INFINITIVE.fullmatch(written[stop - 1])
    )
    is_last = stop - 1 == at and at - start > 1 and words[start] in _SUBORDINATORS
    if is_open and not (is_last and start > 0) and word_at(words, stop) in (",", "("):
        rest = words[stop + 1 : stop + REACH]
        closer = "," if words[stop] == "," else ")"
        if closer in rest and (closer == ")" or not _SUBORDINATORS.isdisjoint(rest[:2])):
            resumed = stop + 1 + rest.index(closer)
            places += range(resumed + 1, _clause_end(words, written, resumed))
    return places


def _negation(words: list[str], places: list[int], is_duty: bool) -> int | None:
    for place in places:
        following = word_at(words, place + 1)
        # "Muss nicht später als" sets a limit, and leaves the duty.
        is_limit = is_duty and following in _LIMITS
        if _NEGATION.fullmatch(words[place]) and following != "nur" and not is_limit:
            return place
    return None


def _infinitive(words: list[str], written: list[str], at: int, places: list[int]) -> int | None:
    """The place of "zu zahlen" or "einzureichen" at the end of the clause, or before the verb."""
    own = {words[place] for place in places}
    if not own.isdisjoint(_PREDICATES) or not own.isdisjoint(_VERBS):
        return None
    if _MEANINGS[words[at]][0] and not own.isdisjoint(_TAKES_ZU):
        return None
    last = at - 1 if places[-1] == at else places[-1]
    has_zu = word_at(words, last - 1) == "zu" and _INFINITIVE.fullmatch(word_at(written, last))
    return last if has_zu or _WITH_INFIX.fullmatch(word_at(written, last)) else None


def cues(words: list[str], written: list[str]) -> Iterator[Cue]:
    """The cues of a sentence, given its tokens folded and as written."""
    for at, word in enumerate(words):
        if word not in WORDS or (at > 0 and written[at].istitle() and words[at - 1].isalpha()):
            continue  # "ein Muss"
        # "Ich kann es nicht finden" is about ability, and "Sollten Sie Fragen haben" a condition.
        is_ability = word == "kann" and "ich" in (word_at(words, at - 1), word_at(words, at + 1))
        if is_ability or (word.startswith("sollte") and at == 0):
            continue
        places, marked = _clause(words, written, at), [at]
        plain, negated = _MEANINGS[word]
        if word in _WITH_ZU:
            if (infinitive := _infinitive(words, written, at, places)) is None:
                continue
            marked.append(infinitive)
        negation = _negation(words, places, is_duty=plain == MUST)
        if negation is not None:
            yield Cue(min(*marked, negation), max(*marked, negation), negated)
        elif plain:
            yield Cue(min(marked), max(marked), plain)
