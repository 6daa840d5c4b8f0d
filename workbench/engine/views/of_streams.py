"""A view of a stream, to which events only ever come."""

import contextlib
import sys

import pyarrow as pa

from workbench.engine.errors import QueryError, StreamError, WorkbenchError
from workbench.engine.streams.live.records import LatestRows
from workbench.engine.streams.live.stream import Stream
from workbench.engine.tables.result import Result
from workbench.engine.views.shape import Query
from workbench.engine.views.upkeep import Executions, Upkeep

# Events are applied when the view is read, or when this many have gathered.
GATHERED_EVENTS = 65_536
# Up to this many events are kept, to start again if the type of a field widens.
KEPT_EVENTS = 1_000_000


class StreamFollower:
    """Takes each event that its stream takes from now on, however late."""

    def __init__(self, stream: Stream, query: Query, executions: Executions) -> None:
        if stream.keeper.path is not None:
            message = "A checkpoint does not hold views, so this one would restart from nothing."
            raise StreamError(message, hint="Write the events to a store, and view that table.")
        self._stream, self._query, self._executions = stream, query, executions
        self._channel = stream.network.source
        self._applied, self._gathered = LatestRows(KEPT_EVENTS), LatestRows(sys.maxsize)
        self._due = GATHERED_EVENTS
        self._failure: WorkbenchError | None = None
        self._kept: tuple[Upkeep, pa.Schema] | None = None
        self._result: Result | None = None
        self.names = {stream.clock.time, *query.mentioned}
        self._events = 0
        with stream.inbox.settled("add a view"):
            self._channel.set_taps([*self._channel.taps, self])

    def take(self, events: pa.RecordBatch) -> None:
        self._gathered.add(events.select([it for it in events.schema.names if it in self.names]))
        self._events += len(events)
        self._result = None
        if self._gathered.total >= self._due:
            try:
                self._catch_up()
            except WorkbenchError as error:
                # A field may still come. Until then the error is raised to whoever reads.
                self._due = self._gathered.total + GATHERED_EVENTS
                if self._events > KEPT_EVENTS:
                    self._stop(error)

    def result(self) -> Result:
        inbox = self._stream.inbox
        with inbox.settled(), contextlib.nullcontext() if inbox.is_worker else inbox.working():
            if self._failure is not None:
                raise self._failure
            if self._result is None:
                self._result = self._catch_up().result()
            return self._result

    def _catch_up(self) -> Upkeep:
        known = self._channel.intake.layout.schema
        if not (self._events or self._channel.intake.complete):
            unseen = sorted(self.names.difference(known.names))
            known = pa.schema([*known, *((name, pa.null()) for name in unseen)])
        schema = pa.schema(field for field in known if field.name in self.names)
        kept, self._kept = self._kept, None
        if kept and kept[1] == schema:
            upkeep = kept[0]
        else:
            self._require_all_events("A field changed its type" if kept else "An update failed")
            upkeep = self._start(known)
            upkeep.change(self._applied.table(schema))
        events = self._gathered.table(schema)
        upkeep.change(events)
        for batch in events.to_batches():
            self._applied.add(batch)
        if self._applied.total > KEPT_EVENTS:
            self._applied.forget()
        self._gathered, self._due = LatestRows(sys.maxsize), GATHERED_EVENTS
        self._kept = upkeep, schema
        return upkeep

    def _require_all_events(self, cause: str) -> None:
        if self._applied.total > KEPT_EVENTS:
            message = f"{cause} after more than {KEPT_EVENTS:,} events, and the view has stopped."
            failure = StreamError(message, hint="Declare the stream's types with `columns=`.")
            self._stop(failure)
            raise failure

    def _start(self, known: pa.Schema) -> Upkeep:
        shape = self._query.bind(known, self._executions("auto"))
        if not self.names >= set(shape.columns):
            hint = "Name the fields that it needs."
            raise QueryError("A view of a stream cannot read whole events.", hint=hint)
        return Upkeep(shape, self._executions, retracts=False)

    def _stop(self, failure: WorkbenchError) -> None:
        self._failure = self._failure or failure
        self._channel.set_taps([tap for tap in self._channel.taps if tap is not self])
        self._applied = self._gathered = LatestRows(0)
        self._kept = self._result = None

    def close(self) -> None:
        with self._stream.inbox.settled():
            self._stop(StreamError("The view has been closed."))
