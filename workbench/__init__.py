"""Workbench: query the DataFrames and files you already have.

The public names load on first use, so that importing the package costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

from workbench.engine.errors import (
    Cancelled,
    FileError,
    LimitError,
    QueryError,
    TableError,
    TimedOut,
    WorkbenchError,
)

if TYPE_CHECKING:
    from workbench.engine.tables.files import read
    from workbench.engine.tables.result import Result
    from workbench.engine.workspace import Workspace, aql, default_workspace

_MODULE_OF = {
    "Result": "workbench.engine.tables.result",
    "Workspace": "workbench.engine.workspace",
    "aql": "workbench.engine.workspace",
    "default_workspace": "workbench.engine.workspace",
    "read": "workbench.engine.tables.files",
}

__all__ = [
    "Cancelled",
    "FileError",
    "LimitError",
    "QueryError",
    "Result",
    "TableError",
    "TimedOut",
    "WorkbenchError",
    "Workspace",
    "aql",
    "default_workspace",
    "read",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(_MODULE_OF[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__
