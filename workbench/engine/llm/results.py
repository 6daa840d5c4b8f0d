"""What a call gives: facts beside a model's answers, or a preview of its questions."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.errors import count_of
from workbench.engine.llm.cache import Answer
from workbench.engine.llm.fields import Field, Prose
from workbench.engine.llm.providers.replies import Failure
from workbench.engine.llm.pseudonyms import restore
from workbench.engine.llm.questions import Inquiry, Question
from workbench.engine.tables import types
from workbench.engine.tables.names import free_names
from workbench.engine.tables.result import Result

PREFIX = "llm_"
_PAST_TOP = "Not asked: it is not among the `top`."
_STOPPED = Failure("Not answered: the call stopped first.")


class Answers(Result):
    """The engine's facts, and in the columns that start with `llm_` a model's answers.

    `requests` counts what the call sent, with its retries.
    """

    def __init__(
        self,
        inquiry: Inquiry,
        questions: Sequence[Question | str],
        outcomes: Mapping[str, Answer | Failure],
        requests: int,
    ) -> None:
        fields = inquiry.task.fields
        rows = [_row(asked, outcomes, fields) for asked in questions]
        # Two more stand for the subjects past `top`, and for rows with nothing to ask.
        rows += [{"error": _PAST_TOP}, {}]
        columns = {field.name: field.type for field in fields}
        schema = pa.schema(columns | {"model": types.STRING, "error": types.STRING})
        subjects = inquiry.subject_of_row
        places = np.where(subjects < 0, len(rows) - 1, np.minimum(subjects, len(questions)))
        said = pa.Table.from_pylist(rows, schema).take(places)
        added = [PREFIX + name for name in said.column_names]
        names = [*free_names(inquiry.facts.column_names, added), *added]
        super().__init__(pa.table([*inquiry.facts.columns, *said.columns], names=names))
        self.requests = requests
        self.models = sorted({row["model"] for row in rows if "model" in row})

    @property
    def note(self) -> str:
        """Says whose words these are, and how many are missing."""
        author = (
            f"a language model ({', '.join(self.models)})" if self.models else "a language model"
        )
        note = f"The {PREFIX} columns are by {author} and may be wrong"
        missing = len(self) - self._table[f"{PREFIX}error"].null_count
        return (
            f"{note}; no answer for {count_of(missing, 'row')}, see {PREFIX}error"
            if missing
            else note
        )

    def __repr__(self) -> str:
        return f"<Answers: {count_of(len(self), 'row')}. {self.note}>"


def _row(
    asked: Question | str, outcomes: Mapping[str, Answer | Failure], fields: Sequence[Field]
) -> dict[str, Any]:
    if isinstance(asked, str):
        return {"error": asked}
    outcome = outcomes.get(asked.data, _STOPPED)
    if isinstance(outcome, Failure):
        return {"error": outcome.reason}
    row = outcome.values | {"model": outcome.model}
    for field in fields:
        if isinstance(field, Prose):
            row[field.name] = restore(row[field.name], asked.names)
    return row


class Preview(Result):
    """A row for each distinct question: its `data`, `instructions` and `schema` as they would be
    sent, and how many `rows` of `facts` it is about.
    """

    def __init__(self, inquiry: Inquiry, questions: Sequence[Question | str]) -> None:
        rows_of_subject = np.bincount(inquiry.subject_of_row + 1)[1:].tolist()
        rows: dict[str, int] = {}
        for asked, count in zip(questions, rows_of_subject, strict=False):
            if isinstance(asked, Question):
                rows[asked.data] = rows.get(asked.data, 0) + count
        self.facts = Result(inquiry.facts)
        self.instructions = inquiry.task.instructions
        columns = {
            "data": pa.array(list(rows), types.STRING),
            "rows": pa.array(list(rows.values()), types.INTEGER),
            "instructions": _repeated(self.instructions, len(rows)),
            "schema": _repeated(json.dumps(inquiry.task.schema), len(rows)),
        }
        super().__init__(pa.table(columns))

    @property
    def note(self) -> str:
        rows = count_of(sum(self._table["rows"].to_pylist()), "row")
        return f"{count_of(len(self), 'question')} for {rows}. Nothing was sent."

    def __repr__(self) -> str:
        return f"<Preview: {self.note}>"


def _repeated(text: str, count: int) -> pa.Array:
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int8), pa.array([text], types.STRING))
