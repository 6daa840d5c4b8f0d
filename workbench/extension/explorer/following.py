"""Redraws an explorer whenever the view that it shows has changed."""

import threading
import time
from collections.abc import Callable

POLL_SECONDS = 0.5
# After a slow redraw the pause is this many times as long, which leaves the cells their time.
PAUSE_FACTOR = 4


def follow(catch_up: Callable[[], None], closed: threading.Event) -> None:
    def poll() -> None:
        pause = POLL_SECONDS
        while not closed.wait(pause):
            started = time.monotonic()
            catch_up()
            pause = max(POLL_SECONDS, PAUSE_FACTOR * (time.monotonic() - started))

    threading.Thread(target=poll, name="workbench-explorer", daemon=True).start()
