import datetime
import json

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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
        ("${rule} in ${window_duration}s at ${at}", "watch in 60s at 2026-01-02T03:04:05+00:00"),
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
    assert Values("watch", pa.Table.from_pylist([ROW]), 60.0).body(template) == [expected]


@settings(deadline=None, derandomize=True, max_examples=50)
@given(st.lists(st.text(), min_size=1, max_size=4))
def test_any_text_stays_text_in_json(texts):
    values = Values("watch", pa.table({"x": texts}), None)
    template = '{"a": "<${x}>", "b": ${x}, "c": ${json_payload}, "d": "${json_payload}"}'
    for text, body in zip(texts, map(json.loads, values.body(template)), strict=True):
        assert json.loads(body.pop("d")) == {"x": text}
        assert body == {"a": f"<{text}>", "b": text, "c": {"x": text}}
