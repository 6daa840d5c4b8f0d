import logging
import subprocess
import sys
import threading

import pyarrow as pa
import pytest

import workbench as wb
from tests.engine.streams.actions.support import action, column, numbers, secret
from workbench.engine.streams.actions import journal, lane


def test_alerts_go_by_row_and_then_as_written(start):
    dispatcher, seen = start(), []
    unsubscribe = dispatcher.subscribe_alerts(seen.append)
    actions = action("alert", "a", "Critical"), action("alert", "b", "n is ${n}")
    dispatcher.run(numbers(2), *actions)
    unsubscribe()
    dispatcher.run([{"level": "info"}], action("alert", "c", "${level}", secret("hunter2")))
    alerts = dispatcher.alerts().to_list()
    assert [(it["channel"], it["severity"], it["message"]) for it in alerts] == [
        ("a", "critical", 'watch: {"n":0}'),
        ("b", "warning", "n is 0"),
        ("a", "critical", 'watch: {"n":1}'),
        ("b", "warning", "n is 1"),
        ("c", "info", "***"),
    ]
    assert seen == [it | {"row": {"n": at // 2}} for at, it in enumerate(alerts[:4])]


def test_interleaved_rules_keep_their_order(start):
    dispatcher = start()
    for n in range(30):
        rows = [{"n": n if n % 5 else str(n)}]
        dispatcher.put(rows, action("alert", "ops", "${rule} ${n}"), rule=f"r{n % 3}")
    assert column(dispatcher.alerts(), "message") == [f"r{n % 3} {n}" for n in range(30)]


def test_a_failing_subscriber_harms_no_other(start):
    dispatcher, seen = start(), []
    dispatcher.subscribe_alerts(lambda alert: sys.exit("stop"))
    dispatcher.subscribe_alerts(seen.append)
    dispatcher.run(numbers(2), action("alert", "ops"))
    assert len(seen) == 2
    assert dispatcher.errors == ["A subscriber raised SystemExit: stop"] * 2


def test_a_log_record_is_one_line(start, caplog):
    caplog.set_level(logging.INFO, "workbench.actions")
    dispatcher = start().run([{"x": "a\nERROR %s"}], action("log", "saw ${x}"))
    assert caplog.messages == [r"saw a\nERROR %s"]
    assert column(dispatcher.logs(), "message") == ["saw a\nERROR %s"]


def test_history_is_recorded_and_not_sent(start, web_server, refusing_port):
    dispatcher = start(database=f"postgresql://127.0.0.1:{refusing_port}/shop")
    actions = [
        action("webhook", secret(web_server.url), secret("token ${n}")),
        action("slack", web_server.url, "${n}"),
        action("email", "ann@example.test", "About ${n}"),
        action("kafka", "topic"),
        action("db_write", "hits"),
    ]
    dispatcher.run(numbers(1_000_000), *actions, send=False)
    assert not web_server.requests
    assert {name: it for name, it in dispatcher.counts.items() if it} == {"unsent": 5_000_000}
    unsent = dispatcher.unsent().to_list()
    assert len(unsent) == journal.KEPT
    assert [(it["target"], it["subject"], it["message"]) for it in unsent[-5:]] == [
        ("***", None, "***"),
        (web_server.url, None, "999999"),
        ("ann@example.test", "About 999999", '{"n":999999}'),
        ("topic", None, '{"n":999999}'),
        ("hits", None, '{"n":999999}'),
    ]


@pytest.mark.parametrize("type", [pa.string_view(), pa.dictionary(pa.int8(), pa.string())], ids=str)
def test_any_layout_of_text_can_be_recorded(start, type):
    chunks = [pa.array([text] * journal.KEPT, type) for text in "ab"]
    rows = pa.table({"x": pa.chunked_array(chunks)})[:-1]
    dispatcher = start().run(rows, action("log", "${x}")).run(rows[:1], action("kafka", "t"))
    assert column(dispatcher.logs(), "message")[:2] == ["a", "b"]
    assert column(dispatcher.failures(), "row") == ['{"x":"a"}']


def test_a_stalled_destination_holds_up_no_other(start, web_server):
    dispatcher, alerted = start(), threading.Event()
    dispatcher.subscribe_alerts(lambda alert: alerted.set())
    web_server.open.clear()
    dispatcher.put(numbers(3), action("webhook", web_server.url), action("alert", "ops"))
    assert alerted.wait(10)
    assert not dispatcher.drain(0.05)
    web_server.open.set()
    assert dispatcher.drain(10)
    assert (dispatcher.counts["sent"], dispatcher.counts["waiting"]) == (3, 0)


def test_a_full_buffer_blocks_and_loses_nothing(start, web_server, monkeypatch):
    monkeypatch.setattr(lane, "MOST_MESSAGES", 5)
    monkeypatch.setattr(lane, "ROWS_AT_ONCE", 2)
    dispatcher, hook = start(), action("webhook", web_server.url, "${n}")
    web_server.open.clear()
    dispatcher.put(numbers(5), hook)
    pusher = threading.Thread(target=dispatcher.put, args=([{"n": 5}], hook))
    pusher.start()
    pusher.join(0.1)
    assert pusher.is_alive()
    web_server.open.set()
    pusher.join()
    assert dispatcher.drain(10)
    assert [request.body for request in web_server.requests] == list("012345")


def test_a_dead_destination_gives_up_its_backlog_visibly(start, silent_port):
    dispatcher = start(timeout=0.02, retries=1)
    dispatcher.run(numbers(500_000), action("webhook", f"http://127.0.0.1:{silent_port}"))
    assert (dispatcher.counts["failures"], dispatcher.counts["waiting"]) == (500_000, 0)
    last = dispatcher.failures().to_list()[-1]
    assert (last["error"], last["row"]) == ("Not tried: the destination is down.", '{"n":499999}')


def test_a_destination_that_was_down_is_used_again(start, web_server):
    web_server.replies += [(503, {})] * 7
    dispatcher = start(retries=1).run(numbers(6), action("webhook", web_server.url, "${n}"))
    assert [request.body for request in web_server.requests] == list("001122345")
    assert column(dispatcher.failures(), "message") == list("0123")


def test_close_accounts_for_every_message(start, silent_port):
    dispatcher = start(timeout=0.1, backoff=30)
    dispatcher.put(numbers(10), action("webhook", f"http://127.0.0.1:{silent_port}"))
    dispatcher.close()
    assert dispatcher.drain(10)
    assert dispatcher.errors[1:] == ["Not tried: the stream was closed."] * 9
    with pytest.raises(wb.StreamError, match="closed"):
        dispatcher.put(numbers(1), action("log"))


def test_waiting_messages_do_not_keep_python_alive(silent_port):
    program = f"""
import workbench as wb
from tests.engine.streams.actions.support import *
Driver(wb.Outlets(timeout=600)).put(numbers(9), action("webhook", "http://127.0.0.1:{silent_port}"))
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=60).returncode == 0
