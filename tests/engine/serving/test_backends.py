import numpy as np
import onnx
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import workbench as wb
from tests.engine.serving import exports
from tests.engine.serving.conftest import described
from tests.engine.serving.exports import FEATURES, logits, probabilities, rows

CLOSE = {"rtol": 1e-4, "atol": 1e-5}


def opened(model, **options):
    return wb.OnnxModel(model.SerializeToString(), **options)


def predictions(model, source):
    return [row["prediction"] for row in model.predict(source).to_list()]


@pytest.mark.parametrize("zip_map", [True, False])
@pytest.mark.parametrize("classes", [["low", "mid", "high"], [300, -1, 2]])
def test_a_classifier_knows_its_classes(classes, zip_map):
    model = opened(exports.classifier(classes, zip_map=zip_map), features=FEATURES)
    frame = rows()
    result = model.predict(frame).to_pandas()
    expected = probabilities(frame)
    assert list(result["prediction"]) == [classes[at] for at in expected.argmax(axis=1)]
    assert_allclose(result[[f"probability_{it}" for it in classes]], expected, **CLOSE)
    assert_allclose(result["probability"], expected.max(axis=1), **CLOSE)
    one = model.predict_one(frame.iloc[3].to_dict())
    assert one == pytest.approx(result.iloc[3, 3:].to_dict(), abs=1e-6)


def test_classes_can_be_renamed_but_not_swapped():
    export = exports.classifier([5, 6, 7])
    renamed = opened(export, features=FEATURES, classes=["x", "y", "z"])
    assert predictions(renamed, rows()) == ["xyz"[at] for at in logits(rows()).argmax(axis=1)]
    with pytest.raises(wb.ModelError, match="must follow the model's own"):
        opened(export, features=FEATURES, classes=[7, 6, 5])


def test_scores_are_never_passed_off_as_probabilities():
    export = exports.classifier([0, 1, 2], transform="NONE")
    with pytest.raises(wb.ModelError, match='output="label"'):
        opened(export, features=FEATURES, classes=[0, 1, 2]).predict(rows())
    labels = opened(export, features=FEATURES, output="label")
    margins = opened(export)
    assert labels.schema.names == margins.schema.names == ["prediction"]
    assert predictions(labels, rows()) == list(logits(rows()).argmax(axis=1))


def test_logits_and_sigmoids():
    frame = rows()
    three = opened(exports.network(3), features=FEATURES, classes=list("xyz"), logits=True)
    assert_allclose(three.predict(frame).to_pandas().iloc[:, -3:], probabilities(frame), **CLOSE)
    for export, raw in ((exports.network(then="Sigmoid"), False), (exports.network(), True)):
        two = opened(export, features=FEATURES, classes=[False, True], logits=raw)
        expected = 1 / (1 + np.exp(-logits(frame)[:, 0]))
        assert_allclose(two.predict(frame).to_pandas()["probability_True"], expected, **CLOSE)


@pytest.mark.parametrize("batch", [None, 1, 16])
@pytest.mark.parametrize("count", [0, 1, 37])
def test_any_number_of_rows_fits_any_batch_size(batch, count):
    model = opened(exports.network(batch=batch), features=FEATURES)
    assert_allclose(predictions(model, rows(count)), logits(rows(count))[:, 0], **CLOSE)


def test_a_large_table_of_mixed_numbers():
    frame = rows(300_000).astype({"a": "float32"})
    frame["b"] = (frame["b"] * 5).astype("int64")
    frame.loc[[0, 200_001, 299_999], "c"] = np.nan
    model = opened(exports.network(), features=FEATURES)
    assert_allclose(model.predict(frame).to_pandas()["prediction"], logits(frame)[:, 0], **CLOSE)
    frame.loc[123_456, "c"] = 1e39
    with pytest.raises(wb.ModelError, match="`c` has a number that is too large"):
        model.predict(frame)


def test_arrays_in_and_out():
    model = opened(exports.network(3))
    table = pa.table({"x": [None, [1, 0, 0], [0, None, 0], [0, 0, 2]]})
    assert predictions(model, table) == [None, [1, -2, 0.5], None, [-2, 1, 4]]
    assert model.predict_one({"x": np.array([1, 0, 0])}) == {"prediction": [1, -2, 0.5]}
    assert predictions(model, [{"x": None}]) == [None]
    with pytest.raises(wb.ModelError, match="differ in length"):
        model.predict([{"x": [1, 2]}, {"x": [1, 2, 3, 4]}])
    with pytest.raises(wb.ModelError, match=r"float32\[any, 3\], but a row has 2 values"):
        model.predict([{"x": [1, 2]}])


def test_an_input_for_each_column():
    model = opened(exports.pipeline())
    frame = pd.DataFrame(
        {
            "region": pd.Categorical(["north", "south", None, "north", "south"]),
            "units": [2, 3, 1, None, 1],
            "price": [1.5, 2, 1, 1, np.nan],
        }
    )
    expected = [13, 6, None, None, None]
    assert predictions(model, frame) == expected
    assert [model.predict_one(row)["prediction"] for row in frame.to_dict("records")] == expected
    renamed = opened(exports.pipeline(), features={"price": "cost"})
    assert predictions(renamed, frame.rename(columns={"price": "cost"})) == expected


def test_gaps_reach_only_a_model_that_takes_them():
    frame = pd.DataFrame({"x": [1, None]})
    assert predictions(opened(exports.imputing()), frame) == [1, 7]
    assert predictions(opened(exports.imputing()), [{"x": None}]) == [7]
    assert predictions(opened(exports.imputing(), gaps=False), frame) == [1, None]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"units": 1.5}, "`units` has a value that is no int64"),
        ({"price": "dear"}, "`price` holds strings"),
        ({"region": 3}, "`region` holds numbers"),
        ({"price": 1e300}, "`price` has a number that is too large"),
        ({"price": float("inf")}, "`price` has a number that is too large"),
    ],
)
def test_values_that_do_not_fit(change, message):
    model, row = opened(exports.pipeline()), {"price": 1.0, "units": 1, "region": "x"} | change
    with pytest.raises(wb.ModelError, match=message):
        model.predict_one(row)
    with pytest.raises(wb.ModelError, match=message):
        model.predict([row])


def test_missing_features(classifier):
    with pytest.raises(wb.ModelError, match=r"(?s)features `b`, `c`.*Did you mean `B`"):
        classifier.predict([{"a": 1, "B": 2}])
    with pytest.raises(wb.ModelError, match="name them in `features=`"):
        opened(exports.network()).predict(rows())
    with pytest.raises(wb.ModelError, match="but 2 features are named"):
        opened(exports.network(), features=["a", "b"])


def test_raw_tensors(classifier):
    outputs = classifier.infer(rows()[FEATURES].to_numpy())
    assert_allclose(outputs["shares"], probabilities(rows()), **CLOSE)
    with pytest.raises(wb.ModelError, match=r"float32\[any, 3\], not of the shape \[3\]"):
        classifier.infer({"x": [1, 2, 3]})
    with pytest.raises(wb.ModelError, match="exactly these inputs: `x`"):
        classifier.infer({"y": [[1, 2, 3]]})


def test_external_data_moves_with_the_model(tmp_path, registry):
    path, weights = tmp_path / "net.onnx", tmp_path / "net.data"
    options = {"location": weights.name, "size_threshold": 0}
    onnx.save(exports.network(3), path, save_as_external_data=True, **options)
    registry.register("net", wb.OnnxModel(path, features=FEATURES))
    weights.unlink()
    assert_allclose(
        predictions(wb.Registry(registry.folder)["net"], rows()), logits(rows()), **CLOSE
    )
    with pytest.raises(wb.ModelError, match="are missing"):
        wb.OnnxModel(path)


def test_what_is_no_model(tmp_path):
    content = exports.classifier([1, 2, 3]).SerializeToString()
    for damaged in (b"", b"hello", *(content[:end] for end in range(1, len(content) - 30, 7))):
        with pytest.raises(wb.ModelError, match="not an ONNX model"):
            wb.OnnxModel(damaged)
    with pytest.raises(wb.ModelError, match="cannot be read"):
        wb.OnnxModel(tmp_path / "absent.onnx")


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda rows: [1.0], "answered 2 rows with a tensor of shape"),
        (lambda rows: None, "answered 2 rows"),
        (lambda rows: ["a", "b"], "other than numbers"),
        (lambda rows: [[1, 2], [3, 4]], "2 numbers a row"),
        (lambda rows: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_users_back_end_is_checked(run, message):
    backend = type("Own", (wb.Backend,), {"features": ["a"], "run": staticmethod(run)})()
    with pytest.raises(wb.ModelError, match=message):
        backend.predict(rows(2))


def remote(server, **options):
    return wb.TensorFlowServing(server.url, "risk", features=FEATURES, **options)


def test_tensorflow_serving(server):
    model = remote(server, classes=list("xyz"), logits=True, batch_rows=20, version=3)
    result = model.predict(rows()).to_pandas()
    assert_allclose(result.iloc[:, -3:], probabilities(rows()), **CLOSE)
    assert server.paths[1:] == ["/v1/models/risk/versions/3:predict"] * 3
    assert_allclose(remote(server, version="stable").infer([[1, 0, 0]])["y"], [[1, -2, 0.5]])
    assert server.paths[-1] == "/v1/models/risk/labels/stable:predict"


def test_named_tensors_and_bytes(server):
    server.inputs = {"text": described("DT_STRING", -1)}
    server.outputs = {"size": described("DT_INT64", -1), "echo_bytes": described("DT_STRING", -1)}
    server.compute = lambda given: {"size": [1] * len(given["text"]), "echo_bytes": given["text"]}
    model = wb.TensorFlowServing(server.url, "risk")
    assert model.infer([b"\xff\0"])["echo_bytes"].tolist() == [b"\xff\0"]
    with pytest.raises(wb.ModelError, match="Name one with `output=`"):
        model.predict_one({"text": "a"})
    chosen = wb.TensorFlowServing(server.url, "risk", output="size")
    assert chosen.predict_one({"text": "a"}) == {"prediction": 1}


@pytest.mark.parametrize(
    ("status", "reply", "message"),
    [
        (200, b"<html>", "no JSON object"),
        (200, {"predictions": []}, "lacks the output `y`"),
        (200, {"outputs": [[1, 2, 3]]}, "answered 2 rows"),
        (200, {"outputs": [[1, 2], [3, 4]]}, "not of the shape"),
        (200, {"outputs": [[1, 2, 3], [4]]}, "these values do not fit"),
        (200, {"outputs": [["1", "2", "3"], [1, None, 3]]}, "do not fit"),
        (400, {"error": "In[0] is not a matrix"}, "400. It says: In"),
        (503, b"", "status 503"),
        (307, b"", "status 307"),
    ],
)
def test_a_server_that_answers_nonsense(server, status, reply, message):
    model = remote(server)
    server.fault = status, reply
    with pytest.raises(wb.ModelError, match=message):
        model.predict(rows(2))
    assert len(server.paths) == 2


def test_a_server_that_is_down(server, refusing_port, silent_port):
    with pytest.raises(wb.ModelError, match="cannot be reached"):
        wb.TensorFlowServing(f"http://127.0.0.1:{refusing_port}", "risk")
    with pytest.raises(wb.ModelError, match=r"did not answer within 0\.1 s"):
        wb.TensorFlowServing(f"http://127.0.0.1:{silent_port}", "risk", timeout=0.1)
    with pytest.raises(wb.ModelError, match="Servable not found"):
        wb.TensorFlowServing(server.url, "other")
    with pytest.raises(wb.ModelError, match="signatures are: serving_default"):
        remote(server, signature="other")


def test_tokens_stay_secret(server, registry):
    server.token = "s3cret"
    registry.register("risk", remote(server, token="s3cret"))
    assert registry.predict_one("risk", {"b": 1, "a": 0, "c": 0}) == {"prediction": [1, -2, 0.5]}
    registry.health()
    files = [path for path in registry.folder.rglob("*") if path.is_file()]
    assert not any(b"s3cret" in path.read_bytes() for path in files)
    with pytest.raises(wb.ModelError, match="401"):
        wb.Registry(registry.folder).predict("risk", rows())
    again = wb.Registry(registry.folder, tokens={f"{server.url}/": "s3cret"})
    assert len(again.predict("risk", rows())) == 50
    with_password = server.url.replace("//", "//me:wr0ng@")
    for url, token in ((server.url, "wr0ng"), (server.url, "wr0ng\n"), (with_password, None)):
        with pytest.raises(wb.ModelError) as caught:
            wb.TensorFlowServing(url, "risk", token=token)
        assert "wr0ng" not in str(caught.value)
