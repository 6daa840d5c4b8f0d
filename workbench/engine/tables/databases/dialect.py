"""What reading and writing need of each kind of database."""

import contextlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, InvalidStateError
from typing import Any, NamedTuple

import pyarrow as pa

from workbench.engine import databases
from workbench.engine.columns import threads
from workbench.engine.errors import Cancelled, DatabaseError
from workbench.engine.jobs import Job, current_job
from workbench.engine.tables.pushdown import Condition

# For a connection or a lock. A statement may run for as long as it likes.
WAIT_SECONDS = 30
ALIAS = "t"


class Relation(NamedTuple):
    """A table or a query.

    `sql` goes after FROM. `declared` has the database's type for each column. `order` keeps a
    table's rows in one order under any filter, and is None for a view or a query.
    """

    sql: str
    declared: dict[str, str]
    order: str | None
    is_utf8: bool


class Column(NamedTuple):
    """`sql` selects the values. `compared` is what conditions test, if any can be trusted."""

    type: pa.DataType
    sql: str
    compared: str | None = None


def column_sql(name: str) -> str:
    """With the table's alias, since SQLite takes an unknown name alone for a string."""
    return f"{ALIAS}.{databases.quoted(name)}"


def subquery(query: str) -> str:
    # The line break ends a comment on the query's last line.
    return f"(\n{query.rstrip().rstrip(';')}\n) AS {ALIAS}"


def fetch_all(cursor: Any, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
    cursor.execute(sql, parameters or None)
    return cursor.fetchall()


class Dialect(ABC):
    """One database. `shown` is its address without passwords."""

    can_cancel: bool

    def __init__(self, url: str) -> None:
        self.shown = databases.masked(url)
        self._url = url

    def run[T](self, stage: str, work: Callable[[Any], T], *, writing: bool = False) -> T:
        """Do `work(cursor)` in one transaction, on another thread so that it can be cancelled."""
        job, driver = current_job(), self.driver()
        worker = Job(job.threads, job.memory_limit)  # this thread reports, and minds the time-out
        cursors: list[Any] = []
        outcome: Future[T] = Future()

        def transact() -> T:
            with worker.running(), self.transaction(writing=writing) as cursor:
                cursors.append(cursor)
                try:
                    value = work(cursor)
                finally:
                    cursors.clear()
                worker.check()  # stopped work is not committed
                return value

        def stop() -> None:
            worker.cancel()
            if self.can_cancel:
                for cursor in cursors:
                    with contextlib.suppress(driver.Error):  # it may just have finished
                        cursor.adbc_cancel()
            elif not writing:  # the statement is left to end by itself
                with contextlib.suppress(InvalidStateError):
                    outcome.set_exception(Cancelled("The reading was stopped."))

        job.check()
        # A daemon, so that a statement that was left behind does not keep Python from ending.
        threading.Thread(target=_settle, args=(outcome, transact), daemon=True).start()
        try:
            return threads.wait([outcome], poll=lambda: job.report(stage), stop=stop)[0]
        except (driver.Error, pa.ArrowException, OSError, UnicodeError) as error:
            reason = databases.without(databases.passwords(self._url), _reason(error))
        # Outside the handler, so that the driver's own words are not kept as the context.
        raise DatabaseError(f"{stage} failed at `{self.shown}`: {reason}")

    @abstractmethod
    def driver(self) -> Any: ...

    @abstractmethod
    @contextlib.contextmanager
    def transaction(self, *, writing: bool) -> Iterator[Any]:
        """A cursor. Its work is committed if it ends well, and changes nothing unless `writing`."""

    @abstractmethod
    def table_names(self, cursor: Any) -> list[str]: ...

    @abstractmethod
    def table(self, cursor: Any, name: str) -> Relation | None: ...

    @abstractmethod
    def query(self, cursor: Any, query: str) -> Relation: ...

    @abstractmethod
    def columns(self, cursor: Any, relation: Relation, names: Sequence[str]) -> list[Column]:
        """How to read these columns. Their types hold for all the rows, whichever are fetched."""

    @abstractmethod
    def condition(
        self, relation: Relation, column: Column, condition: Condition, marks: Marks
    ) -> str | None:
        """SQL that is true wherever the condition is, and perhaps for more rows."""

    @abstractmethod
    def batches(
        self, cursor: Any, columns: Sequence[Column], select: str, parameters: list[object]
    ) -> Iterator[list[pa.Array]]:
        """Run a SELECT of these columns, and give them with their types."""

    def keep_order(self, cursor: Any) -> None:  # noqa: B027 (optional)
        """Do what `Relation.order` cannot, before a table is read."""

    @abstractmethod
    def create(self, cursor: Any, name: str, schema: pa.Schema, *, replace: bool) -> None: ...

    @abstractmethod
    def insert(self, cursor: Any, name: str, table: pa.Table) -> None: ...


class Marks:
    """The parameters of a statement."""

    def __init__(self) -> None:
        self.values: list[object] = []

    def add(self, sign: str, value: object) -> str:
        """The placeholder for a value: `sign` and its number."""
        self.values.append(value)
        return f"{sign}{len(self.values)}"


def comparison(compared: str, condition: Condition, values: Sequence[str]) -> str:
    """A condition in SQL, whose NOT IN would drop the nulls that AQL keeps."""
    listed = ", ".join(values)
    match condition.operator:
        case "is null" | "is not null":
            return f"{compared} {condition.operator.upper()}"
        case "in":
            return f"{compared} IN ({listed})" if values else "1 = 0"
        case "not in":
            return f"({compared} NOT IN ({listed}) OR {compared} IS NULL)" if values else "1 = 1"
    return f"{compared} {condition.operator} {listed}"


def _settle[T](outcome: Future[T], task: Callable[[], T]) -> None:
    with contextlib.suppress(InvalidStateError):  # nobody waits any more
        try:
            outcome.set_result(task())
        except BaseException as error:
            outcome.set_exception(error)


def _reason(error: Exception) -> str:
    """The database's own words, without the driver's or the statement that we wrote."""
    text = str(error)
    for ending in ("\nQuery was:", "\nquery:", "\nLINE "):
        text = text.partition(ending)[0]
    for beginning in ("[libpq] ", "[SQLite] ", "Failed to prepare query: ", "ERROR: "):
        text = text.partition(beginning)[2] or text
    return " ".join(text.split())[:1000]
