"""A quick test of the nets that we build ourselves, which visits few of their interleavings."""

from collections import defaultdict

from workbench.engine.process.models.bitsets import components, members
from workbench.engine.process.models.net import PetriNet

SPARE_STEPS = 20_000
STEPS_PER_TRANSITION = 5


def always_finishes(net: PetriNet) -> bool:
    """Whether the final marking can always be reached, and every activity can occur.

    The net has no arc weights. The answer is also no if the search meets two tokens in a place or
    grows too long. Where all the transitions that compete for some places are enabled, only they
    are followed. That keeps both properties (Valmari, "Stop It, and Be Stubborn!", 2015).
    """
    takes = [sum(1 << arc.place for arc in each.takes) for each in net.transitions]
    gives = [sum(1 << arc.place for arc in each.gives) for each in net.transitions]
    consumers: list[list[int]] = [[] for _ in net.places]
    rivals = [0] * len(net.places)
    for number, transition in enumerate(net.transitions):
        for arc in transition.takes:
            consumers[arc.place].append(number)
            rivals[arc.place] |= takes[number]
    clusters = components(rivals, (1 << len(net.places)) - 1)
    cluster_of = {place: cluster for cluster in clusters for place in members(cluster)}

    def choices(marking: int) -> set[int]:
        whole = (place for place in members(marking) if not cluster_of[place] & ~marking)
        first = next((place for place in whole if consumers[place]), None)
        places = marking if first is None else cluster_of[first]
        candidates = (number for place in members(places) for number in consumers[place])
        return {number for number in candidates if not takes[number] & ~marking}

    initial, final = (
        sum(tokens << place for place, tokens in enumerate(marking))
        for marking in (net.initial, net.final)
    )
    sources: defaultdict[int, list[int]] = defaultdict(list, {initial: []})
    unused = set(net.labels)
    steps = SPARE_STEPS + STEPS_PER_TRANSITION * len(takes)
    pending = [initial]
    while pending:
        marking = pending.pop()
        enabled = choices(marking)
        steps -= len(enabled)
        if steps < 0 or (not enabled and marking != final):
            return False
        for number in enabled:
            rest = marking ^ takes[number]
            if rest & gives[number]:
                return False
            unused -= {net.transitions[number].label}
            if rest | gives[number] not in sources:
                pending.append(rest | gives[number])
            sources[rest | gives[number]].append(marking)

    pending = [final]
    while pending:
        pending += sources.pop(pending.pop(), [])
    return not sources and not unused
