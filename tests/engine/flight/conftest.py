import contextlib

import pytest

import workbench as wb
from tests.engine.flight.plain import SALES


@pytest.fixture(scope="session")
def serving_workspace():
    return wb.Workspace(threads=2)


@pytest.fixture
def serve(serving_workspace):
    """Starts servers on loopback, by default with the table `sales`, and closes them."""
    with contextlib.ExitStack() as servers:

        def start(tables=None, *, workspace=serving_workspace, **options):
            tables = {"sales": SALES} if tables is None else tables
            return servers.enter_context(workspace.serve(tables, **options))

        yield start
