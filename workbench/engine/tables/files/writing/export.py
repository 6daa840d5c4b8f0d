"""A table, written in a format to a target."""

import bz2
import contextlib
import functools
import gzip
import io
import lzma
import os
import zipfile
from collections.abc import Callable, Iterator
from compression import zstd
from pathlib import PurePath
from typing import IO, Any, NamedTuple

import pyarrow as pa

from workbench.engine.errors import FileError, suggest
from workbench.engine.tables.files.formats import (
    COMPRESSIONS,
    TEXT_FORMATS,
    named_format,
    split_name,
)
from workbench.engine.tables.files.options import Options
from workbench.engine.tables.files.paths import local_path
from workbench.engine.tables.files.writing import avro, columnar, excel, targets, text


class Writer(NamedTuple):
    """`compressions` are those that the format allows, with the default first."""

    write: Callable[[pa.Table, IO[bytes], Any], None]
    compressions: tuple[str | None, ...]


def _text_writer(spell: Callable[[pa.Table], text.Content], format: str) -> Writer:
    def write(table: pa.Table, stream: IO[bytes], compression: str | None) -> None:
        with _compressed(stream, compression, f"table.{format}") as packed:
            packed.write(b"")  # or zstd leaves an empty table without a frame
            for content in spell(table):
                packed.write(content)

    return Writer(write, (None, *COMPRESSIONS.values()))


@contextlib.contextmanager
def _compressed(stream: IO[bytes], compression: str | None, name: str) -> Iterator[Any]:
    if compression == "zip":
        with (
            zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive,
            archive.open(name, "w", force_zip64=True) as member,
        ):
            yield member
        return
    packers: dict[str | None, Callable[[], Any]] = {
        None: lambda: contextlib.nullcontext(stream),
        "gzip": lambda: gzip.GzipFile("", "wb", 6, stream, mtime=0),
        "bz2": lambda: bz2.BZ2File(stream, "wb"),
        "xz": lambda: lzma.LZMAFile(stream, "wb", preset=1),  # noqa: SIM115 (entered below)
        "zstd": lambda: zstd.ZstdFile(stream, "wb"),
    }
    with packers[compression]() as packed:
        yield packed


WRITERS = {
    "csv": _text_writer(functools.partial(text.delimited, separator=","), "csv"),
    "tsv": _text_writer(functools.partial(text.delimited, separator="\t"), "tsv"),
    "json": _text_writer(text.json_array, "json"),
    "jsonl": _text_writer(text.json_lines, "jsonl"),
    "parquet": Writer(columnar.write_parquet, ("snappy", "gzip", "zstd", "lz4", None)),
    "avro": Writer(avro.write_avro, ("snappy", "deflate", "zstd", "bz2", "xz", None)),
    "arrow": Writer(columnar.write_arrow_file, (None, "zstd", "lz4")),
    "arrows": Writer(columnar.write_arrow_stream, (None, "zstd", "lz4")),
    "xlsx": Writer(excel.write_workbook, (None,)),
}


def export(
    table: pa.Table,
    target: str | os.PathLike[str] | IO[Any] | None,
    *,
    format: str | None = None,
    compression: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
) -> str | bytes | None:
    """Write to a path or a file object, or with no target return the content."""
    if not table.num_columns:
        raise FileError("A table without columns cannot be exported.")
    if target is not None and not hasattr(target, "write"):
        path = local_path(target)
        named, packed = split_name(path)
        if format is None and named is None:
            raise FileError(
                f"The name `{path}` does not say what format to write.",
                hint="End it in .csv, .xlsx, .json, .jsonl, .parquet, .avro or .arrow,"
                " or give `format=`.",
            )
        format, compression = _choose(format or named, compression or packed)
        if packed != (compression if format in TEXT_FORMATS else None):
            raise FileError(
                f"The name `{path}` does not fit the compression of the file.",
                hint="A compressed text file has a name like `sales.csv.gz`. Other formats"
                " keep their usual name, and take `compression=`.",
            )
        writer = _writer(format, sep, decimal)
        with targets.replacing(path) as stream:
            writer.write(table, stream, compression)
        return None

    file: Any = io.BytesIO() if target is None else target
    named, _ = split_name(PurePath(str(getattr(file, "name", ""))))
    format, compression = _choose(format or named or "csv", compression)
    is_text = format in TEXT_FORMATS and compression is None
    if targets.takes_text(file) and not is_text:
        problem = "The file object takes text, and this export is binary."
        raise FileError(problem, hint='Open it with the mode "wb".')
    borrowed: Any = targets.Borrowed(file)
    _writer(format, sep, decimal).write(table, borrowed, compression)
    if target is not None:
        return None
    return file.getvalue().decode() if is_text else file.getvalue()


def _writer(format: str, sep: str | None, decimal: str | None) -> Writer:
    given = dict(Options(sep=sep, decimal=decimal).given())  # checked as for reading
    if not given:
        return WRITERS[format]
    if format not in ("csv", "tsv"):
        raise FileError(f"`{next(iter(given))}` applies to CSV and TSV, not to {format}.")
    usual = "\t" if format == "tsv" else ";" if decimal == "," else ","
    spell = functools.partial(text.delimited, separator=sep or usual, decimal=decimal or ".")
    return _text_writer(spell, format)


def _choose(format: object, compression: str | None) -> tuple[str, str | None]:
    name = named_format(format)
    if name not in WRITERS:
        raise FileError(f"The format {name} can be read but not written.", hint="Use xlsx.")
    allowed = WRITERS[name].compressions
    if compression is None:
        return name, allowed[0]
    spelling = str(compression).lower()
    chosen = None if spelling == "none" else COMPRESSIONS.get(spelling, spelling)
    if chosen not in allowed:
        choices = [each or "none" for each in allowed]
        raise FileError(
            f"The format {name} cannot be compressed with `{compression}`.",
            hint=suggest(spelling, choices, "choices"),
        )
    return name, chosen
