"""A net as arrays, and the parts of kernels that fire its transitions and store its markings."""

from collections import Counter

import numpy as np

from workbench.engine.columns.kernels import part_of_kernel
from workbench.engine.errors import LimitError
from workbench.engine.process.conformance.runs import NO_LABEL, transition_labels
from workbench.engine.process.models.net import Arc, PetriNet

MOST_TOKENS = 1_000_000
# `starts[relation, i] : starts[relation, i + 1]` are the rows of `links` for transition, place or
# label i. A link is an ITEM (a place or a transition) and, for an arc, its TOKENS.
TAKES, GIVES, CONSUMERS, PRODUCERS, LABELLED = range(5)
ITEM, TOKENS = range(2)
# The rows of `places`. A marking's hash is the sum of its tokens' salts.
INITIAL, FINAL, SALT = range(3)
# The columns of `states`.
POSITION, PARENT, STEP, SLOT = range(4)

# starts, links, the label of each transition, places
type Net = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
NET = "Tuple((i4[:, ::1], i4[:, ::1], i4[::1], i4[:, ::1]))"
# markings, states, and a hash table of state numbers plus one
type Store = tuple[np.ndarray, np.ndarray, np.ndarray]
STORE = "Tuple((i4[:, ::1], i4[:, ::1], i4[::1]))"


def _merged(arcs: tuple[Arc, ...]) -> list[tuple[int, int]]:
    tokens: Counter[int] = Counter()
    for arc in arcs:
        tokens[arc.place] += arc.tokens
    return list(tokens.items())


def as_arrays(net: PetriNet) -> Net:
    labels = transition_labels(net)
    takes = [_merged(each.takes) for each in net.transitions]
    gives = [_merged(each.gives) for each in net.transitions]
    weights = [tokens for arcs in takes + gives for _, tokens in arcs]
    if max([*weights, *net.initial, *net.final], default=0) > MOST_TOKENS:
        raise LimitError(f"The net has an arc or a marking of more than {MOST_TOKENS:,} tokens.")
    size = max(len(net.places), len(net.transitions))
    relations: list[list[list[tuple[int, int]]]] = [[[] for _ in range(size)] for _ in range(5)]
    for number, label in enumerate(labels.tolist()):
        relations[TAKES][number], relations[GIVES][number] = takes[number], gives[number]
        for relation, arcs in ((CONSUMERS, takes[number]), (PRODUCERS, gives[number])):
            for place, tokens in arcs:
                relations[relation][place].append((number, tokens))
        if label != NO_LABEL:
            relations[LABELLED][label].append((number, 0))

    starts = np.empty((len(relations), size + 1), np.int32)
    links: list[tuple[int, int]] = []
    for relation, rows in enumerate(relations):
        starts[relation] = np.cumsum([len(links), *map(len, rows)])
        links += [link for row in rows for link in row]
    salts = np.random.default_rng(0).integers(1 << 31, size=len(net.places))
    places = np.array([net.initial, net.final, salts], np.int32)
    return starts, np.array(links, np.int32).reshape(-1, 2), labels, places


def new_store(net: Net, states: int) -> Store:
    """Room for `states` states, and for the candidate that is written after them."""
    return (
        np.empty((states + 1, net[-1].shape[1]), np.int32),
        np.empty((states + 1, 4), np.int32),
        np.zeros(2 << states.bit_length(), np.int32),
    )


@part_of_kernel
def find_or_add(places: np.ndarray, store: Store, count: int, position: int) -> int:
    """The number of the state with this position and marking `count`. It is `count` if new."""
    markings, states, table = store
    digest = position * 0x3C6EF372
    for place in range(markings.shape[1]):
        digest += markings[count, place] * places[SALT, place]
    slot = (digest ^ digest >> 15) & (len(table) - 1)
    while table[slot]:
        state = table[slot] - 1
        if states[state, POSITION] == position:
            difference = 0
            for place in range(markings.shape[1]):
                difference |= markings[state, place] ^ markings[count, place]
            if not difference:
                return state
        slot = (slot + 1) & (len(table) - 1)
    table[slot] = count + 1
    states[count, POSITION], states[count, SLOT] = position, slot
    return count


@part_of_kernel
def forget(store: Store, count: int) -> None:
    _, states, table = store
    for state in range(count):
        table[states[state, SLOT]] = 0
