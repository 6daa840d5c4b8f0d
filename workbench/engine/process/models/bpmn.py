"""BPMN diagrams as plain data, and those of trees and nets."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from workbench.engine.errors import LimitError
from workbench.engine.process.models.net import Arc, PetriNet, marked
from workbench.engine.process.models.tree import Operator, Tree, fold_tree

type Kind = Literal["start", "end", "task", "exclusive", "parallel"]

GATEWAYS = ("exclusive", "parallel")
# BPMN has no weights, so each token that an arc carries needs a flow of its own.
MOST_PARALLEL_FLOWS = 100


class Node(NamedTuple):
    """A task's `label` is its activity. Other nodes have one only if a file gave it."""

    id: str
    kind: Kind
    label: str | None = None


class Flow(NamedTuple):
    """From one node's id to another's."""

    source: str
    target: str
    label: str | None = None


@dataclass(frozen=True)
class Bpmn:
    """The start events come first. A task takes a token from any flow in, and gives to all out."""

    nodes: tuple[Node, ...]
    flows: tuple[Flow, ...]


class BpmnBuilder:
    def __init__(self) -> None:
        self._nodes: list[Node] = []
        self._flows: list[Flow] = []

    def node(self, kind: Kind, label: str | None = None) -> str:
        self._nodes.append(Node(str(len(self._nodes)), kind, label))
        return self._nodes[-1].id

    def flow(self, source: str, target: str, label: str | None = None) -> None:
        self._flows.append(Flow(source, target, label))

    def build(self) -> Bpmn:
        """The diagram without the gateways that neither split nor join, and with tidy ids."""
        ways_in = Counter(flow.target for flow in self._flows)
        ways_out = Counter(flow.source for flow in self._flows)
        idle = {
            node.id
            for node in self._nodes
            if node.kind in GATEWAYS and ways_in[node.id] == ways_out[node.id] == 1
        }
        nodes = [node for node in self._nodes if node.id not in idle]
        nodes.sort(key=lambda node: node.kind != "start")
        ids = {node.id: f"{node.kind}{number}" for number, node in enumerate(nodes, 1)}
        onward = {flow.source: flow.target for flow in self._flows if flow.source in idle}
        flows = []
        for source, target, label in self._flows:
            if source not in idle:
                while target in idle:
                    target = onward[target]
                flows.append(Flow(ids[source], ids[target], label))
        return Bpmn(tuple(node._replace(id=ids[node.id]) for node in nodes), tuple(flows))


def bpmn_of_tree(tree: Tree) -> Bpmn:
    """
    >>> from workbench.engine.process.models.tree import Leaf
    >>> [node.id for node in bpmn_of_tree(Leaf("a")).nodes]
    ['start1', 'task2', 'end3']
    """
    diagram = BpmnBuilder()

    def leaf(label: str | None) -> tuple[str, str]:
        node = diagram.node("exclusive" if label is None else "task", label)
        return node, node

    def block(operator: Operator, parts: list[tuple[str, str]]) -> tuple[str, str]:
        if operator == "sequence":
            for (_, last), (first, _) in pairwise(parts):
                diagram.flow(last, first)
            return parts[0][0], parts[-1][1]
        kind: Kind = "parallel" if operator == "parallel" else "exclusive"
        opening, closing = diagram.node(kind), diagram.node(kind)
        for at, (first, last) in enumerate(parts):
            goes_back = operator == "loop" and at > 0
            diagram.flow(closing if goes_back else opening, first)
            diagram.flow(last, opening if goes_back else closing)
        return opening, closing

    first, last = fold_tree(tree, leaf, block)
    diagram.flow(diagram.node("start"), first)
    diagram.flow(last, diagram.node("end"))
    return diagram.build()


def bpmn_of_net(net: PetriNet) -> Bpmn:
    """A diagram with the same complete runs. Places become exclusive gateways."""
    diagram = BpmnBuilder()

    def chain(*nodes: str) -> tuple[str, str]:
        for source, target in pairwise(nodes):
            diagram.flow(source, target)
        return nodes[0], nodes[-1]

    def gateways(kind: Kind) -> tuple[str, str]:
        return chain(diagram.node(kind), diagram.node(kind))

    places = [gateways("exclusive") for _ in net.places]
    # A task cannot start or end by itself, so those that lack arcs borrow a token and return it.
    needs_spare = any(not each.takes or not each.gives for each in net.transitions)
    spare = (Arc(len(places)),) if needs_spare else ()
    places += [gateways("exclusive") for _ in spare]

    def take(arcs: tuple[Arc, ...]) -> str:
        join = diagram.node("parallel")
        _each_token(arcs, lambda place: diagram.flow(places[place][1], join))
        return join

    def give(arcs: tuple[Arc, ...]) -> str:
        fork = diagram.node("parallel")
        _each_token(arcs, lambda place: diagram.flow(fork, places[place][0]))
        return fork

    chain(diagram.node("start"), give(marked(net.initial) + spare))
    for _, label, takes, gives in net.transitions:
        borrowed = () if takes and gives else spare
        task = [] if label is None else [diagram.node("task", label)]
        chain(take(takes + borrowed), *task, give(gives + borrowed))
    chain(take(marked(net.final) + spare), diagram.node("end"))
    return diagram.build()


def _each_token(arcs: tuple[Arc, ...], add_flow: Callable[[int], None]) -> None:
    for place, tokens in arcs:
        if tokens > MOST_PARALLEL_FLOWS:
            raise LimitError(
                f"The net moves {tokens:,} tokens at once, "
                f"and its BPMN form can move at most {MOST_PARALLEL_FLOWS}.",
                hint="Keep it as a Petri net, in a `.pnml` file.",
            )
        for _ in range(tokens):
            add_flow(place)
