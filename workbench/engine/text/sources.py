"""Texts as people have them: in a table, a list, an array or a series."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.engine.errors import WorkbenchError
from workbench.engine.tables.sources import Source, as_source

USUAL_NAME = "text"


def open_texts(texts: Any, column: Any, error: type[WorkbenchError]) -> tuple[Source, str]:
    """The source and the name of its column of texts, which a single column does not need."""
    name = USUAL_NAME if column is None else str(column)
    if isinstance(texts, np.ndarray) and texts.ndim == 1:
        texts = texts.tolist()
    if isinstance(texts, pa.Array | pa.ChunkedArray):
        texts = pa.table({name: texts})
    elif isinstance(texts, list | tuple) and _holds_texts(texts):
        rows = [{name: None if _is_gap(it) else it} for it in texts]
        texts = rows or pa.table({name: pa.nulls(0)})
    elif type(texts).__module__.startswith("polars") and hasattr(texts, "to_frame"):
        texts = texts.to_frame(texts.name or name)
    opened = as_source(texts)
    if column is None and len(opened.names) != 1:
        hint = f"The columns are: {', '.join(opened.names[:20])}."
        raise error("Name the column that holds the texts.", hint=hint)
    return opened, str(opened.names[0]) if column is None else name


def _holds_texts(items: list[Any] | tuple[Any, ...]) -> bool:
    first = next((it for it in items if not _is_gap(it)), "")
    return isinstance(first, str)


def _is_gap(item: Any) -> bool:
    return not isinstance(item, str) and pd.isna(item) is True
