"""Runs the actions of one stream, away from the path that events take."""

import logging
import os
import threading
import time
from collections.abc import Callable, Sequence

import pyarrow as pa

from workbench.engine import databases
from workbench.engine.errors import StreamError
from workbench.engine.streams.actions import journal
from workbench.engine.streams.actions.definitions import Action
from workbench.engine.streams.actions.journal import Journal
from workbench.engine.streams.actions.lane import Lane
from workbench.engine.streams.actions.messages import Batch
from workbench.engine.streams.actions.outlets import Outlets
from workbench.engine.streams.actions.senders.database import PostgresqlSender, SqliteSender
from workbench.engine.streams.actions.senders.kafka import KafkaSender
from workbench.engine.streams.actions.senders.local import (
    LOGGER,
    AlertSender,
    LogSender,
    Subscriber,
)
from workbench.engine.streams.actions.senders.mail import MailSender
from workbench.engine.streams.actions.senders.sender import Sender
from workbench.engine.tables.result import Result

# A kind of sender and, where there can be several, a URL or topic.
type Destination = tuple[str, str]

_ALERTS, _LOG, _NOWHERE = ("alert", ""), ("log", ""), ("unsent", "")


class Dispatcher:
    """Each destination has a buffer and a thread of its own. Any thread may call any method."""

    def __init__(self, outlets: Outlets | None = None) -> None:
        if not isinstance(outlets, (Outlets, type(None))):
            raise StreamError(f"`outlets` must be a `wb.Outlets`, not a {type(outlets).__name__}.")
        self._outlets = outlets or Outlets()
        database = self._outlets.database
        # Found now, as the working folder may change before the first row is written.
        self._file = None if databases.is_postgresql(database) else databases.sqlite_path(database)
        self._journals = {
            _ALERTS: Journal(journal.ALERTS),
            _LOG: Journal(journal.LOGS),
            _NOWHERE: Journal(journal.UNSENT),
        }
        self._failures = Journal(journal.FAILURES)
        self._alert_sender = AlertSender()
        self._lanes: dict[Destination, Lane] = {}
        self._lock = threading.Lock()
        self._is_closed = False

    def submit(
        self,
        rule: str,
        actions: Sequence[Action],
        rows: pa.Table,
        *,
        send: bool,
    ) -> None:
        """Run checked actions for each row. Without `send`, nothing leaves this machine.

        It waits only while the buffer of a working destination is full.
        """
        if self._is_closed:
            raise StreamError("The stream is closed, so it runs no more actions.")
        if not rows.num_rows:
            return
        routes: dict[Destination, list[Action]] = {}
        for action in actions:
            routes.setdefault(self._destination(action, send), []).append(action)
        now = time.time()
        # What is recorded here goes first, so that it never waits for a full buffer.
        for destination in sorted(routes, key=lambda it: it not in self._journals):
            batch = Batch(rule, tuple(routes[destination]), rows, now)
            if destination in self._journals:
                self._journals[destination].add(batch)
            if self._is_listening(destination):
                self._lane(destination).put(batch)

    def drain(self, timeout: float | None = None) -> bool:
        """Wait until all that was submitted before has arrived or failed. False on a time-out."""
        deadline = None if timeout is None else time.monotonic() + timeout
        goals = [(lane, lane.accepted) for lane in self._open_lanes().values()]
        is_drained = True
        for lane, count in goals:
            left = None if deadline is None else max(0, deadline - time.monotonic())
            is_drained &= lane.wait(count, left)
        return is_drained

    def close(self) -> None:
        """Go on while messages arrive, then record the rest as failures and end the threads."""
        self._is_closed = True
        lanes = self._open_lanes().values()
        while True:
            delivered = sum(lane.delivered for lane in lanes)
            is_drained = self.drain(self._outlets.timeout)
            if is_drained or sum(lane.delivered for lane in lanes) == delivered:
                break
        for lane in lanes:
            lane.close()
        self.drain(self._outlets.timeout)

    def subscribe_alerts(self, callback: Subscriber) -> Callable[[], None]:
        """`callback` gets each alert as a dict, on a thread for alerts. Gives `unsubscribe`."""
        if not callable(callback):
            raise StreamError(f"A subscriber must be a function, not a {type(callback).__name__}.")
        return self._alert_sender.subscribe(callback)

    def alerts(self, *, last: int | None = None) -> Result:
        return self._journals[_ALERTS].read(last)

    def logs(self, *, last: int | None = None) -> Result:
        return self._journals[_LOG].read(last)

    def unsent(self, *, last: int | None = None) -> Result:
        """The messages that were only recorded, as they would have been sent."""
        return self._journals[_NOWHERE].read(last)

    def failures(self, *, last: int | None = None) -> Result:
        return self._failures.read(last)

    @property
    def counts(self) -> dict[str, int]:
        """Exact totals, however few of the records are kept."""
        lanes = self._open_lanes()
        return {
            "alerts": self._journals[_ALERTS].total,
            "logs": self._journals[_LOG].total,
            "sent": sum(lane.delivered for to, lane in lanes.items() if to not in self._journals),
            "unsent": self._journals[_NOWHERE].total,
            "failures": self._failures.total,
            "waiting": sum(lane.accepted - lane.finished for lane in lanes.values()),
        }

    def _destination(self, action: Action, send: bool) -> Destination:
        kind = action.kind
        if kind in ("alert", "log") or (kind == "db_write" and self._file is not None):
            return kind, ""
        if not send:
            return _NOWHERE
        if kind in ("db_write", "email"):
            return kind, ""
        return "kafka" if kind == "kafka" else "web", action.arguments[0].value

    def _is_listening(self, destination: Destination) -> bool:
        if destination == _ALERTS:
            return bool(self._alert_sender.subscribers)
        if destination == _LOG:
            return LOGGER.isEnabledFor(logging.INFO)
        return destination != _NOWHERE

    def _open_lanes(self) -> dict[Destination, Lane]:
        with self._lock:
            return dict(self._lanes)

    def _lane(self, destination: Destination) -> Lane:
        with self._lock:
            if destination not in self._lanes:
                sender = self._sender(destination[0])
                self._lanes[destination] = Lane(sender, self._outlets, self._failures)
            return self._lanes[destination]

    def _sender(self, kind: str) -> Sender:
        outlets = self._outlets
        match kind:
            case "alert":
                return self._alert_sender
            case "log":
                return LogSender()
            case "db_write" if self._file is not None:
                return SqliteSender(self._file, outlets.timeout)
            case "db_write":
                return PostgresqlSender(os.fspath(outlets.database), outlets.timeout)
            case "email":
                return MailSender(outlets)
            case "kafka":
                return KafkaSender(outlets)
        from workbench.engine.streams.actions.senders.web import WebSender  # slow to import

        return WebSender(outlets)
