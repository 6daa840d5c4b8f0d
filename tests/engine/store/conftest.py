import pytest

import workbench as wb


@pytest.fixture
def store(tmp_path):
    return wb.Store(tmp_path / "a store #1 100%")
