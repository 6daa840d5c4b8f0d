"""Tables whose rows lie elsewhere, in partitions, and what those give for a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from workbench.engine.errors import TableError, suggest
from workbench.engine.tables import types
from workbench.engine.tables.pushdown import DeferredScan, Request
from workbench.engine.tables.source import Source, normalise_field
from workbench.engine.tables.types import Type

if TYPE_CHECKING:
    from workbench.engine.remote.groups import Piece
    from workbench.engine.remote.stages import Stage


class Effort(NamedTuple):
    """What one task did. `rows` are those of its first table."""

    rows: int
    bytes_made: int
    seconds: float
    bytes_read: int | None = None


class Demand(NamedTuple):
    """Reading ends once the first partitions have given `rows`, and fails beyond `most_bytes`."""

    request: Request
    rows: int | None = None
    most_bytes: int | None = None


class TooLarge(Exception):
    """More was made than was allowed. Whoever set the limit says what that means."""


class Pieces(ABC):
    """What the tasks of one stage gave, left where it is."""

    efforts: Sequence[Effort]

    @abstractmethod
    def gathered(self) -> Piece: ...

    @property
    def nbytes(self) -> int:
        return sum(effort.bytes_made for effort in self.efforts)


class PartitionedSource(Source):
    """`place` is the word for where the partitions are."""

    place: str
    can_shuffle: bool

    @abstractmethod
    def schema_of(self, columns: Sequence[str]) -> pa.Schema:
        """Normalised types that hold the values of all partitions."""

    @abstractmethod
    def scatter(self, stage: Stage, schema: pa.Schema, demand: Demand) -> Pieces:
        """Run a stage on each partition."""

    @abstractmethod
    def describe(self, schema: pa.Schema, request: Request) -> str:
        """How many partitions a scan reads, in words."""

    def size(self) -> float:
        """The rows, by which the larger side of a join is told. A guess will do."""
        return float("inf")

    def scan(self, columns: Sequence[str]) -> PartitionedScan:
        for name in columns:
            if name not in self.names:
                hint = suggest(name, self.names, "columns")
                raise TableError(f"The table has no column `{name}`.", hint=hint)
        return PartitionedScan(self, self.schema_of(columns))


class PartitionedScan(DeferredScan):
    """A query runs its steps on the partitions. Other readers get the rows, if they are few."""

    is_partitioned = True

    def __init__(self, source: PartitionedSource, schema: pa.Schema) -> None:
        super().__init__(schema, self._gather)
        self.source = source

    def _gather(self, request: Request) -> pa.Table:
        from workbench.engine.remote.execution import all_rows  # which imports this module

        return all_rows(self.asked(request))


def unified_type(name: str, found: Iterable[tuple[str, Type]]) -> Type:
    """The type that holds a column's values, given its type in each of some named places."""
    first_with: dict[Type, str] = {}
    for place, type in found:
        first_with.setdefault(normalise_field(pa.field(name, type)).type, place)
    schemas = [pa.schema([(name, type)]) for type in first_with]
    try:
        return types.normalise(pa.unify_schemas(schemas, promote_options="permissive").types[0])
    except pa.ArrowException:
        listed = " and ".join(f"{type} in {place}" for type, place in list(first_with.items())[:4])
        raise TableError(f"The column `{name}` is {listed}.", hint="Give it one type.") from None


def conformed(
    arrays: Mapping[str, pa.Array], rows: int, schema: pa.Schema, cast: Callable[..., pa.Array]
) -> pa.Table:
    """A batch with the schema's columns. Text stays as it is spelt, which may be as codes."""
    if not schema.names:
        return pa.table({"rows": pa.nulls(rows)}).select([])
    columns = []
    for field in schema:
        array = arrays[field.name] if field.name in arrays else pa.nulls(rows)
        plain = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        is_text = field.type == types.STRING and plain in (pa.string(), types.STRING)
        columns.append(array if is_text or array.type == field.type else cast(array, field))
    return pa.table(columns, names=schema.names)
