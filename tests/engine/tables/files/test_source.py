import os

import pyarrow as pa
import pytest

from workbench import Cancelled, FileError, read
from workbench.engine.jobs import Job
from workbench.engine.tables.files import file_cache
from workbench.engine.tables.files.reading.cache import MOST_SNAPSHOTS


def values(path, name="a"):
    return read(path).to_arrow()[name].to_pylist()


def test_glob_unites_sorted_files_and_judges_them_together(write, tmp_path):
    write("b;a\nx;007\n", "2.csv")
    write("a,c\n12,1\n", "1.csv")
    write("a\n9\n", ".hidden.csv")
    write("a\n9\n", "~$1.csv")
    expected = {"a": ["12", "007"], "c": [1, None], "b": [None, "x"]}
    for path in (tmp_path / "*.csv", tmp_path / "**" / "?.csv", tmp_path):
        assert read(path).to_arrow().to_pydict() == expected


def test_partitioned_text_files(write, tmp_path):
    write("a\n1\n2\n", "zip=01234/part.csv")
    write("a\n3\n", "zip=99999/part.csv")
    write("About these files", "README.txt")
    assert values(tmp_path, "zip") == ["01234", "01234", "99999"]
    table = read(tmp_path / "*" / "*.csv", types={"zip": "int"}).scan(["zip"]).read()
    assert table["zip"].to_pylist() == [1234, 1234, 99999]


def test_real_names_are_not_patterns(write, tmp_path):
    write("a\n1\n", "x1.csv")
    assert values(write("a\n2\n", "x[1].csv")) == [2]
    assert values(write("a\n3\n", "x*.csv")) == [3]
    write("a\n4\n", "copy [2]/y.csv")
    assert values(tmp_path / "copy [2]" / "*.csv") == [4]


def test_home(write, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write("a\n1\n")
    assert values("~/data.csv") == [1]


def test_format_option(load):
    with pytest.raises(FileError, match="format="):
        load('{"a": 1}', "events.log")
    assert load('{"a": 1}', "events.log", format="jsonl") == {"a": [1]}


def test_paths_that_lead_nowhere(write, tmp_path):
    write("a\n1\n", "sales.csv")
    write("[]", "other.json")
    for path, message in [
        (tmp_path / "sale.csv", "Did you mean `sales.csv`"),
        (tmp_path / "no" / "sale.csv", "There is no file"),
        (tmp_path / "*.parquet", "No file matches"),
        (tmp_path, "different formats"),
        ("https://example.invalid/a.csv", "only local files"),
        ("s3://bucket/a.parquet", "only local files"),
        ("", "not a path"),
        (3, "must be text"),
    ]:
        with pytest.raises(FileError, match=message):
            read(path).to_arrow()


@pytest.mark.parametrize(
    "options",
    [
        {"sep": ";;"},
        {"decimal": "x"},
        {"dayfirst": "yes"},
        {"encoding": "klingon"},
        {"encoding": "base64"},
        {"header": 0},
        {"header": 9},
        {"footer": -1},
        {"sheet": "Data"},
        {"format": "pdf"},
        {"types": {"a": "strng"}},
        {"types": ["a"]},
    ],
    ids=str,
)
def test_bad_options(load, options):
    with pytest.raises(FileError):
        load("a\n1\n", **options)


def test_kept_source_sees_changes(write, tmp_path, settled):
    path = write("a\n1\n", "1.csv")
    source = read(tmp_path / "*.csv")
    versions = [source.version]
    assert source.to_pandas()["a"].tolist() == [1]
    assert source.version == read(tmp_path / "*.csv").version

    before = path.stat()
    write("a\n2\n", "draft").replace(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert source.to_pandas()["a"].tolist() == [2]
    versions.append(source.version)

    write("b\n3\n", "2.csv")
    assert source.names == ["a", "b"]
    versions += [source.version, read(tmp_path / "*.csv", sep=";").version]
    assert len(set(versions)) == 4


def test_fresh_file_has_no_version_and_is_not_kept(write):
    source = read(write("a\n1\n"))
    assert source.version is None
    for number in range(2, 9):
        write(f"a\n{number}\n")
        assert source.to_arrow()["a"].to_pylist() == [number]


def test_columns_are_kept_within_a_share_of_memory(write, settled):
    path = write("a\n" + "1\n" * 1000)
    assert read(path).scan(["a"]).owner is read(path).scan(["a"]).owner
    with Job(memory_limit=20_000).running():
        assert read(path).scan(["a"]).owner is not read(path).scan(["a"]).owner
    for at in range(MOST_SNAPSHOTS + 5):
        read(write("a\n1\n", f"{at}.csv")).to_arrow()
    assert len(file_cache) == MOST_SNAPSHOTS
    assert file_cache.nbytes == 8 * MOST_SNAPSHOTS
    file_cache.clear()
    assert not file_cache.nbytes


@pytest.mark.parametrize(
    ("name", "head", "line"),
    [("data.csv", "a,b\n", "%d,some text\n"), ("data.jsonl", "", '{"a": %d, "b": "some text"}\n')],
)
def test_large_file_spills(write, monkeypatch, name, head, line):
    monkeypatch.setattr("workbench.engine.tables.files.reading.text.CHUNK_BYTES", 1 << 15)
    path = write(head + "".join(line % at for at in range(50_000)), name)
    before = pa.total_allocated_bytes()
    with Job(memory_limit=200_000).running():
        table = read(path).to_arrow()
    assert pa.total_allocated_bytes() - before < 200_000
    assert table["a"].to_pylist() == list(range(50_000))


def test_progress_and_cancelling(write, small_chunks):
    path = write("a\n" + "1\n" * 10_000)
    fractions = []

    def listen(stage, fraction):
        fractions.append(fraction)
        if fraction > 0.5:
            job.cancel()

    job = Job(on_progress=listen)
    with job.running(), pytest.raises(Cancelled):
        read(path).to_arrow()
    assert fractions == sorted(fractions)
    assert fractions[-1] < 0.6


def test_repr_reads_nothing():
    assert repr(read("missing.csv", sep=";")) == "wb.read('missing.csv', sep=';')"
