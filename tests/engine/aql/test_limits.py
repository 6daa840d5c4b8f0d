"""Deep and huge queries either run or are refused, and at once. So are damaged files."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import workbench as wb

TABLES = {"t": [{"a": 1}]}


def nested(depth, pattern, value="r.a"):
    for _ in range(depth):
        value = pattern.replace("$", value)
    return f"FOR r IN t RETURN {value}"


def chained(count, pattern):
    lets = (f"LET v{n + 1} = " + pattern.replace("$", f"v{n}") for n in range(count))
    return f"LET v0 = (FOR r IN t RETURN r.a) {' '.join(lets)} RETURN v{count}"


RUN = {
    "parentheses": (nested(1000, "($)"), 1),
    "sum": (nested(150, "$ + 1"), 151),
    "roots": (nested(25, "SQRT($ * r.a)"), 1),
    "divisors": (nested(25, "r.a / ($)"), 1),
    "roundings": (nested(15, "ROUND($ * 1.0, 1)"), 1),
    "expansions": (nested(25, "($)[* RETURN CURRENT + 1]", "[r.a]"), [26]),
    "choices": (nested(60, "r.a == 0 ? 0 : $"), 1),
}
REFUSED = {
    "levels deep": nested(5000, "$ + 1"),
    "too large": nested(40, "FIRST([1][* RETURN $])"),
    "expression is too large": nested(20, "PERCENTILE([1], $)"),
    "steps": chained(30, "(FOR a IN $ FOR b IN $ RETURN a)"),
    "clauses": chained(300, "$"),
    "characters": "RETURN 1" + " " * 10**6,
    "grouping sets": f"COLLECT CUBE({', '.join(f'k{n} = 1' for n in range(30))}) RETURN 1",
    "combinations": "FOR a IN 1..1000000 FOR b IN 1..1000000 RETURN a",
}


@pytest.mark.parametrize("name", RUN)
def test_runs(name):
    query, expected = RUN[name]
    assert wb.aql(query, TABLES, timeout=20).to_list() == [expected]


@pytest.mark.parametrize("words", REFUSED)
def test_refused(words):
    with pytest.raises(wb.WorkbenchError, match=words):
        wb.aql(REFUSED[words], TABLES, timeout=20)


@pytest.mark.parametrize("start", [4, 300])
def test_damaged_page(tmp_path, start):
    path = tmp_path / "sales.parquet"
    pq.write_table(pa.table({"a": range(5000)}), path)
    content = path.read_bytes()
    path.write_bytes(content[:start] + b"\xff" * 200 + content[start + 200 :])
    with pytest.raises(wb.FileError, match="is damaged or cut short"):
        wb.aql("FOR r IN @path RETURN r.a", bind={"path": path})
