"""CSV, TSV, JSON and JSON Lines."""

import functools
import itertools
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.tables import types
from workbench.engine.tables.files.cells import formulas
from workbench.engine.tables.files.parallel import in_parallel
from workbench.engine.tables.files.writing import batches
from workbench.engine.tables.files.writing.spelling import as_objects, as_text, concatenated, join

type Content = Iterator[bytes | pa.Buffer]


def delimited(table: pa.Table, *, separator: str, decimal: str = ".") -> Content:
    names = [pa.array([name], types.STRING) for name in table.column_names]
    yield _lines(names, separator, decimal)
    yield from in_parallel(
        lambda rows: _lines(batches.normalised(rows), separator, decimal), batches.slices(table)
    )


def _lines(columns: list[pa.Array], separator: str, decimal: str) -> pa.Buffer:
    fields = [_fields(column, separator, decimal) for column in columns]
    # A row of bare separators would be taken for a blank line.
    if all(column.null_count for column in fields):
        is_empty = functools.reduce(pc.and_, (column.is_null() for column in fields))
        fields[0] = pc.if_else(is_empty, pa.scalar('""', types.STRING), fields[0])
    endings = [separator] * (len(fields) - 1) + ["\n"]
    filled = (column.fill_null("") for column in fields)
    return concatenated(join(*itertools.chain(*zip(filled, endings, strict=True))))


def _fields(values: pa.Array, separator: str, decimal: str) -> pa.Array:
    texts = as_text(values)
    if decimal != "." and types.is_number(values.type):
        texts = pc.replace_substring(texts, ".", decimal)
    if values.type in (types.STRING, types.BINARY):  # Base64 can start with a plus
        texts = formulas.guard(texts)
    if values.type == types.STRING or pa.types.is_nested(values.type):
        # Every usual separator is quoted: a spreadsheet may split at another one than ours.
        special = rf'[",;|\t\r\n\x{ord(separator):02x}]|^ | $|^$'
        needs_quotes = pc.match_substring_regex(texts, special)
    elif separator in ",;|\t" and separator != decimal:
        return texts
    else:
        needs_quotes = pc.match_substring(texts, separator)
    if not pc.any(needs_quotes).as_py():
        return texts
    return pc.if_else(needs_quotes, join('"', pc.replace_substring(texts, '"', '""'), '"'), texts)


def json_lines(table: pa.Table) -> Content:
    return _objects(table, before="", after="\n")


def json_array(table: pa.Table) -> Content:
    yield b"["
    for at, content in enumerate(_objects(table, before=",\n", after="")):
        yield content if at else content[1:]
    yield b"\n]\n"


def _objects(table: pa.Table, *, before: str, after: str) -> Content:
    def spell(rows: pa.Table) -> pa.Buffer:
        objects = as_objects(table.column_names, batches.normalised(rows))
        return concatenated(join(before, objects, after))

    return in_parallel(spell, batches.slices(table))
