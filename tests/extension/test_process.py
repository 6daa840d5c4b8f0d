import base64
import json
import re
from random import Random

import pandas as pd
import pytest

import workbench as wb
from tests.engine.process.drawing_support import HOSTILE, log_of, parts_of, random_traces
from workbench.engine.errors import ProcessError

TRACES = ["abcd", "abcd", "abcd", "acd", "abbd", "e"]
VIEWS = ["map", "variants", "cases", "dots", "petri", "bpmn"]
WIDGET = "application/vnd.jupyter.widget-view+json"


@pytest.fixture(scope="module")
def log():
    return log_of(TRACES)


@pytest.fixture(scope="module")
def model():
    return log_of(["abcd"]).discover()


def cases_of(log):
    return log.cases.to_arrow()["case"].to_pylist()


def assert_code_gives_the_log(shell, widget):
    exec(widget.code, shell.user_ns)
    assert shell.user_ns["filtered"].to_pm4py().equals(widget.log.to_pm4py())


@pytest.mark.parametrize(
    ("choice", "kept"),
    [
        ({"activity": "b"}, [0, 1, 2, 4]),
        ({"path": ["a", "c"]}, [3]),
        ({"path": ["b", "b"]}, [4]),
        ({"path": [None, "e"]}, [5]),
        ({"path": ["d", None]}, [0, 1, 2, 3, 4]),
        ({"path": ["a", "d"], "among": ["a", "c", "d"]}, [4]),
        ({"path": [None, None], "among": ["a"]}, [5]),
        ({"variant": list("abcd")}, [0, 1, 2]),
        ({"case": 3}, [3]),
        ({"deviation": ["b", "skipped"]}, [3, 5]),
        ({"deviation": [None, None]}, [3, 4, 5]),
    ],
    ids=str,
)
def test_a_filter_keeps_or_excludes_its_cases(shell, log, model, choice, kept):
    shell.user_ns |= {"orders": log, "rules": model}
    widget = wb.ProcessMap(log, model=model, filters=[choice])
    assert cases_of(widget.log) == kept
    assert_code_gives_the_log(shell, widget)
    widget.filters = [choice | {"exclude": True}]
    assert cases_of(widget.log) == sorted(set(range(len(TRACES))) - set(kept))
    assert_code_gives_the_log(shell, widget)


@pytest.mark.parametrize("seed", range(12))
def test_a_click_keeps_as_many_cases_as_the_map_says(shell, click, seed):
    random = Random(seed)
    traces = random_traces(random, 7)
    if seed % 3 == 0:
        traces = [[int(name.split()[1]) for name in trace] for trace in traces]
    shell.user_ns["orders"] = log_of(traces)
    widget = wb.explore(shell.user_ns["orders"], activities=random.randint(1, 7), paths=100)
    for _ in range(3):
        part = random.choice(list(parts_of(widget.svg)))
        widget.selected = {"path": part} if isinstance(part, tuple) else {"activity": part}
        (facts,) = widget._screen["detail"]["facts"]
        assert "error" not in click(widget, "_filter", exclude=False)
        assert len(cases_of(widget.log)) == int(facts["Cases"].split()[0])
        assert_code_gives_the_log(shell, widget)


def test_variants_filter_and_undo(log, click):
    widget = wb.explore(log, view="variants")
    assert [row["cases"] for row in widget._screen["content"]["rows"]] == [3, 1, 1, 1]
    click(widget, "_select_variant", number=1)
    click(widget, "_filter", exclude=True)
    assert cases_of(widget.log) == [3, 4, 5]
    widget.undo()
    assert widget.log is log
    widget.redo()
    assert cases_of(widget.log) == [3, 4, 5]
    click(widget, "_remove_filter", position=0)
    assert widget.log is log


def test_removing_events_keeps_the_cases(log, click):
    widget = wb.explore(log, selected={"activity": "b"})
    click(widget, "_filter", exclude=True, events=True)
    assert len(cases_of(widget.log)) == len(TRACES)
    assert "b" not in parts_of(widget.svg)


def test_a_discovered_model_does_not_follow_its_own_deviations(shell):
    shell.user_ns["orders"] = log = log_of(["abc"] * 20 + ["ac"])
    widget = wb.explore(log, view="petri", filters=[{"deviation": ["b", "skipped"]}])
    assert cases_of(widget.log) == [20]
    assert parts_of(widget.svg)["b"] == ["b", "skipped in 1"]
    assert_code_gives_the_log(shell, widget)


@pytest.mark.parametrize("view", VIEWS)
def test_each_view_draws_odd_logs(log, view):
    odd = [log_of([HOSTILE]), log_of([[1, 2], [2]]), log_of(["a"]), log.filter_length(99)]
    for each in odd:
        widget = wb.explore(each, view=view)
        assert json.loads(json.dumps(widget._screen, allow_nan=False))["view"] == view
        assert re.findall("<img|<script", widget.static_html()) == ["<img"]


def test_code_keeps_hostile_names_as_text(shell):
    shell.user_ns["orders"] = log = log_of([HOSTILE, ["other"]])
    widget = wb.explore(log, filters=[{"activity": name} for name in HOSTILE])
    assert cases_of(widget.log) == [0]
    assert_code_gives_the_log(shell, widget)


def test_a_log_without_times_has_no_durations():
    events = pd.DataFrame({"case": [1, 1], "activity": ["a", "b"]})
    widget = wb.ProcessMap(wb.EventLog(events, timestamp=None))
    with pytest.raises(wb.WorkbenchError, match="median"):
        widget.measure = "median"
    assert widget.measure == "events"
    for view in set(VIEWS) - {"dots"}:
        widget.view = view
        assert widget._screen["view"] == view


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"filters": [{"activity": "nothing"}]}, "nothing"),
        ({"filters": [{"path": "ab"}]}, "not something to choose"),
        ({"filters": [{"path": ["a", "b"], "among": "ab"}]}, "not something to choose"),
        ({"filters": [{"variant": [None]}]}, "no activity"),
        ({"filters": [{"deviation": ["a", "lost"]}]}, "lost"),
        ({"selected": {"deviation": [None, "lost"]}}, "lost"),
        ({"selected": {"path": ["d", "a"]}}, "d → a"),
        ({"activitis": 3}, "activities"),
    ],
    ids=str,
)
def test_a_mistake_is_named_and_changes_nothing(log, state, message):
    widget = wb.explore(log)
    before = widget._screen
    with pytest.raises(wb.WorkbenchError, match=message):
        widget.update(**state)
    assert (widget._screen, widget.filters, widget.selected) == (before, [], None)


def test_a_comparison_lists_its_largest_differences(log):
    widget = wb.explore(log.compare(log_of(["e", "e", "abcd"]), names=("web", "phone")))
    notes = {it["text"]: it["note"] for it in widget._screen["content"]["notable"]["entries"]}
    assert notes["e"] == "17% of web, 67% of phone"
    for name in ("log", "code", "model", "conformance"):
        with pytest.raises(ProcessError, match="two logs"):
            getattr(widget, name)


def test_export_writes_the_picture_on_screen(log, tmp_path):
    widget = wb.explore(log, activities=2, paths=0)
    widget.export(tmp_path / "map.svg")
    drawn = parts_of((tmp_path / "map.svg").read_text(encoding="utf-8"))
    assert drawn == parts_of(widget._screen["picture"]["svg"])
    assert [key for key in drawn if isinstance(key, str)] == ["a", "b"]


def test_each_display_leaves_a_picture(shell, log, model):
    query = 'FOR trace IN [["a", "b"], ["a", "c"]] RETURN DISCOVER_PROCESS(trace, "inductive")'
    checks = [log.align(model), log.replay(model)]
    for shown in (log, model, *checks, log.compare(log), wb.aql(query)):
        data, _ = shell.display_formatter.format(shown)
        assert WIDGET in data
        (picture,) = re.findall('base64,([^"]+)', data["text/html"])
        assert parts_of(base64.b64decode(picture)).keys() >= {"a", "b", "c"}
        assert shell.display_formatter.format(shown)[0]["text/html"] == data["text/html"]
