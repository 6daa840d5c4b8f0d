"""The hook for functions that Python computes, tried with functions made for the purpose."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import workbench as wb
from workbench.engine.expressions.functions import domain
from workbench.engine.expressions.functions.kinds import as_text
from workbench.engine.expressions.functions.registry import as_is
from workbench.engine.jobs import current_job
from workbench.engine.tables import types

WORDS = {"words": [{"w": word} for word in ["b", "a", None, "b", "!"]]}
seen = []
spinning = threading.Event()


@domain.define("SHOUT", as_text)
def shout(text):
    def compute(texts):
        seen.extend(texts.to_pylist())
        if "!" in texts.to_pylist():
            raise wb.ProcessError("That is loud already.", hint="Whisper.")
        if "huge" in texts.to_pylist():
            raise wb.LimitError("Too loud.")
        return pc.utf8_upper(texts)

    return domain.Computation(types.STRING, compute, (text,))


@domain.define("SAME", as_is)
def same(value):
    return domain.Computation(value.type, lambda values: values, (value,))


@domain.define("SPIN", as_is)
def spin(value):
    def compute(values):
        spinning.set()
        while True:
            current_job().check()

    return domain.Computation(value.type, compute, (value,))


@pytest.fixture(autouse=True)
def declared(monkeypatch):
    seen.clear()
    spinning.clear()
    for name in ("SHOUT", "SAME", "SPIN"):
        monkeypatch.setitem(domain.DECLARED, name, __name__)


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("RETURN shout(r.w)", ["B", "A", None, "B"]),
        ('FILTER SHOUT(r.w) == "B" RETURN r.w', ["b", "b"]),
        ("SORT SHOUT(r.w) RETURN r.w", [None, "a", "b", "b"]),
        ("COLLECT k = SHOUT(r.w) WITH COUNT INTO n RETURN CONCAT(k, n)", ["1", "A1", "B2"]),
        ("COLLECT AGGREGATE top = SHOUT(MAX(r.w)) RETURN top", ["B"]),
        ("COLLECT AGGREGATE n = SUM(LENGTH(SHOUT(r.w))) RETURN n", [3]),
        ("RETURN COUNT() OVER (PARTITION BY SHOUT(r.w))", [2, 1, 1, 2]),
        ('LIMIT 1 RETURN [r.w, "c"][* RETURN SHOUT(CURRENT)]', [["B", "C"]]),
        ("LIMIT 1 RETURN (FOR i IN 1..2 RETURN SHOUT(CONCAT(r.w, i)))", [["B1", "B2"]]),
    ],
)
def test_anywhere(workspace, rest, expected):
    query = f'FOR r IN words FILTER r.w != "!" {rest}'
    assert workspace.aql(query, WORDS).to_list() == expected


def test_types_survive(workspace):
    value = {"At": pd.Timestamp("2026-03-01", tz="Asia/Tokyo"), "at": [pd.Timedelta(hours=1), None]}
    table = pa.table({"v": [value, None], "nothing": [None, None]})
    query = "FOR r IN t RETURN {{ v: {0}(r.v), nothing: {0}(r.nothing) }}"
    through, direct = (workspace.aql(query.format(name), {"t": table}) for name in ("SAME", ""))
    assert through.to_arrow() == direct.to_arrow()


def test_once_for_each_distinct_text(workspace):
    table = pa.table({"w": ["a", "b"] * 500})
    assert len(workspace.aql("FOR r IN t RETURN SHOUT(r.w)", {"t": table})) == 1000
    assert seen == ["a", "b"]


@pytest.mark.parametrize("rest", ["RETURN  SHOUT(r.w)", "COLLECT SHOUT = SHOUT(r.w) RETURN 1"])
def test_error_points_at_the_call(workspace, rest):
    with pytest.raises(wb.QueryError, match=r"SHOUT failed\. That is loud already") as caught:
        workspace.aql(f"FOR r IN words\n{rest}", WORDS)
    assert (caught.value.line, caught.value.column) == (2, rest.index("SHOUT(") + 1)
    assert caught.value.hint == "Whisper."


def test_limit_stays_a_limit(workspace):
    with pytest.raises(wb.LimitError, match="Too loud"):
        workspace.aql('RETURN SHOUT("huge")')


@pytest.mark.parametrize("query", ["RETURN SPIN(1)", "FOR i IN 1..9 RETURN SPIN(i)"])
def test_time_out_and_interrupt(workspace, query):
    def interrupt(stage, fraction):
        if spinning.is_set():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        workspace.aql(query, on_progress=interrupt)
    with pytest.raises(wb.TimedOut):
        workspace.aql(query, timeout=0.1)
    assert workspace.aql("RETURN SAME(1)", cache=False).to_list() == [1]


def test_threads_share_a_workspace(workspace):
    def run(number):
        return workspace.aql("FOR i IN 1..2 RETURN SAME(i * @n)", bind={"n": number}).to_list()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(40))) == [[n, 2 * n] for n in range(40)]


def test_a_domain_loads_only_when_called():
    code = (
        "import sys, workbench as wb; wb.aql('RETURN 1')\n"
        "from workbench.engine.aql.vocabulary import FUNCTIONS\n"
        "print('DISCOVER_PROCESS' in FUNCTIONS)\n"
        "print('workbench.engine.process.functions' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert printed.split() == [b"True", b"False"]
