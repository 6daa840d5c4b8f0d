"""A stored table's columns in three forms: in its schema, in Delta's files, and for the user."""

import base64
import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any, Self

import pyarrow as pa

from workbench.engine.schemas.schema import Schema
from workbench.engine.store import appearance
from workbench.engine.store.encoding import convert_table, delta_type


@dataclasses.dataclass(frozen=True, eq=False)
class Layout:
    """`table` is the schema's table that the rows belong to.

    A `declared` schema came from the user, and does not grow by itself.
    """

    schema: Schema
    table: str
    declared: bool
    samples: Mapping[str, pa.Array]

    @functools.cached_property
    def columns(self) -> pa.Schema:
        stored = self.schema.to_arrow(table=self.table)
        return pa.schema((field.name, field.type) for field in stored)

    @functools.cached_property
    def delta_columns(self) -> pa.Schema:
        return pa.schema((field.name, delta_type(field.type)) for field in self.columns)

    def encode(self, rows: pa.Table) -> pa.Table:
        """From the schema's types to Delta's."""
        return convert_table(rows, _select(self.delta_columns, rows.column_names))

    def decode(self, rows: pa.Table) -> pa.Table:
        """From Delta's types to the schema's."""
        return convert_table(rows, _select(self.columns, rows.column_names))

    def present(self, rows: pa.Table) -> pa.Table:
        """From the schema's types to those that the columns had when they were written."""
        for at, name in enumerate(rows.column_names):
            if name in self.samples:
                rows = rows.set_column(at, name, appearance.like(self.samples[name], rows[name]))
        return rows

    def adapt(self, rows: pa.Table, earlier: Layout) -> pa.Table:
        """Whole rows of an earlier layout, as this one has them."""
        written = earlier.schema_with_table(self.table)
        adapted = self.schema.adapt(rows, written_under=written, table=self.table, derived=False)
        return convert_table(adapted, self.columns)

    def table_in(self, later: Schema) -> str:
        """The table of a later schema that the rows belong to."""
        return self.table if self.declared or self.table in later.tables else later.table().name

    def schema_with_table(self, name: str) -> Schema:
        """An inferred table's name is arbitrary, so the first declared schema may have another."""
        if name == self.table:
            return self.schema
        tables = dict(self.schema.tables)
        tables[self.table] = dataclasses.replace(tables[self.table], name=name)
        return Schema(self.schema.name, list(tables.values()))

    def renamed_from(self, earlier: Layout) -> dict[str, str]:
        """The name that each earlier column has now. Fields never change their places."""
        return dict(zip(earlier.columns.names, self.columns.names, strict=False))

    def reads_files_of(self, earlier: Layout) -> bool:
        """Whether old files are right as they are, with null for the columns that they lack."""
        if earlier.schema == self.schema:
            return True
        kept = len(earlier.columns)
        added = self.schema.table(self.table).stored[kept:]
        return list(self.columns)[:kept] == list(earlier.columns) and all(
            field.nullable and field.default is None for field in added
        )

    def to_plain(self) -> dict[str, Any]:
        samples = pa.record_batch(dict(self.samples))
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, samples.schema) as writer:
            writer.write_batch(samples)
        return {
            "schema": self.schema.to_plain(),
            "table": self.table,
            "declared": self.declared,
            "samples": base64.b64encode(sink.getvalue()).decode(),
        }

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        batch = pa.ipc.open_stream(base64.b64decode(plain["samples"])).read_next_batch()
        batch.validate(full=True)
        samples = dict(zip(batch.schema.names, batch.columns, strict=True))
        return cls(Schema.from_plain(plain["schema"]), plain["table"], plain["declared"], samples)


def _select(schema: pa.Schema, names: Sequence[str]) -> pa.Schema:
    return pa.schema(schema.field(name) for name in names)
