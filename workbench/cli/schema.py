"""`workbench schema`: check a schema and its data, check a change to it, or generate classes."""

import argparse
import sys
from pathlib import Path

import workbench
from workbench.cli.arguments import Parser
from workbench.engine.errors import FileError, SchemaError


def add_command(commands: argparse._SubParsersAction[Parser]) -> None:
    parser = commands.add_parser(
        "schema",
        help="check a schema or a change to it, or generate record classes",
        description="Work with schemas in DataMine's JSON IDL.",
    )
    actions = parser.add_subparsers(dest="action", required=True)

    checking = actions.add_parser("check", help="list the rules that a schema or its data breaks")
    checking.set_defaults(run=check)
    checking.add_argument("schema", type=Path)
    checking.add_argument("data", nargs="*", help="files, globs or database URLs to check")
    checking.add_argument("--table", metavar="NAME", help="the schema's table that the data is of")

    evolving = actions.add_parser("evolve", help="check that a new schema reads an old one's data")
    evolving.set_defaults(run=evolve)
    evolving.add_argument("old", type=Path)
    evolving.add_argument("new", type=Path)

    generating = actions.add_parser("generate", help="write a module of typed record classes")
    generating.set_defaults(run=generate)
    generating.add_argument("schema", type=Path)
    generating.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="PATH",
        help="the module; one that exists must have been generated from an earlier schema",
    )


def check(options: argparse.Namespace) -> None:
    from workbench.engine.databases import masked

    schema = workbench.Schema.read(options.schema)
    schema.table(options.table or next(iter(schema.tables)))
    print(f"{options.schema} is valid. Its tables are: {', '.join(schema.tables)}.")
    for source in options.data:
        try:
            rows = schema.validate(source, table=options.table)
        except SchemaError as error:
            error.message = f"`{masked(source)}`: {error.message}"
            error.hint = error.hint.replace("`table=`", "`--table`")
            raise
        print(f"{masked(source)} fits it. Rows: {len(rows):,}.")


def evolve(options: argparse.Namespace) -> None:
    _require_evolution(workbench.Schema.read(options.old), workbench.Schema.read(options.new))
    print(f"{options.new} reads the data of {options.old}.")


def generate(options: argparse.Namespace) -> None:
    # These load Arrow, which --help and the other commands do without.
    from workbench.engine.schemas.generation import schema_in
    from workbench.engine.tables.files.writing.targets import replacing

    schema, path = workbench.Schema.read(options.schema), options.output
    module = schema.to_python().encode()
    if path is None:
        sys.stdout.buffer.write(module)
        return
    with replacing(path) as file:
        if path.is_file() and path.stat().st_size:
            earlier = schema_in(path.read_bytes())
            if earlier is None:
                message = f"`{path}` exists, and is not a generated module."
                raise FileError(message, hint="Choose another name, or delete it.")
            _require_evolution(earlier, schema)
        file.write(module)


def _require_evolution(old: workbench.Schema, new: workbench.Schema) -> None:
    for warning in old.evolution_warnings(new):
        print(f"Warning: {warning}", file=sys.stderr)
    old.require_evolution(new)
