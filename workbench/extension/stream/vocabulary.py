"""The fields, types and values that completion knows of a cell's input."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from workbench.engine.errors import WorkbenchError
from workbench.engine.expressions import syntax
from workbench.engine.tables import types
from workbench.engine.tables.source import Source
from workbench.engine.workspace import default_workspace
from workbench.extension import suggestions
from workbench.extension.stream import inputs
from workbench.extension.stream.options import Options, parse_options

SAMPLE_ROWS, MOST_VALUES = 100_000, 100


class Vocabulary:
    """A table in FROM also speaks for the stream that the cell's line puts in its place."""

    def __init__(self, line: str, froms: Sequence[str], variables: Mapping[str, Any]) -> None:
        options = Options()
        found: list[Any] = []
        with contextlib.suppress(WorkbenchError):  # running the cell will explain
            options = parse_options(line)
            named = [options.input, *froms]
            for name in [name for name in named if name] or ["events"]:
                is_file = options.is_file and name == options.input
                found.append(name if is_file else inputs.find_input(name, variables))
        self._streams = [it for it in found if inputs.is_stream(it)]
        self._rules = [it for it in found if inputs.is_rule(it)]
        self._tables = [it for it in found if not (inputs.is_stream(it) or inputs.is_rule(it))]
        default = self._streams[0].clock.type if self._streams else "type"
        self._type = str(options.replay.get("type", default))

    def fields(self, path: list[str]) -> list[str]:
        if self._rules:
            rule = self._rules[0]
            clock = rule.stream.clock
            return [] if path else [*{clock.time: 0, clock.type: 0} | rule.runner.plan.columns]
        layouts = [it.network.source.intake.layout.schema.empty_table() for it in self._streams]
        tables = [*layouts, *self._tables]
        return list(dict.fromkeys(name for it in tables for name in suggestions.fields(it, path)))

    def event_types(self) -> list[str]:
        """A stream keeps no list of its types, so they are those that its rules name."""
        if self._rules:
            return [self._rules[0].name]
        patterns = [rule.outline.pattern for it in self._streams for rule in it.rules.values()]
        steps = [step for pattern in patterns if pattern for step in pattern.steps]
        kinds = [kind for step in steps for kind in step.syntax.kinds]
        written = [kind.value for kind in kinds if isinstance(kind, syntax.Literal)]
        return [*self.values(self._type), *written]

    def values(self, field: str) -> list[str]:
        """The texts in the first rows of a table's column."""
        for table in self._tables:
            source = suggestions.peek(table)
            if source is not None and field in source.names:
                with contextlib.suppress(WorkbenchError):
                    return _first_texts(source, field)
        return []


def _first_texts(source: Source, field: str) -> list[str]:
    query = "FOR row IN source LIMIT @rows RETURN {value: row[@field]}"
    bind = {"rows": SAMPLE_ROWS, "field": field}
    column = default_workspace().aql(query, {"source": source}, bind).to_arrow()["value"]
    if column.type != types.STRING:
        return []
    return sorted(column.unique().drop_null()[:MOST_VALUES].to_pylist())
