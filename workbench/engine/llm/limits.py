"""How much, how fast and for how long a provider may be asked."""

import math
import numbers
import threading
import time
from dataclasses import dataclass
from typing import Any

from workbench.engine.errors import LLMError

MAX_CONCURRENCY = 64
MAX_TIMEOUT = 86_400


def check_number(
    value: Any, option: str, least: float, most: float = math.inf, *, whole: bool = False
) -> None:
    kind = numbers.Integral if whole else numbers.Real
    given: Any = value if isinstance(value, kind) and not isinstance(value, bool) else math.nan
    if not least <= given <= most:
        span = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:,}"
        raise LLMError(f"`{option}` must be a {'whole ' if whole else ''}number {span}.")


@dataclass(frozen=True)
class Limits:
    timeout: float
    retries: int
    requests_per_minute: float
    concurrency: int
    max_requests: int
    max_tokens: int
    cache_seconds: float

    def __post_init__(self) -> None:
        check_number(self.timeout, "timeout", 0.001, MAX_TIMEOUT)
        check_number(self.retries, "retries", 0, 100, whole=True)
        check_number(self.requests_per_minute, "requests_per_minute", 0.001)
        check_number(self.concurrency, "concurrency", 1, MAX_CONCURRENCY, whole=True)
        check_number(self.max_requests, "max_requests", 0, whole=True)
        check_number(self.max_tokens, "max_tokens", 1, whole=True)
        check_number(self.cache_seconds, "cache_seconds", 0)


class Pace:
    """Spaces requests evenly, since providers count over much less than a minute."""

    def __init__(self, requests_per_minute: float) -> None:
        self._gap = 60 / requests_per_minute
        self._next = -math.inf
        self._lock = threading.Lock()

    def wait(self, stopped: threading.Event) -> bool:
        """Whether a request may go now. False if `stopped` was set first."""
        while not stopped.is_set():
            with self._lock:
                now = time.monotonic()
                delay = self._next - now
                if delay <= 0:
                    self._next = now + self._gap
                    return True
            stopped.wait(delay)
        return False

    def pause(self, seconds: float) -> None:
        """Hold back every request, as the server asked."""
        with self._lock:
            self._next = max(self._next, time.monotonic() + seconds)
