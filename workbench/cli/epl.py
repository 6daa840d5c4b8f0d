"""`workbench epl`: a rule over a file, or live over standard input or a growing file."""

import argparse
import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import workbench
from workbench.cli import aql, aql_reading
from workbench.cli.arguments import Parser
from workbench.engine.errors import QueryError, WorkbenchError

EXAMPLE = """examples:
  workbench epl 'SELECT COUNT(*) AS n GROUP BY user WINDOW TUMBLING(5m)' logins.csv
  workbench epl takeover.epl logins.jsonl --follow --checkpoint takeover.checkpoint
"""
_READING = ("sheet", "sep", "decimal", "dayfirst", "zone", "encoding", "header", "skip", "footer")


def add_command(commands: argparse._SubParsersAction[Parser]) -> None:
    parser = commands.add_parser(
        "epl",
        help="run an EPL rule",
        description="Replay a rule over a file, or run it live and write rows as JSON Lines.",
        epilog=EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run, explain=False, table=[])
    add = parser.add_argument
    add("rule", metavar="RULE", help="the rule, or a file that holds it")
    add("events", metavar="FILE", nargs="?", help="the events; by default, standard input")
    add("--follow", action="store_true", help="run live, and wait for FILE to grow")
    add("--time", default="timestamp", metavar="FIELD", help="the field with an event's time")
    add("--type", default="type", metavar="FIELD", help="the field with an event's type")
    add("--unit", choices=("s", "ms", "us", "ns"), help="what a time counts if it is a number")
    add(
        "--bind",
        metavar="NAME=VALUE",
        help="set @NAME to JSON or text",
        type=aql_reading.pair,
        action="append",
        default=[],
    )
    add(
        "--send",
        action=argparse.BooleanOptionalAction,
        help="let actions leave the machine; by default only with --follow",
    )
    add("--checkpoint", metavar="PATH", help="resume from this file, and save to it each second")
    add("-o", "--output", metavar="PATH", help="write the rows to this file; a live run appends")
    add(
        "--format",
        choices=(*aql.TEXT_FORMATS, *aql.BINARY_FORMATS),
        help="for a replay; by default that of PATH's ending, a table in a terminal, or else CSV",
    )
    add("--output-sep", metavar="SEP", type=aql_reading.separator, help="that of CSV output")
    add("--output-decimal", metavar="MARK", help="the decimal mark of CSV output")
    _add_reading_flags(parser.add_argument_group("reading events").add_argument)


def _add_reading_flags(add: Any) -> None:
    add("--input-format", metavar="FORMAT", help="where the name or the first line does not say")
    add("--sheet", help="a sheet's name, or the key of a JSON array")
    add("--sep", type=aql_reading.separator, help=r"the separator, one character or \t")
    add("--decimal", metavar="MARK", help="the decimal mark, a point or a comma")
    add("--dayfirst", action="store_const", const=True, help="01/02/2026 is in February")
    add("--monthfirst", action="store_const", const=False, dest="dayfirst", help="in January")
    add("--encoding", help="for text that is not UTF-8, UTF-16 or Windows-1252")
    add("--header", metavar="LINE", type=int, help="the line with the column names, from 1")
    add("--no-header", action="store_const", const=False, dest="header", help="line 1 is data")
    add("--skip", metavar="ROWS", type=int, help="rows to leave out under the header")
    add("--footer", metavar="ROWS", type=int, help="rows to leave out at the end")
    add("--zone", help="the time zone of other timestamps that have offsets")
    add(
        "--column",
        metavar="COLUMN=TYPE",
        type=aql_reading.pair,
        action="append",
        help="as in zip=string; may repeat",
    )


def run(options: argparse.Namespace) -> None:
    from workbench.cli import epl_live  # loads Arrow; --help need not

    rule = _rule(options.rule)
    bind = {name: aql.bound_value(text) for name, text in options.bind}
    reading = {name: value for name in _READING if (value := getattr(options, name)) is not None}
    reading |= {"format": options.input_format, "types": options.column and dict(options.column)}
    if options.events == "-":
        options.events = None
    with in_shell_terms(options):
        if options.follow or options.events is None:
            epl_live.run(options, rule, bind, reading)
            return
        format = aql.format_of(options)
        rows = _replay(options, rule, bind, reading)
    aql.write_rows(rows, format, options)
    epl_live.report_actions(rows)


def _replay(
    options: argparse.Namespace, rule: str, bind: dict[str, Any], reading: dict[str, Any]
) -> Any:
    from workbench.cli.epl_live import stream_name

    if options.checkpoint:
        raise WorkbenchError("A replay has no checkpoint.", hint="Add `--follow` to run live.")
    return workbench.default_workspace().epl(
        rule,
        {stream_name(rule, bind): workbench.read(options.events, **reading)},
        bind,
        time=options.time,
        type=options.type,
        unit=options.unit,
        send=bool(options.send),
        on_progress=aql.announce,
    )


def _rule(given: str) -> str:
    if Path(given).exists():
        return aql.read_query(Path(given))
    # Every rule has a space or a bracket, and few paths do.
    if not re.search(r"[\s(*]", given):
        raise QueryError(f"`{given}` is neither a rule nor a file.")
    return given


@contextlib.contextmanager
def in_shell_terms(options: argparse.Namespace) -> Iterator[None]:
    from workbench.cli.epl_live import with_flags

    try:
        with aql.in_shell_terms(options):
            yield
    except WorkbenchError as error:
        error.message, error.hint = with_flags(error.message), with_flags(error.hint)
        raise
