"""Fixed, session and count windows, and aggregates over all so far, stepped over events in order.

A key's record has the state of its window. Where windows overlap it has only the newest pane, and
the earlier panes wait in the key's queue. The queue is two stacks: each pane of the front holds
the merge of itself and all after it in the front, and the queue's record holds the merge of the
back. So nothing is ever subtracted, and each pane is merged a fixed number of times.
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
    END,
    END_OF_TIME,
    FIRST,
    ITEMS_A_CALL,
    KEY,
    KEYS,
    LAST,
    LISTS,
    MARK,
    MEASURE_COUNT,
    NUMBER,
    OWN_SETTINGS,
    QUEUES,
    RECORD_WORDS,
    RECORDS,
    ROWS,
    ROWS_A_CALL,
    START,
    TIME,
)
from workbench.engine.streams.running.pools import (
    LIVE,
    NEXT,
    PREVIOUS,
    USED,
    allocate,
    clear,
    copy,
    link_last,
    oldest,
    record,
    release,
    unlink,
)

# DEADLINE is the end of the next fixed window. OWNERS has room for BLOCK_EVENTS addresses.
SHAPE, SIZE, SLIDE, OVERLAPS, DEADLINE, OWNERS = range(OWN_SETTINGS, OWN_SETTINGS + 6)
FIXED, SESSION, COUNTED, RUNNING = range(4)
# A queue's oldest pane, its newest, and the first of the back. A pane's MARK is its start, or in a
# count window its place among the events of its key.
HEAD, TAIL, BACK = NEXT, PREVIOUS, MARK

BLOCK_EVENTS = 128
LOOK_AHEAD = 8


@part_of_kernel
def _close_pane(machine: int, key: int) -> None:
    panes, stop = machine + RECORDS, pointer(machine, np.int64)[BAGS_WORD]
    index = allocate(panes)
    pane, owner, queue = (
        record(panes, index),
        record(machine + KEYS, key),
        record(machine + QUEUES, key),
    )
    copy(owner, pane, START, stop)
    ends, words = pointer(queue, np.int64), pointer(pane, np.int64)
    words[NEXT], words[PREVIOUS] = 0, ends[TAIL]
    if ends[HEAD]:
        pointer(record(panes, ends[TAIL]), np.int64)[NEXT] = index
    else:
        ends[HEAD] = index
    ends[TAIL], ends[BACK] = index, ends[BACK] or index
    measures.merge(machine, pane, queue)
    clear(owner, RECORD_WORDS, stop)
    pointer(owner, np.int64)[FIRST] = 0


@part_of_kernel
def _evict(machine: int, key: int, first_kept: int) -> int:
    """Drop the panes whose mark is below `first_kept`. Returns the oldest that is left."""
    panes, queue = machine + RECORDS, record(machine + QUEUES, key)
    ends = pointer(queue, np.int64)
    while ends[HEAD]:
        head = ends[HEAD]
        words = pointer(record(panes, head), np.int64)
        if words[MARK] >= first_kept:
            measures.retract(machine, record(machine + KEYS, key), words[FIRST])
            break
        if head == ends[BACK]:  # the front is used up, so the back becomes the front
            later = ends[TAIL]
            while later != head:
                earlier = pointer(record(panes, later), np.int64)[PREVIOUS]
                measures.merge(machine, record(panes, later), record(panes, earlier))
                later = earlier
            ends[BACK] = 0
            clear(queue, RECORD_WORDS, pointer(machine, np.int64)[BAGS_WORD])
        ends[HEAD], words[LAST] = words[NEXT], 0
        release(panes, head)
    return ends[HEAD]


@part_of_kernel
def _emit_queue(machine: int, key: int, start: int, end: int) -> None:
    """Emit all panes of a key that has no open one. Its own record serves for the merge."""
    owner, queue = record(machine + KEYS, key), record(machine + QUEUES, key)
    ends, stop = pointer(queue, np.int64), pointer(machine, np.int64)[BAGS_WORD]
    head = record(machine + RECORDS, ends[HEAD])
    copy(queue, owner, RECORD_WORDS, stop)
    if ends[HEAD] != ends[BACK]:
        measures.merge(machine, head, owner)
    pointer(owner, np.int64)[FIRST] = pointer(head, np.int64)[FIRST]
    measures.emit(machine, owner, start, end)
    clear(owner, RECORD_WORDS, stop)
    pointer(owner, np.int64)[FIRST] = 0


@part_of_loop
def _forget(machine: int, key: int) -> None:
    unlink(machine + KEYS, key)
    pointer(machine + KEYS, np.int64)[LIVE] -= 1
    measures.reset(machine, record(machine + KEYS, key), START)


@part_of_kernel
def _close_fixed(machine: int, end: int) -> None:
    settings, keys = pointer(machine, np.int64), machine + KEYS
    start, key = end - settings[SIZE], oldest(keys)
    while key:
        words = pointer(record(keys, key), np.int64)
        following = words[NEXT]
        if not settings[OVERLAPS]:
            measures.emit(machine, record(keys, key), start, end)
            _forget(machine, key)
        else:
            if words[FIRST]:
                _close_pane(machine, key)
            if _evict(machine, key, start):
                _emit_queue(machine, key, start, end)
            if not _evict(machine, key, start + settings[SLIDE]):
                _forget(machine, key)
        key = following


@part_of_loop
def _advance(machine: int, now: int) -> bool:
    """Close all that is due. Returns False if it stopped early, with many rows made."""
    settings, keys = pointer(machine, np.int64), machine + KEYS
    shape, size, slide = settings[SHAPE], settings[SIZE], settings[SLIDE]
    if shape == FIXED:
        while settings[DEADLINE] <= now and oldest(keys):
            if pointer(machine + ROWS, np.int64)[USED] > ROWS_A_CALL:
                return False
            _close_fixed(machine, settings[DEADLINE])
            settings[DEADLINE] += slide
        if not oldest(keys) and now != END_OF_TIME:
            settings[DEADLINE] = ((now - size) // slide + 1) * slide + size
    while shape == SESSION and oldest(keys):
        owner = record(keys, oldest(keys))
        words = pointer(owner, np.int64)
        if words[END] + size >= now:
            break
        measures.emit(machine, owner, words[START], words[END] + size)
        _forget(machine, oldest(keys))
    return True


@part_of_loop
def _open(keys: int, key: int) -> None:
    link_last(keys, key)
    pointer(keys, np.int64)[LIVE] += 1


@part_of_kernel
def _take_fixed(machine: int, events: int, width: int, count: int) -> int:
    """Take a block of events, up to where a window starts or ends. Returns how many."""
    settings, keys = pointer(machine, np.int64), machine + KEYS
    time, slide, overlaps = pointer(events, np.int64)[TIME], settings[SLIDE], settings[OVERLAPS]
    if time < settings[DEADLINE] - settings[SIZE]:  # it lies between two windows
        return 1
    pane = time // slide * slide
    stop, owners = min(settings[DEADLINE], pane + slide), pointer(settings[OWNERS], np.int64)
    first_key, key_bytes = record(keys, 0), record(keys, 1) - record(keys, 0)
    taken = 0
    while taken < min(count, BLOCK_EVENTS):
        inputs = pointer(events + 8 * width * taken, np.int64)
        if inputs[TIME] >= stop:
            break
        later = pointer(events + 8 * width * min(taken + 2 * LOOK_AHEAD, count - 1), np.int64)
        prefetch(first_key + key_bytes * later[KEY] + 8 * END)
        owners[taken] = owner = first_key + key_bytes * inputs[KEY]
        words = pointer(owner, np.int64)
        if not words[FIRST] or (overlaps and words[MARK] != pane):
            if not words[LAST]:
                _open(keys, inputs[KEY])
            elif words[FIRST]:
                _close_pane(machine, inputs[KEY])
            words[FIRST], words[MARK] = inputs[NUMBER], pane
        words[LAST] = inputs[NUMBER]
        taken += 1
    measures.add_all(machine, settings[OWNERS], events, width, taken)
    return taken


@part_of_loop
def _take(machine: int, event: int) -> None:
    settings, inputs, keys = pointer(machine, np.int64), pointer(event, np.int64), machine + KEYS
    shape, size, key, time = settings[SHAPE], settings[SIZE], inputs[KEY], inputs[TIME]
    owner = record(keys, key)
    words = pointer(owner, np.int64)
    if not words[LAST]:
        _open(keys, key)
    elif shape == SESSION:  # keys stay in the order in which they end
        unlink(keys, key)
        link_last(keys, key)
    if not words[FIRST]:
        words[FIRST], words[START] = inputs[NUMBER], time
    words[LAST], words[END] = inputs[NUMBER], time
    measures.add(machine, owner, event, signed(0), settings[MEASURE_COUNT])
    if shape == RUNNING:
        measures.emit(machine, owner, time, time)
    elif shape == COUNTED:
        words[MARK] += 1
        if settings[OVERLAPS]:
            _close_pane(machine, key)
            head = _evict(machine, key, words[MARK] - size + 1)
            if words[MARK] % settings[SLIDE] == 0:
                start = pointer(record(machine + RECORDS, head), np.int64)[START]
                _emit_queue(machine, key, start, time)
        elif words[MARK] == size:
            measures.emit(machine, owner, words[START], time)
            _forget(machine, key)


@kernel("int64(int64, int64[:, ::1], int64)")
def step_windows(machine: int, events: np.ndarray, watermark: int) -> int:
    """Take events, then close what the watermark closes, which counts as one more.

    Returns how many are done.
    """
    settings, (count, width) = pointer(machine, np.int64), events.shape
    is_fixed, row = settings[SHAPE] == FIXED, 0
    while True:
        time = events[row, TIME] if row < count else watermark
        if (not is_fixed or time >= settings[DEADLINE]) and not _advance(machine, time):
            return row
        if row == count:
            return count + 1
        event = signed(events.ctypes.data) + 8 * width * row
        if is_fixed:
            row += _take_fixed(machine, event, width, count - row)
        elif pointer(machine + LISTS, np.int64)[USED] > ITEMS_A_CALL:
            return row
        else:
            later_key = events[min(row + LOOK_AHEAD, count - 1), KEY]
            prefetch(record(machine + KEYS, later_key) + 8 * END)
            _take(machine, event)
            row += 1
