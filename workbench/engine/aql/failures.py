"""DuckDB's errors, put in terms of the query."""

import contextlib
from collections.abc import Iterator

import duckdb
import pyarrow as pa

from workbench.engine.errors import FileError, LimitError, QueryError, WorkbenchError
from workbench.engine.expressions.logic import FAILURE_MARK


@contextlib.contextmanager
def in_users_words() -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, pa.ArrowException, OSError) as error:  # a stream's come through Arrow
        raise _translate(str(error)) from error
    except MemoryError:
        raise _translate("out of memory") from None


def _translate(message: str) -> WorkbenchError:
    first_line = message.partition("\n")[0]
    if FAILURE_MARK in first_line:
        return QueryError(first_line.partition(FAILURE_MARK)[2])
    detail = first_line.rpartition("Error: ")[2].strip().rstrip(".")

    def says(*phrases: str) -> bool:
        return any(phrase in first_line.lower() for phrase in phrases)

    if says("out of memory", "failed to offload", "no space left", "malloc"):
        return LimitError(
            "The query needs more memory and temporary disk space than it may use.",
            hint="Filter or aggregate earlier, or use `wb.Workspace(memory_limit=...)`.",
        )
    if says("expression depth", "recursion", "nesting"):
        return LimitError("The query nests too deeply.", hint="Split it into several queries.")
    if says("timestamp", "date ", "interval") and says("range", "overflow", "convert"):
        return QueryError("A date is outside the range that a timestamp can hold.")
    if says("overflow", "out of range", "could not cast", "could not convert"):
        return QueryError(
            "A number is too large for its type.",
            hint="To compute in floating point, multiply by 1.0 first.",
        )
    if says("timezone"):
        return QueryError(f"{detail.replace('TimeZone', 'time zone').rstrip('!')}.")
    if says("time field", "time value"):
        return QueryError('A time of day must be written like "09:30:00".')
    if says("missing ", "invalid escape", "invalid perl", "repetition", "invalid character class"):
        return QueryError(f"A regular expression is invalid: {detail}.")
    if says("io error", "parquet", "file"):
        return FileError(f"A file could not be read: {detail}.")
    return QueryError(f"The query could not be run: {detail}.")
