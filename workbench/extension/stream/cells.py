"""Runs `%%epl` cells, and remembers the live rules of each so that the next run replaces them."""

import weakref
from collections import ChainMap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import workbench
from workbench.engine.errors import QueryError, WorkbenchError, suggest
from workbench.engine.jobs import ProgressListener
from workbench.engine.streams.chaining import ANY_STREAM
from workbench.engine.streams.epl.outline import Outline
from workbench.engine.streams.epl.planning import outline_rules
from workbench.engine.streams.history import Replay
from workbench.engine.streams.live.rule import Rule
from workbench.engine.streams.live.stream import Stream
from workbench.extension.stream.inputs import find_input, input_names
from workbench.extension.stream.options import Options


class RuleCell:
    def __init__(self) -> None:
        # Weak, so that a cell does not keep a deleted stream alive.
        self._rules: weakref.WeakSet[Rule] = weakref.WeakSet()

    def run(
        self, text: str, options: Options, variables: Mapping[str, Any], progress: ProgressListener
    ) -> Rule | Replay:
        earlier = [rule for rule in self._rules if not rule.is_stopped]
        outcome: Rule | Replay
        try:
            outlines = outline_rules(text, variables)
            source = _input(outlines[0], options, variables)
            if isinstance(source, Stream | Rule):
                _refuse_replay_options(options)
                defined = self._define(source, outlines, variables, earlier)
                outcome = defined[-1]
            else:
                defined = []
                outcome = _replay(source, outlines[0], options, variables, progress)
        except WorkbenchError as error:
            for rule in earlier:
                if rule.is_running and not rule.stream.is_ended:
                    note = f"The rule `{rule.name}` from this cell's last run goes on."
                    error.hint = f"{error.hint}\n\n{note}".lstrip()
            raise
        for rule in earlier:
            if rule not in defined and not rule.stream.is_ended:
                rule.stop()
        self._rules = weakref.WeakSet(defined)
        return outcome

    def _define(
        self,
        source: Stream | Rule,
        outlines: Sequence[Outline],
        variables: Mapping[str, Any],
        earlier: Sequence[Rule],
    ) -> list[Rule]:
        stream = source if isinstance(source, Stream) else source.stream
        unnamed = [it.name for it in earlier if it.stream is stream and it.outline.name is None]
        before = set(stream.rules.values())
        try:
            text = _reading_from(source, outlines, variables)
            last = stream.rule(text, bind=variables, name=max(unnamed, default=None))
        finally:  # of several rules, the first may be defined and the second refused
            added = [rule for rule in stream.rules.values() if rule not in before]
            self._rules.update(added)
        # Rules that resume from a checkpoint were there before.
        named = [stream[outline.name] for outline in outlines if outline.name]
        return [*added, *named, last]


def _input(first: Outline, options: Options, variables: Mapping[str, Any]) -> Any:
    if options.input is not None and options.is_file:
        return Path(options.input)
    name = options.input or first.stream or "events"
    tables = ChainMap(variables, workbench.default_workspace().tables)  # type: ignore[arg-type]
    source = find_input(name, tables)
    if source is None and options.input is None and name in ANY_STREAM:
        source = find_input("events", tables)
    if source is not None:
        return source
    hint = suggest(name, input_names(tables), "streams and tables")
    message = f"There is no stream or table named `{name}`."
    if options.input is not None:
        raise QueryError(message, hint=hint)
    if first.syntax.stream is not None:
        raise QueryError(message, first.syntax.stream.span, hint=hint).locate(first.text)
    hint = f"Name one after `%%epl`, or with FROM. {hint}".rstrip()
    raise QueryError("The rule does not say which stream or table it reads.", hint=hint)


def _refuse_replay_options(options: Options) -> None:
    for name, value in options.replay.items():
        hint = f"A stream is told when it is made: `wb.Stream(..., {name}={value!r})`."
        raise QueryError(f"`--{name}` is for a table.", hint=hint)


def _replay(
    table: Any,
    first: Outline,
    options: Options,
    variables: Mapping[str, Any],
    progress: ProgressListener,
) -> Replay:
    given = {first.stream or "events": table}
    if options.input is not None:
        given["events"] = table
    tables = ChainMap(given, variables)  # type: ignore[arg-type]
    keywords: dict[str, Any] = options.replay
    workspace = workbench.default_workspace()
    return workspace.epl(first.text, tables, variables, on_progress=progress, **keywords)


def _reading_from(
    source: Stream | Rule, outlines: Sequence[Outline], variables: Mapping[str, Any]
) -> str:
    """The text with the stream's own names in FROM, where it has variables or a table."""
    stream = source if isinstance(source, Stream) else source.stream
    known = {*stream.rules, *(outline.name for outline in outlines)} - {None}
    text = outlines[0].text
    for outline in reversed(outlines):
        wanted, node = outline.stream, outline.syntax.stream
        if node is None:
            if isinstance(source, Rule):
                end = outline.syntax.span.end
                text = f"{text[:end]}\nFROM {_quoted(source.name)}{text[end:]}"
            continue
        meant: Any = source if wanted == outlines[0].stream else variables.get(node.name)
        is_here = meant is stream or (isinstance(meant, Rule) and meant.stream is stream)
        if is_here and (wanted not in known or wanted == outline.name):
            text = text[: node.span.start] + _quoted(meant.name) + text[node.span.end :]
    return text


def _quoted(name: str) -> str:
    return name if name.isidentifier() else '"' + name.replace('"', '""') + '"'
