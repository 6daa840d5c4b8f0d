"""A view, as its user sees it."""

import contextlib
import re
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol

import pandas as pd
import pyarrow as pa

from workbench.engine.aql.catalog import Catalog
from workbench.engine.aql.failures import EvaluationError
from workbench.engine.errors import QueryError, WorkbenchError, suggest
from workbench.engine.tables.result import Result
from workbench.engine.tables.source import Scan, Source
from workbench.engine.views.shape import CollectQuery, Query
from workbench.engine.views.upkeep import Executions

_SELECT = re.compile(r"(?:\s|--.*|//.*|/\*(?s:.*?)\*/)*+SELECT\b", re.IGNORECASE)


class Follower(Protocol):
    def result(self) -> Result: ...

    def close(self) -> None: ...


class View(Source):
    """Made by `wb.view`. A table of groups that is always what its query would give now."""

    noun = "view"
    is_live = True

    def __init__(
        self,
        name: str,
        text: str,
        catalog: Catalog,
        executions: Executions,
        as_job: Callable[[Callable[[], Result]], Result],
    ) -> None:
        self.name, self.query = name, text
        self._as_job = as_job
        self._is_closed = False
        self._follower = _follower(name, _query(text, catalog), catalog, executions)
        with contextlib.ExitStack() as on_error:
            on_error.callback(self.close)
            self._read()
            on_error.pop_all()

    def result(self) -> Result:
        """The rows as they are now. That result does not change."""
        if self._is_closed:
            message = f"The view `{self.name}` was closed, or another has taken its name."
            raise WorkbenchError(message, hint="Make it again with `wb.view`.")
        try:
            return self._read()
        except QueryError as error:
            # Its place is in the view's text, and not in that of a query on the view.
            raise QueryError(f"In the view `{self.name}`: {error.locate(self.query)}") from None

    def _read(self) -> Result:
        try:
            return self._as_job(self._follower.result)
        except EvaluationError as error:  # which would look for its place in AQL
            raise QueryError(error.message, hint=error.hint) from None

    def close(self) -> None:
        """Stop following, and free the groups."""
        self._is_closed = True
        self._follower.close()

    @property
    def names(self) -> Sequence[str]:
        return self.result().names

    @property
    def version(self) -> Hashable:
        return self.result().version

    def scan(self, columns: Sequence[str]) -> Scan:
        return self.result().scan(columns)

    def to_arrow(self) -> pa.Table:
        return self.result().to_arrow()

    def to_pandas(self) -> pd.DataFrame:
        return self.result().to_pandas()

    def to_list(self) -> list[Any]:
        return self.result().to_list()

    def __len__(self) -> int:
        return len(self.result())

    def __repr__(self) -> str:
        return f"<View {self.name}{', closed' if self._is_closed else ''}>"


def _query(text: str, catalog: Catalog) -> Query:
    if _SELECT.match(text):
        from workbench.engine.views.selects import SelectQuery  # which loads the rule language

        return SelectQuery(text, catalog)
    return CollectQuery(text, catalog)


def _follower(name: str, query: Query, catalog: Catalog, executions: Executions) -> Follower:
    wanted, span = query.table.name, query.table.span
    if wanted == name:
        raise QueryError("A view needs another name than its table.", span)
    if wanted not in catalog.tables:
        hint = suggest(wanted, catalog.table_names(), "tables") or "Pass it in `tables=`."
        raise QueryError(f"There is no table named `{wanted}`.", span, hint=hint)
    source = catalog.tables[wanted]
    # By name, so that a view of the one does not load the other.
    match type(source).__module__, type(source).__name__:
        case "workbench.engine.store.table", "StoredTable":
            from workbench.engine.views.of_tables import TableFollower

            return TableFollower(source, query, executions)
        case "workbench.engine.streams.live.stream", "Stream":
            from workbench.engine.views.of_streams import StreamFollower

            return StreamFollower(source, query, executions)
    message = f"`{wanted}` is a {type(source).__name__}, which does not say when it changes."
    hint = "A view reads a `wb.Stream`, or a stored table as `store.table(name)` gives it."
    raise QueryError(message, span, hint=hint)
