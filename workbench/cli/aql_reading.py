"""The options of `wb.read` as flags of `workbench aql`, and messages that name the flags."""

import argparse
import re
import shlex
from typing import Any, NamedTuple

SCOPE = "After a `--table`, a flag applies to that table alone; before the first, to every file."

_FLAGS = {
    **{name: f"--{name}" for name in ("sheet", "sep", "decimal", "dayfirst", "zone", "encoding")},
    **{name: f"--{name}" for name in ("header", "skip", "footer")},
    "types": "--type",
    "format": "--input-format",
}
_OUTPUT_FLAGS = {"format": "--format", "sep": "--output-sep", "decimal": "--output-decimal"}
_PHRASES = {
    "Open it with `wb.read`: ": "",
    "give `wb.read` its": "give its",
    "`dayfirst=True`": "`--dayfirst`",
    "`dayfirst=False`": "`--monthfirst`",
    "from 1, or False": "from 1",
    ", and take `compression=`": "",
    ", or use `wb.Workspace(memory_limit=...)`": "",
    "Define a variable of that name in the notebook, or pass it in `bind=`.": "",
}


class Table(NamedTuple):
    name: str
    path: str
    options: dict[str, Any]


class _ReadOption(argparse.Action):
    """Sets an option of the latest `--table` or, before the first, of every file."""

    def __call__(
        self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None
    ) -> None:
        options = namespace.table[-1].options if namespace.table else namespace.every_file
        name = self.dest.removeprefix("input_")
        if name == "types":
            values = options.get(name, {}) | dict([values])
        options[name] = self.const if self.nargs == 0 else values


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(every_file={})
    group = parser.add_argument_group("reading files", SCOPE)

    def add(flag: str, help: str, **settings: Any) -> None:
        group.add_argument(flag, action=_ReadOption, help=help, **settings)

    add("--sheet", "a sheet's name or position from 0, or the key of a JSON array", type=_sheet)
    add("--sep", r"the separator, one character or \t", type=separator)
    add("--decimal", "the decimal mark, a point or a comma", metavar="MARK")
    add("--dayfirst", "01/02/2026 is in February", nargs=0, const=True)
    add("--monthfirst", "01/02/2026 is in January", nargs=0, const=False, dest="dayfirst")
    add("--zone", "the time zone of timestamps that have offsets")
    add("--encoding", "for text that is not UTF-8, UTF-16 or Windows-1252")
    add("--type", "as in zip=string; may repeat", metavar="COLUMN=TYPE", type=pair, dest="types")
    add("--header", "the line with the column names, from 1", metavar="LINE", type=int)
    add("--no-header", "the first row is data", nargs=0, const=False, dest="header")
    add("--skip", "rows to leave out under the header", metavar="ROWS", type=int)
    add("--footer", "rows to leave out at the end", metavar="ROWS", type=int)
    add("--input-format", "where a file's name does not say", metavar="FORMAT")


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"expected a name, `=` and a value, not {text!r}")
    return name, value


def table(text: str) -> Table:
    return Table(*pair(text), options={})


def separator(text: str) -> str:
    return "\t" if text == r"\t" else text


def _sheet(text: str) -> str | int:
    """A longer number, such as a year, is a name."""
    return int(text) if re.fullmatch(r"\d\d?", text) else text


def with_flags(message: str, *, writing: bool = False) -> str:
    """A message of the engine, with flags in place of the Python that it suggests.

    >>> with_flags("`wb.read(path, sheet='Q 1')` or `skip=0`, for the column `header`")
    "`--sheet 'Q 1'` or `--skip 0`, for the column `header`"
    """
    flags = _OUTPUT_FLAGS if writing else _FLAGS
    names = "|".join(flags)

    def flag(match: re.Match[str]) -> str:
        value = re.sub(r"^(['\"])(.*)\1$", r"\2", match[2])
        value = re.sub(r'^\{"(.*)": "(.*)"\}$', r"\1=\2", value)
        return f"`{flags[match[1]]} {shlex.quote(value)}`" if value else f"`{flags[match[1]]}`"

    for python, shell in _PHRASES.items():
        message = message.replace(python, shell)
    message = re.sub(r"`wb\.read\(path, (.*?)\)`", r"`\1`", message)
    message = re.sub(rf"`({names})=(.*?)`", flag, message)
    # Elsewhere in a sentence, a bare name may well be a column's.
    return re.sub(rf"(?:^|(?<= for ))`({names})()`", flag, message)
