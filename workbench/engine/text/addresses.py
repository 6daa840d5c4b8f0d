"""The parts of the scanner that keep a URL or an email address in one piece."""

import numpy as np

from workbench.engine.columns.kernels import part_of_kernel, pointer, signed
from workbench.engine.text.characters import DIGIT, LETTER, LINE_BREAK, PUNCTUATION, character_at

# Looking no further ahead keeps the scan linear.
LONGEST_NAME = 128
# Without "://" or "www.", only these endings tell a host from two words that lack a space.
_ENDINGS = (".com", ".org", ".net", ".edu", ".gov", ".info", ".io", ".eu", ".de", ".ch", ".uk")
_PACKED_ENDINGS = tuple(int.from_bytes(ending.encode()) for ending in _ENDINGS)
_WWW, _SLASHES = int.from_bytes(b"www."), int.from_bytes(b"://")
_IN_NAME, _NEVER_IN_URL, _NEVER_LAST = tuple(b"._%+-"), tuple(b'<>"'), tuple(b".,;:!?'*")
_DOT, _AT, _SLASH = b".@/"
_OPENING, _CLOSING = tuple(b"(["), tuple(b")]")


@part_of_kernel
def _packed(data: int, start: int, end: int) -> int:
    """A few bytes as one integer, in lower case."""
    packed = 0
    for at in range(start, min(end, start + 7)):
        packed = packed << 8 | signed(pointer(data, np.uint8)[at]) | 0x20
    return packed


@part_of_kernel
def _name(data: int, start: int, stop: int, classes: int) -> tuple[int, int]:
    """The end of a host or mailbox name, and its last dot or -1."""
    at, end, dot, last_dot = start, start, -1, -1
    while at < start + LONGEST_NAME:
        point, after = character_at(data, at, stop)
        if LETTER <= pointer(classes, np.uint8)[point] <= DIGIT:
            end, last_dot = after, dot
        elif point not in _IN_NAME or (point == _DOT and dot == at - 1):
            break
        elif point == _DOT:
            dot = at
        at = after
    return end, last_dot


@part_of_kernel
def _path_end(data: int, at: int, stop: int, classes: int) -> int:
    end, depth = at, 0
    while True:
        point, at = character_at(data, at, stop)
        kind = pointer(classes, np.uint8)[point]
        depth += (point in _OPENING) - (point in _CLOSING)
        is_foreign = point >= 0x80 and kind >= PUNCTUATION
        if kind <= LINE_BREAK or point in _NEVER_IN_URL or depth < 0 or is_foreign:
            return end
        if point not in _NEVER_LAST:
            end = at


@part_of_kernel
def address_at(data: int, start: int, stop: int, classes: int) -> tuple[int, bool]:
    """Where the address at `start` ends, or 0, and whether it is an email address."""
    end, dot = _name(data, start, stop, classes)
    following, after = character_at(data, end, stop)
    if following == _AT:
        end, dot = _name(data, after, stop, classes)
        ending = character_at(data, end - 1, stop)[0]
        is_valid = after < dot < end - 2 and pointer(classes, np.uint8)[ending] != DIGIT
        return end if is_valid else 0, True
    if dot < 0:
        has_scheme = end + 3 < stop and _packed(data, end, end + 3) == _SLASHES
        return _path_end(data, end, stop, classes) if has_scheme else 0, False
    has_www = dot > start + 4 and _packed(data, start, start + 4) == _WWW
    if not has_www and _packed(data, dot, end) not in _PACKED_ENDINGS:
        return 0, False
    return _path_end(data, end, stop, classes) if following == _SLASH else end, False
