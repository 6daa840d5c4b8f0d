import datetime
import json

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench as wb
from workbench.engine.streams.actions.templates import Values

ROW = {
    "at": datetime.datetime(2026, 1, 2, 3, 4, 5, tzinfo=datetime.UTC),
    "user name": "ann",
    "price": 2.5,
    "tags": ["a"],
    "gap": None,
}


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("${user name} paid ${price}", "ann paid 2.5"),
        ("${rule} for ${window_duration} at ${at}", "watch for null at 2026-01-02T03:04:05+00:00"),
        ("${unknown} $price ${gap} ${tags}", '${unknown} $price null ["a"]'),
        ("plain", "plain"),
        ("[${user name}] hello", "[ann] hello"),
        (
            '{"a": ${user name}, "b": ${gap}, "c": ${tags}, "d": "\\"${tags}"}',
            '{"a": "ann", "b": null, "c": ["a"], "d": "\\"[\\"a\\"]"}',
        ),
    ],
)
def test_placeholders(template, expected):
    assert Values("watch", pa.Table.from_pylist([ROW])).body(template) == [expected]


@settings(deadline=None, derandomize=True, max_examples=50)
@given(st.lists(st.text(), min_size=1, max_size=4))
def test_any_text_stays_text_in_json(texts):
    values = Values("watch", pa.table({"x": texts}))
    template = '{"a": "<${x}>", "b": ${x}, "c": ${json_payload}, "d": "${json_payload}"}'
    for text, body in zip(texts, map(json.loads, values.body(template)), strict=True):
        assert json.loads(body.pop("d")) == {"x": text}
        assert body == {"a": f"<{text}>", "b": text, "c": {"x": text}}


@pytest.mark.parametrize(
    ("clause", "expected"),
    [
        ("WINDOW TUMBLING(1m)", ["60", "60"]),
        ("WINDOW SESSION(10s)", ["12.5", "17"]),
        ("WINDOW COUNT(2)", ["2.5", "7"]),
        ("PATTERN SEQ(ANY, ANY)", ["2.5", "7"]),
    ],
)
def test_window_duration_is_each_rows_own(clause, expected):
    events = [{"timestamp": second, "type": "a"} for second in (0, 2.5, 70, 77)]
    rule = f"SELECT COUNT(*) AS n {clause} ACTION log('${{window_duration}}')"
    logs = wb.epl(rule, {"events": events}, unit="s").logs()
    assert [row["message"] for row in logs.to_list()] == expected
