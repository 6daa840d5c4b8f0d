"""`workbench aql`: one query from the shell."""

import argparse
import functools
import json
import sys
from pathlib import Path
from typing import Any

import workbench
from workbench.cli.arguments import Parser
from workbench.engine.errors import FileError, QueryError

TERMINAL_ROWS = 100
TEXT_FORMATS = ("table", "csv", "tsv", "json", "jsonl")
BINARY_FORMATS = ("parquet", "arrow", "xlsx")

EXAMPLE = """example:
  workbench aql --table sales=sales.csv --bind least=100 \\
    'FOR s IN sales FILTER s.revenue > @least COLLECT r = s.region WITH COUNT INTO n RETURN {r, n}'
"""


def add_command(commands: argparse._SubParsersAction[Parser]) -> None:
    parser = commands.add_parser(
        "aql",
        help="run an AQL query",
        description="Run an AQL query over files.",
        epilog=EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    text = parser.add_mutually_exclusive_group()
    text.add_argument("query", nargs="?", help="the query; without it, standard input is read")
    text.add_argument("-f", "--file", type=Path, help="read the query from this file")
    pairs: dict[str, Any] = {"action": "append", "default": [], "type": _pair}
    parser.add_argument("--table", metavar="NAME=PATH", help="name a file or a glob", **pairs)
    parser.add_argument("--bind", metavar="NAME=VALUE", help="set @NAME to JSON or text", **pairs)
    parser.add_argument("-o", "--output", metavar="PATH", help="write the result to this file")
    parser.add_argument(
        "--format",
        choices=(*TEXT_FORMATS, *BINARY_FORMATS),
        help="by default that of PATH's ending, a table in a terminal, and otherwise CSV",
    )
    steps = parser.add_mutually_exclusive_group()
    steps.add_argument("--explain", action="store_true", help="show the plan and do not run it")
    steps.add_argument("--profile", action="store_true", help="show each step on standard error")


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"expected a name, `=` and a value, not {text!r}")
    return name, value


def run(options: argparse.Namespace) -> None:
    format = _format(options)
    query = _query(options)
    tables = dict(options.table)
    bind = {name: _bound_value(text) for name, text in options.bind}
    workspace = workbench.default_workspace()
    if options.explain:
        print(workspace.explain(query, tables, bind))
        return
    result = workspace.aql(query, tables, bind, profile=options.profile, on_progress=_announce)
    if format == "table":
        print(_as_text(result))
    else:
        result.export(options.output or sys.stdout.buffer, format=format)
    if options.profile:
        print(result.profile, file=sys.stderr)


def _format(options: argparse.Namespace) -> str | None:
    if options.output:
        if options.format == "table":
            raise FileError("The format `table` is for reading, and cannot go with `-o`.")
        return options.format
    if options.format in BINARY_FORMATS and sys.stdout.isatty():
        hint = "Name a file with `-o`, or redirect the output."
        raise FileError(f"A terminal cannot show the format `{options.format}`.", hint=hint)
    return options.format or ("table" if sys.stdout.isatty() else "csv")


def _query(options: argparse.Namespace) -> str:
    if options.query not in (None, "-"):
        return options.query
    if options.query is None and options.file is None and sys.stdin.isatty():
        hint = "Give it as an argument, in a file with `-f`, or on standard input."
        raise QueryError("There is no query.", hint=hint)
    try:
        content = options.file.read_bytes() if options.file else sys.stdin.buffer.read()
        return content.decode("utf-8-sig")
    except OSError as error:
        raise FileError(f"`{options.file}` cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise FileError("The query is not UTF-8 text.") from None


def _bound_value(text: str) -> Any:
    """
    >>> [_bound_value(text) for text in ("7", "007", '"7"', "[1, null]", "North", "NaN")]
    [7, '007', '7', [1, None], 'North', 'NaN']
    """
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text


def _announce(stage: str, fraction: float | None) -> None:
    """Only the one pause that nothing in the query explains."""
    if stage.startswith("Compiling") and sys.stderr.isatty():
        _say_once(f"{stage}…")


@functools.cache
def _say_once(message: str) -> None:
    print(message, file=sys.stderr)


def _as_text(result: workbench.Result) -> str:
    from workbench.extension.table.cells import static_columns  # loads Arrow; --help need not
    from workbench.extension.views.static import describe_stretch, text_table

    rows = result.to_arrow()[:TERMINAL_ROWS]
    footer = describe_stretch("row", 0, TERMINAL_ROWS, len(result))
    if len(rows) < len(result):
        footer += ". For all of them, use `--format csv` or `-o`."
    return text_table(static_columns(rows), footer)
