"""When a stream writes its checkpoint, and how it resumes from one."""

import contextlib
import logging
import os
import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from workbench.engine.errors import FileError, StreamError, WorkbenchError
from workbench.engine.streams.epl.outline import Outline
from workbench.engine.streams.epl.planning import outline_rules
from workbench.engine.streams.live import checkpoints, options
from workbench.engine.streams.live.checkpoints import Saved
from workbench.engine.streams.live.rule import Rule

if TYPE_CHECKING:
    from workbench.engine.streams.live.stream import Stream

logger = logging.getLogger("workbench")


class Keeper:
    """A saved rule resumes at once, unless it needs bound values. Then it is `dormant` until it is
    defined again, and the stream takes no events meanwhile.

    `positions` has a JSON value for each source, and `listeners` get those that were saved.
    """

    def __init__(self, stream: Stream, path: str | os.PathLike[str] | None, every: Any) -> None:
        self._stream = stream
        self.path = None if path is None else _as_path(path)
        self._seconds = None if every is None else options.seconds(every, "checkpoint_every")
        if self._seconds and self.path is None:
            raise StreamError("`checkpoint_every` needs a file, given as `checkpoint`.")
        self.positions: dict[str, Any] = {}
        self.listeners: list[Callable[[dict[str, Any]], None]] = []
        self.dormant: dict[str, Saved] = {}
        self.failure: WorkbenchError | None = None
        self._unclaimed: set[str] = set()
        self._outputs: dict[str, Saved] = {}
        self._writing = threading.Lock()
        self._stopped = threading.Event()
        self._was_flushed: bool | None = None
        self._is_abandoned = False

    def start(self) -> None:
        if self.path is None:
            return
        if self.path.exists():
            self._resume(checkpoints.read(self.path))
        elif not self.path.parent.is_dir():
            raise FileError(f"There is no folder `{self.path.parent}` to write in.")
        # A stream that is made again, as when a cell runs twice, takes the file over.
        if (previous := _writers.pop(self.path, None)) is not None:
            previous.abandon()
        _writers[self.path] = self
        if self._seconds:
            threading.Thread(
                target=self._save_regularly, name="workbench-checkpoint", daemon=True
            ).start()

    def stop(self, *, was_flushed: bool) -> None:
        if not self._stopped.is_set():
            self._stopped.set()
            self._was_flushed = was_flushed
            if self.path is not None:
                self.save(None)
                if _writers.get(self.path) is self:
                    del _writers[self.path]

    def hand_over(self) -> None:
        """Save for the stream that takes the file over, unless the user has deleted it."""
        if self.path is not None and self.path.exists():
            # After a failure, the new stream goes on from the last good checkpoint.
            with contextlib.suppress(WorkbenchError):
                self.stop(was_flushed=self._stream.is_ended)
        self.abandon()

    def abandon(self) -> None:
        """Write to the stream's file no more, not even when it closes."""
        self._stopped.set()
        self._is_abandoned = True

    @property
    def unclaimed(self) -> list[str]:
        """The saved rules that have not been defined again."""
        return sorted({*self._unclaimed, *self.dormant})

    def _save_regularly(self) -> None:
        saved_at = None
        while not self._stopped.wait(self._seconds):
            stream = self._stream
            progress = [
                (rule, rule.events, rule.runner.watermark) for rule in stream.rules.values()
            ]
            now = progress, dict(self.positions), stream.is_ended
            try:
                if now != saved_at:
                    self.save(None)
                saved_at, self.failure = now, None
            except WorkbenchError as error:
                if self.failure is None:
                    logger.warning("The stream `%s` has no new checkpoint. %s", stream.name, error)
                self.failure = error

    def save_on_demand(self, path: str | os.PathLike[str] | None) -> Path:
        if self._is_abandoned and path is None:
            message = f"A newer stream has taken `{self.path}` over."
            raise StreamError(message, hint="Name another file: `stream.checkpoint(path)`.")
        return self.save(path)

    def save(self, path: str | os.PathLike[str] | None) -> Path:
        target = self.path if path is None else _as_path(path)
        if target is None:
            raise StreamError(
                "Say where: `stream.checkpoint(path)`, or `wb.Stream(checkpoint=path)`."
            )
        if self._stream.inbox.is_worker:
            raise StreamError(
                "A subscriber cannot write a checkpoint.", hint="Use `checkpoint_every`."
            )
        with self._writing:
            with self._stream.inbox.settled():
                if self._is_abandoned and path is None:
                    return target
                saved = self._snapshot()
            # After a restart, the rows from before the checkpoint fire no actions again.
            self._stream.dispatcher.drain()
            checkpoints.write(saved, target)
        for listener in list(self.listeners) if target == self.path else ():
            listener(saved.values["positions"])
        return target

    def _snapshot(self) -> Saved:
        stream, network = self._stream, self._stream.network
        for rule in network.rules.values():
            if rule.error is not None:
                raise StreamError(
                    f"The rule `{rule.name}` has failed, so a checkpoint would skip its events.",
                    hint="Define it again, or remove it.",
                )
        values = {
            "clock": list(stream.clock),
            "flushed": stream.is_ended if self._was_flushed is None else self._was_flushed,
            "positions": dict(self.positions),
            "events": stream.entrance.accepted - stream.inbox.size,
            "dropped": stream.entrance.dropped,
            "rejected": stream.rejected.total,
        }
        rules = {
            name: checkpoints.save_rule(rule, network.upstream_of(name))
            for name, rule in network.rules.items()
        }
        outputs = {
            name: checkpoints.save_intake(output.intake) for name, output in network.outputs.items()
        }
        parts = {
            "source": checkpoints.save_intake(network.source.intake),
            "outputs": Saved(parts=self._outputs | outputs),
            "rules": Saved(parts=rules | self.dormant),
        }
        return Saved(values, {"rejects": stream.rejects().to_arrow()}, parts)

    def _resume(self, saved: Saved) -> None:
        stream, values = self._stream, saved.values
        if values["clock"] != list(stream.clock):
            time, type, unit = values["clock"]
            message = f"`{self.path}` was saved with {time=}, {type=} and {unit=}."
            raise StreamError(message, hint="Give the same, or another file.")
        intake = stream.network.source.intake
        checkpoints.resume_intake(intake, saved.parts["source"], stream.clock)
        if intake.time_type.unit == "ns":
            stream.entrance.count_nanoseconds()
        stream.entrance.is_untouched = False
        stream.entrance.accepted, stream.entrance.dropped = values["events"], values["dropped"]
        rejects: pa.Table = saved.tables["rejects"]
        stream.rejected.add(
            (tuple(row.values()) for row in rejects.to_pylist()), values["rejected"]
        )
        self.positions, self._outputs = values["positions"], saved.parts["outputs"].parts
        self.dormant = saved.parts["rules"].parts
        self._wake_all()
        if values["flushed"]:
            stream.end()

    def _wake_all(self) -> None:
        """Resume each rule that needs no bound values, once the rule that feeds it is there."""
        for _ in list(self.dormant):
            for name, saved in list(self.dormant.items()):
                if not saved.values["binds"] and saved.values["upstream"] not in self.dormant:
                    (outline,) = outline_rules(saved.values["text"], None)
                    self._wake(outline, name)
                    self._unclaimed.add(name)
        self._stream.entrance.set_floor()
        if not self._stream.is_ended:
            self._stream.entrance.refusal = self._missing_rules()

    def _wake(self, outline: Outline, name: str) -> Rule:
        stream, saved = self._stream, self.dormant[name]
        upstream = saved.values["upstream"]
        if upstream in self._outputs:
            intake = stream.network.output_of(upstream).intake
            checkpoints.resume_intake(intake, self._outputs.pop(upstream), stream.clock)
        rule = stream.define(
            outline, name, upstream, lambda rule: checkpoints.resume_rule(rule, saved, stream.clock)
        )
        del self.dormant[name]
        return rule

    def _saved_name(self, outline: Outline, name: str | None) -> str | None:
        texts = {key: saved.values["text"] for key, saved in self.dormant.items()}
        texts |= {
            key: rule.text for key, rule in self._stream.rules.items() if key in self._unclaimed
        }
        return next(
            (
                key
                for key, text in texts.items()
                if text == outline.own_text and name in (None, key)
            ),
            None,
        )

    def knows(self, outline: Outline) -> bool:
        return self._saved_name(outline, None) is not None

    def claim(self, outline: Outline, name: str | None) -> Rule | None:
        """The saved rule with this text, the first time that it is defined again."""
        if (name := self._saved_name(outline, name)) is None:
            return None
        if name in self.dormant:
            if (upstream := self.dormant[name].values["upstream"]) in self.dormant:
                raise StreamError(f"Define the rule `{upstream}` before `{name}`, which it feeds.")
            self._wake(outline, name)
        self.forget(name)
        return self._stream[name]

    def forget(self, name: str) -> None:
        self.dormant.pop(name, None)
        self._unclaimed.discard(name)
        self._wake_all()

    def require_all_rules(self) -> None:
        if (missing := self._missing_rules()) is not None:
            raise missing

    def _missing_rules(self) -> StreamError | None:
        waiting = [name for name, saved in self.dormant.items() if saved.values["binds"]]
        if not waiting:
            return None
        binds = ", ".join(f"`@{bind}`" for bind in self.dormant[waiting[0]].values["binds"])
        return StreamError(
            f"The saved rule `{waiting[0]}` needs {binds}, which a checkpoint does not hold.",
            hint=f"Define it again with `stream.rule(text, bind=...)`,"
            f" or `stream.remove({waiting[0]!r})`.",
        )


_writers: weakref.WeakValueDictionary[Path, Keeper] = weakref.WeakValueDictionary()


def _as_path(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise StreamError(f"A checkpoint's place must be a path, not a {type(path).__name__}.")
    return Path(path).expanduser().resolve()
