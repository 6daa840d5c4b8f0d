"""DuckDB's errors, put in terms of the query."""

import contextlib
import re
from collections.abc import Collection, Iterator
from pathlib import PurePath
from typing import Self

import duckdb
import pyarrow as pa

from workbench.engine.aql.parser import parse
from workbench.engine.errors import FileError, LimitError, QueryError, WorkbenchError
from workbench.engine.expressions import syntax
from workbench.engine.expressions.callbacks import CallFailed
from workbench.engine.expressions.functions import SCALARS
from workbench.engine.expressions.logic import FAILURE_MARK

# The operators and functions that can cause each kind of failure.
_ARITHMETIC = ("+", "-", "*", "SUM", "ABS", "ROUND")
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "IN", "NOT IN", "IN_RANGE")
_DATES = tuple(name for name in SCALARS if name.startswith("DATE_"))
_PATTERNS = ("=~", "!~", "REGEX_TEST", "REGEX_REPLACE")
_CAUSES_BY_WORDS = {
    "is not a date": _COMPARISONS,
    "range is longer": ("..", "RANGE"),
    "unit of time": _DATES,
    "ISO duration": (*_DATES, *_COMPARISONS, "SECONDS"),
    "regular expression": _PATTERNS,
}


class EvaluationError(QueryError):
    """A failure on some row. DuckDB does not say where, so its place is found by its kind."""

    def __init__(self, message: str, causes: Collection[str] = (), *, hint: str = "") -> None:
        super().__init__(message, hint=hint)
        self._causes = causes

    def locate(self, text: str) -> Self:
        if self.span is None:
            places = [node.span for node in parse(text).walk() if _name(node) in self._causes]
            self.span = min(places, key=lambda span: (span.start, -span.end), default=None)
            if self.span and any(place.end > self.span.end for place in places):
                self.hint = f"{self.hint} The cause may also be further on.".lstrip()
        return super().locate(text)


def _name(node: syntax.Node) -> str:
    return node.function if isinstance(node, syntax.Call) else getattr(node, "operator", "")


@contextlib.contextmanager
def in_users_words() -> Iterator[None]:
    try:
        yield
    except CallFailed as failure:
        error = _out_of_memory() if isinstance(failure.error, MemoryError) else failure.error
        raise error from error.__cause__
    except (duckdb.Error, pa.ArrowException, OSError) as error:  # a stream's come through Arrow
        raise _translate(error) from error
    except MemoryError:
        raise _out_of_memory() from None


def _out_of_memory() -> LimitError:
    return LimitError(
        "The query needs more memory and temporary disk space than it may use.",
        hint="Filter or aggregate earlier, or use `wb.Workspace(memory_limit=...)`.",
    )


def _translate(error: Exception) -> WorkbenchError:
    first_line = str(error).partition("\n")[0]
    if FAILURE_MARK in first_line:
        message = first_line.partition(FAILURE_MARK)[2]
        causes = (names for words, names in _CAUSES_BY_WORDS.items() if words in message)
        return EvaluationError(message, next(causes, ()))
    # What stands in quotes is the user's own, and says nothing about the kind of failure.
    wording = re.sub(r"""(?<!\w)("[^"]*"|'[^']*')""", "", first_line).lower()

    def says(*phrases: str) -> bool:
        return any(phrase in wording for phrase in phrases)

    if says("out of memory", "failed to offload", "no space left", "malloc"):
        return _out_of_memory()
    if says("expression depth", "recursion", "nesting"):
        return LimitError("The query nests too deeply.", hint="Split it into several queries.")
    if says("io error", "no such file", "permission denied"):
        return FileError(f"{_file_in(first_line)} could not be read.", hint="Was it moved?")
    if says("parquet", "file", "tprotocol", "what type", "buffer") or type(error) is duckdb.Error:
        hint = "Write it or copy it again."
        return FileError(f"{_file_in(first_line)} is damaged or cut short.", hint=hint)
    if says("time field", "time value"):
        return EvaluationError('A time of day must be written like "09:30:00".', _COMPARISONS)
    if says("timestamp", "date ", "interval") and says("range", "overflow", "convert", "bounds"):
        return EvaluationError("A date is outside the range that a timestamp can hold.", _DATES)
    if says("overflow", "out of range", "could not cast", "could not convert"):
        return EvaluationError(
            "A value is too large for the range of its type.",
            (*_ARITHMETIC, *_DATES),
            hint="To compute in floating point, multiply by 1.0 first.",
        )
    if zone := re.search(r"Unknown TimeZone '(.*)'", first_line):
        return EvaluationError(f"There is no time zone named `{zone[1]}`.", _DATES)
    if says("replacement string"):
        message = "The replacement names a group that the regular expression does not have."
        return EvaluationError(message, ("REGEX_REPLACE",))
    return QueryError(
        "The engine cannot run this query, although it is valid.",
        hint="Try it in smaller steps. The error's `__cause__` has the details for a bug report.",
    )


def _file_in(message: str) -> str:
    path = re.search(r"""file ["']([^"']+)["']""", message, flags=re.IGNORECASE)
    return f"The file `{PurePath(path[1]).name}`" if path else "A file that the query reads"
