"""ONNX models laid out as the usual exporters do it, with NumPy's answers beside them."""

import numpy as np
import pandas as pd
from onnx import TensorProto, helper, numpy_helper

FEATURES = ["b", "a", "c"]
WEIGHTS = np.array([[1, -2, 0.5], [0.25, 1, -1], [-1, 0.5, 2]], np.float32)
FLOAT, INTEGER, TEXT = TensorProto.FLOAT, TensorProto.INT64, TensorProto.STRING
ML = "ai.onnx.ml"

node, tensor = helper.make_node, helper.make_tensor_value_info


def rows(count=50, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(count, 3)), columns=list("abc"))


def logits(frame):
    return frame[FEATURES].to_numpy() @ WEIGHTS


def probabilities(frame):
    powers = np.exp(logits(frame))
    return powers / powers.sum(axis=1, keepdims=True)


def model(nodes, inputs, outputs, **weights):
    constants = [numpy_helper.from_array(np.array(value), name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "model", inputs, outputs, constants)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid(ML, 3)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)


def network(width=1, batch=None, weights=WEIGHTS, then="Identity"):
    """As from PyTorch: one matrix in, one out."""
    nodes = [node("MatMul", ["x", "w"], ["sums"]), node(then, ["sums"], ["y"])]
    inputs, outputs = [tensor("x", FLOAT, [batch, 3])], [tensor("y", FLOAT, [batch, width])]
    return model(nodes, inputs, outputs, w=weights[:, :width])


def classifier(classes, *, zip_map=True, transform="SOFTMAX"):
    """As from scikit-learn: a label, and a dict or a matrix of probabilities."""
    is_text = isinstance(classes[0], str)
    type = TEXT if is_text else INTEGER
    linear = {"classlabels_strings" if is_text else "classlabels_ints": classes}
    linear |= {"coefficients": WEIGHTS.T.ravel().tolist(), "intercepts": [0.0] * 3}
    linear |= {"post_transform": transform, "domain": ML}
    nodes = [node("LinearClassifier", ["x"], ["best", "scores"], **linear)]
    nodes.append(node("Identity", ["best"], ["label"]))
    shares = tensor("scores", FLOAT, [None, 3])
    if zip_map:
        keys = {"classlabels_strings" if is_text else "classlabels_int64s": classes}
        nodes.append(node("ZipMap", ["scores"], ["shares"], domain=ML, **keys))
        one_row = helper.make_map_type_proto(type, helper.make_tensor_type_proto(FLOAT, []))
        shares = helper.make_value_info("shares", helper.make_sequence_type_proto(one_row))
    return model(nodes, [tensor("x", FLOAT, [None, 3])], [tensor("label", type, [None]), shares])


def pipeline():
    """An input for each column, of three types: price * units, and 10 more in the north."""
    regions = {"keys_strings": ["north"], "values_floats": [10.0], "default_float": 0.0}
    nodes = [
        node("LabelEncoder", ["region"], ["extra"], domain=ML, **regions),
        node("Cast", ["units"], ["count"], to=FLOAT),
        node("Mul", ["price", "count"], ["net"]),
        node("Add", ["net", "extra"], ["total"]),
    ]
    types = {"price": FLOAT, "units": INTEGER, "region": TEXT}
    inputs = [tensor(name, type, [None, 1]) for name, type in types.items()]
    return model(nodes, inputs, [tensor("total", FLOAT, [None, 1])])


def imputing():
    fill = {"imputed_value_floats": [7.0], "replaced_value_float": float("nan")}
    nodes = [node("Imputer", ["x"], ["y"], domain=ML, **fill)]
    return model(nodes, [tensor("x", FLOAT, [None, 1])], [tensor("y", FLOAT, [None, 1])])
