"""The two quick ways to split a block of records into cells. Each gives None if it cannot."""

import numpy as np
import pyarrow as pa
import pyarrow.csv

from workbench.engine.tables.files.cells import raw

LINE_FEED, CARRIAGE_RETURN = b"\n\r"


def split_unquoted(
    content: bytes, separator: str, width: int, read: list[int]
) -> list[pa.Array] | None:
    """Without quotes, every separator ends a field. This is faster than Arrow's parser.

    >>> [cells.to_pylist() for cells in split_unquoted(b"a,,c\\r\\nd,e,f\\r\\n", ",", 3, [2, 1])]
    [['c', 'f'], [None, 'e']]
    """
    if width < 2 or b'"' in content or not content.endswith(b"\n"):
        return None
    characters = np.frombuffer(content, np.uint8)
    is_end = characters == LINE_FEED
    rows = np.count_nonzero(is_end)
    is_end |= characters == ord(separator)
    found = np.flatnonzero(is_end)
    if len(found) != rows * width:
        return None
    ends = found.reshape(rows, width)
    line_ends = ends[:, -1]
    if (characters[line_ends] != LINE_FEED).any():
        return None
    last_ends = line_ends
    if b"\r" in content:
        last_ends = line_ends - 1
        if not np.array_equal(np.flatnonzero(characters == CARRIAGE_RETURN), last_ends):
            return None

    columns = []
    bounds = np.zeros((rows, 2), np.int32)
    every_other = np.arange(0, 2 * rows, 2, dtype=np.int32)
    for at in read:
        if at:
            bounds[:, 0] = ends[:, at - 1] + 1
        else:
            bounds[0, 0], bounds[1:, 0] = 0, line_ends[:-1] + 1
        bounds[:, 1] = last_ends if at == width - 1 else ends[:, at]
        # As offsets into the block, the bounds give the cells and the gaps between them in turn.
        buffers = pa.py_buffer(bounds), pa.py_buffer(content)
        cells_and_gaps = pa.StringArray.from_buffers(2 * rows - 1, *buffers)
        is_empty = bounds[:, 0] == bounds[:, 1]
        cells = cells_and_gaps.take(
            pa.array(every_other, mask=is_empty if is_empty.any() else None)
        )
        if not _is_utf8(cells):
            return None
        columns.append(cells)
    return columns


def _is_utf8(cells: pa.Array) -> bool:
    if raw.characters(cells).max(initial=0) < 0x80:
        return True
    try:
        cells.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def split_quoted(
    content: bytes, separator: str, width: int, read: list[int]
) -> list[pa.Array] | None:
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(content),
            pa.csv.ReadOptions(
                use_threads=False,
                block_size=len(content) + 1,
                column_names=[str(at) for at in range(width)],
            ),
            pa.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pa.csv.ConvertOptions(
                default_column_type=pa.string(),
                include_columns=[str(at) for at in read],
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return [
        column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        for column in table.columns
    ]
