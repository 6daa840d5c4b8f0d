"""Rows from a table's data files, in the order of the files."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.fs
from deltalake import SessionConfig

from workbench.engine.jobs import current_job
from workbench.engine.store.log import DataFile
from workbench.engine.store.pruning import all_of
from workbench.engine.tables import spill

BATCH_ROWS = 1 << 20
# Makes `deltalake` write rows in the order that they come in.
IN_ORDER = SessionConfig().with_target_partitions(1)


def open_files(files: Sequence[DataFile], schema: pa.Schema) -> pa.dataset.Dataset:
    """The files as one table. A column that a file lacks is null there."""
    return pa.dataset.FileSystemDataset.from_paths(
        [file.path for file in files],
        schema=schema,
        format=pa.dataset.ParquetFileFormat(),
        filesystem=pa.fs.LocalFileSystem(),
        partitions=[_partition(file, schema) for file in files],
    )


def read(
    files: pa.dataset.Dataset, columns: Sequence[str], where: pc.Expression | None = None
) -> pa.Table:
    """Partitions and row groups that `where` rules out are not read."""
    job = current_job()
    scanner = files.scanner(
        columns={name: pc.field(name) for name in columns},
        filter=where,
        batch_size=BATCH_ROWS,
        use_threads=job.threads > 1,
    )

    def reported(batch: pa.RecordBatch) -> pa.RecordBatch:
        job.report("Reading the stored table")
        return batch

    return spill.collect(scanner.projected_schema, map(reported, filter(len, scanner.to_batches())))


def head(files: pa.dataset.Dataset, columns: Sequence[str], rows: int) -> pa.Table:
    wanted = {name: pc.field(name) for name in columns}
    return files.head(rows, columns=wanted, fragment_readahead=1, batch_readahead=1)


def _partition(file: DataFile, schema: pa.Schema) -> pc.Expression:
    tests = [
        pc.field(name).is_null()
        if value in (None, "")
        else pc.field(name) == pa.scalar(value).cast(schema.field(name).type)
        for name, value in file.partition.items()
    ]
    return all_of(tests)
