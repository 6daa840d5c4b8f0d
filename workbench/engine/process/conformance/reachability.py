"""The markings that a net can reach, and what they say of its soundness."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from workbench.engine.jobs import current_job
from workbench.engine.process.conformance.blocks import tree_of
from workbench.engine.process.models.net import PetriNet

MARKINGS_FOR_SOUNDNESS = 100_000
MARKINGS_A_REPORT = 2048

# The places that have tokens, in order, each with its count.
type Marking = tuple[tuple[int, int], ...]


def _marking(tokens: dict[int, int]) -> Marking:
    return tuple(sorted(item for item in tokens.items() if item[1]))


@dataclass
class Graph:
    """Marking 0 is the initial one. `edges[m]` are pairs of a transition and the next marking.

    The graph is `complete` unless it passed its limit or met a place that is `unbounded`.
    """

    markings: list[Marking]
    edges: list[list[tuple[int, int]]] = field(default_factory=list)
    final: int | None = None
    unbounded: int | None = None

    @property
    def complete(self) -> bool:
        return len(self.edges) == len(self.markings)

    def can_finish(self) -> set[int]:
        sources = defaultdict(list)
        for marking, edges in enumerate(self.edges):
            for _, target in edges:
                sources[target].append(marking)
        pending = [] if self.final is None else [self.final]
        found = set(pending)
        while pending:
            fresh = set(sources[pending.pop()]) - found
            found |= fresh
            pending += fresh
        return found


def _growing_place(markings: list[Marking], parents: list[int]) -> int | None:
    """If the last marking covers one on the way to it, the steps between can repeat for ever."""
    tokens, ancestor = Counter(dict(markings[-1])), parents[-1]
    while ancestor >= 0:
        earlier = Counter(dict(markings[ancestor]))
        if earlier <= tokens:
            return min(tokens - earlier)
        ancestor = parents[ancestor]
    return None


def explore(net: PetriNet, *, limit: int) -> Graph:
    """Visit markings breadth first, until there are more than `limit`."""
    # A transition is tried only where the first place that it takes from has tokens.
    tried_at: dict[int | None, list[int]] = defaultdict(list)
    for number, transition in enumerate(net.transitions):
        tried_at[transition.takes[0].place if transition.takes else None].append(number)
    graph = Graph([_marking(dict(enumerate(net.initial)))])
    numbers, parents, most_tokens = {graph.markings[0]: 0}, [-1], sum(net.initial)

    for source, marking in enumerate(graph.markings):
        if len(graph.markings) > limit or graph.unbounded is not None:
            break
        if source % MARKINGS_A_REPORT == 0:
            current_job().report("Exploring the model")
        edges = []
        for number in [each for place in (None, *dict(marking)) for each in tried_at[place]]:
            tokens = dict(marking)
            for place, count in net.transitions[number].takes:
                tokens[place] = tokens.get(place, 0) - count
            if min(tokens.values(), default=0) < 0:
                continue
            for place, count in net.transitions[number].gives:
                tokens[place] = tokens.get(place, 0) + count
            following = _marking(tokens)
            if following not in numbers:
                numbers[following] = len(graph.markings)
                graph.markings.append(following)
                parents.append(source)
                if sum(tokens.values()) > most_tokens and graph.unbounded is None:
                    most_tokens = sum(tokens.values())
                    graph.unbounded = _growing_place(graph.markings, parents)
            edges.append((number, numbers[following]))
        graph.edges.append(edges)
    graph.final = numbers.get(_marking(dict(enumerate(net.final))))
    return graph


@dataclass(frozen=True)
class Soundness:
    """`sound` is None where the net has too many markings to tell."""

    sound: bool | None
    reason: str

    def __bool__(self) -> bool:
        return self.sound is True

    def __str__(self) -> str:
        verdict = {True: "Sound", False: "Not sound", None: "Not known"}[self.sound]
        return f"{verdict}: {self.reason}."


def soundness_of(net: PetriNet) -> Soundness:
    sound = Soundness(True, "every case can finish cleanly, and every transition can fire")
    if tree_of(net) is not None:
        return sound
    graph = explore(net, limit=MARKINGS_FOR_SOUNDNESS)
    if graph.unbounded is not None:
        return Soundness(False, f"tokens pile up without limit in `{net.places[graph.unbounded]}`")
    if not graph.complete:
        return Soundness(None, f"the net has more than {MARKINGS_FOR_SOUNDNESS:,} markings")
    if graph.final is None:
        return Soundness(False, "no case can finish, as the final marking cannot be reached")
    if stuck := set(range(len(graph.markings))) - graph.can_finish():
        nearest = min(stuck, key=lambda marking: (bool(graph.edges[marking]), marking))
        places = ", ".join(f"`{net.places[place]}`" for place, _ in graph.markings[nearest])
        return Soundness(
            False, f"a case cannot finish once its tokens are in {places or 'no place'}"
        )
    fired = {transition for edges in graph.edges for transition, _ in edges}
    for number, transition in enumerate(net.transitions):
        if number not in fired:
            return Soundness(False, f"`{transition.label or transition.name}` can never happen")
    return sound
