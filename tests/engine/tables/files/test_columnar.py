from datetime import date
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from workbench import FileError, read
from workbench.engine.tables import types
from workbench.engine.tables.database import Database
from workbench.engine.tables.source import MemoryScan
from workbench.engine.tables.storage import from_stored, normalise_array

COLUMNS = {
    "uint64": pa.array([2**64 - 1, None], pa.uint64()),
    "int8": pa.array([-3, None], pa.int8()),
    "float32": pa.array([0.5, None], pa.float32()),
    "string": pa.array(["é", None]),
    "category": pa.array(["a", None]).dictionary_encode(),
    "binary": pa.array([b"\xff\0", None]),
    "fixed": pa.array([b"ab", None], pa.binary(2)),
    "decimal": pa.array([Decimal("1.50"), None], pa.decimal128(30, 2)),
    "date": pa.array([date(1, 1, 1), None]),
    "null": pa.nulls(2),
    "list": pa.array([[1, None], None]),
    "struct": pa.array([{"f1": 1, "f0": ["x"]}, None]),
    **{
        f"timestamp {unit} {zone}": pa.array([-1_000_001, None], pa.timestamp(unit, zone))
        for unit in ("s", "ms", "us", "ns")
        for zone in (None, "Asia/Kolkata")
    },
    "duration us": pa.array([5, None], pa.duration("us")),
    "duration ns": pa.array([5, None], pa.duration("ns")),
}
ODD_COLUMNS = {
    "duration s": pa.array([5, None], pa.duration("s")),
    "time": pa.array([5, None], pa.time64("ns")),
    "half": pa.array([0.5, None], pa.float16()),
    "map": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int8())),
    "uuid": pa.array([b"0123456789abcdef", None], pa.uuid()),
    "cased fields": pa.array([{"k": 1, "K": 2}, None]),
    "nested zone": pa.array([[1], None], pa.list_(pa.timestamp("ms", "Asia/Kolkata"))),
}


@pytest.fixture(scope="module")
def database():
    return Database(threads=2, memory_limit=1 << 28)


@pytest.fixture
def both_ways(database):
    """The columns as Arrow reads them, once checked against what DuckDB selects."""

    def both_ways(source):
        scan = source.scan(source.names)
        with database.session() as session:
            *columns, order = session.run(scan.select(session, source.names, numbered=True)).columns
        assert order.to_pylist() == sorted(set(order.to_pylist()))
        table = scan.read()
        for field, column in zip(scan.schema, columns, strict=True):
            expected = normalise_array(table[field.name].combine_chunks(), field.type)
            assert from_stored(column, field.type).combine_chunks().equals(expected), field.name
        assert scan.row_count == len(table)
        return table

    return both_ways


@pytest.fixture
def save(tmp_path):
    def save(name, **columns):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), tmp_path / name)
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", COLUMNS | ODD_COLUMNS)
def test_types(save, both_ways, name):
    values = (COLUMNS | ODD_COLUMNS)[name]
    source = read(save("data.parquet", x=values))
    expected = normalise_array(values, types.normalise(values.type))
    assert both_ways(source)["x"].combine_chunks().equals(expected)
    assert isinstance(source.scan(["x"]), MemoryScan) == (name in ODD_COLUMNS)


@pytest.mark.parametrize(
    "names", [["a", "A"], ["c1", "c0"], ['"; --', "a.b", ""], ["file_row_number", "x"]], ids=str
)
def test_awkward_names(save, both_ways, names):
    columns = {name: [at] for at, name in enumerate(names)}
    table = both_ways(read(save("it's [1]*?.parquet", **columns)))
    assert table.to_pydict() == {name or "column_3": each for name, each in columns.items()}


def test_pandas_index(tmp_path, both_ways):
    frame = pd.DataFrame({"x": [1, 2]}, index=[7, 3])
    frame.to_parquet(tmp_path / "plain.parquet")
    frame.rename_axis("id").to_parquet(tmp_path / "named.parquet")
    frame.set_axis(pd.RangeIndex(5, 9, 2, name="id")).to_parquet(tmp_path / "range.parquet")
    assert both_ways(read(tmp_path / "plain.parquet")).to_pydict() == {"x": [1, 2]}
    assert both_ways(read(tmp_path / "named.parquet")).to_pydict() == {"id": [7, 3], "x": [1, 2]}
    assert both_ways(read(tmp_path / "range.parquet")).to_pydict() == {"id": [5, 7], "x": [1, 2]}


def test_files_are_united_by_name(save, tmp_path, both_ways):
    save("1.parquet", a=pa.array([1], pa.int8()), b=["x"], f=[1])
    save("2.parquet", c=[True], a=[300], f=[0.5])
    assert both_ways(read(tmp_path)).to_pydict() == {
        "a": [1, 300],
        "b": ["x", None],
        "f": [1.0, 0.5],
        "c": [None, True],
    }


def test_types_that_clash(save, tmp_path, both_ways):
    save("1.parquet", a=[1])
    save("2.parquet", a=["x"])
    with pytest.raises(FileError, match=r"(?s)int64 in .*1.parquet.*types="):
        read(tmp_path).to_arrow()
    assert both_ways(read(tmp_path, types={"a": "string"})).to_pydict() == {"a": ["1", "x"]}


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        (["y=2025/m=01", "y=2026/m=10"], {"y": [2025, 2026], "m": ["01", "10"]}),
        (["d=2026-01-02", "d=__HIVE_DEFAULT_PARTITION__"], {"d": [date(2026, 1, 2), None]}),
        (["k=NA", "k=a%2Fb+c"], {"k": ["NA", "a/b+c"]}),
        (["k=", "k=NULL"], {"k": ["", "NULL"]}),
        (["a=1", "b=2"], {"a": [1, None], "b": [None, 2]}),
        (["X=5", "X=6"], {"X": [5, 6]}),
        (["x=5", "x=6"], {}),
        (["b=1/C=2/a=3", "b=4/C=5/a=6"], {"b": [1, 4], "C": [2, 5], "a": [3, 6]}),
    ],
)
@pytest.mark.parametrize("root", ["sales", "x=9"])
def test_partitions(save, tmp_path, both_ways, root, folders, expected):
    for at, folder in enumerate(folders):
        save(f"{root}/{folder}/part.parquet", x=[at])
    (tmp_path / root / "_SUCCESS").touch()
    assert both_ways(read(tmp_path / root)).to_pydict() == {"x": [0, 1], **expected}


def test_filter_skips_partitions(save, tmp_path, database):
    save("y=1/part.parquet", x=[1])
    skipped = save("y=2/part.parquet", x=[2])
    scan = read(tmp_path).scan(["x", "y"])
    skipped.write_bytes(b"not read")
    with database.session() as session:
        select = scan.select(session, ["x", "y"], numbered=True)
        assert session.run(f"SELECT x FROM ({select}) t(x, y) WHERE y = 1")[0].to_pylist() == [1]


@pytest.mark.parametrize("open_writer", [pa.ipc.new_file, pa.ipc.new_stream])
def test_arrow(tmp_path, both_ways, open_writer):
    table = pa.table(COLUMNS | ODD_COLUMNS)
    path = tmp_path / "data.feather"
    with open_writer(str(path), table.schema) as writer:
        writer.write_table(table)
    found = both_ways(read(path))
    assert read(path).scan(["string", "int8"]).read().to_pylist()[0] == {"string": "é", "int8": -3}
    assert read(path).scan([]).row_count == 2
    path.write_bytes(b"")
    assert found["decimal"].to_pylist() == table["decimal"].to_pylist()


@pytest.mark.parametrize("name", ["data.parquet", "data.arrow"])
@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", b"PAR1\0\0\0\0PAR1"])
def test_damaged(load, name, content):
    with pytest.raises(FileError, match=f"{name}` is (empty|damaged)"):
        load(content, name)
