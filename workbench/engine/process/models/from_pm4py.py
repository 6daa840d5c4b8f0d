"""Reading pm4py's nets, trees and diagrams. Whoever holds one has already imported pm4py."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from workbench.engine.errors import ProcessError
from workbench.engine.process.models.bpmn import Bpmn
from workbench.engine.process.models.bpmn_reading import NODES, read_bpmn
from workbench.engine.process.models.net import PetriNet, Transition, arcs_of, sink_marking
from workbench.engine.process.models.tree import Leaf, Operator, Tree, compose, fold
from workbench.engine.process.models.xml import Element

OPERATORS: dict[str, Operator] = {
    "SEQUENCE": "sequence",
    "XOR": "choice",
    "PARALLEL": "parallel",
    "LOOP": "loop",
}
ORIGIN = "pm4py's model"
CANCELLING_ENDS = ("TerminateEndEvent", "ErrorEndEvent")


def classes_of(value: object) -> list[str]:
    """The names of pm4py's classes that a value is an instance of."""
    return [each.__name__ for each in type(value).__mro__ if each.__module__.startswith("pm4py.")]


def read_net(net: Any, initial: Any, final: Any) -> PetriNet:
    # pm4py keeps sets, whose order changes from run to run.
    places = sorted(net.places, key=lambda place: str(place.name))
    number_of = {place: number for number, place in enumerate(places)}

    def tokens(arcs: Any, end: str) -> Counter[int]:
        found: Counter[int] = Counter()
        for arc in arcs:
            special = {"InhibitorArc", "ResetArc"} & set(classes_of(arc))
            if special or arc.properties.get("arctype") in ("inhibitor", "reset"):
                raise ProcessError(
                    f"The arc from `{arc.source.name}` is an inhibitor or reset arc.",
                    hint="Only ordinary arcs are supported, with or without weights.",
                )
            found[number_of[getattr(arc, end)]] += int(arc.weight)
        return found

    steps = sorted(net.transitions, key=lambda each: (str(each.label), str(each.name)))
    names = [str(step.name) for step in steps]
    if len(set(names)) < len(names):
        names = [f"t{number}" for number in range(1, len(steps) + 1)]
    transitions = tuple(
        Transition(
            name,
            _label(step.label),
            arcs_of(tokens(step.in_arcs, "source")),
            arcs_of(tokens(step.out_arcs, "target")),
        )
        for name, step in zip(names, steps, strict=True)
    )
    return PetriNet(
        tuple(str(place.name) for place in places),
        transitions,
        _marking("initial", initial, number_of),
        _marking("final", final, number_of)
        if final
        else sink_marking(len(places), transitions, ORIGIN),
    )


def _label(label: object) -> str | None:
    return None if label is None else str(label)


def _marking(which: str, marking: Any, number_of: dict[Any, int]) -> tuple[int, ...]:
    if not isinstance(marking, Mapping) or not marking or not set(marking) <= set(number_of):
        raise ProcessError(
            f"The net needs its {which} marking, with tokens in its own places.",
            hint="Call `ProcessModel.from_pm4py(net, initial_marking, final_marking)`.",
        )
    return tuple(int(marking.get(place, 0)) for place in number_of)


def read_tree(tree: Any) -> Tree:
    def expand(node: Any) -> tuple[list[Any], Callable[[list[Tree]], Tree]]:
        if node.operator is None or not node.children:
            return [], lambda _: Leaf(_label(node.label))
        if node.operator.name not in OPERATORS:
            raise ProcessError(
                f"The process tree's operator {node.operator.name} is not supported.",
                hint="Convert the tree with `pm4py.convert_to_petri_net` first.",
            )
        return node.children, partial(compose, OPERATORS[node.operator.name])

    return fold(tree, expand)


def read_diagram(diagram: Any) -> Bpmn:
    """Goes through the elements of a file, so that the same is accepted and refused."""
    elements = {}
    for node in sorted(diagram.get_nodes(), key=lambda node: str(node.get_id())):
        classes = classes_of(node)
        tags = [tag for name in classes if (tag := name[0].lower() + name[1:]) in NODES]
        if tags:
            attributes = {"id": str(node.get_id()), "name": str(node.get_name() or "")}
            elements[node] = Element(tags[0], attributes, ORIGIN)
            if classes[0] in CANCELLING_ENDS:
                elements[node].children.append(Element("terminateEventDefinition", {}, ORIGIN))

    process = Element("process", {}, ORIGIN)
    by_id = {element.attributes["id"]: element for element in elements.values()}
    scopes = {node: by_id.get(str(node.get_process()), process) for node in elements}
    for node, element in elements.items():
        scopes[node].children.append(element)
    flows = [flow for flow in diagram.get_flows() if _is_sequence_flow(flow, elements)]
    for flow in sorted(flows, key=_flow_attributes):
        attributes = dict(_flow_attributes(flow))
        scopes[flow.get_source()].children.append(Element("sequenceFlow", attributes, ORIGIN))
    return read_bpmn(Element("definitions", {}, ORIGIN, children=[process]))


def _is_sequence_flow(flow: Any, steps: Mapping[Any, Element]) -> bool:
    return flow.get_source() in steps and classes_of(flow)[0] in ("SequenceFlow", "Flow")


def _flow_attributes(flow: Any) -> list[tuple[str, str]]:
    return [
        ("sourceRef", str(flow.get_source().get_id())),
        ("targetRef", str(flow.get_target().get_id())),
        ("name", str(flow.get_name() or "")),
    ]
