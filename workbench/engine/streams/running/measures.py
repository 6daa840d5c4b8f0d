"""The state of each aggregate in a record: it starts as zeros, takes events, merges and finishes.

A measure is a row of a table. Bags come last in it, and do not merge: they take values out.
"""

import math

import numpy as np

from workbench.engine.aggregates import moments
from workbench.engine.columns.kernels import (
    NULL,
    as_bits,
    as_real,
    checked_add,
    inlined,
    kernel,
    part_of_kernel,
    part_of_loop,
    pointer,
    signed,
)
from workbench.engine.streams.running import bags, piles, vocabulary
from workbench.engine.streams.running.machine import (
    BAGS_WORD,
    CHUNKS,
    FIRST,
    LAST,
    LISTS,
    MEASURE_COUNT,
    MEASURES,
    NODES,
    NUMBER,
    RESULTS,
    ROW_END,
    ROW_FIRST,
    ROW_LAST,
    ROW_START,
    ROW_WORDS,
    ROWS,
    SCALAR_COUNT,
    SCRATCH,
    TEXTS,
)
from workbench.engine.streams.running.pools import NEXT, WIDTH, append, clear, record

# A measure's kind, its first word in a record, the event's word that it reads, and the one step
# whose events it takes, or -1. FORM says what the words are, and SETTING is the kind's own.
KIND, WORD, INPUT, STEP, FORM, SETTING, MEASURE_WORDS = range(7)
INTEGERS, ORDERED_FLOATS, TEXT_NUMBERS = range(3)

# The sums and MEAN are a count and a sum. The spreads are moments.
COUNT, SUM, FLOAT_SUM, MEAN, VARIANCE, DEVIATION = range(6)
# These choose an event, and are its number and its value. LATEST takes null too, and its SETTING
# is its value before any event. NEWEST is only the number.
NEWEST, LATEST, EARLIEST, FINAL, LEAST, GREATEST = range(6, 12)
# Bags. A CHAIN keeps the last SETTING values, or all. The others have a tree, and a chain too
# where their FORM has RETRACTS.
# A PILE is a quantile that is finished only once, and so needs no tree.
CHAIN, DISTINCT, QUANTILE, TOP, PILE = range(12, 17)
RETRACTS = 4

_NAN = int(np.array(np.nan).view(np.int64))


@part_of_kernel
def measure_at(machine: int, at: int) -> int:
    return pointer(machine, np.int64)[MEASURES] + 8 * MEASURE_WORDS * at


@inlined
def _choose(machine: int, measure: int, kind: int, address: int, event: int, value: int) -> None:
    """Keep an event in the place of the chosen one if the measure prefers it."""
    state = pointer(address, np.int64)
    new, old = (event, state[0]) if kind < LEAST else (value, state[1])
    if kind >= LEAST and pointer(measure, np.int64)[FORM] == TEXT_NUMBERS and state[0]:
        new, old = vocabulary.order(pointer(machine, np.int64)[TEXTS], new, old), 0
    better = (state[0] == 0) | (new < old if kind in (EARLIEST, LEAST) else new > old)
    keep = signed(better) - 1  # without a branch, which would be hard to predict
    state[0], state[1] = (state[0] & keep) | (event & ~keep), (state[1] & keep) | (value & ~keep)


@part_of_kernel
def _add_integers(address: int, count: int, total: int) -> None:
    state = pointer(address, np.int64)
    state[0] += count
    state[1], wrapped = checked_add(state[1], total)
    if wrapped or state[1] == NULL:
        raise OverflowError


@part_of_kernel
def _put(machine: int, measure: int, bag: int, value: int, event: int, copies: int) -> None:
    words, nodes = pointer(measure, np.int64), machine + NODES
    if words[KIND] == PILE:
        piles.push(machine + CHUNKS, bag, value, event)
        return
    if words[KIND] == CHAIN or words[FORM] & RETRACTS:
        bags.push(nodes, bag, value, event)
    if words[KIND] == CHAIN:
        pointer(bag, np.int64)[bags.LENGTH] += 1
        if 0 < words[SETTING] < pointer(bag, np.int64)[bags.LENGTH]:
            bags.pop(nodes, bag)
        return
    counts_copies = words[KIND] != DISTINCT or words[FORM] & RETRACTS != 0
    bags.insert(nodes, bag, value, event, copies, counts_copies)
    keeps_all = words[KIND] != TOP or words[FORM] & RETRACTS
    if not keeps_all and bags.size(nodes, bag) > words[SETTING]:
        least = pointer(bags.leaf_at(nodes, bag, signed(0)), np.int64)[bags.VALUE]
        bags.remove(nodes, bag, least)


@inlined
def _add_value(machine: int, measure: int, kind: int, address: int, event: int, value: int) -> None:
    state = pointer(address, np.int64)
    if kind == COUNT:
        state[0] += value != NULL
    elif kind in (FLOAT_SUM, MEAN):
        is_known = as_real(value) == as_real(value)
        state[0] += is_known
        pointer(address, np.float64)[1] += as_real(value) if is_known else 0.0
    elif kind == NEWEST:
        state[0] = event
    elif kind == LATEST:
        state[0], state[1] = event, value
    elif kind in (VARIANCE, DEVIATION):
        if as_real(value) == as_real(value):
            moments.add(address, as_real(value), 0.0, False)
    elif value != NULL:
        if kind == SUM:
            _add_integers(address, signed(1), value)
        elif kind < CHAIN:
            _choose(machine, measure, kind, address, event, value)
        else:
            _put(machine, measure, address, value, event, signed(1))


@part_of_loop
def add(machine: int, owner: int, event: int, step: int, count: int) -> None:
    """Give an event to the first `count` measures."""
    inputs, measure = pointer(event, np.int64), pointer(machine, np.int64)[MEASURES]
    for _ in range(count):
        words = pointer(measure, np.int64)
        if words[STEP] < 0 or words[STEP] == step:
            address, value = owner + 8 * words[WORD], inputs[words[INPUT]]
            _add_value(machine, measure, words[KIND], address, inputs[NUMBER], value)
        measure += 8 * MEASURE_WORDS


@inlined
def _add_column(
    machine: int, measure: int, kind: int, owners: int, events: int, width: int, count: int
) -> None:
    offset, word = 8 * pointer(measure, np.int64)[WORD], pointer(measure, np.int64)[INPUT]
    for row in range(count):
        inputs, owner = pointer(events + 8 * width * row, np.int64), pointer(owners, np.int64)[row]
        _add_value(machine, measure, kind, owner + offset, inputs[NUMBER], inputs[word])


@part_of_kernel
def add_all(machine: int, owners: int, events: int, width: int, count: int) -> None:
    """Give events to their owners, a measure at a time. The commonest kinds get their own loops."""
    for at in range(pointer(machine, np.int64)[MEASURE_COUNT]):
        measure = measure_at(machine, at)
        kind = pointer(measure, np.int64)[KIND]
        if kind == COUNT:
            _add_column(machine, measure, COUNT, owners, events, width, count)
        elif kind in (FLOAT_SUM, MEAN):
            _add_column(machine, measure, MEAN, owners, events, width, count)
        elif kind == SUM:
            _add_column(machine, measure, SUM, owners, events, width, count)
        elif kind == LEAST:
            _add_column(machine, measure, LEAST, owners, events, width, count)
        elif kind == GREATEST:
            _add_column(machine, measure, GREATEST, owners, events, width, count)
        else:
            _add_column(machine, measure, kind, owners, events, width, count)


@part_of_loop
def merge(machine: int, source: int, target: int) -> None:
    for at in range(pointer(machine, np.int64)[SCALAR_COUNT]):
        measure = measure_at(machine, at)
        kind, offset = pointer(measure, np.int64)[KIND], 8 * pointer(measure, np.int64)[WORD]
        new, state = pointer(source + offset, np.int64), pointer(target + offset, np.int64)
        if kind == COUNT:
            state[0] += new[0]
        elif kind == SUM:
            _add_integers(target + offset, new[0], new[1])
        elif kind <= MEAN:
            state[0] += new[0]
            pointer(target + offset, np.float64)[1] += as_real(new[1])
        elif kind <= DEVIATION:
            moments.merge(source + offset, target + offset, False)
        elif new[0]:
            _choose(machine, measure, kind, target + offset, new[0], new[1])


@part_of_kernel
def _as_given(measure: int, value: int) -> int:
    is_float = pointer(measure, np.int64)[FORM] & ORDERED_FLOATS
    return (-value | NULL) if is_float and value < 0 else value


@part_of_kernel
def _quantile(machine: int, measure: int, bag: int) -> float:
    nodes, is_pile = machine + NODES, pointer(measure, np.int64)[KIND] == PILE
    count = pointer(bag, np.int64)[piles.SIZE] if is_pile else bags.size(nodes, bag)
    if not count:
        return np.nan
    exact = as_real(pointer(measure, np.int64)[SETTING]) * (count - 1)
    rank = signed(exact)
    if is_pile:
        below, above = piles.neighbours(machine + CHUNKS, machine + SCRATCH, bag, rank)
    else:
        below = pointer(bags.leaf_at(nodes, bag, rank), np.int64)[bags.VALUE]
        above = pointer(bags.leaf_at(nodes, bag, min(rank + 1, count - 1)), np.int64)[bags.VALUE]
    low, high = as_real(_as_given(measure, below)), as_real(_as_given(measure, above))
    return low if exact == rank or low == high else low + (exact - rank) * (high - low)


@part_of_kernel
def _list_item(machine: int, event: int, copies: int) -> None:
    item = pointer(record(machine + LISTS, append(machine + LISTS)), np.int64)
    item[0], item[1] = event, copies


@part_of_kernel
def _list(machine: int, bag: int, from_chain: bool, most: int) -> int:
    """Add a bag's events to the lists, with their copies. Returns how many it added."""
    nodes, items = machine + NODES, 0
    index = pointer(bag, np.int64)[bags.HEAD] if from_chain else 0
    while index:
        link = pointer(record(nodes, index), np.int64)
        _list_item(machine, link[bags.EVENT], signed(1))
        index, items = link[NEXT], items + 1
    rank = 0 if from_chain else bags.size(nodes, bag)
    while rank > 0 and most > 0:
        leaf = pointer(bags.leaf_at(nodes, bag, rank - 1), np.int64)
        copies = min(leaf[bags.COUNT], most)
        _list_item(machine, leaf[bags.EVENT], copies)
        rank, most, items = rank - copies, most - copies, items + 1
    return items


@part_of_loop
def finish(machine: int, measure: int, owner: int) -> int:
    """A measure's value as a word. For a list, that is how many items it added to the lists."""
    words = pointer(measure, np.int64)
    kind, address = words[KIND], owner + 8 * words[WORD]
    state, reals = pointer(address, np.int64), pointer(address, np.float64)
    if kind in (COUNT, NEWEST):
        return state[0]
    if kind == LATEST:
        return state[1] if state[0] else words[SETTING]
    if kind <= FLOAT_SUM:
        return state[1] if state[0] else NULL if kind == SUM else _NAN
    if kind == MEAN:
        return as_bits(reals[1] / state[0])
    if kind <= DEVIATION:
        count = reals[moments.COUNT]
        variance = reals[moments.SQUARES] / (count - 1) if count > 1 else np.nan
        return as_bits(variance if kind == VARIANCE else math.sqrt(variance))
    if kind < CHAIN:
        nothing = _NAN if words[FORM] == ORDERED_FLOATS else NULL
        return _as_given(measure, state[1]) if state[0] else nothing
    if kind == DISTINCT:
        return state[bags.DISTINCT]
    if kind in (QUANTILE, PILE):
        return as_bits(_quantile(machine, measure, address))
    return _list(machine, address, kind == CHAIN, words[SETTING])


@part_of_loop
def emit(machine: int, owner: int, start: int, end: int) -> None:
    """Add a row. Each result is a measure, and whether to give its event, not its value."""
    rows = machine + ROWS
    row, words = pointer(record(rows, append(rows)), np.int64), pointer(owner, np.int64)
    row[ROW_START], row[ROW_END], row[ROW_FIRST], row[ROW_LAST] = (
        start,
        end,
        words[FIRST],
        words[LAST],
    )
    results = pointer(pointer(machine, np.int64)[RESULTS], np.int64)
    for at in range(pointer(rows, np.int64)[WIDTH] - ROW_WORDS):
        measure = measure_at(machine, results[2 * at])
        if results[2 * at + 1]:
            row[ROW_WORDS + at] = words[pointer(measure, np.int64)[WORD]]
        else:
            row[ROW_WORDS + at] = finish(machine, measure, owner)


@part_of_loop
def retract(machine: int, owner: int, first_kept: int) -> None:
    """Take the values of the events before one out of the bags."""
    settings, nodes = pointer(machine, np.int64), machine + NODES
    for at in range(settings[MEASURE_COUNT] - settings[SCALAR_COUNT]):
        bag = owner + 8 * (settings[BAGS_WORD] + bags.BAG_WORDS * at)
        bags.pop_before(nodes, bag, first_kept)


@part_of_loop
def reset(machine: int, owner: int, first_word: int) -> None:
    """Empty a record's state, and its words from `first_word`."""
    settings = pointer(machine, np.int64)
    clear(owner, first_word, settings[BAGS_WORD])
    for at in range(settings[SCALAR_COUNT], settings[MEASURE_COUNT]):
        words = pointer(measure_at(machine, at), np.int64)
        if words[KIND] == PILE:
            piles.empty(machine + CHUNKS, owner + 8 * words[WORD])
        else:
            bags.empty(machine + NODES, owner + 8 * words[WORD])


@kernel("void(int64, int64, int64, int64[::1], int64[::1])")
def list_bags(machine: int, pool: int, at: int, owners: np.ndarray, counts: np.ndarray) -> None:
    """Add all that one measure's bags hold to the lists, and say how many items each had."""
    words = pointer(measure_at(machine, at), np.int64)
    has_chain = words[KIND] == CHAIN or words[FORM] & RETRACTS != 0
    for row, owner in enumerate(owners):
        bag = record(machine + pool, owner) + 8 * words[WORD]
        if words[KIND] == PILE:
            counts[row] = piles.list_events(machine + CHUNKS, machine + LISTS, bag)
        else:
            counts[row] = _list(machine, bag, has_chain, signed(1) << 62)


@kernel("void(int64, int64, int64, int64[:, ::1])")
def fill_bags(machine: int, pool: int, at: int, items: np.ndarray) -> None:
    """Put items, each an owner, a value, an event and its copies, into one measure's bags."""
    measure = measure_at(machine, at)
    for row in range(len(items)):
        bag = record(machine + pool, items[row, 0]) + 8 * pointer(measure, np.int64)[WORD]
        _put(machine, measure, bag, items[row, 1], items[row, 2], items[row, 3])
