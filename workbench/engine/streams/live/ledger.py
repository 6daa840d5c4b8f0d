"""What a stream records beside the rows of its rules: rejects, actions, failures and totals."""

import datetime
import logging
import threading
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from workbench.engine.streams.actions.dispatcher import Dispatcher
from workbench.engine.streams.latest import how_many
from workbench.engine.streams.live.entrance import Entrance
from workbench.engine.streams.live.inbox import Inbox
from workbench.engine.streams.live.network import Network
from workbench.engine.streams.live.records import Journal, as_text
from workbench.engine.streams.live.rule import Rule
from workbench.engine.tables import types
from workbench.engine.tables.result import Result

logger = logging.getLogger("workbench")

REJECTS = pa.schema({"time": types.TIMESTAMP, "reason": types.STRING, "event": types.STRING})


class Ledger:
    """The part of `Stream` that reports."""

    name: str
    dispatcher: Dispatcher
    entrance: Entrance
    inbox: Inbox
    network: Network

    def __init__(self) -> None:
        self.rejected: Journal[tuple[datetime.datetime, str, str]] = Journal()
        self._reject_lock = threading.Lock()

    @property
    def rules(self) -> dict[str, Rule]:
        return dict(self.network.rules)

    def reject(self, event: Any, reason: str) -> None:
        with self._reject_lock:
            if not self.rejected.total:
                logger.warning(
                    "The stream `%s` rejected an event. %s See `stream.rejects()`.",
                    self.name,
                    reason,
                )
            self.rejected.add(
                [(datetime.datetime.now(datetime.UTC), as_text(reason), as_text(event))]
            )

    def rejects(self, *, last: int | None = None) -> Result:
        """The latest events that could not be used, each with its reason."""
        with self.inbox.settled(), self._reject_lock:
            entries = self.rejected.read(last)
        rows = [dict(zip(REJECTS.names, entry, strict=True)) for entry in entries]
        return Result(pa.Table.from_pylist(rows, REJECTS))

    def alerts(self, *, last: int | None = None) -> Result:
        with self.inbox.settled():
            return self.dispatcher.alerts(last=last)

    def logs(self, *, last: int | None = None) -> Result:
        with self.inbox.settled():
            return self.dispatcher.logs(last=last)

    def unsent(self, *, last: int | None = None) -> Result:
        """The messages that were only recorded, as they would have been sent."""
        with self.inbox.settled():
            return self.dispatcher.unsent(last=last)

    def failures(self, *, last: int | None = None) -> Result:
        """The latest failures of actions and of subscribers."""
        with self.inbox.settled():
            of_actions = self.dispatcher.failures(last=last).to_arrow()
            entries = [entry for rule in self.rules.values() for entry in rule.failures.read(last)]
        rows = [{**entry._asdict(), "action": "subscriber"} for entry in entries]
        of_subscribers = pa.Table.from_pylist(rows, of_actions.schema)
        table = pa.concat_tables([of_actions, of_subscribers]).sort_by("time")
        return Result(table.slice(len(table) - how_many(last, len(table))))

    def subscribe_alerts(self, callback: Callable[[dict[str, Any]], object]) -> Callable[[], None]:
        """Call `callback` with each alert, on another thread. Returns a function that ends this."""
        return self.dispatcher.subscribe_alerts(callback)

    @property
    def counts(self) -> dict[str, int]:
        """Exact totals, however few of the records are kept."""
        with self.inbox.settled():
            return self.counts_so_far()

    def counts_so_far(self) -> dict[str, int]:
        """Like `counts`, but it does not wait for the events in the buffer."""
        actions = self.dispatcher.counts
        actions["failures"] += sum(rule.failures.total for rule in self.rules.values())
        actions["actions_waiting"] = actions.pop("waiting")
        return {
            "events": self.entrance.accepted,
            "buffered": self.inbox.size,
            "rejected": self.rejected.total,
            "dropped": self.entrance.dropped,
            **actions,
        }
