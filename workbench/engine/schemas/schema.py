"""`wb.Schema`."""

import copy
import importlib
import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.engine.databases import masked
from workbench.engine.errors import FileError, SchemaError, TableError, suggest
from workbench.engine.jobs import as_job, current_job
from workbench.engine.schemas import evolution, idl, inference, layouts, rules, type_names
from workbench.engine.schemas.adapting import Adapter, Derivation
from workbench.engine.schemas.conforming import conform_members, rows_from
from workbench.engine.schemas.model import Problem, Table, Tables, arrow_schema, refuse
from workbench.engine.tables.result import Result
from workbench.engine.tables.source import normalise_field
from workbench.engine.tables.sources import as_source

ROWS_PER_BATCH = 1_000_000


class Schema:
    """Tables of typed fields, in DataMine's JSON IDL. A schema never changes.

    Methods take `table=` where the schema has several tables that no other table holds.

    >>> first = Schema.infer([{"id": 1}])
    >>> second = first.extend([{"id": 2, "note": "new"}])
    >>> first.check_evolution(second)
    []
    >>> second.adapt([{"id": 1}], written_under=first).to_pylist()
    [{'id': 1, 'note': None}]
    """

    def __init__(self, name: str, tables: Sequence[Table]) -> None:
        refuse(idl.INVALID, list(rules.broken_rules(name, tables)))
        self.name = name
        self._tables = {table.name: table for table in tables}
        self._derivations: dict[tuple[str, str], Derivation] = {}

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """Read an IDL file."""
        try:
            with Path(path).expanduser().open("rb") as file:
                text = file.read(idl.MOST_BYTES + 1)
        except (OSError, ValueError, TypeError) as error:
            reason = getattr(error, "strerror", error)
            raise FileError(
                f"The schema `{masked(str(path)):.200}` cannot be read: {reason}."
            ) from None
        try:
            return cls.from_json(text)
        except SchemaError as error:
            error.message = error.message.replace("The schema", f"The schema `{path}`", 1)
            raise

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls.from_plain(idl.parse_json(text))

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        """The schema that these dicts and lists of the IDL describe."""
        return cls(*idl.from_plain(plain))

    @classmethod
    def infer(cls, source: Any, *, name: str = "record") -> Self:
        """The schema of any source, or of an Arrow schema. Every field is nullable.

        Types take their one spelling: a category is its values' type, and times finer than
        days are in microseconds or nanoseconds.
        """
        return cls(name, inference.extended({}, name, _columns_of(source)))

    def extend(self, source: Any, *, table: str | None = None) -> Self:
        """The next schema, with a nullable field for each column of `source` that is new.

        It equals this one if none is. No type changes, except that of a field only ever null.
        """
        tables = inference.extended(self._tables, self.table(table).name, _columns_of(source))
        extended = type(self)(self.name, tables)
        extended._derivations = self._derivations
        return extended

    def derive(self, functions: Mapping[str, Derivation], *, table: str | None = None) -> Self:
        """This schema with code for derived fields, each named `field` or `table.field`.

        A function takes an Arrow table of the stored fields, and gives a value for each row.
        """
        derived = {
            f"{owner.name}.{field.name}": (owner.name, field.name)
            for owner in self._tables.values()
            for field in owner.fields
            if field.derived
        }
        schema = copy.copy(self)
        schema._derivations = dict(self._derivations)
        for name, function in functions.items():
            full_name = name if "." in name else f"{self.table(table).name}.{name}"
            if full_name not in derived:
                hint = suggest(full_name, derived, "derived fields")
                raise SchemaError(f"There is no derived field `{full_name}`.", hint=hint)
            schema._derivations[derived[full_name]] = function
        return schema

    @property
    def tables(self) -> Tables:
        return MappingProxyType(self._tables)

    def table(self, name: str | None = None) -> Table:
        """The table of this name, or else the one that no other table holds."""
        if name is None:
            held = {
                type_names.split_lists(field.type)[1]
                for table in self._tables.values()
                for field in table.fields
            }.difference(type_names.DATAMINE_TYPES)
            outermost = [name for name in self._tables if name not in held]
            if len(outermost) > 1:
                hint = f"Choose one with `table=`. {suggest('', outermost, 'tables')}"
                raise SchemaError(f"The schema `{self.name}` has several tables.", hint=hint)
            name = outermost[0]
        if name not in self._tables:
            hint = suggest(str(name), self._tables, "tables")
            raise SchemaError(f"The schema `{self.name}` has no table `{name}`.", hint=hint)
        return self._tables[name]

    def to_plain(self) -> dict[str, Any]:
        return idl.to_plain(self.name, list(self._tables.values()))

    def to_json(self) -> str:
        return json.dumps(self.to_plain(), indent=2, ensure_ascii=False)

    def to_arrow(self, *, table: str | None = None, derived: bool = False) -> pa.Schema:
        """The stored columns, and with `derived` also those that reading adds."""
        return arrow_schema(self.table(table), self._tables, derived=derived)

    def to_python(self) -> str:
        """The code of a module with a typed record class for each table."""
        # Imported late, as the classes are built on this one.
        return importlib.import_module("workbench.engine.schemas.generation").module_of(self)

    def check_evolution(self, new: Schema) -> list[Problem]:
        """Every rule broken by going from this schema to `new`. With none, old data reads."""
        return list(evolution.broken_rules(self._tables, new._tables))

    def evolution_warnings(self, new: Schema) -> list[Problem]:
        """The tables that `new` removes and the fields that it renames. Both are allowed."""
        return list(evolution.warnings(self._tables, new._tables))

    def require_evolution(self, new: Schema) -> None:
        """Raise a `SchemaError` that lists what `check_evolution` finds."""
        refuse("The new schema cannot read data of the old one", self.check_evolution(new))

    @as_job
    def validate(self, source: Any, *, table: str | None = None) -> pa.Table:
        """The rows as they are stored: the columns of `to_arrow`, with defaults filled in.

        A value that breaks the schema raises a `SchemaError` with its field, and its row from 0.
        Columns of derived fields are left out.
        """
        columns = self.to_arrow(table=table)
        stored = self._conformed(source, self.table(table))
        batches = [pa.record_batch(arrays, schema=columns) for arrays in stored]
        return pa.Table.from_batches(batches, columns)

    @as_job
    def adapt(
        self,
        source: Any,
        *,
        written_under: Schema | None = None,
        table: str | None = None,
        derived: bool = True,
    ) -> pa.Table:
        """Rows of an earlier schema, or of this one, as this one reads them.

        Fields are matched by id. New ones get their defaults, and derived ones are computed.
        """
        old = written_under or self
        old.require_evolution(self)
        now = self.table(old.table().name if table is None else table)
        adapter = Adapter(self._tables, self._derivations, derived)
        columns = self.to_arrow(table=now.name, derived=derived)
        batches = [
            pa.record_batch(adapter.members(arrays, now), schema=columns)
            for arrays in old._conformed(source, old.table(now.name))
        ]
        return pa.Table.from_batches(batches, columns)

    @as_job
    def save(
        self,
        source: Any,
        path: str | os.PathLike[str],
        *,
        table: str | None = None,
        compression: str | None = None,
    ) -> None:
        """Validate rows, and write them with this schema to an `.avro` or a `.parquet` file."""
        rows = self.validate(source, table=table)
        layouts.write(rows, path, self.to_json(), self.table(table).name, compression)

    @as_job
    def load(self, path: str | os.PathLike[str], *, table: str | None = None) -> Result:
        """The rows of a file, a folder or a glob, saved under this schema or any earlier ones.

        A file that carries no schema is matched to this one by the names of its columns.
        """
        parts = []
        for stored in layouts.read(path):
            try:
                table = table or stored.table
                if stored.table not in (None, table):
                    raise SchemaError(f"It holds the table `{stored.table}`, not `{table}`.")
                old = None if stored.idl is None else self.from_json(stored.idl)
                parts.append(self.adapt(stored.rows, written_under=old, table=table))
            except SchemaError as error:
                error.message = f"{stored.file} cannot be loaded. {error.message}"
                raise
        return Result(pa.concat_tables(parts))

    def _conformed(self, source: Any, table: Table, first_row: int = 0) -> Iterator[list[pa.Array]]:
        rows = as_source(source)
        try:
            data = source if isinstance(source, pa.Table) else rows.to_arrow()
        except TableError as error:
            if not isinstance(source, (list, tuple, pd.DataFrame)) or not len(source):
                raise
            if len(source) == 1:
                raise SchemaError(f"Row {first_row}: {error.message}", row=first_row) from None
            # Python's values of mixed types make no column. Each half is tried, to find the row.
            middle = len(source) // 2
            for start, half in ((0, source[:middle]), (middle, source[middle:])):
                list(self._conformed(half, table, first_row + start))
            raise
        _columns_of(data.schema)
        done = 0
        for batch in data.to_batches(ROWS_PER_BATCH):
            current_job().report("Checking against the schema", done / max(data.num_rows, 1))
            members = dict(zip(batch.schema.names, batch.columns, strict=True))
            present = pa.array(np.ones(batch.num_rows, bool))
            yield conform_members(
                members, table, self._tables, rows_from(first_row + done), present
            )
            done += batch.num_rows

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schema) and (self.name, self._tables) == (
            other.name,
            other._tables,
        )

    def __hash__(self) -> int:
        return hash((self.name, frozenset(self._tables.values())))

    def __repr__(self) -> str:
        return f"<Schema {self.name}: {', '.join(self._tables)}>"


def _columns_of(source: Any) -> pa.Schema:
    columns = source if isinstance(source, pa.Schema) else as_source(source).to_arrow().schema
    for name, count in Counter(columns.names).items():
        if count > 1:
            raise SchemaError(f"There are {count} columns named `{name}`.", field=name)
    for column in columns:
        normalise_field(column)
    return columns
