"""A text file as a stream of UTF-8."""

import bz2
import codecs
import contextlib
import gzip
import itertools
import lzma
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from compression import zstd
from pathlib import PurePath
from typing import IO, Any, NamedTuple

import chardet

from workbench.engine.errors import FileError
from workbench.engine.jobs import current_job
from workbench.engine.tables.files.formats import split_name
from workbench.engine.tables.files.paths import File

CHUNK_BYTES = 1 << 22
# Given more to choose from, a detector takes the few accents of a table for another script.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
ENCODING_HINT = 'Name its encoding, as in `wb.read(path, encoding="cp1250")`.'

_DECOMPRESSORS: dict[str | None, Callable[[IO[bytes]], Any]] = {
    None: contextlib.nullcontext,
    "gzip": gzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
    "zstd": zstd.open,
}
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)


class Block(NamedTuple):
    """Whole records, and where they start in `utf8_chunks`."""

    offset: int
    content: bytes


@contextlib.contextmanager
def reading(file: File) -> Iterator[IO[bytes]]:
    """The file, open. Failures to read or unpack it become FileErrors."""
    try:
        with file.path.open("rb") as raw:
            yield raw
    except (OSError, *_DAMAGE) as error:
        reason = getattr(error, "strerror", None) or "it is damaged or cut short"
        raise FileError(f"{file} cannot be read: {reason}.") from None


def zip_member(file: File, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not PurePath(member.filename).name.startswith(".")
    ]
    if len(members) != 1:
        raise FileError(f"{file} holds {len(members)} files, not one.", hint="Unpack it first.")
    if members[0].flag_bits & 1:
        raise FileError(f"{file} has a password.", hint="Unpack it first.")
    return members[0]


def _chunks(file: File, progress: range | None) -> Iterator[bytes]:
    job = current_job()
    _, compression = split_name(file.path)
    with reading(file) as raw, contextlib.ExitStack() as stack:
        if compression == "zip":
            archive = stack.enter_context(zipfile.ZipFile(raw))
            stream = stack.enter_context(archive.open(zip_member(file, archive)))
        else:
            stream = stack.enter_context(_DECOMPRESSORS[compression](raw))
        while chunk := stream.read(CHUNK_BYTES):
            job.check()
            if progress:
                fraction = min(1, (progress.start + raw.tell()) / progress.stop)
                job.report(f"Reading {file.path.name}", fraction)
            yield chunk


def progress_of(files: Iterable[File]) -> list[range]:
    """For each file, the bytes before it and the bytes of all."""
    *starts, total = itertools.accumulate((file.stamp.size for file in files), initial=0)
    return [range(start, total) for start in starts]


def utf8_chunks(
    file: File, encoding: str | None, progress: range | None = None
) -> Generator[bytes]:
    """The content without a byte-order mark. A chunk may end inside a character."""
    decoder = None
    offset = 0
    for chunk in _chunks(file, progress):
        # ASCII tells nothing about an encoding, and the first accent may come late in a file.
        if encoding is None and not chunk.isascii():
            found = chardet.detect(chunk, max_bytes=len(chunk), include_encodings=ENCODINGS)
            encoding = found["encoding"] or "utf-8"
        if encoding is not None and not codecs.lookup(encoding).name.startswith("utf-8"):
            decoder = decoder or codecs.getincrementaldecoder(encoding)()
            try:
                chunk = decoder.decode(chunk).encode()
            except UnicodeError as error:
                before = chunk[: getattr(error, "start", 0)].decode(encoding, "replace")
                line = line_at(file, encoding, offset) + count_lines(before.encode())
                raise not_text(file, line, encoding) from None
        if not offset:
            chunk = chunk.removeprefix(codecs.BOM_UTF8)
        offset += len(chunk)
        yield chunk


def not_text(file: File, line: int, encoding: str = "UTF-8") -> FileError:
    return FileError(f"In {file}, line {line} is not {encoding} text.", hint=ENCODING_HINT)


def count_lines(text: bytes) -> int:
    return text.count(b"\n") + text.count(b"\r") - text.count(b"\r\n")


def line_at(file: File, encoding: str | None, offset: int) -> int:
    """The line of a place in `utf8_chunks`. Lines are counted only when an error needs one."""
    line, last = 1, b""
    chunks = utf8_chunks(file, encoding)
    while offset > 0 and (chunk := next(chunks, None)) is not None:
        line += count_lines(last + chunk[:offset]) - count_lines(last)
        offset, last = offset - len(chunk), chunk[-1:]
    return line
