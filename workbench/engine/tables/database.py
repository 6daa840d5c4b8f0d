"""DuckDB, set up so that no answer depends on the machine."""

import contextlib
import json
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import duckdb
import pyarrow as pa

from workbench.engine.columns import threads
from workbench.engine.errors import LimitError
from workbench.engine.jobs import current_job
from workbench.engine.tables import spill

BATCH_ROWS = 1 << 20


class Database:
    """One in-memory database. Each query gets a session of its own, so threads can share it."""

    def __init__(self, *, threads: int, memory_limit: int) -> None:
        spill_folder = tempfile.mkdtemp(prefix="workbench-")
        weakref.finalize(self, shutil.rmtree, spill_folder, ignore_errors=True)
        self._connection = duckdb.connect(
            config={
                "threads": threads,
                "memory_limit": f"{memory_limit}B",
                "temp_directory": spill_folder,
                "max_temp_directory_size": f"{spill.disk_allowance()}B",
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "arrow_large_buffer_size": True,
                # It turns `x IN (...)` into a join, which loses the order of the rows.
                "disabled_optimizers": "in_clause",
            }
        )
        self._connection.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'")

    @contextlib.contextmanager
    def session(self) -> Iterator[Session]:
        with self._connection.cursor() as cursor:
            yield Session(cursor)

    def memory_used(self) -> int:
        with self._connection.cursor() as cursor:
            ((used,),) = cursor.sql(
                "SELECT sum(memory_usage_bytes) FROM duckdb_memory()"
            ).fetchall()
        return int(used)


class Session:
    """The tables and parameters of the statement being written, and the way to run it."""

    def __init__(self, cursor: duckdb.DuckDBPyConnection) -> None:
        self._cursor = cursor
        self._parameters: list[object] = []
        self._tables = 0

    def parameter(self, value: object) -> str:
        """The placeholder for a value. Users' text never becomes part of a statement."""
        self._parameters.append(value)
        return f"$p{len(self._parameters) - 1}_"

    def register(self, table: pa.Table) -> str:
        """The name under which statements can read this table."""
        self._tables += 1
        name = f"t{self._tables}"
        self._cursor.register(name, table)
        return name

    def run(self, sql: str) -> pa.Table:
        """Run a SELECT. It can be interrupted, and its result spills when it is large."""
        job = current_job()
        named = {f"p{at}_": value for at, value in enumerate(self._parameters)}
        used = {name: value for name, value in named.items() if f"${name}" in sql}

        def fetch() -> pa.Table:
            reader = self._cursor.sql(sql, params=used).to_arrow_reader(BATCH_ROWS)
            return spill.collect(reader.schema, _at_most(job.largest_result, reader))

        def poll() -> None:
            percent = self._cursor.query_progress()
            job.report("Running", percent / 100 if percent > 0 else None)

        job.check()
        (table,) = threads.wait([threads.start(fetch)], poll=poll, stop=self._cursor.interrupt)
        return table

    def track_progress(self) -> None:
        self._cursor.execute(
            "SET enable_progress_bar_print = false; SET enable_progress_bar = true"
        )

    def start_profiling(self) -> None:
        self._cursor.execute("SET enable_profiling = 'no_output'")

    def last_profile(self) -> dict[str, Any]:
        return json.loads(self._cursor.get_profiling_information("json"))


def _at_most(limit: int | None, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    size = 0
    for batch in batches:
        if limit is not None and (size := size + batch.nbytes) > limit:
            message = f"The result is larger than the limit of {limit / 1e6:,g} MB."
            raise LimitError(message, hint="Filter or aggregate it.")
        yield batch
