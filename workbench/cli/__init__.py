"""The `workbench` command."""

import os
import sys
from collections.abc import Sequence

from workbench.cli import aql, cube, epl, lab, schema, serve, sort
from workbench.cli.arguments import Parser
from workbench.engine.errors import WorkbenchError

# What a shell reports for a program that these signals ended.
INTERRUPTED = 130
BROKEN_PIPE = 141


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(
        prog="workbench", description="Query DataFrames and files, in JupyterLab or from a shell."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    lab.add_command(commands)
    aql.add_command(commands)
    epl.add_command(commands)
    cube.add_command(commands)
    schema.add_command(commands)
    serve.add_command(commands)
    sort.add_command(commands)
    options, others = parser.parse_known_args(arguments)
    try:
        if options.command == "sort":
            return sort.run(others)
        if options.command == "lab":
            lab.run(others)
        elif others:
            commands.choices[options.command].error(f"unrecognized arguments: {' '.join(others)}")
        else:
            options.run(options)
        sys.stdout.flush()
    except WorkbenchError as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes again as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    return 0
