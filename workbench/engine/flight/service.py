"""What a server does, whichever way a request reaches it."""

import contextlib
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from workbench.engine.columns.threads import POLL_SECONDS
from workbench.engine.errors import LimitError, RemoteError, TimedOut
from workbench.engine.flight import reading
from workbench.engine.flight.catalog import ClosedCatalog, readable
from workbench.engine.flight.commands import FORMS, Command, Part, Put, Query, Read
from workbench.engine.flight.failures import Refused, public
from workbench.engine.flight.limits import Limits, size_text
from workbench.engine.flight.published import Published
from workbench.engine.flight.reading import Rows
from workbench.engine.flight.uploads import Storage
from workbench.engine.jobs import Job, current_job
from workbench.engine.remote import wire
from workbench.engine.remote.task import Task, malformed
from workbench.engine.tables.source import Source
from workbench.engine.workspace import Workspace

# A result waits for its ticket for this long, and all of them fill this share of the memory limit.
HOLD_SECONDS = 60
HELD_SHARE = 0.25
MOST_HELD = 256


@dataclass
class RemoteJob(Job):
    """A job that is cancelled once `is_abandoned`, which only the call's own thread may ask."""

    is_abandoned: Callable[[], bool] = bool
    _thread: int = field(default_factory=threading.get_ident)

    def check(self) -> None:
        if threading.get_ident() == self._thread and self.is_abandoned():
            self.cancel()
        super().check()


class Service:
    """Its methods run inside a job from `job`."""

    def __init__(self, workspace: Workspace, limits: Limits, uploads: str) -> None:
        self.limits = limits
        self.is_closed = False
        self._workspace = workspace
        self._storage = Storage(limits)
        self.published = Published(uploads, self._storage)
        self._turns = threading.Semaphore(limits.queries)
        self._held: dict[str, tuple[float, int, Rows]] = {}
        self._held_lock = threading.Lock()

    def job(self, command: Command | None, is_abandoned: Callable[[], bool]) -> Job:
        is_transfer = isinstance(command, (Read, Put))
        return RemoteJob(
            self._workspace.threads,
            self._workspace.memory_limit,
            self.limits.transfer_timeout if is_transfer else self.limits.timeout,
            largest_result=None if is_transfer else self.limits.result,
            is_abandoned=lambda: self.is_closed or is_abandoned(),
        )

    def outline(self, name: str, table: Source) -> Rows:
        """For a listing. A table that cannot be read has no columns there, and hides no other."""
        current_job().check()
        try:
            return reading.read(table, Read(name))
        except Exception as error:
            public(error)  # which logs it
            return Rows(pa.schema([]), [], None)

    def rows(self, command: Command) -> Rows:
        if isinstance(command, Read):
            return reading.read(self.published.find(command.table), command)
        if isinstance(command, Query):
            with self._held_lock:
                held = self._held.pop(command.held or "", None)
            return self._answer(command) if held is None else held[2]
        if isinstance(command, Part):
            return self._part(command)
        raise Refused("That command is for an upload.", hint=FORMS)

    def hold(self, rows: Rows) -> str:
        """Keep a result for a while, so that describing it and fetching it take one run."""
        key, size = secrets.token_hex(16), sum(it.get_total_buffer_size() for it in rows.parts)
        with self._held_lock:
            self._held[key] = time.monotonic() + HOLD_SECONDS, size, rows
        self.release_held()
        return key

    def release_held(self) -> None:
        """Those that waited too long or do not fit. Their tickets then run the query again."""
        room, now = self._workspace.memory_limit * HELD_SHARE, time.monotonic()
        with self._held_lock:
            for kept, (key, (expires, size, _)) in enumerate(reversed([*self._held.items()])):
                room -= size
                if expires < now or kept >= MOST_HELD or (room < 0 and kept) or self.is_closed:
                    del self._held[key]

    def put(
        self, command: Put, schema: pa.Schema, batches: Iterable[pa.RecordBatch], *, is_local: bool
    ) -> None:
        """Nothing changes unless `batches` ends without an error."""
        self.published.check_upload(command.table)
        upload = self._storage.receive(schema, batches, is_aligned=is_local)
        try:
            if command.rows not in (None, len(upload.table)):
                message = f"The upload ended after {len(upload.table):,} of {command.rows:,} rows."
                raise Refused(message)
            self.published.keep(command.table, upload)
        except BaseException:
            self._storage.release(upload.size)
            raise

    def _answer(self, query: Query) -> Rows:
        catalog = ClosedCatalog(self.published.tables, query.bind)
        with self._turn():
            result = self._workspace.run_closed(
                query.text, catalog, current_job(), cache=query.cache
            )
        return Rows.of(self._within_limit(result.to_arrow()), bare=result.bare)

    def _part(self, part: Part) -> Rows:
        table = self.published.find(part.table)
        unfit = malformed()
        try:
            task = Task.from_bytes(part.task)
        except RemoteError:
            raise Refused(unfit.message, hint=unfit.hint) from None
        try:
            with self._turn():
                tables = self._workspace.run_task(task, readable(table))
        except RemoteError as error:  # any other could be about where the table is
            if error.message == unfit.message:
                raise Refused(unfit.message, hint=unfit.hint) from None
            raise
        packed = np.frombuffer(wire.pack(tables), np.uint8)
        return Rows.of(self._within_limit(pa.table({"packed": packed})))

    def _within_limit(self, table: pa.Table) -> pa.Table:
        limit = self.limits.result
        # The first is quick to find, but counts all of a buffer that is only partly used.
        if table.get_total_buffer_size() > limit and table.nbytes > limit:
            message = f"The result is larger than the server's limit of {size_text(limit)}."
            raise LimitError(message, hint="Filter or aggregate it, or read the table itself.")
        return table

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        try:
            while not self._turns.acquire(timeout=POLL_SECONDS):
                current_job().check()
        except TimedOut as error:
            raise TimedOut(error.message, hint="It was waiting for other queries.") from None
        try:
            yield
        finally:
            self._turns.release()
