import pytest

import workbench as wb


@pytest.fixture(scope="session", params=["kernels", "duckdb"])
def workspace(request):
    """A workspace for each executor."""
    return wb.Workspace(executor=request.param)
