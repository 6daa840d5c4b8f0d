"""Servers on loopback ports. Import a fixture into a test module or conftest to use it."""

import contextlib
import email
import email.policy
import http.server
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import NamedTuple

import confluent_kafka
import pytest
from aiosmtpd.controller import Controller

HOST = "127.0.0.1"
PASSWORD = "pg-s3cret"


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def refusing_port():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as holder:
        holder.bind((HOST, 0))
        yield holder.getsockname()[1]


@pytest.fixture
def silent_port():
    """A port that takes connections and never answers."""
    with socket.create_server((HOST, 0)) as listener:
        yield listener.getsockname()[1]


@pytest.fixture(scope="session")
def postgresql():
    """The URL, with a password, of a new PostgreSQL server."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = found[-1] if found else shutil.which("initdb")
    if initdb is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs PostgreSQL")
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, capture_output=True)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        login = ["--username=tester", "--auth=scram-sha-256", "--pwfile=password"]
        run("initdb", *login, "--no-sync", "--no-locale", "--encoding=UTF8")
        options = f"-h {HOST} -p {port} -k '' -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", "-o", options)
        yield f"postgresql://tester:{PASSWORD}@{HOST}:{port}/postgres"
        run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture(scope="session")
def kafka_cluster():
    """The `host:port` of librdkafka's mock cluster, which speaks the protocol but is not Kafka."""
    owner = confluent_kafka.Producer({"test.mock.num.brokers": 1, "log_level": 0})
    [broker] = owner.list_topics(timeout=10).brokers.values()
    yield f"{broker.host}:{broker.port}"
    owner.close()


def read_topic(cluster, topic, count):
    """The first `count` records of a topic, fewer if they do not come."""
    settings = {"bootstrap.servers": cluster, "group.id": "tests", "fetch.wait.max.ms": 10}
    with contextlib.closing(confluent_kafka.Consumer(settings)) as consumer:
        partitions = consumer.list_topics(topic, timeout=10).topics[topic].partitions
        consumer.assign([confluent_kafka.TopicPartition(topic, each, 0) for each in partitions])
        return consumer.consume(count, timeout=10)


class Request(NamedTuple):
    path: str
    headers: dict
    body: str


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.requests.append(Request(self.path, dict(self.headers), body))
        self.server.open.wait()
        status, headers = self.server.replies.pop(0) if self.server.replies else (200, {})
        reply = f"about {self.path}".encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(reply)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def web_server():
    """Keeps `requests`. Once `open` is set, gives the (status, headers) in `replies`, then 200."""
    with http.server.ThreadingHTTPServer((HOST, 0), _Handler) as server:
        server.url = f"http://{HOST}:{server.server_port}"
        server.requests, server.replies, server.open = [], [], threading.Event()
        server.handle_error = lambda *_: None  # a client may hang up at any point
        server.open.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.open.set()
        server.shutdown()


class Mailbox:
    """Keeps (recipients, message) pairs in `mails`. Answers with `replies`, then accepts."""

    def __init__(self):
        self.port = free_port()
        self.mails, self.replies = [], []

    async def handle_DATA(self, server, session, envelope):
        if self.replies:
            return self.replies.pop(0)
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.mails.append((envelope.rcpt_tos, message))
        return "250 OK"


@contextlib.contextmanager
def mail_server(**options):
    mailbox = Mailbox()
    controller = Controller(mailbox, HOST, mailbox.port, server_hostname="localhost", **options)
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()
