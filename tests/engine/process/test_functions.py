"""DISCOVER_PROCESS, and logs as tables of queries."""

import random
import subprocess
import sys

import pandas as pd
import pytest

import workbench as wb
from workbench.engine.process.discovery import ALGORITHMS, discover
from workbench.engine.process.traces import Traces

EVENTS = pd.DataFrame(
    {
        "case_id": [1, 2, 1, 2, 1, 3, 3],
        "activity": ["open", "open", "check", "close", "close", "open", "close"],
        "user_id": ["kim"] * 5 + ["lou"] * 2,
        "timestamp": pd.date_range("2026-03-01", periods=7, freq="h"),
    }
)
TRACES = "FOR e IN events COLLECT id = e.case_id INTO trace = e.activity\n"


@pytest.fixture
def run(workspace):
    return lambda query, **bind: workspace.aql(query, {"events": EVENTS}, bind).to_list()


def test_example_of_the_guide(workspace):
    query = """-- Process mining from AQL
        FOR event IN audit_log
          FILTER event.user_id == @userId
          COLLECT caseId = event.case_id
          INTO eventSequence = event.activity
          RETURN DISCOVER_PROCESS(eventSequence, "heuristic")"""
    (model,) = workspace.aql(query, {"audit_log": EVENTS}, {"userId": "lou"}).to_list()
    assert wb.ProcessModel.from_pnml(model["pnml"]).activities == ["close", "open"]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("noise", [None, 0.3])
def test_same_model_as_from_python(run, algorithm, noise):
    rng = random.Random(5)
    traces = [rng.choices("abcde", [9, 5, 3, 1, 1], k=rng.randint(0, 5)) for _ in range(200)]
    expected = {
        "algorithm": algorithm,
        "activities": list("abcde"),
        "start_activities": sorted({trace[0] for trace in traces if trace}),
        "end_activities": sorted({trace[-1] for trace in traces if trace}),
        "pnml": discover(Traces.of(traces), algorithm, noise=noise).to_pnml(),
    }
    for query in ("FOR t IN @log RETURN {}(t, @how, @noise)", "RETURN {}(@log, @how, @noise)"):
        query = query.format("DISCOVER_PROCESS")
        assert run(query, log=traces, how=algorithm, noise=noise) == [expected]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (TRACES + 'RETURN DISTINCT LENGTH($(trace, "alpha").activities)', [3]),
        (TRACES + 'SORT id DESC LIMIT 1 RETURN $(trace, "alpha").activities', [["close", "open"]]),
        (TRACES + 'LET m = $(trace, "alpha") RETURN LENGTH(m.activities)', [3, 2, 2]),
        (TRACES + 'FILTER "check" IN $(trace, "alpha").activities RETURN id', [1]),
        (f'RETURN ({TRACES} RETURN LENGTH($(trace, "alpha").activities))', [[3, 2, 2]]),
        (TRACES + 'RETURN LENGTH($([trace], "alpha").activities)', [3, 2, 2]),
        (
            f'LET how = "alpha" {TRACES} RETURN {{ how, n: LENGTH(events),'
            " a: $(trace, how).end_activities, b: $(REVERSE(trace), how).end_activities }",
            [{"how": "alpha", "n": 7, "a": ["close"], "b": ["open"]}],
        ),
        (
            f"LET log = ({TRACES} RETURN trace)"
            ' FOR how IN ["alpha", "inductive"] RETURN $(log, how).algorithm',
            ["alpha", "inductive"],
        ),
        (
            "FOR e IN events COLLECT user = e.user_id, id = e.case_id INTO trace = e.activity"
            ' COLLECT who = user INTO log = trace RETURN $(log, "heuristic").activities',
            [["check", "close", "open"], ["close", "open"]],
        ),
        ('RETURN [["a"], ["b"]][* RETURN $(CURRENT, "alpha").activities]', [[["a"], ["b"]]]),
        ('RETURN $([[10, 2], [2, 9]], "inductive").activities', [[2, 9, 10]]),
        ('FOR t IN [null, [null, "b", null], []] RETURN $(t, "alpha").start_activities', [["b"]]),
        ('FOR t IN [null, ["b"]] LET m = $(t, "alpha") RETURN m.activities', [None, ["b"]]),
        ('FOR t IN [null, [["b"], null]] RETURN $(t, "alpha").activities', [None, ["b"]]),
        ('RETURN $(["<a> & \\"b\\"", "é"], "alpha").activities', [['<a> & "b"', "é"]]),
    ],
)
def test_query(run, query, expected):
    assert run(query.replace("$", "DISCOVER_PROCESS")) == expected


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("rows", [TRACES + "FILTER id > 9", "FOR trace IN []", "LET trace = []"])
def test_empty_input_gives_one_empty_model(run, rows, algorithm):
    (model,) = run(f"{rows} RETURN DISCOVER_PROCESS(trace, @how)", how=algorithm)
    assert model["activities"] == model["start_activities"] == model["end_activities"] == []
    assert wb.ProcessModel.from_pnml(model["pnml"]).activities == []


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ('{ id, m: $(trace, "alpha") }', "cannot use `id`"),
        ('{ m: $(trace, "alpha"), n: LENGTH(trace) }', "cannot use `trace`"),
        ('{ m: $(trace, "alpha"), n: COUNT() OVER () }', "a value of each row"),
        ('{ m: $(trace, "alpha"), n: (FOR e IN 1..id RETURN e) }', "cannot use `id`"),
        ('$(trace, id > 1 ? "alpha" : "inductive")', "cannot use `id`"),
        ('[id, $(trace, "alpha")]', "cannot use `id`"),
        ('$(trace, "inductiv")', "Did you mean `inductive`"),
        ("$(trace, null)", "algorithm `null`"),
        ("$(trace, 1)", "not a number"),
        ("$(trace)", "takes 2 to 3 arguments"),
        ('$(id, "alpha")', "an array of activities"),
        ('$([{ id }], "alpha")', "not objects"),
        ('$(trace, "inductive", 2)', "from 0 to 1"),
        ('$(trace, "alpha") OVER ()', "OVER"),
    ],
)
def test_mistake(run, value, words):
    with pytest.raises(wb.QueryError, match=words) as caught:
        run(f"{TRACES}RETURN {value}".replace("$", "DISCOVER_PROCESS"))
    assert "DISCOVER_PROCESS" in caught.value.message
    assert caught.value.line == 2


def test_misspelt_name_is_suggested(run):
    with pytest.raises(wb.QueryError, match="Did you mean `DISCOVER_PROCESS`"):
        run('RETURN DISCOVER_PROCES(["a"], "alpha")')


def test_explain_mines_nothing(workspace):
    query = TRACES + 'RETURN DISCOVER_PROCESS(trace, "no such miner").activities'
    steps = workspace.explain(query, {"events": EVENTS}).steps
    assert steps[0].description.startswith("scan events")


def test_result_is_a_log(workspace):
    result = workspace.aql('FOR e IN events FILTER e.user_id == "kim" RETURN e', {"events": EVENTS})
    variants = [row["variant"] for row in wb.EventLog(result).variants().to_list()]
    assert variants == [["open", "check", "close"], ["open", "close"]]


def test_log_and_its_results_are_tables(workspace):
    log = wb.EventLog(EVENTS)
    tables = {"log": log, "cases": log.cases, "variants": log.variants()}
    mined = (
        "FOR e IN log COLLECT c = e.case INTO t = e.activity RETURN DISCOVER_PROCESS(t, @a).pnml"
    )
    for query, expected in [
        (mined, [log.discover("inductive").to_pnml()]),
        ('FOR c IN cases FILTER c.duration > "PT1H" RETURN c.case', [1, 2]),
        ('FOR v IN variants FILTER "check" NOT IN v.variant RETURN v.cases', [2]),
    ]:
        assert workspace.aql(query, tables, {"a": "inductive"}).to_list() == expected


def test_variables_of_a_notebook(tmp_path):
    rows = EVENTS[["case_id", "activity"]].to_dict("records")
    script = tmp_path / "notebook.ipy"
    script.write_text(
        "%load_ext workbench\n"
        "import workbench as wb\n"
        "log = wb.EventLog(ROWS, timestamp=None)\n"
        "cases, variants = log.cases, log.variants()\n"
        "query = 'RETURN [LENGTH(log), LENGTH(cases), LENGTH(variants)]'\n"
        "get_ipython().run_cell_magic('aql', '-o sizes', query)\n"
        "print(sizes.value[0].tolist())\n".replace("ROWS", repr(rows))
    )
    command = [sys.executable, "-m", "IPython", f"--ipython-dir={tmp_path}", script]
    assert b"[7, 3, 2]" in subprocess.run(command, capture_output=True, check=True).stdout


def test_the_result_of_a_query_serves_as_a_model():
    log = wb.EventLog(wb.datasets.order_events())
    query = "FOR e IN log COLLECT id = e.case INTO trace = e.activity RETURN {}"
    found = wb.aql(query.format("DISCOVER_PROCESS(trace, 'inductive', 0.2)"), tables={"log": log})
    expected = log.align(log.discover(noise=0.2)).fitness
    assert log.align(found).fitness == log.align(found.to_list()[0]).fitness == expected < 1

    library = wb.ProcessLibrary({"orders": log.discover(noise=0.2)})
    assert library.similar(found).to_list()[0]["similarity"] == pytest.approx(1)

    with pytest.raises(wb.ProcessError, match="5,000 rows is not one model"):
        log.align(log.cases)
    with pytest.raises(wb.ProcessError, match="has no model"):
        log.align(log.throughput())
