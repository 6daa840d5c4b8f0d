"""The kernels give DuckDB's answers on random tables and queries."""

import random

import numpy as np
import pyarrow as pa
import pytest

import workbench as wb
from tests.support import assert_same

KERNELS = wb.Workspace(executor="kernels", threads=3)
DUCKDB = wb.Workspace(executor="duckdb")

WORDS = [
    "",
    "a",
    "B",
    "é",
    "abcdefg",
    "abcdefgh",
    "a" * 15,
    "a" * 16,
    "a" * 17,
    "x\0",
    "x",
    "z" * 40,
]
KEYS = [
    *('CONCAT(r.word, "-", r.category)', "r.word == r.view"),
    *("r.small", "r.tiny", "r.sparse", "r.real", "r.single", "r.flag", "r.word", "r.category"),
    *("r.view", "r.day", "r.at", "r.span", "r.small % 3", "r.small > 2", "FLOOR(r.real / 4)"),
    *("UPPER(r.word)", "LENGTH(r.category)", "DATE_MONTH(r.at)", "DATE_HOUR(r.zoned)"),
    *('DATE_TRUNC(r.zoned, "day")', "DATE_DAYOFWEEK(r.day)", 'CONCAT("n", r.tiny)', "7"),
    *('DATE_FORMAT(r.nanos, "%yyyy-%mm")', "r.real > 0 ? r.small : r.tiny", "r.flag ? 1 : 0"),
]
NUMBERS = [
    *("r.small", "r.tiny", "r.real", "r.single", "r.flag", "r.small * r.real", "r.real / r.tiny"),
    "r.money * r.real",
    *("r.small - r.tiny", "ABS(r.small)", "ROUND(r.real)", "NOT_NULL(r.real, r.small, 0)"),
    *("SQRT(r.real)", "LOG(r.real)", "CEIL(-r.real)", "LENGTH(r.word)", "r.small % r.tiny"),
    *('r.word == "a" ? r.real : null', "r.small || 5", "SECONDS(r.span)"),
]
CONDITIONS = [
    *("r.money > 1.25", "r.word < r.category"),
    *("r.real < 3", "r.small >= r.tiny", "r.small != 2", "r.real == null", "r.flag", "r.small"),
    *('r.word IN ["a", null]', 'r.category > "a"', 'r.view LIKE "a%"', "r.small NOT IN [1, 2]"),
    *('r.at >= "2024-03-01"', "DATE_YEAR(r.zoned) == 2024", "r.small > 100", "r.real == r.single"),
    *('r.day < "2024-02-01"', 'r.span > "PT1H"', "!(r.real > 0)", "r.tiny <= 1 OR r.real"),
]
ON_NUMBERS = [
    *("SUM({})", "AVG({})", "MEDIAN({})", "VARIANCE({})", "STDDEV_POPULATION({})"),
    *("PERCENTILE({}, 35)", 'PERCENTILE({}, 70, "rank")', "MIN({})", "MAX({})"),
]
ON_ANYTHING = ["COUNT({})", "COUNT_DISTINCT({})", "MIN({})", "MAX({})"]


def random_table(seed, rows):
    rng = np.random.default_rng(seed)

    def column(values, type=None):
        missing = rng.random(rows) < rng.choice([0, 0, 0.2, 0.9])
        return pa.array(values, mask=missing).cast(type) if type else pa.array(values, mask=missing)

    def words():
        return np.array(WORDS, object)[rng.integers(len(WORDS), size=rows)]

    reals = rng.integers(-40, 40, rows) / 4
    reals[rng.random(rows) < 0.1] = np.nan
    seconds = rng.integers(1_700_000_000, 1_720_000_000, rows)
    table = pa.table(
        {
            "small": column(rng.integers(-3, 9, rows)),
            "tiny": column(rng.integers(4, size=rows), rng.choice(["int8", "uint16", "int32"])),
            "sparse": column(rng.integers(-5, 5, rows) * 10**17),
            "real": column(reals),
            "single": column(rng.permutation(reals), pa.float32()),
            "money": column(rng.integers(-999, 999, rows), pa.decimal128(30, 0)).view(
                pa.decimal128(30, 2)
            ),
            "flag": column(rng.random(rows) < 0.5, pa.bool_()),
            "word": column(words(), rng.choice(["string", "large_string"])),
            "view": column(words(), pa.string()).cast(pa.string_view()),
            "category": column(words(), pa.string()).dictionary_encode(),
            "day": column(rng.integers(19_700, 19_800, rows, np.int32), pa.date32()),
            "at": column(seconds, pa.timestamp("s")),
            "nanos": column(seconds * 10**9, pa.timestamp("ns")),
            "zoned": column(
                seconds * 10**6, pa.timestamp("us", rng.choice(["Europe/Berlin", "Asia/Kathmandu"]))
            ),
            "span": column(rng.integers(9, size=rows) * 1800, pa.duration("s")),
        }
    )
    cuts = sorted(rng.integers(rows + 1, size=rng.integers(1, 5)).tolist())
    return pa.concat_tables(
        table[start:stop] for start, stop in zip(cuts, [*cuts[1:], rows], strict=True)
    )


def random_query(seed):
    rng = random.Random(seed)
    keys = {
        f"k{at}": key for at, key in enumerate(rng.sample(KEYS, rng.choice([0, 1, 1, 2, 2, 3])))
    }
    calls = [
        "COUNT()",
        f"{rng.choice(['SUM', 'AVG', 'MEDIAN'])}(r.money)",
        f"CORR({rng.choice(NUMBERS[:3])}, r.single)",
        *(rng.choice(ON_NUMBERS).format(rng.choice(NUMBERS)) for _ in range(4)),
        *(rng.choice(ON_ANYTHING).format(rng.choice(KEYS)) for _ in range(2)),
    ]
    measures = {f"m{at}": call for at, call in enumerate(rng.sample(calls, rng.randint(1, 4)))}
    filters = "".join(
        f"FILTER {test} " for test in rng.sample(CONDITIONS, rng.choice([0, 0, 1, 2]))
    )
    grouping, totals = (", ".join(map(" = ".join, part.items())) for part in (keys, measures))
    if keys and rng.random() < 0.3:
        grouping = f"{rng.choice(['CUBE', 'ROLLUP'])}({grouping})"
    outputs = ", ".join([*keys, *measures])
    return f"FOR r IN t {filters}COLLECT {grouping} AGGREGATE {totals} RETURN {{ {outputs} }}"


def compare(query, table):
    ours, theirs = (workspace.aql(query, {"t": table}) for workspace in (KERNELS, DUCKDB))
    assert ours.to_arrow().schema == theirs.to_arrow().schema, query
    assert_same(ours.to_list(), theirs.to_list())
    return ours.profile.executor


@pytest.mark.parametrize("rows", [0, 1, 7, 300, 5000])
@pytest.mark.parametrize("seed", range(6))
def test_random_queries(seed, rows):
    table = random_table(seed, rows)
    executors = [compare(random_query(f"{seed} {rows} {at}"), table) for at in range(12)]
    assert executors.count("kernels") >= 9 or len(table) == 0


@pytest.mark.parametrize("seed", range(12))
def test_top_rows_of_each_partition(seed):
    rng = random.Random(seed)
    table = random_table(seed, 2000).drop_columns("view")
    keys = [key for key in KEYS if "view" not in key and key != "7"]
    for _ in range(5):
        order = f"{rng.choice(keys)} {rng.choice(['ASC', 'DESC'])}"
        query = f"""
            FOR r IN t FILTER r.small != 1
            LET n = ROW_NUMBER() OVER (PARTITION BY {rng.choice(keys)} ORDER BY {order})
            FILTER n {rng.choice(["<= 3", "== 1", "== 2", "< 5 AND r.flag"])}
            RETURN {{ n, at: r.nanos, word: r.word }}"""
        assert compare(query, table) == "kernels", query
