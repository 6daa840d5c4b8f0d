"""Alert subscribers and the log."""

import json
import logging
import re
import threading
from collections.abc import Callable, Sequence
from typing import Any

from workbench.engine.streams.actions.journal import ALERTS
from workbench.engine.streams.actions.messages import Message
from workbench.engine.streams.actions.senders.sender import Failures, Sender, Undelivered

LOGGER = logging.getLogger("workbench.actions")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")

type Subscriber = Callable[[dict[str, Any]], object]


class AlertSender(Sender):
    to_show = True

    def __init__(self) -> None:
        self.subscribers: dict[object, Subscriber] = {}
        self._lock = threading.Lock()

    def subscribe(self, callback: Subscriber) -> Callable[[], None]:
        token = object()

        def unsubscribe() -> None:
            with self._lock:
                self.subscribers.pop(token, None)

        with self._lock:
            self.subscribers[token] = callback
        return unsubscribe

    def send(self, messages: Sequence[Message]) -> Failures:
        [message] = messages
        with self._lock:
            callbacks = list(self.subscribers.values())
        failures: Failures = []
        for callback in callbacks:
            alert = {name: value_of(message) for name, value_of in ALERTS.items()}
            try:
                callback(alert | {"row": json.loads(message.row)})
            except BaseException as error:  # even `sys.exit()` must not end the thread
                reason = f"A subscriber raised {type(error).__name__}"
                failures.append((message, Undelivered(reason, error)))
        return failures


class LogSender(Sender):
    to_show = True

    def send(self, messages: Sequence[Message]) -> Failures:
        [message] = messages
        # A line break in an event must not pass for the start of another record.
        line = _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], message.content.text)
        LOGGER.info("%s", line, extra={"rule": message.batch.rule})
        return []
