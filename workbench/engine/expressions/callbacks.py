"""Sessions of DuckDB whose statements can call back into Python."""

import contextlib
import inspect
import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import duckdb
import pyarrow as pa

from workbench.engine.columns import threads
from workbench.engine.expressions.tree import Computed
from workbench.engine.jobs import Job, current_job
from workbench.engine.tables import types
from workbench.engine.tables.database import Database, Session
from workbench.engine.tables.storage import from_stored, to_stored

# All sessions of a database see each other's functions.
_numbers = itertools.count()


class CallFailed(duckdb.Error):
    """A statement's failure like any other, but with what Python raised, which DuckDB drops."""

    def __init__(self, error: Exception) -> None:
        super().__init__(str(error))
        self.error = error


class CallingDatabase(Database):
    @contextlib.contextmanager
    def session(self) -> Iterator[Session]:
        with (
            self._connection.cursor() as cursor,
            contextlib.closing(CallingSession(cursor)) as session,
        ):
            yield session


class CallingSession(Session):
    def __init__(self, cursor: duckdb.DuckDBPyConnection) -> None:
        super().__init__(cursor)
        self._names: dict[Callable[..., pa.Array], str] = {}
        self._errors: list[Exception] = []
        self._job: Job

    def function(self, call: Computed) -> str:
        """The name under which statements can make this call."""
        if call.compute not in self._names:
            name = f"python_{next(_numbers)}"
            callback: Any = partial(self._call, call)
            # DuckDB counts a function's parameters.
            kind = inspect.Parameter.POSITIONAL_ONLY
            slots = [inspect.Parameter(f"a{at}", kind) for at in range(len(call.args))]
            callback.__signature__ = inspect.Signature(slots)
            result, *parameters = (
                self._cursor.sqltype(types.sql_type(part.type)) for part in (call, *call.args)
            )
            options: dict[str, Any] = {"type": "arrow", "null_handling": "special"}
            self._cursor.create_function(name, callback, list(parameters), result, **options)
            self._names[call.compute] = name
        return self._names[call.compute]

    def _call(self, call: Computed, *stored: pa.ChunkedArray) -> pa.ChunkedArray:
        try:
            with self._job.running():
                self._job.check()
                pairs = zip(stored, call.args, strict=True)
                columns = [from_stored(column, arg.type).combine_chunks() for column, arg in pairs]
                return to_stored(pa.chunked_array([call.compute(*columns)]), call.type)
        except Exception as error:
            self._errors.append(error)
            raise

    def run(self, sql: str) -> pa.Table:
        if not self._names:
            return super().run(sql)
        # DuckDB cannot interrupt Python, so the calls get a job of their own to be cancelled.
        outer = current_job()
        self._job = job = Job(outer.threads, outer.memory_limit, stage="Running")
        job.largest_result = outer.largest_result

        def run_as_job() -> pa.Table:
            with job.running():
                return Session.run(self, sql)

        def poll() -> None:
            outer.report(job.stage, job.fraction)

        outer.check()
        try:
            return threads.wait([threads.start(run_as_job)], poll=poll, stop=job.cancel)[0]
        except duckdb.Error, pa.ArrowException, OSError:
            if self._errors:
                raise CallFailed(self._errors[0]) from None
            raise

    def close(self) -> None:
        for name in self._names.values():
            self._cursor.remove_function(name)
