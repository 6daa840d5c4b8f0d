"""`workbench serve`: files, stored tables and databases over Arrow Flight."""

import argparse
import contextlib
import logging
import os
import re
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any

import workbench
from workbench.cli import aql_reading
from workbench.cli.aql import in_shell_terms
from workbench.cli.arguments import Parser
from workbench.engine.errors import RemoteError

PORT = 8815
# The options of `workspace.serve` that are flags of the same name.
PASSED_ON = (
    *("host", "port", "token_file", "certificate", "key", "uploads", "queries"),
    *("timeout", "transfer_timeout", "result_limit", "upload_limit", "storage_limit"),
)

EXAMPLE = """example:
  workbench serve --table sales='sales/*.parquet' --token-file sales.token

The token is the one in --token-file, else that in WORKBENCH_TOKEN, else a new one.
It is never printed, and no flag takes it: other users could see that.
"""


def add_command(commands: argparse._SubParsersAction[Parser]) -> None:
    parser = commands.add_parser(
        "serve",
        help="publish tables over Arrow Flight",
        description="Publish tables over Arrow Flight, until interrupted.",
        epilog=EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # or `--token X` would name a file
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    pairs: dict[str, Any] = {"action": "append", "default": [], "type": aql_reading.table}
    add(
        "--table", metavar="NAME=PATH", help="publish a file, a glob or a database's table", **pairs
    )
    add("--store", metavar="FOLDER", help="publish each table that this store has")
    add("--host", help="by default loopback; any other needs --certificate and --key")
    add("--port", type=int, default=PORT, help=f"by default {PORT}; 0 takes a free one")
    add("--token-file", metavar="PATH", help="has the token, or gets a new one if it is missing")
    add("--certificate", metavar="PATH", help="the certificate chain for TLS, as PEM")
    add("--key", metavar="PATH", help="its private key, as PEM")
    add(
        "--uploads", choices=("new", "replace", "none"), help="what clients may put; by default new"
    )

    limit = parser.add_argument_group("limits").add_argument
    limit("--threads", type=int, help="for all queries together")
    limit("--memory-limit", metavar="SIZE", help="for all queries together, such as 8GB")
    limit("--queries", type=int, help="how many run at once")
    limit("--timeout", metavar="SECONDS", type=float, help="for a query")
    limit("--transfer-timeout", metavar="SECONDS", type=float, help="for an upload or a download")
    limit("--result-limit", metavar="SIZE", help="for a query's result")
    limit("--upload-limit", metavar="SIZE", help="for one upload")
    limit("--storage-limit", metavar="SIZE", help="for all uploads together")
    aql_reading.add_flags(parser)


def run(options: argparse.Namespace) -> None:
    from workbench.engine.flight.access import TOKEN_VARIABLE

    logging.basicConfig(format="%(asctime)s %(message)s")
    workspace = workbench.Workspace(threads=options.threads, memory_limit=options.memory_limit)
    given = {name: value for name in PASSED_ON if (value := getattr(options, name)) is not None}
    tables = _tables(options)
    with contextlib.ExitStack() as stack:
        if options.token_file is None and os.environ.get(TOKEN_VARIABLE):
            given["token"] = os.environ[TOKEN_VARIABLE]
        elif options.token_file is None:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="workbench-"))
            given["token_file"] = Path(folder, "token")
        try:
            server = stack.enter_context(workspace.serve(tables, **given))
        except RemoteError as error:
            raise RemoteError(_with_flags(error.message), hint=_with_flags(error.hint)) from None
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        print(f"Serving {', '.join(tables) or 'no tables yet'} at {server.address}")
        print(f"The token is in {given.get('token_file', TOKEN_VARIABLE)}", flush=True)
        server.wait()


def _tables(options: argparse.Namespace) -> dict[str, Any]:
    from workbench.engine.tables.files import read, reading_with  # loads Arrow; --help need not

    tables: dict[str, Any] = {}
    if options.store is not None:
        if not Path(options.store).is_dir():
            raise RemoteError(f"There is no store in `{options.store}`.")
        store = workbench.Store(options.store)
        tables |= {name: store.table(name) for name in store.names}
    with in_shell_terms(options), reading_with(**options.every_file):
        for name, path, own_options in options.table:
            if name in tables:
                raise RemoteError(f"Two tables are named `{name}`.")
            tables[name] = source = read(path, **own_options)
            source.scan(source.names)  # a client would not be told what is wrong with the file
    return tables


def _with_flags(message: str) -> str:
    """
    >>> _with_flags("Give `key`, or set `upload_limit` on `0.0.0.0`.")
    'Give `--key`, or set `--upload-limit` on `0.0.0.0`.'
    """
    names = "|".join(PASSED_ON)
    return re.sub(rf"`({names})`", lambda name: f"`--{name[1].replace('_', '-')}`", message)
