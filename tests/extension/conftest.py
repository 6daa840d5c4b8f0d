import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from workbench import datasets
from workbench.extension.views.view import View


@pytest.fixture(scope="module")
def _ipython(tmp_path_factory):
    config = Config({"HistoryManager": {"enabled": False}, "Completer": {"use_jedi": False}})
    folder = str(tmp_path_factory.mktemp("ipython"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell replaces it
        shell = InteractiveShell.instance(config=config, ipython_dir=folder)
        shell.run_line_magic("load_ext", "workbench")
        yield shell
        InteractiveShell.clear_instance()


@pytest.fixture
def shell(_ipython):
    """An IPython with the extension loaded, and `stores` as its only variable."""
    _ipython.reset()
    _ipython.user_ns["stores"] = datasets.stores()
    return _ipython


@pytest.fixture
def click(monkeypatch):
    """Send a view a request as the browser does. Gives the reply, with any bytes as its value."""
    replies = []

    def send(_view, content, buffers=()):
        replies.append(content | {"value": buffers[0]} if buffers else content)

    def click(view, action, **arguments):
        view._handle_custom_msg({"id": "1", "action": action, "arguments": arguments}, [])
        return replies.pop()

    monkeypatch.setattr(View, "send", send)
    return click
