"""A window that ends at each event, without subtracting and without a list for each key.

Time is cut into blocks as long as the window, so a window is the end of one block and the start of
the next. A key's record has a state for each. When a block is over, one sweep back through its
events stacks, for each, the state of its key's later events. As an event leaves the window, that
state comes off the stack. All but the keys' records is read in order.
"""

import numpy as np

from workbench.engine.columns.kernels import (
    kernel,
    part_of_kernel,
    part_of_loop,
    pointer,
    prefetch,
    signed,
)
from workbench.engine.streams.running import measures
from workbench.engine.streams.running.machine import (
    BAGS_WORD,
    END_OF_TIME,
    ITEMS_A_CALL,
    KEY,
    KEYS,
    LAST,
    LISTS,
    MEASURE_COUNT,
    NUMBER,
    OWN_SETTINGS,
    QUEUES,
    RECORD_WORDS,
    RECORDS,
    ROWS,
    ROWS_A_CALL,
    SCALAR_COUNT,
    TIME,
)
from workbench.engine.streams.running.pools import LIVE, USED, append, clear, copy, record

# STATE_END is the word after a key's bags. From there on it has the state of the earlier block.
SIZE, STATE_END, BLOCK_END, IS_QUIET = range(OWN_SETTINGS, OWN_SETTINGS + 4)
# The events of this block. Those of the one before, oldest last: their first words, then a state.
BLOCK, STACK = RECORDS, QUEUES
STACKED_WORDS = KEY + 1
LOOK_AHEAD = 8


@part_of_kernel
def _earlier(machine: int, owner: int) -> int:
    """Where a record would start that has a key's earlier state as its own."""
    return owner + 8 * (pointer(machine, np.int64)[STATE_END] - RECORD_WORDS)


@part_of_loop
def _fetch(machine: int, event: int) -> None:
    owner = record(machine + KEYS, pointer(event, np.int64)[KEY])
    prefetch(owner + 8 * LAST)
    prefetch(_earlier(machine, owner) + 8 * (pointer(machine, np.int64)[BAGS_WORD] - 1))


@part_of_loop
def _expire(machine: int, limit: int) -> None:
    """Let the events of the earlier block leave, up to a time."""
    stack, stop = machine + STACK, pointer(machine, np.int64)[BAGS_WORD]
    top = pointer(stack, np.int64)[USED] - 1
    while top and pointer(record(stack, top), np.int64)[TIME] <= limit:
        _fetch(machine, record(stack, max(top - LOOK_AHEAD, 1)))
        entry = record(stack, top)
        words = pointer(entry, np.int64)
        owner = record(machine + KEYS, words[KEY])
        state = entry - 8 * (RECORD_WORDS - STACKED_WORDS)
        copy(state, _earlier(machine, owner), RECORD_WORDS, stop)
        measures.retract(machine, owner, words[NUMBER] + 1)
        if pointer(owner, np.int64)[LAST] == words[NUMBER]:
            pointer(owner, np.int64)[LAST] = 0
            pointer(machine + KEYS, np.int64)[LIVE] -= 1
        top -= 1
    pointer(stack, np.int64)[USED] = top + 1


@part_of_kernel
def _stack_block(machine: int) -> None:
    settings, block, stack = pointer(machine, np.int64), machine + BLOCK, machine + STACK
    stop = settings[BAGS_WORD]
    for index in range(pointer(block, np.int64)[USED] - 1, 0, -1):
        _fetch(machine, record(block, max(index - LOOK_AHEAD, 1)))
        event, entry = record(block, index), record(stack, append(stack))
        owner = record(machine + KEYS, pointer(event, np.int64)[KEY])
        earlier = _earlier(machine, owner)
        copy(event, entry, TIME, STACKED_WORDS)
        copy(earlier, entry - 8 * (RECORD_WORDS - STACKED_WORDS), RECORD_WORDS, stop)
        measures.add(machine, earlier, event, signed(0), settings[SCALAR_COUNT])
        clear(owner, RECORD_WORDS, stop)
    pointer(block, np.int64)[USED] = 1


@part_of_loop
def _advance(machine: int, now: int) -> None:
    settings = pointer(machine, np.int64)
    size = settings[SIZE]
    if now >= settings[BLOCK_END]:
        _expire(machine, signed(END_OF_TIME))
        _stack_block(machine)
        settings[BLOCK_END] = now if now == END_OF_TIME else (now // size + 1) * size
    _expire(machine, max(now, size - END_OF_TIME) - size)


@part_of_loop
def _take(machine: int, event: int, width: int) -> None:
    settings, inputs, keys = pointer(machine, np.int64), pointer(event, np.int64), machine + KEYS
    copy(event, record(machine + BLOCK, append(machine + BLOCK)), TIME, width)
    owner, whole = record(keys, inputs[KEY]), record(keys, 0)
    pointer(keys, np.int64)[LIVE] += pointer(owner, np.int64)[LAST] == 0
    pointer(owner, np.int64)[LAST] = pointer(whole, np.int64)[LAST] = inputs[NUMBER]
    measures.add(machine, owner, event, signed(0), settings[MEASURE_COUNT])
    if not settings[IS_QUIET]:
        copy(owner, whole, RECORD_WORDS, settings[STATE_END])
        measures.merge(machine, _earlier(machine, owner), whole)
        measures.emit(machine, whole, inputs[TIME] - settings[SIZE], inputs[TIME])


@kernel("int64(int64, int64[:, ::1], int64)")
def step_sliding(machine: int, events: np.ndarray, watermark: int) -> int:
    """Take events, then let go of what the watermark has passed, which counts as one more.

    Returns how many are done.
    """
    first, (count, width) = signed(events.ctypes.data), events.shape
    for row in range(count + 1):
        rows, items = pointer(machine + ROWS, np.int64), pointer(machine + LISTS, np.int64)
        if rows[USED] > ROWS_A_CALL or items[USED] > ITEMS_A_CALL:
            return row
        _advance(machine, events[row, TIME] if row < count else watermark)
        if row < count:
            _fetch(machine, first + 8 * width * min(row + LOOK_AHEAD, count - 1))
            _take(machine, first + 8 * width * row, width)
    return count + 1
