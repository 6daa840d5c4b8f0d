"""All of a stream's state in one file: a ZIP archive of a JSON manifest and Arrow tables.

Nothing in it is code, and bound values are not in it.
"""

import hashlib
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.errors import FileError, StreamError
from workbench.engine.expressions import syntax
from workbench.engine.streams.epl.fields import Layout
from workbench.engine.streams.epl.outline import Outline
from workbench.engine.streams.live.intake import Intake
from workbench.engine.streams.live.records import table_of
from workbench.engine.streams.live.rule import Rule
from workbench.engine.streams.live.widening import conform
from workbench.engine.streams.times import Clock
from workbench.engine.tables.files.writing.targets import replacing

FORMAT, VERSION = "workbench stream", 1
MANIFEST = "manifest.json"


@dataclass
class Saved:
    """Plain values, tables and further parts, each by name."""

    values: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pa.Table] = field(default_factory=dict)
    parts: dict[str, Saved] = field(default_factory=dict)


def write(saved: Saved, path: Path) -> None:
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:

        def store(table: pa.Table) -> str:
            name = f"{len(archive.filelist)}.arrow"
            with (
                archive.open(name, "w", force_zip64=True) as entry,
                pa.ipc.new_stream(entry, table.schema) as writer,
            ):
                writer.write_table(table)
            return name

        def describe(part: Saved) -> dict[str, Any]:
            return {
                "values": part.values,
                "tables": {name: store(table) for name, table in part.tables.items()},
                "parts": {name: describe(inner) for name, inner in part.parts.items()},
            }

        archive.writestr(
            MANIFEST, json.dumps({"format": FORMAT, "version": VERSION, **describe(saved)})
        )


def read(path: Path) -> Saved:
    def table_in(archive: zipfile.ZipFile, name: str) -> pa.Table:
        table = pa.ipc.open_stream(archive.read(name)).read_all()
        table.validate(full=True)
        return table

    def part_in(archive: zipfile.ZipFile, described: Mapping[str, Any]) -> Saved:
        tables = {name: table_in(archive, entry) for name, entry in described["tables"].items()}
        parts = {name: part_in(archive, inner) for name, inner in described["parts"].items()}
        return Saved(described["values"], tables, parts)

    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] != FORMAT:
                raise ValueError
            if manifest["version"] > VERSION:
                message = f"`{path}` is a checkpoint of version {manifest['version']}."
                raise FileError(message, hint="Open it with a newer Workbench.")
            return part_in(archive, manifest)
    except OSError as error:
        raise FileError(f"`{path}` cannot be read: {error.strerror or error}.") from None
    except zipfile.BadZipFile, pa.ArrowException, LookupError, TypeError, ValueError:
        raise FileError(f"`{path}` is not a stream's checkpoint, or is damaged.") from None


def save_intake(intake: Intake) -> Saved:
    values = {"complete": intake.complete, "fresh": intake.is_fresh}
    return Saved(values, {"fields": intake.layout.schema.empty_table()})


def resume_intake(intake: Intake, saved: Saved, clock: Clock) -> None:
    if not saved.values["fresh"]:
        intake.resume(
            Layout(saved.tables["fields"].schema, clock.time, clock.type, saved.values["complete"])
        )


def save_rule(rule: Rule, upstream: str | None) -> Saved:
    runner = rule.runner
    events, state = runner.save()
    values = {
        "text": rule.text,
        "upstream": upstream,
        "shape": _shape(rule.outline),
        "binds": sorted(
            {node.name for node in rule.outline.syntax.walk() if isinstance(node, syntax.Bind)}
        ),
        "newest": runner.newest,
        "watermark": runner.watermark,
        "events": rule.events,
        "rows": rule.rows.total,
        "late": runner.late.total,
    }
    tables = {
        "events": pa.table(events),
        "waiting": runner.waiting.table(runner.schema),
        "rows": rule.rows.table(runner.operator.nothing().table.schema),
        "late": table_of(list(runner.late.entries)),
    }
    return Saved(
        values,
        tables,
        {"state": Saved(tables={name: pa.table(part) for name, part in state.items()})},
    )


def resume_rule(rule: Rule, saved: Saved, clock: Clock) -> None:
    """Give a rule that was just defined, with the stream's saved columns, its saved state."""
    runner, values, tables = rule.runner, saved.values, saved.tables
    if values["shape"] != _shape(rule.outline):
        raise StreamError(
            f"The rule `{rule.name}` was saved with other bound values for its sizes or counts.",
            hint=f"Bind the same ones, or start it afresh after `stream.remove({rule.name!r})`.",
        )
    state = {
        name: {column: table[column].to_numpy().copy() for column in table.column_names}
        for name, table in saved.parts["state"].tables.items()
    }
    runner.schema = tables["events"].schema
    runner.load((_one_batch(tables["events"]), state))
    waiting = conform(_one_batch(tables["waiting"]), runner.schema)
    runner.waiting.add(waiting.column(clock.time).to_numpy().view(np.int64).copy(), waiting)
    runner.newest, runner.watermark = values["newest"], values["watermark"]
    runner.late.add(tables["late"].to_pylist(), values["late"])
    for batch in tables["rows"].to_batches():
        rule.rows.add(batch)
    rule.events, rule.rows.total = values["events"], values["rows"]


def _one_batch(table: pa.Table) -> pa.RecordBatch:
    columns = [column.combine_chunks() for column in table.columns]
    return pa.RecordBatch.from_arrays(columns, schema=table.schema)


def _shape(outline: Outline) -> str:
    """A digest of the numbers that the state depends on, which may have been bound."""
    limits = [(step.least, step.most) for step in outline.pattern.steps] if outline.pattern else []
    numbers = [outline.window, outline.within, outline.delay, limits]
    return hashlib.sha256(json.dumps(numbers).encode()).hexdigest()
