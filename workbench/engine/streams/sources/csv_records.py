"""CSV as events, a stretch at a time, with the layout and the encoding that `wb.read` finds."""

import codecs
import dataclasses
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import chardet
import pyarrow as pa

from workbench.engine.errors import FileError
from workbench.engine.streams.sources.csv_types import CsvTypes
from workbench.engine.streams.sources.reader import Part, Rejects
from workbench.engine.tables.files.options import Options
from workbench.engine.tables.files.paths import find_files
from workbench.engine.tables.files.reading.csv_file import CsvFile
from workbench.engine.tables.files.reading.text import ENCODINGS, Block

if TYPE_CHECKING:
    from workbench.engine.streams.live.stream import Stream

HEAD_BYTES = 1 << 16
# A quote that is still open after this many lines is taken for a mistake.
MOST_LINES_A_CELL = 1000
_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
# Bytes that are not text pass through as they are, and their lines are rejected.
_KEEP = "surrogateescape"


class CsvRecords:
    """`memory` has the file's `head` and `encoding`, and the `samples` that settled its types."""

    def __init__(self, name: str, options: Options, stream: Stream, memory: dict[str, Any]) -> None:
        self._name, self._options, self._clock = name, options, stream.clock
        self._head: str | None = memory.get("head")
        self._encoding: str | None = memory.get("encoding", options.encoding)
        self._file = None if self._head is None else self._parser(self._head.encode(errors=_KEEP))
        self._types = CsvTypes(name, options, stream, memory.get("samples", {}))

    @property
    def memory(self) -> dict[str, Any]:
        return {"head": self._head, "encoding": self._encoding, "samples": self._types.samples}

    def restart(self) -> None:
        self._head, self._file, self._encoding = None, None, self._options.encoding

    def decode(self, content: bytes, *, is_last: bool) -> tuple[int, list[Part], Rejects]:
        """The whole records at the start of `content`, and how many bytes they take."""
        text, start = self._as_utf8(content), 0
        if self._file is None:
            mark = len(codecs.BOM_UTF8) if text.startswith(codecs.BOM_UTF8) else 0
            if not self._find_layout(text[mark:], is_last):
                return 0, [], []
            assert self._file is not None
            start = mark + self._file.layout.start
        end = len(text) if is_last else start + self._records_end(text[start:])
        rejects: Rejects = []
        cells = self._cells(text[start:end], rejects)
        separator = self._file.layout.syntax.separator
        parts = [self._types.convert(cells, separator, rejects)] if len(cells) else []
        if is_last or text is content:
            return len(content) if is_last else end, parts, rejects
        return (
            len(text[:end].decode(errors=_KEEP).encode(self._encoding or "", _KEEP)),
            parts,
            rejects,
        )

    def _as_utf8(self, content: bytes) -> bytes:
        if self._file is None and content[:2] in _UTF16:
            self._encoding = _UTF16[content[:2]]
        if self._encoding is None:
            # ASCII tells nothing about an encoding, and nor does half a character.
            lines = content[: content.rfind(b"\n") + 1] or content[: content.rfind(b"\r") + 1]
            if lines.isascii():
                return content
            found = chardet.detect(lines, max_bytes=len(lines), include_encodings=ENCODINGS)
            self._encoding = found["encoding"] or "utf-8"
        if codecs.lookup(self._encoding).name.startswith("utf-8"):
            return content
        return (
            codecs.getincrementaldecoder(self._encoding)(_KEEP).decode(content).encode(errors=_KEEP)
        )

    def _find_layout(self, text: bytes, is_last: bool) -> bool:
        """The layout is settled by the first row of data."""
        stop = text.find(b"\n", HEAD_BYTES) + 1 or len(text)
        head = text[:stop]
        if not is_last:
            head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1]
        if not head.strip():
            return False
        file = self._parser(head)
        # A title, or the header alone, is not yet a table.
        is_table = file.layout.first_rows and self._clock.time in file.layout.positions
        if not is_table:
            if is_last or len(head.splitlines()) > (self._options.header or 0) + 1:
                self._require_time(file, is_last or len(file.layout.positions) > 1)
            return False
        self._head, self._file = head.decode(errors=_KEEP), file
        return True

    def _require_time(self, file: CsvFile, is_plain: bool) -> None:
        rows = len(file.layout.first_rows)
        if (is_plain and rows) or rows > 30:
            self._clock.require_time(list(file.layout.positions))

    def _parser(self, head: bytes) -> CsvFile:
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "head.csv")
            copy.write_bytes(head.decode(errors="replace").encode())
            (file,) = find_files(copy, any_name=True)
            try:
                return CsvFile(file, dataclasses.replace(self._options, encoding="utf-8"))
            except FileError as error:
                message = error.message.replace(str(file), f"`{self._name}`")
                hint = error.hint.replace("wb.read", "wb.sources.follow")
                raise FileError(message, hint=hint) from None

    def _records_end(self, text: bytes) -> int:
        assert self._file is not None
        end = self._file.layout.syntax.last_record_end(text)
        return text.rfind(b"\n") + 1 if text.count(b"\n", end) > MOST_LINES_A_CELL else end

    def _cells(self, records: bytes, rejects: Rejects) -> pa.Table:
        assert self._file is not None
        names = list(self._file.layout.positions)
        try:
            _, columns = self._file.parse(Block(0, records), names)
        except FileError:
            _, columns = self._file.parse(Block(0, self._without_bad(records, rejects)), names)
        return pa.table(columns, names)

    def _without_bad(self, records: bytes, rejects: Rejects) -> bytes:
        assert self._file is not None
        layout, good = self._file.layout, []
        first, stop = min(layout.positions.values()), max(layout.positions.values()) + 1
        records = self._without_stray_quotes(records, rejects)
        found = list(layout.syntax.records(records))
        ends = [record.start for record in found[1:]] + [len(records)]
        for (start, fields, blank), end in zip(found, ends, strict=False):
            line = records[start:end]
            shown = line.decode(errors="replace")
            if shown.encode() != line:
                rejects.append((shown.strip(), f"It is not {self._encoding or 'UTF-8'} text."))
            elif not blank and (len(fields) < stop or any(fields[stop:]) or any(fields[:first])):
                reason = f"It has {len(fields)} fields where the table has {stop}."
                rejects.append((shown.strip(), reason))
            else:
                good.append(line)
        return b"".join(good)

    def _without_stray_quotes(self, records: bytes, rejects: Rejects) -> bytes:
        assert self._file is not None
        sound = []
        while (at := self._file.layout.syntax.stray_quote(records)) is not None:
            start, end = (
                records.rfind(b"\n", 0, at) + 1,
                records.find(b"\n", at) + 1 or len(records),
            )
            line = records[start:end].decode(errors="replace").strip()
            rejects.append((line, "It opens a quote that does not close at the end of a field."))
            sound.append(records[:start])
            records = records[end:]
        return b"".join([*sound, records])
