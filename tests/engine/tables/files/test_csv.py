import bz2
import csv
import gzip
import io
import lzma
import random
import zipfile
from compression import zstd

import pytest

from workbench import FileError, read
from workbench.engine.tables.files.reading import csv_file

PLAIN = "name,qty,price\nMüller,3,1.5\nAnna,12,20.25\n"
EXPECTED = {"name": ["Müller", "Anna"], "qty": [3, 12], "price": [1.5, 20.25]}
HEADER, BODY = PLAIN.split("\n", 1)

SPELLINGS = {
    "semicolons": PLAIN.replace(",", ";"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "tabs": PLAIN.replace(",", "\t"),
    "pipes": PLAIN.replace(",", "|"),
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.rstrip(),
    "blank lines": "\n" + PLAIN.replace("\n", "\n\n  \n"),
    "rows of separators": PLAIN.replace("\n", "\n,,\n"),
    "padding": PLAIN.replace(",", " , "),
    "padded quotes": 'name, "qty", price\n "Müller" , "3", 1.5\nAnna, 12, "20.25"\n',
    "all quoted": '"name","qty","price"\n"Müller","3","1.5"\n"Anna","12","20.25"\n',
    "empty last columns": PLAIN.replace("\n", ",,\n"),
    "empty first column": "," + PLAIN.rstrip().replace("\n", "\n,"),
    "separator after rows only": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "separator after header only": HEADER + ",\n" + BODY,
    "sep line": "sep=;\r\n" + PLAIN.replace(",", ";"),
    "title": "Sales\n" + PLAIN,
    "title with a comma": "Sales, by person\n\n" + PLAIN.replace(",", ";"),
    "padded title": "Sales report,,\n,,\n" + PLAIN,
    "details": "Sales\nExported:,2026-01-31\nBy,Anna\n\n" + PLAIN,
    "comments": "# made by a tool, on Monday\n# v2\n" + PLAIN,
    "UTF-8 with BOM": PLAIN.encode("utf-8-sig"),
    "UTF-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + PLAIN).encode("utf-16-be"),
    "Windows-1252": PLAIN.encode("cp1252"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_one_table(write, spelling):
    path = write(SPELLINGS[spelling])
    assert read(path).to_arrow().to_pydict() == EXPECTED
    assert read(path).scan([]).row_count == 2
    assert read(path).scan(["qty"]).read().to_pydict() == {"qty": [3, 12]}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,a,,a_2\n1,2,3,4\n", {"a": [1], "a_3": [2], "column_3": [3], "a_2": [4]}),
        ("a,A\n1,2\n", {"a": [1], "A": [2]}),
        ("a,b\n", {"a": [], "b": []}),
        (",name\nx,Anna\ny,Bo\n", {"column_1": ["x", "y"], "name": ["Anna", "Bo"]}),
        ("land,2019,2020\nNO,1,2\n", {"land": ["NO"], "2019": [1], "2020": [2]}),
        ("land,2019\nNO,1\nSE,5\n", {"land": ["NO", "SE"], "2019": [1, 5]}),
        ("0,1\n5,6\n", {"0": [5], "1": [6]}),
        ("7,Anna\n8,Bo\n", {"column_1": [7, 8], "column_2": ["Anna", "Bo"]}),
        ("1,Anna\n2,Bo\n", {"column_1": [1, 2], "column_2": ["Anna", "Bo"]}),
        ("0,Anna\n1,Bo\n", {"column_1": [0, 1], "column_2": ["Anna", "Bo"]}),
        ("name\nAnna\nSmith, J\nBo\n", {"name": ["Anna", "Smith, J", "Bo"]}),
        ("price\n1,5\n2,25\n", {"price": [1.5, 2.25]}),
        ("a,b\nx,\ny,z\nu,v\n", {"a": ["x", "y", "u"], "b": [None, "z", "v"]}),
        ('a,b\n5" pipe,1\n6" pipe,2\n', {"a": ['5" pipe', '6" pipe'], "b": [1, 2]}),
        ('a,b\n" x ",1\n', {"a": [" x "], "b": [1]}),
        ('a,b\n"",\n1,2\n', {"a": [None, 1], "b": [None, 2]}),
        ('a,b\n"x\n,\n\ny",1\n,2\n', {"a": ["x\n,\n\ny", None], "b": [1, 2]}),
        ("a,b\nx;y;z,1\nu;v;w,2\n", {"a": ["x;y;z", "u;v;w"], "b": [1, 2]}),
    ],
)
def test_layouts(load, content, expected):
    assert load(content) == expected


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a b\n1 2\n", {"sep": " "}, {"a": [1], "b": [2]}),
        ("x,y\nu,v\n", {"header": False}, {"column_1": ["x", "u"], "column_2": ["y", "v"]}),
        ("x,y\n\na,b\n1,2\n", {"header": 3}, {"a": [1], "b": [2]}),
        ("size,10,20\nS,1,2\n", {"header": 1}, {"size": ["S"], "10": [1], "20": [2]}),
        ("tags\na|b\nc|d\n", {"header": 1}, {"tags": ["a|b", "c|d"]}),
        ("tags\na|b\nc|d\n", {"header": 2}, {"a": ["c"], "b": ["d"]}),
        ("a,b\nkg,m\n1,2\n", {"skip": 1}, {"a": [1], "b": [2]}),
        ("a,b\n1,2\nTotal,2\n\nSource: us\n", {"footer": 2}, {"a": [1], "b": [2]}),
        ("imię\nŁucja\n".encode("cp1250"), {"encoding": "cp1250"}, {"imię": ["Łucja"]}),
        ("a\né\n".encode("utf-16-le"), {"encoding": "utf-16-le"}, {"a": ["é"]}),
    ],
)
def test_options(load, content, options, expected):
    assert load(content, **options) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n3\n", "line 3 has 1 field where the table has 2"),
        ("a,b\n1,2\n3,4,5\n", "line 3 has 3 fields"),
        ("a,b\nx,1\np,q,r,s\ny,2\n", "line 3 has 4 fields"),
        ("a,b\n1,2\n1,2\n3\n4,5,6\n", "line 4 has 1 field"),
        (b"a,b\n" + "é,1\n".encode() * 9 + b"\xe9\x81,2\n", "line 11 is not"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2 has 3 fields"),
        ("a,b,c\n1,2\n4,5\n", "line 2 has 2 fields"),
        ('a,b\n"x\ny",2\n\n3\n', "line 5 has 1 field"),
        ("Title\r\n\r\na,b\r\n1,2\r\n3,4\r\n5\r\n", "line 6 has 1 field"),
        ("a,b,\n" + "1,2,\n" * 200 + "1,2,3\n", "line 202 has 3 fields"),
        ('a,b\n1,2\n3,"open\n4,5\n', "line 3 opens a quote"),
        ('a,b\n1,"open\n2,"x"\n3,y\n', "line 2 opens a quote"),
        ("tags\na|b\nc|d\n", "header=2"),
        ("", "is empty"),
        ("a,b\n".encode("utf-16-le"), "encoding="),
        (b"a,b\n1,\x81\x8d\n", "line 2 is not"),
        (b"PK\x03\x04\x14\x00", "not CSV"),
        (random.Random(0).randbytes(5000), "line"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_bad_files(load, content, message):
    with pytest.raises(FileError, match=message) as caught:
        load(content)
    assert "data.csv" in str(caught.value)


def test_ragged_line_is_found_whatever_the_columns(write, small_chunks):
    path = write("a,b\r\n" + '1,"x\r\ny"\r\n' * 500 + "2\r\n" + "1,x\r\n" * 500)
    for columns in ([], ["a"], ["b"]):
        with pytest.raises(FileError, match="line 1002 "):
            read(path).scan(columns)


def test_endless_record_is_refused(load, small_chunks, monkeypatch):
    monkeypatch.setattr(csv_file, "MOST_RECORD_BYTES", 2000)
    with pytest.raises(FileError, match=r"line 202 .* unclosed quote"):
        load("a,b\n" + "1,2\n" * 200 + '1,"' + "2,3\n" * 5000)


def test_first_accent_may_come_late(load, small_chunks):
    content = "city,n\n" + "Oslo,1\n" * 1000 + "Tromsø,2\n"
    for encoding in ("utf-8", "cp1252", "utf-16"):
        assert load(content.encode(encoding))["city"][-1] == "Tromsø"


def test_footer_across_blocks(load, small_chunks):
    for rows in range(120, 132):
        assert len(load("a,b\n" + "1,2\n" * rows + "end\nof\nit\n", footer=3)["a"]) == rows


def test_totals_and_units_stay_with_a_warning(load):
    with pytest.warns(UserWarning, match="footer=1"):
        assert load("a,b\nx,1\ny,2\nTotal,3\n")["b"] == [1, 2, 3]
    with pytest.warns(UserWarning, match="skip=1"):
        assert load("a,b\n,kg\nx,1\ny,2\nz,3\n")["b"] == ["kg", "1", "2", "3"]
    assert load("a,b\nx,1\nTotal,1\n", footer=0)["b"] == [1, 1]


def zipped(content, names=("folder/inner.csv",)):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in names:
            archive.writestr(name, content)
    return buffer.getvalue()


PACKERS = {
    "csv.gz": gzip.compress,
    "CSV.BZ2": bz2.compress,
    "csv.xz": lzma.compress,
    "csv.zst": zstd.compress,
    "zip": zipped,
}


@pytest.mark.parametrize("ending", PACKERS)
def test_compressed(load, ending):
    packed = PACKERS[ending](PLAIN.encode("cp1252"))
    assert load(packed, f"data.{ending}") == EXPECTED
    for damaged in (packed[:-12], PLAIN):
        with pytest.raises(FileError, match="damaged"):
            load(damaged, f"data.{ending}")


def test_zip_of_several_files(load):
    with pytest.raises(FileError, match="holds 2 files"):
        load(zipped(PLAIN, ["a.csv", "b.csv"]), "data.zip")


@pytest.mark.parametrize("seed", range(60))
def test_agrees_with_the_csv_module_wherever_blocks_are_cut(load, small_chunks, seed):
    rng = random.Random(seed)
    separator = rng.choice(",;\t")
    pieces = ["a", "é", "😀", '"', '""', ",", ";", "\n", "\r\n", "a b", "\t"]
    if seed % 3 == 0:
        pieces = ["a", "é", "😀", "a b"]
    ending = rng.choice(["\n", "\r\n"])

    def cell():
        return "".join(rng.choices(pieces, k=rng.randrange(6))).strip(" \t")

    rows = [[f"r{at}", cell(), cell()] for at in range(200)]
    buffer = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(buffer, delimiter=separator, quoting=quoting, lineterminator=ending)
    writer.writerows([["k", "x", "y"], *rows])
    found = load(buffer.getvalue())
    assert list(zip(*found.values(), strict=True)) == [
        tuple(each or None for each in row) for row in rows
    ]
