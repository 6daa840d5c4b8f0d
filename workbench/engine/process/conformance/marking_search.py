"""Searching any net, with markings made and hashed as they are met, up to a budget.

Only the transitions of a stubborn set are tried in each state: those that lead to the next event,
and those that compete with them. Every run can be reordered, at the same cost, to start with one of
them, so concurrent branches are not interleaved and no optimum is lost.
"""

import numpy as np

from workbench.engine.columns.kernels import kernel, part_of_kernel, signed
from workbench.engine.jobs import current_job
from workbench.engine.process.conformance.markings import (
    CONSUMERS,
    FINAL,
    GIVES,
    INITIAL,
    ITEM,
    LABELLED,
    NET,
    PARENT,
    POSITION,
    PRODUCERS,
    STEP,
    STORE,
    TAKES,
    TOKENS,
    Net,
    Store,
    find_or_add,
    forget,
    new_store,
)
from workbench.engine.process.conformance.runs import (
    KIND_BITS,
    LOG,
    MODEL,
    NO_LABEL,
    SILENT,
    SYNCHRONOUS,
    Rows,
    Runs,
    run_in_chunks,
)

# The goals. All but ALIGN allow no deviation. ALIGN and FIT end in the final marking, COVER in one
# that includes it, and REACH anywhere. REACH_ALL finds no goal, and so stores every way to the end.
ALIGN, FIT, COVER, REACH, REACH_ALL = range(5)
IMPOSSIBLE, OVER_BUDGET = -1, -2
TOO_MANY_TOKENS = 1 << 30
EVENTS_A_CALL = 32


@part_of_kernel
def _stubborn(
    net: Net, marking: np.ndarray, relation: int, key: int, goal: int, sets: np.ndarray
) -> int:
    """Close the transitions related to `key`, and list those that are enabled in `sets[0]`."""
    starts, links, labels, _ = net
    enabled = members = done = 0
    while True:
        for link in range(starts[relation, key], starts[relation, key + 1]):
            transition = links[link, ITEM]
            allowed = goal == ALIGN or relation == LABELLED or labels[transition] == NO_LABEL
            if allowed and not sets[2, transition]:
                sets[1, members], sets[2, transition] = transition, True
                members += 1
        # Row 3 is a stack of the places that enabled members take from.
        relation = -1
        while relation < 0 and (sets[3, 0] or done < members):
            if sets[3, 0]:
                relation, key = CONSUMERS, sets[3, sets[3, 0]]
                sets[3, 0] -= 1
                break
            transition = sets[1, done]
            done += 1
            arcs = range(starts[TAKES, transition], starts[TAKES, transition + 1])
            for arc in arcs:
                if marking[links[arc, ITEM]] < links[arc, TOKENS]:
                    relation, key = PRODUCERS, links[arc, ITEM]
                    break
            if relation < 0:
                sets[0, enabled] = transition
                enabled += 1
                for arc in arcs:
                    sets[3, 0] += 1
                    sets[3, sets[3, 0]] = links[arc, ITEM]
        if relation < 0:
            break
    for member in range(members):
        sets[2, sets[1, member]] = False
    return enabled


@kernel(f"UniTuple(i8, 2)({NET}, {STORE}, i4[::1], i4[::1], i8)")
def search(
    net: Net, store: Store, start: np.ndarray, word: np.ndarray, goal: int
) -> tuple[int, int]:
    """The cheapest goal state, or why there is none, and the number of states in the store."""
    starts, links, labels, places = net
    markings, states, _ = store
    sets = np.zeros((4, starts.shape[1]), np.int32)
    for place in range(len(start)):
        markings[0, place] = start[place]
    count = find_or_add(places, store, 0, 0) + 1
    # States are stored in order of cost. Those of one cost, from `cheapest` to `last`, are expanded
    # twice: with the free moves, and then `deviating`.
    at = cheapest = last = 0
    found, deviating = IMPOSSIBLE, False
    while found == IMPOSSIBLE:
        if deviating and at == last:
            deviating, cheapest = False, last
        if at == count:
            if goal != ALIGN or cheapest == count:
                break
            deviating, at, last = True, cheapest, count
        position, marking = states[at, POSITION], markings[at]
        label = word[position] if position < len(word) else NO_LABEL
        relation, key = LABELLED, signed(label)
        if position == len(word) and goal < REACH:
            for place in range(len(marking)):
                if marking[place] > places[FINAL, place] and goal != COVER:
                    relation, key = CONSUMERS, place
                    break
                if marking[place] < places[FINAL, place] and key < 0:
                    relation, key = PRODUCERS, place
        if position == len(word) and key < 0 and goal != REACH_ALL:
            found = at
            break
        enabled = _stubborn(net, marking, relation, key, goal, sets) if key >= 0 else 0

        # Move -1 is the log move. It is free for a label that the net lacks, as all must pay it.
        log_move = goal == ALIGN and position < len(word) and deviating == (label != NO_LABEL)
        for move in range(-1 if log_move else 0, enabled):
            step, following, hopeless = LOG, position + 1, False
            transition = sets[0, move]
            if move >= 0:
                if deviating or labels[transition] == NO_LABEL:
                    step, following = (MODEL if deviating else SILENT), position
                elif labels[transition] == label:
                    step = SYNCHRONOUS
                if step == LOG or (deviating and labels[transition] == NO_LABEL):
                    continue
            for place in range(len(marking)):
                markings[count, place] = marking[place]
            if move >= 0:
                step |= transition << KIND_BITS
                for arc in range(starts[TAKES, transition], starts[TAKES, transition + 1]):
                    markings[count, links[arc, ITEM]] -= links[arc, TOKENS]
                for arc in range(starts[GIVES, transition], starts[GIVES, transition + 1]):
                    place = links[arc, ITEM]
                    markings[count, place] += links[arc, TOKENS]
                    if markings[count, place] > TOO_MANY_TOKENS:
                        found = OVER_BUDGET
                    if goal <= FIT and starts[CONSUMERS, place] == starts[CONSUMERS, place + 1]:
                        hopeless |= markings[count, place] > places[FINAL, place]
            if not hopeless and find_or_add(places, store, count, following) == count:
                states[count, PARENT], states[count, STEP] = at, step
                count += 1
                if count == len(states):
                    found = OVER_BUDGET
                    break
        at += 1
    forget(store, count)
    return found, count


@part_of_kernel
def append_path(states: np.ndarray, state: int, steps: list[np.int32]) -> None:
    """Append the steps that lead from the search's start to a state."""
    begin = len(steps)
    while state:
        steps.append(states[state, STEP])
        state = states[state, PARENT]
    for back in range((len(steps) - begin) // 2):
        steps[begin + back], steps[-1 - back] = steps[-1 - back], steps[begin + back]


@kernel(f"Tuple((i4[::1], i8[::1]))({NET}, {STORE}, i8, i4[::1], i8[::1])")
def _search_each(
    net: Net, store: Store, goal: int, codes: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.empty(len(offsets) - 1, np.int64)
    steps = [np.int32(0) for _ in range(0)]
    for word in range(len(lengths)):
        begin = len(steps)
        found, _ = search(
            net, store, net[3][INITIAL], codes[offsets[word] : offsets[word + 1]], goal
        )
        append_path(store[1], max(found, 0), steps)
        lengths[word] = found if found < 0 else len(steps) - begin
    return np.array(steps), lengths


class MarkingSearch:
    """Finds runs from the initial marking to the final one, storing `budget` states a word."""

    def __init__(self, net: Net, *, budget: int, goal: int = ALIGN) -> None:
        job = current_job()
        bytes_a_state = 4 * net[-1].shape[1] + 32
        affordable = job.memory_limit // job.threads // bytes_a_state
        self._states = max(1, min(budget, affordable, 1 << 28))
        self._net, self._goal = net, goal
        self._idle: list[Store] = []

    def _search(self, codes: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        try:
            store = self._idle.pop()
        except IndexError:
            store = new_store(self._net, self._states)
        found = _search_each(self._net, store, self._goal, codes, offsets)
        self._idle.append(store)
        return found

    def align(self, words: Rows) -> Runs:
        try:
            return run_in_chunks("Searching the model", words, EVENTS_A_CALL, self._search)
        finally:
            self._idle.clear()

    def cannot_finish(self) -> bool:
        """Whether the search proves that no run reaches the final marking."""
        nothing = Rows.empty(1)
        return self._search(nothing.values, nothing.offsets)[1][0] == IMPOSSIBLE
