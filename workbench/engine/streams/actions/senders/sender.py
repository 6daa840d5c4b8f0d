"""What a sender does, and the ways in which it fails."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from workbench.engine.streams.actions.messages import Message

THREAD_NAME = "workbench-actions"


class Undelivered(Exception):
    """A message that would fail again.

    `reason` is in our own words. `detail` comes from a library or a server and may quote a secret.
    """

    def __init__(self, reason: str, detail: object = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = " ".join(str(detail).split())


class Temporary(Undelivered):
    """The destination answered that it cannot take the message now."""


class Throttled(Temporary):
    """The destination works, and asks for a pause."""

    def __init__(self, reason: str, seconds: float) -> None:
        super().__init__(reason)
        self.seconds = seconds


class Unreachable(Temporary):
    """The destination did not answer."""


type Failures = list[tuple[Message, Undelivered]]


class Sender(ABC):
    messages_at_once = 1
    to_show = False  # whether its messages end up on screen, where no secret may go

    @abstractmethod
    def send(self, messages: Sequence[Message]) -> Failures:
        """Make one attempt. Gives the messages that failed, in order, or raises if all did."""

    def disconnect(self) -> None:  # noqa: B027
        """Let go of any connection. The next attempt opens another."""
