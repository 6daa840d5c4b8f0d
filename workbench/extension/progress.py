"""A line under the cell that says what long work is doing, and goes when the work ends."""

import contextlib
import functools
import html
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from IPython.display import DisplayHandle, clear_output, display

QUIET_SECONDS = 0.5
REFRESH_SECONDS = 0.2


class Progress:
    """An `on_progress` listener."""

    def __init__(self) -> None:
        self.output: DisplayHandle | None = None
        self._started = time.monotonic()
        self._due = self._started + QUIET_SECONDS
        self._stage = ""

    def __call__(self, stage: str, fraction: float | None) -> None:
        now = time.monotonic()
        # Compiling is announced once and then says nothing for seconds, so it cannot wait.
        urgent = stage != self._stage and (self.output is not None or stage.startswith("Compiling"))
        if now < self._due and not urgent:
            return
        self._due, self._stage = now + REFRESH_SECONDS, stage
        # Opened empty and then updated: tools that compare outputs, as nbval does, skip updates.
        self.output = self.output or display(display_id=True)
        self.output.update(_bundle(stage, fraction, now - self._started), raw=True)


def _bundle(stage: str, fraction: float | None, seconds: float) -> dict[str, str]:
    text = f"{stage}…" if fraction is None else f"{stage}: {fraction:.0%}"
    if seconds >= 1:
        text += f" ({seconds:.0f} s)"
    value = "" if fraction is None else f' value="{fraction:.3f}"'
    bar = f'<progress{value} style="vertical-align: middle; margin-right: 1em"></progress>'
    return {"text/plain": text, "text/html": f"{bar}<small>{html.escape(text)}</small>"}


@contextlib.contextmanager
def showing_progress(*, whole_cell: bool) -> Iterator[Progress]:
    """Jupyter removes all of a cell's outputs or none, so a part of a cell blanks its own."""
    progress = Progress()
    try:
        yield progress
    except KeyboardInterrupt as interrupt:
        # IPython shows these lines in place of the engine's stack.
        vars(interrupt)["_render_traceback_"] = lambda: ["KeyboardInterrupt: The work was stopped."]
        raise
    finally:
        if progress.output is not None:
            progress.output.update({}, raw=True)
            if whole_cell:
                clear_output()


def watch_in_cell() -> AbstractContextManager[Progress | None]:
    # The output of another thread could land under any cell.
    if threading.current_thread() is not threading.main_thread():
        return contextlib.nullcontext()
    return showing_progress(whole_cell=False)


def with_progress[T](run: Callable[..., T]) -> Callable[..., T]:
    """A function that takes `on_progress`, made to show its progress where that is left out."""

    @functools.wraps(run)
    def run_in_cell(*arguments: Any, **options: Any) -> T:
        if "on_progress" in options:
            return run(*arguments, **options)
        with watch_in_cell() as progress:
            return run(*arguments, on_progress=progress, **options)

    return run_in_cell
