"""Building Petri nets step by step, and removing the silent transitions that they do not need."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from workbench.engine.process.models.net import Arc, PetriNet, Transition
from workbench.engine.process.models.tree import Leaf, Tree

SOURCE, SINK = 0, 1
TAKES, GIVES = 0, 1


@dataclass
class _Step:
    label: str | None
    places: tuple[set[int], set[int]]  # by side: TAKES, GIVES


class NetBuilder:
    """A net without arc weights, which starts with a token in SOURCE and ends with one in SINK."""

    def __init__(self) -> None:
        self._steps: dict[int, _Step] = {}
        # For each place, the steps that take from it and those that give to it.
        self._users: list[tuple[set[int], set[int]]] = [(set(), set()), (set(), set())]

    def place(self) -> int:
        self._users.append((set(), set()))
        return len(self._users) - 1

    def transition(self, label: str | None, takes: Iterable[int], gives: Iterable[int]) -> None:
        number = len(self._steps)
        step = self._steps[number] = _Step(label, (set(takes), set(gives)))
        for side in (TAKES, GIVES):
            for place in step.places[side]:
                self._users[place][side].add(number)

    def build(self) -> PetriNet:
        """The net, reduced by rules that keep its language and its soundness."""
        self._reduce()
        inner = [place for place, users in enumerate(self._users) if place > SINK and any(users)]
        number_of = {place: number for number, place in enumerate([SOURCE, *inner, SINK])}
        transitions = []
        for number, step in enumerate(self._steps.values(), 1):
            takes, gives = (
                tuple(sorted(Arc(number_of[place]) for place in places)) for places in step.places
            )
            transitions.append(Transition(f"t{number}", step.label, takes, gives))
        names = ("source", *(f"p{number_of[place]}" for place in inner), "sink")
        empty = (0,) * (len(names) - 1)
        return PetriNet(names, tuple(transitions), (1, *empty), (*empty, 1))

    def _reduce(self) -> None:
        size = None
        while size != len(self._steps):
            size = len(self._steps)
            seen = set()
            for number, step in list(self._steps.items()):
                if step.label is not None:
                    continue
                takes, gives = map(frozenset, step.places)
                idle = takes == gives and len(takes) == 1
                if idle or (takes, gives) in seen:
                    self._remove(number)
                elif not (self._absorb(number, TAKES) or self._absorb(number, GIVES)):
                    seen.add((takes, gives))

    def _absorb(self, number: int, side: int) -> bool:
        """Fuse a silent step with its neighbours across a place that only it uses from `side`."""
        near, far = self._steps[number].places[side], self._steps[number].places[1 - side]
        if len(near) != 1 or near & far:
            return False
        (place,) = near
        neighbours = self._users[place][1 - side]
        if place in (SOURCE, SINK) or len(self._users[place][side]) > 1 or not neighbours:
            return False
        if len(neighbours) > 1 and len(far) > 1:  # the arcs would multiply
            return False
        arcs = [self._steps[neighbour].places[1 - side] for neighbour in neighbours]
        if any(places & far for places in arcs):  # an arc would need a weight
            return False
        # Putting off a choice until a join is ready could hide a deadlock.
        chooses = side == GIVES and any(len(self._users[other][TAKES]) > 1 for other in far)
        if chooses and any(len(places) > 1 for places in arcs):
            return False

        for places in arcs:
            places.remove(place)
            places |= far
        for other in far:
            self._users[other][1 - side].update(neighbours)
        neighbours.clear()
        self._remove(number)
        return True

    def _remove(self, number: int) -> None:
        step = self._steps.pop(number)
        for side in (TAKES, GIVES):
            for place in step.places[side]:
                self._users[place][side].remove(number)


def net_of_tree(tree: Tree) -> PetriNet:
    """A sound workflow net with the tree's language."""
    net = NetBuilder()
    pending = deque([(tree, SOURCE, SINK)])
    while pending:
        node, before, after = pending.popleft()
        if isinstance(node, Leaf):
            net.transition(node.label, [before], [after])
            continue
        if node.operator == "sequence":
            ends = list(pairwise([before, *(net.place() for _ in node.children[1:]), after]))
        elif node.operator == "choice":
            ends = [(before, after)] * len(node.children)
        elif node.operator == "parallel":
            ends = [(net.place(), net.place()) for _ in node.children]
            net.transition(None, [before], [first for first, _ in ends])
            net.transition(None, [last for _, last in ends], [after])
        else:
            first, last = net.place(), net.place()
            ends = [(first, last), (last, first)]
            net.transition(None, [before], [first])
            net.transition(None, [last], [after])
        parts = [(child, *end) for child, end in zip(node.children, ends, strict=True)]
        pending.extendleft(reversed(parts))
    return net.build()
