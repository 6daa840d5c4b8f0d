"""Workbench: query the DataFrames and files you already have.

The public names load on first use, so that importing the package costs nothing.
"""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from workbench.engine.errors import (
    AnomalyError,
    Cancelled,
    CubeError,
    DatabaseError,
    FileError,
    ForecastError,
    LimitError,
    ProcessError,
    QueryError,
    SchemaError,
    StoreError,
    StreamError,
    TableError,
    TimedOut,
    WorkbenchError,
)

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from workbench import datasets, sources
    from workbench.engine.anomalies.detection import anomalies
    from workbench.engine.anomalies.detector import AnomalyDetector
    from workbench.engine.cubes.cube import Cube
    from workbench.engine.cubes.hierarchy import Hierarchy
    from workbench.engine.forecasting.forecast import Forecast, forecast
    from workbench.engine.process.conformance.checker import ConformanceChecker
    from workbench.engine.process.log.log import EventLog
    from workbench.engine.process.models.model import ProcessModel
    from workbench.engine.process.similarity.library import ProcessLibrary
    from workbench.engine.schemas.schema import Schema
    from workbench.engine.store.diff import diff
    from workbench.engine.store.store import Store
    from workbench.engine.streams.actions.outlets import Outlets
    from workbench.engine.streams.feeds.feed import Feed
    from workbench.engine.streams.live.stream import Stream
    from workbench.engine.streams.ranges.sorted_range import SortedRange
    from workbench.engine.streams.ranges.unsorted_range import UnsortedRange
    from workbench.engine.tables.files import read
    from workbench.engine.tables.result import Result
    from workbench.engine.workspace import Workspace, aql, default_workspace, epl, view
    from workbench.extension.explorer.widget import explore
    from workbench.extension.process.widget import ProcessMap
    from workbench.extension.store.widget import DiffView
    from workbench.extension.table.widget import ResultTable

_MODULE_OF = {
    "AnomalyDetector": "workbench.engine.anomalies.detector",
    "ConformanceChecker": "workbench.engine.process.conformance.checker",
    "Cube": "workbench.engine.cubes.cube",
    "DiffView": "workbench.extension.store.widget",
    "EventLog": "workbench.engine.process.log.log",
    "Feed": "workbench.engine.streams.feeds.feed",
    "Forecast": "workbench.engine.forecasting.forecast",
    "Hierarchy": "workbench.engine.cubes.hierarchy",
    "Outlets": "workbench.engine.streams.actions.outlets",
    "ProcessLibrary": "workbench.engine.process.similarity.library",
    "ProcessMap": "workbench.extension.process.widget",
    "ProcessModel": "workbench.engine.process.models.model",
    "Result": "workbench.engine.tables.result",
    "ResultTable": "workbench.extension.table.widget",
    "Schema": "workbench.engine.schemas.schema",
    "SortedRange": "workbench.engine.streams.ranges.sorted_range",
    "UnsortedRange": "workbench.engine.streams.ranges.unsorted_range",
    "Store": "workbench.engine.store.store",
    "Stream": "workbench.engine.streams.live.stream",
    "Workspace": "workbench.engine.workspace",
    "anomalies": "workbench.engine.anomalies.detection",
    "aql": "workbench.engine.workspace",
    "default_workspace": "workbench.engine.workspace",
    "diff": "workbench.engine.store.diff",
    "epl": "workbench.engine.workspace",
    "explore": "workbench.extension.explorer.widget",
    "forecast": "workbench.engine.forecasting.forecast",
    "read": "workbench.engine.tables.files",
    "view": "workbench.engine.workspace",
}
# These modules compile as they are imported, which a notebook shows if it happens in a job.
_KERNELS_OF = {
    "Forecast": "workbench.engine.forecasting.models",
    "Stream": "workbench.engine.streams.replay",
    "epl": "workbench.engine.streams.replay",
    "forecast": "workbench.engine.forecasting.models",
}

__all__ = [
    "AnomalyDetector",
    "AnomalyError",
    "Cancelled",
    "ConformanceChecker",
    "Cube",
    "CubeError",
    "DatabaseError",
    "DiffView",
    "EventLog",
    "Feed",
    "FileError",
    "Forecast",
    "ForecastError",
    "Hierarchy",
    "LimitError",
    "Outlets",
    "ProcessError",
    "ProcessLibrary",
    "ProcessMap",
    "ProcessModel",
    "QueryError",
    "Result",
    "ResultTable",
    "Schema",
    "SchemaError",
    "SortedRange",
    "Store",
    "StoreError",
    "Stream",
    "StreamError",
    "TableError",
    "TimedOut",
    "UnsortedRange",
    "WorkbenchError",
    "Workspace",
    "anomalies",
    "aql",
    "datasets",
    "default_workspace",
    "diff",
    "epl",
    "explore",
    "forecast",
    "read",
    "sources",
    "view",
]


def __getattr__(name: str) -> Any:
    if name in ("datasets", "sources"):
        return importlib.import_module(f"workbench.{name}")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    if name in _KERNELS_OF and hasattr(_running_shell(), "kernel"):
        as_job = importlib.import_module("workbench.engine.jobs").as_job
        as_job(importlib.import_module)(_KERNELS_OF[name])
    value = getattr(importlib.import_module(_MODULE_OF[name]), name)
    if name in ("aql", "epl") and hasattr(_running_shell(), "kernel"):
        value = importlib.import_module("workbench.extension.progress").with_progress(value)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: InteractiveShell) -> None:
    """Called by `%load_ext workbench`."""
    importlib.import_module("workbench.extension.loading").load(shell)


def _running_shell() -> InteractiveShell | None:
    ipython = sys.modules.get("IPython")
    return None if ipython is None else ipython.get_ipython()


# Results show as tables in a notebook, with or without the magics.
if _running_shell() is not None:
    importlib.import_module("workbench.extension.displays").register(_running_shell())
