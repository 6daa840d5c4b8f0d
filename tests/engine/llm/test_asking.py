"""Concurrency, limits, the cache, and calls that end early."""

import _thread
import email.utils
import threading
import time

import pytest

import workbench as wb
from tests.engine.llm.mock import answers, fails, notes, says
from workbench.engine.llm.cache import Answer, AnswerCache
from workbench.engine.llm.providers.replies import retry_after


def errors_of(result):
    return result.to_arrow()["llm_error"].to_pylist()


def test_each_question_is_asked_once_and_finds_its_rows(server):
    server.reply = lambda request: answers(request, reason=request.data["text"])
    rows = [*notes(7), {"note": None}, {"note": " "}, *notes(20)]
    result = server.llm().sentiment(rows, "note")
    texts = [(row["note"] or "").strip() or None for row in rows]
    assert result.to_arrow()["llm_reason"].to_pylist() == texts
    assert result.requests == len(server.requests) == 20


def test_questions_are_out_together_but_no_more_than_allowed(server):
    three, out, most = threading.Barrier(3, timeout=30), [], []

    def reply(request):
        out.append(request)
        most.append(len(out))
        three.wait()
        out.remove(request)
        return answers(request)

    server.reply = reply
    assert errors_of(server.llm(concurrency=3).sentiment(notes(9), "note")) == [None] * 9
    assert max(most) == 3


def test_the_rate_limit_spans_calls_and_retries(server):
    llm = server.llm(requests_per_minute=1200)
    server.reply = lambda r: fails(r, 500) if len(server.requests) == 2 else answers(r)
    llm.sentiment(notes(1), "note")  # loads the client
    started = time.monotonic()
    llm.sentiment(notes(4), "note")
    llm.sentiment(notes(6), "note")
    assert len(server.requests) == 7
    assert server.requests[-1].arrived - started >= 5 * 0.05


@pytest.mark.parametrize("header", [{"Retry-After": "0.3"}, {"retry-after-ms": "300"}])
def test_retry_after_is_honoured(server, header):
    def reply(request):
        return (
            fails(request, 429, headers=header) if len(server.requests) == 1 else answers(request)
        )

    server.reply = reply
    assert errors_of(server.llm().sentiment(notes(1), "note")) == [None]
    assert server.requests[1].arrived - server.requests[0].arrived >= 0.3


def test_retry_after_as_a_date_or_nonsense():
    date = email.utils.formatdate(time.time() + 1000, usegmt=True)
    assert 900 < retry_after({"retry-after": date}) <= 1000
    assert retry_after({"retry-after": "soon"}) is retry_after({"retry-after": "nan"}) is None


def test_a_very_long_pause_is_an_error(server):
    server.reply = lambda request: fails(request, 429, headers={"Retry-After": "3600"})
    with pytest.raises(wb.LLMError, match="pause of 3,600 s"):
        server.llm().sentiment(notes(1), "note")


def test_the_cap_is_checked_before_anything_is_sent(server):
    llm = server.llm(max_requests=3)
    with pytest.raises(wb.LimitError, match="more than 3 requests"):
        llm.sentiment(notes(4), "note")
    assert server.requests == []
    result = llm.sentiment(notes(4) + notes(4)[3:], "note", top=1)
    assert [error is None for error in errors_of(result)] == [False, False, False, True, True]
    assert llm.sentiment(notes(4), "note").requests == 3  # a cached answer is no request


def test_retries_count_towards_the_cap(server):
    server.reply = lambda request: fails(request, 500)
    with pytest.raises(wb.LLMError, match="500"):
        server.llm(max_requests=3).sentiment(notes(2), "note")
    assert len(server.requests) == 3


def test_a_model_that_only_talks_nonsense_is_not_asked_everything(server):
    server.reply = lambda request: says(request, "Bananas")
    with pytest.raises(wb.LLMError, match="Bananas"):
        server.llm(concurrency=1).sentiment(notes(50), "note")
    assert len(server.requests) == 10


def test_answers_outlive_an_outage(server):
    server.reply = lambda r: answers(r) if len(server.requests) <= 4 else fails(r, 529)
    llm = server.llm("anthropic", concurrency=1, retries=1)
    with pytest.raises(wb.LLMError, match="4 answers"):
        llm.sentiment(notes(9), "note")
    reasons = ["The server answered 529: No."] * 3 + ["Not answered: the call stopped first."] * 2
    assert errors_of(llm.last) == [None] * 4 + reasons
    server.reply = answers
    assert server.llm("anthropic", key="another-key").sentiment(notes(9), "note").requests == 5


def test_an_interrupt_keeps_even_the_answer_on_its_way(server):
    interrupted = threading.Event()

    def reply(request):
        if len(server.requests) == 3:
            _thread.interrupt_main()
            interrupted.wait(30)
        return answers(request)

    server.reply = reply
    llm = server.llm(concurrency=1)
    with pytest.raises(KeyboardInterrupt):
        llm.sentiment(notes(6), "note")
    assert errors_of(llm.last).count(None) == 2
    threading.Timer(0.1, interrupted.set).start()
    assert errors_of(llm.sentiment(notes(6), "note")) == [None] * 6
    assert len(server.requests) == 6


def test_what_the_cache_tells_apart(server):
    def requests(provider="openai", **options):
        return server.llm(provider, **options).sentiment(notes(1), "note").requests

    assert [requests(), requests(), requests(model="n"), requests("azure")] == [1, 0, 1, 1]
    assert requests(cache_seconds=0) == 1
    assert [requests("llama.cpp", model=None), requests("llama.cpp", model=None)] == [1, 1]
    assert requests(model="brief", cache_seconds=0.02) == 1
    time.sleep(0.03)
    assert requests(model="brief") == 1
    wb.LLM.clear_cache()
    assert requests() == 1


def test_the_cache_is_bounded():
    cache = AnswerCache(size=2)
    for key in range(3):
        cache.put(key, Answer({}, "m"), 60)
    assert [cache.get(key, 60) is not None for key in range(3)] == [False, True, True]


def test_a_question_that_is_too_long_is_not_cut(server):
    [error] = errors_of(server.llm().sentiment([{"note": "bad " * 30_000}], "note"))
    assert "more than 100,000 characters" in error
    assert server.requests == []
