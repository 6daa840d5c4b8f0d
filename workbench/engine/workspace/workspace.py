"""A set of tables, with the threads, memory and caches that queries on them use."""

import contextlib
import dataclasses
import functools
import importlib
import time
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, get_args

import psutil
import pyarrow as pa

from workbench.engine import databases, jobs
from workbench.engine.aql.binder import bind_query
from workbench.engine.aql.catalog import Catalog
from workbench.engine.aql.execution import Execution, Executor, Mode
from workbench.engine.aql.parser import parse
from workbench.engine.columns import threads as pool
from workbench.engine.columns.memo import ColumnMemo
from workbench.engine.errors import LimitError, QueryError, WorkbenchError
from workbench.engine.expressions.callbacks import CallingDatabase
from workbench.engine.expressions.functions import domain
from workbench.engine.extras import import_extra
from workbench.engine.jobs import Job, ProgressListener
from workbench.engine.remote.execution import SpreadingExecution
from workbench.engine.tables import types
from workbench.engine.tables.files import file_cache
from workbench.engine.tables.profile import Profile, Step
from workbench.engine.tables.result import Result
from workbench.engine.tables.sources import as_source
from workbench.engine.workspace.background import BackgroundQuery
from workbench.engine.workspace.functions import DOMAIN_FUNCTIONS
from workbench.engine.workspace.result_cache import ResultCache
from workbench.engine.workspace.statistics import column_statistics

if TYPE_CHECKING:
    from workbench.engine.remote.cluster import Cluster
    from workbench.engine.remote.task import Task
    from workbench.engine.streams.actions import Outlets
    from workbench.engine.streams.history import Replay
    from workbench.engine.views.view import View

CLUSTER_MODULE = "workbench.engine.remote.cluster"
MOST_THREADS = 256
SMALLEST_MEMORY_LIMIT = 64 * 2**20
# The shares of the memory limit that the two caches may fill.
CODES_SHARE = 0.2
RESULTS_SHARE = 0.05

# A profile is named for the first of these that one of its steps ran on.
_MAIN_EXECUTORS = {"workers": "cluster", "shards": "shards", "kernels": "kernels"}

type Names = Mapping[str, Any] | None

domain.DECLARED.update(DOMAIN_FUNCTIONS)


class Workspace:
    """Tables by name, and the resources for querying them. Several threads may share one.

    `memory_limit` is in bytes, or text like "4GB". `cache_seconds` is how long a result is kept.
    `executor` forces "kernels" (wherever they apply) or "duckdb", to compare the two.
    With a Dask `client`, its workers query Parquet files, stored tables and Dask DataFrames.
    """

    def __init__(
        self,
        *,
        threads: int | None = None,
        memory_limit: int | str | None = None,
        client: Any = None,
        cache_seconds: float = 600,
        executor: Executor = "auto",
    ) -> None:
        self.threads = jobs.default_threads() if threads is None else threads
        if not isinstance(self.threads, int) or not 1 <= self.threads <= MOST_THREADS:
            raise WorkbenchError(f"`threads` must be from 1 to {MOST_THREADS}, not {threads!r}.")
        if executor not in get_args(Executor.__value__):
            raise WorkbenchError(f'`executor` is "auto", "kernels" or "duckdb", not {executor!r}.')
        self.memory_limit = _bytes_in(memory_limit)
        self.tables: dict[str, Any] = {}
        self.cluster: Cluster | None = None
        if client is not None:
            import_extra("distributed", extra="dask", purpose="A workspace with a `client`")
            self.cluster = importlib.import_module(CLUSTER_MODULE).Cluster(client)
        self._executor = executor
        self._database = CallingDatabase(threads=self.threads, memory_limit=self.memory_limit)
        self._memo = ColumnMemo(int(self.memory_limit * CODES_SHARE))
        self._results = ResultCache(int(self.memory_limit * RESULTS_SHARE), cache_seconds)

    def aql(
        self,
        query: str,
        tables: Names = None,
        bind: Names = None,
        *,
        cache: bool = True,
        timeout: float | None = None,
        profile: bool = False,
        on_progress: ProgressListener | None = None,
    ) -> Result:
        """Run a query. `tables` adds to the workspace's own, and `bind` has the `@values`.

        `cache=False` skips the result cache. `profile=True` also measures DuckDB's operators.
        """
        job = Job(self.threads, self.memory_limit, timeout, on_progress)
        catalog = self._catalog(tables, bind)
        return self._run(
            query, catalog, job, "profile" if profile else "run", cache and not profile
        )

    def epl(
        self,
        rule: str,
        tables: Names = None,
        bind: Names = None,
        *,
        time: str = "timestamp",
        type: str = "type",
        unit: str | None = None,
        send: bool = False,
        outlets: Outlets | None = None,
        timeout: float | None = None,
        on_progress: ProgressListener | None = None,
    ) -> Replay:
        """Replay a rule over a table, in the order of its times. Of several rules, the last counts.

        `time` and `type` name columns, and `unit` says what a time counts if it is a number.
        Actions that would leave the machine are only recorded, unless `send`.
        """
        history = importlib.import_module("workbench.engine.streams.history")
        catalog = self._catalog(tables, bind)
        with Job(self.threads, self.memory_limit, timeout, on_progress).running():
            clock = history.Clock(time, type, unit).checked()
            return history.run(rule, catalog, list(tables or ()), clock, self._memo, send, outlets)

    def view(self, name: str, query: str, tables: Names = None, bind: Names = None) -> View:
        """Keep the groups of a query current as its stored table or stream changes.

        Queries in this workspace find it under `name`. A view that had this name is closed.
        """
        if not isinstance(name, str) or not name:
            raise WorkbenchError(f"A view's name must be text, not {name!r:.60}.")

        def as_job(work: Callable[[], Result]) -> Result:
            with jobs.own_job(self.threads, self.memory_limit):
                return work()

        with jobs.own_job(self.threads, self.memory_limit), _errors_located_in(query):
            views = importlib.import_module("workbench.engine.views.view")
            executions = functools.partial(Execution, self._database, self._memo, mode="run")
            view = views.View(name, query, self._catalog(tables, bind), executions, as_job)
        if isinstance(former := self.tables.get(name), views.View):
            former.close()
        self.tables[name] = view
        return view

    def submit(
        self,
        query: str,
        tables: Names = None,
        bind: Names = None,
        *,
        cache: bool = True,
        timeout: float | None = None,
    ) -> BackgroundQuery:
        """Start a query and return at once."""
        job = Job(self.threads, self.memory_limit, timeout, on_progress=lambda *_: None)
        catalog = self._catalog(tables, bind).snapshot()
        future = pool.start(lambda: self._run(query, catalog, job, "run", cache))
        return BackgroundQuery(job, future)

    def serve(self, tables: Names | Sequence[str] = None, **options: Any) -> Any:
        """Publish tables over Arrow Flight: a dict of them, some of this workspace's, or all.

        The options are those of `engine.flight.server.Server`.
        """
        server = importlib.import_module("workbench.engine.flight.server")
        return server.Server(self, tables, **options)

    def run_closed(self, query: str, catalog: Catalog, job: Job, *, cache: bool) -> Result:
        """Run a query that sees nothing but `catalog`, not even this workspace's tables."""
        return self._run(query, catalog, job, "run", cache)

    def explain(self, query: str, tables: Names = None, bind: Names = None) -> Profile:
        """The steps that a query would take."""
        catalog = self._catalog(tables, bind)
        execution = self._execution(query, catalog, "explain")
        with Job(self.threads, self.memory_limit).running(), _errors_located_in(query):
            execution.explain(bind_query(parse(query), catalog, execution))
        steps = execution.steps or [Step("return", "duckdb", 1)]
        return _profile(steps + self._why_local(catalog), None)

    def make_default(self) -> None:
        """From now on, whatever is given no workspace runs in this one. So do the magics."""
        _chosen_default[:] = [self]

    def run_task(self, task: Task, source: Any, *, timeout: float | None = None) -> list[pa.Table]:
        """As a shard that holds `source`, do its part of another workspace's query."""
        shards = importlib.import_module("workbench.engine.remote.shards")
        execution = Execution(self._database, self._memo, task.executor, "run")
        job = Job(self.threads, self.memory_limit, timeout)
        with jobs.own_job(self.threads, self.memory_limit) if timeout is None else job.running():
            return shards.run_task(task, as_source(source), execution)

    def statistics(self, source: Any) -> Result:
        """One row a column: its type, rows, nulls, distinct values, extremes and mean."""
        opened = as_source(self.tables.get(source, source) if isinstance(source, str) else source)
        spread = None if self.cluster is None else self.cluster.partitioned(opened)
        return column_statistics(spread or opened, self.aql)

    def memory(self) -> dict[str, int]:
        """Bytes in use: by the caches, by DuckDB, by Arrow and by the whole process."""
        return {
            "limit": self.memory_limit,
            "column_codes": self._memo.nbytes,
            "cached_results": self._results.nbytes,
            "file_columns": file_cache.nbytes,
            "duckdb": self._database.memory_used(),
            "arrow": pa.total_allocated_bytes(),
            "process": psutil.Process().memory_info().rss,
        }

    def clear_caches(self) -> None:
        self._memo.clear()
        self._results.clear()
        file_cache.clear()

    def _catalog(self, tables: Names, bind: Names) -> Catalog:
        for name, given in (("tables", tables), ("bind", bind)):
            if given is not None and not isinstance(given, Mapping):
                message = f"`{name}` must be a dict of names, not a {type(given).__name__}."
                raise WorkbenchError(message, hint=f'Write `{name}={{"name": value}}`.')
        known = self.tables if tables is None else ChainMap(tables, self.tables)  # type: ignore[arg-type]
        return Catalog(known, {} if bind is None else bind)

    def _execution(self, text: str, catalog: Catalog, mode: Mode) -> Execution:
        if self.cluster is not None:
            catalog.spread = self.cluster.partitioned
        return SpreadingExecution(self._database, self._memo, self._executor, mode, text, catalog)

    def _why_local(self, catalog: Catalog) -> list[Step]:
        partitioned = [outline.is_partitioned for outline in catalog.outlines]
        if self.cluster is None or not partitioned or any(partitioned):
            return []
        return [
            Step("all here: workers read only Parquet, stored tables and Dask frames", "client")
        ]

    def _run(self, text: str, catalog: Catalog, job: Job, mode: Mode, cache: bool) -> Result:
        started = time.perf_counter()
        with job.running(), _errors_located_in(text):
            query = parse(text)
            if cache and (kept := self._results.find(text, query, catalog)) is not None:
                assert kept.profile is not None
                profile = dataclasses.replace(kept.profile, cached=True)
                return Result(kept.to_arrow(), bare=kept.bare, profile=profile)

            execution = self._execution(text, catalog, mode)
            output = bind_query(query, catalog, execution)
            in_subqueries = sum(step.seconds or 0 for step in execution.steps if not step.depth)
            planning = time.perf_counter() - started - in_subqueries
            table = execution.table(output)
            steps = [Step("plan and open the tables", "python", seconds=planning), *execution.steps]
            profile = _profile(steps + self._why_local(catalog), time.perf_counter() - started)
            result = Result(table, bare=not types.is_object(output.value.type), profile=profile)
            if cache:
                self._results.keep(text, query, catalog, result)
            return result


def _profile(steps: list[Step], seconds: float | None) -> Profile:
    used = {step.executor for step in steps}
    found = (name for executor, name in _MAIN_EXECUTORS.items() if executor in used)
    return Profile(tuple(steps), next(found, "duckdb"), seconds)


@contextlib.contextmanager
def _errors_located_in(text: str) -> Iterator[None]:
    if not isinstance(text, str):
        raise WorkbenchError(f"A query must be text, not a {type(text).__name__}.")
    try:
        yield
    except QueryError as error:
        raise error.locate(databases.starred(text)) from error.__cause__
    except RecursionError:
        raise LimitError("The query nests too deeply.", hint="Name its parts with LET.") from None


def _bytes_in(limit: int | str | None) -> int:
    if limit is None:
        return jobs.default_memory_limit()
    size = jobs.parse_size(limit) or 0
    if size < SMALLEST_MEMORY_LIMIT:
        message = f"`memory_limit` must be 64 MiB or more, not {limit!r}."
        raise WorkbenchError(message, hint='Give bytes, or text like "4GB".')
    return size


_chosen_default: list[Workspace] = []
_first_default = functools.cache(Workspace)


def default_workspace() -> Workspace:
    """The workspace of `wb.aql` and the magics. `Workspace.make_default` chooses another."""
    return _chosen_default[0] if _chosen_default else _first_default()


def aql(query: str, tables: Names = None, bind: Names = None, **options: Any) -> Result:
    """Run a query in the default workspace. The options are those of `Workspace.aql`.

    >>> rows = [{"shop": "a", "units": 2}, {"shop": "b", "units": 3}, {"shop": "a", "units": 4}]
    >>> query = "FOR r IN rows COLLECT shop = r.shop AGGREGATE n = SUM(r.units) RETURN { shop, n }"
    >>> aql(query, tables={"rows": rows}).to_list()
    [{'shop': 'a', 'n': 6}, {'shop': 'b', 'n': 3}]
    """
    return default_workspace().aql(query, tables, bind, **options)


def epl(rule: str, tables: Names = None, bind: Names = None, **options: Any) -> Replay:
    """Replay a rule in the default workspace. The options are those of `Workspace.epl`.

    >>> sales = [{"timestamp": f"2026-03-02T10:0{minute}:00", "units": 2} for minute in (0, 1, 7)]
    >>> rule = "SELECT SUM(units) AS units FROM sales WINDOW TUMBLING(5 MINUTES)"
    >>> [row["units"] for row in epl(rule, tables={"sales": sales}).to_list()]
    [4, 2]
    """
    return default_workspace().epl(rule, tables, bind, **options)


def view(name: str, query: str, tables: Names = None, bind: Names = None) -> View:
    """Make a view in the default workspace, as `Workspace.view` does."""
    return default_workspace().view(name, query, tables, bind)
