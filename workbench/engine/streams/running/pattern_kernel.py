"""Patterns, stepped over events in order.

All attempts are on one list by age, which is also the order of their deadlines, and each is on the
list of its lane. A lane is a key, or a part of one where every step asks for the same value.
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
from workbench.engine.expressions.interpreter import BLOCK_ROWS, run_block
from workbench.engine.streams.running import measures, vocabulary
from workbench.engine.streams.running.machine import (
    END,
    END_OF_TIME,
    FIRST,
    FITS,
    KEY,
    KEYS,
    LAST,
    MARK,
    MEASURE_COUNT,
    NUMBER,
    OWN_SETTINGS,
    RECORD_WORDS,
    RECORDS,
    START,
    TEXTS,
    TIME,
)
from workbench.engine.streams.running.pools import (
    WIDTH,
    allocate,
    clear,
    link_last,
    oldest,
    record,
    release,
    unlink,
)

# SHAPE is one of the three below. GOAL is the last positive step, or for ALL_OF the bits of all.
# WITHIN is 0 where there is none. LANE_WORD is the word of an event that has its lane.
SHAPE, STEPS, GOAL, WITHIN = range(OWN_SETTINGS, OWN_SETTINGS + 4)
STRICT, OVERLAPPING, ABSENCE, LANE_WORD = range(OWN_SETTINGS + 4, OWN_SETTINGS + 8)
SEQUENCE, ALL_OF, ANY_OF = range(3)

# A step's limits, then as bits the steps that may follow it and the NOT steps after it. The rest is
# the part of its condition that reads earlier events: a program, and pairs of a register and the
# measure that fills it, or the complement of the event's word that does.
LEAST, MOST, ONWARD, FORBIDDEN = range(4)
CODE, CODE_LENGTH, READS, READ_COUNT, REGISTERS, SCRATCH, OUTCOME, STEP_WORDS = range(4, 12)
# Instructions beside the interpreter's.
TEXT_ORDER, TEXT_LIKE = 100, 101

# An attempt's MARK is its step, or the bits of its filled members. TAKEN counts at that step.
TAKEN, SIBLING, OWN_KEY, OWN_LANE, ATTEMPT_WORDS = range(RECORD_WORDS, RECORD_WORDS + 5)
# By lane, the first and last attempt and the bits of the steps that any may care for. By key, the
# last event of its last match: attempts of other lanes that began by then end when next met.
HEAD, TAIL, WANTED, DROPPED, KEY_WORDS = range(5)

ALIVE, DEAD, MATCHED = range(3)
LOOK_AHEAD = 8
# A call returns after it has met this many attempts, so that interrupts are heard.
WORK_A_CALL = 1 << 22


@part_of_kernel
def _step_at(machine: int, position: int) -> int:
    return pointer(machine, np.int64)[STEPS] + 8 * STEP_WORDS * position


@part_of_kernel
def _passes(machine: int, step: int, attempt: int, event: int) -> bool:
    words = pointer(step, np.int64)
    values, reads = pointer(words[SCRATCH], np.int64), pointer(words[READS], np.int64)
    for at in range(words[READ_COUNT]):
        source = reads[2 * at + 1]
        if source < 0:
            value = pointer(event, np.int64)[~source]
        else:
            value = measures.finish(machine, measures.measure_at(machine, source), attempt)
        values[BLOCK_ROWS * reads[2 * at]] = value
    one, nothing = signed(1), signed(0)
    for at in range(words[CODE_LENGTH]):
        code = words[CODE] + 48 * at
        instruction = pointer(code, np.int64)
        if instruction[0] >= TEXT_ORDER:
            texts = pointer(machine, np.int64)[TEXTS]
            left, right = values[BLOCK_ROWS * instruction[2]], values[BLOCK_ROWS * instruction[3]]
            if instruction[0] == TEXT_ORDER:
                values[BLOCK_ROWS * instruction[1]] = vocabulary.order(texts, left, right)
            else:
                values[BLOCK_ROWS * instruction[1]] = vocabulary.is_like(texts, left, right)
        elif run_block(code, one, words[REGISTERS], words[SCRATCH], nothing, nothing, one) < 0:
            raise OverflowError
    return values[BLOCK_ROWS * words[OUTCOME]] == 1


@part_of_loop
def _first_fit(machine: int, attempt: int, event: int, candidates: int, position: int) -> int:
    """The first step from `position`, among those with a bit, whose condition holds. Or -1."""
    while candidates >> position:
        step = _step_at(machine, position)
        is_settled = not pointer(step, np.int64)[READ_COUNT]
        if (candidates >> position) & 1 and (is_settled or _passes(machine, step, attempt, event)):
            return position
        position += 1
    return -1


@part_of_loop
def _take(machine: int, attempt: int, event: int, position: int) -> int:
    settings, words = pointer(machine, np.int64), pointer(attempt, np.int64)
    words[LAST], words[END] = pointer(event, np.int64)[NUMBER], pointer(event, np.int64)[TIME]
    measures.add(machine, attempt, event, position, settings[MEASURE_COUNT])
    if settings[SHAPE] != SEQUENCE:
        words[MARK] |= 1 << position
        return MATCHED if settings[SHAPE] == ANY_OF or words[MARK] == settings[GOAL] else ALIVE
    words[TAKEN] = words[TAKEN] + 1 if words[MARK] == position else 1
    words[MARK] = position
    return MATCHED if not settings[ABSENCE] and _is_complete(machine, attempt) else ALIVE


@part_of_kernel
def _is_complete(machine: int, attempt: int) -> bool:
    words, goal = pointer(attempt, np.int64), pointer(machine, np.int64)[GOAL]
    return words[MARK] == goal and words[TAKEN] >= pointer(_step_at(machine, goal), np.int64)[LEAST]


@part_of_loop
def _wanted(machine: int, attempt: int) -> int:
    """The bits of the steps that an event must fit to take or end an attempt."""
    words = pointer(attempt, np.int64)
    if pointer(machine, np.int64)[SHAPE] != SEQUENCE:
        return ~words[MARK]
    step = pointer(_step_at(machine, words[MARK]), np.int64)
    onward = step[ONWARD] | step[FORBIDDEN] if words[TAKEN] >= step[LEAST] else 0
    return onward | signed(words[TAKEN] < step[MOST]) << words[MARK]


@part_of_loop
def _offer(machine: int, attempt: int, event: int) -> int:
    settings, words = pointer(machine, np.int64), pointer(attempt, np.int64)
    fits = pointer(event, np.int64)[FITS] & _wanted(machine, attempt)
    if settings[SHAPE] != SEQUENCE:
        position = _first_fit(machine, attempt, event, fits, signed(0))
    else:
        here = words[MARK]
        step = pointer(_step_at(machine, here), np.int64)
        position = _first_fit(machine, attempt, event, fits & step[ONWARD], here)
        if position < 0 and _first_fit(machine, attempt, event, fits & step[FORBIDDEN], here) >= 0:
            return DEAD
        if position < 0:
            position = _first_fit(machine, attempt, event, fits & (1 << here), here)
    if position >= 0:
        return _take(machine, attempt, event, position)
    return DEAD if settings[STRICT] else ALIVE


@part_of_loop
def _remove(machine: int, index: int, before: int) -> None:
    """End an attempt, given the one before it in its lane."""
    attempts = machine + RECORDS
    attempt = record(attempts, index)
    words = pointer(attempt, np.int64)
    lane = pointer(record(machine + KEYS, words[OWN_LANE]), np.int64)
    if before:
        pointer(record(attempts, before), np.int64)[SIBLING] = words[SIBLING]
    else:
        lane[HEAD] = words[SIBLING]
    if not words[SIBLING]:
        lane[TAIL] = before
    unlink(attempts, index)
    measures.reset(machine, attempt, START)
    release(attempts, index)


@part_of_kernel
def _is_dropped(machine: int, attempt: int) -> bool:
    words = pointer(attempt, np.int64)
    return words[FIRST] <= pointer(record(machine + KEYS, words[OWN_KEY]), np.int64)[DROPPED]


@part_of_loop
def _match(machine: int, attempt: int, end: int) -> None:
    words = pointer(attempt, np.int64)
    measures.emit(machine, attempt, words[START], end)
    if not pointer(machine, np.int64)[OVERLAPPING]:
        key = pointer(record(machine + KEYS, words[OWN_KEY]), np.int64)
        key[DROPPED] = max(key[DROPPED], words[LAST])


@part_of_kernel
def _expire(machine: int, now: int) -> int:
    """End the attempts whose time is up. Returns when to look again."""
    settings, attempts = pointer(machine, np.int64), machine + RECORDS
    while settings[WITHIN] and oldest(attempts):
        attempt = record(attempts, oldest(attempts))
        deadline = pointer(attempt, np.int64)[START] + settings[WITHIN]
        if deadline > now:
            return deadline
        if (
            settings[ABSENCE]
            and _is_complete(machine, attempt)
            and not _is_dropped(machine, attempt)
        ):
            _match(machine, attempt, deadline)
        _remove(machine, oldest(attempts), signed(0))
    return now + settings[WITHIN] if settings[WITHIN] and now != END_OF_TIME else END_OF_TIME


@part_of_loop
def _visit(machine: int, lane_address: int, event: int) -> int:
    """Offer an event to the attempts of its lane, oldest first. Returns how many it met."""
    lane, attempts = pointer(lane_address, np.int64), machine + RECORDS
    index, before, wanted, met = lane[HEAD], signed(0), 0, 0
    while index:
        attempt = record(attempts, index)
        following = pointer(attempt, np.int64)[SIBLING]
        outcome = DEAD if _is_dropped(machine, attempt) else _offer(machine, attempt, event)
        if outcome == MATCHED:
            _match(machine, attempt, pointer(event, np.int64)[TIME])
        if outcome == ALIVE:
            before, wanted = index, wanted | _wanted(machine, attempt)
        else:
            _remove(machine, index, before)
        index, met = following, met + 1
    lane[WANTED] = wanted
    return met


@part_of_loop
def _begin(machine: int, lane_address: int, event: int) -> None:
    """Start an attempt if the event may. The record 0, which is blank, stands for it until then."""
    attempts, inputs, lane = (
        machine + RECORDS,
        pointer(event, np.int64),
        pointer(lane_address, np.int64),
    )
    fits = inputs[FITS] & 1 if pointer(machine, np.int64)[SHAPE] == SEQUENCE else inputs[FITS]
    position = _first_fit(machine, record(attempts, 0), event, fits, signed(0))
    if (
        position < 0
        or pointer(record(machine + KEYS, inputs[KEY]), np.int64)[DROPPED] == inputs[NUMBER]
    ):
        return
    index, before = allocate(attempts), lane[TAIL]
    attempt = record(attempts, index)
    clear(attempt, START, pointer(attempts, np.int64)[WIDTH])
    words = pointer(attempt, np.int64)
    words[START], words[FIRST] = inputs[TIME], inputs[NUMBER]
    words[OWN_KEY], words[OWN_LANE] = inputs[KEY], inputs[pointer(machine, np.int64)[LANE_WORD]]
    link_last(attempts, index)
    if before:
        pointer(record(attempts, before), np.int64)[SIBLING] = index
    else:
        lane[HEAD] = index
    lane[TAIL] = index
    if _take(machine, attempt, event, position) == MATCHED:
        _match(machine, attempt, inputs[TIME])
        _remove(machine, index, before)
    else:
        lane[WANTED] |= _wanted(machine, attempt)


@part_of_loop
def _sweep(machine: int, lane_address: int) -> None:
    """Remove the attempts of a lane that a match has dropped, which are its oldest."""
    lane = pointer(lane_address, np.int64)
    while lane[HEAD] and _is_dropped(machine, record(machine + RECORDS, lane[HEAD])):
        _remove(machine, lane[HEAD], signed(0))


@kernel("int64(int64, int64[:, ::1], int64)")
def step_patterns(machine: int, events: np.ndarray, watermark: int) -> int:
    """Take events, then end what the watermark ends, which counts as one more.

    Returns how many are done.
    """
    count, settings = len(events), pointer(machine, np.int64)
    strict, lane_word = settings[STRICT], settings[LANE_WORD]
    first, stride = signed(events.ctypes.data), 8 * events.shape[1]
    deadline, work = -END_OF_TIME, 0
    for row in range(count + 1):
        time = events[row, TIME] if row < count else watermark
        if time >= deadline:
            deadline = _expire(machine, time)
        if row == count:
            break
        if work > WORK_A_CALL:
            return row
        prefetch(record(machine + KEYS, events[min(row + LOOK_AHEAD, count - 1), lane_word]))
        event, lane = first + row * stride, record(machine + KEYS, events[row, lane_word])
        words = pointer(lane, np.int64)
        if words[HEAD] and (strict or words[WANTED] & events[row, FITS]):
            work += _visit(machine, lane, event)
            _sweep(machine, lane)
        _begin(machine, lane, event)
    return count + 1
