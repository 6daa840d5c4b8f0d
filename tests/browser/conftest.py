import os

import pytest

from tests.browser.lab import CHROMIUM, open_lab


@pytest.fixture(scope="module")
def _browser(tmp_path_factory):
    if CHROMIUM is None:
        refuse = pytest.fail if os.environ.get("CI") else pytest.skip
        refuse("The browser tests need `chromium` on the PATH.")
    with open_lab(tmp_path_factory.mktemp("lab")) as lab:
        lab.create("test.ipynb")
        lab.run("%load_ext workbench\nimport workbench as wb\nsales = wb.datasets.sales()")
        yield lab


@pytest.fixture
def lab(_browser):
    """JupyterLab with a notebook that has loaded the extension, and has a table `sales`."""
    yield _browser
    assert _browser.outside_requests == []
    assert _browser.errors == []
