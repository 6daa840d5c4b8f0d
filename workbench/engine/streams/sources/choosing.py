"""The sources that users name, and the reader for whatever is attached."""

import dataclasses
import math
import os
from collections.abc import AsyncIterable, Iterable, Mapping
from typing import Any

from workbench.engine.errors import FileError, StreamError
from workbench.engine.streams.actions.outlets import Outlets
from workbench.engine.streams.live import options
from workbench.engine.streams.sources.files import FileReader
from workbench.engine.streams.sources.iterators import AsyncReader, IteratorReader, is_table
from workbench.engine.streams.sources.kafka import KafkaReader
from workbench.engine.streams.sources.reader import Reader, Source
from workbench.engine.streams.sources.replays import ReplayReader
from workbench.engine.tables.files.formats import TEXT_FORMATS, named_format, split_name
from workbench.engine.tables.files.options import Options, column_types
from workbench.engine.tables.files.paths import local_path
from workbench.engine.tables.sources import as_source

_HISTORY_HINT = "Give a table to `stream.push`, or attach `wb.sources.replay(table, speed=60)`."


def follow(
    path: str | os.PathLike[str],
    *,
    start: str = "beginning",
    format: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
    types: Mapping[str, object] | None = None,
    header: int | None = None,
) -> Source:
    """A JSON Lines or CSV file that grows. It may be truncated or rotated, or not be there yet.

    `start="end"` leaves out what it holds already. The other options are those of `wb.read`.
    """
    file = local_path(path).absolute()
    named, compression = split_name(file)
    if file.suffix.lower() in (".txt", ".dat"):
        named = None
    given = line_options(
        format or named,
        sep=sep,
        decimal=decimal,
        dayfirst=dayfirst,
        encoding=encoding,
        types=types,
        header=header,
    )
    if compression is not None:
        raise FileError(f"`{path}` is compressed, so it cannot be followed.", hint=_HISTORY_HINT)
    return Source(FileReader, file, given, _is_from_end(start))


def line_options(format: str | None, *, types: Any = None, **others: Any) -> Options:
    format = format and named_format(format)
    if format is not None and format not in TEXT_FORMATS:
        message = f"Only JSON Lines and CSV can be read as they grow, not `{format}`."
        raise FileError(message, hint=_HISTORY_HINT)
    given = Options(types=None if types is None else column_types(types), **others)
    if format in ("json", "jsonl") and (name := next(given.given(), [None])[0]):
        raise FileError(f"`{name}` is for CSV, and does not apply to JSON Lines.")
    return dataclasses.replace(given, format=format)


def kafka(
    topic: str,
    cluster: str | Mapping[str, object],
    *,
    group: str | None = None,
    start: str = "beginning",
) -> Source:
    """A topic whose values are JSON objects. `cluster` is `host:port`, or librdkafka's settings.

    It starts at the offsets in the stream's checkpoint, else at those that `group` has committed,
    else at the "beginning" or the "end". Offsets are committed after each checkpoint.
    """
    if not cluster or not isinstance(cluster, str | Mapping):
        raise StreamError("`cluster` must be `host:port`, or a dict of librdkafka's settings.")
    outlets = Outlets(kafka=cluster)
    named = group or outlets.kafka_settings.get("group.id")
    group = None if named is None else options.name_of(named, "group")
    return Source(KafkaReader, options.name_of(topic, "topic"), outlets, group, _is_from_end(start))


def replay(table: Any, *, speed: float | None = 1) -> Source:
    """Any table in the order of its times, `speed` times as fast as it happened.

    None is as fast as the rules can go. This is history, so no action leaves the machine.
    """
    if speed is not None and not (isinstance(speed, int | float) and 0 < speed < math.inf):
        raise StreamError(f"`speed` must be a positive number or None, not {speed!r}.")
    return Source(ReplayReader, as_source(table), speed)


def _is_from_end(start: str) -> bool:
    return options.choice(start, "start", ("beginning", "end")) == "end"


def reader_for(source: Any) -> Reader:
    if isinstance(source, str | os.PathLike):
        source = follow(source)
    if isinstance(source, Source):
        return source.reader()
    if isinstance(source, AsyncIterable):
        return AsyncReader(source)
    is_history = isinstance(source, list | tuple | Mapping | bytes) or is_table(source)
    if isinstance(source, Iterable) and not is_history:
        return IteratorReader(source)
    hint = "Attach an iterator, an async iterator, a path, or one of `wb.sources`."
    if is_history:
        hint = _HISTORY_HINT
    elif callable(source):
        hint = "If it is a generator function, call it."
    raise StreamError(f"A {type(source).__name__} is not a live source.", hint=hint)
