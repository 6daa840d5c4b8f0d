"""`database_CUBE_n.csv`: the filled cells of one cube."""

import contextlib
import itertools
import warnings
from collections.abc import Iterator, Sequence
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns.kernels import kernel
from workbench.engine.columns.threads import MORSEL_ROWS
from workbench.engine.cubes.cells.store import Cells
from workbench.engine.cubes.palo.database import CubeEntry
from workbench.engine.cubes.palo.dimension import Dimension
from workbench.engine.cubes.palo.records import Heading, PaloFile, Record
from workbench.engine.jobs import current_job

STAGE = "Reading the cells"
NEWLINE, COMMENT, COMMA, SEMICOLON, QUOTE, ZERO = b'\n#,;"0'
LONGEST_ID = 18
FIRST_COMMENT, LAST_COMMENT = b"# PALO CUBE DATA", b"# PALO CUBE DATA END"


@kernel(
    "UniTuple(int64, 2)(Array(uint8, 1, 'C', readonly=True), int64,"
    " int64[:, ::1], uint8[::1], int64[::1])"
)
def _split_cells(
    data: np.ndarray,
    offset: int,
    ids: np.ndarray,
    texts: np.ndarray,
    text_ends: np.ndarray,
) -> tuple[int, int]:
    """Read cells until `ids` is full, or a line is something else. Give their count and end.

    `data` ends with a line break, which stops every loop.
    """
    count = 0
    while offset < len(data) and count < ids.shape[1]:
        at = offset
        if data[at] != NEWLINE and data[at] != COMMENT:
            for dimension in range(len(ids)):
                first, id = at, 0
                while ZERO <= data[at] <= ZERO + 9:
                    id = id * 10 + (data[at] - ZERO)
                    at += 1
                separator = COMMA if dimension < len(ids) - 1 else SEMICOLON
                if data[at] != separator or not 0 < at - first <= LONGEST_ID:
                    return count, offset
                ids[dimension, count] = id
                at += 1
            end = text_ends[count]
            while data[at] != SEMICOLON:
                if data[at] == NEWLINE or data[at] == QUOTE:
                    return count, offset
                texts[end] = data[at]
                at, end = at + 1, end + 1
            count += 1
            text_ends[count] = end
        while data[at] != NEWLINE:
            at += 1
        offset = at + 1
    return count, offset


def read_cells(entry: CubeEntry) -> tuple[list[int], Cells]:
    """The element counts that the file states, and its base cells as paths of leaf codes."""
    file = PaloFile(entry.path)
    counts, offset = _read_head(file, len(entry.dimensions))
    batches = [
        _base_cells(entry.dimensions, ids, values)
        for ids, values in _read_numeric(file, offset, len(entry.dimensions))
    ]
    cells = Cells(*(np.concatenate(part, axis=-1) for part in zip(*batches, strict=True)))
    # Both files are valid, so neither is refused.
    if file.data.startswith(FIRST_COMMENT) and file.data.rfind(LAST_COMMENT) < 0:
        problem = "the closing comment is missing, so the file may have been cut short"
        warnings.warn(file.error(len(file.data), problem).message, stacklevel=2)
    if not len(cells.values) and entry.path.with_suffix(".bin").exists():
        message = f"`{entry.path}` has no cells. They may be in the .bin file, which is not read."
        warnings.warn(message, stacklevel=2)
    return counts, cells


def _read_head(file: PaloFile, dimensions: int) -> tuple[list[int], int]:
    """The element counts, and where the numeric cells start."""
    section, counts = "", None
    for entry in file.entries():
        if isinstance(entry, Heading):
            section = entry.name
            if section == "NUMERIC":
                if counts is None:
                    raise file.error(entry.offset, "no [CUBE] record comes before the cells")
                return counts, entry.end
        elif section == "CUBE" and counts is None:
            counts = entry.integers(1, "element count")
            if len(counts) != dimensions:
                raise entry.error(f"{len(counts)} element counts for {dimensions} dimensions")
    raise file.lacks("CUBE" if counts is None else "NUMERIC")


def _read_numeric(
    file: PaloFile, offset: int, dimensions: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of element ids and values, each valid until the next is asked for."""
    data = np.frombuffer(file.data if file.data.endswith(b"\n") else file.data + b"\n", np.uint8)
    ids = np.empty((dimensions, MORSEL_ROWS), np.int64)
    texts, text_ends = np.empty(len(data), np.uint8), np.zeros(MORSEL_ROWS + 1, np.int64)
    while True:
        current_job().report(STAGE, offset / len(data))
        count, end = _split_cells(data, offset, ids, texts, text_ends)
        buffers = [None, pa.py_buffer(text_ends), pa.py_buffer(texts)]
        values = _parse_numbers(pa.Array.from_buffers(pa.large_string(), count, buffers))
        if values is None:
            _explain(file, offset, count, dimensions)
        yield ids[:, :count], values
        following = next(file.entries(end), None)
        if not isinstance(following, Record):
            return
        if count == 0 and following.offset == end:
            _explain(file, end, 1, dimensions)
        offset = following.offset


def _parse_numbers(texts: pa.Array) -> np.ndarray | None:
    with contextlib.suppress(pa.ArrowInvalid, UnicodeDecodeError):
        values = texts.cast(pa.float64()).to_numpy()
        if np.isfinite(values).all():
            return values
    return None


def _explain(file: PaloFile, offset: int, count: int, dimensions: int) -> NoReturn:
    """Raise the error of the first bad one of `count` cells, which the slow reader finds."""
    records = (entry for entry in file.entries(offset) if isinstance(entry, Record))
    for record in itertools.islice(records, count):
        if (length := len(record.integers(0, "element id"))) != dimensions:
            raise record.error(f"the path has {length} elements for {dimensions} dimensions")
        record.number(1, "value")
    raise file.error(offset, "a cell is written as `path;value;`, without quotes")


def _base_cells(dimensions: Sequence[Dimension], ids: np.ndarray, values: np.ndarray) -> Cells:
    """Leave out the cells under an unknown, string or consolidated element."""
    paths = np.empty(ids.shape, np.int32)
    for dimension, column, codes in zip(dimensions, ids, paths, strict=True):
        leaves = dimension.hierarchy.graph.leaves
        # A parent of only string elements is a leaf, but takes no cells.
        base_ids = pa.array(dimension.ids[leaves], mask=~dimension.is_base[leaves])
        codes[:] = pc.index_in(column, base_ids).fill_null(-1).to_numpy()
    known = paths.min(axis=0) >= 0
    return Cells(paths, values) if known.all() else Cells(paths[:, known], values[known])
