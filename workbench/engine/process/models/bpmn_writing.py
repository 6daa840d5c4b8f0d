"""BPMN 2.0 files, with the shapes and waypoints that modelling tools need to open them."""

import math
from collections import defaultdict
from itertools import pairwise

from workbench.engine.process.layout import Edge, Point, Size, lay_out
from workbench.engine.process.models.bpmn import GATEWAYS, Bpmn, Node
from workbench.engine.process.models.xml import DECLARATION, escape

TAGS = {
    "start": "startEvent",
    "end": "endEvent",
    "task": "task",
    "exclusive": "exclusiveGateway",
    "parallel": "parallelGateway",
}
NAMESPACES = {
    "xmlns": "http://www.omg.org/spec/BPMN/20100524/MODEL",
    "xmlns:bpmndi": "http://www.omg.org/spec/BPMN/20100524/DI",
    "xmlns:dc": "http://www.omg.org/spec/DD/20100524/DC",
    "xmlns:di": "http://www.omg.org/spec/DD/20100524/DI",
    "targetNamespace": "urn:workbench:process",
}
# The sizes that modelling tools give new shapes.
EVENT_SIZE, GATEWAY_SIZE, TASK_SIZE = (36, 36), (50, 50), (100, 80)
LETTERS_IN_TASK = 45
WIDEST_TASK = 300
FLOW_GAP = 50


def write_bpmn(diagram: Bpmn) -> str:
    namespaces = " ".join(f'{name}="{value}"' for name, value in NAMESPACES.items())
    lines = [
        DECLARATION,
        f'<definitions id="definitions" {namespaces}>',
        '  <process id="process" isExecutable="false">',
        *(f"    {line}" for line in _process(diagram)),
        "  </process>",
        '  <bpmndi:BPMNDiagram id="diagram">',
        '    <bpmndi:BPMNPlane id="plane" bpmnElement="process">',
        *(f"      {line}" for line in _picture(diagram)),
        "    </bpmndi:BPMNPlane>",
        "  </bpmndi:BPMNDiagram>",
        "</definitions>",
    ]
    return "\n".join(lines) + "\n"


def _named(label: str | None) -> str:
    return "" if label is None else f' name="{escape(label)}"'


def _process(diagram: Bpmn) -> list[str]:
    incoming, outgoing = defaultdict(list), defaultdict(list)
    flows = []
    for number, (source, target, label) in enumerate(diagram.flows, 1):
        outgoing[source].append(f"  <outgoing>flow{number}</outgoing>")
        incoming[target].append(f"  <incoming>flow{number}</incoming>")
        ends = f'sourceRef="{source}" targetRef="{target}"'
        flows.append(f'<sequenceFlow id="flow{number}"{_named(label)} {ends}/>')
    lines = []
    for node, kind, label in diagram.nodes:
        attributes = f'id="{node}"{_named(label)}'
        joins, splits = len(incoming[node]) > 1, len(outgoing[node]) > 1
        if kind in GATEWAYS and joins != splits:
            attributes += f' gatewayDirection="{"Diverging" if splits else "Converging"}"'
        tag = TAGS[kind]
        lines += [f"<{tag} {attributes}>", *incoming[node], *outgoing[node], f"</{tag}>"]
    return lines + flows


def _size(node: Node) -> Size:
    if node.kind != "task":
        return GATEWAY_SIZE if node.kind in GATEWAYS else EVENT_SIZE
    width, height = TASK_SIZE
    return min(width * math.ceil(len(node.label or " ") / LETTERS_IN_TASK), WIDEST_TASK), height


def _picture(diagram: Bpmn) -> list[str]:
    position = {node.id: at for at, node in enumerate(diagram.nodes)}
    sizes = [_size(node) for node in diagram.nodes]
    edges = [Edge(position[flow.source], position[flow.target]) for flow in diagram.flows]
    layout = lay_out(sizes, edges, direction="right", box_gap=30, layer_gap=FLOW_GAP)

    lines = []
    for node, (x, y), (width, height) in zip(diagram.nodes, layout.centres, sizes, strict=True):
        marker = ' isMarkerVisible="true"' if node.kind == "exclusive" else ""
        corner = f'x="{round(x - width / 2)}" y="{round(y - height / 2)}"'
        lines += [
            f'<bpmndi:BPMNShape id="{node.id}_shape" bpmnElement="{node.id}"{marker}>',
            f'  <dc:Bounds {corner} width="{width}" height="{height}"/>',
            "</bpmndi:BPMNShape>",
        ]
    for number, (edge, route) in enumerate(zip(edges, layout.routes, strict=True), 1):
        points = _waypoints(route.points)
        for end, at in ((0, edge.source), (-1, edge.target)):
            kind = diagram.nodes[at].kind
            if kind != "task":
                points[end] = _on_outline(points[end], layout.centres[at], sizes[at], kind)
        lines.append(f'<bpmndi:BPMNEdge id="flow{number}_edge" bpmnElement="flow{number}">')
        lines += [f'  <di:waypoint x="{round(x)}" y="{round(y)}"/>' for x, y in points]
        lines.append("</bpmndi:BPMNEdge>")
    return lines


def _waypoints(curves: list[Point]) -> list[Point]:
    """Corners along Bézier curves, leaving out those that lie nearly on a straight line."""
    points = [curves[0]]
    for at in range(0, len(curves) - 1, 3):
        for share in (0.25, 0.5, 0.75, 1):
            factors = [math.comb(3, k) * share**k * (1 - share) ** (3 - k) for k in range(4)]
            xs, ys = zip(*curves[at : at + 4], strict=True)
            points.append((math.sumprod(factors, xs), math.sumprod(factors, ys)))
    kept = [points[0]]
    for point, following in pairwise(points[1:]):
        detour = math.dist(kept[-1], point) + math.dist(point, following)
        if detour - math.dist(kept[-1], following) > 0.5:
            kept.append(point)
    return [*kept, points[-1]]


def _on_outline(point: Point, centre: Point, size: Size, kind: str) -> Point:
    """Move a point from the box around a diamond or a circle onto the shape itself."""
    x, y = point[0] - centre[0], point[1] - centre[1]
    distance = abs(x) + abs(y) if kind in GATEWAYS else math.hypot(x, y)
    scale = size[0] / 2 / max(distance, 1)
    return centre[0] + x * scale, centre[1] + y * scale
