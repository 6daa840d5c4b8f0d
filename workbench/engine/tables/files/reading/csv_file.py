"""One CSV file as batches of text cells.

The file is cut into blocks of whole records, so that threads can parse them apart.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import FileError
from workbench.engine.tables.files.cells import raw
from workbench.engine.tables.files.options import Options
from workbench.engine.tables.files.paths import File
from workbench.engine.tables.files.reading import csv_split, header, text
from workbench.engine.tables.files.reading.csv_layout import find_layout
from workbench.engine.tables.files.reading.text import Block

MOST_RECORD_BYTES = 1 << 25


class CsvFile:
    def __init__(self, file: File, options: Options) -> None:
        self.file = file
        self.layout = find_layout(file, options)
        self._options = options
        self._syntax = self.layout.syntax

    def blocks(self, progress: range | None = None) -> Iterator[Block]:
        """The rows of data, without the footer."""
        offset, rest, held = 0, b"", b""
        for chunk in text.utf8_chunks(self.file, self._options.encoding, progress):
            if not offset:
                offset, chunk = self.layout.start, chunk[self.layout.start :]
            rest += chunk
            if end := self._syntax.last_record_end(rest):
                # A block is held back until enough follows it to contain the footer.
                if held and end > text.CHUNK_BYTES // 2:
                    yield Block(offset, held)
                    offset, held = offset + len(held), b""
                held, rest = held + rest[:end], rest[end:]
            elif len(rest) > MOST_RECORD_BYTES:
                raise self._error(
                    offset + len(held),
                    f"is longer than {MOST_RECORD_BYTES >> 20} MiB, or has an unclosed quote",
                )
        self._check_quotes(Block(offset + len(held), rest))
        yield Block(offset, self._without_footer(held + rest))

    def _without_footer(self, content: bytes) -> bytes:
        if self._options.footer:
            starts = [record.start for record in self._syntax.records(content) if not record.blank]
            return content[: min(starts[-self._options.footer :], default=0)]
        return content

    def warn_of_totals(self, last: Block) -> None:
        ending = last.content[-4096:].rstrip(b" \r\n" + self._syntax.separator.encode())
        for record in self._syntax.records(b"".join(ending.splitlines()[-1:])):
            cells = [field.decode(errors="replace") for field in record.fields]
            header.warn_of_totals(cells, str(self.file))

    def parse(self, block: Block, columns: Sequence[str]) -> tuple[int, list[pa.Array]]:
        """The number of rows in a block, and the cells of these columns. Empty ones are null."""
        positions = self.layout.positions
        wanted = [positions[name] for name in columns if name in positions]
        read = wanted or [next(iter(positions.values()), 0)]
        cells = self._parse_quickly(block, read) or self._parse_exactly(block, read)
        rows, by_position = len(cells[0]), dict(zip(read, cells, strict=True))
        return rows, [
            by_position[positions[name]] if name in positions else pa.nulls(rows, pa.string())
            for name in columns
        ]

    @functools.cached_property
    def _unnamed(self) -> list[int]:
        return sorted(set(range(self.layout.width)) - set(self.layout.positions.values()))

    def _parse_quickly(self, block: Block, read: list[int]) -> list[pa.Array] | None:
        """Gives None for a block that the quick ways refuse or would get wrong."""
        content = block.content
        arguments = content, self._syntax.separator, self.layout.width, read + self._unnamed
        columns = csv_split.split_unquoted(*arguments) or csv_split.split_quoted(*arguments)
        if columns is None:
            return None
        if any(column.null_count < len(column) for column in columns[len(read) :]):
            return None
        if b'"' in content and len(columns[0]) < _count_lines(content):
            self._check_quotes(block)
        cells = [_trim(column, content) for column in columns[: len(read)]]
        if any(column is None for column in cells) or self._has_blank_row(content, cells):
            return None
        return cells

    def _has_blank_row(self, content: bytes, cells: list[pa.Array]) -> bool:
        if not all(column.null_count for column in cells):
            return False
        separator = self._syntax.separator.encode()
        gaps = self.layout.width - 1
        if separator * gaps not in content and (separator + b" ") * (gaps - 1) not in content:
            return False
        blank = f"(?:^|[\r\n])[ \t\\x{separator[0]:02x}]+(?:[\r\n]|$)"
        return pc.match_substring_regex(pa.scalar(content), blank).as_py()

    def _parse_exactly(self, block: Block, read: list[int]) -> list[pa.Array]:
        self._check_quotes(block)
        try:
            block.content.decode()
        except UnicodeDecodeError as error:
            raise text.not_text(self.file, self._line(block.offset + error.start)) from None
        named = self.layout.positions.values()
        first, stop = min(named, default=0), max(named, default=-1) + 1
        rows = []
        for start, fields, blank in self._syntax.records(block.content):
            if blank:
                continue
            if len(fields) < stop or any(fields[stop:]) or any(fields[:first]):
                raise self._ragged(block.offset + start, fields, first, stop)
            rows.append(fields)
        return [pa.array([row[at] or None for row in rows], pa.string()) for at in read]

    def _ragged(self, offset: int, fields: list[bytes], first: int, stop: int) -> FileError:
        separator = self._syntax.separator
        shown = separator.encode().join(fields).decode()
        if any(fields[:first]):
            return self._error(offset, f"has a value in a column without a name: {shown!r:.100}")
        count = f"{len(fields)} field{'s' * (len(fields) != 1)}"
        return self._error(
            offset,
            f"has {count} where the table has {stop}: {shown!r:.100}",
            hint=f"Correct the line: a value that holds {separator!r} needs quotes. If the table"
            " is laid out in another way, give `wb.read` its `sep=`, the `header=` line, or the"
            " number of `footer=` rows to leave out.",
        )

    def _check_quotes(self, block: Block) -> None:
        if b'"' in block.content and (at := self._syntax.stray_quote(block.content)) is not None:
            raise self._error(
                block.offset + at,
                "opens a quote that does not close at the end of a field",
                hint='A quote at the start of a value is written as in """Big"" Al".',
            )

    def place(self, row: int) -> str:
        """The file and line of a row of data."""
        for block in self.blocks():
            rows, _ = self.parse(block, [])
            if row < rows:
                break
            row -= rows
        starts = (start for start, _, blank in self._syntax.records(block.content) if not blank)
        start = next(itertools.islice(starts, row, None), 0)
        return f"{self.file}, line {self._line(block.offset + start)}"

    def _line(self, offset: int) -> int:
        return text.line_at(self.file, self._options.encoding, offset)

    def _error(self, offset: int, problem: str, hint: str = "") -> FileError:
        return FileError(f"In {self.file}, line {self._line(offset)} {problem}.", hint=hint)


def _trim(cells: pa.Array, content: bytes) -> pa.Array | None:
    """Cells without the padding outside their quotes, or None where Arrow has hidden which is."""
    if all(edge(cells).min(initial=255) > ord(" ") for edge in (raw.first_bytes, raw.last_bytes)):
        return cells
    trimmed = pc.ascii_trim(cells, " \t")
    if pc.sum(pc.binary_length(trimmed)) == pc.sum(pc.binary_length(cells)):
        return cells
    if b'"' in content:
        padded = cells.filter(pc.not_equal(trimmed, cells))
        # One writer treats a whole column alike, so its first and last such cells speak for it.
        ends = (cell.as_py().encode().replace(b'"', b'""') for cell in (padded[0], padded[-1]))
        if all(b'"%s"' % cell in content for cell in ends) and padded[0].as_py().strip():
            return cells
        if b' "' in content or b'" ' in content:
            return None
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed)


def _count_lines(content: bytes) -> int:
    ending = "\n" if b"\n" in content else "\r"
    endings = np.count_nonzero(np.frombuffer(content, np.uint8) == ord(ending))
    return int(endings) + (not content.endswith(ending.encode()))
