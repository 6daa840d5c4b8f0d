"""The AQL examples of ThemisDB's analytics guide, as they are printed there."""

import os
from pathlib import Path

import pandas as pd
import pytest

import workbench as wb

GUIDE = Path(__file__).parents[4] / "shared" / "seeds" / "themisdb-analytics.txt"
SALES = pd.DataFrame(
    {
        "date": pd.to_datetime(["2024-01-03", "2024-01-01", "2024-01-02"]),
        "region": ["N", "N", "S"],
        "amount": [9000, 3000, 600],
        **dict.fromkeys(["product", "category", "subcategory", "brand"], "x"),
    }
)


@pytest.fixture(scope="module")
def lines():
    if not GUIDE.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{GUIDE.name} is not in shared/")
    return GUIDE.read_text(encoding="utf-8").split("\n")


@pytest.mark.parametrize(
    ("first", "last", "column", "expected"),
    [
        (814, 817, "total", [12000, 600]),
        (819, 823, "grouping_id", [0, 0, 1, 1, 2, 3]),
        (825, 833, "running_total", [3000, 3600, 12600]),
        (825, 833, "moving_avg", [3000, 1800, 4200]),
        (1026, 1030, "total", [9000, 600]),
        (1032, 1037, "total", [12000]),
        (1429, 1433, "total", [12000, 600]),
    ],
)
def test_query(workspace, lines, first, last, column, expected):
    query = "\n".join(lines[first - 1 : last])
    result = workspace.aql(query, {"sales": SALES}, {"startDate": "2024-01-02"})
    assert [row[column] for row in result.to_list()] == expected


@pytest.mark.parametrize("first", [1041, 1044])
def test_lone_collect(lines, first):
    query = "\n".join(["FOR doc IN sales", *lines[first - 1 : first + 1], "RETURN region"])
    assert wb.aql(query, {"sales": SALES}).to_list() == ["N", "S"]
