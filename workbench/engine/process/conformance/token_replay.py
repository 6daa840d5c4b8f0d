"""Token replay: fire each event's transition, and make up the tokens that it lacks."""

import functools

import numpy as np

from workbench.engine.columns.kernels import kernel, part_of_kernel
from workbench.engine.process.conformance.alignments import Aligner
from workbench.engine.process.conformance.blocks import tree_of
from workbench.engine.process.conformance.languages import TreeLanguage
from workbench.engine.process.conformance.marking_search import (
    COVER,
    FIT,
    REACH,
    MarkingSearch,
    append_path,
    search,
)
from workbench.engine.process.conformance.markings import (
    FINAL,
    GIVES,
    INITIAL,
    ITEM,
    LABELLED,
    NET,
    STORE,
    TAKES,
    TOKENS,
    Net,
    Store,
    as_arrays,
    find_or_add,
    new_store,
)
from workbench.engine.process.conformance.prefixes import accepted
from workbench.engine.process.conformance.runs import (
    FORCED,
    KIND_BITS,
    KIND_MASK,
    LOG,
    NO_LABEL,
    SYNCHRONOUS,
    Rows,
    Runs,
    run_in_chunks,
    transition_labels,
)
from workbench.engine.process.models.net import PetriNet

EVENTS_A_CALL = 1 << 15
STATES_AN_EVENT = 1000
REMEMBERED_SEARCHES = 1 << 13
PRODUCED, CONSUMED, MISSING, REMAINING = range(4)


@kernel(f"Tuple((i4[::1], i8[::1]))({NET}, {STORE}, {STORE}, i4[::1], i8[::1])")
def _replay(
    net: Net, store: Store, memory: Store, codes: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    starts, links, _, places = net
    asked = memory[0]
    # Where in `steps` the answer to each remembered marking and label lies.
    answers = np.empty((len(asked), 2), np.int64)
    remembered = 0
    lengths = np.empty(len(offsets) - 1, np.int64)
    steps = [np.int32(0) for _ in range(0)]
    marking = np.empty(places.shape[1], np.int32)

    for word in range(len(lengths)):
        begin, end = len(steps), offsets[word + 1]
        for place in range(len(marking)):
            marking[place] = places[INITIAL, place]
        for event in range(offsets[word], end + 1):  # the last turn heads for the final marking
            label = codes[event] if event < end else NO_LABEL
            if event < end and label == NO_LABEL:
                steps.append(np.int32(LOG))
                continue
            nearest, fewest = 0, 1 << 62
            if event < end:
                for link in range(starts[LABELLED, label], starts[LABELLED, label + 1]):
                    transition, lacking = links[link, ITEM], 0
                    for arc in range(starts[TAKES, transition], starts[TAKES, transition + 1]):
                        lacking += max(0, links[arc, TOKENS] - marking[links[arc, ITEM]])
                    if lacking < fewest:
                        nearest, fewest = transition, lacking

            fired = len(steps)
            if fewest:
                for place in range(len(marking)):
                    asked[remembered, place] = marking[place]
                question = find_or_add(places, memory, remembered, label)
                if question < remembered:
                    for at in range(answers[question, 0], answers[question, 1]):
                        steps.append(steps[at])
                else:
                    rest, goal = codes[event : min(event + 1, end)], REACH if event < end else COVER
                    append_path(store[1], max(search(net, store, marking, rest, goal)[0], 0), steps)
                    answers[question, 0], answers[question, 1] = fired, len(steps)
                    remembered += 1
                    if remembered == len(asked):
                        memory[2][:] = remembered = 0
            if event < end and fired == len(steps):
                steps.append(np.int32(nearest << KIND_BITS | (FORCED if fewest else SYNCHRONOUS)))

            for at in range(fired, len(steps)):
                transition = steps[at] >> KIND_BITS
                for arc in range(starts[TAKES, transition], starts[TAKES, transition + 1]):
                    place = links[arc, ITEM]
                    marking[place] = max(0, marking[place] - links[arc, TOKENS])
                for arc in range(starts[GIVES, transition], starts[GIVES, transition + 1]):
                    marking[links[arc, ITEM]] += links[arc, TOKENS]
        lengths[word] = len(steps) - begin
    return np.array(steps), lengths


@part_of_kernel
def _consume(marking: np.ndarray, place: int, tokens: int, counts: np.ndarray, word: int) -> int:
    missing = max(0, tokens - marking[place])
    marking[place] += missing - tokens
    counts[CONSUMED, word] += tokens
    counts[MISSING, word] += missing
    return missing


@kernel(f"void({NET}, i4[::1], i8[::1], i8[::1], i8[:, ::1], i8[:, ::1])")
def _count_tokens(
    net: Net,
    steps: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    by_word: np.ndarray,
    by_place: np.ndarray,
) -> None:
    starts, links, _, places = net
    marking = np.empty(places.shape[1], np.int64)
    for word in range(len(weights)):
        for place in range(len(marking)):
            marking[place] = places[INITIAL, place]
            by_word[PRODUCED, word] += marking[place]
        for at in range(offsets[word], offsets[word + 1]):
            if steps[at] & KIND_MASK == LOG:  # as a transition between two places of its own
                for count in range(len(by_word)):
                    by_word[count, word] += 1
                continue
            transition = steps[at] >> KIND_BITS
            for arc in range(starts[TAKES, transition], starts[TAKES, transition + 1]):
                missing = _consume(marking, links[arc, ITEM], links[arc, TOKENS], by_word, word)
                by_place[MISSING, links[arc, ITEM]] += missing * weights[word]
            for arc in range(starts[GIVES, transition], starts[GIVES, transition + 1]):
                marking[links[arc, ITEM]] += links[arc, TOKENS]
                by_word[PRODUCED, word] += links[arc, TOKENS]
        for place in range(len(marking)):
            missing = _consume(marking, place, places[FINAL, place], by_word, word)
            by_place[MISSING, place] += missing * weights[word]
            by_place[REMAINING, place] += marking[place] * weights[word]
            by_word[REMAINING, word] += marking[place]


class Replayer:
    def __init__(self, net: PetriNet, *, budget: int) -> None:
        self._net, self._budget = net, budget
        self._arrays = as_arrays(net)

    def run(self, words: Rows) -> Runs:
        """Replay greedily, then give a run without faults to each word that has one."""
        runs = run_in_chunks("Replaying", words, EVENTS_A_CALL, self._replay)
        counts, _ = self.count_tokens(runs, np.ones(len(words), np.int64))
        faulty = counts[MISSING] + counts[REMAINING] > 0
        unknown = np.flatnonzero(words.values == NO_LABEL)
        faulty[np.searchsorted(words.offsets, unknown, side="right") - 1] = False
        rows = np.flatnonzero(faulty)
        if not len(rows):
            return runs
        if self._language is None:
            exact = MarkingSearch(self._arrays, budget=self._budget, goal=FIT)
            return runs.updated(rows, exact.align(words.take(rows)))
        rows = rows[accepted(self._language, words.take(rows))]
        return runs.updated(rows, self._aligner.run(words.take(rows))) if len(rows) else runs

    def count_tokens(self, runs: Runs, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The four counts of each word, and the weighted faults of each place."""
        by_word = np.zeros((4, len(weights)), np.int64)
        by_place = np.zeros((4, len(self._net.places)), np.int64)
        steps = runs.steps
        _count_tokens(self._arrays, steps.values, steps.offsets, weights, by_word, by_place)
        return by_word, by_place

    def _replay(self, codes: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        store = new_store(self._arrays, STATES_AN_EVENT)
        memory = new_store(self._arrays, REMEMBERED_SEARCHES)
        return _replay(self._arrays, store, memory, codes, offsets)

    @functools.cached_property
    def _language(self) -> TreeLanguage | None:
        nodes = tree_of(self._net)
        return None if nodes is None else TreeLanguage(nodes, transition_labels(self._net))

    @functools.cached_property
    def _aligner(self) -> Aligner:
        return Aligner(self._net, budget=self._budget)
