import os

import pytest

import workbench as wb
from tests.engine.llm.mock import serving
from workbench.engine.llm import asking


@pytest.fixture(autouse=True)
def _isolated(monkeypatch):
    """No test sees a developer's keys, or another test's answers."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "AZURE_OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)
    monkeypatch.setattr(asking, "FIRST_BACKOFF_SECONDS", 0.001)
    wb.LLM.clear_cache()


@pytest.fixture
def server():
    with serving() as mock:
        yield mock


@pytest.fixture(scope="session")
def log():
    return wb.EventLog(wb.datasets.order_events(300))
