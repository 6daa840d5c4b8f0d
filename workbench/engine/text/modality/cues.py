"""What the English and German rules share."""

from collections.abc import Container, Mapping
from typing import NamedTuple

MUST, MUST_NOT, NEED_NOT, MAY = "must", "must not", "need not", "may"
SHOULD, SHOULD_NOT, CANNOT = "should", "should not", "cannot"
# How far a negation reaches, in tokens. It also keeps the work on an endless sentence linear.
REACH = 60


class Cue(NamedTuple):
    """The tokens of a sentence from `first` to `last` express a modality."""

    first: int
    last: int
    modality: str


def meanings(table: Mapping[str, tuple[str, str]]) -> dict[str, tuple[str, str]]:
    """What each word means, plain and negated."""
    return {word: meaning for words, meaning in table.items() for word in words.split()}


def word_at(words: list[str], at: int) -> str:
    return words[at] if 0 <= at < len(words) else ""


def back_to(words: list[str], at: int, borders: Container[str]) -> int:
    """The place after the last border before `at`."""
    limit = max(at - REACH, 0)
    return next((it for it in range(at, limit, -1) if words[it - 1] in borders), limit)
