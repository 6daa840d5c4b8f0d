"""Taking personal data out of free text."""

import re
from collections.abc import Iterable

import pyarrow as pa

from workbench.engine.llm.pseudonyms import Pseudonyms, pseudonyms_in
from workbench.engine.text.text import Text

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


def redact(text: str, *names: Names) -> tuple[str, Pseudonyms]:
    """
    >>> redact("ann lee (Lee), bo@example.org", Names(["Ann Lee"]))[0]
    'NAME_1 (NAME_2), CONTACT_1'
    """
    hidden = Pseudonyms(pseudonyms_in([text]))

    def stand_in(found: re.Match[str]) -> str:
        # A pseudonym must stay a word of its own to be found again.
        gap = " " if _WORD.match(found.string, found.end()) else ""
        return hidden.of("CONTACT", found[0]) + gap

    text = _CONTACT.sub(stand_in, text)
    for each in names:
        text = each.replace(text, hidden)
    return text, hidden


def people_in(texts: pa.Array) -> list[Names]:
    """For each text, the people that the entity rules find."""
    people: list[list[str]] = [[] for _ in texts]
    for found in Text(pa.table({"text": texts}), keep=[]).entities().to_list():
        if found["type"] == "PERSON":
            people[found["row"]].append(found["entity"])
    return [Names(names) for names in people]


class Names:
    """Finds whole names in any case, and their single words where those are capitalised."""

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

    def replace(self, text: str, hidden: Pseudonyms) -> str:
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
