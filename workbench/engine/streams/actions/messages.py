"""Rows that wait for their actions, and the messages that they become."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pyarrow as pa

from workbench.engine.databases import MASK
from workbench.engine.streams.actions.definitions import (
    DEFAULT_SEVERITY,
    SEVERITIES,
    Action,
    Argument,
)
from workbench.engine.streams.actions.placeholders import ROW, is_json
from workbench.engine.streams.actions.templates import Values
from workbench.engine.tables import types
from workbench.engine.tables.files.writing.spelling import as_text

SUMMARY = "${rule}: " + ROW


@dataclass(frozen=True, slots=True, eq=False)
class Batch:
    """Some actions for each of some rows. No text is made until it is needed."""

    rule: str
    actions: tuple[Action, ...]
    rows: pa.Table
    time: float
    error: str = ""

    def __len__(self) -> int:
        return self.rows.num_rows * len(self.actions)

    def part(self, start: int, stop: int | None = None) -> Batch:
        return replace(self, rows=self.rows[start:stop])

    def copy_of(self, start: int, stop: int) -> Batch:
        """Unlike a part, this lets go of the other rows' memory."""
        part = self.rows[start:stop]
        # Not `take`, which Arrow lacks for some types, such as Polars' text.
        columns = [pa.concat_arrays(column.chunks) for column in part.columns]
        return replace(self, rows=pa.Table.from_arrays(columns, schema=part.schema))


class Content(NamedTuple):
    """`heading` is an alert's severity or an email's subject. `cells` is a row for a database."""

    text: str
    heading: str = ""
    is_json: bool = False
    cells: dict[str, Any] | None = None


class Message(NamedTuple):
    """One action for one row."""

    batch: Batch
    position: int
    action: Action
    row: str
    content: Content

    @property
    def target(self) -> str:
        return self.action.arguments[0].value

    def alone(self) -> Batch:
        rows = self.batch.copy_of(self.position, self.position + 1)
        return replace(rows, actions=(self.action,))


def messages(batches: Sequence[Batch], *, to_show: bool) -> list[Message]:
    """In row order, then as written. Messages to show have a mask in place of each secret."""
    # A live stream gives a row or two at a time: fill each rule's templates once for all of them.
    alike: dict[Hashable, list[Batch]] = defaultdict(list)
    for batch in batches:
        alike[batch.rule, batch.actions].append(batch)
    made: dict[int, list[Message]] = {}
    for group in alike.values():
        for _, same_columns in itertools.groupby(group, lambda batch: batch.rows.schema):
            made |= _messages_of_alike(list(same_columns), to_show)
    return [message for batch in batches for message in made[id(batch)]]


def _messages_of_alike(batches: list[Batch], to_show: bool) -> dict[int, list[Message]]:
    first = batches[0]
    rows = pa.concat_tables([batch.rows for batch in batches])
    values = Values(first.rule, rows)
    contents = [_contents(action, values, to_show) for action in first.actions]
    by_row = zip(values.objects.to_pylist(), *contents, strict=True)
    return {
        id(batch): [
            Message(batch, position, action, row, content)
            for position, (row, *each) in enumerate(itertools.islice(by_row, batch.rows.num_rows))
            for action, content in zip(batch.actions, each, strict=True)
        ]
        for batch in batches
    }


def _contents(action: Action, values: Values, to_show: bool) -> list[Content]:
    def template(position: int, default: str) -> str:
        argument = action.argument(position, default)
        return MASK if to_show and argument.secret else argument.value

    match action.kind:
        case "alert":
            return _alerts(action, values)
        case "log":
            return list(map(Content, values.text(template(0, SUMMARY))))
        case "slack":
            return list(map(Content, values.slack(template(1, SUMMARY))))
        case "email":
            subjects = values.text(template(1, "${rule}"))
            return list(map(Content, values.body(template(2, ROW)), subjects, strict=True))
        case "db_write" if len(action.arguments) == 1 and not to_show:
            return [Content("", cells=cells) for cells in _cells(values)]
    body = template(1, ROW)
    body_is_json = is_json(body)
    return [Content(text, is_json=body_is_json) for text in values.body(body)]


def _alerts(action: Action, values: Values) -> list[Content]:
    """Alerts exist to be shown, so even their subscribers get no secret."""
    severity, message = Argument(DEFAULT_SEVERITY), Argument(SUMMARY)
    match action.arguments:
        case _, given if given.value.lower() in SEVERITIES:
            severity = given
        case _, given:
            message = given
        case _, first, second:
            severity, message = first, second
    words = (word.lower() for word in values.text(severity.value))
    severities = [word if word in SEVERITIES else DEFAULT_SEVERITY for word in words]
    texts = values.text(MASK if message.secret else message.value)
    return list(map(Content, texts, severities, strict=True))


def _cells(values: Values) -> list[dict[str, Any]]:
    """Numbers, bools and bytes as they are, and all else as text that a database reads."""
    columns = []
    for column in values.columns.values():
        type = column.type
        is_plain = types.is_integer(type) or types.is_float(type)
        is_plain |= type in (types.BOOL, types.BINARY)
        columns.append((column if is_plain else as_text(column)).to_pylist())
    return [dict(zip(values.columns, row, strict=True)) for row in zip(*columns, strict=True)]
