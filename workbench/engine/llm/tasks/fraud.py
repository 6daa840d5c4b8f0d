"""Which cases an auditor should look at, and why."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.errors import LLMError
from workbench.engine.llm.fields import Choice, Names, Prose
from workbench.engine.llm.pseudonyms import Pseudonyms, pseudonyms_in
from workbench.engine.llm.questions import Inquiry, Question, Task, question
from workbench.engine.llm.tasks import indicators
from workbench.engine.llm.tasks.alignments import VariantAlignments
from workbench.engine.llm.tasks.common import ACTION, LEVELS, as_log, names_where, texts_of
from workbench.engine.llm.tasks.indicators import MEANINGS, Indicator
from workbench.engine.process.log.log import EventLog

TASK = Task(
    "fraud",
    "You help an auditor to decide which cases of a business process to examine. This case shows "
    "`indicators` of fraud, and `steps` says where. They are not proof: accuse nobody, and give "
    "innocent explanations their due. The indicators mean:\n"
    + "\n".join(f"- {name}: {meaning}" for name, meaning in MEANINGS.items()),
    [
        Prose("explanation", "Two or three sentences on what the indicators suggest together."),
        Names("indicators", "Those of the case's `indicators` that weigh most, spelt exactly so."),
        Choice("risk", 'The risk of fraud: "low", "medium" or "high".', LEVELS),
        ACTION,
    ],
)
# Only for these does it matter who did a step.
_ABOUT_PEOPLE = {"same_person", "unusual_person"}


def inquire(
    source: Any, model: Any, four_eyes: Sequence[Any], amount: str | None, limit: float | None
) -> Inquiry:
    log = as_log(source)
    events = log.events
    if limit is not None and amount is None:
        raise LLMError("`limit` needs `amount`, the attribute that it limits.")
    alignments = None if model is None else VariantAlignments(events, model)
    found = list(_of_log(log, alignments, four_eyes))
    if amount is not None:
        found += indicators.of_amounts(indicators.case_amounts(events, amount), limit)

    counts = np.sum([each.cases for each in found], axis=0)
    cases = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    flags = {each.name: each.cases[cases] for each in found}
    listed = names_where(list(flags), list(flags.values()))
    facts = pa.table({"case": events.cases.take(cases), "indicators": listed, **flags})
    ids, taken = texts_of(facts["case"]), pseudonyms_in(events.labels)
    if alignments is not None:
        taken |= pseudonyms_in(alignments.activities)
    resource = events.origin.columns.resource
    people = pa.nulls(len(events)) if resource is None else events.attribute(resource)

    def ask(row: int) -> Question | str:
        case, hidden, shown = cases[row], Pseudonyms(taken), listed[row].as_py()
        span = slice(events.offsets[case], events.offsets[case + 1])
        steps: list[dict[str, Any]] = [{"activity": events.labels[c]} for c in events.codes[span]]
        for name, _, marked in found:
            if marked is None or name not in shown:
                continue
            for at in np.flatnonzero(marked[span]):
                steps[at].setdefault("indicators", []).append(name)
                if name in _ABOUT_PEOPLE and (person := people[span.start + at]).is_valid:
                    steps[at]["by"] = hidden.of("PERSON", str(person))
        data = {"case": hidden.of("CASE", ids[row].as_py()), "indicators": shown, "steps": steps}
        if alignments is not None and "skipped_step" in shown:
            data["skipped"] = alignments.table["skipped"][events.variant_of_case[case]].as_py()
        return question(data, known=shown, hidden=hidden)

    return Inquiry(TASK, facts, np.arange(len(cases)), ask)


def _of_log(
    log: EventLog, alignments: VariantAlignments | None, four_eyes: Sequence[Any]
) -> Iterator[Indicator]:
    """Those that the log has the columns for."""
    events = log.events
    if four_eyes:
        yield indicators.same_person(log, four_eyes)
    if alignments is not None:
        yield indicators.skipped_step(events, alignments)
    yield indicators.rare_step(events)
    if "resource" in log.columns:
        yield indicators.unusual_person(events)
    if events.clock.timed:
        yield indicators.odd_hours(events)
        yield indicators.rushed(events)
