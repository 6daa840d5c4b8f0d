"""Every kind of column, through every kind of clause, against plain Python."""

import datetime as dt
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import workbench as wb

DAYS = dt.date(1969, 12, 31), dt.date(2024, 2, 29)
CLOCKS = dt.time(9, 30), dt.time(23, 0, 1)
MOMENTS = dt.datetime(1969, 12, 31, 23, 59, 59), dt.datetime(2024, 3, 31, 1, 30)
ZONED = tuple(moment.replace(tzinfo=dt.UTC) for moment in MOMENTS)
SPANS = dt.timedelta(seconds=-1), dt.timedelta(days=2)
PRICES = Decimal("-1.50"), Decimal("2.25")
IDS = uuid.UUID(int=1), uuid.UUID(int=2)
UNITS = ("s", "ms", "us", "ns")


def arrow(type, low, high):
    column = pa.array([low, high, None, low, high], type).slice(1)
    return pa.table({"v": pa.chunked_array([column[:1], column[1:]])}), low, high


def pandas(dtype, low, high):
    return pd.DataFrame({"v": pd.Series([high, None, low, high], dtype=dtype)}), low, high


def polars(dtype, low, high):
    return pl.DataFrame({"v": pl.Series([high, None, low, high], dtype=dtype)}), low, high


def read_as(column, low, high):
    return column[0], low, high


# A table whose column `v` is [high, null, low, high], then low and high.
COLUMNS = [
    arrow(pa.bool_(), False, True),
    arrow(pa.int8(), -128, 127),
    arrow(pa.int64(), -(2**63), 2**63 - 1),
    arrow(pa.uint64(), 0, 2**64 - 1),
    arrow(pa.float16(), 0.5, 1.5),
    arrow(pa.float64(), -np.inf, np.inf),
    arrow(pa.decimal32(5, 2), *PRICES),
    arrow(pa.decimal128(38, 2), *PRICES),
    arrow(pa.decimal256(60, 2), *PRICES),
    arrow(pa.string_view(), "Z", "a text that is not inlined"),
    arrow(pa.binary(2), b"\x00a", b"\xffb"),
    arrow(pa.date64(), *DAYS),
    arrow(pa.time32("s"), *CLOCKS),
    arrow(pa.time64("ns"), *CLOCKS),
    *(arrow(pa.timestamp(unit), *MOMENTS) for unit in ("s", "ns")),
    *(arrow(pa.timestamp(unit, "+05:45"), *ZONED) for unit in ("ms", "us")),
    *(arrow(pa.duration(unit), *SPANS) for unit in ("s", "ns")),
    arrow(pa.dictionary(pa.uint8(), pa.string()), "a", "b"),
    (pa.table({"v": pc.run_end_encode(pa.array(["b", None, "a", "b"]))}), "a", "b"),
    arrow(pa.list_(pa.int32(), 2), [1, None], [1, 2]),
    arrow(pa.list_view(pa.string()), [], ["a"]),
    arrow(pa.list_(pa.null()), [], [None]),
    arrow(pa.list_(pa.timestamp("ms", "Europe/Berlin")), [ZONED[0]], [ZONED[1]]),
    arrow(pa.struct({"a": pa.int8(), "A": pa.string()}), {"a": 2, "A": None}, {"a": 1, "A": "x"}),
    read_as(arrow(pa.map_(pa.string(), pa.int8()), [], [("k", 1)]), [], [{"key": "k", "value": 1}]),
    read_as(arrow(pa.list_(pa.float32()), [np.nan], [1.5]), [None], [1.5]),
    read_as(arrow(pa.uuid(), *(id.bytes for id in IDS)), *map(str, IDS)),
    read_as(arrow(pa.bool8(), 0, 1), False, True),
    pandas("boolean", False, True),
    pandas("UInt8", 0, 255),
    pandas("float32", -0.5, 1.5),
    pandas("str", "", "é"),
    pandas(pd.CategoricalDtype(["z", "unused", "a"], ordered=True), "a", "z"),
    pandas("category", 0.5, 2.5),
    pandas("category", *ZONED),
    pandas("Sparse[float]", 0.0, 1.0),
    pandas("datetime64[ns, America/St_Johns]", *ZONED),
    pandas("timedelta64[ms]", *SPANS),
    read_as(pandas("period[D]", *DAYS), *(dt.datetime.combine(day, dt.time()) for day in DAYS)),
    pandas(object, *PRICES),
    pandas(object, *DAYS),
    pandas(object, 1, 2**64 - 1),
    pandas(object, -1, 2**70),
    pandas(object, {"k": [1]}, {"k": [2]}),
    read_as(pandas(object, *IDS), *map(str, IDS)),
    polars(pl.Categorical, "a", "b"),
    polars(pl.Enum(["b", "a"]), "a", "b"),
    polars(pl.Int128, -1, 2**70),
    polars(pl.Time, *CLOCKS),
    polars(pl.Binary, b"a", b"b"),
    polars(pl.List(pl.Categorical), ["a"], ["b", None]),
    polars(pl.Struct({"s": pl.String, "n": pl.Null}), {"s": "a", "n": None}, {"s": "b", "n": None}),
]


def name_of(table):
    if isinstance(table, pa.Table):
        return f"arrow {table['v'].type}"
    return f"{type(table).__module__.split('.')[0]} {table['v'].dtype}"


NAMES = [f"{name_of(table)} up to {high!r}" for table, _, high in COLUMNS]


@pytest.mark.parametrize(("table", "low", "high"), COLUMNS, ids=NAMES)
def test_column(workspace, table, low, high):
    def run(query, rows=table):
        return workspace.aql(f"FOR r IN t {query}", {"t": rows}, {"low": low}).to_list()

    groups = run("COLLECT k = r.v AGGREGATE n = COUNT(r.v), m = MAX(r.v) RETURN {k, n, m}")
    assert groups == [{"k": k, "n": n, "m": k} for n, k in enumerate([None, low, high])]
    if workspace._executor == "kernels":
        return
    assert run("SORT r.v DESC RETURN DISTINCT {v: r.v}") == [{"v": v} for v in (high, low, None)]
    assert run("FOR s IN t FILTER r.v == s.v COLLECT WITH COUNT INTO n RETURN n") == [6]
    tests = "r.v > @low, r.v IN [@low], r.v IN t[*].v, r.v == MIN(t[*].v), TO_STRING(r.v) == null"
    assert run(f"LIMIT 3 RETURN [{tests}, TO_BOOL(r.v) && r.v == null]") == [
        [True, False, True, False, False, False],
        [False, False, True, False, True, False],
        [False, True, True, True, False, False],
    ]
    assert run("LIMIT 3, 1 RETURN UNIQUE([r.v, LAG(r.v) OVER (), @low])") == [[None, low, high]]
    assert run("COLLECT AGGREGATE m = MIN(r.v) INTO g = r.v RETURN PUSH(g, m)", table[:0]) == [
        [None]
    ]


FRAME = pd.DataFrame(
    {
        "big": np.array([2**63 - 1] * 2),
        "huge": np.array([2**64 - 1, 1], dtype=np.uint64),
        "tiny": np.array([-128, 127], dtype=np.int8),
        "single": np.array([0.1, np.nan], dtype=np.float32),
        "endless": [np.inf, 1.0],
        "price": PRICES,
        "day": DAYS,
        "clock": CLOCKS,
        "span": SPANS,
        "fine": pd.to_datetime(["2024-01-01T00:00:00.000000001"] * 2),
        "nothing": [None, None],
        "V": [1, 2],
        "v": [3, 4],
        "text": ["PT1H", "12:00"],
    },
    index=pd.Index(["a", "b"], name="key"),
)
OF_FIRST_ROW = {
    "[r.V, r.v]": [1, 3],
    "r.key": "a",
    "SUM(r.big) OVER ()": 2**64 - 2,
    "SUM([r.huge, r.huge]) - r.huge": 2**64 - 1,
    "[-r.tiny, r.tiny * r.tiny, ABS(r.tiny), r.huge > -1 ? 1 : 0]": [128, 16384, 128, 1],
    "[r.single == 0.1, r.single IN [0.1], r.single > 0.1]": [True, True, False],
    "TO_STRING(r.single)": "0.1",
    "[r.endless - r.endless, r.endless % 2, STDDEV(r.endless) OVER ()]": [None] * 3,
    "[VARIANCE([r.endless, 1]), CORR(r.endless, r.v) OVER ()]": [None] * 2,
    "[ROUND(r.endless), ROUND(r.endless, 2), MEDIAN([r.endless])]": [np.inf] * 3,
    "[r.price * r.price, r.price + 1, -r.price, r.price % 1]": [2.25, -0.5, 1.5, -0.5],
    "[ROUND(r.price), FLOOR(r.price), r.price / 3, ROUND(r.price, -1)]": [-1, -2, -0.5, 0],
    "[AVG(r.price) OVER (), MEDIAN(r.price) OVER (), SUM([r.price])]": [0.375, 0.375, -1.5],
    "[r.price == -1.5, r.price < 0, r.price IN [-1.5], r.price IN @prices]": [True] * 4,
    "[TO_STRING(r.price), TO_STRING(r.day), CONCAT(r.clock)]": ["-1.5", "1969-12-31", "09:30:00"],
    '[r.day == "1969-12-31", r.day < "1969-12-31T00:01", r.day IN ["1969-12-31"]]': [True] * 3,
    "[r.day IN @days, r.day IN @texts, r.day < r.fine, r.fine < DATE_ADD(0, 900, 'y')]": [True] * 4,
    '[r.fine > "2024-01-01", r.fine < "9999-12-31", r.fine IN @fine]': [True] * 3,
    '[r.fine == "2024-01-01T00:00:00.000000001", r.fine NOT IN ["9999-12-31"]]': [True] * 2,
    "MAX(r.day) OVER () - r.day": DAYS[1] - DAYS[0],
    "[SUM(r.span) OVER (), -r.span, r.span * 2]": [dt.timedelta(0, s) for s in (172799, 1, -2)],
    "[AVG(r.day) OVER () > r.day, MEDIAN([r.day]) == r.day]": [True] * 2,
    '[r.clock < "10:00", r.span < "PT0S", r.span IN ["-PT1S"]]': [True] * 3,
    "r.day + r.span": dt.datetime(1969, 12, 30, 23, 59, 59),
    "[r.nothing + 1, LENGTH(r.nothing), DATE_YEAR(r.nothing), r.nothing.a[0]]": [None] * 4,
    '[r.nothing > "a", r.nothing > 1, r.nothing LIKE "%", 1 IN r.nothing]': [False] * 4,
}


@pytest.mark.parametrize("expression", OF_FIRST_ROW)
def test_computing_with_columns(expression):
    bind = {
        "prices": [*PRICES] * 40,
        "days": [*DAYS] * 40,
        "texts": ["1969-12-31"] * 80,
        "fine": FRAME.fine,
    }
    result = wb.aql(f"FOR r IN t RETURN {expression}", {"t": FRAME}, bind).to_list()
    assert result[0] == OF_FIRST_ROW[expression]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (pd.DataFrame({"v": [1, "a"]}), "mixes types"),
        (pd.DataFrame({"v": [1j]}), "`v` cannot be read"),
        (pd.DataFrame({"v": [MOMENTS[0], 1]}), "mixes types"),
        (pd.DataFrame({"v": [1.5, True]}), "mixes types"),
        (pd.DataFrame([[1, 2]], columns=["v", "v"]), "two columns"),
        (pl.DataFrame({"v": pl.Series([object()], dtype=pl.Object)}), "`v` cannot be read"),
        (pl.LazyFrame({"v": ["a"]}).cast(pl.Int8), "cannot be read"),
        (pa.table({"v": pa.array([2**62], pa.timestamp("s"))}), "range"),
        (5, "not a table"),
    ],
)
def test_unreadable(table, words):
    with pytest.raises(wb.WorkbenchError, match=words):
        wb.aql("FOR r IN t RETURN r.v", {"t": table})


@pytest.mark.parametrize("table", [[], pa.table({}), pd.DataFrame(), pl.DataFrame()])
def test_table_without_columns(table):
    assert wb.aql("FOR r IN t COLLECT WITH COUNT INTO n RETURN n", {"t": table}).to_list() == [0]


def test_empty_list_has_every_column():
    query = "FOR r IN t FILTER r.a > 1 COLLECT AGGREGATE s = SUM(r.b) RETURN s"
    assert wb.aql(query, {"t": []}).to_list() == [0]
