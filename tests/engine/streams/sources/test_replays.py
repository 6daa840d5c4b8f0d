import random
import threading
import time

import polars as pl
import pytest

import workbench as wb


@pytest.mark.parametrize("speed", [None, 3000])
def test_a_replay_gives_the_rows_of_epl_and_sends_nothing(stream, speed, web_server):
    rng = random.Random(1)
    table = pl.DataFrame([{"timestamp": rng.randrange(600), "v": f"v{n}"} for n in range(2000)])
    text = "SELECT COLLECT(v) AS vs WINDOW TUMBLING(7s) ACTION webhook(@url)"
    bind = {"url": web_server.url}
    rule = stream.rule(text, bind=bind)
    began = time.monotonic()
    assert stream.attach(wb.sources.replay(table, speed=speed)).wait(30)
    assert speed is None or time.monotonic() - began >= 0.19
    stream.flush()
    assert rule.results().to_list() == wb.epl(text, {"events": table}, bind, unit="s").to_list()
    assert (web_server.requests, stream.counts["unsent"]) == ([], len(rule.results()))


def test_windows_close_by_the_replay_clock(stream):
    closed = threading.Event()
    stream.rule("SELECT COUNT(*) WINDOW TUMBLING(1m)").subscribe(lambda row: closed.set())
    table = [{"timestamp": 10**8}, {"timestamp": None}, {"timestamp": 0}]
    stream.attach(wb.sources.replay(table, speed=1000))
    assert closed.wait(30)
    assert (stream.counts["events"], stream.counts["rejected"]) == (1, 1)


@pytest.mark.parametrize("speed", [0, -1, "fast", float("nan")])
def test_a_bad_speed(speed):
    with pytest.raises(wb.StreamError, match="speed"):
        wb.sources.replay([], speed=speed)


def test_a_replay_reorders_the_bytes_of_polars(stream):
    table = pl.DataFrame({"timestamp": [2, 1], "v": [b"second", b"first"]})
    rule = stream.rule("SELECT v")
    assert stream.attach(wb.sources.replay(table, speed=None)).wait(30)
    stream.flush()
    assert [row["v"] for row in rule.results().to_list()] == [b"first", b"second"]
