"""The parts of an answer. Each has a JSON schema, a column type and a check.

Schemas hold no text of the user's, since providers compile and keep them.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import pyarrow as pa

from workbench.engine.tables import types

MAX_TEXT_CHARACTERS = 4_000
# Control characters could drive a terminal, and half a surrogate pair is not text at all.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class Unusable(Exception):
    """Says what is wrong with an answer. It never reaches the user as an exception."""


@dataclass(frozen=True)
class Field(ABC):
    name: str
    meaning: str
    type: ClassVar[pa.DataType] = types.STRING

    @property
    @abstractmethod
    def schema(self) -> dict[str, Any]: ...

    @abstractmethod
    def check(self, value: Any, known: Collection[str]) -> Any:
        """The value for the column. `known` has the names that the question lets it use."""


class Prose(Field):
    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "string"}

    def check(self, value: Any, known: Collection[str]) -> str:
        text = _UNPRINTABLE.sub(" ", value).strip() if isinstance(value, str) else ""
        if not 0 < len(text) <= MAX_TEXT_CHARACTERS:
            raise Unusable(
                f"`{self.name}` is not a text of 1 to {MAX_TEXT_CHARACTERS:,} characters"
            )
        return text


@dataclass(frozen=True)
class Choice(Field):
    options: Sequence[str]

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "string", "enum": list(self.options)}

    def check(self, value: Any, known: Collection[str]) -> str:
        if not isinstance(value, str) or value.lower() not in self.options:
            raise Unusable(f"`{self.name}` is not one of {', '.join(self.options)}")
        return value.lower()


class Score(Field):
    """From -1 to 1. The range is not in the schema, as not every provider takes one."""

    type = types.FLOAT

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "number"}

    def check(self, value: Any, known: Collection[str]) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float) or not -1 <= value <= 1:
            raise Unusable(f"`{self.name}` is not a number from -1 to 1")
        return float(value)


class NameOrNull(Field):
    @property
    def schema(self) -> dict[str, Any]:
        return {"anyOf": [{"type": "string"}, {"type": "null"}]}

    def check(self, value: Any, known: Collection[str]) -> str | None:
        return None if value is None else _known_name(self, value, known)


class Names(Field):
    type = pa.large_list(types.STRING)

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "array", "items": {"type": "string"}}

    def check(self, value: Any, known: Collection[str]) -> list[str]:
        if not isinstance(value, list):
            raise Unusable(f"`{self.name}` is not a list")
        return list(dict.fromkeys(_known_name(self, each, known) for each in value))


def _known_name(field: Field, value: Any, known: Collection[str]) -> str:
    if not isinstance(value, str) or value not in known:
        raise Unusable(f"`{field.name}` names something that is not in the question: {value!r}")
    return value
