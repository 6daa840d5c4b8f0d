"""`workbench aql`: one query from the shell."""

import argparse
import contextlib
import functools
import json
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import workbench
from workbench.cli import aql_reading
from workbench.cli.aql_reading import with_flags
from workbench.cli.arguments import Parser
from workbench.engine.errors import FileError, QueryError, RemoteError, WorkbenchError
from workbench.engine.extras import import_extra

TERMINAL_ROWS = 100
CONNECT_SECONDS = 10
TEXT_FORMATS = ("table", "csv", "tsv", "json", "jsonl")
BINARY_FORMATS = ("parquet", "avro", "arrow", "xlsx")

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
    pairs: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument(
        "--table",
        metavar="NAME=PATH",
        help="name a file or a glob",
        type=aql_reading.table,
        **pairs,
    )
    parser.add_argument(
        "--bind",
        metavar="NAME=VALUE",
        help="set @NAME to JSON or text",
        type=aql_reading.pair,
        **pairs,
    )
    parser.add_argument("-o", "--output", metavar="PATH", help="write the result to this file")
    parser.add_argument(
        "--format",
        choices=(*TEXT_FORMATS, *BINARY_FORMATS),
        help="by default that of PATH's ending, a table in a terminal, and otherwise CSV",
    )
    parser.add_argument(
        "--output-sep",
        metavar="SEP",
        type=aql_reading.separator,
        help="the separator of CSV output",
    )
    parser.add_argument("--output-decimal", metavar="MARK", help="the decimal mark of CSV output")
    parser.add_argument("--timeout", metavar="SECONDS", type=_seconds, help="stop a longer query")
    parser.add_argument(
        "--cluster", metavar="ADDRESS", help="run on the workers of this Dask scheduler"
    )
    steps = parser.add_mutually_exclusive_group()
    steps.add_argument("--explain", action="store_true", help="show the plan and do not run it")
    steps.add_argument("--profile", action="store_true", help="show each step on standard error")
    aql_reading.add_flags(parser)


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if (seconds := float(text)) > 0:
            return seconds
    raise argparse.ArgumentTypeError(f"expected a number of seconds above 0, not {text!r}")


def run(options: argparse.Namespace) -> None:
    from workbench.engine.tables.files import read, reading_with  # loads Arrow; --help need not

    format = format_of(options)
    query = _query(options)
    bind = {name: bound_value(text) for name, text in options.bind}
    with (
        in_shell_terms(options),
        reading_with(**options.every_file),
        _workspace(options.cluster) as workspace,
    ):
        tables = {table.name: read(table.path, **table.options) for table in options.table}
        if options.explain:
            print(workspace.explain(query, tables, bind))
            return
        result = workspace.aql(
            query,
            tables,
            bind,
            timeout=options.timeout,
            profile=options.profile,
            on_progress=announce,
        )
    write_rows(result, format, options)
    if options.profile:
        print(result.profile, file=sys.stderr)


@contextlib.contextmanager
def _workspace(scheduler: str | None) -> Iterator[workbench.Workspace]:
    if scheduler is None:
        yield workbench.default_workspace()
        return
    distributed = import_extra("distributed", extra="dask", purpose="`--cluster`")
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError, ValueError:
        hint = "Give its address, as in `--cluster tcp://127.0.0.1:8786`."
        raise RemoteError(f"No Dask scheduler answers at `{scheduler}`.", hint=hint) from None
    with client:
        yield workbench.Workspace(client=client)


def write_rows(result: workbench.Result, format: str | None, options: argparse.Namespace) -> None:
    if format == "table":
        print(_as_text(result))
    else:
        with in_shell_terms(options, writing=True):
            target = options.output or sys.stdout.buffer
            result.export(
                target, format=format, sep=options.output_sep, decimal=options.output_decimal
            )


@contextlib.contextmanager
def in_shell_terms(options: argparse.Namespace, *, writing: bool = False) -> Iterator[None]:
    """Errors and warnings name this command's flags, and a warning is one line."""

    def show(message: Warning | str, *_: object, **__: object) -> None:
        print(f"Warning: {with_flags(str(message))}", file=sys.stderr)

    try:
        with warnings.catch_warnings(action="once", category=UserWarning):
            warnings.showwarning = show
            yield
    except WorkbenchError as error:
        error.message = with_flags(error.message, writing=writing)
        error.hint = with_flags(error.hint, writing=writing)
        advice = ""
        if name := re.match(r"There is no value for `@+(.*)`", error.message):
            advice = f"Give it one with `--bind {name[1]}=VALUE`."
        elif name := re.match(r"There is no table named `(.*)`", error.message):
            advice = f"Name its file with `--table {name[1]}=PATH`."
        elif options.table and not writing and "`--" in error.message + error.hint:
            advice = aql_reading.SCOPE
        error.hint = f"{error.hint} {advice}".strip()
        raise


def format_of(options: argparse.Namespace) -> str | None:
    shapes_csv = options.output_sep is not None or options.output_decimal is not None
    if options.explain and (options.output or options.format or shapes_csv):
        raise WorkbenchError(
            "`--explain` gives no rows, and cannot go with `-o` or an output format.",
            hint="To save the plan, redirect it: `> plan.txt`.",
        )
    if options.format == "table" and (options.output or shapes_csv):
        raise FileError(
            "The format `table` is for reading, and cannot go with `-o`, `--output-sep`"
            " or `--output-decimal`."
        )
    if options.output:
        return options.format
    if options.format in BINARY_FORMATS and sys.stdout.isatty():
        hint = "Name a file with `-o`, or redirect the output."
        raise FileError(f"A terminal cannot show the format `{options.format}`.", hint=hint)
    return options.format or ("table" if sys.stdout.isatty() and not shapes_csv else "csv")


def _query(options: argparse.Namespace) -> str:
    if options.query not in (None, "-"):
        return options.query
    if options.query is None and options.file is None and sys.stdin.isatty():
        hint = "Give it as an argument, in a file with `-f`, or on standard input."
        raise QueryError("There is no query.", hint=hint)
    return read_query(options.file)


def read_query(file: Path | None) -> str:
    """From a file, or else from standard input."""
    try:
        content = file.read_bytes() if file else sys.stdin.buffer.read()
        return content.decode("utf-8-sig")
    except OSError as error:
        raise FileError(f"`{file}` cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise FileError("The query is not UTF-8 text.") from None


def bound_value(text: str) -> Any:
    """
    >>> [bound_value(text) for text in ("7", "007", '"7"', "[1, null]", "North", "NaN")]
    [7, '007', '7', [1, None], 'North', 'NaN']
    """
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text


def announce(stage: str, fraction: float | None) -> None:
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
