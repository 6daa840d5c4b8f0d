"""Every error that a user can cause."""

import difflib
from collections.abc import Iterable
from typing import NamedTuple, Self

NAMES_LISTED = 12
EXCERPT_WIDTH = 100


class WorkbenchError(Exception):
    """The base of all errors. `hint` says what to do about it."""

    def __init__(self, message: str, *, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return "\n\n".join(part for part in (self._describe(), self.hint) if part)

    def _describe(self) -> str:
        return self.message

    def _render_traceback_(self) -> list[str]:
        """Notebooks show these lines in place of a Python stack."""
        return f"{type(self).__name__}: {self}".splitlines()


class TableError(WorkbenchError):
    """A value cannot be used as a table, or one of its columns cannot be read."""


class FileError(TableError):
    """A file cannot be read or written."""


class DatabaseError(TableError):
    """A database cannot be reached, read or written."""


class SchemaError(WorkbenchError):
    """A schema or a change to one breaks the rules in `problems`, or data breaks a schema.

    For data, `field` and `row` give the place. Rows count from 0.
    """

    def __init__(
        self,
        message: str,
        *,
        hint: str = "",
        problems: Iterable[tuple[str, str, str]] = (),
        field: str | None = None,
        row: int | None = None,
    ) -> None:
        super().__init__(message, hint=hint)
        self.problems = list(problems)
        self.field = field
        self.row = row


class StoreError(WorkbenchError):
    """A stored table cannot be written or read as asked, or two tables cannot be compared."""


class CubeError(WorkbenchError):
    """A cube is defined wrongly, or asked for something that it does not have."""


class ProcessError(WorkbenchError):
    """An event log or a process model is wrong, or asked for something that it does not have."""


class StreamError(WorkbenchError):
    """A stream, a feed or one of their sources cannot take an event or do what was asked."""


class AnomalyError(WorkbenchError):
    """Anomalies cannot be looked for in these columns, or with these options."""


class ForecastError(WorkbenchError):
    """A forecast cannot be made from these series or options, or a saved one cannot be read."""


class ModelError(WorkbenchError):
    """A model cannot be trained on these rows, predict from them, or be saved or loaded."""


class TextError(WorkbenchError):
    """Text cannot be analysed in this column, or with these options."""


class LLMError(WorkbenchError):
    """A language model cannot be reached, or its answer is not what was asked for."""


class GraphError(WorkbenchError):
    """A graph cannot be made from these edges, or is asked for something that it does not have."""


class PlaceError(WorkbenchError):
    """Coordinates or shapes are wrong, or the question about them is."""


class RemoteError(WorkbenchError):
    """A cluster or a server cannot be reached or started, or cannot do what was asked."""


class LimitError(WorkbenchError):
    """The work would pass a limit of size, nesting or memory."""


class Cancelled(WorkbenchError):
    """The work was stopped before it finished."""


class TimedOut(Cancelled):
    """The work ran past its time-out."""


class Span(NamedTuple):
    """A stretch of a query's text, in characters."""

    start: int
    end: int


class QueryError(WorkbenchError):
    """A query is wrong. `line` and `column` count from 1."""

    def __init__(self, message: str, span: Span | None = None, *, hint: str = "") -> None:
        super().__init__(message, hint=hint)
        self.span = span
        self.line: int | None = None
        self.column: int | None = None
        self._excerpt = ""

    def locate(self, text: str) -> Self:
        """Work out the line, the column and the excerpt from the query's text."""
        if self.span is None:
            return self
        line_start = text.rfind("\n", 0, self.span.start) + 1
        offset = self.span.start - line_start
        self.line = text.count("\n", 0, line_start) + 1
        self.column = offset + 1

        line = text[line_start:].partition("\n")[0].rstrip().replace("\t", " ")
        hidden = max(0, offset - EXCERPT_WIDTH // 2) if len(line) > EXCERPT_WIDTH else 0
        shown = line[hidden : hidden + EXCERPT_WIDTH]
        indent = offset - hidden
        carets = "^" * max(1, min(self.span.end - self.span.start, len(shown) - indent))
        margin = " " * len(str(self.line))
        self._excerpt = f"  {self.line} | {shown}\n  {margin} | {' ' * indent}{carets}"
        return self

    def _describe(self) -> str:
        if self.line is None:
            return self.message
        place = f"line {self.line}, column {self.column}"
        return f"{self.message.removesuffix('.')} ({place}).\n\n{self._excerpt}"


class MissingExtra(WorkbenchError):
    """A feature needs a library that comes with one of the package's extras."""


def suggest(name: str, known: Iterable[str], plural: str = "") -> str:
    """A hint for an unknown name: the nearest known one and, given `plural`, the list.

    >>> suggest("ordrs", ["orders", "shops"], "tables")
    'Did you mean `orders`? The tables are: orders, shops.'
    """
    names = list(known)
    by_lower_case = {candidate.lower(): candidate for candidate in names}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    sentences = [f"Did you mean `{by_lower_case[match]}`?" for match in nearest]
    if plural and names:
        listed = ", ".join(names[:NAMES_LISTED])
        if len(names) > NAMES_LISTED:
            listed += f" and {len(names) - NAMES_LISTED} more"
        sentences.append(f"The {plural} are: {listed}.")
    return " ".join(sentences)


def count_of(number: float, noun: str) -> str:
    """
    >>> count_of(1, "case"), count_of(1200, "case")
    ('1 case', '1,200 cases')
    """
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
