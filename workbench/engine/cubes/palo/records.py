"""The syntax that Palo's files share: sections of records, whose fields end with `;`."""

import codecs
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from workbench.engine.errors import FileError

_FIELD = re.compile(rb'"((?:[^"]++|"")*+)";|(?!")([^;\n]*);')
_LINE = re.compile(rb"([^\n]*)\n?")
_LINE_END = re.compile(rb"[ \t]*(?:\n|\Z)")
_SECTION = re.compile(rb"\[([^\]\n]*)\]\s*")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_ID = re.compile(r"[0-9]{1,18}")


def parse_id(text: str) -> int | None:
    """
    >>> [parse_id(text) for text in ("12", "-1", "1_0", "")]
    [12, None, None, None]
    """
    return int(text) if _ID.fullmatch(text) else None


class PaloFile:
    """A file's bytes, with LF for every line end. Places in it are offsets into `data`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            data = path.read_bytes().removeprefix(codecs.BOM_UTF8).replace(b"\x1a", b"")
        except OSError as error:
            raise FileError(f"`{path}` cannot be read: {error.strerror}.") from None
        self.data = data.replace(b"\r\n", b"\n") if b"\r" in data else data

    def error(self, offset: int, problem: str) -> FileError:
        line = self.data.count(b"\n", 0, min(offset, len(self.data) - 1)) + 1
        return FileError(f"`{self.path}`, line {line}: {problem}.")

    def lacks(self, section: str) -> FileError:
        return self.error(len(self.data), f"the file ends without the section [{section}]")

    def entries(self, offset: int = 0) -> Iterator[Heading | Record]:
        """The headings and records from the start of a line on."""
        while (match := _LINE.match(self.data, offset)) and match.end() > offset:
            line, end = match[1], match.end()
            if line.startswith(b"["):
                if not (section := _SECTION.fullmatch(line)):
                    raise self.error(offset, "the name of a section does not end with `]`")
                yield Heading(self._decode(section[1], offset), offset, end)
            elif line.strip() and not line.startswith(b"#"):
                fields, end = self._fields(offset)
                yield Record(self, offset, fields)
            offset = end

    def _fields(self, offset: int) -> tuple[list[str], int]:
        fields = []
        while field := _FIELD.match(self.data, offset):
            text = field[2] if field[1] is None else field[1].replace(b'""', b'"')
            fields.append(self._decode(text, offset))
            offset = field.end()
        if end := _LINE_END.match(self.data, offset):
            return fields, end.end()
        ending = '";' if self.data.startswith(b'"', offset) else ";"
        raise self.error(offset, f"field {len(fields) + 1} does not end with `{ending}`")

    def _decode(self, text: bytes, offset: int) -> str:
        try:
            return text.decode()
        except UnicodeDecodeError:
            raise self.error(offset, "the text is not UTF-8") from None


class Heading(NamedTuple):
    name: str
    offset: int
    end: int


class Record(NamedTuple):
    """Fields are asked for by position. `what` names the field in an error."""

    file: PaloFile
    offset: int
    fields: list[str]

    def error(self, problem: str) -> FileError:
        return self.file.error(self.offset, problem)

    def text(self, at: int) -> str:
        return self.fields[at] if at < len(self.fields) else ""

    def integer(self, at: int, what: str) -> int:
        return self._integer(self.text(at), what)

    def integers(self, at: int, what: str) -> list[int]:
        return [self._integer(item, what) for item in self._items(at)]

    def number(self, at: int, what: str) -> float:
        return self._number(self.text(at), what)

    def numbers(self, at: int, what: str) -> list[float]:
        return [self._number(item, what) for item in self._items(at)]

    def _items(self, at: int) -> list[str]:
        return self.text(at).split(",") if self.text(at) else []

    def _integer(self, text: str, what: str) -> int:
        if (value := parse_id(text)) is None:
            raise self.error(f"the {what} is {text!r:.40}, not a whole number from 0 up")
        return value

    def _number(self, text: str, what: str) -> float:
        if not _NUMBER.fullmatch(text) or math.isinf(value := float(text)):
            raise self.error(f"the {what} is {text!r:.40}, not a finite number")
        return value
