"""Row order and windows on tables of several blocks, against pandas."""

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.support import assert_same

RANDOM = np.random.default_rng(7)
ROWS = pd.DataFrame({"id": range(5000), "k": RANDOM.integers(0, 40, 5000)})
ROWS["x"] = RANDOM.integers(0, 100, 5000) / 4
KEYS = pd.DataFrame({"k": RANDOM.integers(0, 45, 60), "n": range(60)})
BY_KEY = ROWS.groupby("k").x
JOINED = ROWS.merge(KEYS, on="k")

EXPECTED = {
    "FOR r IN t FOR s IN u FILTER r.k == s.k RETURN s.n": (JOINED.sort_values(["id", "n"]).n),
    "FOR s IN u FOR r IN t FILTER r.k == s.k LIMIT 7, 900 RETURN r.id": (
        JOINED.sort_values(["n", "id"]).id[7:907]
    ),
    "FOR r IN t SORT r.k DESC RETURN r.id": (
        ROWS.sort_values("k", ascending=False, kind="stable").id
    ),
    "FOR r IN t RETURN DISTINCT r.x": ROWS.x.drop_duplicates(),
    "FOR r IN t FILTER r.k IN u[*].k RETURN r.id": ROWS.id[ROWS.k.isin(KEYS.k)],
    "FOR r IN t FILTER r.id IN (FOR s IN t FILTER s.k < 9 RETURN s.id) RETURN r.id": (
        ROWS.id[ROWS.k < 9]
    ),
    "FOR r IN t FILTER r.k == 1 OR r.k == 30 OR r.k == 7 RETURN r.id": (
        ROWS.id[ROWS.k.isin([1, 7, 30])]
    ),
    "FOR r IN t COLLECT k = r.k INTO g = r.x RETURN g": BY_KEY.agg(list),
    "FOR r IN t RETURN SUM(r.x) OVER (PARTITION BY r.k ORDER BY r.id)": BY_KEY.cumsum(),
    "FOR r IN t RETURN RANK() OVER (PARTITION BY r.k ORDER BY r.x)": BY_KEY.rank(method="min"),
    "FOR r IN t RETURN LAG(r.x, 2, 0) OVER (PARTITION BY r.k)": BY_KEY.shift(2, fill_value=0),
    "FOR r IN t RETURN PERCENTILE(r.x, 30) OVER (PARTITION BY r.k)": (
        BY_KEY.transform("quantile", 0.3)
    ),
    "FOR r IN t WINDOW {preceding: 6} AGGREGATE m = AVG(r.x) RETURN m": ROWS.x.rolling(7, 1).mean(),
    "FOR s IN u RETURN SUM(FOR r IN t FILTER r.k == s.k RETURN r.x)": (
        KEYS.k.map(BY_KEY.sum()).fillna(0)
    ),
}


@pytest.mark.parametrize("query", EXPECTED)
def test_order(query):
    assert_same(wb.aql(query, {"t": ROWS, "u": KEYS}).to_list(), EXPECTED[query].tolist())
