"""What the scanner needs to know of each Unicode character."""

import functools
import unicodedata

import numpy as np

from workbench.engine.columns.kernels import part_of_loop, pointer, signed

SPACE, LINE_BREAK, LETTER, DIGIT, MARK, IDEOGRAPH, PUNCTUATION, SYMBOL = range(8)
LAST_CHARACTER = 0x10FFFF

_OF_CATEGORY = {"L": LETTER, "N": DIGIT, "M": MARK, "P": PUNCTUATION, "Z": SPACE}
# Chinese and Japanese have no spaces, so without a dictionary each of these is a token.
_IDEOGRAPHS = ((0x3041, 0x3097), (0x3400, 0xA000), (0xF900, 0xFB00), (0x20000, 0x40000))
# Skin tones and the tags of regional flags belong to the emoji before them.
_MARKS = ((0x1F3FB, 0x1F400), (0xE0000, 0xE1000))


@functools.cache
def classes() -> np.ndarray:
    """The class of every code point."""
    table = np.full(LAST_CHARACTER + 1, SYMBOL, np.uint8)
    categories = [unicodedata.category(chr(point)) for point in range(0x20000)]
    of_category = {name: _OF_CATEGORY.get(name[0], SYMBOL) for name in set(categories)}
    of_category |= {"Cc": SPACE, "Cf": MARK}
    table[: len(categories)] = [of_category[name] for name in categories]
    for kind, ranges in ((IDEOGRAPH, _IDEOGRAPHS), (MARK, _MARKS)):
        for first, stop in ranges:
            table[first:stop] = kind
    table[[0x200B, 0x200E, 0x200F, 0xFEFF]] = SPACE
    table[[0x0A, 0x0B, 0x0C, 0x85, 0x2028, 0x2029]] = LINE_BREAK
    return table


@part_of_loop
def character_at(data: int, at: int, stop: int) -> tuple[int, int]:
    """A code point of UTF-8 text, and where the next starts. Past `stop` there are spaces."""
    if at >= stop:
        return 0x20, at
    text = pointer(data, np.uint8)
    first = signed(text[at])
    if first < 0x80:
        return first, at + 1
    size = 2 if first < 0xE0 else 3 if first < 0xF0 else 4
    point, end = first & (0x7F >> size), min(at + size, stop)
    for place in range(at + 1, end):
        point = point << 6 | (text[place] & 0x3F)
    return min(point, LAST_CHARACTER), end
