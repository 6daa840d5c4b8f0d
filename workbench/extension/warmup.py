"""Imports the engine while the user is still typing the first query."""

import contextlib
import importlib
import threading

from IPython.core.interactiveshell import InteractiveShell

IDLE_SECONDS = 0.5
MODULES = (
    "numpy",
    "pyarrow",
    "pandas",
    "duckdb",
    "numba",
    "workbench.engine.workspace",
    "workbench.extension.table.widget",
)

# Two threads that import the same package can each see it half made, so the warm-up never runs
# beside a cell, and whatever else imports in the kernel holds this lock.
importing = threading.Lock()


class WarmUp:
    """Works only between cells. A cell that starts waits for the import in progress."""

    def __init__(self, shell: InteractiveShell) -> None:
        self._remaining = list(MODULES)
        self._busy = threading.Event()
        shell.events.register("pre_execute", self._pause)
        shell.events.register("post_execute", self._resume)

    def _pause(self) -> None:
        self._busy.set()
        with importing:
            pass

    def _resume(self) -> None:
        if self._remaining:
            self._busy = threading.Event()
            threading.Thread(target=self._run, args=[self._busy], daemon=True).start()

    def _run(self, busy: threading.Event) -> None:
        busy.wait(IDLE_SECONDS)
        while True:
            with importing:
                if busy.is_set() or not self._remaining:
                    return
                with contextlib.suppress(Exception):  # the first query will report it
                    importlib.import_module(self._remaining.pop(0))
