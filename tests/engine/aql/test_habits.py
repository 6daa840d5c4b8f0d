"""What people who know SQL or pandas write first gets a pointer, never a wrong answer."""

import re

import pandas as pd
import pytest

import workbench as wb

TABLES = {"t": pd.DataFrame({"city": ["Oslo"], "n": [1], "at": [pd.Timestamp("2026-03-01")]})}


@pytest.mark.parametrize(
    ("rest", "hint"),
    [
        ("COLLECT c = r.city RETURN COUNT(c)", "AGGREGATE n = COUNT()"),
        ('FILTER r.city == "Oslo" OR "Rome" RETURN 1', "IN [a, b]"),
        ("FILTER r.n > 0 AND (r.n == 1 || 2) RETURN 1", "IN [a, b]"),
        ('SORT "n" DESC RETURN 1', "SORT row.price"),
        ("SORT 1 RETURN 1", "SORT row.price"),
        ('RETURN DATE_FORMAT(r.at, "%Y-%m-%d")', "%yyyy-%mm-%dd"),
        ('RETURN DATE_FORMAT(r.at, "YYYY-MM")', "%yyyy-%mm-%dd"),
        ("LEFT JOIN t RETURN 1", "FIRST(FOR"),
        ("RETURN CASE WHEN r.n THEN 1 END", "condition ?"),
        ("COLLECT r.city RETURN 1", "Name each key"),
        ("RETURN { r.city }", "Name each value"),
        ('FILTER r.city IN ("Oslo", "Rome") RETURN 1', "square brackets"),
        ("FILTER r.city == None RETURN 1", "`null`"),
        ("SORT r.n DESC NULLS LAST RETURN 1", "x == null"),
        ("FILTER 0 < r.n < 3 RETURN 1", "do not chain"),
    ],
)
def test_a_habit_gets_a_hint(rest, hint):
    with pytest.raises(wb.QueryError, match=re.escape(hint)):
        wb.aql(f"FOR r IN t {rest}", TABLES)
