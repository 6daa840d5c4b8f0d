"""Walking words through a model's language: which it accepts, and how precise it is."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import numpy as np

from workbench.engine.columns.kernels import kernel
from workbench.engine.jobs import current_job
from workbench.engine.process.conformance.languages import Language, TreeLanguage
from workbench.engine.process.conformance.runs import NO_LABEL, Rows

# Each event may add a state, so the words are walked in batches that bound the table of moves.
TABLE_CELLS = 1 << 24
UNKNOWN, REFUSED = -1, -2
# The columns of a walk: the events done, the state, and the labels enabled before those events.
DONE, STATE, ENABLED = range(3)
LABEL, CHILD, SIBLING, CHILDREN = range(4)


@kernel("i8(i4[:, ::1], i8[::1], i4[::1], i8[::1], i8[:, ::1], i8[::1])")
def _advance(
    table: np.ndarray,
    widths: np.ndarray,
    codes: np.ndarray,
    offsets: np.ndarray,
    walks: np.ndarray,
    waiting: np.ndarray,
) -> int:
    """Take each waiting word as far as the table knows, and keep those that need a new move."""
    kept = 0
    for word in waiting:
        for event in range(offsets[word] + walks[word, DONE], offsets[word + 1]):
            state = walks[word, STATE]
            following = REFUSED if codes[event] == NO_LABEL else table[state, codes[event]]
            if following == UNKNOWN:
                waiting[kept] = word
                kept += 1
                break
            walks[word, ENABLED] += widths[state]
            if following == REFUSED:
                break
            walks[word, DONE] += 1
            walks[word, STATE] = following
    return kept


@kernel("i8(i4[::1], i8[::1], i8[::1], i8[::1], i4[:, ::1])")
def _count_observed(
    codes: np.ndarray,
    offsets: np.ndarray,
    fitting: np.ndarray,
    weights: np.ndarray,
    trie: np.ndarray,
) -> int:
    """Sum, over the prefixes that fit, the enabled labels that follow them somewhere in the log."""
    nodes, total = 1, 0
    for counting in (False, True):
        for word in range(len(weights)):
            node = 0
            for at in range(min(fitting[word] + 1, offsets[word + 1] - offsets[word])):
                if counting:
                    total += weights[word] * trie[node, CHILDREN]
                if at == fitting[word]:
                    break
                label, child = codes[offsets[word] + at], trie[node, CHILD]
                while child and trie[child, LABEL] != label:
                    child = trie[child, SIBLING]
                if not child:
                    child, nodes = nodes, nodes + 1
                    trie[child, LABEL], trie[child, SIBLING] = label, trie[node, CHILD]
                    trie[node, CHILD] = child
                    trie[node, CHILDREN] += 1
                node = child
    return total


@dataclass
class _Table[State: Hashable]:
    """The part of a language that has been met, with its states numbered."""

    language: Language[State]
    capacity: int

    def __post_init__(self) -> None:
        self.moves = np.empty((self.capacity, self.language.labels), np.int32)
        self.widths = np.empty(self.capacity, np.int64)
        self.states: list[State] = []
        self._enabled: list[int] = []
        self._numbers: dict[State, int] = {}
        self._number(self.language.start())

    def _number(self, state: State) -> int:
        number = self._numbers.setdefault(state, len(self.states))
        if number == len(self.states):
            self.states.append(state)
            self._enabled.append(self.language.enabled(state))
            self.moves[number], self.widths[number] = UNKNOWN, self._enabled[-1].bit_count()
        return number

    def learn(self, number: int, label: int) -> None:
        following = REFUSED
        if self._enabled[number] >> label & 1:
            following = self._number(self.language.after(self.states[number], label))
        self.moves[number, label] = following


def _walk[State: Hashable](
    language: Language[State], words: Rows
) -> Iterator[tuple[np.ndarray, list[State]]]:
    """For each batch, how far its words fit, and the states that the walks' numbers stand for."""
    done, table = 0, None
    events_a_batch = TABLE_CELLS // (language.labels + 16) // 2
    for batch in words.chunks(events_a_batch):
        if table is None or len(table.states) + len(batch.values) > table.capacity:
            table = _Table(language, len(batch.values) + events_a_batch)
        walks = np.zeros((len(batch), 3), np.int64)
        waiting = np.arange(len(batch))
        known = table.moves, table.widths
        while kept := _advance(*known, batch.values, batch.offsets, walks, waiting):
            current_job().report("Following prefixes", (done + len(batch) - kept) / len(words))
            waiting = waiting[:kept]
            labels = batch.values[batch.offsets[waiting] + walks[waiting, DONE]]
            for move in np.unique(walks[waiting, STATE] * language.labels + labels).tolist():
                table.learn(*divmod(move, language.labels))
        done += len(batch)
        yield walks, table.states


def accepted(language: TreeLanguage, words: Rows) -> np.ndarray:
    """Whether each word is a whole run of the model."""
    fitting, can_end = [], []
    for walks, states in _walk(language, words):
        fitting += walks[:, DONE].tolist()
        can_end += [language.can_end(states[number]) for number in walks[:, STATE].tolist()]
    return np.array(can_end, bool) & (words.lengths == fitting)


def precision_of(language: Language, words: Rows, weights: np.ndarray) -> float:
    if not len(words.values):
        return 1.0
    walks = np.concatenate([walks for walks, _ in _walk(language, words)])
    enabled = int(walks[:, ENABLED] @ weights)
    fitting = walks[:, DONE].copy()
    trie = np.zeros((fitting.sum() + 1, 4), np.int32)
    observed = _count_observed(words.values, words.offsets, fitting, weights, trie)
    return observed / enabled if enabled else 1.0
