"""`workbench sort`: the lines of standard input in byte order."""

import argparse
import contextlib
import time
from typing import Any

from workbench.cli.arguments import Parser

SUMMARY = "sort lines that are almost in order, such as a log's"
DEFAULT_WINDOW = 1024
LARGEST_WINDOW = 2**63 - 1
TRUE_WORDS = ("1", "t", "true")
FALSE_WORDS = ("0", "f", "false")

EXIT_CODES = """exit status:
  0  the output is sorted
  1  --progressive wrote late lines at the end, or reading or writing failed
  2  a flag is wrong
"""


def add_command(commands: argparse._SubParsersAction[Parser]) -> None:
    # `run` gets the arguments as they were typed, because the statistics repeat them.
    commands.add_parser("sort", help=SUMMARY, add_help=False)


def run(arguments: list[str]) -> int:
    started = time.perf_counter_ns()
    options = _parser().parse_args(_with_comment_attached(arguments))
    from workbench.cli import sort_run  # loads the kernels, which --help does without

    return sort_run.run(options, arguments, started)


def _parser() -> Parser:
    parser = Parser(
        prog="workbench sort",
        description="Sort standard input to standard output, bytewise. Flags take one dash or two.",
        epilog=EXIT_CODES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
        add_help=False,
    )
    parser.add_argument("-h", "--help", "-help", action="help", help="show this help")
    parser.add_argument(
        "--window",
        "-window",
        type=_window,
        default=DEFAULT_WINDOW,
        metavar="N",
        help=f"lines between two flushes (default {DEFAULT_WINDOW}); doubles when lines are late",
    )
    switches = {
        "progressive": "write while reading, in flat memory; lines too late for the window go last",
        "statistics": "end with a line of JSON on standard error",
    }
    for name, help in switches.items():
        optional: Any = {"nargs": "?", "const": True, "default": False, "metavar": "BOOL"}
        parser.add_argument(f"--{name}", f"-{name}", type=_boolean, help=help, **optional)
    parser.add_argument("--comment", "-comment", metavar="TEXT", help="shows in the statistics")
    return parser


def _with_comment_attached(arguments: list[str]) -> list[str]:
    """argparse would take a comment that starts with a dash for a flag."""
    attached: list[str] = []
    for argument in arguments:
        if attached and attached[-1] in ("--comment", "-comment"):
            attached[-1] += f"={argument}"
        else:
            attached.append(argument)
    return attached


def _window(text: str) -> int:
    with contextlib.suppress(ValueError):
        if 1 <= int(text) <= LARGEST_WINDOW:
            return int(text)
    raise argparse.ArgumentTypeError(f"expected a number of lines from 1 up, not {text!r}")


def _boolean(text: str) -> bool:
    if text.lower() not in TRUE_WORDS + FALSE_WORDS:
        raise argparse.ArgumentTypeError(f"expected true or false, not {text!r}")
    return text.lower() in TRUE_WORDS
