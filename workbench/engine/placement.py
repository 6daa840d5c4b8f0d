"""Whether work goes to a cluster. The domains lie below workspaces, and ask here."""

import sys
from typing import Any

import pandas as pd

from workbench.engine.errors import WorkbenchError
from workbench.engine.tables.sources import as_source

_WORKSPACES = "workbench.engine.workspace"


def cluster_of(workspace: Any) -> Any:
    """The cluster of a workspace or of the default one. None if it has none."""
    # Until that module is loaded there is no workspace, and loading it takes time.
    module = sys.modules.get(_WORKSPACES)
    if workspace is None:
        return None if module is None else module.default_workspace().cluster
    if module is None or not isinstance(workspace, module.Workspace):
        message = f"`workspace` must be a workspace, not a {type(workspace).__name__}."
        raise WorkbenchError(
            message, hint="For a Dask client, write `wb.Workspace(client=client)`."
        )
    return workspace.cluster


def spread_of(cluster: Any, source: Any) -> Any:
    """The source as partitions for a cluster's workers. None if it is to be read here."""
    if cluster is None or isinstance(source, pd.DataFrame | pd.Series):
        return None
    return cluster.partitioned(as_source(source))
