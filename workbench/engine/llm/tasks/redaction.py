"""Taking personal data out of free text."""

import re
from collections.abc import Iterable

from workbench.engine.llm.pseudonyms import Pseudonyms, pseudonyms_in

# Shorter values, such as the id 2, would hide words that are about something else.
SHORTEST_NAME = 3
MOST_WORDS_IN_A_NAME = 8
_WORD = re.compile(r"\w+")
_CONTACT = re.compile(
    r"""(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+        # an email address
    | \b(?:https?://|www\.)\S*[\w/]                     # a link
    | \b[A-Z]{2}\d\d(?:\ ?[A-Z0-9]{4}){3,7}(?:\ ?\d{1,3})?\b  # an IBAN
    | (?<!\w)[+(]?\d(?:[ ()/.-]{0,2}\d){6,}             # a phone, card or account number, or a date
    | (?<![\w@])@\w+                                    # a handle
    """,
    re.VERBOSE,
)
_TITLED = re.compile(
    r"\b((?:(?:Mrs?|Ms|Miss|Dr|Prof|Herrn?|Frau)\.? ){1,3})([A-ZÀ-Þ][^\W\d_]+(?:-[^\W\d_]+)?)\b"
)


class Redactor:
    """Hides the given names and their capitalised parts, names after a title, and contact details.

    >>> Redactor(["Ann Lee"]).redact("ann lee (Lee) met Dr. Bo, bo@example.org")[0]
    'NAME_1 (NAME_2) met Dr. PERSON_1, CONTACT_1'
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._names: set[tuple[str, ...]] = set()
        self._parts: set[str] = set()
        for name in names:
            words = _WORD.findall(name)[:MOST_WORDS_IN_A_NAME]
            if words and len(name.strip()) >= SHORTEST_NAME:
                self._names.add(tuple(word.casefold() for word in words))
            long_words = (word for word in words if len(word) >= SHORTEST_NAME and word.isalpha())
            self._parts.update(word.casefold() for word in long_words)
        self._first_words = {name[0] for name in self._names}

    def redact(self, text: str) -> tuple[str, Pseudonyms]:
        hidden = Pseudonyms(pseudonyms_in([text]))
        # Spaces keep a pseudonym a word of its own, so that it is found again.
        text = _CONTACT.sub(lambda found: _apart(hidden.of("CONTACT", found[0]), found), text)
        text = self._without_names(text, hidden)
        return _TITLED.sub(lambda found: found[1] + hidden.of("PERSON", found[2]), text), hidden

    def _without_names(self, text: str, hidden: Pseudonyms) -> str:
        words = list(_WORD.finditer(text)) if self._names else []
        folded = [word[0].casefold() for word in words]
        pieces, copied = [], 0
        for at, word in enumerate(words):
            if word.start() < copied:
                continue
            is_part = word[0][0].isupper() and folded[at] in self._parts
            if length := self._name_length(folded, at) or int(is_part):
                end = words[at + length - 1].end()
                pieces += [text[copied : word.start()], hidden.of("NAME", text[word.start() : end])]
                copied = end
        return "".join([*pieces, text[copied:]])

    def _name_length(self, words: list[str], at: int) -> int:
        """The words in the longest name that starts here."""
        if words[at] not in self._first_words:
            return 0
        lengths = range(min(MOST_WORDS_IN_A_NAME, len(words) - at), 0, -1)
        return next((n for n in lengths if tuple(words[at : at + n]) in self._names), 0)


def _apart(pseudonym: str, found: re.Match[str]) -> str:
    return f"{pseudonym} " if _WORD.match(found.string, found.end()) else pseudonym
