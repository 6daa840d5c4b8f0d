import pytest

import workbench as wb
from workbench.engine.store import comparing


@pytest.fixture(params=["arrow", "kernels"])
def each_way_to_compare(request, monkeypatch):
    if request.param == "kernels":
        monkeypatch.setattr(comparing, "ROWS_WORTH_KERNELS", 1)


@pytest.fixture
def store(tmp_path):
    return wb.Store(tmp_path / "a store #1 100%")
