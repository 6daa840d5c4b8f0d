"""What several analyses share."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.errors import LLMError, suggest
from workbench.engine.llm.fields import Choice, Prose
from workbench.engine.process.log.log import EventLog
from workbench.engine.tables import coding
from workbench.engine.tables.files.writing.spelling import as_text
from workbench.engine.tables.source import Source

SUBJECTS_A_BATCH = 1_000
LEVELS = ("low", "medium", "high")
SEVERITY = Choice("severity", 'How much it matters: "low", "medium" or "high".', LEVELS)
ACTION = Prose("action", "One sentence on what to check or do next.")


def as_log(source: Any) -> EventLog:
    return source if isinstance(source, EventLog) else EventLog(source)


def require_column(source: Source, name: Any, table: str = "The table") -> None:
    if not isinstance(name, str) or name not in source.names:
        hint = suggest(str(name), source.names, "columns")
        raise LLMError(f"{table} has no column `{name}`.", hint=hint)


def texts_of(column: pa.ChunkedArray | pa.Array) -> pa.Array:
    return as_text(coding.plain(pa.chunked_array(column)).combine_chunks())


def commonest_first(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Subjects for rows that share codes, and the code of each subject. Below 0 is no code.

    >>> [part.tolist() for part in commonest_first(np.array([0, 5, -1, 5]))]
    [[1, 0, -1, 0], [5, 0]]
    """
    counts = np.bincount(codes[codes >= 0])
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    subject_of_code = np.full(len(counts) + 1, -1)
    subject_of_code[order] = np.arange(len(order))
    return subject_of_code[codes], order


def in_batches[T](compute: Callable[[slice], Sequence[T]]) -> Callable[[int], T]:
    """For what is slow one subject at a time, and wasted on subjects that are never asked about."""

    @functools.lru_cache(maxsize=1)
    def batch(first: int) -> Sequence[T]:
        return compute(slice(first, first + SUBJECTS_A_BATCH))

    def of_subject(subject: int) -> T:
        place = subject % SUBJECTS_A_BATCH
        return batch(subject - place)[place]

    return of_subject


def names_where(names: Sequence[str], flags: Sequence[np.ndarray]) -> pa.Array:
    """For each row, the list of the names whose flag is set."""
    matrix = np.column_stack(flags)
    offsets = np.concatenate([[0], np.cumsum(matrix.sum(axis=1))])
    chosen = pa.array(names, pa.large_string()).take(np.nonzero(matrix)[1])
    return pa.LargeListArray.from_arrays(offsets, chosen)
