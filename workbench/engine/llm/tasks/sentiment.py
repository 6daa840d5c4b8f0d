"""The sentiment of free text, such as comments on cases."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import LLMError
from workbench.engine.llm.fields import Choice, Prose, Score
from workbench.engine.llm.questions import Inquiry, Question, Task, question
from workbench.engine.llm.tasks.common import commonest_first, in_batches, require_column, texts_of
from workbench.engine.llm.tasks.redaction import Names, people_in, redact
from workbench.engine.process.events import one_or_many
from workbench.engine.process.loading.columns import USUAL_NAMES
from workbench.engine.tables import coding, types
from workbench.engine.text.sources import open_texts

_SIGNS = {"negative": -1, "positive": 1}
TASK = Task(
    "sentiment",
    "You judge the sentiment of `text`, which may be in any language.",
    [
        Prose("reason", "One sentence on what shows the sentiment."),
        Choice(
            "sentiment",
            '"negative", "neutral", "mixed" or "positive".',
            ("negative", "neutral", "mixed", "positive"),
        ),
        Score("score", "A number from -1, very negative, to 1, very positive."),
    ],
    contradicts_itself=lambda answer: _SIGNS.get(answer["sentiment"], 0) * answer["score"] < 0,
)
# The names of columns that identify someone, in lower case and without punctuation.
_PERSONAL_COLUMN = re.compile(
    "|".join(f"{USUAL_NAMES['case']} {USUAL_NAMES['resource']}".split())
    + "|(first|last|full|sur)?name"
    + "|(customer|client|patient|person|author|reviewer|user|employee|agent|contact)(name|id)?"
)


def inquire(table: Any, column: str | None, hide: str | Sequence[str]) -> Inquiry:
    source, column = open_texts(table, column, LLMError)
    hidden_columns = one_or_many(hide)
    for name in (column, *hidden_columns):
        require_column(source, name)
    facts = source.to_arrow()
    type = types.normalise(facts[column].type)
    if type != types.STRING and coding.plain(facts[column]).null_count < len(facts):
        raise LLMError(f"The column `{column}` holds {types.kind_of(type)}s, not text.")
    codes, texts = coding.encode(facts[column], column)
    texts = texts.cast(types.STRING)
    is_blank = np.asarray(pc.equal(pc.utf8_trim_whitespace(texts), "").fill_null(True))
    subjects, text_of_subject = commonest_first(np.where(is_blank[codes], -1, codes.astype(int)))

    hidden_columns += [name for name in source.names if name != column and _is_personal(name)]
    known = Names(value for name in hidden_columns for value in _values(facts[name]))
    people_of = in_batches(lambda part: people_in(texts.take(text_of_subject[part])))

    def ask(subject: int) -> Question | str:
        text, hidden = redact(texts[text_of_subject[subject]].as_py(), known, people_of(subject))
        return question({"text": text}, hidden=hidden)

    return Inquiry(TASK, facts, subjects, ask)


def _is_personal(name: str) -> bool:
    return bool(_PERSONAL_COLUMN.fullmatch(re.sub(r"[^a-z0-9]", "", name.lower())))


def _values(column: pa.ChunkedArray) -> list[str]:
    texts = texts_of(column).unique().drop_null()
    return pc.replace_substring_regex(texts, r"^(\d+)\.0$", r"\1").to_pylist()
