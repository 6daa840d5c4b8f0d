"""What follows from the key columns of some tables, kept while those are sure to be the same."""

from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from workbench.engine.aql.traversal.tables import Table
from workbench.engine.columns.memo import ColumnMemo, Sized
from workbench.engine.tables import types
from workbench.engine.tables.coding import plain
from workbench.engine.tables.source import MemoryScan

QUERIES_WITHOUT = 8
_NO_TEXT = pa.chunked_array([], types.STRING)


class _Slot:
    """`kept` is a value with the signs of the columns that it came from."""

    kept: tuple[list[object], Any] | None = None
    asked = 0

    @property
    def nbytes(self) -> int:
        signs, value = self.kept or ([], None)
        return sum(getattr(part, "nbytes", 0) for part in (*signs, value))


def remembered[T: Sized](
    memo: ColumnMemo, topic: str, tables: Sequence[Table], compute: Callable[[], T]
) -> T:
    signs = [_sign(memo, table, name) for table in tables for name in table.keys]
    slot = _slot(memo, topic, tables)
    if (kept := slot.kept) is not None and kept[0] == signs:
        return kept[1]
    slot.kept = None
    value = compute()
    slot.kept = [_copied(sign) for sign in signs], value
    memo.trim()
    return value


def is_in_demand(memo: ColumnMemo, topic: str, tables: Sequence[Table]) -> bool:
    """Whether it has been computed, or so many queries have done without that it would pay."""
    slot = _slot(memo, topic, tables)
    slot.asked += 1
    return slot.kept is not None or slot.asked > QUERIES_WITHOUT


def _slot(memo: ColumnMemo, topic: str, tables: Sequence[Table]) -> _Slot:
    subject = (topic, *((table.name, table.keys) for table in tables))
    if isinstance(scan := tables[0].scan, MemoryScan):
        return memo.about_text(scan.owner, subject, _NO_TEXT, _Slot)
    return memo.about(subject, _Slot)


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
