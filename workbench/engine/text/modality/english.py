"""English modal verbs and their paraphrases."""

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

_MODALS = meanings(
    {
        "must shall mustn't shan't": (MUST, MUST_NOT),
        "may": (MAY, MUST_NOT),
        "can cannot can't": (MAY, CANNOT),
        "should shouldn't ought": (SHOULD, SHOULD_NOT),
        "needn't": (MUST, NEED_NOT),
    }
)
_BEFORE_TO = {"have", "has", "had", "need", "needs"}
_PREDICATES = meanings(
    {
        "required obliged obligated mandatory compulsory obligatory": (MUST, NEED_NOT),
        "allowed permitted entitled permissible authorized authorised": (MAY, MUST_NOT),
        "prohibited forbidden banned": (MUST_NOT, MAY),
        "optional": (NEED_NOT, MUST),
    }
)
WORDS = {*_MODALS, *_BEFORE_TO, *_PREDICATES}

_BE = {"is", "are", "am", "was", "were", "be", "been", "remains", "isn't", "aren't", "wasn't"}
_BE |= {"weren't", "you're", "we're", "they're", "it's", "i'm"}
_NOT = {"not", "never", "neither"}
_NOBODY = {"no", "nobody", "none", "nothing", "neither", "nor", "no-one", "never"}
_BORDERS = {
    ",",
    ";",
    ":",
    "(",
    ")",
    "and",
    "but",
    "if",
    "unless",
    "because",
    "then",
    "when",
    *_MODALS,
}
_DETERMINERS = {"a", "the", "absolute", "definite", "trash", "tin", "per"}
_BEFORE_MONTH = {"in", "of", "since", "until", "by", "from", "last", "next", "early", "late", "on"}


def _has_negative_subject(words: list[str], at: int) -> bool:
    """As in "No visitor may" and "Under no circumstances shall"."""
    is_inverted = words[0] in ("under", "in", "at") and word_at(words, 1) == "no"
    if is_inverted and at < REACH and _MODALS.keys().isdisjoint(words[:at]):
        return True
    start = back_to(words, at, _BORDERS)
    if word_at(words, start) in ("under", "in", "at", "on", "that"):
        start += 1
    is_limit = word_at(words, start + 1) in ("later", "less", "fewer", "earlier")
    return start < at and words[start] in _NOBODY and not is_limit


def _negation_after(words: list[str], at: int) -> int | None:
    """Where the negation after a modal verb ends."""
    following = words[at + 1 : at + 12]
    skipped = 0
    if following[:1] == [","] and "," in following[1:]:  # "may, however, not"
        skipped = following.index(",", 1) + 1
        if following[2:3] == ["no"]:
            return at + skipped - 1
    elif word_at(following, 0) in ("also", "therefore") or word_at(following, 0).endswith("ly"):
        skipped = 1
    one, two = word_at(following, skipped), word_at(following, skipped + 1)
    if one in _NOT and two != "only":
        return at + 1 + skipped
    if (one, two) == ("no", "longer"):
        return at + 2 + skipped
    if one in ("under", "in", "at", "on") and two == "no":
        return min(at + 3 + skipped, len(words) - 1)
    return None


def _modal(words: list[str], written: list[str], at: int) -> Cue | None:
    word, before, after = words[at], word_at(words, at - 1), word_at(words, at + 1)
    if before in _DETERMINERS or words[max(at - 2, 0) : at] == [word, "or"]:
        return None
    if word == "may":
        is_name = written[at] == "May" and (at > 0 or after not in ("i", "we", "not", "be", "only"))
        if is_name or before in _BEFORE_MONTH or after[:1].isdigit():
            return None
    # "I can't find it" is about ability, and "Should you need help" a condition.
    if word.startswith("can") and "i" in (before, after):
        return None
    if word == "should" and before in ("", ",", ";") and after not in ("be", "not", "have"):
        return None
    plain, negated = _MODALS[word]
    if (last := _negation_after(words, at)) is not None:
        return Cue(at, last, negated)
    is_negated = word.endswith(("n't", "not")) or _has_negative_subject(words, at)
    return Cue(at, at, negated if is_negated else plain)


def _negation_before(words: list[str], at: int) -> int | None:
    for place in range(at - 1, max(at - 4, -1), -1):
        if words[place] in _BORDERS and not words[place].endswith("n't"):
            break
        is_negation = words[place] in ("not", "never", "no") or words[place].endswith("n't")
        if is_negation and words[place + 1] != "only":
            return place
    return None


def _paraphrase(words: list[str], at: int) -> Cue | None:
    word, after = words[at], word_at(words, at + 1)
    if word in _PREDICATES:
        is_predicate = not _BE.isdisjoint(words[max(at - 3, 0) : at]) or after in ("", ".", "!")
        before = word_at(words, at - 1)
        if not is_predicate or before in _DETERMINERS or before in ("an", "as", "if", "where"):
            return None
        (plain, negated), last = _PREDICATES[word], at + (after == "to")
    elif word == "need" and after == "not":
        return Cue(at, at + 1, NEED_NOT)
    elif after == "no" and word_at(words, at + 2) in ("obligation", "right"):
        return Cue(at, at + 2, NEED_NOT if words[at + 2] == "obligation" else MUST_NOT)
    elif words[at + 1 : at + 4] == ["the", "right", "to"]:
        (plain, negated), last = (MAY, MUST_NOT), at + 3
    elif after == "to" and word_at(words, at - 1) not in _DETERMINERS:
        (plain, negated), last = (MUST, NEED_NOT), at + 1
    else:
        return None
    if (first := _negation_before(words, at)) is not None:
        return Cue(first, last, negated)
    return Cue(at, last, negated if _has_negative_subject(words, at) else plain)


def cues(words: list[str], written: list[str]) -> Iterator[Cue]:
    """The cues of a sentence, given its tokens folded and as written."""
    for at, word in enumerate(words):
        if word in _MODALS:
            cue = _modal(words, written, at)
            # In "shall not be required to", the paraphrase decides.
            rest = words[cue.last + 1 : cue.last + 3] if cue else []
            is_auxiliary = word == "shall" and rest[:1] == ["be"] and rest[-1] in _PREDICATES
            if cue and not is_auxiliary:
                yield cue
        elif word in WORDS and (cue := _paraphrase(words, at)):
            yield cue
