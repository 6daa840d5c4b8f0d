import io
import re
import sys

import pytest

from tests.engine.cubes.palo.samples import DATABASE, write_database
from workbench.cli import main
from workbench.cli.cube import listing

PROMPT = "Please enter your query: \n> "
RULE = "=" * 68 + "\n"
HEADINGS = "Type:\tPath:\tValue:\n"
SHOP = "\tDimension 'Shop' with Id 1:\n\t\tElements: 3 (2 base, 1 consolidated)\n"
ACCOUNT = "\tDimension 'Account' with Id 2:\n\t\tElements: 4 (2 base, 2 consolidated)\n"
DEPTH = "\t\tMax-Depth: 1\n"
BAD_RANGE = "Error in cell path:\n\twrong range formatting ({})\n"


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    """Type some lines. Gives what is printed before the first prompt, and after each."""
    write_database(tmp_path)

    def type_lines(*lines, options=()):
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        assert main(["cube", str(tmp_path), *options]) == 0
        return capsys.readouterr().out.split(PROMPT)

    return type_lines


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("getCell 7,0", f"{RULE}CellPath is: 7,0\n{HEADINGS}Base\t7,0:\t40\n{RULE}"),
        (
            "getCell 2,4",
            f"{RULE}CellPath is: 2,4\n{HEADINGS}Cons.\t2,4:\terror (resultStorage empty)\n{RULE}",
        ),
        ("getCell a,0", f"{RULE}Error in cell path 'a,0'\n"),
        ("getCell 0,3", f"{RULE}Error: Element 3 was not found in dimension Account\n"),
        (
            "getCell 0",
            f"{RULE}Error: number of dimensions does not match number of identifiers: 0\n",
        ),
        ("getArea 0", "Error in cell path:\n\twrong number of area elements\n"),
        ("getArea 2-1x0", BAD_RANGE.format("low > high")),
        ("getArea 1-2-3x0", BAD_RANGE.format("too many separators")),
        ("getArea 1-x0", BAD_RANGE.format("no value before or after separator")),
        ("getArea ax0", BAD_RANGE.format("'a' is not a number")),
        (
            "info cube",
            f"{RULE}Name:\t\tSales\nFilled cells:\t3\nMax cells:\t15\n"
            f"Used dimensions (ordered by position in key):\n\n{SHOP}\n{ACCOUNT}\n{RULE}",
        ),
        (
            "info dimensions",
            f"{RULE}There are 2 dimensions:\n{SHOP}{DEPTH}\n{ACCOUNT}{DEPTH}\n{RULE}",
        ),
        ("info it", "error: unkown option it for info\n"),
        ("info", "Error: please provide an argument for info\n"),
        ("getCell 0 0", "Error: too many arguments for getCell\n"),
        ("quit now", "quit: unknown command\n"),
        ("", ""),
    ],
)
def test_answers(shell, line, expected):
    assert shell(line, "exit", "help")[1:] == [expected + "\n", "\nGood bye!\n"]


def test_an_area_is_sorted_and_drops_unknown_ids(shell):
    _, area, nothing, _ = shell("getArea {(7,0,5-99999999999)x(1-2)}", "getArea 5x0")
    cells, timing = area.split("Aggregation time: ")
    assert cells == (
        f"{RULE}Printing values for area {{(0,7)x(1-2)}}\nSize: 4\n{RULE}{HEADINGS}"
        "Base\t0,1:\t100\nCons.\t0,2:\t0\nBase\t7,1:\terror (cubeStorage empty)\nCons.\t7,2:\t40\n"
    )
    assert re.sub(r"[\d.]+", "", timing) == "s wall, s user + s system = s CPU (%)\n\n"
    assert "Size: 0\n" in nothing


def test_an_area_too_long_to_list_is_refused(shell, monkeypatch):
    monkeypatch.setattr(listing, "MOST_LINES", 3)
    assert shell("getArea 0,7x0-1")[1].startswith("Error: the area has 4 cells")


def test_help_storage_and_the_end_of_input(shell):
    _, help, storage, last = shell("help", "info storage")
    assert help.startswith("Available commands:\n\t")
    assert storage.startswith(f"{RULE}Size:\t\t\t3\n")
    assert last == "\nGood bye!\n"


def test_it_asks_which_cube(shell, tmp_path):
    write_database(tmp_path, DATABASE + '1;"Plan";2,1;2;1;1;\n')
    question = "Please choose a cube and enter it's id: "
    assert shell("x", "3")[0].startswith(f"  1) Plan\n  3) Sales\n{question * 2}Cube 'Sales'")
    for name in ("3", "Sales"):
        assert shell(options=["--cube", name])[0].startswith("Cube 'Sales'")


def test_bad_arguments_and_a_missing_database_exit_with_one(tmp_path, capsys):
    for arguments in ([], [".", "--fast"], [".", "-v", "5"]):
        with pytest.raises(SystemExit, match="1"):
            main(["cube", *arguments])
        assert capsys.readouterr().err.startswith("usage: workbench cube")
    assert main(["cube", str(tmp_path)]) == 1
    assert "database.csv` cannot be read" in capsys.readouterr().err
