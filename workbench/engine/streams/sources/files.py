"""A file that grows, and a pipe."""

import codecs
import contextlib
import dataclasses
import functools
import glob
import hashlib
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from workbench.engine.errors import FileError
from workbench.engine.streams.sources.csv_records import CsvRecords
from workbench.engine.streams.sources.iterators import IteratorReader
from workbench.engine.streams.sources.json_records import JsonRecords
from workbench.engine.streams.sources.reader import POLL_SECONDS, Delivery, Reader
from workbench.engine.tables.files.options import Options

if TYPE_CHECKING:
    from workbench.engine.streams.live.stream import Stream

BLOCK_BYTES, MOST_RECORD_BYTES = 1 << 23, 1 << 25
# This many bytes before the position tell whether the file is still the one that was read.
MARK_BYTES = 1024


class Decoder:
    """Bytes as events. Where no format is given, a first `{` means JSON Lines."""

    def __init__(self, name: str, options: Options, stream: Stream, memory: dict[str, Any]) -> None:
        self._name, self._options, self._stream = name, options, stream
        self._records: JsonRecords | CsvRecords | None = None
        self._format = options.format or memory.get("format")
        if self._format is not None:
            self._choose(self._format, memory)

    def _choose(self, format: str, memory: dict[str, Any]) -> JsonRecords | CsvRecords:
        self._format, options = format, self._options
        if format == "tsv":
            options = dataclasses.replace(options, sep=options.sep or "\t")
        if format in ("csv", "tsv"):
            self._records = CsvRecords(self._name, options, self._stream, memory)
        else:
            self._records = JsonRecords()
        return self._records

    @property
    def memory(self) -> dict[str, Any]:
        return {"format": self._format, **(self._records.memory if self._records else {})}

    def restart(self) -> None:
        if self._records is not None:
            self._records.restart()

    def decode(self, content: bytes, *, is_last: bool) -> tuple[int, Delivery]:
        records = self._records
        if records is None:
            if not (is_last or b"\n" in content.lstrip() or b"\r" in content.lstrip()):
                return self._checked(content, 0), Delivery()
            is_json = content.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{")
            records = self._choose("jsonl" if is_json else "csv", {})
        used, parts, rejects = records.decode(content, is_last=is_last)
        return self._checked(content, used), Delivery(parts, rejects)

    def _checked(self, content: bytes, used: int) -> int:
        if not used and len(content) >= MOST_RECORD_BYTES:
            raise FileError(
                f"`{self._name}` has a line of more than {MOST_RECORD_BYTES >> 20} MiB."
            )
        return used


class FileReader(Reader):
    def __init__(self, path: Path, options: Options, from_end: bool) -> None:
        self.name, self.identity = path.name, path
        self._path, self._options, self._from_end = path, options, from_end
        self._file: BinaryIO | None = None
        self._offset, self._mark = 0, b""
        # The size and time of the file when it last had no whole record to give.
        self._seen: tuple[int, int] | None = None

    def open(self, stream: Stream, position: Any) -> None:
        if self._path.exists() and not self._path.is_file():
            raise FileError(f"`{self._path}` is not a plain file, so it cannot be followed.")
        saved = position if isinstance(position, dict) and "mark" in position else None
        self._decoder = Decoder(self.name, self._options, stream, saved["memory"] if saved else {})
        self._is_unannounced = False
        try:
            if saved is not None:
                self._find_again(saved)
            elif self._open(self._path) and self._from_end:
                self._skip_to_end()
        except BaseException:
            self.close()
            raise

    def _open(self, path: Path) -> bool:
        self.close()
        self._offset, self._mark, self._seen = 0, b"", None
        try:
            self._file = path.open("rb", buffering=0)
        except FileNotFoundError:
            self.trouble = "for the file"
            return False
        except OSError as error:
            raise FileError(f"`{path}` cannot be read: {error.strerror}.") from None
        self.trouble = ""
        return True

    def _find_again(self, saved: dict[str, Any]) -> None:
        """The file may have been rotated meanwhile, by a new name or by a copy."""
        rotated = sorted(self._path.parent.glob(f"{glob.escape(self._path.stem)}*"))
        for path in (self._path, *rotated):
            with contextlib.suppress(FileError):
                if path.is_file() and self._open(path):
                    mark = self._before(saved["offset"])
                    if _digest(mark) == saved["mark"]:
                        self._offset, self._mark = saved["offset"], mark
                        return
        self._decoder.restart()
        self._open(self._path)

    def _skip_to_end(self) -> None:
        assert self._file is not None
        used, _ = self._decoder.decode(self._bytes(0, BLOCK_BYTES), is_last=False)
        start = max(used, os.fstat(self._file.fileno()).st_size - BLOCK_BYTES)
        encoding = self._decoder.memory.get("encoding") or ""
        feed = "\n".encode(encoding) if encoding.startswith("utf-16") else b"\n"
        at = self._bytes(start, BLOCK_BYTES).rfind(feed) if used else -1
        self._offset = used if at < 0 else start + at + len(feed)
        self._mark, self._is_unannounced = self._before(self._offset), True

    def _bytes(self, start: int, count: int) -> bytes:
        assert self._file is not None
        self._file.seek(start)
        return self._file.read(count)

    def _before(self, offset: int) -> bytes:
        return self._bytes(max(0, offset - MARK_BYTES), min(offset, MARK_BYTES))

    def read(self) -> Delivery | None:
        if self._is_unannounced:
            self._is_unannounced = False
            return Delivery(position=self._position())
        if self._file is None and not self._open(self._path):
            time.sleep(POLL_SECONDS)
            return None
        # Asked first, so that all that the old file got before the new one began is read.
        is_rotated = self._is_rotated()
        delivery = self._next(is_last=False)
        if delivery is None and is_rotated:
            self._seen = None
            delivery = self._next(is_last=True)
            if delivery is None:
                self._decoder.restart()
                self._open(self._path)
                return Delivery()
        if delivery is None:
            time.sleep(POLL_SECONDS / 4)
        return delivery

    def _is_rotated(self) -> bool:
        assert self._file is not None
        try:
            named = self._path.stat()
        except OSError:
            return False
        # Until the new file has something, the writer may still be at the old one.
        return named.st_size > 0 and not os.path.samestat(named, os.fstat(self._file.fileno()))

    def _next(self, *, is_last: bool) -> Delivery | None:
        assert self._file is not None
        status = os.fstat(self._file.fileno())
        if self._before(self._offset) != self._mark:  # truncated, and perhaps written again
            self._offset, self._mark, self._seen = 0, b"", None
            self._decoder.restart()
        if (status.st_size, status.st_mtime_ns) == self._seen:
            return None
        for most in (BLOCK_BYTES, MOST_RECORD_BYTES):
            content = self._bytes(self._offset, min(most, max(0, status.st_size - self._offset)))
            used, delivery = (
                self._decoder.decode(content, is_last=is_last) if content else (0, None)
            )
            if used and delivery is not None:
                self._offset += used
                self._mark = (self._mark + content[max(0, used - MARK_BYTES) : used])[-MARK_BYTES:]
                return delivery._replace(position=self._position())
            if len(content) < most:
                break
        self._seen = status.st_size, status.st_mtime_ns
        return None

    def unfinished(self) -> Delivery | None:
        if self._file is None:
            return None
        # If the file has changed since it ran dry, its writer may be in the middle of a line.
        status = os.fstat(self._file.fileno())
        if (status.st_size, status.st_mtime_ns) != self._seen:
            return None
        self._seen = None
        return self._next(is_last=True)

    def _position(self) -> dict[str, Any]:
        return {"offset": self._offset, "mark": _digest(self._mark), "memory": self._decoder.memory}

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None


def _digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=16).hexdigest()


class PipeReader(IteratorReader):
    """It has no position, as a pipe cannot be read again."""

    def __init__(self, name: str, descriptor: int, options: Options) -> None:
        super().__init__(iter(functools.partial(os.read, descriptor, 1 << 16), b""))
        self.name, self._options, self._most = name, options, BLOCK_BYTES >> 16
        self._rest = b""

    def open(self, stream: Stream, position: Any) -> None:
        self._decoder = Decoder(self.name, self._options, stream, {})
        super().open(stream, position)

    def _as_delivery(self, items: list[Any]) -> Delivery:
        content, self._rest = b"".join([self._rest, *items]), b""
        used, delivery = self._decoder.decode(content, is_last=False)
        self._rest = content[used:]
        return delivery

    def read(self) -> Delivery | None:
        delivery = super().read()
        if self.has_ended and self._rest:
            return self._decoder.decode(self._rest, is_last=True)[1]
        return delivery
