"""docs/aql.md names every function, and its examples run."""

import re
from pathlib import Path

import pytest

import workbench as wb
from workbench.engine.aql.vocabulary import FUNCTIONS

PAGE = (Path(__file__).parents[3] / "docs" / "aql.md").read_text(encoding="utf-8")
SALE = {"order_id": 1, "store_id": 1, "region": "N", "channel": "web", "revenue": 2, "sold_at": 1}
TABLES = {"sales": [SALE], "stores": [{"store_id": 1, "city": "Oslo"}]}


def test_every_function_is_listed():
    assert set(FUNCTIONS) <= set(re.findall(r"`(\w+)", PAGE))


@pytest.mark.parametrize("query", re.findall(r"```aql\n(.*?)```", PAGE, flags=re.DOTALL))
def test_example(query):
    assert len(wb.aql(query, TABLES, {"since": 0})) == 1
