"""What running cases will do next."""

from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.errors import LLMError
from workbench.engine.llm.fields import NameOrNull, Prose
from workbench.engine.llm.questions import Inquiry, Question, Task, question
from workbench.engine.llm.tasks.common import as_log
from workbench.engine.llm.tasks.continuations import UNKNOWN, Continuation, continuations
from workbench.engine.process.events import Events
from workbench.engine.process.log.log import EventLog
from workbench.engine.tables import types
from workbench.engine.tables.sources import is_table

TASK = Task(
    "next_activity",
    "You predict the next activity of a running case of a business process. `so_far` has its "
    "activities until now. `followed_by` counts what came next in finished cases after the same "
    "last `matched_steps` steps, where null means that the case ended.",
    [
        Prose("reason", "One or two sentences on why."),
        NameOrNull("next", "One of `activities`, spelt exactly so, or null if the case is over."),
    ],
)
_FACTS = pa.schema(
    {
        "last": types.STRING,
        "next": types.STRING,
        "probability": types.FLOAT,
        "support": types.INTEGER,
        "matched": types.INTEGER,
    }
)


def inquire(log: Any, running: Any) -> Inquiry:
    history, events = as_log(log).traces, _running_events(running)
    if not len(history):
        raise LLMError("The log has no cases to learn from.")
    code_of = {name: code for code, name in enumerate(history.activities)}
    prefixes = [events.traces.names(variant) for variant in range(len(events.traces))]
    coded = [tuple(code_of.get(name, UNKNOWN) for name in prefix) for prefix in prefixes]
    found = continuations(history, coded)
    outcomes = [*history.activities, None]

    rows = [_likeliest(each, outcomes) for each in found]
    rows = [row | {"last": prefix[-1]} for row, prefix in zip(rows, prefixes, strict=True)]
    facts = pa.Table.from_pylist(rows, _FACTS).take(events.variant_of_case)

    def ask(variant: int) -> Question | str:
        counts, matched = found[variant]
        seen = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        data = {
            "activities": history.activities,
            "so_far": prefixes[variant],
            "matched_steps": matched,
            "followed_by": [{"next": outcomes[at], "count": int(counts[at])} for at in seen],
        }
        return question(data, known=code_of)

    return Inquiry(TASK, facts.add_column(0, "case", events.cases), events.variant_of_case, ask)


def _running_events(running: Any) -> Events:
    if not isinstance(running, list | tuple) or is_table(running):
        return as_log(running).events
    if not running or not all(isinstance(name, str | int) for name in running):
        raise LLMError("`running` must be a log of running cases, or a list of activities.")
    rows = [{"case": 1, "activity": str(name)} for name in running]
    return EventLog(rows, timestamp=None).events


def _likeliest(continuation: Continuation, outcomes: list[str | None]) -> dict[str, Any]:
    counts, matched = continuation
    row: dict[str, Any] = {"support": int(counts.sum()), "matched": matched}
    if row["support"]:
        row |= {"next": outcomes[counts.argmax()], "probability": counts.max() / row["support"]}
    return row
