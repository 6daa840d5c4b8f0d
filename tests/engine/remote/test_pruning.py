"""Row groups are skipped only where no row of theirs meets the filter."""

import datetime
import decimal
import math
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import workbench as wb
from tests.engine.remote.test_shards import Shards
from workbench.engine.remote import parquet
from workbench.engine.tables.pushdown import Condition, Request

DAY = datetime.datetime(2026, 3, 29, tzinfo=datetime.UTC)
MOMENTS = [DAY + datetime.timedelta(hours=hours) for hours in range(4)]
COLUMNS = [
    (pa.int8(), [-3, 0, 1, 100]),
    (pa.uint64(), [0, 5, 2**63 - 1]),
    (pa.float64(), [-math.inf, -0.0, 0.0, 0.1, math.nan]),
    (pa.float32(), [-1.5, 0.25, math.nan]),
    (pa.string(), ["", "B", "a", "é", "\U0001f600", "z" * 5000]),
    (pa.bool_(), [False, True]),
    (pa.decimal128(9, 2), [decimal.Decimal("-1.25"), decimal.Decimal("3.00")]),
    (pa.date32(), [DAY.date(), datetime.date(1900, 1, 1)]),
    (pa.timestamp("ns", "Europe/Berlin"), MOMENTS),
    (pa.timestamp("s"), [moment.replace(tzinfo=None) for moment in MOMENTS]),
    (pa.duration("ms"), [datetime.timedelta(0), datetime.timedelta(seconds=2)]),
]


@pytest.mark.parametrize(("type", "values"), COLUMNS, ids=lambda each: str(each)[:20])
def test_no_row_is_lost(type, values, tmp_path):
    rng = random.Random(0)
    table = pa.table({"x": pa.array(rng.choices([None, *values], k=40), type), "at": range(40)})
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=2)
    shards = Shards(tmp_path)
    shards.shard_schemas = lambda: [table.schema]
    for operator in ("<", "<=", ">", ">=", "==", "!="):
        query = f"FOR r IN t FILTER r.x {operator} @value RETURN r.at"
        for value in (None, *rng.sample(values, 2)):
            ours, theirs = (wb.aql(query, {"t": t}, {"value": value}) for t in (shards, table))
            assert ours.to_list() == theirs.to_list(), (operator, value)


def test_row_groups_are_skipped(tmp_path):
    pq.write_table(pa.table({"x": range(100)}), tmp_path / "t.parquet", row_group_size=10)
    files = parquet.files_of(wb.read(tmp_path))
    request = Request((Condition("x", "in", pa.array([5, 77, 200])),))
    partitions = files.partitions(files.schema_of(["x"]), request, 1)
    assert [group for each in partitions for _, groups in each.runs for group in groups] == [0, 7]
