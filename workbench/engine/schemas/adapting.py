"""Stored columns read under a later schema: renamed by id, filled in, and derived."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from workbench.engine.errors import SchemaError, WorkbenchError
from workbench.engine.schemas import type_names
from workbench.engine.schemas.conforming import conform, filled, null_mask, rows_from
from workbench.engine.schemas.model import Field, Table, Tables, arrow_type, nested_table
from workbench.engine.tables.storage import list_offsets

type Derivation = Callable[[pa.Table], Any]


@dataclass(frozen=True)
class Adapter:
    """Takes columns of an earlier schema. `derivations` is keyed by table and field name."""

    tables: Tables
    derivations: Mapping[tuple[str, str], Derivation]
    derived: bool

    def members(self, stored: list[pa.Array], table: Table) -> list[pa.Array]:
        """An array for each field of `table`, from those of its earlier version."""
        rows = len(stored[0])
        arrays = []
        for field in table.stored:
            absent = field.id > len(stored)
            values = self._values(pa.nulls(rows) if absent else stored[field.id - 1], field.type)
            arrays.append(filled(values, field, self.tables, absent=absent))
        if not self.derived:
            return arrays
        records = pa.table(arrays, names=[field.column for field in table.stored])
        derived = table.fields[len(arrays) :]
        return arrays + [self._derive(records, table, field) for field in derived]

    def _values(self, values: pa.Array, type: str) -> pa.Array:
        target = arrow_type(type, self.tables, derived=self.derived)
        if values.null_count == len(values):
            return pa.nulls(len(values), target)
        if type.startswith(type_names.LIST):
            items = self._values(values.flatten(), type.removeprefix(type_names.LIST))
            return pa.LargeListArray.from_arrays(
                list_offsets(values), items, mask=null_mask(values)
            )
        table = nested_table(type, self.tables)
        if table is None:
            return values
        if values.null_count:
            # The code for a derived field sees only records that exist.
            present = self._values(values.drop_null(), type)
            valid = values.is_valid().to_numpy(zero_copy_only=False)
            return present.take(pa.array(valid.cumsum() - 1, mask=~valid))
        return pa.StructArray.from_arrays(
            self.members(values.flatten(), table), fields=list(target)
        )

    def _derive(self, records: pa.Table, table: Table, field: Field) -> pa.Array:
        derivation = self.derivations.get((table.name, field.name))
        if derivation is None or not records.num_rows:
            nulls = pa.nulls(records.num_rows, arrow_type(field.type, self.tables, derived=False))
            return filled(nulls, field, self.tables, absent=True)
        name = f"{table.name}.{field.name}"
        try:
            values = derivation(records)
            if isinstance(values, pa.ChunkedArray):
                values = values.combine_chunks()
            values = values if isinstance(values, pa.Array) else pa.array(values)
        except WorkbenchError:
            raise
        except Exception as error:
            message = f"The function for `{name}` failed with {type(error).__name__}: {error}"
            raise SchemaError(message, field=name) from error
        if len(values) != records.num_rows:
            message = (
                f"The function for `{name}` gave {len(values)} values for {len(records)} rows."
            )
            raise SchemaError(message, field=name)
        place = rows_from(0).member(name)
        values = conform(values, field.type, self.tables, place, nullable=field.nullable)
        return filled(values, field, self.tables, absent=False)
