"""Imports the engine while the user is still typing the first query.

Two threads that import the same package can each see it half made. So the warm-up never runs
beside a cell, and code that runs between cells imports through `load`.
"""

import contextlib
import importlib
import threading
from types import ModuleType

from IPython.core.interactiveshell import InteractiveShell

IDLE_SECONDS = 0.5
# Lets a thread that waits for the lock have it.
BREATH_SECONDS = 0.01
MODULES = (
    "numpy",
    "pyarrow",
    "pandas",
    "workbench.extension.suggestions",
    "workbench.extension.table.widget",
    "numba",
    # Not the stream kernels: they compile as they are imported, and a cell would have to wait.
    "workbench.extension.stream.suggestions",
)

_importing = threading.RLock()
_loaded: dict[str, ModuleType] = {}


def load(name: str) -> ModuleType:
    if name not in _loaded:
        with _importing:
            _loaded[name] = importlib.import_module(name)
    return _loaded[name]


class WarmUp:
    """A cell that starts waits for the import in progress. The others follow after the cell."""

    def __init__(self, shell: InteractiveShell) -> None:
        self._remaining = list(MODULES)
        self._busy = threading.Event()
        shell.events.register("pre_execute", self._pause)
        shell.events.register("post_execute", self._resume)

    def _pause(self) -> None:
        self._busy.set()
        with _importing:
            pass

    def _resume(self) -> None:
        if self._remaining:
            self._busy.set()  # one is running already if a cell ran another
            self._busy = threading.Event()
            threading.Thread(target=self._run, args=[self._busy], daemon=True).start()

    def _run(self, busy: threading.Event) -> None:
        busy.wait(IDLE_SECONDS)
        while not busy.wait(BREATH_SECONDS):
            with _importing, contextlib.suppress(Exception):  # the first query will report it
                if busy.is_set() or not self._remaining:
                    return
                load(self._remaining.pop(0))
