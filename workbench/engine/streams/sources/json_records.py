"""JSON Lines as events: with Arrow where many lines are alike, and otherwise one by one."""

import codecs
import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from workbench.engine.streams.sources.reader import Part, Rejects
from workbench.engine.tables.files.parallel import in_parallel
from workbench.engine.tables.files.reading import json_lines
from workbench.engine.tables.files.reading.text import Block

# Python is the faster way below the first size. Threads share out pieces of the second.
FEW_BYTES, PIECE_BYTES = 1 << 15, 1 << 21
SAMPLE_BYTES = 1 << 13


def parse_event(text: bytes) -> dict[str, Any]:
    """Raises ValueError with the reason."""
    try:
        event = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"It is not JSON: {getattr(error, 'msg', error)}.") from None
    if type(event) is not dict:
        raise ValueError("It is not a JSON object.")
    return event


class JsonRecords:
    """`memory` is what a reader must save to go on in the middle of a file."""

    def __init__(self) -> None:
        self.memory: dict[str, Any] = {}
        self._has_begun = False

    def restart(self) -> None:
        """What comes next is the start of a file."""

    def decode(self, content: bytes, *, is_last: bool) -> tuple[int, list[Part], Rejects]:
        """The whole records at the start of `content`, and how many bytes they take."""
        end = len(content) if is_last else content.rfind(b"\n") + 1
        lines = content[:end].removeprefix(codecs.BOM_UTF8)
        parts: list[Part] = []
        rejects: Rejects = []
        if not self._has_begun and len(lines) > FEW_BYTES:
            # A first table would fix the stream's fields, and later lines may have more.
            first = _line_end(lines, SAMPLE_BYTES)
            parts, rejects = _one_by_one(lines[:first])
            lines = lines[first:]
        pieces = list(_pieces(lines))
        for more, bad in in_parallel(_decode, pieces) if len(pieces) > 1 else map(_decode, pieces):
            parts += more
            rejects += bad
        self._has_begun |= bool(parts)
        return end, parts, rejects


def _line_end(lines: bytes, at: int) -> int:
    return lines.find(b"\n", at) + 1 or len(lines)


def _pieces(lines: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(lines):
        stop = _line_end(lines, start + PIECE_BYTES)
        yield lines[start:stop]
        start = stop


def _decode(lines: bytes) -> tuple[list[Part], Rejects]:
    middle = _line_end(lines, len(lines) // 2)
    if len(lines) <= FEW_BYTES or middle == len(lines):
        return _one_by_one(lines)
    batch = json_lines.parse(Block(0, lines), _schema_of(lines), other_keys="error")
    if batch is not None:
        return [pa.table(batch)], []
    (first, bad), (second, more_bad) = _decode(lines[:middle]), _decode(lines[middle:])
    return first + second, bad + more_bad


def _schema_of(lines: bytes) -> pa.Schema | None:
    """From Python's reading of the first lines, as Arrow's own would take some text for times."""
    parts, _ = _one_by_one(lines[: _line_end(lines, SAMPLE_BYTES)])
    try:
        return pa.schema(pa.array(parts[0]).type) if parts else None
    except pa.ArrowException, OverflowError, ValueError, RecursionError:
        return None


def _one_by_one(lines: bytes) -> tuple[list[Part], Rejects]:
    events, rejects = [], []
    for line in filter(bytes.strip, lines.split(b"\n")):
        try:
            events.append(parse_event(line))
        except ValueError as problem:
            rejects.append((line.decode(errors="replace").strip(), str(problem)))
    return [events] if events else [], rejects
