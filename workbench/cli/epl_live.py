"""`workbench epl` over standard input or a growing file."""

import argparse
import contextlib
import itertools
import logging
import re
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from workbench.cli import aql_reading
from workbench.engine.errors import FileError, WorkbenchError
from workbench.engine.streams.epl.planning import outline_rules
from workbench.engine.streams.live.stream import Stream
from workbench.engine.streams.sources.choosing import follow, line_options
from workbench.engine.streams.sources.files import PipeReader
from workbench.engine.streams.sources.reader import Source
from workbench.engine.tables.files.writing.text import json_lines
from workbench.engine.tables.result import Result

CHECKPOINT_SECONDS, REPORT_SECONDS = 1, 0.2
REJECTS_A_REPORT = 20


def stream_name(rule: str, bind: dict[str, Any]) -> str:
    """The events go by whatever name the first rule reads."""
    return outline_rules(rule, bind)[0].stream or "events"


def with_flags(text: str) -> str:
    """
    >>> with_flags('Name the field with `time=`, or say `unit="s"`.')
    'Name the field with `--time`, or say `--unit s`.'
    """
    text = aql_reading.with_flags(text.replace("wb.sources.follow", "wb.read"))
    text = re.sub(r"`--type(?=`| \S+=)", "`--column", text)
    text = re.sub(r'`"(ms|us|ns)"`', r"`\1`", text)
    return re.sub(
        r'`(time|type|unit)=(?:"(\w+)")?`',
        lambda it: f"`--{it[1]} {it[2] or ''}".rstrip() + "`",
        text,
    )


def run(
    options: argparse.Namespace, text: str, bind: dict[str, Any], reading: dict[str, Any]
) -> None:
    source = _source(options, reading)
    # What the engine would log is said here in the terms of the shell.
    logging.getLogger("workbench").addHandler(_Warnings())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    stream = Stream(
        stream_name(text, bind),
        time=options.time,
        type=options.type,
        unit=options.unit,
        send=options.follow if options.send is None else options.send,
        keep=0,
        checkpoint=options.checkpoint,
        checkpoint_every=CHECKPOINT_SECONDS if options.checkpoint else None,
    )
    with _output(options.output) as output:
        watcher = _Watcher(stream, output)
        try:
            _define(stream, text, bind).subscribe(watcher.write, batches=True)
            attachment = stream.attach(source)
        except BaseException:
            stream.keeper.abandon()
            raise
        try:
            while not attachment.wait(REPORT_SECONDS):
                watcher.report()
            # With a checkpoint, the next run goes on with the windows that are open.
            if not options.checkpoint:
                stream.flush()
        finally:
            try:
                stream.close()
            finally:
                watcher.report()
                watcher.sum_up()
    if stream.rejected.total and not stream.entrance.accepted:
        raise WorkbenchError("Every event was rejected.", hint="See `--time` and `--unit`.")


def _define(stream: Stream, text: str, bind: dict[str, Any]) -> Any:
    rule = stream.rule(text, bind=bind)
    if others := stream.keeper.unclaimed:
        raise WorkbenchError(
            f"The checkpoint holds the rule `{others[0]}`, which is not among those given.",
            hint="Give the same rule, or another checkpoint.",
        )
    return rule


def _source(options: argparse.Namespace, reading: dict[str, Any]) -> Source:
    if options.format not in (None, "jsonl") or options.output_sep or options.output_decimal:
        raise FileError("A live run writes JSON Lines.", hint="For another format, replay a file.")
    for name in ("sheet", "skip", "footer", "zone"):
        if name in reading:
            raise FileError(f"`--{name}` does not apply to a live run.")
    if options.events is not None:
        return follow(options.events, **reading)
    if options.follow or sys.stdin.isatty():
        raise FileError(
            "There are no events.", hint="Name a file, or pipe them in without `--follow`."
        )
    return Source(PipeReader, "standard input", sys.stdin.fileno(), line_options(**reading))


@contextlib.contextmanager
def _output(path: str | None) -> Iterator[BinaryIO]:
    if path is None:
        yield sys.stdout.buffer
        return
    try:
        with Path(path).open("ab") as file:
            yield file
    except OSError as error:
        raise FileError(f"`{path}` cannot be written: {error.strerror}.") from None


class _Warnings(logging.Handler):
    """Rejects and failures are left to the watcher and to the exit."""

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if "stream.rejects()" not in text and "has stopped." not in text:
            _say(f"Warning: {text}")


class _Watcher:
    """Rows go to the output, and what was left out to standard error."""

    def __init__(self, stream: Stream, output: BinaryIO) -> None:
        self._stream, self._output = stream, output
        self._failure: OSError | None = None
        self._rejected = stream.rejected.total
        self._late = {name: rule.runner.late.total for name, rule in stream.rules.items()}

    def write(self, rows: Result) -> None:
        try:
            self._output.writelines(json_lines(rows.to_arrow()))
            self._output.flush()
        except OSError as error:
            # No checkpoint may claim that these rows were written.
            self._stream.keeper.abandon()
            self._failure = error

    def report(self) -> None:
        stream = self._stream
        if self._failure is not None:
            raise self._failure
        if new := stream.rejected.total - self._rejected:
            self._rejected += new
            latest = stream.rejected.read(new)
            for _, reason, event in itertools.islice(latest, REJECTS_A_REPORT):
                _say(f"Rejected: {with_flags(reason)} {event!r:.200}")
            if new > REJECTS_A_REPORT:
                _say(f"Rejected: {new - REJECTS_A_REPORT:,} more.")
        for name, rule in stream.rules.items():
            if (late := rule.runner.late.total) > self._late.get(name, 0):
                self._late[name] = late
                _say(f"Late: {late:,} so far, left out of `{name}`.")

    def sum_up(self) -> None:
        rejected, late = self._stream.rejected.total, sum(self._late.values())
        if rejected or late:
            _say(
                f"{self._stream.entrance.accepted:,} events, {rejected:,} rejected, {late:,} late."
            )
        report_actions(self._stream)


def report_actions(records: Any) -> None:
    """For a stream or a replay."""
    counts = records.counts
    if counts["unsent"]:
        _say(f"{counts['unsent']:,} actions were not sent. `--send` sends them.")
    if counts["failures"]:
        last = records.failures(last=1).to_list()[0]
        _say(f"{counts['failures']:,} actions failed. The last: {last['error']}")


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
