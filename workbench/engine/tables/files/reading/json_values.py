"""The top-level values of a JSON or JSON Lines file, a batch at a time."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from workbench.engine.errors import FileError
from workbench.engine.tables.files.paths import File
from workbench.engine.tables.files.reading import text

MOST_VALUE_CHARACTERS = 1 << 28
# A number or a word that stops this close to the end of a chunk may go on in the next.
MARGIN = 32

_SPACE = re.compile(r"[ \t\r\n]*")


class JsonValues:
    """The elements of a top-level array, or else values that follow one another."""

    def __init__(
        self, file: File, encoding: str | None, chunks: Iterator[bytes], offset: int = 0
    ) -> None:
        self._file = file
        self._encoding = encoding
        self._chunks = chunks
        self._decoder = codecs.getincrementaldecoder("utf-8")()
        self._text = ""
        self._at = 0
        self._bytes_read = offset
        self._exhausted = False
        self.is_array = self._peek() == "["

    def batches(self) -> Iterator[list[Any]]:
        batch: list[Any] = []
        read = self._bytes_read
        for value in self._values():
            if self._bytes_read > read and batch:
                yield batch
                batch, read = [], self._bytes_read
            batch.append(value)
        if batch:
            yield batch

    def _values(self) -> Iterator[Any]:
        decode = json.JSONDecoder().raw_decode
        while first := self._peek():
            if first != "[":
                yield self._value(decode)
                continue
            self._at += 1
            while self._peek() != "]":
                yield self._value(decode)
                if (after := self._peek()) == ",":
                    self._at += 1
                elif after != "]":
                    raise self._error(self._at, "is not valid JSON: expecting `,` or `]`")
            self._at += 1

    def _peek(self) -> str:
        """Move to the next character that is not a space. At the end of the file, it is empty."""
        while True:
            space = _SPACE.match(self._text, self._at)
            assert space is not None
            self._at = space.end()
            if self._at < len(self._text) or self._exhausted:
                return self._text[self._at : self._at + 1]
            self._extend()

    def _value(self, decode: Callable[[str, int], tuple[Any, int]]) -> Any:
        while True:
            try:
                value, end = decode(self._text, self._at)
            except json.JSONDecodeError as error:
                is_cut = error.pos > len(self._text) - MARGIN or "Unterminated" in error.msg
                if self._exhausted or not is_cut:
                    problem = error.msg.removesuffix(" at").removesuffix(" starting")
                    problem = f"is not valid JSON: {problem[0].lower()}{problem[1:]}"
                    raise self._error(error.pos, problem) from None
            except RecursionError:
                raise self._error(self._at, "starts a value that is nested too deeply") from None
            except ValueError:
                raise self._error(self._at, "starts a value with too long a number") from None
            else:
                if end < len(self._text) - MARGIN or self._exhausted:
                    self._at = end
                    return value
            self._extend()

    def _extend(self) -> None:
        """Read at least as much again as is unparsed, so that a long value is seldom retried."""
        rest = self._text[self._at :]
        if len(rest) > MOST_VALUE_CHARACTERS:
            limit = f"{MOST_VALUE_CHARACTERS >> 20} MiB"
            raise self._error(self._at, f"starts a value of more than {limit}")
        parts, size = [rest], 0
        while size <= 3 * len(rest) and not self._exhausted:
            chunk = next(self._chunks, None)
            self._exhausted = chunk is None
            try:
                parts.append(self._decoder.decode(chunk or b"", final=self._exhausted))
            except UnicodeDecodeError as error:
                line = text.line_at(self._file, self._encoding, self._bytes_read + error.start)
                raise text.not_text(self._file, line) from None
            self._bytes_read += len(chunk or b"")
            size += len(parts[-1])
        self._text, self._at = "".join(parts), 0

    def _error(self, at: int, problem: str) -> FileError:
        undecoded, _ = self._decoder.getstate()
        offset = self._bytes_read - len(undecoded) - len(self._text[at:].encode())
        line = text.line_at(self._file, self._encoding, offset)
        near = self._text[at : at + 40].splitlines()
        where = f", at `{near[0]}`" if near and near[0] else ""
        return FileError(f"In {self._file}, line {line} {problem}{where}.")
