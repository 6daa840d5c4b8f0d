"""Avro's object container files. They hold rows, so every column is decoded to read one."""

import contextlib
import io
import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from workbench.engine.errors import FileError, WorkbenchError
from workbench.engine.tables import types
from workbench.engine.tables.files.paths import File
from workbench.engine.tables.files.reading import text
from workbench.engine.tables.files.reading.avro_types import Shape, Shapes, UnsupportedError
from workbench.engine.tables.files.reading.columnar import ColumnarReader
from workbench.engine.tables.files.writing.avro import METADATA_PREFIX, fastavro

BATCH_ROWS = 1 << 14


class AvroReader(ColumnarReader):
    format_name = "an Avro file"

    @contextlib.contextmanager
    def _opened(self, file: File) -> Iterator[Any]:
        with text.reading(file) as stream:
            try:
                yield _Bounded(stream, file.stamp.size)
            except WorkbenchError:
                raise
            except UnsupportedError as error:
                raise FileError(f"{file} cannot be read: its schema {error}.") from None
            except Exception:  # fastavro and each codec meet bad bytes in ways of their own
                problem = f"is damaged, or is not {self.format_name}"
                raise FileError(f"{file} {problem if file.stamp.size else 'is empty'}.") from None

    def _schema(self, stream: Any) -> pa.Schema:
        blocks = _blocks(stream)
        metadata = {
            key: value for key, value in blocks.metadata.items() if key.startswith(METADATA_PREFIX)
        }
        type = _shape(blocks).type
        return pa.schema(list(type) if types.is_object(type) else [("value", type)], metadata)

    def _batches(self, stream: Any, positions: list[int]) -> Iterator[pa.RecordBatch]:
        blocks = _blocks(stream)
        shape, avro = _shape(blocks), fastavro()
        rows_schema = avro.parse_schema({"type": "array", "items": shape.plain})

        def batch_of(rows: list[Any]) -> pa.RecordBatch:
            values = shape.build(rows)
            columns = values.flatten() if types.is_object(shape.type) else [values]
            return pa.record_batch(columns, names=[""] * len(columns)).select(positions)

        rows: list[Any] = []
        for block in blocks:
            # A block is laid out as an array's items are, so one call decodes it.
            content = io.BytesIO()
            avro.schemaless_writer(content, "long", block.num_records)
            content.write(block.bytes_.getvalue() + b"\0" * bool(block.num_records))
            size = content.tell()
            content.seek(0)
            rows += avro.schemaless_reader(content, rows_schema)
            if content.tell() != size:
                raise ValueError("The block has more than its rows.")
            if len(rows) >= BATCH_ROWS:
                yield batch_of(rows)
                rows = []
        yield batch_of(rows)


class _Bounded:
    """A file that makes no room for more than it holds, whatever length a damaged block claims."""

    def __init__(self, stream: Any, size: int) -> None:
        self._stream = stream
        self._size = size
        self.tell, self.seek = stream.tell, stream.seek

    def read(self, count: int) -> bytes:
        return self._stream.read(min(count, self._size))


def _blocks(stream: Any) -> Any:
    if not fastavro().is_avro(stream):
        raise ValueError("The magic bytes are missing.")
    stream.seek(0)
    return fastavro().block_reader(stream)


def _shape(blocks: Any) -> Shape:
    shape = Shapes().of(fastavro().parse_schema(json.loads(blocks.metadata["avro.schema"])))
    if shape.is_empty:
        raise UnsupportedError("has no values")
    return shape
