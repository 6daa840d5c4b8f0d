"""The sources of one stream, and the time that passes while all of them are idle."""

import atexit
import itertools
import logging
import threading
import time
import weakref
from typing import TYPE_CHECKING, Any

from workbench.engine.errors import StreamError, WorkbenchError
from workbench.engine.streams.epl.outline import Outline
from workbench.engine.streams.sources.attachment import Attachment
from workbench.engine.streams.sources.reader import Reader

if TYPE_CHECKING:
    from workbench.engine.streams.live.stream import Stream

# The watermarks of a quiet stream move in steps of this size.
STEP_SECONDS = 0.1

logger = logging.getLogger("workbench")


class Attachments:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self.by_name: dict[str, Attachment] = {}
        self._is_paused = False
        self._attaching, self._timing = threading.RLock(), threading.Lock()
        self._events = 0
        self._quiet = self._passed = 0.0
        self._looked_at: float | None = None
        self._reported: weakref.WeakSet[WorkbenchError] = weakref.WeakSet()
        stream.keeper.listeners.append(self._tell_saved)

    @property
    def active(self) -> list[Attachment]:
        return [each for each in list(self.by_name.values()) if each.is_active]

    def attach(self, reader: Reader, name: str | None) -> Attachment:
        stream = self._stream
        stream.inbox.refuse_in_subscriber("attach a source")
        with self._attaching:
            self._check(reader)
            name = name or self._name_for(reader)
            for other in self.active:
                if other.name == name or _are_alike(reader, other.reader):
                    other.stop()
            with stream.inbox.settled():
                self._check(reader)
                reader.open(stream, stream.keeper.positions.get(name))
                attachment = Attachment(stream, name, reader, is_paused=self._is_paused)
                self.by_name[name] = attachment
                with _registry_lock:
                    _attachments.add(attachment)
                attachment.start()
        return attachment

    def _check(self, reader: Reader) -> None:
        if self._stream.entrance.refusal is not None:
            raise self._stream.entrance.refusal
        for rule in self._stream.network.source.running if reader.is_live else ():
            _require_watermark(rule.outline, rule.name)

    def _name_for(self, reader: Reader) -> str:
        for name, other in self.by_name.items():
            if _are_alike(reader, other.reader):
                return name
        taken = {other.name for other in self.active}
        numbered = (f"{reader.name}_{number}" for number in itertools.count(2))
        return next(name for name in itertools.chain([reader.name], numbered) if name not in taken)

    def check_rule(self, outline: Outline, name: str) -> None:
        """For a new rule on the stream's own events."""
        if any(each.reader.is_live for each in self.active):
            _require_watermark(outline, name)

    def pause(self) -> None:
        self._is_paused = True
        for attachment in self.active:
            attachment.pause()

    def resume(self) -> None:
        self._is_paused = False
        for attachment in self.active:
            attachment.resume()

    def stop(self) -> None:
        for attachment in self.active:
            attachment.stop()

    def flush(self) -> None:
        for attachment in self.active:
            attachment.flush()

    def after_read(self) -> None:
        with self._timing:
            self._pass_idle_time()
            # No cell is running that these could be raised in.
            for error in list(self._stream.network.errors):
                if error not in self._reported:
                    self._reported.add(error)
                    logger.warning("%s", error)

    def _pass_idle_time(self) -> None:
        stream, now = self._stream, time.monotonic()
        if stream.entrance.accepted != self._events:
            self._events, self._looked_at = stream.entrance.accepted, None
            self._quiet = self._passed = 0.0
        if stream.inbox.size or not all(each.is_idle for each in self.active):
            self._looked_at = None
            return
        # A long gap was a pause, or a stall in which no one looked for events.
        if self._looked_at is not None:
            self._quiet += min(now - self._looked_at, STEP_SECONDS)
        self._looked_at = now
        if self._quiet >= self._passed + STEP_SECONDS:
            self._passed = self._quiet
            with stream.inbox.settled():
                if stream.entrance.accepted == self._events:
                    stream.pass_time(self._quiet, live=True)

    def _tell_saved(self, positions: dict[str, Any]) -> None:
        for name, attachment in list(self.by_name.items()):
            if name in positions:
                attachment.reader.saved(positions[name])


def _are_alike(reader: Reader, other: Reader) -> bool:
    return reader.identity is not None and reader.identity == other.identity


def _require_watermark(outline: Outline, name: str) -> None:
    if outline.delay is None:
        raise StreamError(
            f"The rule `{name}` needs a WATERMARK clause to read a live source.",
            hint="Add `WATERMARK 5s` to wait that long for events that come out of order, or"
            " `WATERMARK 0s` not to wait. Later events are left out and counted.",
        )


_attachments: weakref.WeakSet[Attachment] = weakref.WeakSet()
_registry_lock = threading.Lock()


def running() -> list[Attachment]:
    """Every source that is being read or is paused, also on streams that no variable holds."""
    with _registry_lock:
        return [attachment for attachment in _attachments if attachment.is_active]


def take_over(stream: Stream) -> None:
    """Stop the sources of older streams with this name or checkpoint, as when a cell runs again."""
    path = stream.keeper.path
    for older in {attachment.stream for attachment in running()}:
        shares_file = path is not None and older.keeper.path == path
        if older.name != stream.name and not shares_file:
            continue
        names = ", ".join(f"`{each.name}`" for each in older.attachments.active)
        older.attachments.stop()
        logger.warning(
            "The earlier stream `%s` has stopped reading %s. Streams that are to run side by side"
            " need names and checkpoints of their own.",
            older.name,
            names,
        )
        if shares_file:
            older.keeper.hand_over()


@atexit.register
def _stop_all() -> None:
    """A thread must not be in the middle of a kernel when Python shuts down."""
    for attachment in running():
        attachment.stop()
