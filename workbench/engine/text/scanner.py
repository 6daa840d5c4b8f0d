"""The kernels that cut UTF-8 text into tokens."""

import numpy as np

from workbench.engine.columns.kernels import kernel, part_of_loop, pointer
from workbench.engine.text.addresses import address_at
from workbench.engine.text.characters import (
    DIGIT,
    IDEOGRAPH,
    LETTER,
    LINE_BREAK,
    MARK,
    PUNCTUATION,
    SYMBOL,
    character_at,
)

KINDS = ("word", "number", "url", "email", "mention", "symbol", "punctuation")
WORD, NUMBER, URL, EMAIL, MENTION, SIGN, STOP = range(len(KINDS))
# What lies between a token and the one before it. A text starts with a paragraph.
GLUED, SPACED, NEW_LINE, NEW_PARAGRAPH = range(4)

_DOT, _AT, _HYPHEN, _UNDERSCORE = b".@-_"
_BETWEEN_LETTERS = (*b"'&", 0x2019)
_BETWEEN_DIGITS = (*b".,:/'", 0x2019)
_IN_ADDRESS = tuple(b".:@+%")
_JOINER, _FIRST_FLAG, _LAST_FLAG = 0x200D, 0x1F1E6, 0x1F1FF


@part_of_loop
def _word_end(data: int, at: int, stop: int, classes: int) -> tuple[int, int]:
    """Where a word or number ends, and which of the two it is."""
    class_of = pointer(classes, np.uint8)
    kind, last, run, is_dotted = NUMBER, LETTER, 0, False
    while True:
        point, after = character_at(data, at, stop)
        own = class_of[point]
        if own == LETTER:
            kind, last, run = WORD, LETTER, run + 1
        elif own == DIGIT:
            last, run = DIGIT, run + 1
        elif own <= LINE_BREAK:
            return at, kind
        elif own != MARK:
            next_point, beyond = character_at(data, after, stop)
            following = class_of[next_point]
            if point == _DOT and last == LETTER and run == 1:  # as in "z.B." and "U.S."
                is_single = class_of[character_at(data, beyond, stop)[0]] != LETTER
                if not (following == LETTER and is_single):
                    return after if is_dotted else at, kind
                is_dotted, run = True, -1
            elif point == _HYPHEN or point == _UNDERSCORE:  # noqa: SIM109
                if not LETTER <= following <= DIGIT:
                    return at, kind
            elif following != last or not (
                point in _BETWEEN_LETTERS if last == LETTER else point in _BETWEEN_DIGITS
            ):
                return at, kind
            run += 1
        at = after


@part_of_loop
def _sign_end(data: int, at: int, stop: int, classes: int) -> int:
    """Where a character ends with its marks. An emoji may be several, joined."""
    class_of = pointer(classes, np.uint8)
    last, at = character_at(data, at, stop)
    opens_flag = _FIRST_FLAG <= last <= _LAST_FLAG
    while True:
        point, after = character_at(data, at, stop)
        closes_flag = opens_flag and _FIRST_FLAG <= point <= _LAST_FLAG
        is_joined = last == _JOINER and class_of[point] == SYMBOL
        if not (class_of[point] == MARK or closes_flag or is_joined):
            return at
        last, at, opens_flag = point, after, False


@part_of_loop
def _token_end(data: int, at: int, stop: int, classes: int) -> tuple[int, int]:
    class_of = pointer(classes, np.uint8)
    point, after = character_at(data, at, stop)
    own = class_of[point]
    if LETTER <= own <= DIGIT:
        end, kind = _word_end(data, at, stop, classes)
        point, after = character_at(data, end, stop)
        goes_on = class_of[character_at(data, after, stop)[0]] > LINE_BREAK
        if goes_on and (point in _IN_ADDRESS or LETTER <= class_of[point] <= DIGIT):
            address_end, is_email = address_at(data, at, stop, classes)
            if address_end > end:
                return address_end, EMAIL if is_email else URL
        return end, kind
    if point == _AT and class_of[character_at(data, after, stop)[0]] == LETTER:
        return _word_end(data, after, stop, classes)[0], MENTION
    kind = WORD if own == IDEOGRAPH else STOP if own == PUNCTUATION else SIGN
    return _sign_end(data, at, stop, classes), kind


@part_of_loop
def _next_space(data: int, at: int, stop: int, classes: int) -> int:
    while True:
        point, after = character_at(data, at, stop)
        if pointer(classes, np.uint8)[point] <= LINE_BREAK:
            return at
        at = after


@kernel(
    "int64(int64, int64[::1], int64, boolean,"
    " int64[::1], int64[::1], uint8[::1], uint8[::1], int64[::1], uint8[::1])"
)
def scan(
    data: int,
    bounds: np.ndarray,
    classes: int,
    at_spaces: bool,
    counts: np.ndarray,
    starts: np.ndarray,
    kinds: np.ndarray,
    gaps: np.ndarray,
    offsets: np.ndarray,
    copied: np.ndarray,
) -> int:
    """Copy the tokens of the texts between `bounds` end to end, and count them."""
    text, class_of = pointer(data, np.uint8), pointer(classes, np.uint8)
    count, size = 0, 0
    offsets[0] = 0
    for row in range(len(counts)):
        at, stop, gap, before = bounds[row], bounds[row + 1], NEW_PARAGRAPH, count
        while at < stop:
            point, after = character_at(data, at, stop)
            if class_of[point] <= LINE_BREAK:
                gap = max(gap, SPACED)
                if class_of[point] == LINE_BREAK:
                    gap = min(gap + 1, NEW_PARAGRAPH)
                at = after
                continue
            if at_spaces:
                end, kind = _next_space(data, at, stop, classes), WORD
            else:
                end, kind = _token_end(data, at, stop, classes)
            starts[count], kinds[count], gaps[count] = at, kind, gap
            while at < end:
                copied[size] = text[at]
                size, at = size + 1, at + 1
            count, gap = count + 1, GLUED
            offsets[count] = size
        counts[row] = count - before
    return count


@kernel("void(int64, int64[::1], int64[::1], int64[::1], int64[::1])")
def count_characters(
    data: int, bounds: np.ndarray, texts: np.ndarray, places: np.ndarray, out: np.ndarray
) -> None:
    """How many characters of its text lie before each place. Places rise within a text."""
    text, at, count = pointer(data, np.uint8), 0, 0
    for row in range(len(places)):
        if row == 0 or texts[row] != texts[row - 1]:
            at, count = bounds[texts[row]], 0
        while at < places[row]:
            count += (text[at] & 0xC0) != 0x80
            at += 1
        out[row] = count
