"""The control flow of a BPMN 2.0 file. Lanes, data, messages and notes are left out."""

from collections import Counter

from workbench.engine.process.models.bpmn import Bpmn, BpmnBuilder, Kind
from workbench.engine.process.models.xml import Element

SUBPROCESSES = ("subProcess", "transaction")
TASKS = (
    *("task", "userTask", "manualTask", "serviceTask", "scriptTask", "sendTask", "receiveTask"),
    *("businessRuleTask", "callActivity", *SUBPROCESSES),
)
EVENTS = ("startEvent", "endEvent", "intermediateCatchEvent", "intermediateThrowEvent")
GATEWAYS: dict[str, Kind] = {
    "exclusiveGateway": "exclusive",
    "eventBasedGateway": "exclusive",
    "parallelGateway": "parallel",
}
REDRAW = "Draw it with exclusive and parallel gateways."
UNSUPPORTED = {
    "inclusiveGateway": "an inclusive (OR) gateway",
    "complexGateway": "a complex gateway",
    "boundaryEvent": "a boundary event",
    "adHocSubProcess": "an ad-hoc sub-process",
}
NODES = (*TASKS, *EVENTS, *GATEWAYS, *UNSUPPORTED)
LOOP_MARKERS = ("standardLoopCharacteristics", "multiInstanceLoopCharacteristics")

# The diagram's nodes at which flows enter and leave an element.
type Ends = tuple[str, str]


def read_bpmn(root: Element) -> Bpmn:
    processes = [process for process in root.all("process") if process.all(*NODES)]
    if len(processes) != 1:
        raise root.error(
            f"There are {len(processes)} processes with steps, not one",
            "Save the pool that the log records in a file of its own." if processes else "",
        )
    diagram = BpmnBuilder()
    pending: list[tuple[Element, Ends | None]] = [(processes[0], None)]
    while pending:
        scope = _Scope(diagram, *pending.pop())
        scope.read()
        pending += scope.subprocesses
    return diagram.build()


def _name(element: Element) -> str | None:
    return element.attributes.get("name") or None


def _refuse(element: Element, what: str) -> Exception:
    name = _name(element) or element.attributes.get("id", "")
    return element.error(f"`{name}` is {what}, which is not supported", REDRAW)


class _Scope:
    """A process, or a sub-process, whose steps are drawn in line between two `outer` nodes."""

    def __init__(self, diagram: BpmnBuilder, element: Element, outer: Ends | None) -> None:
        self.subprocesses: list[tuple[Element, Ends]] = []
        self._diagram = diagram
        self._element = element
        self._outer = outer
        self._nodes: dict[str, Element] = {}
        for node in element.all(*NODES):
            if self._nodes.setdefault(node.required("id"), node) is not node:
                raise node.error(f"The id `{node.required('id')}` is used twice")
        self._flows = [
            (self._end_of(flow, "sourceRef"), self._end_of(flow, "targetRef"), flow)
            for flow in element.all("sequenceFlow")
        ]
        self._flows += self._links()
        self._ways_out = Counter(source for source, _, _ in self._flows)
        conditions = Counter(
            node for node, _, flow in self._flows if flow.all("conditionExpression")
        )
        # One condition and a default flow make a choice. Any other mix of conditions is an OR.
        self._choosing = {
            node
            for node in self._nodes.values()
            if GATEWAYS.get(node.tag) == "exclusive"
            or ("default" in node.attributes and (conditions[node], self._ways_out[node]) == (1, 2))
        }

    def read(self) -> None:
        self._check()
        ends = {node: self._add(node) for node in self._nodes.values()}
        for source, target, flow in self._flows:
            self._diagram.flow(ends[source][1], ends[target][0], _name(flow))
        for node, (first, last) in ends.items():
            if self._outer and node.tag == "startEvent":
                self._diagram.flow(self._outer[0], first)
            if self._outer and self._is_last(node):
                self._diagram.flow(last, self._outer[1])
            elif self._is_last(node) and node.tag != "endEvent":
                self._diagram.flow(last, self._diagram.node("end"))

    def _is_last(self, node: Element) -> bool:
        """An exclusive gateway with no way out holds its token. Anything else lets it end."""
        return not self._ways_out[node] and node not in self._choosing

    def _end_of(self, flow: Element, attribute: str) -> Element:
        name = flow.required(attribute)
        if name not in self._nodes:
            raise flow.error(f"A flow names `{name}`, which is not a step of its process")
        return self._nodes[name]

    def _links(self) -> list[tuple[Element, Element, Element]]:
        """Link events stand for flows, from each that throws to the one of the same name."""
        links = [
            (node, _name(link) or _name(node), link)
            for node in self._nodes.values()
            for link in node.all("linkEventDefinition")
        ]
        catches = {name: node for node, name, _ in links if node.tag == "intermediateCatchEvent"}
        flows = []
        for node, name, link in links:
            if name not in catches:
                raise node.error(f"The link `{name}` leads nowhere")
            if node.tag == "intermediateThrowEvent":
                flows.append((node, catches[name], link))
        return flows

    def _check(self) -> None:
        nodes = self._nodes.values()
        for node in nodes:
            if node.tag in UNSUPPORTED:
                raise _refuse(node, UNSUPPORTED[node.tag])
            if node.attributes.get("triggeredByEvent") == "true":
                raise _refuse(node, "an event sub-process")
        if not self._element.all("startEvent"):
            raise self._element.error(f"The {self._element.tag} has no start event", "Add one.")
        forks = {node for node in nodes if self._ways_out[node] > 1} - self._choosing
        for source, target, flow in self._flows:
            if source.tag == "endEvent" or target.tag == "startEvent":
                raise flow.error("A flow leaves an end event or enters a start event")
            if source in forks and source.tag in TASKS and flow.all("conditionExpression"):
                raise _refuse(source, "a task that splits by conditions, like an OR gateway")
        if not forks:
            return
        for node in self._element.all("endEvent"):
            if node.all("terminateEventDefinition", "errorEventDefinition"):
                raise _refuse(node, "an end event that may cancel parallel branches")
        if self._outer and sum(self._is_last(target) for _, target, _ in self._flows) > 1:
            raise _refuse(self._element, "a sub-process with parallel branches and several ends")

    def _add(self, node: Element) -> Ends:
        add = self._diagram.node
        if node.tag in GATEWAYS:
            return (gateway := add(GATEWAYS[node.tag], _name(node))), gateway
        if self._outer is None and node.tag in ("startEvent", "endEvent"):
            event = add("start" if node.tag == "startEvent" else "end", _name(node))
            return event, event

        markers = node.all(*LOOP_MARKERS)
        if node.tag in SUBPROCESSES and node.all(*NODES):
            at_once = node.all("multiInstanceLoopCharacteristics")
            if at_once and at_once[0].attributes.get("isSequential") != "true":
                raise _refuse(node, "a sub-process with parallel instances")
            body = add("exclusive"), add("exclusive")
            self.subprocesses.append((node, body))
        elif node.tag in TASKS and _name(node):
            body = (task := add("task", _name(node))), task
            if not markers and node not in self._choosing:
                return body
        else:
            body = (silent := add("exclusive")), silent

        # The idle ones among these gateways go when the diagram is built.
        merge, repeat = add("exclusive"), add("exclusive")
        fork = add("exclusive" if node in self._choosing else "parallel")
        for source, target in ((merge, body[0]), (body[1], repeat), (repeat, fork)):
            self._diagram.flow(source, target)
        if markers:
            self._diagram.flow(repeat, merge)
        return merge, fork
