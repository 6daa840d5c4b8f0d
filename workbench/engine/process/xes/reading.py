"""An XES file as a table with one row an event. A trace's attributes get the prefix `case:`."""

import contextlib
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import FileError
from workbench.engine.process.groups import gather
from workbench.engine.process.xes import scanning
from workbench.engine.process.xes.scanning import ELEMENTS, Records, Scanner
from workbench.engine.tables import types
from workbench.engine.tables.files.cells.conventions import Context
from workbench.engine.tables.files.cells.judge import judge_dates
from workbench.engine.tables.files.options import Options
from workbench.engine.tables.files.parallel import in_parallel
from workbench.engine.tables.files.paths import File, find_files, local_path
from workbench.engine.tables.files.reading import text

CASE = "case:concept:name"
LONGEST_TAG = 1 << 25
MOST_ATTRIBUTES = 10_000

_DECLARED_ENCODING = re.compile(rb"<\?xml[^>]*encoding=[\"']([\w.-]+)")
_TYPES = {scanning.INT: types.INTEGER, scanning.FLOAT: types.FLOAT, scanning.BOOLEAN: types.BOOL}


class XesLog(NamedTuple):
    table: pa.Table
    classifiers: dict[str, list[str]]
    empty_traces: int


class _Piece(NamedTuple):
    """Values of one attribute, all written as the same element."""

    element: int
    values: pa.Array
    owners: np.ndarray


def read_xes(path: Any) -> XesLog:
    file, *others = find_files(local_path(path), any_name=True)
    if others:
        raise FileError(f"`{path}` stands for {len(others) + 1} files, and a log is one XES file.")
    scanner = Scanner()
    attributes: dict[tuple[bool, str], list[_Piece]] = defaultdict(list)
    classifiers: dict[str, list[str]] = {}
    try:
        for pieces in in_parallel(_split_by_key, _records(file, scanner)):
            for of_trace, key, piece in pieces:
                if piece.element == scanning.CLASSIFIER:
                    classifiers[key] = _classifier_keys(piece.values[-1].as_py())
                else:
                    attributes[of_trace, key].append(piece)
            if len(attributes) > MOST_ATTRIBUTES:
                raise FileError(f"{file} has more than {MOST_ATTRIBUTES:,} different attributes.")
    except pa.ArrowInvalid:
        raise FileError(f"{file} has bytes that are not text in the encoding it names.") from None

    traces = np.concatenate(scanner.trace_of_event)
    if not len(traces):
        raise FileError(f"{file} has no events.")
    trace_of_event = pa.array(traces, mask=traces < 0)

    def column(attribute: tuple[bool, str]) -> tuple[str, pa.ChunkedArray]:
        of_trace, key = attribute
        values = _spread(attributes[attribute], scanner.traces if of_trace else len(traces))
        return (f"case:{key}", values.take(trace_of_event)) if of_trace else (key, values)

    # A trace's attribute comes later, and so wins over an event's of the same name.
    columns = {CASE: trace_of_event} | dict(in_parallel(column, sorted(attributes, key=_of_trace)))
    filled = np.count_nonzero(np.bincount(traces[traces >= 0]))
    return XesLog(pa.table(columns), classifiers, scanner.traces - int(filled))


def _of_trace(attribute: tuple[bool, str]) -> bool:
    return attribute[0]


def _classifier_keys(keys: str) -> list[str]:
    try:
        return shlex.split(keys)
    except ValueError:
        return keys.split()


def _records(file: File, scanner: Scanner) -> Iterator[Records]:
    encoding = _declared_encoding(file)
    pending, offset = bytearray(), 0
    for chunk in text.utf8_chunks(file, encoding, text.progress_of([file])[0]):
        pending += chunk
        records, problem, place = scanner.scan(pending)
        if len(pending) - place > LONGEST_TAG:
            problem = problem or f"starts a tag of more than {LONGEST_TAG >> 20} MiB"
        if problem:
            line = text.line_at(file, encoding, offset + place)
            raise FileError(f"In {file}, line {line} {problem}.")
        yield records
        pending, offset = pending[place:], offset + place
    if pending or not scanner.is_complete:
        line = text.line_at(file, encoding, offset)
        raise FileError(f"{file} ends at line {line} without its `</log>`. It may be cut short.")


def _declared_encoding(file: File) -> str | None:
    """None leaves UTF-8 and UTF-16 to be told from the bytes."""
    with contextlib.closing(text.utf8_chunks(file, "utf-8")) as chunks:
        match = _DECLARED_ENCODING.match(next(chunks, b""))
    if match is None or match[1].lower().startswith(b"utf"):
        return None
    return Options(encoding=match[1].decode()).encoding


def _split_by_key(records: Records) -> list[tuple[bool, str, _Piece]]:
    records.keys.validate(full=True)
    records.values.validate(full=True)
    keys = records.keys.dictionary_encode()
    order, offsets = gather(keys.indices.to_numpy().copy(), len(keys.dictionary))
    values, owners = records.values.take(order), records.owners[order]
    pieces = []
    for key, start, stop in zip(keys.dictionary.to_pylist(), offsets, offsets[1:], strict=False):
        of_trace, element = divmod(ord(key[0]), len(ELEMENTS))
        piece = _Piece(element, values[start:stop], owners[start:stop])
        pieces.append((bool(of_trace), key[1:], piece))
    return pieces


def _spread(pieces: list[_Piece], rows: int) -> pa.ChunkedArray:
    """A value for each owner, and null for one without."""
    if len({piece.element for piece in pieces}) > 1:
        pieces = [kept for piece in pieces if len((kept := _without_nan(piece)).owners)]
    texts = pa.chunked_array([piece.values for piece in pieces], pa.string())
    values = _typed(texts, {piece.element for piece in pieces})
    owners = np.concatenate([piece.owners for piece in pieces] or [np.empty(0, np.int32)])
    if np.array_equal(owners, np.arange(rows)):
        return values
    places = np.full(rows, -1)
    places[owners] = np.arange(len(owners))
    return values.take(pa.array(places, mask=places < 0))


def _without_nan(piece: _Piece) -> _Piece:
    """Tools that export from pandas write a missing value of any type as the float `nan`."""
    if piece.element != scanning.FLOAT:
        return piece
    kept = pc.not_equal(pc.ascii_lower(piece.values), "nan").to_numpy(zero_copy_only=False)
    return _Piece(piece.element, piece.values.filter(kept), piece.owners[kept])


def _typed(texts: pa.ChunkedArray, elements: set[int]) -> pa.ChunkedArray:
    """Values that do not all fit the type that their elements name stay text."""
    if elements == {scanning.DATE}:
        with contextlib.suppress(FileError):
            return judge_dates("", texts, Context(Options(), str))
    elif elements == {scanning.INT, scanning.FLOAT}:
        elements = {scanning.FLOAT}
    if len(elements) == 1 and (type := _TYPES.get(*elements)):
        with contextlib.suppress(pa.ArrowInvalid):
            return texts.cast(type)
    return texts.cast(types.STRING)
