import json
import logging

import pytest

from tests.engine.streams.actions.support import AWKWARD, action, numbers, secret


def test_webhooks_post_json_or_text(start, web_server):
    url = f"{web_server.url}/hook"
    bodies = [(), ('{"said": "${x}"}',), ("said ${x}",)]
    start().run([{"x": AWKWARD}], *(action("webhook", url, *body) for body in bodies))
    row, filled, text = web_server.requests
    assert json.loads(row.body) == {"x": AWKWARD}
    assert json.loads(filled.body) == {"said": AWKWARD}
    assert (row.path, row.headers["Content-Type"]) == ("/hook", "application/json")
    assert text.body == f"said {AWKWARD}"
    assert text.headers["Content-Type"] == "text/plain; charset=utf-8"


def test_slack_markup_comes_only_from_the_template(start, web_server):
    start().run([{"x": '<!channel> & "co"'}], action("slack", web_server.url, "<!here> ${x}"))
    [request] = web_server.requests
    assert json.loads(request.body) == {"text": '<!here> &lt;!channel&gt; &amp; "co"'}


def test_a_retry_keeps_the_order_and_the_key(start, web_server):
    web_server.replies += [(503, {}), (429, {"Retry-After": "0"})]
    dispatcher = start().run(numbers(2), action("webhook", web_server.url, "${n}"))
    assert [request.body for request in web_server.requests] == list("0001")
    keys = [request.headers["Idempotency-Key"] for request in web_server.requests]
    assert keys[0] == keys[1] == keys[2] != keys[3]
    assert (dispatcher.counts["sent"], dispatcher.errors) == (2, [])


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (404, "404 Not Found: about /hook"),
        (302, "302 Found, and redirects are not followed."),
        (307, "307 Temporary Redirect, and redirects are not followed."),
    ],
)
def test_a_refusal_is_not_tried_again(start, web_server, status, error):
    web_server.replies.append((status, {"Location": f"{web_server.url}/elsewhere"}))
    dispatcher = start().run(numbers(2), action("webhook", f"{web_server.url}/hook"))
    assert [request.path for request in web_server.requests] == ["/hook", "/hook"]
    assert dispatcher.errors == [f"The server answered {error}"]


def test_failures_say_why(start, silent_port, refusing_port):
    dispatcher = start(timeout=0.05, retries=0)
    for port in (silent_port, refusing_port):
        dispatcher.run(numbers(1), action("webhook", f"http://127.0.0.1:{port}"))
    assert dispatcher.errors[0] == "The server did not answer within 0.05 s."
    assert "Connection refused" in dispatcher.errors[1]


def test_a_secret_reaches_only_its_destination(start, web_server, refusing_port, caplog):
    caplog.set_level(logging.DEBUG)
    web_server.replies.append((403, {}))
    urls = f"{web_server.url}/hunter2", f"http://127.0.0.1:{refusing_port}/hunter2"
    actions = (action("webhook", secret(url), secret("hunter2 ${n}")) for url in urls)
    dispatcher = start().run(numbers(1), *actions, action("log", secret("hunter2")))
    assert [(it.path, it.body) for it in web_server.requests] == [("/hunter2", "hunter2 0")]
    assert len(dispatcher.failures()) == 2
    assert "hunter2" not in f"{dispatcher.failures().to_list()} {caplog.text}"
