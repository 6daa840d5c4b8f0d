import asyncio
import itertools
import queue
import threading
import time

import pandas as pd
import pytest

import workbench as wb

PATIENCE = 30


def events(count):
    return ({"timestamp": n, "n": n} for n in range(count))


async def async_events(count):
    for event in events(count):
        yield event


def test_every_event_arrives_in_order_and_in_batches(stream, rows):
    source = stream.attach(events(30_000))
    assert source.wait(PATIENCE)
    assert rows("n") == list(range(30_000))
    assert (source.state, source.counts["read"]) == ("ended", 30_000)
    assert source.counts["batches"] < 3000


def test_items_may_be_reused_dicts_lists_tables_or_nonsense(stream, rows):
    def mixed():
        event = {}
        for n in range(3):
            event |= {"timestamp": n, "n": n}
            yield event
        yield [{"timestamp": 3, "n": 3}]
        yield pd.DataFrame({"timestamp": [4, 5], "n": [4, 5]})
        yield from ("text", {"n": 6}, {"timestamp": time.time() + 3 * 86_400})
        yield {"timestamp": 6, "n": 6}

    stream.attach(mixed()).wait(PATIENCE)
    assert rows("n") == list(range(7))
    assert stream.counts["rejected"] == 3


def test_a_failure_keeps_what_came_before(stream, rows):
    def failing():
        yield from events(2)
        raise KeyError("gone")

    source = stream.attach(failing())
    with pytest.raises(wb.StreamError, match="KeyError"):
        source.wait(PATIENCE)
    assert (source.state, rows("n")) == ("failed", [0, 1])


def test_async_iterator_on_a_loop_of_its_own(stream, rows):
    assert stream.attach(async_events(20_000)).wait(PATIENCE)
    assert rows("n") == list(range(20_000))


def test_async_iterator_on_the_running_loop(stream, rows):
    async def main():
        source = stream.attach(async_events(20_000))
        with pytest.raises(wb.StreamError, match="await"):
            source.wait()
        await source

    asyncio.run(main())
    assert rows("n") == list(range(20_000))


def test_stopping_cancels_an_async_iterator(stream):
    closed = threading.Event()

    async def silent():
        try:
            yield await asyncio.Future()
        finally:
            closed.set()

    source = stream.attach(silent())
    source.catch_up(PATIENCE)
    source.stop()
    assert closed.wait(PATIENCE)


def test_a_paused_source_pulls_only_a_bufferful_and_loses_nothing():
    pulled = itertools.count()
    with wb.Stream(unit="s", buffer=50) as stream:
        rule = stream.rule("SELECT n WATERMARK 0s")
        stream.pause()
        source = stream.attach({"timestamp": n, "n": n} for n in pulled)
        assert not source.wait(0.1)
        assert (source.state, stream.counts["events"]) == ("paused", 0)
        stream.flush()
    assert [row["n"] for row in rule.results().to_list()] == list(range(50))
    assert next(pulled) == 50


def test_dropping_is_counted():
    with wb.Stream(unit="s", buffer=10, overflow="drop") as stream:
        rule = stream.rule("SELECT n WATERMARK 0s")
        rule.subscribe(lambda rows: time.sleep(0.01), batches=True)
        stream.attach(events(2000)).wait(PATIENCE)
        assert stream.counts["dropped"] == 2000 - len(rule.results()) > 0


def test_live_sources_ask_for_a_watermark(stream):
    stream.rule("NAME strict SELECT *")
    with pytest.raises(wb.StreamError, match="`strict` needs a WATERMARK"):
        stream.attach(events(1))
    stream.rule("NAME strict SELECT * WATERMARK 1s")
    stream.attach(iter(queue.Queue().get, None))
    with pytest.raises(wb.StreamError, match="WATERMARK"):
        stream.rule("SELECT *")
    stream.rule("NAME fed SELECT * FROM strict")
    assert list(stream.rules) == ["strict", "fed"]


def test_time_passes_only_while_every_source_is_idle(stream, web_server):
    closed, feed = threading.Event(), queue.Queue()
    text = "SELECT COUNT(*) WINDOW TUMBLING(100ms) WATERMARK 0s ACTION webhook(@url)"
    stream.rule(text, bind={"url": web_server.url}).subscribe(lambda row: closed.set())
    other = stream.attach(iter(queue.Queue().get, None))
    other.pause()
    stream.attach(iter(feed.get, None))
    feed.put({"timestamp": 0})
    assert not closed.wait(0.4)
    other.resume()
    assert closed.wait(PATIENCE)
    stream.flush()
    assert len(web_server.requests) == 1


def test_a_stream_made_again_takes_over(stream, rows, caplog):
    feed = queue.Queue()
    iterator = iter(feed.get, None)
    old = stream.attach(iterator)
    assert wb.sources.running() == [old]
    with wb.Stream("watched", unit="s") as again:
        assert old.state == "stopped"
        assert "has stopped reading" in caplog.text
        rule, source = again.rule("SELECT n WATERMARK 0s"), again.attach(iterator)
        for event in [*events(3), None]:
            feed.put(event)
        assert source.wait(PATIENCE)
        assert (len(rule.results()), rows()) == (3, [])


def test_a_subscriber_can_stop_its_source(stream):
    stream.pause()
    rule = stream.rule("SELECT n WATERMARK 0s")
    source = stream.attach(events(10**9))
    rule.subscribe(lambda rows: source.stop(), batches=True)
    stream.resume()
    assert source.wait(PATIENCE)
    assert source.state == "stopped"


@pytest.mark.parametrize(
    "source", [[{}], pd.DataFrame(), events, 7], ids=lambda it: type(it).__name__
)
def test_what_is_no_source(stream, source):
    with pytest.raises(wb.StreamError, match="not a live source"):
        stream.attach(source)
