"""Arrow tables as bytes, and several as one."""

import struct
from collections.abc import Iterable, Sequence

import pyarrow as pa

from workbench.engine.errors import RemoteError
from workbench.engine.tables import types
from workbench.engine.tables.storage import to_buffer

_LENGTH = struct.Struct("<Q")


def pack(tables: Iterable[pa.Table]) -> bytes:
    """An Arrow stream for each table, after its length."""
    buffers = map(to_buffer, tables)
    return b"".join(part for buffer in buffers for part in (_LENGTH.pack(buffer.size), buffer))


def unpack(data: bytes | pa.Buffer) -> list[pa.Table]:
    """The tables that were packed. They are checked, as the kernels trust offsets."""
    rest, tables = memoryview(data), []
    try:
        while rest:
            end = _LENGTH.size + _LENGTH.unpack_from(rest)[0]
            if end > len(rest):
                raise ValueError("it is cut short")
            tables.append(pa.ipc.open_stream(rest[_LENGTH.size : end]).read_all())
            tables[-1].validate(full=True)
            rest = rest[end:]
    except (struct.error, pa.ArrowException, OSError, ValueError) as error:
        raise RemoteError(f"A message is damaged: {error}.") from None
    return tables


def concatenated(tables: Sequence[pa.Table]) -> pa.Table:
    """Tables with the same columns, but that some may hold sums too wide for 64 bits."""
    schema = tables[0].schema
    if all(table.schema == schema for table in tables):
        return pa.concat_tables(tables)
    kinds = zip(*(table.schema.types for table in tables), strict=True)
    widest = [max(found, key=_wide_parts) for found in kinds]
    schema = pa.schema(zip(schema.names, widest, strict=True))
    return pa.concat_tables(table.cast(schema) for table in tables)


def _wide_parts(type: types.Type) -> int:
    inner = (type.field(at).type for at in range(type.num_fields))
    return types.is_decimal(type) + sum(map(_wide_parts, inner))
