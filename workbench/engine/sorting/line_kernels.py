"""The loops behind `Lines` and `Window`, which `native` compiles to C functions.

Each takes and returns 64-bit integers, and calls nothing but the C library.

Seven bytes of each line make an integer key for `sort_pairs`. Lines that tie are sorted again on
later bytes, past whatever they all share, so no byte is looked at more than a few times.
"""

from typing import Any

import numpy as np

from workbench.engine.columns.kernels import inlined, load_word, pointer, unsigned
from workbench.engine.sorting.layout import (
    GROWTH_LIMIT_BYTES,
    HELD,
    LATE,
    LINE_FEED,
    LINE_OVERHEAD,
    SLACK,
    WORD,
    WORK_WORDS,
    WRITTEN,
)
from workbench.engine.sorting.memory import (
    advance,
    find_bytes,
    memcmp,
    memmove,
    swap_bytes,
    trailing_zeros,
    words_at,
)
from workbench.engine.sorting.order import sort_pairs

KEY_BYTES = WORD - 1
SIGN_BIT = np.iinfo(np.int64).min
FIRST_STRIDE = 32


@inlined
def _key(address: int, length: int) -> int:
    """Seven bytes, then the length up to 8, so that a line sorts before its continuations."""
    kept_bits = 8 * min(length, KEY_BYTES)
    word = load_word(address) & ((1 << kept_bits) - 1)
    return (swap_bytes(word) | min(length, WORD)) ^ SIGN_BIT


@inlined
def _skip_shared(text: int, starts: Any, order: Any, first: int, last: int, depth: int) -> int:
    """How many leading bytes the lines order[first:last] share, given that `depth` are known."""
    model = text + starts[order[first]]
    # Strides double, so that one odd line at the end does not waste a long look at the rest.
    stride = FIRST_STRIDE
    while True:
        goal = shared = depth + stride
        for at in range(first, last):
            start = starts[order[at]]
            shared = min(shared, starts[order[at] + 1] - 1 - start)
            place = depth
            while place < shared:
                differing = load_word(model + place) ^ load_word(text + start + place)
                if differing:
                    shared = min(shared, place + (trailing_zeros(unsigned(differing)) >> 3))
                    break
                place += WORD
            if shared == depth:
                break
        if shared < goal:
            return shared
        depth, stride = shared, 2 * stride


def order_lines(text: int, starts_at: int, count: int, order_at: int, spare_at: int) -> int:
    starts, order, keys = words_at(starts_at), words_at(order_at), words_at(spare_at)
    spare_keys, spare_items = advance(keys, count), advance(keys, 2 * count)
    work, ties = advance(keys, 3 * count), advance(keys, 3 * count + WORK_WORDS)
    ties[0], ties[1], ties[2] = 0, count, 0
    top = 3
    while top:
        top -= 3
        first, last = ties[top], ties[top + 1]
        depth = _skip_shared(text, starts, order, first, last, ties[top + 2])
        for at in range(first, last):
            start = starts[order[at]] + depth
            keys[at] = _key(text + start, starts[order[at] + 1] - 1 - start)
        sort_pairs(keys, order, spare_keys, spare_items, first, last, work)
        while first < last:
            end = first + 1
            while end < last and keys[end] == keys[first]:
                end += 1
            if end - first > 1 and keys[first] & 0xFF == WORD:
                ties[top], ties[top + 1], ties[top + 2] = first, end, depth + KEY_BYTES
                top += 3
            first = end
    return 0


def count_feeds(address: int, size: int) -> int:
    text = pointer(address, np.uint8)
    count = 0
    # Counting in single bytes, a stretch at a time, lets the compiler take many at once.
    for stretch in range(size >> 7):
        found = np.uint8(0)
        for at in range(128):
            found = np.uint8(found + (text[128 * stretch + at] == LINE_FEED))
        count += int(found)
    for at in range(size & -128, size):
        count += text[at] == LINE_FEED
    return count


def find_starts(text: int, starts_at: int, count: int) -> int:
    starts = words_at(starts_at)
    starts[0] = line = offset = 0
    while line < count:
        feeds = find_bytes(text + offset, LINE_FEED)
        while feeds:
            line += 1
            starts[line] = offset + trailing_zeros(feeds) + 1
            feeds &= feeds - unsigned(1)
        offset += SLACK
    return 0


def lay_out(starts_at: int, lines_at: int, count: int, new_starts_at: int) -> int:
    starts, lines, new_starts = words_at(starts_at), words_at(lines_at), words_at(new_starts_at)
    size = new_starts[0] = 0
    for at in range(count):
        size = new_starts[at + 1] = size + starts[lines[at] + 1] - starts[lines[at]]
    return size


def copy_lines(text: int, starts_at: int, lines_at: int, count: int, target: int) -> int:
    starts, lines = words_at(starts_at), words_at(lines_at)
    for at in range(count):
        start, stop = starts[lines[at]], starts[lines[at] + 1]
        memmove(target, text + start, stop - start)
        target += stop - start
    return 0


def bisect_lines(
    text: int,
    starts_at: int,
    count: int,
    bounds: int,
    bound_starts_at: int,
    bound_count: int,
    below_at: int,
) -> int:
    starts, bound_starts, below = words_at(starts_at), words_at(bound_starts_at), words_at(below_at)
    low = 0
    for at in range(bound_count):
        bound, bound_size = bounds + bound_starts[at], bound_starts[at + 1] - bound_starts[at] - 1
        high = count
        while low < high:
            middle = (low + high) >> 1
            size = starts[middle + 1] - starts[middle] - 1
            sign = memcmp(text + starts[middle], bound, min(size, bound_size))
            if sign < 0 or (sign == 0 and size < bound_size):
                low = middle + 1
            else:
                high = middle
        below[at] = low
    return 0


def play_flushes(
    ranks_at: int, starts_at: int, first_new: int, count: int, fates_at: int, progress_at: int
) -> int:
    """Give each rank its fate. Line 0 was written last, and those before `first_new` are held."""
    ranks, starts, progress = words_at(ranks_at), words_at(starts_at), words_at(progress_at)
    fates = pointer(fates_at, np.int8)
    size, until_flush, late_since_flush = progress[0], progress[1], progress[2]
    last_written = ranks[0]
    for line in range(1, first_new):
        fates[ranks[line]] = HELD
    held = first_new - 1
    for line in range(first_new, count):
        if ranks[line] < last_written:
            fates[ranks[line]] = LATE
            late_since_flush += 1
        else:
            fates[ranks[line]] = HELD
            held += 1
        until_flush -= 1
        if until_flush:
            continue
        if late_since_flush:
            batch_bytes = starts[line + 1] - starts[max(0, line + 1 - size)]
            if 2 * (batch_bytes + size * LINE_OVERHEAD) <= GROWTH_LIMIT_BYTES:
                size *= 2
        until_flush, late_since_flush = size, 0
        while held > size:
            last_written += 1
            if fates[last_written] == HELD:
                fates[last_written] = WRITTEN
                held -= 1
    progress[0], progress[1], progress[2] = size, until_flush, late_since_flush
    return 0


KERNELS = (order_lines, count_feeds, find_starts, lay_out, copy_lines, bisect_lines, play_flushes)
