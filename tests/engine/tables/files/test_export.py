import csv
import gzip
import io
import json
import os
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from workbench import Cancelled, FileError, read
from workbench.engine.jobs import Job
from workbench.engine.tables.files import export

SMALL = pa.table({"name": ["é", "a,b"], "n": [1, None]})
SUMMER = datetime(2026, 7, 1, 12, 0, 10, tzinfo=ZoneInfo("Europe/Berlin"))

# A value, and how CSV, JSON and Excel hold it.
VALUES = [
    (True, "true", True, True),
    (2**53 + 1, "9007199254740993", 2**53 + 1, "9007199254740993"),
    (-(10**14), "-100000000000000", -(10**14), -(10**14)),
    (-2.0, "-2.0", -2.0, -2),
    (float("nan"), "", None, None),
    (float("inf"), "inf", None, "inf"),
    (Decimal("1.50"), "1.50", 1.5, 1.5),
    (Decimal("0.000000010"), "0.000000010", 1e-8, 1e-8),
    (Decimal("1234567890123456.78"), "1234567890123456.78", 1234567890123456.78, str),
    (date(2026, 1, 2), "2026-01-02", "2026-01-02", datetime(2026, 1, 2)),
    (date(1850, 1, 2), "1850-01-02", "1850-01-02", str),
    (SUMMER, "2026-07-01 12:00:10+02:00", SUMMER.isoformat(), SUMMER.replace(tzinfo=None)),
    (time(1, 2, 0, 500_000), "01:02:00.5", "01:02:00.5", time(1, 2, 0, 500_000)),
    (timedelta(days=2), "PT172800S", "PT172800S", timedelta(days=2)),
    (b"\x00\xff", "AP8=", "AP8=", str),
    ([1, None], "[1,null]", [1, None], str),
    ({"k": ['"\n'], "d": None}, '{"k":["\\"\\n"],"d":null}', {"k": ['"\n'], "d": None}, str),
    ("<r>&</r>", "<r>&</r>", "<r>&</r>", str),
    ("https://example.invalid", "https://example.invalid", "https://example.invalid", str),
]


def sheet_of(table):
    return openpyxl.load_workbook(io.BytesIO(export(table, None, format="xlsx"))).active


@pytest.mark.parametrize(("value", "text", "in_json", "cell"), VALUES, ids=repr)
def test_values(value, text, in_json, cell):
    table = pa.table({"x": [value, None], "k": [1, 2]})
    rows = list(csv.reader(io.StringIO(export(table, None, format="csv"))))
    assert rows == [["x", "k"], [text, "1"], ["", "2"]]
    assert [row["x"] for row in json.loads(export(table, None, format="json"))] == [in_json, None]
    assert [each.value for each in sheet_of(table)["A"]][1:] == [
        text if cell is str else cell,
        None,
    ]


FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "{=1}", "'=1"]


def test_formulas_stay_text(tmp_path):
    table = pa.table({"=head": pa.array(FORMULAS).dictionary_encode(), "n": [-1] * len(FORMULAS)})
    for format, separator in (("csv", ","), ("tsv", "\t")):
        content = io.StringIO(export(table, None, format=format), newline="")
        rows = list(csv.reader(content, delimiter=separator))
        assert not any(row[0].startswith(tuple("=+-@\t\r")) for row in rows)
        assert rows[1][1] == "-1"
        export(table, tmp_path / f"out.{format}")
        assert read(tmp_path / f"out.{format}").to_arrow().to_pydict() == table.to_pydict()
    assert {cell.data_type for cell in sheet_of(table)["A"]} == {"s"}


ENDINGS = ["csv", "tsv", "json", "jsonl", "parquet", "arrow", "arrows", "xlsx"]


@pytest.mark.parametrize(
    "ending", [*ENDINGS, "CSV.GZ", "tsv.bz2", "jsonl.zst", "json.xz", "csv.zip"]
)
def test_paths(tmp_path, ending):
    path = tmp_path / f"out.{ending}"
    assert export(SMALL, path) is None
    assert read(path).to_arrow().to_pydict() == SMALL.to_pydict()
    export(SMALL[:0], path)
    assert list(tmp_path.iterdir()) == [path]
    assert read(path).scan([]).row_count == 0


@pytest.mark.parametrize("format", ENDINGS)
def test_file_objects_stay_open(tmp_path, format):
    path = tmp_path / f"out.{format}"
    with path.open("wb") as file:
        export(SMALL, file)
        assert not file.closed
    assert read(path).to_arrow().to_pydict() == SMALL.to_pydict()


def test_text_targets():
    expected = 'name,n\né,1\n"a,b",\n'
    file = io.StringIO()
    export(SMALL, file)
    assert file.getvalue() == export(SMALL, None) == expected
    assert gzip.decompress(export(SMALL, None, compression="gzip")).decode() == expected
    with pytest.raises(FileError, match='"wb"'):
        export(SMALL, file, format="parquet")
    file.close()
    with pytest.raises(FileError, match="cannot be written"):
        export(SMALL, file)


@pytest.mark.parametrize("compression", ["snappy", "gzip", "zstd", "lz4"])
def test_parquet_compression(compression):
    file = pq.ParquetFile(
        io.BytesIO(export(SMALL, None, format="parquet", compression=compression))
    )
    assert file.metadata.row_group(0).column(0).compression.lower().startswith(compression)
    assert file.read() == SMALL


def test_streams_in_batches():
    table = pa.table({"n": range(1_500_000)})
    writes = []

    class Sink:
        write = staticmethod(writes.append)

    export(table, Sink(), format="json")
    assert len(writes) > 4
    assert b"".join(writes).count(b"},\n{") == len(table) - 1


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("out.pdf", {}, "format="),
        ("out.xls", {}, "xlsx"),
        ("out.csv", {"format": "cvs"}, "Did you mean `csv`"),
        ("out.parquet", {"compression": "zip"}, "snappy, gzip, zstd, lz4"),
        ("out.csv", {"compression": "gzip"}, "does not fit"),
        ("out.xlsx.gz", {}, "cannot be compressed"),
        ("missing/out.csv", {}, "no folder"),
    ],
)
def test_refusals(tmp_path, name, options, message):
    with pytest.raises(FileError, match=message):
        export(SMALL, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pa.table({"x": pa.nulls(1_048_576)}), "1,048,576 rows"),
        (pa.table({f"c{at}": pa.nulls(0) for at in range(16_385)}), "16,385 columns"),
        (pa.table({"x": ["ok", "x" * 32_768]}), "Row 2 of the column `x`"),
    ],
    ids=["rows", "columns", "characters"],
)
def test_excel_limits(write, tmp_path, table, message):
    path = write("old", "out.xlsx")
    with pytest.raises(FileError, match=message):
        export(table, path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


@pytest.mark.parametrize("ending", [*ENDINGS, "csv.gz"])
def test_cancelled_export_leaves_the_old_file(write, tmp_path, ending):
    path = write("old", f"out.{ending}")
    job = Job()
    job.cancel()
    with job.running(), pytest.raises(Cancelled):
        export(SMALL, path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions and links")
def test_permissions_and_links(write, tmp_path):
    old = write("old")
    export(SMALL, tmp_path / "new.csv")
    assert (tmp_path / "new.csv").stat().st_mode == old.stat().st_mode
    old.chmod(0o640)
    (tmp_path / "link.csv").symlink_to(old)
    export(SMALL, tmp_path / "link.csv")
    assert old.stat().st_mode & 0o777 == 0o640
    assert old.read_bytes().startswith(b"name")


def columns(*, excel):
    # Excel keeps 15 digits and milliseconds, and has no zones.
    moments = st.datetimes(datetime(1900, 3, 1), datetime(2200, 1, 1))
    words = st.text(st.characters(codec="utf-8") | st.sampled_from("\",;\t\r\n'= "), max_size=8)
    kinds = [
        st.booleans(),
        st.integers(-(2**63), 2**63 - 1),
        st.dates(),
        words.map(lambda text: f"{text}§".strip(" ") if excel else f"{text[:4]}§{text[4:]}"),
    ]
    if excel:
        whole_seconds = moments.map(lambda moment: moment.replace(second=1, microsecond=0))
        return [*kinds, whole_seconds, st.integers(-(10**9), 10**9).map(lambda n: n / 64)]
    zoned = moments.map(lambda moment: moment.replace(tzinfo=UTC))
    return [*kinds, moments, zoned, st.times(), st.floats(allow_nan=False, allow_infinity=False)]


@pytest.mark.parametrize("ending", ENDINGS)
@settings(
    derandomize=True,
    database=None,
    max_examples=40,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(data=st.data())
def test_round_trip(tmp_path, ending, data):
    rows = data.draw(st.integers(1, 6))
    kinds = data.draw(st.lists(st.sampled_from(columns(excel=ending == "xlsx")), min_size=1))
    expected = {
        f"c{at}": data.draw(st.lists(st.none() | kind, min_size=rows, max_size=rows))
        for at, kind in enumerate(kinds[:4])
    }
    if ending == "xlsx":  # a sheet cannot tell a row of nulls from no row
        expected["row"] = list(range(rows))
    table = pa.table(expected)
    export(pa.concat_tables([table[:1], table[1:]]), tmp_path / f"out.{ending}")
    assert read(tmp_path / f"out.{ending}").to_arrow().to_pydict() == expected
