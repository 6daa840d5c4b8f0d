import datetime
import decimal
import random

import fastavro
import polars as pl
import pyarrow as pa
import pytest

import workbench as wb

INNER = pa.struct({"a b": pa.timestamp("us", "UTC"), "a_b": pa.large_list(pa.uint8())})
EVERY_TYPE = pa.table(
    {
        "flag": [True, None, False],
        "tiny": pa.array([-128, None, 127], pa.int8()),
        "wide": pa.array([0, None, 2**32 - 1], pa.uint32()),
        "huge": pa.array([0, None, 2**64 - 1], pa.uint64()),
        "single": pa.array([0.1, None, float("-inf")], pa.float32()),
        "Größe (m)": [1e-300, None, -0.0],
        "text": pa.array(["", None, "é\0"], pa.large_string()),
        "bytes": pa.array([b"", None, b"\xff"], pa.large_binary()),
        "money": pa.array([decimal.Decimal("-" + "9" * 36 + ".01"), None, 0], pa.decimal128(38, 2)),
        "day": pa.array([-1, None, 20_000], pa.date32()),
        "far": pa.array([-(2**62), None, 2**62], pa.timestamp("us")),
        "zoned": pa.array([-1, None, 2**62 + 1], pa.timestamp("ns", "Asia/Tokyo")),
        "clock": pa.array([0, None, 5], pa.time64("us")),
        "clock_ns": pa.array([0, None, 5], pa.time64("ns")),
        "span": pa.array([-1, None, 5], pa.duration("ns")),
        "nothing": pa.nulls(3),
        "nested": pa.array([[None, {"a b": 1, "a_b": [1]}], None, []], pa.large_list(INNER)),
    }
)


def write(path, type, values):
    with path.open("wb") as file:
        fields = [{"name": "v", "type": type}]
        schema = {"type": "record", "name": "row", "namespace": "shop", "fields": fields}
        fastavro.writer(file, schema, [{"v": value} for value in values])
    return path


@pytest.mark.parametrize("compression", [None, "none", "deflate", "zstd", "bz2", "xz"])
def test_every_type_comes_back(compression, tmp_path):
    for rows in (EVERY_TYPE, EVERY_TYPE[1:], EVERY_TYPE[:0]):
        wb.Result(rows).export(tmp_path / "all.avro", compression=compression)
        assert wb.read(tmp_path / "all.avro").to_arrow() == rows


def test_queries_over_many_blocks_and_files(tmp_path):
    wb.aql("FOR n IN 1..50000 RETURN { n, odd: n % 2 }").export(tmp_path / "a.avro")
    pl.DataFrame({"n": [50_001], "new": ["x"]}).write_avro(tmp_path / "b.avro", name="row")
    query = "FOR r IN t COLLECT new = r.new AGGREGATE n = SUM(r.n) RETURN n"
    assert wb.aql(query, {"t": tmp_path}).to_list() == [50_000 * 50_001 // 2, 50_001]
    assert wb.aql("RETURN LENGTH(t)", {"t": tmp_path}).to_list() == [50_001]
    assert pl.read_avro(tmp_path / "a.avro")["n"].to_list() == list(range(1, 50_001))


MOMENT = datetime.datetime(2026, 1, 1, 9, 0, 0, 5000, datetime.UTC)
SIZE = {"type": "enum", "name": "size", "symbols": ["S", "M"]}
PAIR = [{"name": "a", "type": SIZE}, {"name": "b", "type": "size"}]
CENTS = {
    "type": "fixed",
    "name": "c",
    "size": 4,
    "logicalType": "decimal",
    "precision": 5,
    "scale": 2,
}


@pytest.mark.parametrize(
    ("type", "values", "expected"),
    [
        ({"type": "long", "logicalType": "timestamp-millis"}, [MOMENT], None),
        ({"type": "int", "logicalType": "time-millis"}, [MOMENT.time()], None),
        ({"type": "record", "name": "pair", "fields": PAIR}, [{"a": "S", "b": "M"}], None),
        (CENTS, [decimal.Decimal("-1.25")], None),
        ({"type": "map", "values": "int"}, [{"a": 1}, {}], [[{"key": "a", "value": 1}], []]),
        (["int", "null", "double"], [1, None, 0.5], None),
        (["long", "string", "boolean"], [1, "a", True], ["1", "a", "true"]),
    ],
)
def test_the_types_of_other_writers(type, values, expected, tmp_path):
    found = wb.read(write(tmp_path / "other.avro", type, values)).to_arrow()
    assert found["v"].to_pylist() == (expected or values)


@pytest.mark.parametrize(
    ("type", "message"),
    [
        (["null", "row"], "holds itself"),
        ({"type": "array", "items": "null"}, "take no room"),
        (["int", {"type": "array", "items": "int"}], "union of array and number"),
    ],
)
def test_schemas_that_no_table_holds(type, message, tmp_path):
    with pytest.raises(wb.FileError, match=message):
        wb.read(write(tmp_path / "odd.avro", type, [])).to_arrow()


def test_damage_is_a_file_error(tmp_path):
    chance, refused = random.Random(3), 0
    content = wb.Result(EVERY_TYPE).export(format="avro", compression="none")
    for attempt in range(300):
        damaged = bytearray(content)
        damaged[chance.randrange(len(content) * (attempt % 2) * 4 // 5, len(content))] = 255
        (path := tmp_path / f"{attempt}.avro").write_bytes(damaged)
        try:
            wb.read(path).to_arrow()
        except wb.FileError:
            refused += 1
    assert refused > 150
    for size in (0, 3, len(content) - 20, len(content) - 1):
        (path := tmp_path / f"cut{size}.avro").write_bytes(content[:size])
        with pytest.raises(wb.FileError, match=r"damaged|empty"):
            wb.read(path).to_arrow()
