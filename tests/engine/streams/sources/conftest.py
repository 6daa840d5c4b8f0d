import pytest

import workbench as wb
from tests.servers import kafka_cluster, refusing_port, web_server  # noqa: F401


@pytest.fixture
def stream():
    with wb.Stream("watched", unit="s") as stream:
        yield stream


@pytest.fixture
def rows(stream):
    """Gives the rows of a rule that passes every event."""
    rule = stream.rule("SELECT * WATERMARK 0s")
    return lambda name=None: [row[name] if name else row for row in rule.results().to_list()]
