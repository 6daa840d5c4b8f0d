"""`workbench cube`: StOAP's shell and pipe server, over a Palo database."""

import argparse
import importlib
from pathlib import Path

from workbench.cli.arguments import Parser


def add_command(commands: argparse._SubParsersAction[Parser]) -> None:
    parser = commands.add_parser(
        "cube",
        help="query a Palo cube, in a shell or over named pipes",
        description="Load a cube of a Palo database, and answer StOAP's commands or requests.",
    )
    parser.usage_status = 1  # as StOAP's
    parser.set_defaults(run=run)
    parser.add_argument("folder", type=Path, help="the folder of database.csv")
    parser.add_argument("--cube", metavar="NAME", help="the name or id of the cube to load")
    parser.add_argument(
        "-v",
        "--log-level",
        type=int,
        choices=range(5),
        default=2,
        help="0 logs each request, 1 the loading, 2 warnings (default), 3 errors, 4 nothing",
    )
    server = parser.add_argument_group(
        "server", "Pipes that are not named are made in a new private folder."
    )
    server.add_argument("-s", "--server-mode", action="store_true", help="answer on named pipes")
    server.add_argument("--request-pipe", type=Path, metavar="PATH", help="where clients write")
    server.add_argument("--reply-pipe", type=Path, metavar="PATH", help="where clients read")


def run(options: argparse.Namespace) -> None:
    # It loads the engine, which --help and the other commands do without.
    importlib.import_module("workbench.cli.cube.session").run(options)
