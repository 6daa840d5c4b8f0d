"""Small numbers that stand for members and paths in the browser."""

from typing import Any


class Tokens:
    """JavaScript would round a large integer, and a long name need not travel whole.

    A position would do as well, but for a click that arrives after the rows have moved.

    >>> tokens = Tokens()
    >>> tokens.of(1), tokens.of(True), tokens.of(1), tokens[1]
    (0, 1, 0, True)
    """

    def __init__(self) -> None:
        self._values: list[Any] = []
        self._tokens: dict[str, int] = {}

    def of(self, value: Any) -> int:
        token = self._tokens.setdefault(repr(value), len(self._values))
        if token == len(self._values):
            self._values.append(value)
        return token

    def __getitem__(self, token: int) -> Any:
        return self._values[token]
