"""Where one person did two steps that two should have done."""

import functools
from typing import Any

import numpy as np

from workbench.engine.llm.fields import Prose
from workbench.engine.llm.pseudonyms import Pseudonyms, pseudonyms_in
from workbench.engine.llm.questions import Inquiry, Question, Task, question
from workbench.engine.llm.tasks.common import ACTION, SEVERITY, as_log, texts_of

TASK = Task(
    "four_eyes",
    "You help an auditor. The four-eyes principle demands that two different people do the two "
    "activities in `did_both`. In this case one person did both. `steps` are all of the case's "
    "activities, in order.",
    [
        Prose("explanation", "Two or three sentences on which control failed, and the risk."),
        SEVERITY,
        ACTION,
    ],
)


def inquire(source: Any, first: Any, second: Any) -> Inquiry:
    log = as_log(source)
    breaches = log.four_eyes(first, second).to_arrow()
    variants = log.events.variant_of_case[log.events.case_numbers(breaches["case"])]
    cases, people, earlier, later = (
        texts_of(breaches[name]) for name in ("case", "resource", "earlier", "activity")
    )
    taken, steps_of = pseudonyms_in(log.events.labels), functools.cache(log.traces.names)

    def ask(row: int) -> Question | str:
        hidden = Pseudonyms(taken)
        data = {
            "case": hidden.of("CASE", cases[row].as_py()),
            "person": hidden.of("PERSON", people[row].as_py()),
            "did_both": [earlier[row].as_py(), later[row].as_py()],
            "steps": steps_of(variants[row]),
        }
        return question(data, hidden=hidden)

    return Inquiry(TASK, breaches, np.arange(len(breaches)), ask)
