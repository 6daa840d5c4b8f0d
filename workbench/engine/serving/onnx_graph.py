"""What ONNX Runtime does not tell about a model, read from the file's protocol buffers.

The numbers are those of the fields in onnx.proto. Reading them here spares users the `onnx`
package, which is larger than the runtime.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

_VARINT, _BYTES, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}
_MODEL_GRAPH, _MODEL_FUNCTIONS = 7, 25
_GRAPH_NODE, _GRAPH_OUTPUT, _GRAPH_VALUE_INFO = 1, 12, 13
_NODE_INPUT, _NODE_OUTPUT, _NODE_OP, _NODE_ATTRIBUTE = 1, 2, 4, 5
_ATTRIBUTE_NAME, _ATTRIBUTE_STRING, _ATTRIBUTE_INTS, _ATTRIBUTE_STRINGS = 1, 4, 8, 9
_TENSOR_EXTERNAL_DATA = 13
# For each kind of message, the fields that may lead to a tensor.
_INSIDE = {
    "model": {_MODEL_GRAPH: "graph", _MODEL_FUNCTIONS: "function"},
    "function": {7: "node"},
    "graph": {_GRAPH_NODE: "node", 5: "tensor", 15: "sparse"},
    "node": {_NODE_ATTRIBUTE: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {_TENSOR_EXTERNAL_DATA: "entry"},
}
# The field of a value's description that says "a tensor of float32".
_FLOAT_TENSOR = b"\x12\x04\x0a\x02\x08\x01"


class Field(NamedTuple):
    number: int
    value: Any
    whole: memoryview


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        value, at = value | (data[at] & 127) << shift, at + 1
        if data[at - 1] < 128:
            return value, at
    raise ValueError


def _fields(message: memoryview) -> Iterator[Field]:
    at = 0
    while (start := at) < len(message):
        key, at = _varint(message, at)
        value: Any
        if key & 7 == _VARINT:
            value, at = _varint(message, at)
        else:
            size, at = _varint(message, at) if key & 7 == _BYTES else (_FIXED_SIZES[key & 7], at)
            value, at = message[at : at + size], at + size
        if at > len(message):
            raise ValueError
        yield Field(key >> 3, value, message[start:at])


def _values(message: memoryview, number: int) -> Iterator[Any]:
    return (field.value for field in _fields(message) if field.number == number)


def _texts(message: memoryview, number: int) -> Iterator[str]:
    return (str(value, "utf-8") for value in _values(message, number))


def _integers(message: memoryview, number: int) -> Iterator[int]:
    for value in _values(message, number):
        at, packed = 0, not isinstance(value, int)
        while at < (len(value) if packed else 1):
            unsigned, at = _varint(value, at) if packed else (value, 1)
            yield unsigned - (unsigned >> 63 << 64)


def _field(number: int, content: bytes) -> bytes:
    head, size = bytearray([number << 3 | _BYTES]), len(content)
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + content


class Node:
    def __init__(self, message: memoryview) -> None:
        self.op = next(_texts(message, _NODE_OP), "")
        self.inputs = list(_texts(message, _NODE_INPUT))
        self.outputs = list(_texts(message, _NODE_OUTPUT))
        attributes = _values(message, _NODE_ATTRIBUTE)
        self.attributes = {next(_texts(it, _ATTRIBUTE_NAME), ""): it for it in attributes}

    @property
    def classes(self) -> tuple[Any, ...]:
        lists = (it for name, it in self.attributes.items() if name.startswith("classlabels_"))
        labels = (
            (*_texts(it, _ATTRIBUTE_STRINGS), *_integers(it, _ATTRIBUTE_INTS)) for it in lists
        )
        return next(filter(None, labels), ())

    @property
    def gives_margins(self) -> bool:
        """Whether its scores are distances from a boundary rather than probabilities."""
        transform = self.attributes.get("post_transform", memoryview(b""))
        if next(_texts(transform, _ATTRIBUTE_STRING), "NONE") != "NONE":
            return False
        is_calibrated = "prob_a" in self.attributes
        return self.op in ("LinearClassifier", "SVMClassifier") and not is_calibrated

    @property
    def takes_nan(self) -> bool:
        flags = self.attributes.get("nodes_missing_value_tracks_true", memoryview(b""))
        return self.op in ("Imputer", "IsNaN") or any(_integers(flags, _ATTRIBUTE_INTS))


class Graph:
    """Raises ValueError or LookupError for content that is no model."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        (self._graph,) = _values(memoryview(content), _MODEL_GRAPH)
        self._nodes = list(map(Node, _values(self._graph, _GRAPH_NODE)))
        self._makers = {name: node for node in self._nodes for name in node.outputs}
        self._outputs = [next(_texts(it, 1), "") for it in _values(self._graph, _GRAPH_OUTPUT)]

    def _origin(self, name: str) -> Node | None:
        node = self._makers.get(name)
        for _ in self._nodes:  # no more steps than that, even if the graph has a circle
            if node is None or node.op not in ("Identity", "Cast"):
                break
            node = self._makers.get(node.inputs[0])
        return node

    def _zipped(self, name: str) -> bool:
        origin = self._origin(name)
        return origin is not None and origin.op == "ZipMap"

    @property
    def classes(self) -> tuple[Any, ...] | None:
        """Those with probabilities, by a node that makes an output. Inner nodes may have others."""
        origins = filter(None, map(self._origin, self._outputs))
        nodes = sorted(origins, key=lambda node: node.op != "ZipMap")
        if any(node.gives_margins for node in nodes):
            return None
        return next(filter(None, (node.classes for node in nodes)), None)

    @property
    def takes_nan(self) -> bool:
        return any(node.takes_nan for node in self._nodes)

    def external_files(self) -> list[str]:
        return sorted(set(_locations(memoryview(self._content), "model")))

    def without_zip_maps(self) -> bytes:
        """The model with matrices of probabilities, as making a dict a row is slow."""
        if not any(map(self._zipped, self._outputs)):
            return self._content
        graph = _field(_MODEL_GRAPH, b"".join(self._unzipped_fields()))
        model = _fields(memoryview(self._content))
        return b"".join(graph if it.number == _MODEL_GRAPH else it.whole for it in model)

    def _unzipped_fields(self) -> Iterable[bytes | memoryview]:
        nodes = iter(self._nodes)
        for number, value, whole in _fields(self._graph):
            if number == _GRAPH_NODE and (node := next(nodes)).op == "ZipMap":
                parts = {_NODE_INPUT: node.inputs[0], _NODE_OUTPUT: node.outputs[0]}
                parts[_NODE_OP] = "Identity"
                yield _field(number, b"".join(_field(at, parts[at].encode()) for at in parts))
            elif number in (_GRAPH_OUTPUT, _GRAPH_VALUE_INFO):
                name = next(_texts(value, 1), "")
                as_matrix = _field(number, _field(1, name.encode()) + _FLOAT_TENSOR)
                yield as_matrix if self._zipped(name) else whole
            else:
                yield whole


def _locations(message: memoryview, kind: str) -> Iterator[str]:
    if kind == "entry":
        if next(_texts(message, 1), "") == "location":
            yield from _texts(message, 2)
    # Trees keep millions of numbers in their attributes, which need not be gone through.
    elif kind != "attribute" or b"location" in message.tobytes():
        for field in _fields(message):
            if field.number in _INSIDE[kind]:
                yield from _locations(field.value, _INSIDE[kind][field.number])
