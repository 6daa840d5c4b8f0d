"""The conformance cases, on both executors."""

import json
import re
from pathlib import Path

import pyarrow as pa
import pytest

import workbench as wb
from tests.support import assert_same

LINES = (Path(__file__).parent / "cases.jsonl").read_text(encoding="utf-8").splitlines()
CASES = [json.loads(line) for line in LINES]
TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")


def load(rows):
    table = pa.Table.from_pylist(rows)
    for at, column in enumerate(table.columns):
        values = column.drop_null().to_pylist()
        if values and all(isinstance(text, str) and TIMESTAMP.fullmatch(text) for text in values):
            table = table.set_column(
                at, table.field(at).name, column.cast(pa.timestamp("ms", "UTC"))
            )
    return table


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(workspace, case):
    tables = {name: load(rows) for name, rows in case.get("tables", {}).items()}
    if "error" in case:
        with pytest.raises(wb.WorkbenchError, match=f"(?i){re.escape(case['error'])}"):
            workspace.aql(case["query"], tables, case.get("bind"))
    else:
        result = workspace.aql(case["query"], tables, case.get("bind")).to_list()
        if case["id"].startswith("process-") and isinstance(case["expect"][0], dict):
            result = [{name: row[name] for name in case["expect"][0]} for row in result]
        assert_same(result, case["expect"], ordered=case["ordered"])
