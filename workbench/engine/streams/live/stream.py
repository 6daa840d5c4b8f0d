"""A live stream of events, with any number of rules."""

import datetime
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

from workbench.engine.errors import QueryError, StreamError, suggest
from workbench.engine.streams.actions import Outlets
from workbench.engine.streams.actions.dispatcher import Dispatcher
from workbench.engine.streams.chaining import ANY_STREAM, unused_name
from workbench.engine.streams.epl.outline import Outline
from workbench.engine.streams.epl.planning import outline_rules
from workbench.engine.streams.live import options
from workbench.engine.streams.live.entrance import Entrance
from workbench.engine.streams.live.intake import Intake
from workbench.engine.streams.live.keeper import Keeper
from workbench.engine.streams.live.ledger import Ledger
from workbench.engine.streams.live.network import Network
from workbench.engine.streams.live.rule import Rule
from workbench.engine.streams.live.runner import BEFORE_ALL, Runner
from workbench.engine.streams.running.machine import END_OF_TIME
from workbench.engine.streams.sources.attachment import Attachment
from workbench.engine.streams.sources.attachments import Attachments, take_over
from workbench.engine.streams.sources.choosing import reader_for
from workbench.engine.streams.times import LAST_TICK, Clock


class Stream(Ledger):
    """Events go in, and each rule gives rows. Any thread may call any method.

    `time` and `type` name fields, and `unit` says what a time counts if it is a number.
    Actions leave the machine for an attached live source, always with `send=True`, and never with
    `send=False`. `overflow` is "block" or "drop", for when `buffer` events are waiting. Each rule
    keeps its last `keep` rows. If the file `checkpoint` exists, the stream resumes from it.

    >>> logins = Stream("logins")
    >>> rule = logins.rule("SELECT COUNT(*) AS n PATTERN SEQ(failed{2}) WITHIN 1m GROUP BY user")
    >>> for second in (1, 2):
    ...     logins.push({"timestamp": f"2026-03-02T10:00:0{second}", "type": "failed", "user": "a"})
    >>> [(row["user"], row["n"]) for row in rule.results().to_list()]
    [('a', 2)]
    """

    def __init__(
        self,
        name: str = "events",
        *,
        time: str = "timestamp",
        type: str = "type",
        unit: str | None = None,
        columns: Any = None,
        send: bool | None = None,
        outlets: Outlets | None = None,
        buffer: int = 100_000,
        overflow: str = "block",
        keep: int = 1_000_000,
        checkpoint: str | os.PathLike[str] | None = None,
        checkpoint_every: float | str | datetime.timedelta | None = None,
    ) -> None:
        super().__init__()
        self.name = options.name_of(name, "stream")
        self.keep = options.count(keep, "keep", least=0)
        self.clock = Clock(time, type, unit).checked()
        self.send = options.choice(send, "send", (None, True, False))
        self.dispatcher = Dispatcher(outlets)
        intake = Intake(self.clock, self.reject, options.declared(columns))
        self.network = Network(self.clock, intake, self.reject, self.dispatcher)
        drops = options.choice(overflow, "overflow", ("block", "drop")) == "drop"
        capacity = options.count(buffer, "buffer", least=1)
        self.entrance = Entrance(
            self.clock, self.network, self.reject, capacity=capacity, drops=drops, send=send
        )
        self.inbox = self.entrance.inbox
        self.is_ended = False
        self.keeper = Keeper(self, checkpoint, checkpoint_every)
        self.attachments = Attachments(self)
        take_over(self)
        self.keeper.start()

    def rule(
        self, text: str, *, bind: Mapping[str, Any] | None = None, name: str | None = None
    ) -> Rule:
        """Add a rule, in the place of any with its name. `name` is for one whose text has none.

        It sees the events from now on. Of several rules in one text, the last is returned.
        """
        outlines = outline_rules(text, bind)
        with self.inbox.settled("add a rule"):
            if self.is_ended and not self.keeper.knows(outlines[-1]):
                raise self._ended()
            names = [None] * (len(outlines) - 1) + [name and options.name_of(name, "rule")]
            rules = [
                self._add(outline, outline.name or given)
                for outline, given in zip(outlines, names, strict=True)
            ]
            self.entrance.set_floor()
        return rules[-1]

    def _add(self, outline: Outline, name: str | None) -> Rule:
        if (resumed := self.keeper.claim(outline, name)) is not None:
            return resumed
        name = name or unused_name({*self.network.rules, *self.keeper.dormant})
        upstream = self._upstream(outline, name)
        if upstream is None:
            self.attachments.check_rule(outline, name)
        rule = self.define(outline, name, upstream)
        self.keeper.forget(name)
        return rule

    def define(
        self,
        outline: Outline,
        name: str,
        upstream: str | None,
        prepare: Callable[[Rule], None] | None = None,
    ) -> Rule:
        channel = self.network.source if upstream is None else self.network.output_of(upstream)

        def reject(event: Any, reason: str) -> None:
            self.reject(event, f"The rule `{name}` left it out. {reason}")

        rule = Rule(name, outline, Runner(outline, channel.intake.layout, reject), self)
        if prepare is not None:
            prepare(rule)
        self.network.add(rule, channel)
        return rule

    def _upstream(self, outline: Outline, name: str) -> str | None:
        """The rule whose rows this one reads, if it does not read the stream's events."""
        wanted, rules = outline.stream, self.network.rules
        if wanted is None or wanted == self.name or (wanted in ANY_STREAM and wanted not in rules):
            return None
        assert outline.syntax.stream is not None
        span = outline.syntax.stream.span
        if wanted not in rules:
            hint = (
                f"Write `FROM {self.name}`, or no FROM. {suggest(wanted, rules, 'rules')}".rstrip()
            )
            message = f"`{wanted}` is neither this stream nor one of its rules."
            raise QueryError(message, span, hint=hint).locate(outline.text)
        feeder: str | None = wanted
        while feeder is not None:
            if feeder == name:
                raise QueryError(f"The rule `{name}` would feed itself.", span).locate(outline.text)
            feeder = self.network.upstream_of(feeder)
        return wanted

    def __getitem__(self, name: str) -> Rule:
        rules = self.rules
        if name not in rules:
            hint = suggest(str(name), rules, "rules")
            raise StreamError(f"The stream `{self.name}` has no rule `{name}`.", hint=hint)
        return rules[name]

    def remove(self, name: str) -> None:
        """Take a rule off the stream, with its open windows and attempts."""
        with self.inbox.settled():
            if name not in self.keeper.dormant:
                self.network.remove(self[name].name)
            self.keeper.forget(name)
            self.entrance.set_floor()

    def push(self, events: Any) -> None:
        """Take one event, as a dict, or the rows of any source in their order."""
        if type(events) is dict or isinstance(events, Mapping):
            self.entrance.push_one(events)
        else:
            self.entrance.push_many(events)
        if self.network.errors:
            self.raise_new_error()

    def attach(self, source: Any, *, name: str | None = None) -> Attachment:
        """Read an iterator, an async iterator, a growing file or one of `wb.sources` on a thread.

        It takes the place of a source with the same name, or of one that reads the same thing.
        """
        name = None if name is None else options.name_of(name, "source")
        return self.attachments.attach(reader_for(source), name)

    @property
    def sources(self) -> dict[str, Attachment]:
        return dict(self.attachments.by_name)

    def pause(self) -> None:
        """Pause every source, also those that are attached before `resume`."""
        self.attachments.pause()

    def resume(self) -> None:
        self.attachments.resume()

    def advance(self, time: Any) -> None:
        """Move every rule's watermark to `time`, so that a quiet stream closes its windows."""
        try:
            ticks = self.clock.microseconds(time) * self.entrance.scale
        except ValueError:
            raise StreamError(f"{time!r:.60} is not a time.") from None
        self._move(lambda rule: min(ticks, LAST_TICK), send=bool(self.send))
        self.raise_new_error()

    def pass_time(self, seconds: float, *, live: bool) -> None:
        """Move the watermarks as if the newest event were `seconds` newer."""
        ticks = round(seconds * 1e6) * self.entrance.scale

        def watermark(rule: Rule) -> int:
            runner = rule.runner
            return (
                BEFORE_ALL if runner.newest == BEFORE_ALL else runner.newest + ticks - runner.delay
            )

        self._move(watermark, send=live if self.send is None else self.send)

    def follow_clock(self, microseconds: int) -> None:
        """Move the watermarks as if an event of this time had come from history."""
        ticks = microseconds * self.entrance.scale
        self._move(lambda rule: ticks - rule.runner.delay, send=bool(self.send))

    def _move(self, watermark: Callable[[Rule], int], *, send: bool) -> None:
        with self.inbox.settled("move the watermark"), self.inbox.working():
            if self.entrance.refusal is not None:
                raise self.entrance.refusal
            self.entrance.is_untouched = False
            self.network.advance(self.network.source, watermark, send)
            self.entrance.set_floor()

    def flush(self) -> None:
        """End the stream: sources stop, open windows give their rows, and actions finish."""
        self.inbox.refuse_in_subscriber("flush its stream")
        self.attachments.flush()
        with self.inbox.settled():
            if not self.is_ended:
                self.keeper.require_all_rules()
                self.end()
                with self.inbox.settled(), self.inbox.working():
                    self.network.advance(
                        self.network.source, lambda rule: END_OF_TIME, bool(self.send)
                    )
        self.dispatcher.drain()
        self.raise_new_error()

    def end(self) -> None:
        with self.inbox.gate:
            self.is_ended, self.entrance.refusal = True, self._ended()

    def _ended(self) -> StreamError:
        message = f"The stream `{self.name}` has ended: it was flushed or closed."
        return StreamError(message, hint="Make a new `wb.Stream`.")

    def close(self) -> None:
        """Stop without a flush: open windows stay open, in the checkpoint if there is one."""
        self.inbox.refuse_in_subscriber("close its stream")
        self.attachments.stop()
        with self.inbox.settled():
            was_flushed = self.is_ended
            self.end()
        try:
            self.keeper.stop(was_flushed=was_flushed)
        finally:
            self.dispatcher.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def checkpoint(self, path: str | os.PathLike[str] | None = None) -> Path:
        """Save all state and the sources' positions, by default to the stream's own file."""
        return self.keeper.save_on_demand(path)

    def raise_new_error(self) -> None:
        if self.network.errors and not self.inbox.is_worker:
            raise self.network.errors.pop(0)

    def __repr__(self) -> str:
        rules = ", ".join(self.rules) or "no rules"
        return f"<Stream {self.name}: {self.entrance.accepted:,} events, {rules}>"
