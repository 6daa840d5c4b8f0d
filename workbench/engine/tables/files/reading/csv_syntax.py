"""Where the records and fields of delimited text begin and end."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# How far before the last quote of a block to look for one that surely closes a field.
LOOK_BACK_BYTES = 4096

_BODY = rb'(?:[^"]++|"")*+'
_LINE = re.compile(rb"([^\r\n]*+)(?:\r\n?|\n|\Z)")


class Record(NamedTuple):
    """`fields` are trimmed and unquoted. A `blank` record has only separators and spaces."""

    start: int
    fields: list[bytes]
    blank: bool


class Syntax:
    """RFC 4180, but that fields may be padded and a quote inside a plain field is just a quote."""

    def __init__(self, separator: str) -> None:
        self.separator = separator
        self._separator = sep = separator.encode()
        self._padding = b" \t".replace(sep, b"")
        names = {b"sep": b"\\x%02x" % sep[0], b"body": _BODY, b"pad": b" *+" * (sep != b" ")}
        self._field = re.compile(
            rb'(?:%(pad)s"(%(body)s)")?([^%(sep)s\r\n]*+)(%(sep)s|\r\n?|\n|\Z)' % names
        )
        self._quoted = re.compile(rb'(?<![^%(sep)s\r\n])%(pad)s"%(body)s(?:"|\Z)' % names)
        self._closing = re.compile(rb'[^%(sep)s\r\n" ]"(?=[^"])' % names)
        # Text after the closing quote is tolerated only in a field on one line.
        self._sound = re.compile(
            rb'(?:(?:%(pad)s"%(body)s"%(pad)s|%(pad)s"(?:[^"\r\n]|"")*+"[^%(sep)s\r\n]*+'
            rb'|(?!%(pad)s")[^%(sep)s\r\n]*+)(?:[%(sep)s\r\n]|\Z))*+' % names
        )

    def records(self, block: bytes) -> Iterator[Record]:
        """Exact but slow: for the start of a file, and for blocks that Arrow cannot parse."""
        at = 0
        while at < len(block):
            start = at
            line = _LINE.match(block, at)
            assert line is not None
            if b'"' in line[1]:
                fields, at = self._fields(block, at)
                yield Record(start, fields, blank=False)
            else:
                fields = [field.strip(self._padding) for field in line[1].split(self._separator)]
                at = line.end()
                yield Record(start, fields, blank=not any(fields))

    def _fields(self, block: bytes, at: int) -> tuple[list[bytes], int]:
        fields = []
        for match in self._field.finditer(block, at):
            quoted, plain, ending = match.groups()
            if quoted is None:
                fields.append(plain.strip(self._padding))
            else:
                fields.append(quoted.replace(b'""', b'"') + plain.rstrip(self._padding))
            if ending != self._separator:
                break
        return fields, match.end()

    def last_record_end(self, block: bytes) -> int:
        """Where the last whole record ends, in a block that starts with a record.

        >>> Syntax(",").last_record_end(b'1,5" pipe\\n2,"two\\nlines')
        10
        """
        last_quote = block.rfind(b'"')
        if last_quote < 0:
            return _last_line_end(block, 0, len(block))
        # After a lone quote that follows a letter we are outside quotes, whatever came before.
        closing = self._closing.search(block, max(0, last_quote - LOOK_BACK_BYTES))
        return (closing and self._end_after(block, closing.end())) or self._end_after(block, 0)

    def _end_after(self, block: bytes, at: int) -> int:
        end = 0
        for quoted in self._quoted.finditer(block, at):
            end = _last_line_end(block, at, quoted.start()) or end
            at = quoted.end()
        return _last_line_end(block, at, len(block)) or end

    def stray_quote(self, block: bytes) -> int | None:
        """The place of a quote that is never closed, or that swallows the rows after it."""
        sound = self._sound.match(block)
        assert sound is not None
        return sound.end() if sound.end() < len(block) else None


def _last_line_end(block: bytes, start: int, stop: int) -> int:
    feed = block.rfind(b"\n", start, stop)
    return max(feed, block.rfind(b"\r", max(start, feed), stop)) + 1
