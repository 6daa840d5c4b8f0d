"""How many records a stream keeps, and how many of them `last=` asks for."""

from numbers import Integral

from workbench.engine.errors import StreamError

KEPT = 10_000


def how_many(last: int | None, kept: int) -> int:
    if last is None:
        return kept
    if not isinstance(last, Integral) or last < 0:
        raise StreamError(f"`last` must be a whole number from 0 up, not {last!r}.")
    return min(int(last), kept)
