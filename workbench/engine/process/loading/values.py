"""Reading the keys of a log, and naming the rows that cannot be used."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns.codes import Codes
from workbench.engine.errors import ProcessError
from workbench.engine.tables import coding, types
from workbench.engine.tables.files.writing.spelling import as_text, join
from workbench.engine.tables.instants import NO_ROWS


def bad_rows(name: str, problem: str, rows: str) -> ProcessError:
    return ProcessError(
        f"The column `{name}` {problem} in {rows}.",
        hint="Correct them, or set them aside with `drop_invalid=True` and see `log.quality()`.",
    )


def read_key(
    columns: Sequence[pa.ChunkedArray], names: Sequence[str]
) -> tuple[Codes, list[np.ndarray]]:
    """The codes of a key, and for each of its columns the rows where it is empty."""
    parts = [coding.encode(column, name) for column, name in zip(columns, names, strict=True)]
    empty = [_empty_rows(part) for part in parts]
    if len(parts) == 1:
        return parts[0], empty
    texts = []
    for codes, values in parts:
        escaped = pc.replace_substring_regex(as_text(values).fill_null(""), r"[\\+]", r"\\\0")
        texts += ["+", escaped.take(codes)]
    return coding.encode(pa.chunked_array([join(*texts[1:])]), "+".join(names)), empty


def _empty_rows(key: Codes) -> np.ndarray:
    is_empty = key.values.is_null()
    if key.values.type == types.STRING:
        is_empty = pc.equal(pc.utf8_trim_whitespace(key.values), "").fill_null(True)
    flags = is_empty.to_numpy(zero_copy_only=False)
    return np.flatnonzero(flags[key.codes]) if flags.any() else NO_ROWS
