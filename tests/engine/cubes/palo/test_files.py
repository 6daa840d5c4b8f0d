import contextlib
import re

import numpy as np
import pytest

from tests.engine.cubes.palo.samples import CELLS, DATABASE, write_database
from workbench.engine.cubes.palo import cube_file, load_cube
from workbench.engine.errors import CubeError, FileError

FILLED = {(0, 0): 100, (7, 0): 40, (0, 1): 100}
HEAD = CELLS[: CELLS.index("0,0;")]


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(cube_file, "MORSEL_ROWS", 2)


SPELLINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "marks": lambda text: "\ufeff" + text + "\x1a",
    "comments": lambda text: text.replace("\n", "\n\n# remark\n \n"),
    "extra fields": lambda text: text.replace(";\n", ";extra;\n"),
    "no last line break": lambda text: text.partition("[STRING]")[0].rstrip(),
    "short forms": lambda text: text.replace(";40;", ";+4.0E1;").replace("2;;;", "2;"),
    "skipped cells": lambda text: text.replace(
        "[NUMERIC]\n", "[NUMERIC]\n0,0;1;\n2,0;1;\n0,3;1;\n9,0;1;\n"
    ),
    "parent of strings": lambda text: text.replace("[NUMERIC]\n", "[NUMERIC]\n0,4;1;\n"),
    "line breaks in a name": lambda text: text.replace('"Oslo"', '"Oslo\n[CUBES]\n# 1;2;"'),
}


@pytest.mark.parametrize("respell", SPELLINGS.values(), ids=SPELLINGS)
def test_other_spellings_give_the_same_cells(tmp_path, respell):
    cube = load_cube(write_database(tmp_path, respell(DATABASE), respell(CELLS)))
    assert dict(cube.items()) == FILLED
    assert cube.cells([[2, 2]]) == [20]


def test_values_are_read_exactly(tmp_path):
    for value in (np.random.default_rng(0).normal(size=20) * np.logspace(-300, 300, 20)).tolist():
        cube = load_cube(write_database(tmp_path, cells=f"{HEAD}0,0;{value!r};\n"))
        assert cube.cells([[0, 0]]) == [value]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[DATABASE]", "", "line 3: there is a record before"),
        ("4;6;1;", "", "line 2: the section [DATABASE] is empty"),
        ("[CUBES]", "[OTHER]", "line 24: the file ends without the section [CUBES]"),
        ("[CUBES]", "[DIMENSIONS]", "line 22: the section [DIMENSIONS] is repeated"),
        ('2;"Account";1;\n', '2;"Shop";1;\n', "line 7: the dimension name `Shop` is repeated"),
        ('2;"Account";1;\n', '1;"Account";1;\n', "line 7: the dimension id 1 is repeated"),
        ('2;"Account";1;\n', '4;"Account";1;\n', "line 7: the dimension id 4 is not below 4"),
        ('"Oslo";1;1;', '"Oslo";1;3;', "line 11: `Oslo` has the unknown element type 3"),
        ('7;"Oslo"', '8;"Oslo"', "line 11: the element id 8 of `Oslo` is not below 8"),
        ('7;"Oslo"', '0;"Oslo"', "line 12: the element id 0 is repeated"),
        ('7;"Oslo"', 'x;"Oslo"', "line 11: the element id is 'x'"),
        ('"Oslo"', '"All"', "line 13: the element name `All` is repeated"),
        ('"Oslo"', '"Oslo', 'line 11: field 2 does not end with `";`'),
        ("0,7;1,0.5;", "0,8;1,0.5;", "line 13: the child id 8 of `All` is not below 8"),
        ("0,7;1,0.5;", "0,6;1,0.5;", "line 13: the child 6 of `All` does not exist"),
        ("0,7;1,0.5;", "0,7;1;", "line 13: `All` has 2 children but 1 weights"),
        ("0,7;1,0.5;", "0,7;1,nan;", "line 13: the weight is 'nan'"),
        ("0,7;1,0.5;", "0,2;1,1;", "line 9: the dimension `Shop` has a cycle: `All` → `All`"),
        ('"Sales";1,2', '"Sales";1,3', "line 24: the dimension 3 of `Sales` does not exist"),
    ],
)
def test_a_malformed_database(tmp_path, old, new, message):
    with pytest.raises(FileError, match=re.escape(f"database.csv`, {message}")):
        load_cube(write_database(tmp_path, DATABASE.replace(old, new)))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("7;1;", "the path has 1 elements for 2 dimensions"),
        ("7,0,0;1;", "the path has 3 elements for 2 dimensions"),
        ("7,x;1;", "the element id is 'x'"),
        ("7,-1;1;", "the element id is '-1'"),
        ("7,18446744073709551616;1;", "the element id is '1844"),
        ("7,0;1,5;", "the value is '1,5'"),
        ("7,0;nan;", "the value is 'nan'"),
        ("7,0;1e999;", "the value is '1e999'"),
        ("7,0;;", "the value is ''"),
        ("7,0;4", "field 2 does not end with `;`"),
        ('7,0;"4";', "a cell is written as `path;value;`"),
        ("[STR", "the name of a section does not end"),
    ],
)
@pytest.mark.parametrize("before", [0, 3])
def test_a_malformed_cell(tmp_path, line, message, before):
    cells = HEAD + "0,0;1;\n" * before + f"{line}\n0,1;1;\n"
    with pytest.raises(FileError, match=re.escape(f"CUBE_3.csv`, line {4 + before}: {message}")):
        load_cube(write_database(tmp_path, cells=cells))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"cells": CELLS.replace("3,5;", "3;")}, "line 2: 1 element counts for 2 dimensions"),
        ({"cells": ""}, r"line 1: the file ends without the section \[CUBE\]"),
        ({"cells": HEAD.encode() + b"0,0;\xff;\n"}, "line 4: the text is not UTF-8"),
        ({"database": DATABASE.encode("latin-1")}, "line 12: the text is not UTF-8"),
    ],
)
def test_other_malformed_files(tmp_path, files, message):
    with pytest.raises(FileError, match=message):
        load_cube(write_database(tmp_path, **files))


def test_a_missing_file(tmp_path):
    with pytest.raises(FileError, match=r"database\.csv` cannot be read"):
        load_cube(tmp_path)


def test_a_file_cut_anywhere_never_gives_a_wrong_cell(tmp_path):
    cuts = [(DATABASE.encode()[:end], CELLS) for end in range(len(DATABASE))]
    cuts += [(DATABASE, CELLS[:end]) for end in range(len(CELLS))]
    for database, cells in cuts:
        with contextlib.suppress(FileError, CubeError):
            cube = load_cube(write_database(tmp_path, database, cells))
            assert dict(cube.items()).items() <= FILLED.items()


def test_cells_that_may_be_missing_give_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="line 5: .* cut short"):
        load_cube(write_database(tmp_path, cells=f"# PALO CUBE DATA\n{HEAD}0,0;1;\n"))
    (tmp_path / "database_CUBE_3.bin").touch()
    with pytest.warns(UserWarning, match="may be in the .bin file"):
        load_cube(write_database(tmp_path, cells=HEAD))
