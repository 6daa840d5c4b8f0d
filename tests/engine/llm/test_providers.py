"""Each provider's requests, replies and errors."""

import itertools
import json
import sys
import time

import pytest

import workbench as wb
from tests.engine.llm.mock import KEY, MODEL, PROVIDERS, Response, answers, fails, notes, says
from tests.servers import refusing_port, silent_port  # noqa: F401
from workbench.engine.errors import MissingExtra

each_provider = pytest.mark.parametrize("provider", PROVIDERS)
VALID = '{"reason": "Fine.", "sentiment": "positive", "score": 1}'


def ask(llm):
    [row] = llm.sentiment(notes(1), "note").to_list()
    return row


def assert_no_answer(row, reason):
    assert reason in row.pop("llm_error")
    assert {value for name, value in row.items() if name.startswith("llm_")} == {None}


@pytest.mark.parametrize(
    ("provider", "path", "limit"),
    [
        ("openai", "/v1/chat/completions", "max_completion_tokens"),
        ("llama.cpp", "/v1/chat/completions", "max_tokens"),
        ("anthropic", "/v1/messages", "max_tokens"),
        (
            "azure",
            "/openai/deployments/m/chat/completions?api-version=2024-10-21",
            "max_completion_tokens",
        ),
    ],
)
def test_the_request_is_what_the_preview_shows(server, provider, path, limit):
    row = ask(server.llm(provider, max_tokens=99))
    [request] = server.requests
    [shown] = wb.LLM().sentiment(notes(1), "note", preview=True).to_list()
    assert (request.path, request.body[limit], request.body["model"]) == (path, 99, "m")
    assert request.body["messages"][-1] == {"role": "user", "content": shown["data"]}
    assert request.instructions == shown["instructions"]
    assert request.schema == json.loads(shown["schema"])
    header = {"api-key": KEY} if provider == "azure" else {"authorization": f"Bearer {KEY}"}
    assert header.items() <= request.headers.items()
    assert ("anthropic-version" in request.headers) == (provider == "anthropic")
    assert row == {
        "note": "note 0",
        "llm_reason": "Some words.",
        "llm_sentiment": "negative",
        "llm_score": -0.5,
        "llm_model": MODEL,
        "llm_error": None,
    }


@pytest.mark.parametrize(
    ("provider", "options", "reason"),
    [
        ("openai", {"refusal": "I cannot help."}, "refused: I cannot help."),
        ("openai", {"stop": "length"}, "cut short"),
        ("llama.cpp", {"stop": "length"}, "cut short"),
        ("azure", {"stop": "content_filter"}, "content filter"),
        ("anthropic", {"stop": "refusal"}, "refused"),
        ("anthropic", {"stop": "max_tokens"}, "cut short"),
        ("anthropic", {"stop": "schema_enforcement_failed"}, "stopped early"),
    ],
)
def test_a_refused_or_cut_answer_is_null_even_if_it_parses(server, provider, options, reason):
    server.reply = lambda request: says(request, VALID, **options)
    assert_no_answer(ask(server.llm(provider)), reason)
    assert len(server.requests) == 1


@each_provider
def test_junk_replies(server, provider):
    llm = server.llm(provider)
    empty = {
        "choices": [{"message": {"content": None}}],
        "content": None,
        "stop_reason": "end_turn",
    }
    for body in (b"<html>Hello</html>", b"", b"\xff", [], {"choices": []}, empty, b"[" * 100_000):
        server.reply = lambda request, body=body: Response(200, body)
        assert_no_answer(ask(llm), "not in the format")


def test_answers_that_break_the_schema(server):
    llm = server.llm()
    for values in (
        {"sentiment": "glad"},
        {"sentiment": None},
        {"score": -2},
        {"sentiment": "negative", "score": 1},
        {"score": "0.5"},
        {"score": True},
        {"score": float("nan")},
        {"reason": " "},
        {"reason": "x" * 5000},
        {"reason": "PERSON_7 is cross."},
        {"verdict": "fine"},
    ):
        server.reply = lambda request, values=values: answers(request, **values)
        assert_no_answer(ask(llm), "unusable")
    for text in ("Positive!", "", "[]", "{}", VALID[:-1], f"Sure: {VALID}"):
        server.reply = lambda request, text=text: says(request, text)
        assert_no_answer(ask(llm), "unusable")


@pytest.mark.parametrize("text", [f"```json\n{VALID}\n```", f"<think>{{Hm}}</think>\n{VALID}\n"])
def test_the_wrappings_of_local_models(server, text):
    server.reply = lambda request: says(request, text)
    assert ask(server.llm("llama.cpp"))["llm_sentiment"] == "positive"


def test_control_characters_are_dropped(server):
    server.reply = lambda request: answers(request, reason="a\x1b[2J\ud800b")
    assert ask(server.llm())["llm_reason"] == "a [2J b"


@each_provider
@pytest.mark.parametrize("status", [401, 404])
def test_errors_that_end_the_call(server, provider, status):
    server.reply = lambda request: fails(request, status)
    with pytest.raises(wb.LLMError, match=f"{provider} at {server.url}.* {status}"):
        server.llm(provider, concurrency=1).sentiment(notes(5), "note")
    assert len(server.requests) == 1


@each_provider
def test_passing_errors_are_retried(server, provider):
    statuses = [429, 529, 503]
    server.reply = lambda request: fails(request, statuses.pop()) if statuses else answers(request)
    result = server.llm(provider).sentiment(notes(1), "note")
    assert result.to_list()[0]["llm_error"] is None
    assert result.requests == len(server.requests) == 4


def test_a_spent_quota_is_not_retried(server):
    server.reply = lambda request: fails(request, 429, "Pay up.", code="insufficient_quota")
    with pytest.raises(wb.LLMError, match="Pay up"):
        ask(server.llm())
    assert len(server.requests) == 1


@each_provider
def test_a_rejected_question_spares_the_others(server, provider):
    def reply(request):
        is_rejected = request.data["text"] == "note 1"
        return fails(request, 400, "The prompt is too long.") if is_rejected else answers(request)

    server.reply = reply
    errors = server.llm(provider).sentiment(notes(3), "note").to_arrow()["llm_error"].to_pylist()
    assert errors == [None, "The server answered 400: The prompt is too long.", None]


@each_provider
def test_a_server_that_is_down_or_silent(provider, refusing_port, silent_port):  # noqa: F811
    for port, reason in ((refusing_port, "connection failed"), (silent_port, "within 0.05 s")):
        llm = wb.LLM(provider, model="m", url=f"http://127.0.0.1:{port}", timeout=0.05, retries=0)
        with pytest.raises(wb.LLMError, match=reason):
            ask(llm)


@pytest.mark.parametrize("status", [200, 500])
def test_a_reply_without_end(server, status):
    def trickle():
        while True:
            time.sleep(0.01)
            yield b" "

    server.reply = lambda request: Response(status, trickle())
    with pytest.raises(wb.LLMError, match=r"within 0\.2 s"):
        ask(server.llm(timeout=0.2, retries=0))
    server.reply = lambda request: Response(status, itertools.repeat(b" " * 65_536))
    with pytest.raises(wb.LLMError, match="larger than"):
        ask(server.llm(retries=0))


def test_without_the_extra_only_previews_work(server, monkeypatch):
    for module in ("openai", "anthropic", "pydantic", "httpx2"):
        monkeypatch.setitem(sys.modules, module, None)
    assert len(server.llm().sentiment(notes(2), "note", preview=True)) == 2
    with pytest.raises(MissingExtra, match="`llm` extra"):
        ask(server.llm())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": None}, "Name the model"),
        ({"url": "127.0.0.1:80"}, "must look like"),
        ({"url": "http://127.0.0.1:port"}, "must look like"),
        ({"api_version": "1"}, "only for Azure"),
        ({"key": 7}, "`key` must be text"),
        ({"timeout": 0}, "`timeout`"),
        ({"retries": 1.5}, "`retries`"),
        ({"concurrency": 0}, "`concurrency`"),
        ({"requests_per_minute": float("nan")}, "`requests_per_minute`"),
    ],
)
def test_wrong_options(server, options, message):
    with pytest.raises(wb.LLMError, match=message):
        server.llm(**options)
