"""The rules of a stream, and how a batch passes through them and on to the rules that they feed."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

import numpy as np
import pyarrow as pa

from workbench.engine.errors import QueryError, StreamError, WorkbenchError
from workbench.engine.streams import chaining
from workbench.engine.streams.actions.dispatcher import Dispatcher
from workbench.engine.streams.epl.fields import Layout
from workbench.engine.streams.epl.keywords import MICROSECONDS
from workbench.engine.streams.epl.planning import plan_rule
from workbench.engine.streams.live.intake import Batch, Intake, Reject
from workbench.engine.streams.live.rule import Rule
from workbench.engine.streams.live.runner import BEFORE_ALL
from workbench.engine.streams.running.machine import END_OF_TIME
from workbench.engine.streams.times import Clock, as_datetime

# A field that this many events have lacked is probably misspelt.
EVENTS_WITHOUT_A_FIELD = 1000

logger = logging.getLogger("workbench")


class Tap(Protocol):
    """Gets each batch of events, with at least the fields in `names`."""

    names: set[str]

    def take(self, events: pa.RecordBatch) -> None: ...


class Channel:
    """The stream's own events, or the rows of one of its rules, with the rules that read them."""

    def __init__(self, intake: Intake) -> None:
        self.intake = intake
        self.rules: list[Rule] = []
        self.taps: list[Tap] = []

    def set_taps(self, taps: list[Tap]) -> None:
        self.taps = taps
        self.set_rules(self.rules)

    def set_rules(self, rules: list[Rule]) -> None:
        self.rules = rules
        plans = [rule.runner.plan for rule in rules]
        names = {name for plan in plans for name in plan.used_names}
        names.update(*(tap.names for tap in self.taps))
        self.intake.want(None if any(plan.reads_everything for plan in plans) else names)
        self.intake.misfits = self._misfits

    def _misfits(self, layout: Layout) -> int:
        """How many of the rules could not read such events."""
        count = 0
        for rule in self.running:
            try:
                plan_rule(rule.outline, layout)
            except QueryError:
                count += 1
        return count

    @property
    def running(self) -> list[Rule]:
        return [rule for rule in self.rules if rule.error is None]


class Network:
    """`errors` has what stopped a rule, until someone raises it."""

    def __init__(
        self, clock: Clock, intake: Intake, reject: Reject, dispatcher: Dispatcher
    ) -> None:
        self._clock, self._reject, self._dispatcher = clock, reject, dispatcher
        self.source = Channel(intake)
        self.outputs: dict[str, Channel] = {}
        self.rules: dict[str, Rule] = {}
        self.errors: list[WorkbenchError] = []
        self._warned: set[tuple[str, str]] = set()

    def output_of(self, name: str) -> Channel:
        if name not in self.outputs:
            plan = self.rules[name].runner.plan
            names = [*plan.columns, self._clock.type]
            declared = None if plan.reads_everything else pa.schema(dict.fromkeys(names, pa.null()))
            self.outputs[name] = Channel(Intake(self._clock, self._reject, declared))
        return self.outputs[name]

    def upstream_of(self, name: str) -> str | None:
        feeders = (
            feeder
            for feeder, channel in self.outputs.items()
            if self.rules.get(name) in channel.rules
        )
        return next(feeders, None)

    def add(self, rule: Rule, channel: Channel) -> None:
        if rule.name in self.rules:
            self.remove(rule.name)
        if (output := self.outputs.get(rule.name)) is not None and not output.rules:
            del self.outputs[rule.name]
        self.rules[rule.name] = rule
        channel.set_rules([*channel.rules, rule])

    def remove(self, name: str) -> None:
        rule = self.rules.pop(name)
        rule.is_stopped = True
        self._warned = {warning for warning in self._warned if warning[0] != name}
        for channel in (self.source, *self.outputs.values()):
            if rule in channel.rules:
                channel.set_rules([other for other in channel.rules if other is not rule])

    def take(self, channel: Channel, batch: Batch, send: bool) -> None:
        if not len(batch.ticks):
            return
        for tap in channel.taps:
            tap.take(batch.table)
        for rule in channel.running:
            self._run(rule, lambda rule: self._take(rule, channel.intake, batch), send)

    def _take(self, rule: Rule, intake: Intake, batch: Batch) -> Iterator[pa.RecordBatch]:
        runner = rule.runner
        if runner.schema is not intake.schema:
            runner.adapt(intake.layout, intake.schema)
            self._warn_of_slips(rule, intake.layout.schema.names)
        late_before = runner.late.total
        rule.events += len(batch.ticks)
        yield from runner.take(batch)
        if runner.late.total > late_before:
            self._warn_of_a_leap(rule, int(batch.ticks.min()))
        if runner.plan.unseen and rule.events >= EVENTS_WITHOUT_A_FIELD:
            fields = ", ".join(f"`{name}`" for name in rule.unseen_fields)
            self._warn(
                rule, "unseen", f"reads {fields}, which none of {rule.events:,} events has had."
            )

    def _warn_of_slips(self, rule: Rule, known: list[str]) -> None:
        """Not an error, as `item` may well be a field still to come beside `time`."""
        for name in rule.unseen_fields:
            letters = sorted(name.lower())
            for other in (other for other in known if sorted(other.lower()) == letters):
                text = f"reads `{name}`, which no event has had so far. Did you mean `{other}`?"
                self._warn(rule, f"slip {name}", text)

    def _warn_of_a_leap(self, rule: Rule, earliest: int) -> None:
        runner, scale = rule.runner, rule.runner.plan.ticks_a_microsecond
        if runner.watermark - earliest > MICROSECONDS["d"] * scale:
            late, newest = (
                f"{as_datetime(t // scale):%Y-%m-%d %H:%M}" for t in (earliest, runner.newest)
            )
            text = f"left out an event of {late} as late, having seen one of {newest}."
            self._warn(rule, "leap", f"{text} If that date is wrong, define the rule again.")

    def _warn(self, rule: Rule, topic: str, text: str) -> None:
        if (rule.name, topic) not in self._warned:
            self._warned.add((rule.name, topic))
            logger.warning("The rule `%s` %s", rule.name, text)

    def advance(self, channel: Channel, watermark_of: Callable[[Rule], int], send: bool) -> None:
        for rule in channel.running:
            self._run(rule, lambda rule: self._advance(rule, watermark_of(rule)), send)

    def _advance(self, rule: Rule, watermark: int) -> Iterator[pa.RecordBatch]:
        if watermark == END_OF_TIME and rule.events and rule.runner.plan.unseen:
            raise next(iter(rule.runner.plan.unseen.values()))
        return rule.runner.advance(watermark)

    def _run(
        self, rule: Rule, work: Callable[[Rule], Iterable[pa.RecordBatch]], send: bool
    ) -> None:
        output = self.outputs.get(rule.name)
        try:
            for rows in work(rule):
                rule.publish(rows)
                chaining.act(self._dispatcher, rule.name, rule.outline, pa.table(rows), send)
                if output is not None and output.rules:
                    self._feed(output, rule, rows, send)
        except WorkbenchError as error:
            self._stop(rule, error)
        except BaseException as error:
            failure = StreamError(f"The rule was stopped in the middle of a batch by {error!r}.")
            failure.__cause__ = error
            self._stop(rule, failure)
            if not isinstance(error, Exception):
                raise
        watermark = rule.runner.watermark
        if (
            output is not None
            and rule.error is None
            and watermark != BEFORE_ALL
            and not output.intake.is_fresh
        ):
            self.advance(output, lambda later: _delayed(watermark, later), send)

    def _feed(self, output: Channel, rule: Rule, rows: pa.RecordBatch, send: bool) -> None:
        if output.intake.is_fresh and rule.runner.plan.ticks_a_microsecond > 1:
            output.intake.count_nanoseconds()
        events = chaining.as_events(
            rule.name, rule.outline, pa.table(rows), self._clock
        ).to_batches()[0]
        ticks = events.column(self._clock.time).to_numpy().view(np.int64)
        was_complete = output.intake.complete
        batch = output.intake.from_table(events, ticks)
        output.intake.complete = was_complete
        self.take(output, batch, send)

    def _stop(self, rule: Rule, error: WorkbenchError) -> None:
        error.hint = (
            f"{error.hint}\n\nThe rule `{rule.name}` has stopped. Other rules go on.".lstrip()
        )
        rule.error = error
        self.errors.append(error)


def _delayed(watermark: int, rule: Rule) -> int:
    return watermark if watermark == END_OF_TIME else watermark - rule.runner.delay
