"""Group-by questions beside DuckDB and Polars: `python benchmarks/groups.py [rows] [name ...]`."""

import re
import statistics
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from group_questions import QUESTIONS, Question
from sample import SHAPES, TEXT_COLUMNS, make_frame
from timing import best_of, print_table

import workbench as wb

ENGINES = ("in-memory", "streaming")


class Peers:
    """Each peer on its own best form of the table, and on the pandas frame itself."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame
        self._native = duckdb.connect()
        self._native.register("source", pa.Table.from_pandas(frame))
        for name in TEXT_COLUMNS:
            values = f"SELECT DISTINCT {name} FROM source ORDER BY 1"
            self._native.execute(f"CREATE TYPE {name}_values AS ENUM ({values})")
        enums = ", ".join(f"{name}::{name}_values AS {name}" for name in TEXT_COLUMNS)
        self._native.execute(f"CREATE TABLE x AS SELECT * REPLACE ({enums}) FROM source")
        self._empty = duckdb.connect()
        categories = pl.col(TEXT_COLUMNS).cast(pl.Categorical)
        self._categorical = pl.from_pandas(frame).with_columns(categories)

    def answer(self, question: Question) -> pa.Table:
        return self._native.sql(question.sql).to_arrow_table()

    def repeated(self, question: Question, repeats: int) -> tuple[float, float]:
        on_duckdb = best_of(lambda: self.answer(question), repeats)
        return on_duckdb, self._on_polars(question, lambda: self._categorical, repeats)

    def first(self, question: Question, repeats: int) -> tuple[float, float]:
        used = [name for name in self._frame if re.search(rf"\b{name}\b", question.sql)]

        def on_duckdb(convert) -> pa.Table:
            self._empty.register("x", convert(self._frame[used]))
            return self._empty.sql(question.sql).to_arrow_table()

        forms = (lambda frame: frame, pa.Table.from_pandas)
        fastest = min(best_of(lambda form=form: on_duckdb(form), repeats) for form in forms)
        return fastest, self._on_polars(
            question, lambda: pl.from_pandas(self._frame[used]), repeats
        )

    def _on_polars(self, question: Question, table, repeats: int) -> float:
        if question.polars is None:
            return float("inf")
        return min(
            best_of(
                lambda engine=engine: question.polars(table().lazy()).collect(engine=engine),
                repeats,
            )
            for engine in ENGINES
        )


def check(ours: pa.Table, theirs: pa.Table, question: Question) -> None:
    """A fast wrong answer counts for nothing."""
    last, expected = (table.columns[-1].cast(pa.float64()).to_numpy() for table in (ours, theirs))
    if question.polars is None:
        last, expected = np.sort(last), np.sort(expected)
    np.testing.assert_allclose(last, expected, rtol=1e-6, atol=1e-12, err_msg=question.name)


def measure(frame: pd.DataFrame, questions: list[Question]) -> list[list[float]]:
    workspace, peers = wb.Workspace(), Peers(frame)
    rows = []
    for question in questions:

        def repeated(question=question) -> pa.Table:
            return workspace.aql(question.aql, {"x": frame}, cache=False).to_arrow()

        def first() -> pa.Table:
            workspace.clear_caches()
            return repeated()

        check(repeated(), peers.answer(question), question)
        repeats = 1 if question.name.startswith("q10") else 3
        again = best_of(repeated, repeats), *peers.repeated(question, repeats)
        rows.append([*again, best_of(first, repeats), *peers.first(question, repeats)])
    return rows


def main() -> None:
    rows = int(float(sys.argv[1])) if len(sys.argv) > 1 else 10_000_000
    wanted = sys.argv[2:]
    questions = [q for q in QUESTIONS if not wanted or q.name.split()[0] in wanted]
    for shape in SHAPES:
        table, ratios = [], ([], [])
        for question, times in zip(
            questions, measure(make_frame(rows, shape), questions), strict=True
        ):
            cells = [question.name]
            for kept, (ours, *peers) in zip(ratios, (times[:3], times[3:]), strict=True):
                kept.append(min(peers) / ours)
                cells += [f"{seconds * 1000:.0f}".replace("inf", "-") for seconds in (ours, *peers)]
                cells.append(f"{kept[-1]:.1f}x")
            table.append(cells)
        means = [f"{statistics.geometric_mean(kept):.1f}x" for kept in ratios]
        table.append(["geometric mean", "", "", "", means[0], "", "", "", means[1]])
        print(f"{rows:,} rows, {shape}; ms\n")
        peers = ["DuckDB", "Polars", "faster"]
        print_table(["question", "repeated", *peers, "first", *peers], table)


if __name__ == "__main__":
    main()
