"""Making pm4py's objects. Importing this module imports pm4py, which takes seconds.

pm4py prints its banner only when a script or a cell imports it directly.
"""

import contextlib
from typing import Any

import pm4py

from workbench.engine.errors import ProcessError
from workbench.engine.process.models.bpmn import Bpmn
from workbench.engine.process.models.from_pm4py import OPERATORS
from workbench.engine.process.models.net import PetriNet, marked
from workbench.engine.process.models.tree import Operator, Tree, fold_tree

NODE_CLASSES = {
    "start": pm4py.BPMN.StartEvent,
    "end": pm4py.BPMN.EndEvent,
    "task": pm4py.BPMN.Task,
    "exclusive": pm4py.BPMN.ExclusiveGateway,
    "parallel": pm4py.BPMN.ParallelGateway,
}


def make_net(net: PetriNet) -> tuple[Any, Any, Any]:
    connect = pm4py.objects.petri_net.utils.petri_utils.add_arc_from_to
    made = pm4py.PetriNet("workbench")
    places = [pm4py.PetriNet.Place(name) for name in net.places]
    made.places.update(places)
    for name, label, takes, gives in net.transitions:
        transition = pm4py.PetriNet.Transition(name, label)
        made.transitions.add(transition)
        for place, tokens in takes:
            connect(places[place], transition, made, weight=tokens)
        for place, tokens in gives:
            connect(transition, places[place], made, weight=tokens)
    initial, final = (
        pm4py.Marking({places[place]: tokens for place, tokens in marked(marking)})
        for marking in (net.initial, net.final)
    )
    return made, initial, final


def make_tree(tree: Tree) -> Any:
    known = pm4py.objects.process_tree.obj.Operator
    operators = {ours: known[theirs] for theirs, ours in OPERATORS.items()}

    def block(operator: Operator, children: list[Any]) -> Any:
        made = pm4py.ProcessTree(operators[operator], children=children)
        for child in children:
            child.parent = made
        return made

    return fold_tree(tree, lambda label: pm4py.ProcessTree(label=label), block)


def find_tree(net: PetriNet) -> Any:
    """pm4py's tree for a net that has none yet."""
    # Its search takes no notice of weights or markings.
    ordinary = all(arc.tokens == 1 for each in net.transitions for arc in each.takes + each.gives)
    if ordinary and sum(net.initial) == sum(net.final) == 1:
        with contextlib.suppress(Exception):  # it raises no narrower type
            return pm4py.convert_to_process_tree(*make_net(net))
    raise ProcessError(
        "The model is not made of nested blocks, so it has no process tree.",
        hint='Ask for its net with `to_pm4py()`, or discover a model with "inductive".',
    )


def make_diagram(diagram: Bpmn) -> Any:
    made = pm4py.BPMN("process")
    nodes = {
        node: NODE_CLASSES[kind](id=node, name=label or "", process="process")
        for node, kind, label in diagram.nodes
    }
    for node in nodes.values():
        made.add_node(node)
    for number, (source, target, label) in enumerate(diagram.flows, 1):
        details = {"id": f"flow{number}", "name": label or "", "process": "process"}
        made.add_flow(pm4py.BPMN.SequenceFlow(nodes[source], nodes[target], **details))
    return made
