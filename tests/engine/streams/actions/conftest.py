import pytest

import workbench as wb
from tests.engine.streams.actions.support import Driver
from tests.servers import (  # noqa: F401
    kafka_cluster,
    postgresql,
    refusing_port,
    silent_port,
    web_server,
)


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Makes dispatchers, with outlets that retry quickly, and closes them."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "*")
    made = []

    def make(**options):
        made.append(Driver(wb.Outlets(**{"backoff": 0.001} | options)))
        return made[-1]

    yield make
    for dispatcher in made:
        dispatcher.close()
