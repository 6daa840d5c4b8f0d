"""Real tables for tests, and comparing results as the conformance cases do."""

import datetime
import decimal
import json
import math
import os
from pathlib import Path

import pytest

TABLES = Path(__file__).parents[2] / "shared" / "data" / "tables"
needs_tables = pytest.mark.skipif(
    not TABLES.exists() and not os.environ.get("CI"), reason="needs the flights data"
)
LOGS = TABLES.with_name("process")
needs_logs = pytest.mark.skipif(
    not LOGS.exists() and not os.environ.get("CI"), reason="needs the public event logs"
)


def plain(value):
    """A result with timestamps as ISO text and decimals as floats."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, datetime.datetime):
        moment = value.astimezone(datetime.UTC) if value.tzinfo else value
        return moment.strftime("%Y-%m-%dT%H:%M:%S.%f")[:-3] + "Z"
    return float(value) if isinstance(value, decimal.Decimal) else value


def same(left, right):
    """Numbers match within 1e-9, but a bool never matches a number."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right, strict=True))
    kinds = {type(left), type(right)}
    if float in kinds and kinds <= {int, float}:
        return math.isclose(left, right, rel_tol=1e-9, abs_tol=1e-9)
    return len(kinds) == 1 and left == right


def assert_same(result, expected, *, ordered=True):
    result, expected = plain(result), plain(expected)
    if not ordered:
        result, expected = (sorted(rows, key=_sort_key) for rows in (result, expected))
    assert same(result, expected), f"{result!r:.2000}\n!=\n{expected!r:.2000}"


def _sort_key(row):
    def rounded(text):
        return round(float(text), 6)

    numbers_alike = json.loads(json.dumps(row), parse_int=rounded, parse_float=rounded)
    return json.dumps(numbers_alike, sort_keys=True)
