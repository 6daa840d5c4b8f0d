"""Each line of values.txt, with its data written in the query, bound, and read from columns."""

import json
from pathlib import Path

import pyarrow as pa
import pytest

import workbench as wb
from tests.support import assert_same
from workbench.engine.aql.parser import parse
from workbench.engine.expressions import syntax
from workbench.engine.expressions.functions import SCALARS
from workbench.engine.expressions.functions.registry import Fixed

LINES = (Path(__file__).parent / "values.txt").read_text(encoding="utf-8").splitlines()
CASES = [line.split(" => ") for line in LINES if not line.startswith("#")]
# Which operand is the value must be known before the query runs, if they differ in type.
MIXED = ('1 > 2 || "fallback"', '1 < 2 && "yes"', '0 || "none"', '"a" && 5', 'true ? 1 : "a"')
IN_COLUMNS = [case for case in CASES if not case[0].startswith(MIXED)]


def operands(node):
    """The parts of an expression that may differ from row to row."""
    if isinstance(node, syntax.Call):
        reader = SCALARS[node.function].reader
        return [x for at, x in enumerate(node.arguments) if not isinstance(reader(at), Fixed)]
    if isinstance(node, syntax.ObjectLiteral):
        return [value for _, value in node.entries]
    return [] if isinstance(node, syntax.Limit) else list(node.children())


def data_in(text, node):
    """The place and the value of each piece of JSON that a column could hold."""
    try:
        value = json.loads(text[slice(*node.span)])
        pa.array([value])
    except ValueError, TypeError, OverflowError:
        return [found for operand in operands(node) for found in data_in(text, operand)]
    return [(node.span, value)]


def lifted(expression, prefix):
    """The expression with its data named, and the data by name."""
    text, values = f"RETURN {expression}", {}
    for at, (span, value) in enumerate(sorted(data_in(text, parse(text).value), reverse=True)):
        text = f"{text[: span.start]} {prefix}v{at} {text[span.end :]}"
        values[f"v{at}"] = value
    return text, values


@pytest.mark.parametrize(("expression", "expected"), CASES, ids=[case[0] for case in CASES])
def test_written_or_bound(expression, expected):
    assert_same(wb.aql(f"RETURN {expression}").to_list(), [json.loads(expected)])
    query, values = lifted(expression, "@")
    assert_same(wb.aql(query, bind=values).to_list(), [json.loads(expected)])


@pytest.mark.parametrize(("expression", "expected"), IN_COLUMNS, ids=[c[0] for c in IN_COLUMNS])
def test_in_columns(expression, expected):
    query, values = lifted(expression, "r.")
    table = pa.Table.from_pylist([{"id": 1, **values}] * 2)
    result = wb.aql(f"FOR r IN t {query}", {"t": table}).to_list()
    assert_same(result, [json.loads(expected)] * 2)
