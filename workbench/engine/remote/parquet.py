"""Parquet files and stored tables, cut into partitions along their row groups."""

import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet

from workbench.engine.jobs import current_job
from workbench.engine.remote import limits
from workbench.engine.remote.pruning import Extent, Test
from workbench.engine.remote.row_groups import Layout, RowGroups, leaves_of
from workbench.engine.tables import types
from workbench.engine.tables.files.paths import File, describe
from workbench.engine.tables.files.reading.columnar import ParquetReader, opened
from workbench.engine.tables.files.reading.snapshot import Snapshot
from workbench.engine.tables.files.reading.source import FileSource
from workbench.engine.tables.pushdown import Request
from workbench.engine.tables.source import Source, normalise_field
from workbench.engine.tables.storage import normalise_column

if TYPE_CHECKING:
    from workbench.engine.store.snapshot import Snapshot as StoredSnapshot

# Importing it loads Delta Lake, and without it no source is a stored table.
STORED_TABLES = "workbench.engine.store.table"
# What a row takes at least, in a column of numbers and in one of text that is stored as codes.
NUMBER_BYTES, TEXT_BYTES = 8, 24
FOOTERS_KEPT = 1024


class _Group(NamedTuple):
    layout: Layout
    number: int
    rows: int
    stored_bytes: int
    plain_bytes: int


class ParquetFiles:
    """The files of one table at one moment."""

    def __init__(
        self,
        names: Sequence[str],
        schema_of: Callable[[Sequence[str]], pa.Schema],
        layouts: Sequence[Layout],
        rows: int,
    ) -> None:
        self.names = names
        self.schema_of = schema_of
        self.rows = rows
        self._layouts = layouts

    def partitions(self, schema: pa.Schema, request: Request, threads: int) -> list[RowGroups]:
        """Runs of row groups in the table's order, without those that no wanted row is in."""
        groups = list(self._groups(schema, request))
        rows = sum(group.rows for group in groups)
        most_rows = rows / (limits.PARTITIONS_A_THREAD * threads)
        partitions = [RowGroups()]
        held_rows = held_bytes = 0
        for group in groups:
            is_full = held_bytes and held_bytes + group.plain_bytes > limits.PARTITION_BYTES
            if is_full or held_rows >= most_rows:
                partitions.append(RowGroups())
                held_rows = held_bytes = 0
            partitions[-1].add(group.layout, [group.number], group.stored_bytes)
            held_rows += group.rows
            held_bytes += group.plain_bytes
        return partitions

    def _groups(self, schema: pa.Schema, request: Request) -> Iterator[_Group]:
        tests = [Test(each, schema.field(each.column).type) for each in request.conditions]
        for at, layout in enumerate(self._layouts):
            current_job().report("Choosing the row groups", at / len(self._layouts))
            if all(_may_hold_in_path(test, layout, schema) for test in tests):
                yield from _groups_of(layout, schema, tests)


def _may_hold_in_path(test: Test, layout: Layout, schema: pa.Schema) -> bool:
    value = layout.constants.get(test.column)
    if value is None or value.type != schema.field(test.column).type:
        return True
    return test.may_hold(Extent.of_value(value))


def _groups_of(layout: Layout, schema: pa.Schema, tests: Sequence[Test]) -> Iterator[_Group]:
    metadata, stored = _footer(layout.file)
    places, kinds = leaves_of(stored), stored.types
    positions = {name: layout.positions[name] for name in schema.names if name in layout.positions}
    leaves = [leaf for at in positions.values() for leaf in places[at]]
    row_bytes = NUMBER_BYTES + sum(
        TEXT_BYTES if type == types.STRING else NUMBER_BYTES for type in schema.types
    )
    checks = [
        (test, places[positions[test.column]][0])
        for test in tests
        if test.column in positions
        and _keeps_values(kinds[positions[test.column]], schema.field(test.column).type)
    ]
    for number in range(metadata.num_row_groups):
        group = metadata.row_group(number)
        may_match = all(test.may_hold(Extent.of_column(group.column(at))) for test, at in checks)
        if group.num_rows and may_match:
            chunks = [group.column(leaf) for leaf in leaves]
            stored_bytes = sum(chunk.total_compressed_size for chunk in chunks)
            unpacked = sum(chunk.total_uncompressed_size for chunk in chunks)
            plain_bytes = max(unpacked, group.num_rows * row_bytes)
            yield _Group(layout, number, group.num_rows, stored_bytes, plain_bytes)


def _keeps_values(stored: types.Type, wanted: types.Type) -> bool:
    """Whether a file's statistics speak of the values that the query sees."""
    if pa.types.is_nested(wanted) or isinstance(stored, pa.BaseExtensionType):
        return False
    own = types.normalise(stored)
    is_widened = types.is_integer(own) and types.is_integer(wanted)
    return is_widened or (own == wanted and not pa.types.is_decimal256(stored))


def _footer(file: File) -> tuple[Any, pa.Schema]:
    return _kept_footer(file) if file.is_settled else _read_footer(file)


def _read_footer(file: File) -> tuple[Any, pa.Schema]:
    with opened(file, ParquetReader.format_name) as stream:
        parquet = pa.parquet.ParquetFile(stream)
        return parquet.metadata, parquet.schema_arrow


_kept_footer = functools.lru_cache(FOOTERS_KEPT)(_read_footer)


def files_of(source: Source) -> ParquetFiles | None:
    """None for a source that is not Parquet files or a stored table."""
    if isinstance(source, FileSource):
        return _of_files(source.snapshot()) if source.is_parquet else None
    if STORED_TABLES in sys.modules and isinstance(source, sys.modules[STORED_TABLES].StoredTable):
        return _of_stored_table(source.snapshot())
    return None


def _of_files(snapshot: Snapshot) -> ParquetFiles:
    reader = snapshot.parquet
    assert reader is not None
    keys = snapshot.partition_keys
    values = {key: normalise_column(snapshot.partition_values(key)) for key in keys}
    layouts = [
        Layout(
            file, reader.positions[at], {key: values[key][at] for key in keys}, reader.ranges[at]
        )
        for at, file in enumerate(reader.files)
    ]
    return ParquetFiles(snapshot.names, snapshot.parquet_schema, layouts, sum(reader.row_counts))


def _of_stored_table(snapshot: StoredSnapshot) -> ParquetFiles:
    columns, in_delta = snapshot.layout.columns, snapshot.layout.delta_columns
    layouts = []
    with snapshot.log.errors(f"Version {snapshot.version} of"):
        for path, partition in snapshot.data_files:
            file = describe(Path(path), Path(path))
            names = _footer(file)[1].names
            positions = {name: at for at, name in enumerate(names) if name not in partition}
            constants = {
                name: pa.scalar(None if value == "" else value).cast(in_delta.field(name).type)
                for name, value in partition.items()
            }
            layouts.append(Layout(file, positions, constants, stored_as=columns))

    def schema_of(names: Sequence[str]) -> pa.Schema:
        return pa.schema(normalise_field(columns.field(name)) for name in names)

    return ParquetFiles(columns.names, schema_of, layouts, snapshot.row_count)
