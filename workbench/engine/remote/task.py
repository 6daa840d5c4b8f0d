"""What a partition is asked to do. It is plain data: whoever gets it binds the query anew."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

import pyarrow as pa

from workbench.engine.aql.catalog import Outline
from workbench.engine.aql.execution import Executor
from workbench.engine.errors import RemoteError
from workbench.engine.remote import wire
from workbench.engine.tables.source import normalise_field

FORMAT = 1

# The first three work on rows, and the others on partial results. `stages.py` has them all.
type Role = Literal[
    "rows", "keyed", "partial", "merge", "finish", "sizes", "blocks", "bounds", "clamp", "tally"
]


class Binding(NamedTuple):
    """A query, and every answer that binding it got up to the plan in question.

    `tables` and `table_binds` have the names that stand for tables. `constants` has the values of
    the subqueries that ran before. `models` are the bound ones, which only Dask can carry.
    """

    text: str
    outlines: tuple[Outline, ...]
    tables: tuple[str, ...]
    table_binds: tuple[str, ...]
    binds: Mapping[str, pa.Table]
    constants: tuple[pa.Table, ...]
    models: Mapping[str, Any]
    fingerprint: str


@dataclass(frozen=True, eq=False)
class Task:
    """`steps` and `columns` are numbers in the plan. The input has the rows of the first step.

    `small` has tables for the parts of the plan that lie off that path, by (step, part).
    `bounds` and `most_entries` serve percentiles.
    """

    binding: Binding
    role: Role
    steps: tuple[int, ...]
    columns: tuple[int, ...]
    executor: Executor
    small: Mapping[tuple[int, int], pa.Table] = field(default_factory=dict)
    shard: int = 0
    bounds: tuple[pa.Table, ...] = ()
    most_entries: int = 0

    def to_bytes(self) -> bytes:
        """A task for a shard, as a header in JSON and the tables that it lists."""
        binding = self.binding
        if binding.models:
            hint = "Store the rows that it needs in a result first, and predict from that."
            raise RemoteError("A bound model cannot be sent to shards.", hint=hint)
        header = {
            "format": FORMAT,
            "text": binding.text,
            "outlines": [[each.names, *each[2:]] for each in binding.outlines],
            "tables": binding.tables,
            "table_binds": binding.table_binds,
            "binds": list(binding.binds),
            "small": list(self.small),
            "fingerprint": binding.fingerprint,
            "role": self.role,
            "steps": self.steps,
            "columns": self.columns,
            "executor": self.executor,
            "shard": self.shard,
        }
        schemas = [pa.Table.from_batches([], each.schema) for each in binding.outlines]
        tables = [*schemas, *binding.binds.values(), *self.small.values(), *binding.constants]
        return wire.pack([pa.table({"header": [json.dumps(header)]}), *tables])

    @staticmethod
    def from_bytes(data: bytes | pa.Buffer) -> Task:
        try:
            first, *tables = wire.unpack(data)
            return _decoded(json.loads(first["header"][0].as_py()), tables)
        except LookupError, TypeError, ValueError, RecursionError:
            raise malformed() from None


def malformed() -> RemoteError:
    hint = "The client, and its workers or shards, need the same release of Workbench."
    return RemoteError("A partition was given a task that it cannot follow.", hint=hint)


def _decoded(header: dict[str, Any], tables: list[pa.Table]) -> Task:
    if header["format"] != FORMAT or header["role"] not in ("rows", "partial"):
        raise malformed()
    if header["executor"] not in get_args(Executor.__value__):
        raise malformed()
    outlines = []
    for names, is_empty, is_partitioned in header["outlines"]:
        schema = pa.schema(map(normalise_field, tables.pop(0).schema))
        outlines.append(Outline(_all(str, names), schema, bool(is_empty), bool(is_partitioned)))
    binds = {name: tables.pop(0) for name in _all(str, header["binds"])}
    small = {(step, part): tables.pop(0) for step, part in header["small"]}
    text, fingerprint = _all(str, [header["text"], header["fingerprint"]])
    names = _all(str, header["tables"]), _all(str, header["table_binds"])
    binding = Binding(text, tuple(outlines), *names, binds, tuple(tables), {}, fingerprint)
    steps, columns = _all(int, header["steps"]), _all(int, header["columns"])
    (shard,) = _all(int, [header["shard"]])
    return Task(binding, header["role"], steps, columns, header["executor"], small, shard)


def _all[T](kind: type[T], values: list[Any]) -> tuple[T, ...]:
    if not all(type(value) is kind for value in values):
        raise TypeError
    return tuple(values)
