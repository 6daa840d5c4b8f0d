"""What follows from the key columns of some tables, kept while those are sure to be the same."""

from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from workbench.engine.aql.traversal.tables import Table
from workbench.engine.columns.memo import ColumnMemo, Sized
from workbench.engine.tables import types
from workbench.engine.tables.coding import plain
from workbench.engine.tables.source import MemoryScan

_NO_TEXT = pa.chunked_array([], types.STRING)


class _Slot:
    """`kept` is a value with the signs of the columns that it came from."""

    kept: tuple[list[object], Any] | None = None

    @property
    def nbytes(self) -> int:
        signs, value = self.kept or ([], None)
        return sum(getattr(part, "nbytes", 0) for part in (*signs, value))


def remembered[T: Sized](
    memo: ColumnMemo, topic: str, tables: Sequence[Table], compute: Callable[[], T]
) -> T:
    first = tables[0]
    subject = (topic, *((table.name, table.keys) for table in tables))

    signs = [_sign(memo, table, name) for table in tables for name in table.keys]
    if isinstance(first.scan, MemoryScan):
        slot = memo.about_text(first.scan.owner, subject, _NO_TEXT, _Slot)
    else:
        slot = memo.about(subject, _Slot)
    if (kept := slot.kept) is not None and kept[0] == signs:
        return kept[1]
    slot.kept = None
    value = compute()
    slot.kept = [_copied(sign) for sign in signs], value
    memo.trim()
    return value


def _sign(memo: ColumnMemo, table: Table, name: str) -> object:
    """Equal only for the same values: a version, a token for text's buffers, or the values."""
    if table.version is not None:
        return table.version
    column = table.column(name)
    if column.type in (pa.string(), types.STRING) and isinstance(table.scan, MemoryScan):
        return memo.about_text(table.scan.owner, ("sign", name), column, _Slot)
    return plain(column)


def _copied(sign: object) -> object:
    """Numbers can be overwritten in place."""
    if isinstance(sign, pa.ChunkedArray) and sign.num_chunks:
        return pa.chunked_array([pa.concat_arrays(sign.chunks)])
    return sign
