"""How much a server's clients may ask of it."""

import math
from dataclasses import dataclass

from workbench.engine.errors import RemoteError
from workbench.engine.jobs import parse_size

LONGEST_COMMAND = 2**26
# A shard's task brings the small tables of a join along.
LONGEST_PART = 2**28
LONGEST_NAME = 256
MOST_COLUMNS = 10_000
MOST_UPLOADS = 1_000
MOST_CALLS = 256

type Size = int | str


@dataclass(frozen=True)
class Limits:
    """Sizes are in bytes, and times in seconds."""

    timeout: float
    transfer_timeout: float
    queries: int
    result: int
    upload: int
    storage: int


def seconds_in(given: object, option: str) -> float:
    if not isinstance(given, (int, float)) or not 0 < given < math.inf:
        raise RemoteError(f"`{option}` must be a number of seconds above 0, not {given!r:.40}.")
    return given


def bytes_in(given: Size, option: str) -> int:
    if (size := parse_size(given)) is None:
        raise RemoteError(f'`{option}` must be bytes, or text like "2GB", not {given!r:.40}.')
    return size


def size_text(size: int) -> str:
    """
    >>> size_text(999), size_text(2_500_000)
    ('999 bytes', '2.5 MB')
    """
    power = min(len(str(size)) - 1, 14) // 3
    return f"{size / 1000**power:.3g} {('bytes', 'kB', 'MB', 'GB', 'TB')[power]}"
