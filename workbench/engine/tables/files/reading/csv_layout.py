"""The separator and the header of a CSV file, from its first rows."""

import contextlib
import itertools
import re
import statistics
from typing import NamedTuple

import pyarrow as pa

from workbench.engine.errors import FileError
from workbench.engine.tables.files.cells import formulas
from workbench.engine.tables.files.options import Options
from workbench.engine.tables.files.paths import File
from workbench.engine.tables.files.reading import header, text
from workbench.engine.tables.files.reading.csv_syntax import Syntax

# In the order in which they win a tie: a comma is the likeliest to be part of a value.
SEPARATORS = "\t;|,"
NO_SEPARATOR = "\x1f"
MOST_COLUMNS = 20_000

_SEPARATOR_LINE = re.compile(rb'"?sep=([ -!#-~\t])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_OTHER_CONTENT = {
    b"PK\x03\x04": "an Excel workbook or a zip archive",
    b"PAR1\x15": "a Parquet file",
    b"```": "a Markdown code fence, which must be taken out",
    b"<!DOCTYPE": "a web page",
}


class Layout(NamedTuple):
    """`start` is the offset of the first row of data, and `width` its number of fields."""

    syntax: Syntax
    positions: dict[str, int]
    width: int
    start: int
    first_rows: list[list[str]]


class _Head:
    """The first rows under one separator, with the offset at which each starts."""

    def __init__(self, content: bytes, separator: str, options: Options, skipped: int) -> None:
        self.syntax = Syntax(separator)
        self.rows: list[list[str]] = []
        self.starts: list[int] = []
        self.end = len(content)
        wanted = header.HEAD_ROWS + (options.header or 0)
        records = itertools.dropwhile(
            lambda record: record.blank or record.start < skipped, self.syntax.records(content)
        )
        for record in records:
            if len(self.rows) == wanted:
                self.end = record.start
                break
            self.rows.append([field.decode(errors="replace") for field in record.fields])
            self.starts.append(record.start)
        if options.header is None:
            self.header = header.find_header(self.rows)
        else:
            self.header = 0 if options.header and self.rows else None
        self.names = [] if self.header is None else self.rows[self.header]
        self.first = 0 if self.header is None else self.header + 1
        self.first = min(self.first + (options.skip or 0), len(self.rows))
        self.body = [row for row in self.rows[self.first :] if any(row)]
        widths = [len(row) for row in self.body or [self.names]]
        self.width = statistics.mode(widths)

    def score(self) -> tuple[bool, bool, int]:
        """Higher for a separator that splits the header, and the rows alike."""
        columns = len(self.names or self.body[0]) if self.names or self.body else 0
        alike = sum(len(row) == columns for row in self.body)
        is_split = columns > 1 and (self.header is not None or self.width > 1)
        return is_split, self.header is not None and 2 * alike >= len(self.body), alike


def find_layout(file: File, options: Options) -> Layout:
    with contextlib.closing(text.utf8_chunks(file, options.encoding)) as chunks:
        content = next(chunks, b"")
    _check_is_text(file, content)
    declared = _SEPARATOR_LINE.match(content)
    skipped = declared.end() if declared else 0
    if options.header:
        lines = content.splitlines(keepends=True)
        if options.header > len(lines):
            raise FileError(f"The start of {file} has no line {options.header} for `header`.")
        skipped = sum(map(len, lines[: options.header - 1]))

    if separator := options.sep or (declared and declared[1].decode()):
        head = _Head(content, separator, options, skipped)
    else:
        head = _best_head(file, content, options, skipped)

    names = formulas.unguard(pa.array(head.names, pa.string())).to_pylist()
    if len(names or head.body[0] if head.body else names) > MOST_COLUMNS:
        raise FileError(f"{file} has more than {MOST_COLUMNS:,} columns.")
    # A value beyond the header is an error, unless the header has an empty name for it.
    positions = header.name_columns(names, head.body, len(names) or head.width)
    start = [*head.starts, head.end][head.first]
    if "\0" in "".join(names) or not _is_utf8(content[:start]):
        raise text.not_text(file, 1)
    width = max(head.width, max(positions.values(), default=0) + 1)
    return Layout(head.syntax, positions, width, start, head.body)


def _best_head(file: File, content: bytes, options: Options, skipped: int) -> _Head:
    whole_lines = _Head(content, NO_SEPARATOR, options, skipped)
    start = content[: whole_lines.end]
    heads = [_Head(content, sep, options, skipped) for sep in SEPARATORS if sep.encode() in start]
    best = max(heads, key=_Head.score, default=None)
    if best is None or not best.score()[0]:
        return whole_lines
    first = best.rows[0]
    is_bare_word = len(first) == 1 and re.fullmatch(r"\w+", first[0])
    if best.header == 1 and is_bare_word and not header.is_typed_header(best.names, best.body):
        raise FileError(
            f"In {file}, `{first[0]}` could be a title or the name of the only column.",
            hint="Open it with `wb.read`: `header=2` skips a title, and `header=1` keeps a name.",
        )
    return best


def _check_is_text(file: File, content: bytes) -> None:
    for start, kind in _OTHER_CONTENT.items():
        if content.startswith(start):
            raise FileError(f"{file} is not CSV: line 1 starts {kind}.")


def _is_utf8(content: bytes) -> bool:
    return content.decode(errors="replace").encode() == content
