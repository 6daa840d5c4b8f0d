"""One pass over XES text that checks its tags and copies out the attributes.

There is no object for each event, and nothing that could expand an entity.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.columns.kernels import kernel, part_of_kernel, signed

MOST_DEPTH = 100
# The shortest element that gives a record: `<id key="" value=""/>` has more characters.
SHORTEST_RECORD = 12

# Elements, by a number made of their name. Those from STRING on give records.
ELEMENTS = (
    "log",
    "trace",
    "event",
    "string",
    "id",
    "date",
    "int",
    "float",
    "boolean",
    "classifier",
)
LOG, TRACE, EVENT, STRING, ID, DATE, INT, FLOAT, BOOLEAN, CLASSIFIER = range(len(ELEMENTS))
# The places in a scanner's state. The names of the open elements follow.
DEPTH, TRACES, EVENTS, EVENT_DEPTH, IN_TRACE, HAS_ROOT, RECORDS, NEW_EVENTS, OPEN = range(9)

PROBLEMS = (
    "",
    "has a malformed tag",
    "closes an element that is not the open one",
    "has an `&` that is not a character reference; entities are not expanded",
    "has a DOCTYPE, which XES does not use; entities are not expanded",
    f"nests elements more than {MOST_DEPTH} deep",
    "has an element outside the one `<log>`",
)
FINE, MALFORMED, MISMATCHED, ENTITY, DOCTYPE, TOO_DEEP, NOT_A_LOG = range(len(PROBLEMS))
INCOMPLETE = -1

LESS, GREATER, SLASH, BANG, QUESTION, EQUALS, COLON, SPACE = b"<>/!?=: "
QUOTE, APOSTROPHE, AMPERSAND, SEMICOLON, HASH, DASH, BRACKET, CLOSE_BRACKET = b"\"'&;#-[]"
HEXADECIMAL, ZERO, LETTER_A = b"x0a"
MIXER = 1_000_003
NAME_BITS = (1 << 42) - 1


def _number_of(name: str) -> int:
    number = 0
    for byte in name.encode():
        number = (number * MIXER + byte) & NAME_BITS
    return number


ELEMENT_NUMBERS = tuple(map(_number_of, ELEMENTS))
KEY, VALUE, NAME, KEYS = map(_number_of, ("key", "value", "name", "keys"))
ENTITY_NUMBERS = tuple(map(_number_of, ("lt", "gt", "amp", "quot", "apos")))
ENTITY_BYTES = tuple(b"<>&\"'")


@part_of_kernel
def _name(text: np.ndarray, at: int) -> tuple[int, int]:
    """The number of a name, without its namespace prefix, and where it ends."""
    number = 0
    while at < len(text):
        byte = text[at]
        if byte < DASH or byte == SLASH or SEMICOLON <= byte <= QUESTION:
            break
        number = 0 if byte == COLON else (number * MIXER + byte) & NAME_BITS
        at += 1
    return number, at


@part_of_kernel
def _after_spaces(text: np.ndarray, at: int) -> int:
    while at < len(text) and text[at] <= SPACE:
        at += 1
    return at


@part_of_kernel
def _after_marks(text: np.ndarray, at: int, mark: int, count: int) -> int:
    """The place after `count` marks and a `>`, as end a comment, or INCOMPLETE."""
    run = 0
    for place in range(at, len(text)):
        if text[place] == GREATER and run >= count:
            return place + 1
        run = run + 1 if text[place] == mark else 0
    return INCOMPLETE


@part_of_kernel
def _reference(text: np.ndarray, at: int) -> tuple[int, int]:
    """The character that the text after an `&` names, or 0, and the place of its `;`."""
    character = 0
    if text[at] == HASH:
        base = 16 if text[at + 1] == HEXADECIMAL else 10
        at += 2 if base == 16 else 1
        while character <= 0x10FFFF:
            byte = signed(text[at])
            digit = byte - ZERO if byte < COLON else (byte | SPACE) - LETTER_A + 10
            if not 0 <= digit < base or COLON <= byte < LETTER_A - SPACE:
                break
            character, at = character * base + digit, at + 1
    else:
        number, at = _name(text, at)
        for entity in range(len(ENTITY_NUMBERS)):
            if number == ENTITY_NUMBERS[entity]:
                character = ENTITY_BYTES[entity]
    is_valid = character <= 0x10FFFF and not 0xD800 <= character < 0xE000
    return (character if is_valid and text[at] == SEMICOLON else 0), at


@part_of_kernel
def _copy(text: np.ndarray, at: int, stop: int, out: np.ndarray, end: int) -> int:
    """Append a quoted value to `out`, and return its new end, or -1 for a bad reference."""
    while at < stop:
        character = signed(text[at])
        if character == AMPERSAND:
            character, at = _reference(text, at + 1)
            if character == 0:
                return -1
            if character >= 0x80:
                following = 1 + (character >= 0x800) + (character >= 0x10000)
                out[end] = (0xFF80 >> following) & 0xFF | character >> (6 * following)
                for place in range(1, following + 1):
                    out[end + place] = 0x80 | (character >> (6 * (following - place))) & 0x3F
                end, at = end + following + 1, at + 1
                continue
        out[end] = character
        end, at = end + 1, at + 1
    return end


@part_of_kernel
def _attributes(text: np.ndarray, at: int) -> tuple[int, int, int, int, int, int]:
    """Whether a tag is FINE, the place of its `/` or `>`, and the spans of its key and value."""
    key_start = key_stop = value_start = value_stop = 0
    while True:
        at = _after_spaces(text, at)
        if at >= len(text):
            break
        if text[at] == GREATER or text[at] == SLASH:
            return FINE, at, key_start, key_stop, value_start, value_stop
        number, equals = _name(text, at)
        equals = _after_spaces(text, equals)
        opening = _after_spaces(text, equals + 1)
        if opening >= len(text):
            break
        quote = text[opening]
        if equals == at or text[equals] != EQUALS or (quote != QUOTE and quote != APOSTROPHE):
            return MALFORMED, at, 0, 0, 0, 0
        at = opening + 1
        while at < len(text) and text[at] != quote:
            if text[at] == LESS:
                return MALFORMED, at, 0, 0, 0, 0
            at += 1
        if number == KEY or number == NAME:  # noqa: SIM109
            key_start, key_stop = opening + 1, at
        elif number == VALUE or number == KEYS:  # noqa: SIM109
            value_start, value_stop = opening + 1, at
        at += 1
    return INCOMPLETE, at, 0, 0, 0, 0


@kernel(
    "UniTuple(int64, 2)(uint8[::1], int64[::1], uint8[::1], uint8[::1], int32[:, ::1], int32[::1])"
)
def _scan(
    text: np.ndarray,
    state: np.ndarray,
    keys: np.ndarray,
    values: np.ndarray,
    records: np.ndarray,
    trace_of_event: np.ndarray,
) -> tuple[int, int]:
    """Returns a problem, or FINE, and the place at which the scan stopped."""
    at = 0
    while True:
        while at < len(text) and text[at] != LESS:
            at += 1
        tag, depth = at, state[DEPTH]
        if at + 3 >= len(text):
            return FINE, tag
        second = text[at + 1]
        if second == QUESTION or second == BANG:  # noqa: SIM109
            if second == QUESTION:
                at = _after_marks(text, at + 2, QUESTION, 1)
            elif text[at + 2] == DASH:
                at = _after_marks(text, at + 4, DASH, 2)
            elif text[at + 2] == BRACKET:
                at = _after_marks(text, at + 3, CLOSE_BRACKET, 2)
            else:
                return DOCTYPE, tag
            if at == INCOMPLETE:
                return FINE, tag
            continue

        number, at = _name(text, at + 1 + (second == SLASH))
        problem, at, key_start, key_stop, value_start, value_stop = _attributes(text, at)
        is_empty = problem == FINE and text[at] == SLASH
        if problem == INCOMPLETE or at + is_empty >= len(text):
            return FINE, tag
        if problem != FINE or number == 0 or text[at + is_empty] != GREATER:
            return MALFORMED, at
        if second == SLASH:
            if depth == 0 or state[OPEN + depth - 1] != number:
                return MISMATCHED, tag
            state[DEPTH] = depth - 1
            continue
        if depth == MOST_DEPTH:
            return TOO_DEEP, tag
        state[OPEN + depth], state[DEPTH] = number, depth + (not is_empty)

        element = -1
        for known in range(len(ELEMENT_NUMBERS)):
            if number == ELEMENT_NUMBERS[known]:
                element = known
        if depth == 0:
            if element != LOG or state[HAS_ROOT]:
                return NOT_A_LOG, tag
            state[HAS_ROOT] = 1
            continue
        if depth == 1:
            state[IN_TRACE] = element == TRACE
            state[TRACES] += element == TRACE
        if depth < state[EVENT_DEPTH]:
            state[EVENT_DEPTH] = 0
        if element == EVENT:
            if depth != 1 + state[IN_TRACE]:
                return MISMATCHED, tag
            trace_of_event[state[NEW_EVENTS]] = state[TRACES] - 1 if state[IN_TRACE] else -1
            state[NEW_EVENTS] += 1
            state[EVENTS] += 1
            state[EVENT_DEPTH] = depth + 1

        of_trace = depth == 2 and state[IN_TRACE]
        is_wanted = depth == 1 if element == CLASSIFIER else of_trace or depth == state[EVENT_DEPTH]
        if element >= STRING and is_wanted and value_stop:
            record = state[RECORDS]
            keys[records[0, record]] = element + len(ELEMENTS) * of_trace
            key_end = _copy(text, key_start, key_stop, keys, records[0, record] + 1)
            value_end = _copy(text, value_start, value_stop, values, records[1, record])
            if key_end < 0 or value_end < 0:
                return ENTITY, tag
            records[0, record + 1], records[1, record + 1] = key_end, value_end
            records[2, record] = state[TRACES] - 1 if of_trace else state[EVENTS] - 1
            state[RECORDS] += 1


class Records(NamedTuple):
    """Attributes, each with the number of its event or trace.

    A key's first byte is its element, plus `len(ELEMENTS)` for an attribute of a trace.
    """

    keys: pa.Array
    values: pa.Array
    owners: np.ndarray


class Scanner:
    """Takes the text a piece at a time. `trace_of_event` gets an array for each piece."""

    def __init__(self) -> None:
        self._state = np.zeros(OPEN + MOST_DEPTH, np.int64)
        self.trace_of_event = [np.empty(0, np.int32)]

    @property
    def traces(self) -> int:
        return int(self._state[TRACES])

    @property
    def is_complete(self) -> bool:
        return bool(self._state[HAS_ROOT] and not self._state[DEPTH])

    def scan(self, text: bytearray) -> tuple[Records, str, int]:
        """The records, any problem, and the place of that or else of the first unfinished tag."""
        keys, values = np.empty(len(text), np.uint8), np.empty(len(text), np.uint8)
        records = np.empty((3, len(text) // SHORTEST_RECORD + 2), np.int32)
        traces = np.empty(len(text) // len("<event>") + 1, np.int32)
        records[:, 0] = self._state[RECORDS] = self._state[NEW_EVENTS] = 0
        content = np.frombuffer(text, np.uint8)
        problem, place = _scan(content, self._state, keys, values, records, traces)
        count = self._state[RECORDS]
        self.trace_of_event.append(traces[: self._state[NEW_EVENTS]].copy())
        key_texts, value_texts = (
            pa.Array.from_buffers(pa.string(), count, [None, *map(pa.py_buffer, buffers)])
            for buffers in ((records[0], keys), (records[1], values))
        )
        return Records(key_texts, value_texts, records[2, :count]), PROBLEMS[problem], place
