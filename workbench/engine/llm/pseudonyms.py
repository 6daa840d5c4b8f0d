"""Stand-ins for case ids and people. They count from 1 in each question, so that a provider
cannot link two questions, and cases that differ only in who did what are one question.
"""

import itertools
import re
from collections.abc import Collection, Iterable, Mapping

_PSEUDONYM = re.compile(r"\b(?:CASE|PERSON|PATIENT|NAME|CONTACT)_\d+\b", re.IGNORECASE)


def pseudonyms_in(texts: Iterable[str]) -> set[str]:
    return {found.upper() for text in texts for found in _PSEUDONYM.findall(text)}


class Pseudonyms:
    """`taken` has those that the question's own text happens to contain.

    >>> hidden = Pseudonyms(taken={"PERSON_1"})
    >>> hidden.of("PERSON", "Ann"), hidden.of("CASE", "17"), hidden.of("PERSON", "Ann")
    ('PERSON_2', 'CASE_1', 'PERSON_2')
    >>> restore("Person_2 closed CASE_1 for PERSON_1.", hidden.names)
    'Ann closed 17 for PERSON_1.'
    """

    def __init__(self, taken: Collection[str] = ()) -> None:
        self.names: dict[str, str] = {}
        self._taken = taken
        self._given: dict[tuple[str, str], str] = {}
        self._counts: dict[str, int] = {}

    def of(self, kind: str, name: str) -> str:
        if (kind, name) not in self._given:
            for number in itertools.count(self._counts.get(kind, 0) + 1):
                if (pseudonym := f"{kind}_{number}") not in self._taken:
                    break
            self._counts[kind] = number
            self._given[kind, name] = pseudonym
            self.names[pseudonym] = name
        return self._given[kind, name]


def restore(text: str, names: Mapping[str, str]) -> str:
    return _PSEUDONYM.sub(lambda found: names.get(found[0].upper(), found[0]), text)
