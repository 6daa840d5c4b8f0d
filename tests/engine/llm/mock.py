"""A loopback server that replies as OpenAI, Azure OpenAI, llama.cpp and Anthropic do."""

import contextlib
import http.server
import json
import threading
import time
from typing import NamedTuple

import workbench as wb

KEY = "sk-test-0123456789abcdef"
PROVIDERS = ("openai", "azure", "anthropic", "llama.cpp")
MODEL = "mock-model-1"


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict
    arrived: float

    @property
    def is_message(self):
        return self.path.endswith("/messages")

    @property
    def data(self):
        return json.loads(self.body["messages"][-1]["content"])

    @property
    def instructions(self):
        return self.body["system"] if self.is_message else self.body["messages"][0]["content"]

    @property
    def schema(self):
        if self.is_message:
            return self.body["output_config"]["format"]["schema"]
        return self.body["response_format"]["json_schema"]["schema"]


class Response(NamedTuple):
    """`body` is JSON, bytes, or an iterator of bytes to send piece by piece."""

    status: int
    body: object
    headers: dict | None = None


def says(request, text, *, stop=None, refusal=None):
    if request.is_message:
        thinking = {"type": "thinking", "thinking": "Let me see.", "signature": "x"}
        body = {
            "type": "message",
            "role": "assistant",
            "content": [thinking, {"type": "text", "text": text}],
            "stop_reason": stop or "end_turn",
        }
    else:
        message = {"role": "assistant", "content": text, "refusal": refusal}
        choice = {"index": 0, "message": message, "finish_reason": stop or "stop"}
        body = {"object": "chat.completion", "choices": [choice]}
    return Response(200, {"id": "1", "model": MODEL, **body})


def answers(request, **values):
    """A valid answer, but for `values`."""
    usual = {"string": "Some words.", "number": -0.5, "array": [], None: None}
    fields = request.schema["properties"]
    answer = {name: each.get("enum", [usual[each.get("type")]])[0] for name, each in fields.items()}
    return says(request, json.dumps(answer | values))


def fails(request, status, message="No.", *, code=None, headers=None):
    if request.is_message:
        body = {"type": "error", "error": {"type": code or "api_error", "message": message}}
    else:
        body = {"error": {"message": message, "type": "error", "param": None, "code": code}}
    return Response(status, body, headers)


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, body, time.monotonic())
        self.server.requests.append(request)
        status, content, headers = self.server.reply(request)
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if isinstance(content, dict | list):
            content = json.dumps(content).encode()
        for piece in [content] if isinstance(content, bytes) else content:
            self.wfile.write(piece)

    def log_message(self, *_):
        pass


class Mock(http.server.ThreadingHTTPServer):
    """Keeps `requests`, and gives what `reply` makes of each."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.reply = [], answers

    def llm(self, provider="openai", **options):
        usual = {"model": "m", "url": self.url, "key": KEY, "requests_per_minute": 1e6}
        return wb.LLM(provider, **usual | options)

    def handle_error(self, request, client_address):
        pass  # a client may hang up at any point


@contextlib.contextmanager
def serving():
    with Mock() as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def notes(count):
    return [{"note": f"note {number}"} for number in range(count)]
