import http.server
import json
import threading

import numpy as np
import pytest

import workbench as wb
from tests.engine.serving import exports
from tests.servers import HOST, refusing_port, silent_port  # noqa: F401


def described(dtype, *sizes):
    shape = {"dim": [{"size": str(size), "name": ""} for size in sizes], "unknown_rank": False}
    return {"dtype": dtype, "tensor_shape": shape, "name": "tensor:0"}


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self._reply(None)

    def do_POST(self):
        self._reply(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def _reply(self, body):
        status, reply = self.server.answer(self.path, self.headers.get("Authorization"), body)
        content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class MockServing(http.server.ThreadingHTTPServer):
    """TensorFlow Serving's REST API for the model `risk`. `fault` replaces its predictions."""

    def __init__(self):
        super().__init__((HOST, 0), _Handler)
        self.url = f"http://{HOST}:{self.server_port}"
        self.token = self.fault = None
        self.paths = []
        self.inputs = {"x": described("DT_FLOAT", -1, 3)}
        self.outputs = {"y": described("DT_FLOAT", -1, 3)}
        self.compute = lambda inputs: (np.array(inputs["x"]) @ exports.WEIGHTS).tolist()

    def answer(self, path, authorization, body):
        self.paths.append(path)
        if self.token and authorization != f"Bearer {self.token}":
            return 401, {"error": f"Refused: {authorization}"}
        if not path.startswith("/v1/models/risk"):
            return 404, {"error": "Servable not found for request"}
        if path.endswith("/metadata"):
            signatures = {"serving_default": {"inputs": self.inputs, "outputs": self.outputs}}
            return 200, {"metadata": {"signature_def": {"signature_def": signatures}}}
        return self.fault or (200, {"outputs": self.compute(body["inputs"])})


@pytest.fixture
def server():
    with MockServing() as mock:
        thread = threading.Thread(target=mock.serve_forever, args=[0.01])
        thread.start()
        yield mock
        mock.shutdown()
        thread.join()


@pytest.fixture
def registry(tmp_path):
    return wb.Registry(tmp_path / "registry")


@pytest.fixture(scope="session")
def classifier():
    content = exports.classifier(["low", "mid", "high"]).SerializeToString()
    return wb.OnnxModel(content, features=exports.FEATURES)


@pytest.fixture(scope="session")
def scaled():
    """Makes a regression that is `factor` times the first logit."""

    def make(factor):
        content = exports.network(weights=exports.WEIGHTS * factor).SerializeToString()
        return wb.OnnxModel(content, features=exports.FEATURES)

    return make


@pytest.fixture(scope="session")
def trained():
    """An AutoML model, with rows that have text, dates and gaps."""
    sales = wb.datasets.sales(400)
    sales["large"] = sales["revenue"] > sales["revenue"].median()
    sales = sales.drop(columns="revenue")
    return wb.automl(sales, "large", seconds=1), sales
