"""The conformance cases: pushed at once, pushed one by one, and replayed."""

import datetime
import json
from pathlib import Path

import pytest

import workbench as wb

CASES = [
    json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_text().splitlines()
]


def pushed(case, parts):
    stream = wb.Stream(case["stream"])
    rule = stream.rule(case["rule"])
    for part in parts:
        stream.push(part)
    stream.flush()
    return rule.results()


WAYS = {
    "at once": lambda case: pushed(case, [case["events"]]),
    "one by one": lambda case: pushed(case, case["events"]),
    "replayed": lambda case: wb.epl(case["rule"], {case["stream"]: case["events"]}),
}
RUNS = [
    pytest.param(case, way, id=f"{case['id']} {way}")
    for case in CASES
    for way in WAYS
    if way != "replayed" or "WATERMARK" not in case["rule"] + case.get("error", "")
]


def as_given(value, wanted):
    if isinstance(value, datetime.datetime):
        return datetime.datetime.fromisoformat(wanted)
    return pytest.approx(wanted, rel=1e-9) if isinstance(wanted, float) else wanted


@pytest.mark.parametrize(("case", "way"), RUNS)
def test_case(case, way, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "error" in case:
        with pytest.raises(wb.WorkbenchError, match=f"(?i){case['error']}"):
            WAYS[way](case)
        return
    rows = WAYS[way](case).to_list()
    assert len(rows) == len(case["expect"])
    for row, expected in zip(rows, case["expect"], strict=True):
        wanted = {name: as_given(row[name], value) for name, value in expected.items()}
        assert {name: row[name] for name in expected} == wanted
