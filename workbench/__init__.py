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
    GraphError,
    LimitError,
    LLMError,
    ModelError,
    PlaceError,
    ProcessError,
    QueryError,
    RemoteError,
    SchemaError,
    StoreError,
    StreamError,
    TableError,
    TextError,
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
    from workbench.engine.graphs.graph import Graph
    from workbench.engine.llm.llm import LLM
    from workbench.engine.models.model import Model
    from workbench.engine.models.training import automl
    from workbench.engine.process.conformance.checker import ConformanceChecker
    from workbench.engine.process.log.log import EventLog
    from workbench.engine.process.models.model import ProcessModel
    from workbench.engine.process.similarity.library import ProcessLibrary
    from workbench.engine.schemas.schema import Schema
    from workbench.engine.serving.backend import Backend
    from workbench.engine.serving.onnx import OnnxModel
    from workbench.engine.serving.registry import Registry
    from workbench.engine.serving.tensorflow import TensorFlowServing
    from workbench.engine.spatial.places import Places
    from workbench.engine.store.diff import diff
    from workbench.engine.store.store import Store
    from workbench.engine.streams.actions.outlets import Outlets
    from workbench.engine.streams.feeds.feed import Feed
    from workbench.engine.streams.live.stream import Stream
    from workbench.engine.streams.ranges.sorted_range import SortedRange
    from workbench.engine.streams.ranges.unsorted_range import UnsortedRange
    from workbench.engine.tables.files import read
    from workbench.engine.tables.result import Result
    from workbench.engine.text.text import Text
    from workbench.engine.workspace import Workspace, aql, default_workspace, epl, view
    from workbench.extension.explorer.widget import explore
    from workbench.extension.process.widget import ProcessMap
    from workbench.extension.store.widget import DiffView
    from workbench.extension.table.widget import ResultTable

_MODULE_OF = {
    "AnomalyDetector": "workbench.engine.anomalies.detector",
    "Backend": "workbench.engine.serving.backend",
    "ConformanceChecker": "workbench.engine.process.conformance.checker",
    "Cube": "workbench.engine.cubes.cube",
    "DiffView": "workbench.extension.store.widget",
    "EventLog": "workbench.engine.process.log.log",
    "Feed": "workbench.engine.streams.feeds.feed",
    "Forecast": "workbench.engine.forecasting.forecast",
    "Graph": "workbench.engine.graphs.graph",
    "Hierarchy": "workbench.engine.cubes.hierarchy",
    "LLM": "workbench.engine.llm.llm",
    "Model": "workbench.engine.models.model",
    "OnnxModel": "workbench.engine.serving.onnx",
    "Outlets": "workbench.engine.streams.actions.outlets",
    "Places": "workbench.engine.spatial.places",
    "ProcessLibrary": "workbench.engine.process.similarity.library",
    "ProcessMap": "workbench.extension.process.widget",
    "ProcessModel": "workbench.engine.process.models.model",
    "Registry": "workbench.engine.serving.registry",
    "Result": "workbench.engine.tables.result",
    "ResultTable": "workbench.extension.table.widget",
    "Schema": "workbench.engine.schemas.schema",
    "SortedRange": "workbench.engine.streams.ranges.sorted_range",
    "Store": "workbench.engine.store.store",
    "Stream": "workbench.engine.streams.live.stream",
    "TensorFlowServing": "workbench.engine.serving.tensorflow",
    "Text": "workbench.engine.text.text",
    "UnsortedRange": "workbench.engine.streams.ranges.unsorted_range",
    "Workspace": "workbench.engine.workspace",
    "anomalies": "workbench.engine.anomalies.detection",
    "aql": "workbench.engine.workspace",
    "automl": "workbench.engine.models.training",
    "connect": "workbench.engine.flight.client",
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
    "Graph": "workbench.engine.graphs.graph",
    "Model": "workbench.engine.models.model",
    "Places": "workbench.engine.spatial.places",
    "Text": "workbench.engine.text.text",
    "Stream": "workbench.engine.streams.replay",
    "epl": "workbench.engine.streams.replay",
    "forecast": "workbench.engine.forecasting.models",
}

__all__ = [
    "LLM",
    "AnomalyDetector",
    "AnomalyError",
    "Backend",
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
    "Graph",
    "GraphError",
    "Hierarchy",
    "LLMError",
    "LimitError",
    "Model",
    "ModelError",
    "OnnxModel",
    "Outlets",
    "PlaceError",
    "Places",
    "ProcessError",
    "ProcessLibrary",
    "ProcessMap",
    "ProcessModel",
    "QueryError",
    "Registry",
    "RemoteError",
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
    "TensorFlowServing",
    "Text",
    "TextError",
    "TimedOut",
    "UnsortedRange",
    "WorkbenchError",
    "Workspace",
    "anomalies",
    "aql",
    "automl",
    "connect",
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
