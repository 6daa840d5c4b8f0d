import threading
import time

import pytest

import workbench as wb
from workbench.extension.stream import widget
from workbench.extension.stream.readings import Rates

PAIRS = "NAME pairs SELECT SUM(n) AS total PATTERN SEQ(a, b) GROUP BY user WATERMARK 0s"


def event(second, type="a", **fields):
    timestamp = f"2026-03-02T10:00:{second:02}"
    return {"timestamp": timestamp, "type": type, "user": "<u>", "n": second} | fields


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def cells(columns):
    return {column["name"]: column["cells"] for column in columns}


@pytest.fixture
def stream():
    with wb.Stream("shop") as stream:
        yield stream


@pytest.fixture
def watch(monkeypatch):
    monkeypatch.setattr(widget, "REFRESH_SECONDS", 0.01)
    views = []

    def watch(subject, **state):
        views.append(wb.explore(subject, **state))
        return views[-1]

    yield watch
    for view in views:
        view.close()
        view._thread.join()


def test_rows_arrive_with_their_events(stream, watch):
    view = watch(stream.rule(PAIRS), chart="total")
    for second, type in enumerate("abab"):
        stream.push(event(second, type))
    eventually(lambda: view._screen["matches"]["total"] == view._screen["counts"]["rows"] == 2)
    screen = view._screen
    assert cells(screen["matches"]["columns"])["total"] == ["5", "1"]
    behind = cells(screen["matches"]["events"])["n"]
    assert [behind[start:end] for start, end in screen["matches"]["stretches"]] == [
        ["2", "3"],
        ["0", "1"],
    ]
    assert [(it["name"], it["y"]) for it in screen["chart"]["series"]] == [("<u>", [1, 5])]
    assert screen["watermark"] == "2026-03-02 10:00:03"
    assert "events: 4, rows: 2" in view.static_html()
    assert "<u>" not in view.static_html()
    assert view.to_pandas()["total"].tolist() == [1, 5]


def test_late_rejected_and_failed_can_be_read(stream, watch):
    stream.rule(PAIRS).subscribe(lambda row: 1 / 0)
    stream.push([event(5), event(6, "b"), event(1), event(7) | {"timestamp": "soon"}])
    view = watch(stream)
    expected = {"late": ("n", "1"), "rejected": ("event", "soon"), "failures": ("error", "Zero")}
    for kind, (column, text) in expected.items():
        view.records = kind
        assert view._screen["counts"][kind] == 1
        assert text in cells(view._screen["records"]["columns"])[column][0]


def test_a_missing_field_is_a_warning_and_then_the_rules_error(stream, watch):
    view = watch(stream.rule("WHERE usr = 'x'"))
    stream.push(event(1))
    eventually(lambda: "`usr`, which no event" in view.static_text())
    with pytest.raises(wb.QueryError):
        stream.flush()
    view._thread.join()
    assert view._screen["state"] == "failed"
    assert "Did you mean `user`" in view.static_text()


def test_choices_that_cannot_be_drawn_are_refused(stream, watch):
    stream.rule(PAIRS)
    stream.push(event(1))
    view = watch(stream)
    with pytest.raises(wb.StreamError, match="mean `total`"):
        view.chart = "totl"
    with pytest.raises(wb.StreamError, match="mean `pairs`"):
        view.rule = "pair"
    assert (view.chart, view.rule) == (None, None)


def test_a_view_outlives_the_rule_that_it_shows(stream, watch, click):
    stream.rule("NAME all SELECT type")
    stream.rule(PAIRS)
    view = watch(stream, rule="pairs", chart="total")
    stream.push(event(1))
    stream.remove("pairs")
    eventually(lambda: view._screen["rule"] == "all")
    assert "error" not in click(view, "update", records="late")


def test_pause_and_stop(stream, watch, click):
    rule = stream.rule(PAIRS)
    view = watch(rule)
    click(view, "_pause", paused=True)
    stream.push(event(1))
    time.sleep(0.05)
    assert (view._screen["state"], view._screen["counts"]["events"]) == ("paused", 0)
    click(view, "_pause", paused=False)
    assert (view._screen["state"], view._screen["counts"]["events"]) == ("running", 1)
    click(view, "stop")
    view._thread.join()
    assert (view._screen["state"], stream.rules, stream.is_ended) == ("stopped", {}, False)


def test_the_button_resumes_sources_that_code_has_paused(stream, watch, click):
    rule = stream.rule(PAIRS)
    stream.pause()
    source = stream.attach(wb.sources.replay([event(1), event(2, "b")]))
    view = watch(rule)
    assert (view._screen["state"], view._screen["sources"]) == ("paused", ["replay: paused"])
    click(view, "_pause", paused=False)
    assert source.wait(30)
    eventually(lambda: view._screen["counts"]["rows"] == 1)


def test_a_source_that_fails_shows_why(stream, watch):
    view = watch(stream)
    stream.attach(event(1 // divisor) for divisor in (1, 0))
    eventually(lambda: "ZeroDivisionError" in view.static_text())


def test_a_quiet_stream_sends_nothing(stream, watch):
    rule = stream.rule(PAIRS)
    stream.push([event(1), event(2, "b")])
    view, screens = watch(rule), []
    view.observe(screens.append, "_screen")
    time.sleep(0.1)
    assert screens == []


def test_a_stuck_subscriber_holds_up_neither_the_view_nor_the_kernel(stream, watch, monkeypatch):
    monkeypatch.setattr(widget, "PATIENCE_SECONDS", 0.02)
    monkeypatch.setattr(widget, "STUCK_SECONDS", 0.05)
    rule, entered, release = stream.rule(PAIRS), threading.Event(), threading.Event()
    rule.subscribe(lambda row: (entered.set(), release.wait(30)))
    threading.Thread(target=stream.push, args=[[event(1), event(2, "b")]]).start()
    entered.wait()
    view = watch(rule, records="rejected")
    eventually(lambda: "stuck" in view.static_text())
    view.stop()
    assert view._screen["counts"]["rows"] == 1
    release.set()
    view._thread.join()
    assert (view._screen["state"], view._screen["matches"]["total"]) == ("stopped", 1)


def test_rates_follow_the_totals_and_rest_at_zero():
    rates = Rates()
    for tick in range(9):
        rates.add(tick / 4, 25 * tick, tick)
    assert rates.now == (100, 4)
    for tick in range(9, 40):
        rates.add(tick / 4, 200, 0)  # the rule was removed
    assert rates.now == (0, 0)
    assert rates.points[-1][0] == 3
    assert min(point[2] for point in rates.points) == 0
