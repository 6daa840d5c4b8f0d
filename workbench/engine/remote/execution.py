"""An execution that leaves to partitions what they can do."""

import importlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from workbench.engine.aql import plan
from workbench.engine.aql.binder import bind_query
from workbench.engine.aql.catalog import Catalog
from workbench.engine.aql.execution import Execution, Executor, Mode
from workbench.engine.aql.parser import parse
from workbench.engine.aql.plan import Output, Plan
from workbench.engine.columns.memo import ColumnMemo
from workbench.engine.expressions.callbacks import CallingDatabase
from workbench.engine.expressions.tree import Expr
from workbench.engine.jobs import current_job
from workbench.engine.tables.database import Database
from workbench.engine.tables.source import Scan, Source

if TYPE_CHECKING:
    from workbench.engine.remote.placing import Placer
    from workbench.engine.remote.sources import PartitionedScan

# Queries on local tables load none of this.
PLACING_MODULE = "workbench.engine.remote.placing"
EXPLAINING_MODULE = "workbench.engine.remote.explaining"


class SpreadingExecution(Execution):
    """It runs the query `text`, whose tables are in `catalog`."""

    def __init__(
        self,
        database: Database,
        memo: ColumnMemo,
        executor: Executor,
        mode: Mode,
        text: str,
        catalog: Catalog,
    ) -> None:
        super().__init__(database, memo, executor, mode)
        self._text = text
        self._catalog = catalog
        self._found: list[Expr] = []

    def constant(self, output: Output, *, needed_to_plan: bool) -> Expr:
        if self._is_spread and (needed_to_plan or self._mode != "explain"):
            output = self._placer(output).finished()
        self._found.append(super().constant(output, needed_to_plan=needed_to_plan))
        return self._found[-1]

    def table(self, output: Output, known: Mapping[Plan, plan.Scan] | None = None) -> pa.Table:
        return super().table(self._placer(output).finished() if self._is_spread else output, known)

    def explain(self, output: Output) -> None:
        if self._is_spread:
            self.steps += importlib.import_module(EXPLAINING_MODULE).explain(output, self._text)
        else:
            super().explain(output)

    @property
    def _is_spread(self) -> bool:
        return any(outline.is_partitioned for outline in self._catalog.outlines)

    def _placer(self, output: Output) -> Placer:
        placing = importlib.import_module(PLACING_MODULE)
        query = placing.Query(self._text, self._catalog, self._found, self._executor)
        return placing.Placer(query, output, self.unrecorded(), self.steps)


class _Scanned(Source):
    def __init__(self, scan: PartitionedScan) -> None:
        self._scan = scan

    @property
    def names(self) -> Sequence[str]:
        return self._scan.schema.names

    def scan(self, columns: Sequence[str]) -> Scan:
        return self._scan


def all_rows(scan: PartitionedScan) -> pa.Table:
    """A partitioned table's rows, for a reader that is no query. There is a limit to them."""
    job, most = current_job(), scan.request.most_rows
    limit = "" if most is None else f"LIMIT {most}"
    text = f"FOR row IN table {limit} RETURN {'row' if scan.schema.names else 'true'}"
    catalog = Catalog({"table": _Scanned(scan)}, {})
    database = CallingDatabase(threads=job.threads, memory_limit=job.memory_limit)
    memo = ColumnMemo(job.memory_limit)
    execution = SpreadingExecution(database, memo, "auto", "run", text, catalog)
    output = bind_query(parse(text), catalog, execution)
    whole = execution._placer(output).finished(is_asked_for=False)
    return execution.unrecorded().table(whole).select(scan.schema.names)
