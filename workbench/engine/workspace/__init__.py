"""The top of the engine: it ties tables, caches and executors together."""

from workbench.engine.workspace.background import BackgroundQuery
from workbench.engine.workspace.workspace import Workspace, aql, default_workspace, epl, view

__all__ = ["BackgroundQuery", "Workspace", "aql", "default_workspace", "epl", "view"]
