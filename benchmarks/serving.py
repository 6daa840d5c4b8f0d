"""Predictions through the registry and in queries, beside bare ONNX Runtime.

    python benchmarks/serving.py

The peer gets the same DataFrame, and makes its float32 matrix from it. It runs the model both as
scikit-learn's exporter writes it, with a dict of probabilities a row, and with a plain matrix.
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime
import pandas as pd
from onnx import TensorProto, helper, numpy_helper
from timing import best_of, print_table

import workbench as wb

FEATURES = [f"x{at}" for at in range(30)]
CALLS = 2000
random = np.random.default_rng(0)


def export(widths: list[int], *, zip_map: bool) -> bytes:
    """A classifier of two classes, with hidden layers of these widths."""
    sizes, nodes, weights = [len(FEATURES), *widths, 2], [], []
    for at in range(len(sizes) - 1):
        values = np.random.default_rng(at).normal(0, 0.2, sizes[at : at + 2]).astype(np.float32)
        weights.append(numpy_helper.from_array(values, f"w{at}"))
        nodes.append(helper.make_node("MatMul", [f"h{at}", f"w{at}"], [f"s{at}"]))
        activation = "Relu" if at < len(widths) else "Softmax"
        nodes.append(helper.make_node(activation, [f"s{at}"], [f"h{at + 1}"]))
    last = f"h{len(sizes) - 1}"
    nodes.append(helper.make_node("ArgMax", [last], ["label"], axis=1, keepdims=0))
    shares = helper.make_tensor_value_info(last, TensorProto.FLOAT, [None, 2])
    if zip_map:
        keys = {"domain": "ai.onnx.ml", "classlabels_int64s": [0, 1]}
        nodes.append(helper.make_node("ZipMap", [last], ["shares"], **keys))
        number = helper.make_tensor_type_proto(TensorProto.FLOAT, [])
        row = helper.make_map_type_proto(TensorProto.INT64, number)
        shares = helper.make_value_info("shares", helper.make_sequence_type_proto(row))
    matrix = helper.make_tensor_value_info("h0", TensorProto.FLOAT, [None, len(FEATURES)])
    label = helper.make_tensor_value_info("label", TensorProto.INT64, [None])
    graph = helper.make_graph(nodes, "model", [matrix], [label, shares], weights)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()


def bare(content: bytes) -> Callable[[pd.DataFrame], list]:
    session = onnxruntime.InferenceSession(content)
    return lambda frame: session.run(None, {"h0": frame.to_numpy(np.float32)})


def table(rows: int) -> pd.DataFrame:
    return pd.DataFrame(random.normal(size=(rows, len(FEATURES))), columns=FEATURES)


def latencies(call: Callable[[], object]) -> list[str]:
    """The first call, and the median and p99 of the later ones, in milliseconds."""
    times = []
    for _ in range(CALLS):
        started = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - started))
    figures = times[0], statistics.median(times[1:]), np.percentile(times[1:], 99)
    return [f"{figure:.3f}" for figure in figures]


def single(registry: wb.Registry) -> None:
    row, fresh = table(1).iloc[0].to_dict(), wb.Registry(registry.folder)
    session = onnxruntime.InferenceSession(export([], zip_map=True))

    def peer() -> object:
        return session.run(None, {"h0": np.array([[row[it] for it in FEATURES]], np.float32)})

    lines = [
        [f"registry, {name}", *latencies(lambda name=name: fresh.predict_one(name, row))]
        for name in registry
    ]
    lines.append(["ONNX Runtime, linear, loaded", *latencies(peer)])
    print_table(["One row", "first (loads) ms", "median ms", "p99 ms"], lines)


def batch(registry: wb.Registry, name: str, widths: list[int], rows: int) -> list[str]:
    frame = table(rows)
    zipped, plain = (bare(export(widths, zip_map=it)) for it in (True, False))
    found = registry.predict(name, frame).to_arrow()["probability_1"]
    np.testing.assert_allclose(found, plain(frame)[1][:, 1], atol=1e-5)
    runs = lambda: registry.predict(name, frame), lambda: plain(frame), lambda: zipped(frame)
    ours, *peers = (best_of(run, 5) for run in runs)
    ratios = (f"{1000 * peer:.1f} ({peer / ours:.2f}x)" for peer in peers)
    return [f"{name}, {rows:,} rows", f"{1000 * ours:.1f}", *ratios]


def queries(registry: wb.Registry, rows: int) -> None:
    frame = table(rows).assign(timestamp=pd.date_range("2026", periods=rows, freq="s"))
    tables, bind = {"events": frame}, {"model": registry["linear"]}
    aql = "FOR e IN events FILTER PREDICT(@model, e) == 1 RETURN e.x0"
    epl = "SELECT x0 FROM events WHERE PREDICT(@model, *) = 1"
    seconds = {
        "AQL": best_of(lambda: wb.aql(aql, tables, bind, cache=False)),
        "EPL replay": best_of(lambda: wb.epl(epl, tables, bind)),
    }
    lines = [[name, f"{1000 * seconds[name]:.0f}"] for name in seconds]
    print_table([f"Filter {rows:,} rows, linear", "ms"], lines)


def main() -> None:
    networks = {"linear": [], "network": [64, 64]}
    with tempfile.TemporaryDirectory() as folder:
        registry = wb.Registry(folder)
        for name, widths in networks.items():
            registry.register(name, wb.OnnxModel(export(widths, zip_map=True), features=FEATURES))
        known = table(2000)
        known["label"] = known["x0"] * known["x1"] > 0
        registry.register("automl", wb.automl(known, "label", seconds=5))
        single(registry)
        sizes = [(name, rows) for name in networks for rows in (1000, 1_000_000)]
        lines = [batch(registry, name, networks[name], rows) for name, rows in sizes]
        print_table(["Batch", "registry ms", "runtime, matrix ms", "runtime, dicts ms"], lines)
        queries(registry, 1_000_000)


if __name__ == "__main__":
    main()
