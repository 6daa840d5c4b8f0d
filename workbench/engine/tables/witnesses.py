"""A few cells of a column of times that settle how all of it is read.

The order of day and month, and the zone, are told from a whole column. A part that is read with
the witnesses of all parts comes to the same verdict.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.tables import coding, types

# Many more than there are days in a century, so more than this are not times.
MOST_WITNESSES = 200_000
DATE_LENGTH, OFFSET_LENGTH = len("2026-01-31"), len("+01:00")


def witnesses_of(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Of text, a cell for each date, length and offset. Of anything else, the extremes."""
    column = coding.plain(column).drop_null()
    if not len(column) or not (column.type == types.STRING or types.is_number(column.type)):
        return pa.chunked_array([column[:1].combine_chunks()])
    if column.type != types.STRING:
        return pa.chunked_array([pa.array(pc.min_max(column).values(), column.type)])
    ending = pc.utf8_slice_codeunits(column, -OFFSET_LENGTH)
    has_offset = pc.or_(pc.match_substring(ending, "+"), pc.match_substring(ending, "-"))
    kinds = {
        "date": pc.utf8_slice_codeunits(column, 0, DATE_LENGTH),
        "length": pc.binary_length(column),
        "offset": pc.if_else(has_offset, ending, None),
    }
    rows = pa.table(kinds | {"row": np.arange(len(column))})
    firsts = rows.group_by(list(kinds), use_threads=False).aggregate([("row", "min")])["row_min"]
    return column.take(np.sort(firsts.to_numpy())[:MOST_WITNESSES])


def of_instants(type: types.Type) -> pa.ChunkedArray:
    """Such a type says all. The one value is for a part that has none, and would lose the type."""
    return pa.chunked_array([[0]], type)


def merged(parts: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    return witnesses_of(
        pa.chunked_array([it for part in parts for it in part.chunks], parts[0].type)
    )


def with_witnesses(column: pa.ChunkedArray, witnesses: pa.ChunkedArray | None) -> pa.ChunkedArray:
    """The column and then its witnesses, unless its type and one value say all."""
    is_plain = types.is_instant(column.type) and column.null_count < len(column)
    if witnesses is None or is_plain:
        return column
    return pa.chunked_array([*column.chunks, *witnesses.chunks], column.type)
