"""Why cases leave a process model."""

from typing import Any

import numpy as np

from workbench.engine.llm.fields import Names, Prose
from workbench.engine.llm.questions import Inquiry, Question, Task, question
from workbench.engine.llm.tasks.alignments import VariantAlignments
from workbench.engine.llm.tasks.common import ACTION, SEVERITY, as_log, commonest_first

TASK = Task(
    "conformance",
    "You explain to a process owner how some cases deviate from the agreed process. `steps` "
    'aligns the cases with the process model. A step that is "skipped" is required there and did '
    'not happen. An "extra" one happened where the model does not allow it. An activity that is '
    "both was done out of order.",
    [
        Prose("explanation", "Two or three sentences on what went differently, and likely causes."),
        Names("activities", "The activities that matter most here, spelt exactly as in `steps`."),
        SEVERITY,
        ACTION,
    ],
)


def inquire(log: Any, model: Any, budget: int) -> Inquiry:
    events = as_log(log).events
    alignments = VariantAlignments(events, model, budget)
    fits = alignments.table["fits"].fill_null(False).to_numpy()
    cases = np.flatnonzero(~fits[events.variant_of_case])
    cases = cases[np.argsort(events.variant_of_case[cases], kind="stable")]
    variants = events.variant_of_case[cases]
    facts = alignments.table.select(["fitness", "skipped", "extra"]).take(variants)
    facts = facts.add_column(0, "variant", [variants.astype(np.int64) + 1])
    facts = facts.add_column(0, "case", events.cases.take(cases))
    subjects, variant_of_subject = commonest_first(variants)

    def ask(subject: int) -> Question | str:
        variant = variant_of_subject[subject]
        if not alignments.table["finished"][variant].as_py():
            return "Not asked: the alignment ran out of `budget`."
        steps = alignments.steps(variant)
        return question({"steps": steps}, known={step["activity"] for step in steps})

    return Inquiry(TASK, facts, subjects, ask)
