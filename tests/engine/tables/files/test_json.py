import json
import random
from datetime import date

import pytest

from workbench import FileError, read

ROWS = [{"a": 1, "b": "x"}, {"a": 2, "b": "é"}]
EXPECTED = {"a": [1, 2], "b": ["x", "é"]}


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        json.dumps(ROWS, ensure_ascii=False).encode("utf-16"),
        json.dumps(ROWS).encode("utf-8-sig"),
        lines(ROWS),
        lines(ROWS).replace("\n", "\r\n\r\n"),
        "\n".join(json.dumps(row, indent=2) for row in ROWS),
        json.dumps({"count": 2, "tags": ["new"], "rows": ROWS}),
        json.dumps({"data": {"items": ROWS}}),
        json.dumps(EXPECTED),
        json.dumps({"a": {"0": 1, "1": 2}, "b": {"0": "x", "1": "é"}}),
    ],
)
def test_spellings_of_one_table(load, content):
    assert load(content, "data.json") == EXPECTED


def test_one_line_of_json_lines_is_one_row(load):
    assert load(lines([{"id": 1, "items": ROWS}]), "data.jsonl") == {"id": [1], "items": [ROWS]}


def test_no_rows(load):
    assert load("[]", "data.json") == load("", "data.jsonl") == {}
    with pytest.raises(FileError, match="is empty"):
        load("", "data.json")


def test_values_that_are_not_objects(load):
    assert load("[1, null, 3]", "data.json") == {"value": [1, None, 3]}


def test_several_arrays(load):
    content = json.dumps({"orders": ROWS, "shops": [{"c": 1}]})
    with pytest.raises(FileError, match="sheet='orders'"):
        load(content, "data.json")
    assert load(content, "data.json", sheet="shops") == {"c": [1]}


@pytest.mark.parametrize(
    ("usual", "last", "expected"),
    [
        (1, 2.5, (1.0, 2.5)),
        (1, 2**63 - 1, (1, 2**63 - 1)),
        (1, 10**30 + 1, (1, 10**30 + 1)),
        (1, 10**40 + 1, ("1", str(10**40 + 1))),
        (0.5, 2**53 + 1, ("0.5", str(2**53 + 1))),
        (1, "n/a", (1, None)),
        (1, "x", ("1", "x")),
        ("x", 1, ("x", "1")),
        (1, True, ("1", "true")),
        (None, [1], (None, [1])),
        ([], [{"k": 1}], ([], [{"k": 1}])),
        ([1], ["x"], (["1"], ["x"])),
        ({"k": 1}, {"K": 2}, ({"k": 1, "K": None}, {"k": None, "K": 2})),
        ({"k": 1}, "x", ('{"k": 1}', "x")),
        ({}, {}, ({}, {})),
        ("12", "007", ("12", "007")),
        ("", " x ", ("", " x ")),
        ("2026-01-02", None, (date(2026, 1, 2), None)),
    ],
)
def test_last_value_decides(load, small_chunks, usual, last, expected):
    found = load(lines([{"x": usual}] * 300 + [{"x": last}]), "data.jsonl")["x"]
    assert (found[0], found[-1]) == expected


def test_big_integer_is_remembered_when_a_float_follows(load, small_chunks):
    rows = [{"x": 1}] * 300
    found = load(lines([*rows, {"x": 2**53 + 1}, *rows * 5, {"x": 0.5}]), "data.jsonl")["x"]
    assert found[300] == str(2**53 + 1)


def test_types(load):
    found = load('[{"a": "1,5", "b": 7}]', "data.json", types={"a": "float", "b": "string"})
    assert found == {"a": [1.5], "b": ["7"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines(ROWS * 200) + '{"a": oops}\n' + lines(ROWS), "line 401 is not valid JSON"),
        (lines(ROWS * 200) + '{"a": "cut', "line 401 is not valid JSON"),
        (json.dumps(ROWS * 100, indent=1)[:-2], "line 801 is not valid JSON"),
        (lines(ROWS * 200).encode() + b'{"b": "\xff"}\n', "line 401 is not UTF-8"),
        ("[" * 200_000, "nested too deeply|not valid"),
        ('{"a":' * 50 + "1" + "}" * 50, "more than 32 levels"),
        (lines({f"k{at}": 1} for at in range(10_001)), "more than 10,000 different keys"),
        ('{"a": ' + "1" * 5000 + "}", "too long a number"),
        ('{"a": "\\ud83d"}', "half of a Unicode character"),
        ('{"\\ud83d": 1}', "half of a Unicode character"),
    ],
    ids=lambda value: ascii(value)[-40:],
)
def test_bad_files(load, request, content, message):
    if "line" in message:
        request.getfixturevalue("small_chunks")
    with pytest.raises(FileError, match=message):
        load(content, "data.jsonl")


@pytest.mark.parametrize("seed", range(20))
def test_agrees_with_the_json_module(write, small_chunks, seed):
    rng = random.Random(seed)
    makers = {
        "n": lambda: rng.randrange(-(2**63), 2**63),
        "f": rng.random,
        "s": lambda: "".join(rng.choices('a"\\é😀}\n{,', k=rng.randrange(9))),
        "l": lambda: [{"k": rng.randrange(9)} for _ in range(rng.randrange(3))],
    }
    rows = [
        {key: make() for key, make in makers.items() if rng.random() < at / 100}
        for at in range(200)
    ]
    content = lines(rows) if seed % 2 else json.dumps(rows, ensure_ascii=False, indent=seed % 3)
    found = read(write(content, "data.json")).scan(list(makers)).read().to_pylist()
    assert found == [{key: row.get(key) for key in makers} for row in rows]
