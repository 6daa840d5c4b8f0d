"""The Petri net of a BPMN diagram."""

from dataclasses import replace

from workbench.engine.process.models.bpmn import Bpmn
from workbench.engine.process.models.building import SINK, SOURCE, NetBuilder
from workbench.engine.process.models.finishing import always_finishes
from workbench.engine.process.models.net import Arc, PetriNet, Transition


def net_of_bpmn(diagram: Bpmn) -> PetriNet:
    net = NetBuilder()
    kinds = {node.id: node.kind for node in diagram.nodes}
    # A parallel gateway has a place for each flow in. Other nodes have one for them all.
    entries: dict[str, list[int]] = {node: [] for node in kinds}
    exits: dict[str, list[int]] = {node: [] for node in kinds}
    for source, target, _ in diagram.flows:
        if kinds[target] == "parallel" or not entries[target]:
            entries[target].append(net.place())
        exits[source].append(net.place())
        net.transition(None, exits[source][-1:], entries[target][-1:])

    for node, kind, label in diagram.nodes:
        takes = [SOURCE] if kind == "start" else entries[node] or [net.place()]
        if kind == "exclusive":
            for place in exits[node]:
                net.transition(None, takes, [place])
        else:
            net.transition(label if kind == "task" else None, takes, exits[node] or [SINK])

    built = net.build()
    endings = sum(kinds[flow.target] == "end" for flow in diagram.flows)
    forks = any(len(exits[node]) > 1 and kinds[node] != "exclusive" for node in kinds)
    if endings > 1 and forks and not always_finishes(built):
        # Parallel branches may each reach an end event. The case is over when all have.
        sink = len(built.places) - 1
        gather = Transition("gather", None, (Arc(sink, 2),), (Arc(sink),))
        return replace(built, transitions=(*built.transitions, gather))
    return built
