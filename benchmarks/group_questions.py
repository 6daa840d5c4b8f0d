"""The group-by questions in AQL, SQL and Polars. Peers sort as AQL does."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl
from polars import col


@dataclass(frozen=True)
class Question:
    name: str
    aql: str
    sql: str
    polars: Callable[[pl.LazyFrame], pl.LazyFrame] | None


def grouped(name, keys, aql, sql, measures, where=("", "", None)) -> Question:
    names = keys.split()
    listed = ", ".join(names)
    outputs = ", ".join([*names, *(entry.split()[0] for entry in aql)])
    collect = f"COLLECT {listed} AGGREGATE {', '.join(aql)}"

    def on_polars(frame: pl.LazyFrame) -> pl.LazyFrame:
        frame = frame if where[2] is None else frame.filter(where[2])
        return frame.group_by(names).agg(measures).sort(names)

    return Question(
        name,
        f"FOR r IN x {where[0]} {collect} RETURN {{ {outputs} }}",
        f"SELECT {listed}, {sql} FROM x {where[1]} GROUP BY ALL ORDER BY {listed}",
        on_polars,
    )


def subtotals(kind: str, keys: str) -> Question:
    """AQL promises no order for these. Polars has no such operation."""
    return Question(
        kind,
        f"FOR r IN x COLLECT {kind}({keys}) AGGREGATE s = SUM(r.v3), n = COUNT()"
        f" RETURN {{ {keys}, s, n }}",
        f"SELECT {keys}, sum(v3), count(*) FROM x GROUP BY {kind}({keys})",
        None,
    )


QUESTIONS = [
    grouped("q1 sum by text", "id1", ["s = SUM(r.v1)"], "sum(v1)", [col.v1.sum()]),
    grouped("q2 sum by 2 texts", "id1 id2", ["s = SUM(r.v1)"], "sum(v1)", [col.v1.sum()]),
    grouped(
        "q3 sum, mean by many texts",
        "id3",
        ["s = SUM(r.v1)", "m = AVG(r.v3)"],
        "sum(v1), avg(v3)",
        [col.v1.sum(), col.v3.mean()],
    ),
    grouped(
        "q4 3 means by integer",
        "id4",
        ["a = AVG(r.v1)", "b = AVG(r.v2)", "c = AVG(r.v3)"],
        "avg(v1), avg(v2), avg(v3)",
        [col("v1", "v2", "v3").mean()],
    ),
    grouped(
        "q5 3 sums by many integers",
        "id6",
        ["a = SUM(r.v1)", "b = SUM(r.v2)", "c = SUM(r.v3)"],
        "sum(v1), sum(v2), sum(v3)",
        [col("v1", "v2", "v3").sum()],
    ),
    grouped(
        "q6 median, deviation",
        "id4 id5",
        ["m = MEDIAN(r.v3)", "s = STDDEV(r.v3)"],
        "median(v3), stddev(v3)",
        [col.v3.median().alias("m"), col.v3.std()],
    ),
    grouped(
        "q7 max minus min",
        "id3",
        ["d = MAX(r.v1) - MIN(r.v2)"],
        "max(v1) - min(v2)",
        [col.v1.max() - col.v2.min()],
    ),
    grouped(
        "q9 correlation",
        "id2 id4",
        ["r2 = POW(CORR(r.v1, r.v2), 2)"],
        "pow(corr(v1, v2), 2)",
        [pl.corr("v1", "v2") ** 2],
    ),
    grouped(
        "q10 by 6 keys",
        "id1 id2 id3 id4 id5 id6",
        ["s = SUM(r.v3)", "n = COUNT()"],
        "sum(v3), count(*)",
        [col.v3.sum(), pl.len()],
    ),
    grouped(
        "filtered",
        "id1",
        ["s = SUM(r.v3 * r.v1)", "n = COUNT()"],
        "sum(v3 * v1), count(*)",
        [(col.v3 * col.v1).sum(), pl.len()],
        ("FILTER r.v2 > 5 AND r.v3 < 60", "WHERE v2 > 5 AND v3 < 60", (col.v2 > 5) & (col.v3 < 60)),
    ),
    Question(
        "monthly",
        'FOR r IN x COLLECT month = DATE_TRUNC(r.at, "month") AGGREGATE s = SUM(r.v3)'
        " RETURN { month, s }",
        """SELECT date_trunc('month', "at"), sum(v3) FROM x GROUP BY ALL ORDER BY 1""",
        lambda x: x.group_by(col.at.dt.truncate("1mo")).agg(col.v3.sum()).sort("at"),
    ),
    grouped(
        "distinct count",
        "id1",
        ["n = COUNT_DISTINCT(r.id6)"],
        "count(DISTINCT id6)",
        [col.id6.n_unique()],
    ),
    subtotals("CUBE", "id1, id2, v1"),
    subtotals("ROLLUP", "id1, id2, v2"),
]
