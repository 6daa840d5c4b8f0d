import pytest

from workbench.engine.tables.files import paths, read
from workbench.engine.tables.files.reading import json_lines, text


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def load(write):
    """The columns of a file with this content, as lists."""

    def load(content, name="data.csv", **options):
        return read(write(content, name), **options).to_arrow().to_pydict()

    return load


@pytest.fixture
def small_chunks(monkeypatch):
    """Makes a file of a few kilobytes span many blocks."""
    monkeypatch.setattr(text, "CHUNK_BYTES", 512)
    monkeypatch.setattr(json_lines, "FIRST_BLOCK_BYTES", 128)


@pytest.fixture
def settled(monkeypatch):
    """Takes a file that was just written for one that has long been there."""
    monkeypatch.setattr(paths, "SETTLING_NS", -1)
