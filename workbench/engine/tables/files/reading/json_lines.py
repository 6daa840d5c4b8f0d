"""JSON objects on lines of their own, which Arrow can parse a block at a time."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.json

from workbench.engine.tables.files.reading.json_shapes import TooComplex
from workbench.engine.tables.files.reading.text import Block

# Python parses the first block to learn the keys, so that one is small.
FIRST_BLOCK_BYTES = 1 << 16
MOST_BLOCK_BYTES = 1 << 25


def last_boundary(content: bytes, stop: int | None = None) -> int:
    """The start of the last line that surely starts a top-level object, or 0.

    A string cannot hold a line break, and inside a value a comma would come between.
    """
    for boundary in (b"}\n{", b"}\r\n{"):
        if (at := content.rfind(boundary, 0, stop)) >= 0:
            return at + len(boundary) - 1
    return 0


def blocks(chunks: Iterable[bytes]) -> Iterator[Block]:
    """Stretches of whole values."""
    offset, rest = 0, b""
    for chunk in chunks:
        rest += chunk
        for stop in (None,) if offset else (FIRST_BLOCK_BYTES, None):
            if end := last_boundary(rest, stop):
                yield Block(offset, rest[:end])
                offset, rest = offset + end, rest[end:]
        if len(rest) > MOST_BLOCK_BYTES:
            raise TooComplex(f"has a line of more than {MOST_BLOCK_BYTES >> 20} MiB")
    yield Block(offset, rest)


def parse(block: Block, schema: pa.Schema | None, *, other_keys: str) -> pa.RecordBatch | None:
    """The rows, or None unless they fit the schema. `other_keys` is "ignore" or "error"."""
    if not schema:
        return None
    try:
        table = pa.json.read_json(
            pa.BufferReader(block.content),
            pa.json.ReadOptions(use_threads=False, block_size=len(block.content) + 1),
            pa.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior=other_keys),
        )
        table.validate(full=True)
        (batch,) = table.cast(schema).to_batches()
    except pa.ArrowException, ValueError:
        return None
    return batch
